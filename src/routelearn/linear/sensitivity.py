"""`sensitivity`: what every link's capacity does to the critical rate and to total cost.

With slopes C and the covariance Σ, a change ∂c of the link costs moves the equilibrium by the δx
in the range of Σ for which C δx + ∂c is orthogonal to that range. So a figure that changes by
a · δx changes by -p · ∂c, where p is in the range too and Σ C p = Σ a. One solve for that adjoint
serves all links.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.dynamics.parameters import varied
from routelearn.dynamics.rest import RestPoints
from routelearn.dynamics.rest_point import RestPoint
from routelearn.errors import TargetMissed
from routelearn.game.game import RoutingGame
from routelearn.linear.linearisation import Linearisation
from routelearn.linear.stability import linearised
from routelearn.numerics.arrays import Bools, Floats
from routelearn.numerics.krylov import conjugate_gradients, dot, top_eigenpair
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.memo import remembered

# Of the adjoint's residual. Rounding outside the range of Σ takes over at about 1e-12.
_ACCURATE, _MOST_STEPS = 1e-10, 20_000
# A ranking of the best few links needs no more than this.
_ROUGH, _MOST_ROUGH_STEPS = 1e-6, 150
# Central differences: in scores for Σ, and in the logarithm of a capacity for the costs.
_SCORE_STEP, _CAPACITY_STEP = 1e-3, 1e-5
# Two searches for the leading mode that overlap by less have found two modes.
_SAME_MODE = 1 - 1e-6
# Smaller elasticities are within the error of the route flows at rest.
_NEGLIGIBLE = 1e-7
# A smaller change, in percent, is within the error of two solutions.
_UNCHANGED = 1e-5
# In a Braess link's effect, the traffic that it draws must outweigh its own users by this part.
_CLEARLY = 1e-3
_REPEATED = (
    "Several oscillations start at the same rate, so the critical rate has no derivative: one "
    "wider link does not raise it."
)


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
        The game, Hedge's critical rate or None, and the total travel cost at the equilibrium.
    critical_rate_elasticity, total_cost_elasticity, total_cost_time_elasticity, braess
        For each link, in input order: see `LinkElasticity`.
    reason
        Why the critical rate has no elasticities, if they are NaN.
    """

    game: RoutingGame
    critical_rate: float | None
    total_cost: float
    critical_rate_elasticity: Floats = field(repr=False)
    total_cost_elasticity: Floats = field(repr=False)
    total_cost_time_elasticity: Floats = field(repr=False)
    braess: Bools = field(repr=False)
    reason: str | None
    _solver: Linearisation = field(repr=False)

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
        hopeful = [own for own in self.links(2 * most) if own.critical_rate_elasticity > 0]
        return _confirmed(hopeful, most, 1, lambda own: self._ratios(own, with_rate=True)[0])

    def cheapening(self, most: int = 3) -> list[Widening]:
        """Up to `most` links on which 1% more capacity does lower total cost, best first."""
        hopeful = self.cheapening_links(2 * most)
        return _confirmed(hopeful, most, -1, lambda own: self._ratios(own, with_rate=False)[1])

    def sentences(self, most: int = 3, rate: str = "Hedge's critical rate") -> list[str]:
        """The `most` best links to widen, in plain words that call the critical rate `rate`."""
        effects = {
            f"raises {rate}": self.steadying(most),
            "lowers total cost": self.cheapening(most),
        }
        return [
            f"1% more capacity {effect} most on {_named(links)}."
            for effect, links in effects.items()
            if links
        ]

    def _ratios(self, link: LinkElasticity, with_rate: bool) -> tuple[float, float]:
        """The critical rate and the total cost with that `link` wider, over what they are now."""
        return _widened(self._solver, link.link_id, with_rate)

    def _link(self, link: int) -> LinkElasticity:
        network = self.game.network
        figures = (getattr(self, name)[link].item() for name in LinkElasticity._fields[3:])
        return LinkElasticity(network.link_ids[link], *network.ends(link), *figures)


