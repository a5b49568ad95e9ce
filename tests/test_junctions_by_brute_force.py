"""Random turns and interactions, with classes and closures, against plain NumPy on all routes."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.optimize import minimize, root

import routelearn as rl


class Case:
    """A game, and the routes on which no link comes twice and no loop is needless."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        nodes = int(random.integers(4, 7))
        self.ends = [(n, n + 1) for n in range(nodes - 1)]
        for _ in range(nodes + 1):
            pair = random.choice(nodes, 2, replace=False).tolist()
            self.ends.append(tuple(pair if seed % 4 else sorted(pair)))
        count, spare = len(self.ends), range(nodes - 1, len(self.ends))
        self.free, self.weight = random.uniform(0.1, 1.5, (2, count))
        self.power = random.choice([1, 2], count)
        self.turns = {
            (a, b): np.inf if random.random() < 0.5 and max(a, b) in spare else random.uniform(0, 2)
            for a, b in product(range(count), repeat=2)
            if self.ends[a][1] == self.ends[b][0] and random.random() < 0.4 * (seed % 3 != 1)
        }
        self.others = random.uniform(0, 0.4, (count, count)) * (random.random((count, count)) < 0.2)
        self.others *= (1 - np.eye(count)) * (seed % 3 != 0)
        self.trips = {(0, nodes - 1): random.uniform(1, 3), (1, nodes - 2 + (nodes < 4)): 1.0}
        self.closed, truck_ban = random.choice(spare, 2, replace=False).tolist()
        self.classes = [(1.0, None)] if seed % 5 > 1 else [(0.7, None), (0.6, truck_ban)]
        links = {
            n: (*self.ends[n], rl.polynomial(self.free[n], *np.eye(2)[p - 1] * self.weight[n]))
            for n, p in enumerate(self.power)
        }
        pairs = {pair: self.others[pair] for pair in map(tuple, np.argwhere(self.others).tolist())}
        self.game = rl.RoutingGame.from_links(
            links, self.trips, turns=self.turns, interactions=pairs
        )
        if len(self.classes) > 1:
            trucks = rl.UserClass("truck", share=0.3, pce=2, banned=[truck_ban])
            self.game = rl.load(self.game, classes=[rl.UserClass("car", share=0.7), trucks])
        self.list_routes()

    def list_routes(self, closed=None):
        groups = [
            [(route, share * trips) for route in self.walks(*pair, {ban, closed})]
            for share, ban in self.classes
            for pair, trips in self.trips.items()
        ]
        group = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        self.routes, trips = zip(*(row for rows in groups for row in rows), strict=True)
        self.same, self.mass = group[:, None] == group, np.array(trips)
        self.uses = np.array([np.bincount(r, minlength=len(self.ends)) for r in self.routes], float)
        self.penalty = np.array(list(map(self.paid_for_turns, self.routes)))

    def paid_for_turns(self, route):
        return sum(self.turns.get(turn, 0.0) for turn in pairwise(route))

    def walks(self, origin, destination, closed, route=()):
        node = self.ends[route[-1]][1] if route else origin
        if node == destination:
            yield route
            return
        for link, (tail, head) in enumerate(self.ends):
            longer = (*route, link)
            if tail != node or head == origin or link in closed or link in route:
                continue
            needless = any(
                self.ends[before][1] == node
                and self.turns.get((before, link), 0.0)
                <= self.paid_for_turns(longer[n:]) + self.free[list(route[n + 1 :])].sum()
                for n, before in enumerate(route[:-1])
            )
            revisits = [self.ends[earlier][1] for earlier in route].count(head)
            is_junction = any(self.ends[a][1] == head for a, _ in self.turns)
            if (
                self.paid_for_turns(longer) < np.inf
                and not needless
                and is_junction >= bool(revisits)
            ):
                yield from self.walks(origin, destination, closed, longer)

    def cost(self, flow):
        return self.free + self.weight * (flow + self.others @ flow) ** self.power

    def route_cost(self, flow):
        return self.uses @ self.cost(flow) + self.penalty

    def least(self, values):
        return np.where(self.same, values, np.inf).min(axis=1)

    def shares(self, scores):
        weights = np.exp(self.least(scores) - scores)
        return weights / (self.same @ weights)

    def flow(self, scores):
        return (self.mass * self.shares(scores)) @ self.uses

    def days(self, rate, days, kept=1.0):
        scores, flows = rate * self.route_cost(0 * self.free), []
        for _ in range(days):
            flows.append(self.flow(scores))
            scores = kept * scores + rate * self.route_cost(flows[-1])
        return np.array(flows)

    def most_likely(self, flow):
        """The scores of the cheapest routes that give this `flow`."""
        cost = self.route_cost(flow)
        barred, per_route = np.where(cost > self.least(cost) + 1e-7, np.inf, 0), self.same.sum(1)

        def dual(prices):
            scores = self.uses @ prices + barred
            low = self.least(scores)
            logs = np.log(self.same @ np.exp(low - scores)) - low
            return (self.mass / per_route) @ logs + prices @ flow, flow - self.flow(scores)

        return self.uses @ minimize(dual, 0 * flow, jac=True, tol=1e-12).x + barred

    def gains(self, scores):
        """The eigenvalues of J Σ that are not 0."""
        shares, flow = self.shares(scores), self.flow(scores)
        centred = self.uses - self.same @ (shares[:, None] * self.uses)
        slope = self.weight * self.power * (flow + self.others @ flow) ** (self.power - 1)
        jacobian = slope[:, None] * (np.eye(len(flow)) + self.others)
        values = np.linalg.eigvals(jacobian @ centred.T @ ((self.mass * shares)[:, None] * centred))
        return values[np.abs(values) > 1e-5]


