"""From a model to the exact game of a certificate, or the reason why the method does not reach."""

from fractions import Fraction
from itertools import pairwise

import numpy as np

from routelearn.dynamics.days import Days, Observer
from routelearn.dynamics.model import Model
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.equilibrium.choice_sets import ChoiceSets
from routelearn.errors import InputError, TargetMissed
from routelearn.numerics.arrays import Floats
from routelearn.orbits.proofs.certificate import (
    MOST_LINKS,
    MOST_ROUTES,
    Link,
    NetworkCertificate,
    Pair,
)
from routelearn.runtime.program import Stage

_DAYS = 1500
# A route is given up if its largest share is below the first, or has fallen to the second part
# from one span of days to the next.
_LEAST_SHARE, _FADING = 1e-6, 0.01


def exact_game(model: Model, rate: float, at_rest: bool) -> tuple[NetworkCertificate, Floats]:
    """A certificate without claims, and its routes' scores near the rest point and a while later.

    Without memory loss it has only the routes that are in use then, or else `at_rest`.
    """
    _require_within_reach(model)
    game, declared = model.tolled, model.members[0].declared
    routes = ChoiceSets(game, model.routes, True, model.forgets, model.gap).listed(0)
    if routes.size > MOST_ROUTES:
        raise InputError(f"A proof takes up to {MOST_ROUTES:,} routes, not {routes.size:,}.")
    days, peaks = Days(RestPoints(model.replace(routes=routes)), [rate], "equilibrium"), _Peaks()
    days.observers.append(peaks)
    first = days.groups[0].memory[0, :, 0].copy()
    while days.day < (2 if at_rest else 3 * _DAYS):
        days.advance(2 if at_rest else 3 * _DAYS)
    *_, earlier, later = [0.0, *peaks.by_span]
    used = model.forgets | (later > np.maximum(_LEAST_SHARE, _FADING * earlier))
    table = routes.table.select(np.flatnonzero(used), np.r_[0, np.cumsum(used)][routes.offsets])
    if np.diff(table.offsets).max() < 2:
        raise TargetMissed("Not proved: every pair keeps to one route.")
    links, numbered = np.unique(table.links, return_inverse=True)
    ways = [tuple(numbered[first:stop].tolist()) for first, stop in pairwise(table.start)]
    costs, ids = game.costs, game.network.link_ids
    assert declared.response
    certificate = NetworkCertificate(
        game.name,
        routes.kind if used.all() else f"those in use among {routes.kind}",
        "logit" if declared.logit_equilibrium else "hedge",
        _exact(rate),
        _exact(declared.response.memory_loss),
        tuple(
            Link(
                "turn" if ids[link] is None else str(ids[link]),
                _exact(costs.free[link]),
                _exact(costs.scale[link]),
                tuple(
                    (_exact(weight), _exact(power))
                    for weight, power in zip(costs.weight[link], costs.power[link], strict=True)
                    if weight
                ),
            )
            for link in links.tolist()
        ),
        tuple(
            Pair(_exact(trips), tuple(ways[first:stop]))
            for trips, (first, stop) in zip(
                game.demand.volume, pairwise(table.offsets), strict=True
            )
        ),
    )
    return certificate, np.array([first, days.groups[0].memory[0, :, 0]])[:, used]


def _require_within_reach(model: Model) -> None:
    game, (member, *others) = model.tolled, model.members
    response, rule = member.declared.response, member.population.rule
    is_plain = member.declared.additive and response and not (response.optimism or rule.habit)
    if others or game.classes or member.population.relative_rate != 1 or not is_plain:
        raise InputError(
            "A proof takes one population and no classes, under Hedge or Logit without habit or "
            "optimism. For other regularizers on two links, see `twolink prove`."
        )
    if model.random or not model.schedule.constant or model.tolls.reacts or model.start is not None:
        raise InputError(
            "A proof takes a constant rate, and no chance, start or toll with a memory."
        )
    if game.costs.coupling or game.costs.hyperbola[:, :1].any():
        raise InputError("A proof takes BPR and polynomial costs, without interactions.")
    if game.network.links > MOST_LINKS:
        raise InputError(f"A proof takes up to {MOST_LINKS} links, not {game.network.links:,}.")
    if model.routes in ("route-free", "growing"):
        raise InputError("A proof takes a fixed list of routes; leave the route set at auto.")


def _exact(value: float) -> Fraction:
    """The decimal that was most likely meant."""
    return Fraction(f"{value:.15g}")


class _Peaks(Observer):
    """Each route's largest share in each span of days."""

    def __init__(self) -> None:
        self.by_span: list[Floats] = []

    def stages(self, days: Days) -> list[Stage]:
        def note(day: int) -> None:
            shares = days.groups[0].loader.shares[:, 0]
            if day % _DAYS == 0:
                self.by_span.append(shares.copy())
            np.maximum(self.by_span[-1], shares, out=self.by_span[-1])

        return [note]
