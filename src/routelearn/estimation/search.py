"""The search for the maximum of the likelihood, from each past that the traffic may have had.

The scores before the first count are unknown, and they decide which routes are in use. A filter
cannot find a route that it gives no flow, so each kind of past is searched on its own.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.rests.solver import RestPoints
from routelearn.estimation.analogues import analogue
from routelearn.estimation.filtering import Parameters, Start
from routelearn.estimation.likelihood import Point, Surface
from routelearn.estimation.modes import HUGE, LARGE, Rest
from routelearn.estimation.state_space import (
    FIRST,
    HIGH,
    MOST_ROUNDS,
    NAMES,
    SMALL_RATE,
    STRIDE,
    Starter,
    StateSpace,
    coordinates,
    cost_noise,
)
from routelearn.numerics.arrays import Floats
from routelearn.runtime.program import WIDTH, per_run

SIGNIFICANT = 4.0
"""Standard errors beyond which a difference is no chance."""

_SCANNED = np.array([0.1, 0.3, 0.55, 0.85, 1.2, 1.65, 2.2, 3.0])
_OPENING_DAYS, _SCANNED_DAYS, _SCAN_ROUNDS = 3, 24, 3
_MOST_RESTARTS, _MOST_SMOOTHING_PASSES = 4, 12
# Runs at rates within this part have similar pasts. A new start must gain so much likelihood.
_NEARBY, _LEAST_GAIN_PER_PASS = 0.06, 2.0
# Where costs are wrong and counters seem biased by more than this, other routes may be in use.
MISFIT = 0.005
# Counts that swing by more than this make the likelihood rough, so these grids are scanned too.
_LARGE_SWING, _SPACINGS = 0.15, (1.0, 1.1, 1.2)
# The standard deviation of a link's first score. With more, the first days are hard to linearise.
_SCORE_PRIOR_SD = 1.0
# The days after an empty network are so violent that much more noise would lose track of them.
_QUIET = FIRST._replace(score_noise=0.01, demand_noise=0.002, bias=0.001, drift=1e-5)
# A fit that leaves less noise than this on the counts has followed them.
_FOLLOWED = 0.04
# Only simulated counts are foretold within this part of their swing.
_EXACT = 1e-3
# A model whose log-likelihood stays this far behind needs no exact maximum.
_OUT_OF_REACH = 20.0


class Candidate(NamedTuple):
    """The likelihood under one past, its maximum, and that less what wrong costs gain by chance.

    The surface is that of `space`, from this `start`, over the parameters that are `free`.
    """

    surface: Surface
    best: Point
    penalised_value: float
    space: StateSpace
    start: Start | Starter
    free: Collection[str]


def with_learning(space: StateSpace) -> list[Candidate]:
    """The best candidate, and after it those that the counts do not clearly rule out."""
    found = []
    for one in _pasts(space):
        found.append(one)
        if _is_exact(space, one.best):
            break
    best, *others = sorted(found, key=lambda one: -one.penalised_value)
    return [best, *(other for other in others if not is_ruled_out(other, best))]


def _pasts(space: StateSpace) -> Iterator[Candidate]:
    usual, followed = space.rests.usual, False
    if begins_empty(space):
        yield (first := _from_the_first_day(space))
        followed = first.best.details.parameters.count_noise <= _FOLLOWED
    # Among few routes a day of chaos can look like an empty network. Among many it cannot.
    if usual.is_listed or not followed:
        yield from _near_rest(space)
    if usual.is_listed and space.series.swing > _LARGE_SWING:
        for spacing in _SPACINGS:
            at = _scan(space, usual, _analogues_by_rate(space), spacing, FIRST.count_noise)[1]
            yield _far_from_rest(space, at, None)


def _is_exact(space: StateSpace, point: Point) -> bool:
    """Whether each count is foretold so well that no other past could do better."""
    errors = point.details.track.error[..., 0][space.series.present > 0]
    return bool(np.sqrt(np.mean(errors**2)) < _EXACT * space.series.swing)


def begins_empty(space: StateSpace) -> bool:
    """Whether the first days look as if the network had been empty the day before."""
    usual = space.rests.usual
    starts = _empty(space), _at_rest(space, usual)
    empty, resting = (_try(space, usual, start, _SCANNED, _OPENING_DAYS)[0] for start in starts)
    return bool(empty > resting)


def without_learning(space: StateSpace, learning: Point) -> Point:
    """The best that can be done if route choice wavers, but pays no heed to costs."""
    rest = learning.details.rest
    free = space.free_without_learning
    surface = space.surface(rest, _typical(space, learning), free, _SCAN_ROUNDS)
    first, reversion = coordinates(FIRST), NAMES.index("reversion")
    at = np.maximum(learning.at, first - 1)
    at[reversion] = first[reversion]
    return surface.maximum(at, rival=learning.value - _OUT_OF_REACH)


def is_ruled_out(other: Candidate, best: Candidate) -> bool:
    """Vuong's test, which holds even if neither is the truth: a few odd days rule nothing out.

    The few days of a known event are not odd. They are what tells one past from another.
    """
    behind = best.penalised_value - other.penalised_value
    if not np.isfinite(behind) or (best.space.model.changes and behind > _OUT_OF_REACH):
        return True
    lead = best.best.details.daily - other.best.details.daily
    return bool(behind > SIGNIFICANT * np.std(lead) * np.sqrt(len(lead)))


def _near_rest(space: StateSpace) -> list[Candidate]:
    """From each rest, and from any other past that the first fit gives cause to try."""
    early, usual, tied, _ = space.rests
    order = [usual] if tied is usual else [usual, tied]
    # On a large network only the rest that suits the first days better is worth its time.
    large = space.model.game.work >= LARGE
    scans = [
        (*_scan(space, rest, _at_rest(space, rest)), rest) for rest in order[: 2 if large else 1]
    ]
    _, at, rest = max(scans, key=lambda scan: scan[0])
    found = [_from_rest(space, rest, at, first=True)]
    first = found[0].best
    # On the largest, a younger past has so many routes that a pass takes five times as long.
    if not np.isfinite(first.value) or rest is tied is not usual or space.model.game.work >= HUGE:
        return found
    parameters = first.details.parameters
    if tied is not usual and not large:
        # The two answer an event so differently that the fit of one is a bad start for the other.
        found.append(_from_rest(space, tied, at if space.model.changes else first.at))
    if parameters.score_bias and parameters.bias > MISFIT and early.modes is not usual.modes:
        found.append(_from_rest(space, early, first.at, restarts=1))
    is_biased = parameters.bias > MISFIT and not large  # There the modes left out look so.
    if (parameters.score_bias or is_biased) and tied is not usual:
        like = max(found, key=lambda one: one.penalised_value).best
        found.append(_far_from_rest(space, like.at, like))
    return found


def _from_rest(
    space: StateSpace, rest: Rest, at: Floats, first: bool = False, restarts: int = 0
) -> Candidate:
    """Near that `rest`, with or without wrong costs. The `first` finds the demand's persistence."""
    start: Start | Starter = _at_rest(space, rest)
    at, bias = at.copy(), NAMES.index("score_bias")
    at[bias] = max(at[bias], coordinates(FIRST)[bias] - 1)
    for restart in range(_MOST_RESTARTS):
        rough = space.surface(rest, start, space.free, _SCAN_ROUNDS)
        point = rough.evaluate(at)
        at = rough.next_after(point)
        at[bias] = max(at[bias], point.at[bias])
        if first:
            space.persistence = space.series.persistence(point.details.track.demand[:, 0])
        # The days themselves show best which routes are in use, and which costs are wrong.
        start = _typical(space, point)
        if restart >= restarts and abs(at[0] - point.at[0]) < STRIDE.rate / 2:
            break
    best = space.surface(rest, start, space.free, MOST_ROUNDS).maximum(at)
    # The errors of the costs were shaped by these very counts, which gains up to half a unit
    # for each mode by chance. Unless they gain more, the costs are taken to be right.
    penalised_value = best.value - len(rest.modes.scores) / 2
    surface = space.surface(rest, start, _right_costs(space), MOST_ROUNDS)
    plain = surface.maximum(best.at, rival=penalised_value, patience=2)
    if plain.value > penalised_value:
        return candidate(space, start, _right_costs(space), plain)
    return candidate(space, start, space.free, best)._replace(penalised_value=penalised_value)