def check_equilibrium(case, game):
    found = rl.user_equilibrium(game)
    scores, cost = case.most_likely(found.flow), case.route_cost(found.flow)
    assert case.flow(scores) == pytest.approx(found.flow, abs=1e-6)
    assert found.cost[np.isfinite(found.cost)] == pytest.approx(
        case.cost(found.flow)[np.isfinite(found.cost)]
    )
    least = (case.mass / case.same.sum(axis=1)) @ case.least(cost)
    assert found.total_cost == pytest.approx(least, rel=1e-10)
    gains = case.gains(scores)
    expected = max((2 * gains.real / np.abs(gains) ** 2).min(), 0) if len(gains) else None
    assert rl.stability(game).critical_rate == (expected and pytest.approx(expected, rel=1e-3))
    return found


@pytest.mark.parametrize("seed", range(60))
def test_equilibria_thresholds_and_days(seed):
    case = Case(seed)
    check_equilibrium(case, case.game)
    for rule, kept in ((rl.Hedge(), 1.0), (rl.Hedge(memory_loss=0.3), 0.7)):
        run = rl.simulate(case.game, rule, rate=0.1, days=12, keep="all")
        assert run.flows == pytest.approx(case.days(0.1, 12, kept), abs=1e-9)
    logit = rl.logit_equilibrium(case.game, 2.0).flow
    assert case.flow(2.0 * case.route_cost(logit)) == pytest.approx(logit, abs=1e-8)

    theta = rl.stability(case.game, rl.Logit(0.5)).critical_rate
    if theta and theta < 50:
        guess = rl.logit_equilibrium(case.game, theta).flow
        flow = root(lambda x: case.flow(theta * case.route_cost(x)) - x, guess).x
        multipliers = 0.5 - 0.5 * theta * case.gains(theta * case.route_cost(flow))
        assert np.abs(multipliers).max() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("seed", range(60, 90))
def test_a_closure_ends_where_the_edited_network_rests(seed):
    case = Case(seed)
    case.list_routes(case.closed)
    edited = case.game.with_changes(rl.Change("close", case.closed))
    found = check_equilibrium(case, edited)
    rate = 0.4 * min(rl.stability(game).critical_rate or 1 for game in (case.game, edited))
    event = rl.Change("close", case.closed, first_day=5)
    runs = [
        rl.simulate(case.game, rate=rate, days=3000, changes=event, routes=routes)
        for routes in ("all", "route-free")
    ]
    for run in runs:
        assert run.flow == pytest.approx(found.flow, abs=5e-3)
    assert runs[1].disruption.extra_cost == pytest.approx(runs[0].disruption.extra_cost, 0.01, 1e-3)
