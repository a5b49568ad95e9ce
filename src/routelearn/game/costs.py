"""Link costs: a constant plus powers of the flow, which covers BPR and polynomials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.game.checks import Place, non_negative
from routelearn.numerics.arrays import Floats, frozen
from routelearn.numerics.compiled import inlined, kernel

CostTable = tuple[Floats, Floats, Floats, Floats]

# A concave term is infinitely steep at no flow; its slope is taken at this load instead.
_SMALLEST_LOAD = 1e-12


@dataclass(frozen=True, eq=False)
class LinkCosts:
    """``c(x) = free + Σ_j weight[j] (x / scale) ** power[j]`` for each link.

    Build these with `bpr` or `polynomial`.
    """

    free: Floats
    scale: Floats
    weight: Floats
    power: Floats

    def __post_init__(self) -> None:
        for array in self.table:
            frozen(array)

    def __len__(self) -> int:
        return len(self.free)

    def __call__(self, flow: Floats) -> Floats:
        """The cost of each link at `flow`."""
        return self.with_slope(flow)[0]

    @property
    def table(self) -> CostTable:
        """The arrays, as `cost_and_slope` takes them."""
        return self.free, self.scale, self.weight, self.power

    def with_slope(self, flow: Floats) -> tuple[Floats, Floats]:
        """The cost of each link at `flow`, and its derivative."""
        flow = np.ascontiguousarray(flow, dtype=np.float64)
        if flow.shape != self.free.shape:
            raise InputError(f"There are {len(self)} links but {flow.size} flows.")
        return costs_and_slopes(self.table, flow)

    def average(self) -> "LinkCosts":
        """The mean of c over [0, x], so that x times it is the link's potential."""
        return replace(self, weight=self.weight / (1 + self.power))

    def marginal(self) -> "LinkCosts":
        """c(x) + x c'(x): what one more traveller costs everybody."""
        return replace(self, weight=self.weight * (1 + self.power))

    def plus(self, fixed: ArrayLike) -> "LinkCosts":
        """These costs with a fixed amount added to each link."""
        return replace(self, free=self.free + np.asarray(fixed, dtype=np.float64))

    @staticmethod
    def joined(parts: Sequence["LinkCosts"]) -> "LinkCosts":
        """The costs of several groups of links, one group after the other."""
        terms = max(part.weight.shape[1] for part in parts)

        def padded(array: Floats) -> Floats:
            return np.pad(array, ((0, 0), (0, terms - array.shape[1])))

        return LinkCosts(
            np.concatenate([part.free for part in parts]),
            np.concatenate([part.scale for part in parts]),
            np.concatenate([padded(part.weight) for part in parts]),
            np.concatenate([padded(part.power) for part in parts]),
        )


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

    `place` names a link by its position, for error messages.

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
    impassable = np.flatnonzero(rises & (capacity == 0))
    if impassable.size:
        raise InputError(
            f"{place(int(impassable[0]))}: the capacity is 0, so any flow costs infinitely much. "
            "Give a capacity or remove the link."
        )
    return LinkCosts(
        time + np.where(rises, 0.0, weight),
        np.where(rises, capacity, 1.0),
        np.where(rises, weight, 0.0)[:, None].copy(),
        np.where(rises, power, 0.0)[:, None].copy(),
    )


def polynomial(
    constant: ArrayLike, *coefficients: ArrayLike, place: Place = _by_position
) -> LinkCosts:
    """``constant + coefficients[0] * flow + coefficients[1] * flow**2 + ...``.

    Each argument is a number, or one number per link, and none may be negative.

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


@inlined
def cost_and_slope(table: CostTable, link: int, flow: float) -> tuple[float, float]:
    """One link's cost and its derivative."""
    free, scale, weight, power = table
    load = max(flow, 0.0) / scale[link]
    cost = free[link]
    slope = 0.0
    for term in range(weight.shape[1]):
        if weight[link, term] == 0.0:
            continue
        exponent = power[link, term]
        if exponent < 1.0:
            cost += weight[link, term] * load**exponent
            lower = max(load, _SMALLEST_LOAD) ** (exponent - 1.0)
        else:
            if exponent == 4.0:
                lower = load * load * load
            elif exponent == 1.0:
                lower = 1.0
            else:
                lower = load ** (exponent - 1.0)
            cost += weight[link, term] * lower * load
        slope += weight[link, term] * exponent * lower
    return cost, slope / scale[link]


@kernel
def costs_and_slopes(table: CostTable, flow: Floats) -> tuple[Floats, Floats]:
    """Every link's cost and its derivative."""
    cost = np.empty(flow.size)
    slope = np.empty(flow.size)
    for link in range(flow.size):
        cost[link], slope[link] = cost_and_slope(table, link, flow[link])
    return cost, slope
