"""The day: choose, supply, learn, observe. Every rule, toll and observer goes through it."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext

import numpy as np
from numpy.typing import ArrayLike

from routelearn.dynamics.events.timeline import Timeline, without_timeline
from routelearn.dynamics.feedback import ReactingTolls
from routelearn.dynamics.group import Group
from routelearn.dynamics.model import Model
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.dynamics.starts.beginnings import AT_REST, Beginning, beginnings, start_in
from routelearn.dynamics.starts.continuation import Continuation
from routelearn.dynamics.starts.onto_lists import take_over_link_scores
from routelearn.dynamics.supply import Supply
from routelearn.dynamics.upkeep.base import NEVER, Upkeep
from routelearn.dynamics.upkeep.bushes import BushUpkeep
from routelearn.dynamics.upkeep.lists import Growing, Newcomers
from routelearn.errors import InputError, require_positive
from routelearn.game.game import RoutingGame
from routelearn.runtime.memo import remembered
from routelearn.runtime.program import WIDTH, Program, Stage
from routelearn.runtime.state import Arrays, Stateful, required, within
from routelearn.runtime.steps import Runs

# Beyond this a float64 score no longer resolves the difference between two routes at all.
_LARGEST_RATE = 1e30


class Observer(Stateful):
    """Watches the days. Override what is needed; `parts` names what a checkpoint keeps."""

    def stages(self, days: "Days") -> list[Stage]:
        """What to run at the end of each of the `days`. Asked again whenever arrays have moved."""
        return []

    def due(self, day: int) -> int:
        """The next day after `day` that must begin a block."""
        return NEVER

    def before(self, days: "Days") -> None:
        """Called before each block of days."""

    def after(self, days: "Days") -> None:
        """Called after each block of days."""

    def rerouting(self, group: Group) -> AbstractContextManager[object]:
        """A context around each review of that group's routes."""
        return nullcontext()


