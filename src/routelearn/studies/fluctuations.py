"""`fluctuations`: how much each link's flow varies from day to day under noise."""

from dataclasses import dataclass, field
from typing import Unpack

import numpy as np

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.errors import InputError, require_positive
from routelearn.game.game import RoutingGame
from routelearn.linear.covariance import direct_variance, flow_variance
from routelearn.linear.linearisation import without_chance
from routelearn.numerics.arrays import Floats
from routelearn.runtime.interrupts import interruptible
from routelearn.simulation.runner import Plan
from routelearn.simulation.simulate import run_alone

LINEARISED, SIMULATED = "the linearised day", "simulation"
# With more variables than this in the state, dense matrices take longer than a simulation.
_MOST_VARIABLES = 3000
# First order holds while learning moves a link's flow by at most this part.
_SMALL = 0.1
# The others count for that if their deviation is at least this part of the largest.
_MATTERS = 0.01
# This many runs of this many days must agree on a deviation, and a mean, to this part of it.
_RUNS, _DAYS, _AGREE = 4, 5000, 0.25


@dataclass(frozen=True, eq=False)
class Fluctuations:
    """What `fluctuations` found. Each array has a value per link.

    Attributes
    ----------
    flow
        The flow at rest.
    deviation
        Its standard deviation from day to day. Where the flow wanders for years, as between routes
        whose costs hardly depend on it, that is NaN; or infinite, if nothing holds it at all.
    direct
        What the deviation would be if nobody learnt from the noise.
    method
        "the linearised day", or "simulation" if the noise or the state is too large for that, or
        if the rule has a kink at rest.
    route_set
        The routes that all this is true of, in words.
    """

    flow: Floats = field(repr=False)
    deviation: Floats = field(repr=False)
    direct: Floats = field(repr=False)
    method: str
    route_set: str


@interruptible()
def fluctuations(
    game: RoutingGame | Model, rule: Learners = None, *, rate: float, **options: Unpack[Options]
) -> Fluctuations:
    """Each link's standard deviation from day to day, under noise around a stable rest point.

    Parameters
    ----------
    game, rule
        As for `stability`.
    rate
        The travellers' learning rate. The rest point must be stable there.
    **options
        See `Options`. Give at least one of ``demand_noise``, ``noise`` and ``travellers``.

    Returns
    -------
    Fluctuations
        The counterpart of a run's ``flow_deviation``.

    Notes
    -----
    The prediction is to first order in the noise. Where learning would move a link's flow by over a
    tenth, the rule has a kink, or the state has over 3,000 entries, four simulations of 5,000 days
    take its place. A link wanders if its variance still grows by a tenth between 2,000 and 8,000
    days, or if the simulations disagree by a quarter.

    Examples
    --------
    >>> import routelearn as rl
    >>> found = rl.fluctuations(rl.load("two-links"), rate=7, travellers=10**6)
    >>> (found.deviation / found.direct).round(1)
    array([2.4, 2.4])
    """
    model, rate = Model.of(game, rule, **options), require_positive("The learning rate", rate)
    if not (model.noise or model.demand_noise or model.travellers):
        raise InputError("Nothing is random. Give --demand-noise, --noise or --travellers.")
    linear = without_chance(RestPoints(model), rate)
    if reason := linear.why_none():
        raise InputError(f"The deviations cannot be predicted. {reason}")
    if linear.growth(rate).excess >= 0:
        raise InputError(
            f"At the rate {rate:.6g} the rest point repels, so traffic swings even without noise. "
            "Simulate it, or give a rate that is stable."
        )
    day = linear.resting_day(rate, start := linear.starts[0])
    roads = model.game.network.roads
    flow, direct = day.flow[:roads], np.sqrt(direct_variance(model, day))[:roads]
    deviation, method = np.zeros_like(flow), SIMULATED
    if day.size <= _MOST_VARIABLES and not day.has_kink:
        deviation = np.sqrt(flow_variance(model, day))[:roads]
        too_large = ~(deviation**2 <= direct**2 + (_SMALL * flow) ** 2)
        largest = deviation.max(where=np.isfinite(deviation), initial=0.0)
        if not (too_large & ~(deviation < _MATTERS * largest)).any():
            deviation, method = np.where(too_large, np.nan, deviation), LINEARISED
    if method == SIMULATED:
        simulated = _simulated(linear.rests, model, rate, start)
        deviation = np.where(np.isfinite(deviation), simulated, deviation)
    return Fluctuations(flow, deviation, direct, method, model.choice_sets.description)


def _simulated(rests: RestPoints, model: Model, rate: float, start: str) -> Floats:
    """The deviations of a few runs from rest, and NaN on the links where those disagree."""
    plan, model = Plan(_DAYS, 0, np.zeros(0, int), start), model.without_starts()
    seeds = [_RUNS * (model.seed % 2**60) + run for run in range(_RUNS)]
    runs = [run_alone(rests.sharing(model.replace(seed=seed)), rate, plan) for seed in seeds]
    deviations = np.array([run.flow_deviation for run in runs])
    means, pooled = [run.late_mean_flow for run in runs], np.sqrt(np.mean(deviations**2, axis=0))
    apart = np.maximum(np.ptp(deviations, axis=0), np.ptp(means, axis=0) / 2)
    return np.where(apart <= _AGREE * pooled + _MATTERS**2 * pooled.max(), pooled, np.nan)
