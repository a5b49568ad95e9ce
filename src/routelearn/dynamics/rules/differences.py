"""The tangent steps of a rule that declares none: differences of its own stages.

They are one-sided, so that at a kink they follow the side that the tangent vector points to.
"""

import math

import numpy as np

from routelearn.choice.simplex import least
from routelearn.dynamics.declaration import Declaration, Lesson, Variation
from routelearn.numerics.arrays import Ints
from routelearn.numerics.vectors import maximum, minimum, where
from routelearn.routes.listed.loader import ListedLoader
from routelearn.routes.loading import loader_for
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs, step

# The length of a difference, in scores. It balances truncation against rounding.
_LENGTH = 1e-7
# Above this size a score, or a rate × cost, is rounded so coarsely that it needs a longer one.
_LARGE = 100.0
# Costs that differ by less, in scores and relatively, count as tied. A rest point is never exact,
# and its error would otherwise choose the side of a kink.
_TIED = 1e-5


def of_learning(declared: Declaration, lesson: Lesson, variation: Variation) -> list[Stage]:
    """The stages that take the tangent vector in `variation` to tomorrow's."""
    length, tied, tangent = zeros(1, len(lesson.rate)), zeros(*lesson.cost.shape), variation.state
    stages: list[Stage] = [
        _sizing(lesson, variation, length),
        _tie(
            getattr(lesson.loader.routes, "offsets", np.zeros(1, int)),
            lesson.cost,
            lesson.rate,
            tied,
        ),
    ]
    ends = []
    for along in (0 * length, length):
        nearby, displacing = _displaced(declared, lesson, variation, along)
        stages += [displacing, _displace(tied, variation.cost, along[0], nearby.cost)]
        if isinstance(nearby.loader, ListedLoader):
            stages += declared.choosing(nearby)
        stages += declared.learn(nearby)
        ends.append(_flat(nearby.state))
    return [*stages, _quotient(*ends, length[0], _flat(tangent))]


def of_choice(declared: Declaration, lesson: Lesson, tangent: Runs) -> tuple[list[Stage], Runs]:
    """The stages that give the change of the shares along a `tangent` vector, and its array."""
    length, change = zeros(1, len(lesson.rate)), zeros(*lesson.loader.shares.shape)
    variation = Variation(tangent, lesson.cost[:0], lesson.counterfactual)
    nearby, displacing = _displaced(declared, lesson, variation, length)
    return [
        _sizing(lesson, variation, length),
        displacing,
        *declared.choosing(nearby),
        _normalise(lesson.loader.routes.offsets, lesson.loader.shares, nearby.loader.shares),
        _quotient(lesson.loader.shares, nearby.loader.shares, length[0], change),
    ], change


def _displaced(
    declared: Declaration, lesson: Lesson, variation: Variation, length: Runs
) -> tuple[Lesson, Stage]:
    """Arrays for a day that lies `length` along the `variation`, and the stage for its state."""
    state, cost, failure = (zeros(*a.shape) for a in (lesson.state, lesson.cost, lesson.failure))
    nearby = lesson._replace(
        loader=loader_for(lesson.loader.routes, declared.form, len(lesson.rate), False),
        state=state,
        cost=cost,
        failure=failure,
        counterfactual=lesson.counterfactual._replace(
            displacement=(variation.counterfactual, length)
        ),
    )
    return nearby, _displace(_flat(lesson.state), _flat(variation.state), length[0], _flat(state))


def _sizing(lesson: Lesson, variation: Variation, length: Runs) -> Stage:
    state, tangent = _flat(lesson.state), _flat(variation.state)
    return _find_length(
        state, tangent, lesson.state.shape[-2], lesson.cost, variation.cost, lesson.rate, length
    )


def _flat(array: Runs) -> Runs:
    return array.reshape(-1, array.shape[-1])


@step
def _find_length(
    state: Runs,
    tangent: Runs,
    routes: int,
    cost: Runs,
    cost_tangent: Runs,
    rate: Runs,
    length: Runs,
) -> None:
    largest, size = 0.0, 0.0
    for index in range(len(state)):
        # Any row but the first may be in the unit of cost.
        weight = minimum(rate, 1.0) if index >= routes else 1.0
        largest = maximum(abs(state[index]), largest)
        size = maximum(weight * abs(tangent[index]), size)
    for route in range(len(cost_tangent)):
        size = maximum(abs(cost_tangent[route]) * minimum(_LARGE / abs(cost[route]), rate), size)
    longer = math.sqrt(minimum(maximum(largest / _LARGE, 1.0), _LARGE**2))
    length[0] = _LENGTH * longer / where(size > 0.0, size, 1.0)


@step
def _tie(offsets: Ints, cost: Runs, rate: Runs, tied: Runs) -> None:
    for route in range(len(cost)):
        tied[route] = cost[route]
    for pair in range(len(offsets) - 1):
        best = least(cost, offsets[pair], offsets[pair + 1])
        within = _TIED * minimum(1.0 / rate, abs(best))
        for route in range(offsets[pair], offsets[pair + 1]):
            tied[route] = where(cost[route] - best < within, best, cost[route])


@step
def _displace(values: Runs, tangent: Runs, length: Runs, displaced: Runs) -> None:
    for index in range(len(values)):
        displaced[index] = values[index] + length * tangent[index]


@step
def _quotient(first: Runs, second: Runs, length: Runs, derivative: Runs) -> None:
    for index in range(len(first)):
        derivative[index] = (second[index] - first[index]) / length


@step
def _normalise(offsets: Ints, shares: Runs, nearby: Runs) -> None:
    """Rounding must not change a pair's trips, for such a change would never die down."""
    for pair in range(len(offsets) - 1):
        total, nearby_total = 0.0, 0.0
        for route in range(offsets[pair], offsets[pair + 1]):
            total, nearby_total = total + shares[route], nearby_total + nearby[route]
        for route in range(offsets[pair], offsets[pair + 1]):
            nearby[route] *= total / nearby_total
