"""`fluctuations`: how much each link's flow varies from day to day under small noise.

Near a stable rest point the day is linear: z ← A z + noise. The covariance of z solves Lyapunov's
equation, and grows without bound as an eigenvalue of A nears -1, which is the threshold.
"""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from routelearn.choice.simplex import SHANNON
from routelearn.dynamics.declaration import Response
from routelearn.dynamics.model import Learners, Member, Model, Options
from routelearn.dynamics.rest import RestPoints
from routelearn.dynamics.rest_point import RestPoint
from routelearn.errors import InputError, require_positive
from routelearn.game.game import RoutingGame
from routelearn.linear.linearisation import without_chance
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.base import Loader
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.progress import report_progress

# The matrices are dense: at this size each takes 0.3 GB.
_MOST_VARIABLES = 6000
# A direction whose flow answers less than this part of the largest answer is rounding.
_NO_RESPONSE = 1e-10
# A variance that still grows after 2^30 days has nothing that holds it.
_MOST_DOUBLINGS, _STILL_GROWS = 30, 1.1
# Below this part of the largest flow, a deviation is rounding.
_NO_DEVIATION = 1e-7


@dataclass(frozen=True, eq=False)
class Fluctuations:
    """What `fluctuations` predicts. Each array has a value per link.

    Attributes
    ----------
    flow
        The flow at rest.
    deviation
        Its standard deviation from day to day. It is infinite where the flow wanders, as between
        routes whose costs do not depend on it.
    direct
        What the deviation would be if nobody learnt from the noise.
    """

    flow: Floats
    deviation: Floats
    direct: Floats


@interruptible()
def fluctuations(
    game: RoutingGame | Model, rule: Learners = None, *, rate: float, **options: Unpack[Options]
) -> Fluctuations:
    """Predict each link's day-to-day standard deviation under small noise, without simulating.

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
    for population, declared, *_ in model.members:
        if declared.no_threshold or not declared.response:
            raise InputError(
                f"{population.rule!r} declares no linear response to predict from. Simulate it, "
                "and read the run's flow_deviation."
            )
    linear = without_chance(RestPoints(model), rate)
    if reason := linear.why_none():
        raise InputError(f"The deviations cannot be predicted. {reason}")
    _require_small(int(np.count_nonzero(linear.rests.equilibrium.flow)))
    if linear.growth(rate).excess >= 0:
        raise InputError(
            f"At the rate {rate:.6g} the rest point repels, so traffic swings even without noise. "
            "Simulate it, or give a rate that is stable."
        )
    rest, tolls = linear.rests.at(rate, linear.starts[0] == "settled"), model.tolls.for_rate(rate)
    gain, felt = (own(linear.rests) + 0 * rest.flow for own in (tolls.gain, tolls.flip_gain))
    links = np.flatnonzero(rest.flow > 0)
    _require_small(len(links))
    day = _LinearDay(model, rest, rate, links, gain[links], felt[links])
    deviation, direct = np.zeros((2, len(rest.flow)))
    deviation[links], direct[links] = np.sqrt(day.variance()), np.sqrt(day.direct)
    return Fluctuations(rest.flow, deviation, direct)


class _LinearDay:
    """Every quantity is a matrix: its change is that matrix times the vector of all variables.

    The variables are the state, and the day's shocks to the flows, which have variance 1. Each
    member's state lies in the few directions in which its flows can move.
    """

    def __init__(
        self, model: Model, rest: RestPoint, rate: float, links: Ints, gain: Floats, felt: Floats
    ) -> None:
        loaders = [loader for _, loader in rest.flip_response(rate).terms]
        members = [
            (member, *_directions(model, member, loader, part.loader, links))
            for member, loader, part in zip(model.members, loaders, rest.parts, strict=True)
            if member.population.share
        ]
        tolled, self._next, self._scale = np.flatnonzero(gain), 0, rest.flow.max()
        sizes = [basis.shape[1] for _, basis, *_ in members]
        extras = [
            (bool(own.population.rule.habit), bool(_response(own).optimism)) for own, *_ in members
        ]
        states = len(tolled) + sum(n * (1 + sum(own)) for n, own in zip(sizes, extras, strict=True))
        self._size = _require_small(states + 1 + sum(own[3].shape[1] for own in members))
        mean = self._variables(len(tolled))
        memories: list[Any] = [
            [self._variables(n) if has else 0.0 for has in (True, *own)]
            for n, own in zip(sizes, extras, strict=True)
        ]
        flow = np.outer(model.demand_noise * rest.flow[links], self._variables(1))
        tomorrow, self._misread = np.zeros((states, self._size)), np.zeros((states, states))
        driven = []
        for (member, basis, answer, draws), (scores, kept, _) in zip(
            members, memories, strict=True
        ):
            habit = member.population.rule.habit
            chosen = draws @ self._variables(draws.shape[1]) - answer @ scores
            driven.append(habit * kept + (1 - habit) * chosen)
            flow += member.population.share * basis @ driven[-1]
        paid = rest.slope[links, None] * flow
        # The toll's slow mean moves at the speed β, and `felt` is 1 - gain × 2 / (2 - β).
        lead, speed = mean - paid[tolled], 2 - 2 * gain[tolled] / (1 - felt[tolled])
        tomorrow += mean[:, :states].T @ (mean - speed[:, None] * lead)
        paid[tolled] += gain[tolled, None] * lead
        for (member, basis, *_), memory, today in zip(members, memories, driven, strict=True):
            own, (scores, kept, last) = _response(member), memory
            step = own.weight * rate * member.population.relative_rate * basis.T
            learnt = (1 + own.optimism) * scores[:, :states].T
            learnt += last[:, :states].T if own.optimism else 0.0
            remembered = (1 - own.memory_loss) * (scores - own.optimism * last)
            tomorrow += learnt @ (step @ paid) + scores[:, :states].T @ remembered
            tomorrow += kept[:, :states].T @ today if member.population.rule.habit else 0.0
            if model.noise:
                seen = model.noise * model.tolled.layers[member.layer].costs(rest.flow)[links]
                error = learnt @ (step * seen)
                self._misread += error @ error.T
        self._step, self._shocks = np.split(tomorrow, [states], axis=1)
        self._flow, today = np.split(flow, [states], axis=1)
        self._today = np.square(today).sum(axis=1)
        # Habit carries a draw over to later days, though nobody learns from it.
        self.direct = self._today + sum(
            np.square(own.population.share * basis @ draws).sum(axis=1)
            * (habit := own.population.rule.habit) ** 2
            * (1 - habit)
            / (1 + habit)
            for own, basis, _, draws in members
        )

    def variance(self) -> Floats:
        """Of each link's flow. Each round doubles the number of days whose noise is summed."""
        power, covariance = self._step, self._shocks @ self._shocks.T + self._misread
        for done in range(_MOST_DOUBLINGS):
            if np.abs(power).max(initial=0.0) < 1e-7:
                return self._of_flows(covariance)
            earlier, covariance = covariance, covariance + power @ covariance @ power.T
            power = power @ power
            report_progress("Deviations", done, _MOST_DOUBLINGS)
        variance, floor = self._of_flows(covariance), (_NO_DEVIATION * self._scale) ** 2
        return np.where(variance > _STILL_GROWS * self._of_flows(earlier) + floor, np.inf, variance)

    def _of_flows(self, covariance: Floats) -> Floats:
        return np.maximum((self._flow @ covariance * self._flow).sum(axis=1), 0.0) + self._today

    def _variables(self, count: int) -> Any:
        """The next so many."""
        self._next += count
        return np.eye(count, self._size, self._next - count)


