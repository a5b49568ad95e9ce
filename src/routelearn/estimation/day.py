"""The engine's day as a function of a few inputs, with its derivatives by them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from routelearn.dynamics.days import Days
from routelearn.dynamics.events.entry import UNUSED_LAG
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.dynamics.starts.beginnings import Beginning
from routelearn.dynamics.upkeep.base import NEVER, Upkeep
from routelearn.dynamics.upkeep.bushes import BushUpkeep
from routelearn.estimation.kalman import padded, product
from routelearn.estimation.modes import LARGE, Rest
from routelearn.linear.day import LinearDay
from routelearn.numerics.arrays import Floats
from routelearn.routes.bushes.order import order_by_distance
from routelearn.routes.bushes.routes import Bushes
from routelearn.runtime.program import WIDTH, Program, per_run, zeros
from routelearn.runtime.state import Stateful
from routelearn.runtime.steps import Runs

# Scores that stay near their course need no new bushes for this many days.
_DAYS_BETWEEN_REVIEWS = 32
# An input of 1 moves the flows of habit by about this part.
HABIT_UNIT = 0.2


class _Block(NamedTuple):
    """An array of the engine's state, and the inputs that stand for its changes."""

    state: Runs
    tangent: Runs
    directions: Runs
    coordinates: Runs
    along: Floats
    """The `directions` of one run, as columns."""


class _CoarseUpkeep(BushUpkeep):
    """Counts cannot tell rounding errors, so a filter's bushes need few routes and reviews."""

    def _lay_out(self, day: int, allowance: np.ndarray | float, passes: int) -> None:
        large = self._group.routes.game.work >= LARGE
        super()._lay_out(day, 0.0 if large else allowance, passes)
        self.clock[1] = day + min(3 * day + 2 if not large else NEVER, _DAYS_BETWEEN_REVIEWS)
        if large:
            self._strayed[0] = np.inf


