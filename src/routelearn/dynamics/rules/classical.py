"""The classical day-to-day dynamics of transport science."""

import math
from dataclasses import replace

from routelearn.choice.simplex import EUCLIDEAN
from routelearn.dynamics.declaration import Declaration, UpdateInputs
from routelearn.dynamics.rules.scores import ScoreRule, recentring
from routelearn.dynamics.rules.share_rule import ShareRule
from routelearn.numerics.arrays import Bools, Floats, Ints
from routelearn.numerics.simd import exp_minus
from routelearn.numerics.vectors import lanes_where, maximum, minimum, where
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.program import Stage, copy, zeros
from routelearn.runtime.steps import Runs, step

# A day of Gawron's rule is worked out on shares. These keep its products clear of underflow.
_LEAST_SHARE, _LONGEST_SHIFT = 1e-100, 200.0
# Under Smith's rule so small a share stays where it is, which spares most routes of a long list.
_NOBODY = 1e-18


class InnovativeRule(ShareRule):
    """One that takes up an unused route by itself, once that is cheaper."""

    def admit(self, routes: ListedRoutes, state: Floats, shares: Floats, entering: Bools) -> Floats:
        return shares

    def declare(self) -> Declaration:
        return replace(super().declare(), innovative=True)


class Smith(InnovativeRule):
    """From each route to each cheaper one, move the part rate × saving, and in sum at most all.

    After Smith, *The stability of a dynamic model of traffic assignment*.

    Parameters
    ----------
    habit
        As for `Hedge`.

    Examples
    --------
    >>> import routelearn as rl
    >>> roads = [(1, 2, rl.polynomial(0, 1)), (1, 2, rl.polynomial(0, 9))]
    >>> game = rl.RoutingGame.from_links(roads, {(1, 2): 1})
    >>> round(rl.stability(game, rl.Smith()).critical_rate, 3)
    1.111
    """

    def moving(
        self, offsets: Ints, shares: Runs, cost: Runs, rate: Runs, moved: Runs
    ) -> list[Stage]:
        return [copy(shares, moved), _swap_pairwise(offsets, shares, cost, rate, moved)]


class BNN(InnovativeRule):
    """μ ← μ + rate · (e - μ Σe), where e is a route's saving on its pair's mean cost, or 0.

    At most all travellers move. After Brown and von Neumann, *Solutions of games by differential
    equations*, and Nash, *Non-cooperative games*.

    Parameters
    ----------
    habit
        As for `Hedge`.

    Examples
    --------
    >>> import routelearn as rl
    >>> roads = [(1, 2, rl.polynomial(0, 1)), (1, 2, rl.polynomial(0, 9))]
    >>> game = rl.RoutingGame.from_links(roads, {(1, 2): 1})
    >>> round(rl.stability(game, rl.BNN()).critical_rate, 2)
    10.12
    """

    def moving(
        self, offsets: Ints, shares: Runs, cost: Runs, rate: Runs, moved: Runs
    ) -> list[Stage]:
        return [_move_to_excess(offsets, shares, cost, rate, moved)]


class Projection(InnovativeRule):
    """μ ← the shares that are nearest to μ - rate × cost.

    After Nagurney and Zhang, *Projected dynamical systems in the formulation, stability analysis,
    and computation of fixed-demand traffic network equilibria*.

    Parameters
    ----------
    habit
        As for `Hedge`.

    Examples
    --------
    >>> import routelearn as rl
    >>> round(rl.stability(rl.load("two-links"), rl.Projection()).critical_rate, 3)
    4.0
    """

    def moving(
        self, offsets: Ints, shares: Runs, cost: Runs, rate: Runs, moved: Runs
    ) -> list[Stage]:
        scores, weights = zeros(2, *shares.shape)
        return [
            _descend(shares, cost, rate, scores),
            EUCLIDEAN.choosing(scores, offsets, moved, weights),
        ]


