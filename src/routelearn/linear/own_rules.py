"""The critical rate of a user's own rule, from the eigenvalues of its day map."""

from dataclasses import replace

import numpy as np

from routelearn.dynamics.days import Days
from routelearn.dynamics.model import Model
from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import spectral_radius
from routelearn.numerics.roots import upward_crossing

# Directions that move no flow have the eigenvalue 1, and differences blur that a little.
_GROWS = 1 + 1e-5
_DAMPING = 0.3
_MOST_DAYS = 5000
_AT_REST = 1e-7


class _Restless(Exception):
    """The rule did not come to rest."""


def linearised_critical_rate(model: Model, guess: float) -> float | None:
    """The rate at which some eigenvalue at rest leaves the unit circle, searched from `guess`."""
    at_rest = tuple(replace(population, start="equilibrium") for population in model.populations)
    model = replace(model, populations=at_rest)
    try:
        return upward_crossing(lambda rate: _radius(model, rate) - _GROWS, guess / 2, 1e4, 1e-5)
    except (_Restless, InputError):
        return None


def _radius(model: Model, rate: float) -> float:
    days = Days(model, rate)
    _relax(days)
    rest = {name: array.copy() for name, array in days.snapshot().items()}
    days.advance(kick=np.random.default_rng(0).normal(size=model.game.network.links))

    def flat() -> Floats:
        return np.concatenate([part.ravel() for part in days.directions])

    def day_map(direction: Floats) -> tuple[Floats, Floats]:
        days.restore(rest)
        cuts = np.cumsum([part.size for part in days.directions])[:-1]
        for part, values in zip(days.directions, np.split(direction, cuts), strict=True):
            part[...] = values.reshape(part.shape)
        change = days.advance().change
        return flat(), np.asarray(change)

    # Only modes that move flow count. In the others a rule need not even be differentiable, as
    # when it subtracts the least of costs that are tied.
    return spectral_radius(day_map, flat())


def _relax(days: Days) -> None:
    """Bring the learners to rest by part steps, which settle where whole ones would flip."""
    flow = np.zeros(days.model.game.network.links)
    for _ in range(_MOST_DAYS):
        before = [learner.state for learner in days.learners]
        earlier, flow = flow, days.advance().flow
        for learner, state in zip(days.learners, before, strict=True):
            learner.state = state + _DAMPING * (learner.state - state)
        if np.abs(flow - earlier).max() <= _AT_REST * flow.max():
            return
    raise _Restless