@interruptible()
def sensitivity(game: RoutingGame, gap: float | None = None) -> Sensitivity:
    """The elasticities of Hedge's critical rate and of total cost to every link's capacity.

    Parameters
    ----------
    game
        From `load`.
    gap
        The relative gap that the equilibrium must reach, as in `Options`.

    Returns
    -------
    Sensitivity

    Examples
    --------
    >>> import routelearn as rl
    >>> [link.link_id for link in rl.sensitivity(rl.load("braess")).braess_links()]
    [5]
    """
    return elasticities(linearised(Model(game, routes="route-free", gap=gap), None))


def elasticities(linear: Linearisation, rough: bool = False) -> Sensitivity:
    """From the solver of plain Hedge. If `rough`, they only rank links, and none is Braess's."""
    game, threshold = linear.model.game, linear.threshold
    links, reason = game.network.links, threshold.reason
    with linear.rests.lock:
        adjoint = _Adjoint(linear.rests.at(1.0), rough)
        flow, of_rate = adjoint.flow, np.full(links, np.nan)
        cost_change, slope_change = _per_capacity(game, flow)
        if threshold.critical_rate:
            of_rate, reason = adjoint.of_critical_rate(cost_change, slope_change)
        scaled = adjoint.of_total_cost()
        drawn = np.full(links, np.nan) if rough else adjoint.on_all_links(scaled)
    total = linear.rests.equilibrium.total_cost
    of_cost = (flow - scaled * adjoint.inverse) * cost_change / (total or 1.0)
    time = game.travel_costs(flow) - game.travel_costs.untimed
    of_time = (flow - drawn) * time / (total or 1.0)
    of_rate, of_cost, of_time = (
        np.where(np.abs(own) < _NEGLIGIBLE * np.abs(own).max(initial=1e-3), 0.0, own)
        for own in (of_rate, of_cost, of_time)
    )
    braess = (flow > 0) & (drawn > (1 + _CLEARLY) * flow + _CLEARLY**2 * flow.max())
    return Sensitivity(
        game, threshold.critical_rate, total, of_rate, of_cost, of_time, braess, reason, linear
    )


