"""The tangent steps of a rule that declares none: differences of its own stages.

They are one-sided, so that at a kink they follow the side that the tangent vector points to.
"""

import math

import numpy as np

from routelearn.choice.simplex import least
from routelearn.dynamics.declaration import Declaration, TangentInputs, UpdateInputs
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


def of_learning(
    declared: Declaration, inputs: UpdateInputs, tangent_inputs: TangentInputs
) -> list[Stage]:
    """The stages that take the tangent vector in `tangent_inputs` to tomorrow's."""
    length, tied, tangent = (
        zeros(1, len(inputs.rate)),
        zeros(*inputs.cost.shape),
        tangent_inputs.state,
    )
    stages: list[Stage] = [
        _sizing(inputs, tangent_inputs, length),
        _tie(
            getattr(inputs.loader.routes, "offsets", np.zeros(1, int)),
            inputs.cost,
            inputs.rate,
            tied,
        ),
    ]
    ends = []
    for along in (0 * length, length):
        nearby, displacing = _displaced(declared, inputs, tangent_inputs, along)
        stages += [displacing, _displace(tied, tangent_inputs.cost, along[0], nearby.cost)]
        if isinstance(nearby.loader, ListedLoader):
            stages += declared.choosing(nearby)
        stages += declared.learn(nearby)
        ends.append(_flat(nearby.state))
    return [*stages, _quotient(*ends, length[0], _flat(tangent))]


def of_choice(
    declared: Declaration, inputs: UpdateInputs, tangent: Runs
) -> tuple[list[Stage], Runs]:
    """The stages that give the change of the shares along a `tangent` vector, and its array."""
    length, change = zeros(1, len(inputs.rate)), zeros(*inputs.loader.shares.shape)
    tangent_inputs = TangentInputs(tangent, inputs.cost[:0], inputs.counterfactual)
    nearby, displacing = _displaced(declared, inputs, tangent_inputs, length)
    return [
        _sizing(inputs, tangent_inputs, length),
        displacing,
        *declared.choosing(nearby),
        _normalise(inputs.loader.routes.offsets, inputs.loader.shares, nearby.loader.shares),
        _quotient(inputs.loader.shares, nearby.loader.shares, length[0], change),
    ], change


def _displaced(
    declared: Declaration, inputs: UpdateInputs, tangent_inputs: TangentInputs, length: Runs
) -> tuple[UpdateInputs, Stage]:
    """The inputs of a day `length` along a tangent vector, and the stage that fills its state."""
    state, cost, failure = (zeros(*a.shape) for a in (inputs.state, inputs.cost, inputs.failure))
    nearby = inputs._replace(
        loader=loader_for(inputs.loader.routes, declared.form, len(inputs.rate), False),
        state=state,
        cost=cost,
        failure=failure,
        counterfactual=inputs.counterfactual._replace(
            displacement=(tangent_inputs.counterfactual, length)
        ),
    )
    return nearby, _displace(
        _flat(inputs.state), _flat(tangent_inputs.state), length[0], _flat(state)
    )


def _sizing(inputs: UpdateInputs, tangent_inputs: TangentInputs, length: Runs) -> Stage:
    state, tangent = _flat(inputs.state), _flat(tangent_inputs.state)
    return _find_length(
        state,
        tangent,
        inputs.state.shape[-2],
        inputs.cost,
        tangent_inputs.cost,
        inputs.rate,
        length,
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
