"""The delay functions by their usual names and parameters."""

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.game.checks import Place, non_negative
from routelearn.game.costs import LinkCosts
from routelearn.game.delay import HYPERBOLA
from routelearn.numerics.arrays import Floats


def _by_position(row: int) -> str:
    return f"Link {row + 1}"


def bpr(
    free_flow_time: ArrayLike,
    capacity: ArrayLike,
    b: ArrayLike = 0.15,
    power: ArrayLike = 4.0,
    *,
    place: Place = _by_position,
) -> LinkCosts:
    """``free_flow_time * (1 + b * (flow / capacity) ** power)``, for one link or for many.

    Parameters
    ----------
    free_flow_time, capacity, b, power
        Each a number, or one number per link.
    place
        Names a link by its position, for error messages.

    Returns
    -------
    LinkCosts

    Examples
    --------
    >>> bpr(10, 1000)([2000.0])
    array([34.])
    """
    time, capacity, b, power = np.broadcast_arrays(
        non_negative("free-flow time", free_flow_time, place),
        non_negative("capacity", capacity, place),
        non_negative("factor B (costs may not fall with flow)", b, place),
        non_negative("power (costs may not fall with flow)", power, place),
    )
    with np.errstate(over="ignore"):
        weight = non_negative("free-flow time times B", time * b, place)
    rises = (weight > 0) & (power > 0)
    _require_passable(np.where(rises, capacity, 1.0), place)
    return LinkCosts(
        time + np.where(rises, 0.0, weight),
        np.where(rises, capacity, 1.0),
        np.where(rises, weight, 0.0)[:, None].copy(),
        np.where(rises, power, 0.0)[:, None].copy(),
        capacity=np.where(capacity > 0, capacity, np.nan),
    )


def polynomial(
    constant: ArrayLike, *coefficients: ArrayLike, place: Place = _by_position
) -> LinkCosts:
    """``constant + coefficients[0] * flow + coefficients[1] * flow**2 + ...``.

    Parameters
    ----------
    constant, *coefficients
        Each a number, or one number per link. None may be negative.
    place
        Names a link by its position, for error messages.

    Returns
    -------
    LinkCosts

    Examples
    --------
    >>> polynomial(1, 2)([3.0])
    array([7.])
    """
    free, *weights = np.broadcast_arrays(
        non_negative("constant cost", constant, place),
        *(
            non_negative(f"coefficient of flow^{n} (costs may not fall with flow)", value, place)
            for n, value in enumerate(coefficients or (0.0,), start=1)
        ),
    )
    powers = np.tile(np.arange(1.0, len(weights) + 1), (len(free), 1))
    return LinkCosts(free.copy(), np.ones(len(free)), np.column_stack(weights), powers)


def conical(
    free_flow_time: ArrayLike,
    capacity: ArrayLike,
    alpha: ArrayLike = 4.0,
    *,
    place: Place = _by_position,
) -> LinkCosts:
    """``t (2 + √(α² (1 - v)² + β²) - α (1 - v) - β)``, with v = flow / capacity.

    β is (2α - 1) / (2α - 2), so that the time doubles at capacity. After Spiess, *Conical
    volume-delay functions*.

    Parameters
    ----------
    free_flow_time, capacity
        Each a number, or one number per link.
    alpha
        The slope at capacity, above 1. It plays the part of BPR's power.
    place
        Names a link by its position, for error messages.

    Returns
    -------
    LinkCosts

    Examples
    --------
    >>> conical(10, 1000)([1000.0])
    array([20.])
    """
    time, capacity, alpha = np.broadcast_arrays(
        non_negative("free-flow time", free_flow_time, place),
        non_negative("capacity", capacity, place),
        non_negative("conical α", alpha, place),
    )
    for row in np.flatnonzero(alpha <= 1)[:1]:
        raise InputError(f"{place(int(row))}: the conical α is {alpha[row]:g}; it must be above 1.")
    _require_passable(capacity, place)
    beta = (2 * alpha - 1) / (2 * alpha - 2)
    return _hyperbolic(time, capacity, time * alpha, 0 * time, (beta / alpha) ** 2)


def akcelik(
    free_flow_time: ArrayLike,
    capacity: ArrayLike,
    j: ArrayLike = 0.1,
    period: ArrayLike = 60.0,
    *,
    place: Place = _by_position,
) -> LinkCosts:
    """``t + period / 4 · (v - 1 + √((v - 1)² + 8 j v / capacity))``, with v = flow / capacity.

    After Akçelik, *Travel time functions for transport planning purposes*.

    Parameters
    ----------
    free_flow_time
        A number, or one number per link, as are the others.
    capacity
        In vehicles over the whole period.
    j
        The delay parameter, above 0: about 0.1 for a freeway, and 1.6 for a side street.
    period
        How long the flow lasts, in the unit of cost.
    place
        Names a link by its position, for error messages.

    Returns
    -------
    LinkCosts

    Examples
    --------
    >>> akcelik(10, 800, j=1)([800.0])
    array([11.5])
    """
    time, capacity, j, period = np.broadcast_arrays(
        non_negative("free-flow time", free_flow_time, place),
        non_negative("capacity", capacity, place),
        non_negative("delay parameter J", j, place),
        non_negative("period", period, place),
    )
    for row in np.flatnonzero(j == 0)[:1]:
        raise InputError(f"{place(int(row))}: the delay parameter J is 0; it must be above 0.")
    _require_passable(capacity, place)
    return _hyperbolic(time, capacity, period / 4, 8 * j / capacity, 0 * time)


def _hyperbolic(time: Floats, capacity: Floats, weight: Floats, a: Floats, b: Floats) -> LinkCosts:
    hyperbola, none = np.zeros((len(time), HYPERBOLA)), np.zeros((len(time), 1))
    hyperbola[:, :3] = np.column_stack([weight, a, b])
    return LinkCosts(time.copy(), capacity.copy(), none, none, hyperbola, capacity)


def _require_passable(capacity: Floats, place: Place) -> None:
    for row in np.flatnonzero(capacity == 0)[:1]:
        raise InputError(
            f"{place(int(row))}: the capacity is 0, so any flow costs infinitely much. "
            "Give a capacity or remove the link."
        )