class Gawron(ScoreRule):
    """Take the routes two by two, and move their log odds by rate × δ / (1 - δ²).

    δ is the difference of their costs over the sum, so the rate has no unit: it is SUMO's
    ``--gawron.a``. After Gawron, *An iterative algorithm to determine the dynamic user equilibrium
    in a traffic simulation model*.

    Parameters
    ----------
    habit
        As for `Hedge`.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.simulate(rl.load("braess"), rl.Gawron(), rate=5).outcome
    'converged'
    """

    def declare(self) -> Declaration:
        def learn(inputs: UpdateInputs) -> list[Stage]:
            scores, offsets = inputs.state[0], inputs.loader.routes.offsets
            before, after = zeros(2, *scores.shape)
            return [
                self.form.choosing(scores, offsets, before, after),
                _shift_odds(offsets, inputs.cost, inputs.rate, before, after, scores),
                *recentring(inputs, inputs.state),
            ]

        return Declaration(learn, self.form, side_by_side=True)


@step
def _swap_pairwise(offsets: Ints, shares: Runs, cost: Runs, rate: Runs, moved: Runs) -> None:
    for pair in range(len(offsets) - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        for route in range(first, stop):
            if not lanes_where(shares[route] > _NOBODY):
                continue
            paid, savings = where(cost[route] < math.inf, cost[route], -math.inf), 0.0
            for other in range(first, stop):
                savings += maximum(paid - cost[other], 0.0)
            driving = where(shares[route] > _NOBODY, shares[route], 0.0)
            per_saving = driving * minimum(1.0 / savings, rate)
            moved[route] -= driving * minimum(rate * savings, 1.0)
            for other in range(first, stop):
                moved[other] += per_saving * maximum(paid - cost[other], 0.0)
        for route in range(first, stop):
            moved[route] = maximum(moved[route], 0.0)


@step
def _move_to_excess(offsets: Ints, shares: Runs, cost: Runs, rate: Runs, moved: Runs) -> None:
    for pair in range(len(offsets) - 1):
        first, stop = offsets[pair], offsets[pair + 1]
        total, spent, excess = 0.0, 0.0, 0.0
        for route in range(first, stop):
            total += shares[route]
            spent += where(cost[route] < math.inf, shares[route] * cost[route], 0.0)
        for route in range(first, stop):
            moved[route] = maximum(spent / total - cost[route], 0.0)
            excess += moved[route]
        staying = maximum(1.0 - rate * excess, 0.0) / total
        for route in range(first, stop):
            moved[route] = staying * shares[route] + minimum(1.0 / excess, rate) * moved[route]


@step
def _descend(shares: Runs, cost: Runs, rate: Runs, scores: Runs) -> None:
    """The Euclidean regularizer's shares are the nearest to -score / 2."""
    for route in range(len(cost)):
        scores[route] = 2.0 * (rate * cost[route] - shares[route])


@step
def _shift_odds(
    offsets: Ints, cost: Runs, rate: Runs, before: Runs, after: Runs, scores: Runs
) -> None:
    for route in range(len(scores)):
        before[route] = after[route] = maximum(before[route], _LEAST_SHARE)
    for pair in range(len(offsets) - 1):
        for one in range(offsets[pair], offsets[pair + 1]):
            for other in range(one + 1, offsets[pair + 1]):
                # δ / (1 - δ²), in a form that is right for a route that is free too.
                ratio = where(cost[other] == cost[one], 1.0, cost[other] / cost[one])
                shift = rate * (ratio - 1.0 / ratio) / 4.0
                odds = exp_minus(minimum(abs(shift), _LONGEST_SHIFT))
                first = after[one] * where(shift < 0.0, odds, 1.0)
                second = after[other] * where(shift < 0.0, 1.0, odds)
                scale = (after[one] + after[other]) / (first + second)
                after[one] = maximum(scale * first, _LEAST_SHARE**2)
                after[other] = maximum(scale * second, _LEAST_SHARE**2)
    for route in range(len(scores)):
        scores[route] -= math.log(after[route] / before[route])