class Days(Stateful):
    """The dynamics of a model, in one run or in `WIDTH` side by side.

    Parameters
    ----------
    rates, seeds
        For each run: its learning rate, and the seed of its start if that is not the model's.
    start
        The start of those who have no other.
    tangents
        The number of tangent vectors that may come to be followed.
    by_pair
        Whether route-free sets are to give figures per pair.
    nudged
        Whether a start at rest is moved off it a little.

    Attributes
    ----------
    day, first_day
        The next day, and the one that this run began with. They go on from an earlier run's.
    supply, groups
        The links' flows and costs, and each member's state.
    timeline
        The periods between the model's events, and the one that the run is in.
    rest_flow
        By (link, run), the rest point that everybody began at, if they did.
    """

    def __init__(
        self,
        rests: RestPoints,
        rates: ArrayLike,
        start: str = "free-flow",
        seeds: Sequence[int | None] | None = None,
        tangents: int = 0,
        by_pair: bool = False,
        nudged: bool = True,
    ) -> None:
        self.model, self.rests, self.rates = (
            rests.model,
            rests,
            np.array(rates, np.float64, ndmin=1),
        )
        for rate in self.rates:
            if require_positive("The learning rate", rate) > _LARGEST_RATE:
                raise InputError(
                    f"The learning rate is {rate:g}; give one up to {_LARGEST_RATE:g}."
                )
        model, width = self.model, len(self.rates)
        self._clock = np.zeros(1, np.int64)
        self._structure = _structure(model.game).copy()
        self._program: Program | None = None
        self.observers: list[Observer] = []
        self.followed = 0
        """The number of tangent vectors that are being followed."""
        by_pair |= model.closes_links and any(
            population.rule.habit for population in model.populations
        )
        with rests.lock:
            tolls = model.tolls
            feedback = (
                tolls.feedback(rests, self.rates, tangents)
                if isinstance(tolls, ReactingTolls)
                else None
            )
        self.supply = Supply(model, width, feedback, tangents)
        firsts = beginnings(
            rests, self.rates, seeds or [model.seed if nudged else None] * width, start, by_pair
        )
        self.groups = [
            Group(model, member, first, self.rates, self.supply)
            for member, first in zip(model.members, firsts, strict=True)
        ]
        self.upkeeps = [_upkeep(model, *pair) for pair in zip(self.groups, firsts, strict=True)]
        self.rest_flow = firsts[0].rest_flow if all(first.at_rest for first in firsts) else None
        self.timeline = Timeline(rests, self.rates[0], self.supply, self.groups, self.upkeeps)
        self.by_pair = by_pair
        for group in self.groups:
            group.form_habit()
        if model.changes and self.rest_flow is not None:
            # The last open day of a link that is closed from the start was one at rest.
            for run, flow in enumerate(self.rest_flow.T):
                self.supply.today.cost[:, run] = model.tolled.costs(flow)
        if isinstance(model.start, Continuation):
            self._go_on_from(model.start.arrays)
        self.first_day = self.day
        self.timeline.begin_on(self.first_day)

    @property
    def day(self) -> int:
        return int(self._clock[0])

    def prepare(self) -> Program:
        """Do what is due before the next day, and return the stages of that day."""
        day = self.day
        if self.timeline.move_on(day):
            self._program = None
        for group, upkeep in zip(self.groups, self.upkeeps, strict=True):
            if day >= upkeep.clock[1]:
                with ExitStack() as hooks:
                    for observer in self.observers:
                        hooks.enter_context(observer.rerouting(group))
                    if upkeep.review(day):
                        self._program = None
                if self._program:
                    self._program.link()
        for observer in self.observers:
            observer.before(self)
        if self._program is None:
            self._program = Program(self._stages())
        return self._program

    def advance(self, stop: int) -> None:
        """Run one block of days, which ends before `stop`, or sooner if something is due."""
        day, program = self.day, self.prepare()
        dues = [upkeep.clock[1] for upkeep in self.upkeeps] + [
            observer.due(day) for observer in self.observers
        ]
        self._clock[0] = program.run(day, int(min(stop, self.timeline.due, *dues)))
        for observer in self.observers:
            observer.after(self)

    def turn_to(self, day: int) -> None:
        """Make that `day` the next, for a caller who runs what `prepare` gives itself."""
        self._clock[0] = day

    def open_routes(self, group: int) -> None:
        """Let the rule of entry hold for that `group` from now on, as it would after an event."""
        self.timeline.open_routes(self.day, group, self.timeline.period.model)
        self._program = None

    def follow(self, tangents: int) -> None:
        """From now on, carry this many tangent vectors along."""
        if tangents != self.followed:
            self.followed, self._program = tangents, None

    def tangent_parts(self) -> dict[str, Runs]:
        """The tangent vectors, in pieces by (vector, entry, run). They may be changed in place."""
        parts = {f"group{n}": group.tangent for n, group in enumerate(self.groups)}
        parts |= {
            f"habit{n}": group.flow_tangent
            for n, group in enumerate(self.groups)
            if group.rule.habit
        }
        if self.supply.feedback:
            parts["toll"] = self.supply.feedback.tangent
        return {name: part.reshape(len(part), -1, len(self.rates)) for name, part in parts.items()}

    def state_parts(self) -> dict[str, Runs]:
        """What the `tangent_parts` are changes of, by (entry, run)."""
        parts = {f"group{n}": group.memory for n, group in enumerate(self.groups)}
        parts |= {
            f"habit{n}": group.flow for n, group in enumerate(self.groups) if group.rule.habit
        }
        if self.supply.feedback:
            parts["toll"] = self.supply.feedback.memory
        return {name: part.reshape(-1, len(self.rates)) for name, part in parts.items()}

    def failure(self, run: int) -> str | None:
        """Why that `run` could not go on, if it could not."""
        for group in self.groups:
            day, figure = group.failure[:, run]
            if day and group.declared.failure:
                return group.declared.failure(int(day) - 1, figure, group.rate[run])
        if not np.isfinite(self.supply.today.flow[:, run]).all():
            return "The weights overflow: a pair has over 1e300 routes, or a score is that large."
        return None

    def parts(self) -> Mapping[str, np.ndarray | Stateful]:
        parts: dict = {"day": self._clock, "structure": self._structure, "supply": self.supply}
        for index, (group, upkeep) in enumerate(zip(self.groups, self.upkeeps, strict=True)):
            parts |= {f"group{index}": group, f"upkeep{index}": upkeep}
            parts[f"admission{index}"] = self.timeline.admissions[index]
        return parts | ({"timeline": self.timeline} if self.model.changes else {})

    def restore(self, arrays: Arrays) -> None:
        self._require_same_network(arrays)
        if self.model.changes:
            self.timeline.prepare(within(arrays, "timeline"))
        super().restore(arrays)
        self._program = None

    def _stages(self) -> list[Stage]:
        stages, tangents = self.supply.demanding(), self.followed
        for index, group in enumerate(self.groups):
            stages += group.choosing(tangents, index == 0, self.timeline.displaced.get(group))
        stages += self.supply.pricing(tangents)
        for group, upkeep in zip(self.groups, self.upkeeps, strict=True):
            stages += group.seeing() + group.learning(tangents) + upkeep.watching()
        stages += [
            stage for admission in self.timeline.admissions for stage in admission.watching()
        ]
        return stages + [stage for observer in self.observers for stage in observer.stages(self)]

    def _go_on_from(self, earlier: Arrays) -> None:
        """A toll with a memory may be put on, or taken off, between the two runs."""
        fresh = ["timeline."]
        if not (self.model.start.is_listed or self.model.choice_sets.route_free):
            self._require_same_network(earlier)
            fresh += ["group", "upkeep", "admission"]
            for index, (group, upkeep) in enumerate(zip(self.groups, self.upkeeps, strict=True)):
                held_back = take_over_link_scores(group, within(earlier, f"group{index}"))
                upkeep.hold_back(held_back, int(required(earlier, "day")[0]))
        now, earlier = self.state(), without_timeline(earlier)
        if ("supply.toll.mean" in now) != ("supply.toll.mean" in earlier):
            fresh.append("supply.toll.")
        self.restore(
            {name: array for name, array in now.items() if name.startswith(tuple(fresh))}
            | {name: array for name, array in earlier.items() if not name.startswith(tuple(fresh))}
        )

    def _require_same_network(self, arrays: Arrays) -> None:
        if not np.array_equal(required(arrays, "structure"), self._structure):
            raise InputError("The stored state is that of a network with other links or pairs.")


