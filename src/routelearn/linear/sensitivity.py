"""`sensitivity`: what every link's capacity does to the critical rate and to total cost."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Unpack

import numpy as np

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.game.game import RoutingGame
from routelearn.linear.elasticities import (
    Elasticities,
    by_adjoint,
    by_differences,
    has_adjoint,
    rate_ratio,
    with_factor,
)
from routelearn.linear.linearisation import Linearisation
from routelearn.linear.stability import linearised
from routelearn.numerics.arrays import Bools, Floats
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.memo import remembered

_WIDER = 0.01
# Smaller elasticities are within the error of the route flows at rest.
_NEGLIGIBLE = 1e-7
# A smaller change, in percent, is within the error of two solutions.
_UNCHANGED = 1e-5
# In a Braess link's effect, the traffic that it draws must outweigh its own users by this part.
_CLEARLY = 1e-3


class LinkElasticity(NamedTuple):
    """What 1% more capacity on one link does, in percent.

    Attributes
    ----------
    link_id, from_node, to_node
        The link, in your ids.
    critical_rate_elasticity, total_cost_elasticity
        d ln(critical rate) and d ln(total cost), over d ln(capacity).
    total_cost_time_elasticity
        d ln(total cost) over d ln(the link's time), which a link of constant cost has too.
    braess
        Whether total cost rises as the link gets wider or faster.
    """

    link_id: Hashable
    from_node: Hashable
    to_node: Hashable
    critical_rate_elasticity: float
    total_cost_elasticity: float
    total_cost_time_elasticity: float
    braess: bool


class Widening(NamedTuple):
    """What 1% more capacity on one link does to one figure, by solving the wider network.

    Attributes
    ----------
    link
        The link, with its elasticities: see `LinkElasticity`.
    change
        That of the figure, in percent.
    """

    link: LinkElasticity
    change: float


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """What `sensitivity` found.

    Elasticities are derivatives, which hold as long as the same routes stay in use. Even 1% can
    change those, so `steadying`, `cheapening` and `sentences` solve the wider networks.

    Attributes
    ----------
    game, critical_rate, total_cost
        The game, the critical rate or None, and the total travel cost where the travellers rest.
    rate
        The rate of that rest point, or None if it is the same at all.
    critical_rate_elasticity, total_cost_elasticity, total_cost_time_elasticity, braess
        For each link, in input order: see `LinkElasticity`.
    reason
        Why the critical rate has no elasticities, if they are NaN.
    """

    game: RoutingGame
    critical_rate: float | None
    total_cost: float
    rate: float | None
    critical_rate_elasticity: Floats = field(repr=False)
    total_cost_elasticity: Floats = field(repr=False)
    total_cost_time_elasticity: Floats = field(repr=False)
    braess: Bools = field(repr=False)
    reason: str | None
    _solver: Linearisation = field(repr=False)

    @property
    def route_set(self) -> str:
        """The routes that all this is true of, in words."""
        return self._solver.model.choice_sets.description

    def links(self, most: int | None = None) -> list[LinkElasticity]:
        """The `most` best links to widen: by the critical rate, and where that ties by cost."""
        order = np.lexsort((self.total_cost_elasticity, -self.critical_rate_elasticity))
        return [self._link(link) for link in order[:most]]

    def cheapening_links(self, most: int | None = None) -> list[LinkElasticity]:
        """The `most` links whose widening saves most total cost."""
        order = np.argsort(self.total_cost_elasticity, kind="stable")[:most]
        return [self._link(link) for link in order if self.total_cost_elasticity[link] < 0]

    def braess_links(self) -> list[LinkElasticity]:
        """The links whose improvement raises total cost, the worst first."""
        order = np.argsort(self.total_cost_time_elasticity, kind="stable")
        return [self._link(link) for link in order[self.braess[order]]]

    def steadying(self, most: int = 3) -> list[Widening]:
        """Up to `most` links on which 1% more capacity does raise the critical rate, best first."""
        hopeful = [link for link in self.links(2 * most) if link.critical_rate_elasticity > 0]
        return _confirmed(hopeful, most, 1, lambda link: _rate_ratio(self._solver, link.link_id))

    def as_solved(self, widening: Widening) -> LinkElasticity:
        """The link of one of `steadying`, with elasticities that are the model's own."""
        link, solver = widening.link, self._solver
        if has_adjoint(solver):
            return link
        of_cost = (_cost_ratio(solver, link.link_id, self.rate or 1.0) - 1) / _WIDER
        return link._replace(
            critical_rate_elasticity=widening.change, total_cost_elasticity=of_cost
        )

    def cheapening(self, most: int = 3) -> list[Widening]:
        """Up to `most` links on which 1% more capacity does lower total cost, best first."""
        hopeful = self.cheapening_links(2 * most)
        return _confirmed(
            hopeful,
            most,
            -1,
            lambda link: _cost_ratio(self._solver, link.link_id, self.rate or 1.0),
        )

    def sentences(self, most: int = 3) -> list[str]:
        """The `most` best links to widen, in plain words."""
        at_rest = f" at rest, at the rate {self.rate:.4g}," if self.rate else ""
        effects = {
            "raises the critical rate": self.steadying(most),
            f"lowers total cost{at_rest}": self.cheapening(most),
        }
        return [
            f"1% more capacity {effect} most on {_named(links)}."
            for effect, links in effects.items()
            if links
        ]

    def _link(self, link: int) -> LinkElasticity:
        network = self.game.network
        figures = (getattr(self, name)[link].item() for name in LinkElasticity._fields[3:])
        return LinkElasticity(network.link_ids[link], *network.ends(link), *figures)


@interruptible()
def sensitivity(
    game: RoutingGame | Model,
    rule: Learners = None,
    *,
    rate: float | None = None,
    **options: Unpack[Options],
) -> Sensitivity:
    """The elasticities of the critical rate and of total cost to every link's capacity.

    Parameters
    ----------
    game, rule, **options
        As for `stability`.
    rate
        The travellers' rate, if their rest point depends on it. By default it is the critical one.

    Returns
    -------
    Sensitivity

    Notes
    -----
    For Hedge, `Logit`, `FoReL` and `REP`, all links come from one linear solve for each figure: the
    transpose of the equation by which a change of the costs moves the rest point. Other rules,
    optimal tolls, and mixes with different rest points take a rest point and a threshold for each
    link in use, 0.1% wider, or 1% at a kink. For those, `analyze` tries the links that would help
    Hedge. It names three for each figure, and one above 100,000 origins × links.

    Examples
    --------
    >>> import routelearn as rl
    >>> [link.link_id for link in rl.sensitivity(rl.load("braess")).braess_links()]
    [5]
    """
    linear = linearised(Model.of(game, rule, **options), rate)
    rate = linear.resting_rate(rate)
    return _described(
        linear, rate, (by_adjoint if has_adjoint(linear) else by_differences)(linear, rate or 1.0)
    )


def promising_links(linear: Linearisation, rate: float | None) -> Sensitivity:
    """One whose elasticities only rank the links to try. Where they are dear, they are Hedge's."""
    rate, ranking = linear.resting_rate(rate), linear if has_adjoint(linear) else linear.hedge
    found, weights = by_adjoint(ranking, rate or 1.0, rough=True), linear.threshold.weights
    if ranking is not linear and (found.reason or weights is None):
        of_rate = np.nan * found.of_rate if weights is None else weights
        found = found._replace(of_rate=of_rate, reason=linear.threshold.reason)
    return _described(linear, rate, found)


def _described(linear: Linearisation, rate: float | None, found: Elasticities) -> Sensitivity:
    game, class_flows = linear.model.game, linear.class_flows_at_rest(rate or 1.0)
    total, flow = game.total_cost(class_flows), class_flows.sum(axis=0)
    time = game.travel_costs(flow) - game.travel_costs.untimed
    direct = (_CLEARLY * flow + _CLEARLY**2 * flow.max()) * time / (total or 1.0)
    braess = ((flow > 0) & (found.of_cost_to_time < -direct))[: game.network.roads]
    figures = [
        np.where(np.abs(values) < _NEGLIGIBLE * np.abs(values).max(initial=1e-3), 0.0, values)
        for values in np.array(found[:3])[:, : game.network.roads]
    ]
    critical = linear.threshold.critical_rate
    return Sensitivity(
        game.shown,
        critical,
        total,
        rate,
        figures[0],
        figures[1],
        figures[2],
        braess,
        found.reason,
        linear,
    )


@remembered
def _widened(linear: Linearisation, link: Hashable) -> Linearisation:
    return with_factor(linear, "capacity", linear.model.game.network.link_index[link], 1 + _WIDER)


def _rate_ratio(linear: Linearisation, link: Hashable) -> float:
    return rate_ratio(_widened(linear, link), linear, _WIDER)


def _cost_ratio(linear: Linearisation, link: Hashable, rate: float) -> float:
    return _widened(linear, link).cost_at_rest(rate) / (linear.cost_at_rest(rate) or 1.0)


def _confirmed(
    links: list[LinkElasticity], most: int, sign: int, ratio: Callable[[LinkElasticity], float]
) -> list[Widening]:
    """The first `most` of the `links` whose `ratio` is beyond 1 on the side of that `sign`."""
    tried = (Widening(link, 100 * (ratio(link) - 1)) for link in links)
    helping = islice((widening for widening in tried if sign * widening.change > _UNCHANGED), most)
    return sorted(helping, key=lambda widening: -round(sign * widening.change, 6))


def _named(links: list[Widening]) -> str:
    return ", ".join(
        f"{link.from_node} → {link.to_node} (link {link.link_id}, {change:+.2g}%)"
        for link, change in links
    )