def _directions(
    model: Model, member: Member, learning: Loader, resting: Any, links: Ints
) -> tuple[Floats, Floats, Floats]:
    """A basis of the member's changes of flow, and in it their answer to scores and to draws."""
    answer = -_matrix(learning, links) * bool(member.population.relative_rate)
    drawn = np.zeros_like(answer)
    if model.travellers:
        routes = resting.routes
        loader = routes.loader(SHANNON, 1, True)
        loader.trips = routes.trips**2 / model.travellers_by_pair(member, routes)[routes.pair]
        loader.load(SHANNON.scores(resting.shares[:, 0], routes.offsets))
        drawn = -_matrix(loader, links)
    values, vectors = np.linalg.eigh(sum(own / (own.max() or 1.0) for own in (answer, drawn)))
    basis = vectors[:, values > _NO_RESPONSE * max(values[-1], 1.0)]
    values, vectors = np.linalg.eigh(basis.T @ drawn @ basis)
    return basis, basis.T @ answer @ basis, vectors[:, values > 0] * np.sqrt(values[values > 0])


def _matrix(loader: Loader, links: Ints) -> Floats:
    """The derivative of the flows on these `links` by their scores."""
    rows, unit = np.empty((len(links), len(links))), np.zeros(len(loader.flow))
    for row, link in enumerate(links):
        unit[link] = 1.0
        rows[row], unit[link] = loader.change(unit)[links], 0.0
        report_progress("Linearising", row, len(links))
    return rows


def _response(member: Member) -> Response:
    return member.declared.response or Response()


def _require_small(variables: int) -> int:
    if variables > _MOST_VARIABLES:
        raise InputError(
            f"The prediction needs {variables:,} variables or more, and the limit is "
            f"{_MOST_VARIABLES:,}. Simulate instead, and read the run's flow_deviation."
        )
    return variables
