"""Find where a model comes to rest."""

import gc
import threading
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from routelearn.choice.simplex import SHANNON, SimplexForm
from routelearn.dynamics.member import Member
from routelearn.dynamics.model import Model
from routelearn.dynamics.population import start_shares
from routelearn.dynamics.rests.point import Part, RestPoint
from routelearn.dynamics.starts.continuation import Continuation
from routelearn.equilibrium.dual import TOLERANCE, ChoiceModel, Solution, congestion
from routelearn.equilibrium.gap import gap_of
from routelearn.equilibrium.solve import Equilibrium, best_equilibrium
from routelearn.equilibrium.stochastic import stochastic_rest
from routelearn.equilibrium.ties import detours, split_ties, tied_bushes
from routelearn.errors import InputError, TargetMissed
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot
from routelearn.routes.base import Loader
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.routes.loading import loader_for
from routelearn.routes.shortest import shortest_costs
from routelearn.runtime.memo import solved_once

# In units of the congestion, the logit scale at which those who forget nothing are first placed.
_HUGE_SCALE = 1e7
# Their flows then leave costs this far from tied, as a relative gap.
GAP_AT_HUGE_SCALE = 1e-8
_MOST_ORDERS = 12


class RestPoints:
    """The solver of one model's rest points. Hold its `lock` while using what it returns.

    The search for the equilibrium begins from that of the game `near`, if one is given.
    """

    def __init__(self, model: Model, near: RoutingGame | None = None) -> None:
        self.model, self.lock, self._near = model, threading.RLock(), near
        self._fixed: dict[bool, RestPoint] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return RestPoints, (self.model,)

    def sharing(self, model: Model) -> "RestPoints":
        """The solver for a `model` that has the same rest points as this one's."""
        twin = copy(self)
        twin.model, model.choice_sets = model, self.model.choice_sets
        return twin

    @solved_once
    def equilibrium(self) -> Equilibrium:
        """The Wardrop equilibrium under the model's tolls."""
        game = self.model.tolled
        # With memory loss, the choice set needs the base's equilibrium anyway.
        near = self._near or (game.base if self.model.forgets else None)
        return best_equilibrium(game, self.model.gap, near)

    def class_flows(self, rate: float) -> Floats:
        """Each class's link flows where the model rests when learning at `rate`."""
        model, sets = self.model, self.model.choice_sets
        with self.lock:
            if model.forgets or not (sets.whole or sets.listed(0).holds_equilibrium):
                return self.at(rate).class_flows
            return self.equilibrium.class_flows

    @property
    def is_mixed(self) -> bool:
        """Whether those who forget nothing can rest at other shares than the equilibrium's."""
        members = [member for member in self.model.members if _never_forgets(member)]
        return len({(member.population.relative_rate, _form(member)) for member in members}) > 1

    def at(
        self,
        rate: float,
        settled: bool = False,
        near: Solution | None = None,
        tolerance: float = TOLERANCE,
    ) -> RestPoint:
        """Where the model rests when learning at `rate`, which matters only with memory loss.

        Those who forget nothing all have the same shares or, if `settled`, those that they reach
        from the empty network. The search begins `near` another rest point's solution, if given.
        """
        settled = settled and self.is_mixed
        if self.model.forgets:
            # The last rate's loaders refer to themselves, and may hold a hundred megabytes each.
            gc.collect(1)
            return self._find(rate, settled, near, tolerance)
        if settled not in self._fixed:
            self._fixed[settled] = self._find(rate, settled, None, tolerance)
        return self._fixed[settled]

    def _find(
        self, rate: float, settled: bool, near: Solution | None, tolerance: float
    ) -> RestPoint:
        model, members = self.model, self.model.members
        game, flow, gap = model.tolled, self.equilibrium.flow, self.equilibrium.relative_gap
        parts: dict[int, Part] = {}
        background, solution = np.zeros_like(flow), None
        forgetting = [n for n, member in enumerate(members) if member.forgets]
        never_forgetting = [n for n, member in enumerate(members) if _never_forgets(member)]
        for index in set(range(len(members))) - {*forgetting, *never_forgetting}:
            parts[index] = self._at_equilibrium_shares[index]
            background += members[index].population.share * parts[index].loader.flow[:, 0]
        sets = model.choice_sets
        whole = sets.route_free or all(
            sets.listed(member.layer).holds_equilibrium for member in members
        )
        if forgetting or not whole:
            scales = [members[n].logit_scale(rate) for n in forgetting]
            scales += [
                _HUGE_SCALE / congestion(game, flow) * proportion
                for proportion in self._proportions(never_forgetting, settled)
            ]
            forms = [_form(members[n]) for n in forgetting] + self._forms(never_forgetting, settled)
            learners = list(
                zip((members[n] for n in forgetting + never_forgetting), forms, scales, strict=True)
            )
            # No warm start without memory loss: the logit scale is nearly infinite.
            models, solution = self._smooth(
                learners, background, None if never_forgetting else near, tolerance
            )
            flow, gap = solution.flow, GAP_AT_HUGE_SCALE
            for index, chooser, scores in zip(forgetting, models, solution.scores, strict=False):
                routes = chooser.loader.routes
                absolute = (
                    routes.absolute(scores[:, None])[:, 0] if isinstance(routes, Bushes) else scores
                )
                parts[index] = Part(chooser.loader, absolute)
                background += chooser.share * chooser.loader.flow[:, 0]
        if never_forgetting:
            parts |= self._on_ties(never_forgetting, settled, flow, gap, background)
        ordered = [parts[index] for index in range(len(members))]
        shares = [member.population.share for member in members]
        flow = np.einsum("m,ml->l", shares, [part.loader.flow[:, 0] for part in ordered])
        slope, rows = game.costs.with_slope(flow)[1], [part.loader.flow[:, 0] for part in ordered]
        exact = self.equilibrium.flow if sets.whole and not forgetting else flow
        return RestPoint(model, ordered, flow, model.class_flows(rows), slope, exact, solution)

    def _smooth(
        self,
        learners: Sequence[tuple[Member, SimplexForm, float]],
        background: Floats,
        near: Solution | None,
        tolerance: float,
    ) -> tuple[list[ChoiceModel], Solution]:
        """The rest point at finite logit scales.

        Route-free, those who forget nothing follow the order of the flows that come out, until
        that holds all the routes that they want.
        """
        game, sets, flow = self.model.tolled, self.model.choice_sets, self.equilibrium.flow
        for _ in range(_MOST_ORDERS):
            models, turning = [], []
            for member, form, scale in learners:
                routes = sets.fixed(member.layer)
                if turns := sets.route_free and not member.forgets:
                    routes = Bushes(routes.game, sets.order_at(member.layer, flow)).lay_out()
                prior, share = self._prior(member, routes, form), member.population.share
                models.append(ChoiceModel(loader_for(routes, form), share, scale, prior))
                turning += [models[-1].loader] * turns
            solution = stochastic_rest(game, models, flow, background, near, tolerance)
            flow = solution.flow
            if all(_gap_within_class(loader, flow) < 30 * GAP_AT_HUGE_SCALE for loader in turning):
                return models, solution
        raise TargetMissed("The routes on which this mix of populations rests were not found.")

    @solved_once
    def _at_equilibrium_shares(self) -> dict[int, Part]:
        """Every member with the equilibrium's shares, which those who never learn keep."""
        everybody, found = list(range(len(self.model.members))), self.equilibrium
        return self._on_ties(everybody, False, found.flow, found.relative_gap, 0 * found.flow)

    def _on_ties(
        self, indices: Sequence[int], settled: bool, flow: Floats, gap: float, background: Floats
    ) -> dict[int, Part]:
        model, sets = self.model, self.model.choice_sets
        members, forms = [model.members[n] for n in indices], self._forms(indices, settled)
        penalties: list[Any] = []

        def on_ties(tolerance: float) -> list[ChoiceModel]:
            found: dict[int, tuple[Any, Any]] = {}
            penalties.clear()
            for layer in {member.layer for member in members}:
                if sets.route_free:
                    found[layer] = tied_bushes(model.tolled.layers[layer], flow, tolerance), 0.0
                else:
                    found[layer] = sets.listed(layer), detours(sets.listed(layer), flow, tolerance)
            models = []
            for member, form, scale in zip(
                members, forms, self._proportions(indices, settled), strict=True
            ):
                routes, count = found[member.layer]
                anchor = np.where(count, np.inf, self._prior(member, routes, form))
                models.append(
                    ChoiceModel(loader_for(routes, form), member.population.share, scale, anchor)
                )
                penalties.append(count)
            return models

        models, solution = split_ties(model.tolled, on_ties, flow, gap, background)
        parts, slowest = {}, max(model.scale for model in models)
        for index, chooser, form, count in zip(indices, models, forms, penalties, strict=True):
            loader, member = chooser.loader, model.members[index]
            routes: Any = loader.routes
            scores = self._prior(member, routes, form) + chooser.scale / slowest * routes.costs(
                solution.shift
            )
            if form is not _form(member):
                shares = np.maximum(
                    SHANNON.shares(np.where(count, np.inf, scores), routes.offsets), 1e-100
                )
                scores = _form(member).scores(shares, routes.offsets)
                scores = np.where(count, routes.pair_min(scores), scores)
                loader = loader_for(routes, _form(member))
                loader.load(np.where(count, np.inf, scores))
            parts[index] = Part(loader, scores, count)
        return parts

    def _forms(self, indices: Sequence[int], settled: bool) -> list[SimplexForm]:
        """Different regularizers agree on the same shares only if all take the most likely ones."""
        forms = [_form(self.model.members[index]) for index in indices]
        return forms if settled or len(set(forms)) == 1 else [SHANNON] * len(forms)

    def _proportions(self, indices: Sequence[int], settled: bool) -> list[float]:
        rates = [self.model.members[n].population.relative_rate if settled else 1 for n in indices]
        return [rate / max(rates) for rate in rates]

    def _prior(self, member: Member, routes: Any, form: SimplexForm) -> Floats:
        """The scores that a start given as shares leaves for ever, unless they are forgotten."""
        start = self.model.start_of(member.population, "equilibrium")
        shares = None if isinstance(start, Continuation) else start_shares(start)
        if shares is None or member.forgets:
            return np.zeros(routes.size)
        member.population.rule.init(routes, checked_start(routes, shares))
        return form.scores(np.maximum(shares, 1e-300), routes.offsets)