def batch_width(model: Model, default_start: str) -> int:
    """How many runs of `model` can go side by side."""
    sets, members = model.choice_sets, model.members
    if (
        model.travellers
        or model.changes
        or sets.grows
        or sets.spec == "growing"
        or isinstance(model.start, Continuation)
    ):
        return 1
    for population, declared, *_ in members:
        # While scores are small the order of a bush matters, so each run must have its own.
        rested = str(start_in(model, population, default_start)) in AT_REST
        if not declared.side_by_side or (sets.route_free and not (rested or declared.logit_scale)):
            return 1
    # Beside memory loss, which routes are tied depends on the rate.
    mixed = model.forgets and not all(member.declared.logit_scale for member in members)
    return 1 if mixed else WIDTH


def _upkeep(model: Model, group: Group, first: Beginning) -> Upkeep:
    sets, learns = model.choice_sets, group.population.relative_rate > 0
    if sets.spec == "growing" and learns:
        return Growing(group)
    if not learns or group.declared.logit_scale or group.crowd:
        if sets.route_free:
            group.routes.lay_out()
        return Upkeep(group, holds_back=not learns)
    return (
        BushUpkeep(group, first)
        if sets.route_free
        else Newcomers(group, first.held_back, sets.grows)
    )


@remembered
def _structure(game: RoutingGame) -> np.ndarray:
    """A digest of what the state's arrays run over."""
    digest = hashlib.sha256()
    for layer in game.layers:
        for array in (*layer.network.graph, *layer.demand.pairs[:3]):
            digest.update(array.astype("<i4").tobytes())
    return np.frombuffer(digest.digest(), np.uint8)
