"""Weigh memory loss and habit, where the user has not said whether travellers have them.

The counts choose the simplest model that no fuller one clearly beats. A fuller one that they cannot
tell from it stays among the candidates, and so widens the interval.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from routelearn.estimation.likelihood import DROP_95
from routelearn.estimation.modes import LARGE
from routelearn.estimation.search import MISFIT, SIGNIFICANT, Candidate, candidate, with_learning
from routelearn.estimation.state_space import (
    FIRST,
    MOST_ROUNDS,
    NAMES,
    SETTINGS,
    StateSpace,
    coordinates,
)
from routelearn.numerics.arrays import Floats

# A further setting must gain so much log-likelihood. By chance it does that once in a hundred.
_SIGNIFICANT_GAIN = 2.7
# The filter's own approximations can pass for so slight a habit, with up to that gain.
_SLIGHT_HABIT, _SPURIOUS_GAIN = 0.1, 10.0
# With less memory loss than this, the model is the one without.
_LEAST_MEMORY_LOSS = 1e-3
# The likelihood can have a second peak near this habit.
_STRONG_HABIT = 0.5
# The modes that a large network's filter leaves out pass for a bias of a few percent, but no more.
_GROSS_BIAS = 0.1
_RATE, _HABIT, _MEMORY_LOSS = map(NAMES.index, ("rate", "habit", "memory_loss"))


class ModelChoice(NamedTuple):
    """The `chosen` candidate, the `others` that the counts leave open, and it `with_habit`."""

    chosen: Candidate
    others: list[Candidate]
    with_habit: Candidate | None = None

    def value(self, at: Floats, name: str) -> float:
        """That of a parameter at these coordinates. A setting at its lower bound is 0."""
        value = float(getattr(self.chosen.space.parameters(at), name))
        return value if name == "rate" else round(value, 5)

    def interval_end(self, name: str, side: int) -> float:
        """The end on that `side` of an interval that holds those of all the candidates."""
        at, index = self.chosen.best.at.copy(), NAMES.index(name)
        # Habit slows the travellers down, so with it the interval reaches higher, but no lower.
        first = self.with_habit if self.with_habit and side > 0 else self.chosen
        others = (other for other in self.others if name in other.free)
        beyond = [first, *(one for one in others if side * (one.best.at[index] - at[index]) >= 0)]
        ends = (one.surface.interval_end(one.best, index, side) for one in beyond)
        at[index] = side * max(side * end for end in (at[index], *ends))
        unbounded = index == _RATE and at[_RATE] >= self.chosen.surface.high[_RATE]
        return np.inf if unbounded else self.value(at, name)


def choose_model(
    candidates: list[Candidate],
    space_with: Callable[[Collection[str]], StateSpace],
    open_: Collection[str],
) -> ModelChoice:
    """Set those `candidates` against models with the settings that are still `open_`."""
    fitted = [name for name in SETTINGS if name in candidates[0].free]
    if "memory_loss" in open_ and _may_forget(candidates[0]):
        forgetting = with_learning(space_with([*fitted, "memory_loss"]))
        gain = forgetting[0].penalised_value - candidates[0].penalised_value
        if forgetting[0].best.at[_MEMORY_LOSS] > _LEAST_MEMORY_LOSS and gain > -DROP_95:
            candidates = forgetting if gain > _SIGNIFICANT_GAIN else [*candidates, forgetting[0]]
    chosen, *others = candidates
    if "habit" not in open_ or not np.isfinite(chosen.best.value):
        return ModelChoice(chosen, others)
    habitual = _with_habit(chosen)
    is_slight = habitual.best.at[_HABIT] < _SLIGHT_HABIT
    if habitual.penalised_value - chosen.penalised_value > (
        _SPURIOUS_GAIN if is_slight else _SIGNIFICANT_GAIN
    ):
        return ModelChoice(habitual, [])
    return ModelChoice(chosen, others, habitual)


def _may_forget(plain: Candidate) -> bool:
    """Among many routes, memory loss moves the mean flows."""
    if plain.space.model.game.work < LARGE or np.isinf(plain.best.value):
        return _is_small(plain) or misfits(plain)
    # The modes that are not followed always look like biased counters, and a pass with memory loss
    # takes twenty times as long. Travellers who forget look like wrong costs, or wreck the fit.
    found, spread = plain.best.details.parameters, plain.surface.variance(plain.best, _RATE) ** 0.5
    is_wrecked = plain.best.at[_RATE] < SIGNIFICANT * spread or found.bias > _GROSS_BIAS
    return bool(found.score_bias or is_wrecked)


def _is_small(plain: Candidate) -> bool:
    return plain.best.details.rest.is_listed


def misfits(plain: Candidate) -> bool:
    """Whether it needs wrong costs or biased counters to meet the mean flows."""
    found = plain.best.details.parameters
    drifted = found.drift * np.sqrt(len(plain.best.details.daily))
    return bool(found.score_bias or max(found.bias, drifted) > MISFIT or np.isinf(plain.best.value))


def _with_habit(plain: Candidate) -> Candidate:
    """The same past with habit. On a large network, a first-order filter is tried first."""
    space, free, at = plain.space, [*plain.free, "habit"], plain.best.at.copy()
    rest, rounds = plain.best.details.rest, plain.best.details.track.rounds
    at[_HABIT], starts = 0.0, [at]
    if _is_small(plain):
        starts.append(at.copy())
        starts[1][_HABIT] = _STRONG_HABIT
        starts[1][_RATE] += coordinates(FIRST._replace(rate=2))[_RATE] - coordinates(FIRST)[_RATE]
    else:
        space.uncertain_habit = False
        surface = space.surface(rest, plain.start, free, rounds)._replace(low=plain.surface.low)
        space.uncertain_habit = True
        best = surface.maximum(at)
        if best.value - plain.best.value <= _SIGNIFICANT_GAIN:
            penalised_value = plain.penalised_value + best.value - plain.best.value
            return plain._replace(
                surface=surface, best=best, penalised_value=penalised_value, free=free
            )
        starts = [best.at]
    surface = space.surface(rest, plain.start, free, MOST_ROUNDS)._replace(low=plain.surface.low)
    best = max(map(surface.maximum, starts), key=lambda point: point.value)
    found = candidate(space, plain.start, free, best)
    return found._replace(penalised_value=plain.penalised_value + best.value - plain.best.value)