def checked_start(routes: ListedRoutes, shares: Floats) -> Floats:
    """A start that is given as shares, if it fits `routes`."""
    if shares.shape != (routes.size,):
        raise InputError(
            f"The start has {shares.size} shares but there are {routes.size} routes; "
            "list_routes(game).by_pair() shows their order. To go on from a run, give the run."
        )
    wrong = ~((shares >= 0) & (np.abs(routes.pair_sum(shares) - 1) <= 1e-9))
    if wrong.any():
        pair = routes.game.pair_ids()[routes.pair[wrong.argmax()]]
        raise InputError(f"The start's shares of pair {pair} must be 0 or more and add up to 1.")
    return shares


def _gap_within_class(loader: Loader, flow: Floats) -> float:
    """The relative gap of the `loader`'s latest flows, at the costs of everybody's `flow`."""
    game = loader.routes.game
    cost = game.costs(flow)
    return gap_of(dot(loader.flow[:, 0], cost), dot(game.demand.volume, shortest_costs(game, cost)))


def _form(member: Member) -> SimplexForm:
    """A rule that has no scores begins at the most likely shares, which are Shannon's."""
    return member.declared.form or SHANNON


def _never_forgets(member: Member) -> bool:
    return bool(member.population.relative_rate and not member.declared.logit_scale)