def _far_from_rest(space: StateSpace, at: Floats, like: Point | None) -> Candidate:
    """With right costs, from a past in which a large swing has pushed some routes out of use."""
    rest, free, found = space.rests.early, _right_costs(space), []
    for restart in range(_MOST_RESTARTS):
        start, earlier, begun = _nearest_analogue(space, at, like, restart), -np.inf, at
        for _ in range(_MOST_SMOOTHING_PASSES):
            point = space.surface(rest, start, free, MOST_ROUNDS)._replace(most_steps=2).maximum(at)
            found.append((point, start))
            if not point.value > earlier + _LEAST_GAIN_PER_PASS:
                break
            earlier, at, details = point.value, point.at, point.details
            scores = per_run(details.track.smoothed_scores[:, 0], WIDTH)
            start = Start(scores, _SCORE_PRIOR_SD, space.level, rate=float(details.parameters.rate))
        if like and point.details.parameters.bias > MISFIT:
            at = like.at  # Wrong initial state; reset the rate.
        elif abs(at[0] - begun[0]) < _NEARBY:
            break
    point, start = max(found, key=lambda result: result[0].value)
    best = space.surface(rest, start, free, MOST_ROUNDS).maximum(point.at)
    return candidate(space, start, free, best)


def _from_the_first_day(space: StateSpace) -> Candidate:
    """After an empty network. Each length of series finds the rate well enough for the next."""
    rest, start, free = space.rests.early, _empty(space), _right_costs(space)
    at = coordinates(_QUIET)
    at[0], days = _scan(space, rest, start, days=1)[1][0], 1
    while days < space.series.span:
        surface = _smoothed(space.surface(rest, start, free, MOST_ROUNDS, days))
        at, days = surface._replace(most_steps=4).maximum(at).at, max(days + 1, days * 3 // 2)
    surface = space.surface(rest, start, free, MOST_ROUNDS)
    best = _smoothed(surface).maximum(at)
    if _is_exact(space, best):  # It stands on the right peak, however narrow.
        return candidate(space, start, free, surface.maximum(best.at))
    found = candidate(space, start, free, best)
    return found._replace(surface=_smoothed(found.surface))


def _smoothed(surface: Surface) -> Surface:
    """Without noise, chaos from a known start has a likelihood of countless narrow peaks."""
    low, noise = surface.low.copy(), NAMES.index("score_noise")
    low[noise] = coordinates(_QUIET)[noise]
    return surface._replace(low=low)


def candidate(
    space: StateSpace, start: Start | Starter, free: Collection[str], best: Point
) -> Candidate:
    """The one whose maximum is `best`."""
    # With each day's rounds fixed the likelihood is smooth, as its profile needs.
    surface = space.surface(best.details.rest, start, free, best.details.track.rounds)
    return Candidate(surface, best, best.value, space, start, free)


def _right_costs(space: StateSpace) -> list[str]:
    return [name for name in space.free if name != "score_bias"]


def _scan(
    space: StateSpace,
    rest: Rest,
    start: Starter,
    spacing: float = 1.0,
    noise: float | None = None,
    days: int = _SCANNED_DAYS,
) -> tuple[float, Floats]:
    """The best value, and where to begin. Much noise smooths what is rough in chaos."""
    rates, found = _SCANNED * spacing, []
    while rates[-1] < HIGH.rate:
        found.append(_try(space, rest, start, rates, days, noise))
        value, rate, at = max(found, key=lambda trial: trial[0])
        if rate < rates[-1]:
            break
        rates = rates[-1] * 1.25 ** np.arange(1, 1 + WIDTH)
    return value, at


def _try(
    space: StateSpace,
    rest: Rest,
    start: Starter,
    rates: Floats,
    days: int,
    noise: float | None = None,
) -> tuple[float, float, Floats]:
    """On the first `days` with counts: the best log-likelihood, its rate and its coordinates."""
    noise = noise or np.clip(space.series.scatter, FIRST.count_noise, 10 * FIRST.count_noise)
    rows = []
    for rate in rates:
        size = max(rate, SMALL_RATE)
        noises = {"score_noise": size * FIRST.score_noise, "score_bias": size * FIRST.score_bias}
        rows.append(coordinates(FIRST._replace(rate=rate, count_noise=noise, **noises)))
    stop = int(space.series.rows[:days][-1]) + 1
    values = space.values(rest, start, np.array(rows), _SCAN_ROUNDS, stop)
    best = int(values.argmax())
    return values[best], rates[best], rows[best]


def _at_rest(space: StateSpace, rest: Rest) -> Starter:
    def start(solver: RestPoints, parameters: Parameters) -> Start:
        # Those who forget never get beyond their logit scale.
        kept = solver.model.members[0].declared.logit_scale or np.inf
        age = 1 / (1 / rest.logit_scale + 1 / (parameters.rate * kept))
        return Start(np.outer(rest.option_costs(rest.flow), age), _SCORE_PRIOR_SD, space.level)

    return start


def _empty(space: StateSpace) -> Starter:
    cost = space.rests.usual.option_costs(0 * space.rests.usual.flow)
    return lambda _, parameters: Start(np.outer(cost, parameters.rate), 0.0, 1.0)


def _analogues_by_rate(space: StateSpace) -> Starter:
    def start(solver: RestPoints, parameters: Parameters) -> Start:
        found = [analogue(solver, space.series, rate, None).scores for rate in parameters.rate]
        return Start(np.column_stack(found), _SCORE_PRIOR_SD, 1.0)

    return start


def _nearest_analogue(space: StateSpace, at: Floats, like: Point | None, attempt: int) -> Start:
    """From runs at about the rate `at`; and if the flows are calm, with noises `like` these too."""
    parameters = space.parameters(at)
    solver, spread = space.solver(parameters, space.free), _NEARBY if like else _NEARBY / 3
    runs, demand = (
        [(solver, rate) for rate in parameters.rate * (1 + spread * np.linspace(-1, 1, 8))],
        None,
    )
    if like:
        parameters, demand = like.details.parameters, like.details.track.demand[:, 0]
        noise = min(cost_noise(like.details.model, parameters), 0.5)
        noisy = solver.model.replace(noise=noise, demand_noise=float(parameters.demand_noise))
        seeded = enumerate(runs * 3, 3 * len(runs) * attempt)
        runs += [(solver.sharing(noisy.replace(seed=seed)), run[1]) for seed, run in seeded]
    found = (analogue(solver, space.series, rate, demand) for solver, rate in runs)
    best = min(found, key=lambda start: start.misfit)
    return Start(per_run(best.scores, WIDTH), _SCORE_PRIOR_SD, 1.0, rate=best.rate)


def _typical(space: StateSpace, point: Point) -> Start:
    """A start at the mean of the scores that were found."""
    rest, track = point.details.rest, point.details.track
    scores = track.mean_scores[:, 0]
    if not np.isfinite(scores).all():
        scores = rest.logit_scale * rest.option_costs(rest.flow)
    trends = np.nan_to_num(track.trends[..., 0], posinf=0.0, neginf=0.0)
    return Start(per_run(scores, WIDTH), _SCORE_PRIOR_SD, space.level, trends)