class FilterDay(LinearDay):
    """`WIDTH` runs at these `rates`, which begin with these `scores`, class after class.

    The inputs are: the change of the scores along each mode; with habit, that of yesterday's flows;
    the `Rest.pair_effects`; and last the logarithm of the demand. The first day may be that after
    an `empty` network. Unless `uncertain_habit`, yesterday's flows are taken as they were
    estimated, which is right to first order in the habit and halves the inputs.

    Attributes
    ----------
    scores, flows
        The `Modes`, with a row for each input.
    pairs
        The inputs of the pairs' effects.
    """

    def __init__(
        self,
        rests: RestPoints,
        rest: Rest,
        rates: Floats,
        scores: Floats,
        empty: bool,
        uncertain_habit: bool,
    ) -> None:
        count, has_habit = len(rest.modes.scores), bool(rests.model.populations[0].rule.habit)
        self.habit = has_habit and uncertain_habit
        self.pairs = count * (1 + self.habit) + np.arange(len(rest.pair_effects))
        self.inputs = padded(count * (1 + self.habit) + len(self.pairs) + 1)
        super().__init__(Days(rests, np.ones(WIDTH), "uniform", tangents=self.inputs))
        self.supply, self._groups = self.days.supply, self.days.groups
        self.supply.demand_tangent[-1], self._pair_effects = 1.0, rest.pair_effects
        if len(self.pairs):
            self.supply.demand_tangent[self.pairs] = rest.pair_effects[..., None]
            self.supply.link_levels = zeros(*self.supply.slope.shape)
        self._watchers: list[Stateful] = []
        self._watched: list[tuple[Floats, Floats]] = []
        cuts = np.cumsum([group.routes.size for group in self._groups])[:-1]
        for index, first_scores in enumerate(np.split(scores, cuts)):
            self._begin(index, rates, first_scores, rest, empty)
        self.scores, self.flows = map(self._rows, rest.modes)
        modes = rest.modes.on([group.routes for group in self._groups])
        self._modes = list(
            zip(*(np.split(self._rows(rows), cuts, 1) for rows in modes), strict=True)
        )
        if has_habit:
            unit = HABIT_UNIT * np.linalg.norm(rest.modes.scores * rest.flow, axis=1)[:, None]
            unit, kept = np.maximum(unit, 1e-3 * unit.max()), slice(count * self.habit)
            along, onto = (
                self._rows(rows[kept], count)
                for rows in (rest.modes.flows * unit, rest.modes.scores / unit)
            )
            self._modes += [(along * part, onto) for part in rest.class_parts]
        self._transition = zeros(self.inputs, self.inputs, WIDTH)
        self._bind()
        self._first = [block.state for block in self._blocks]

    def turn_to(self, day: int) -> bool:
        """The day begins from the state as it now is."""
        if is_new := super().turn_to(day):
            self._bind()
        self._first = [block.state.copy() for block in self._blocks]
        self._watched = [(sums, sums.copy()) for w in self._watchers for sums in w.state().values()]
        return is_new

    def linearise(self, inputs: Floats) -> None:
        """Run the day with these `inputs`, and a tangent vector for each."""
        for block in self._blocks:
            block.tangent[:] = block.directions
        self._run_with(inputs, True)

    def average(self, inputs: Floats, spread: Floats) -> None:
        """Replace the day's outcome by its mean over `inputs` ± `spread`. Derivatives stay."""
        outcome = [self.supply.today.flow, self.supply.today.paid]
        outcome += [block.state for block in self._blocks]
        self._run_with(inputs + spread, False)
        others = [array.copy() for array in outcome]
        self._run_with(inputs - spread, False)
        for array, other in zip(outcome, others, strict=True):
            array += other
            array /= 2

    def transition(self) -> Runs:
        """For the latest `linearise`: tomorrow's inputs by today's, but for the demand."""
        self._projecting.run()
        return self._transition

    def habit_by_scores(self) -> Runs:
        """By (input, input): the habits, were yesterday's choice that of today's scores."""
        self.linearise(zeros(self.inputs, WIDTH))
        chosen = np.sum([group.flow_tangent for group in self._groups], axis=0) / (
            1 - self._groups[0].rule.habit
        )
        chosen[~self.scores.any(axis=1)] = 0.0
        found = np.einsum("il,klr->ikr", self._modes[-1][1], chosen)
        self._move(self._first, zeros(self.inputs, WIDTH))
        return found

    def move_on(self, inputs: Floats) -> None:
        """Add these `inputs` to tomorrow's state."""
        self._move([block.state for block in self._blocks], inputs)

    def first_scores(self) -> Floats:
        """The scores with which the day began, by (option, run)."""
        starts = zip((group.routes for group in self._groups), self._first, strict=False)
        return np.vstack(
            [
                routes.absolute(scores) if isinstance(routes, Bushes) else scores
                for routes, scores in starts
            ]
        )

    def as_scores(self, inputs: Floats) -> Floats:
        """What these `inputs` add to the scores, by (option, run)."""
        return np.vstack([block.along @ inputs for block in self._blocks[: len(self._groups)]])

    def _run_with(self, inputs: Floats, with_tangents: bool) -> None:
        self._move(self._first, inputs)
        for sums, before in self._watched:  # However often the day is run, it counts once.
            sums[...] = before
        self.supply.level[0] = self.supply.usual_level * np.exp(inputs[-1])
        if self.supply.link_levels is not None:
            self.supply.link_levels[:] = np.exp(self._pair_effects.T @ inputs[self.pairs])
        self.run(with_tangents)

    def _move(self, states: Sequence[Floats], inputs: Floats) -> None:
        for block, state in zip(self._blocks, states, strict=True):
            np.add(state, block.along @ inputs, out=block.state)
        for habit in self._blocks[len(self._groups) :]:
            np.maximum(habit.state, 0.0, out=habit.state)

    def _begin(self, index: int, rates: Floats, scores: Floats, rest: Rest, empty: bool) -> None:
        group, upkeeps = self._groups[index], self.days.upkeeps
        routes: Any = group.routes
        group.rate[:], group.memory[0] = rates, scores
        if isinstance(upkeeps[index], BushUpkeep):
            # The runs hardly differ. As one, they take in routes just as a single run would.
            routes.divides, kind = False, BushUpkeep
            if not empty:
                typical = np.maximum(scores.mean(axis=1), 0.0)
                routes.rows.order[:] = order_by_distance(routes.game, typical, 0.0).order
                large = routes.game.work >= LARGE
                routes.shares, kind = large and not routes.by_pair, _CoarseUpkeep
            upkeep = kind(group, Beginning(routes, group.memory, per_run(rest.cost, WIDTH), None))
            upkeeps[index] = upkeep if rates.any() else Upkeep(group)
        elif rest.holds_back and self.days.model.changes:
            upkeeps[index].hold_back(routes.recentred(scores[:, 0]) > UNUSED_LAG, 0)
            self._watchers += [upkeeps[index], self.days.timeline.admissions[index]]
        group.form_habit()

    def _rows(self, matrix: Floats, first: int = 0) -> Floats:
        return np.pad(matrix, ((first, self.inputs - first - len(matrix)), (0, 0)))

    def _bind(self) -> None:
        arrays = zip(self.states.values(), self.tangents.values(), strict=True)
        self._blocks = [
            _Block(*pair, per_run(along, WIDTH), per_run(onto, WIDTH), along.T.copy())
            for pair, (along, onto) in zip(arrays, self._modes, strict=True)
        ]
        self._projecting = Program(
            [
                product(block.coordinates, block.tangent, self._transition, keep=bool(index))
                for index, block in enumerate(self._blocks)
            ]
        )