class _Adjoint:
    """Solves for q = C^½ p, on the operator M = C^½ Σ C^½ whose top eigenvalue is λ.

    Conjugate gradients without a preconditioner stay in the range of M, as q must.
    """

    def __init__(self, rest: RestPoint, rough: bool) -> None:
        self._rest, self._game, self.flow = rest, rest.model.game, rest.equilibrium_flow
        self._root = np.sqrt(rest.slope) * (self.flow > 0)
        self.inverse = np.divide(1, self._root, out=0 * self._root, where=self._root > 0)
        self._rough, self._random = rough, np.random.default_rng(0)
        self._value, self._mode = self._top()

    def of_critical_rate(self, cost: Floats, slope: Floats) -> tuple[Floats, str | None]:
        """The elasticities, from those changes of each link's `cost` and `slope`; or why not."""
        if abs(dot(self._mode, self._top()[1])) < _SAME_MODE:
            return np.full(len(cost), np.nan), _REPEATED
        swing, per_slope = self._root * self._mode, self._value * (self._mode * self.inverse) ** 2
        # More flow steepens the costs, and the scores that bring it about change Σ.
        steepening = self._covariance(per_slope * self._game.costs.curvature(self.flow))
        target = self._root * (steepening - self._skewness(swing))
        size = max(_length(target), self._value * np.abs(swing).max())
        change = per_slope * slope - self._solve(target, size, _ACCURATE) * self.inverse * cost
        return -change / self._value, None

    def of_total_cost(self) -> Floats:
        """Its q. What travellers pay is tied between routes, so only the rest of a counts."""
        game, target = self._game, 0 * self.flow
        for member, part in zip(self._rest.model.members, self._rest.parts, strict=True):
            effect = self.flow * self._root**2 - game.layers[member.layer].tolls
            target -= self._root * part.loader.change(effect)
        size = self._value * _length(self.flow * self._root)
        return self._solve(target, max(size, _length(target)), _ACCURATE)

    def on_all_links(self, scaled: Floats) -> Floats:
        """The p of that q, also on links of constant cost: the flow that the same scores move."""
        scores = self._root * self._solve(scaled, _length(scaled), 1e4 * _ACCURATE)
        steep = self._root > 1e-3 * self._root.max()
        return np.where(steep, scaled * self.inverse, self._covariance(scores))

    def _covariance(self, direction: Floats) -> Floats:
        return -sum(part.loader.change(direction) for part in self._rest.parts)  # type: ignore[return-value]

    def _operator(self, vector: Floats) -> Floats:
        return self._root * self._covariance(self._root * vector)

    def _top(self) -> tuple[float, Floats]:
        return top_eigenpair(self._operator, self._random.normal(size=len(self.flow)))

    def _skewness(self, swing: Floats) -> Floats:
        """The derivative of Σ · `swing`, as the scores move along `swing`."""
        step, sides = _SCORE_STEP / np.abs(swing).max(), []
        for length in (step, -step, 0.0):
            for loader, scores, detours in self._rest.parts:
                moved = scores + length * loader.routes.costs(swing)
                loader.load(np.where(detours, np.inf, moved))
            sides.append(self._covariance(swing))
        return (sides[0] - sides[1]) / (2 * step)

    def _solve(self, target: Floats, size: float, accuracy: float) -> Floats:
        accuracy, most = (_ROUGH, _MOST_ROUGH_STEPS) if self._rough else (accuracy, _MOST_STEPS)
        if self._value <= 0 or _length(target) <= accuracy * size:
            return 0 * target
        ones = np.ones(len(target))
        found = conjugate_gradients(self._operator, target, ones, ones, accuracy * size, most)
        error = _length(self._operator(found) - target) / size
        if not self._rough and not error <= 100 * accuracy:
            raise TargetMissed(f"The elasticities were found only to a residual of {error:.1g}.")
        return found


def _per_capacity(game: RoutingGame, flow: Floats) -> Floats:
    """The derivatives of each link's cost and slope, by the logarithm of its capacity."""
    ones = np.ones(len(flow))
    wider, narrower = (
        np.array(game.travel_costs.scaled(ones, ones * np.exp(step)).with_slope(flow))
        for step in (_CAPACITY_STEP, -_CAPACITY_STEP)
    )
    return (wider - narrower) / (2 * _CAPACITY_STEP)


def _length(vector: Floats) -> float:
    return dot(vector, vector) ** 0.5


@remembered
def _widened(linear: Linearisation, link: Hashable, with_rate: bool) -> tuple[float, float]:
    wider = varied(linear.model, f"capacity:{link}", 1.01)
    rests = RestPoints(wider, near=linear.model.tolled)
    cost = rests.equilibrium.total_cost / (linear.rests.equilibrium.total_cost or 1.0)
    if not with_rate:
        return np.nan, cost
    now, before = Linearisation(rests).threshold.critical_rate, linear.threshold.critical_rate
    return now / before if now and before else np.nan, cost


def _confirmed(
    links: list[LinkElasticity], most: int, sign: int, ratio: Callable[[LinkElasticity], float]
) -> list[Widening]:
    """The first `most` of the `links` whose `ratio` is beyond 1 on the side of that `sign`."""
    tried = (Widening(link, 100 * (ratio(link) - 1)) for link in links)
    helping = islice((own for own in tried if sign * own.change > _UNCHANGED), most)
    return sorted(helping, key=lambda own: -round(sign * own.change, 6))


def _named(links: list[Widening]) -> str:
    return ", ".join(
        f"{link.from_node} → {link.to_node} (link {link.link_id}, {change:+.2g}%)"
        for link, change in links
    )
