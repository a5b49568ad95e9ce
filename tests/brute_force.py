"""Hedge on all simple routes in plain NumPy, sharing nothing with the product but the input."""

import networkx as nx
import numpy as np
from scipy.optimize import brentq

import routelearn as rl


def random_case(seed):
    """Links as (tail, head, constant, coefficient, power), and trips.

    There are cycles, parallel links, exact ties, free links and overloaded connectors, and the
    costs are in units from 1e-6 to 1e6.
    """
    random = np.random.default_rng(seed)
    nodes, cyclic = int(random.integers(3, 7)), random.random() < 0.6
    ends = [(n, n + 1) for n in range(nodes - 1)]
    for _ in range(random.integers(2, nodes + 3)):
        pair = random.choice(nodes, 2, replace=False).tolist()
        ends.append(tuple(pair if cyclic else sorted(pair)))
    links = []
    for tail, head in ends:
        cost = *random.uniform(0.1, 2, 2), random.choice([1, 2, 4])
        kind = random.random()
        if kind < 0.12:
            links += [(tail, head, 0, 0, 1), (head, tail, 0, 0, 1)][: 1 + (cyclic and kind < 0.07)]
        elif kind < 0.2:
            links.append((tail, head, 2 * cost[0], 0, 1))
        else:
            links += [(tail, head, *cost)] * (1 + (kind > 0.88))
    pairs = {tuple(sorted(random.choice(nodes, 2, replace=False).tolist())) for _ in range(3)}
    trips = {pair: random.uniform(0.3, 2) for pair in sorted(pairs)}
    if random.random() < 0.3:
        origin, destination = next(iter(trips))
        trips[nodes, destination] = trips.pop((origin, destination))
        links.append((nodes, origin, 1, 10 ** random.uniform(3, 8), 4))
    unit = 10.0 ** random.choice([-6, 0, 0, 6])
    return [(a, b, unit * free, unit * weight, power) for a, b, free, weight, power in links], trips


def as_game(links, trips):
    costs = [
        rl.polynomial(free, *np.eye(4)[power - 1] * weight) for *_, free, weight, power in links
    ]
    return rl.RoutingGame.from_links(
        [(*own[:2], c) for own, c in zip(links, costs, strict=True)], trips
    )


class Reference:
    def __init__(self, links, trips):
        graph = nx.MultiDiGraph()
        for index, (tail, head, *_) in enumerate(links):
            graph.add_edge(tail, head, key=index)
        routes = [
            (pair, [key for *_, key in path])
            for pair, ends in enumerate(trips)
            for path in nx.all_simple_edge_paths(graph, *ends)
        ]
        self.uses = np.array([np.bincount(own, minlength=len(links)) for _, own in routes], float)
        pair = np.array([own for own, _ in routes])
        self.same = pair[:, None] == pair
        self.trips = np.array(list(trips.values()))[pair]
        self.free, self.weight, self.power = np.array([own[2:] for own in links], float).T
        # A link that every route of a pair takes adds nothing to the differences between them.
        self.differs = self.uses - np.array([self.uses[own].min(axis=0) for own in self.same])
        choice = self.differs.any(axis=0)
        self.unit = (self.free + self.weight)[choice].max(initial=0.0) or 1.0

    def cost(self, flow):
        return self.free + self.weight * flow**self.power

    def slope(self, flow):
        return self.weight * self.power * flow ** (self.power - 1)

    def least(self, values):
        return np.where(self.same, values, np.inf).min(axis=1)

    def shares(self, scores):
        weights = np.exp(self.least(scores) - scores)
        return weights / (self.same @ weights)

    def flow(self, shares):
        return (self.trips * shares) @ self.uses

    def covariance(self, shares):
        centred = self.differs - self.same @ (shares[:, None] * self.differs)
        return centred.T @ ((self.trips * shares)[:, None] * centred)

    def logit_scores(self, theta, scores=None, before=0.0):
        """Link scores y = θ c(x(y)), by Newton's method in small steps of θ."""
        if scores is None:
            scores, before = np.zeros(len(self.free)), min(theta, 1e-4 / self.unit)
        choice = self.differs.any(axis=0)

        def residual(y, own):
            return choice * (y - own * self.cost(self.flow(self.shares(self.differs @ y))))

        steps = int(abs(np.log(theta / before)) / 0.7) + 1
        for own in np.geomspace(before, theta, steps + 1):
            scores, before = scores * own / before, own
            for _ in range(200):
                shares, error = self.shares(self.differs @ scores), residual(scores, own)
                gain = own * self.slope(self.flow(shares))[:, None] * self.covariance(shares)
                move = np.linalg.solve(np.eye(len(scores)) + choice[:, None] * gain, error)
                if np.abs(self.differs @ move).max() < 1e-11 * (1 + np.abs(scores).max() * 1e-4):
                    break
                while np.linalg.norm(residual(scores - move, own)) > np.linalg.norm(error):
                    move /= 2
                scores = scores - move
        return scores

    def eigenvalue(self, scores):
        shares = self.shares(self.differs @ scores)
        root = np.sqrt(self.slope(self.flow(shares)))
        return np.linalg.eigvalsh(root[:, None] * self.covariance(shares) * root)[-1]

    def critical_rate(self):
        """Hedge's, as the limit of logit choice; None if the eigenvalue fades with the scale."""
        theta = 1e6 / self.unit
        scores = self.logit_scores(theta)
        rough, fine = (
            self.eigenvalue(scores),
            self.eigenvalue(self.logit_scores(30 * theta, scores, theta)),
        )
        return 2 / fine if fine > max(0.5 * rough, 1e-7 * self.unit) else None

    def unstable_ranges(self, memory_loss, highest):
        """On a fine grid of rates up to the `highest`, with each crossing refined."""
        rates, ends = np.geomspace(1e-5 / self.unit, highest, 160), []

        def excess(rate, scores=None, before=0.0):
            scores = self.logit_scores(rate / memory_loss, scores, before / memory_loss)
            return rate * self.eigenvalue(scores) / (2 - memory_loss) - 1, scores

        value, scores = excess(rates[0])
        for low, high in zip(rates, rates[1:], strict=False):  # noqa: RUF007
            earlier, start = value, scores
            value, scores = excess(high, start, low)
            if (value > 0) != (earlier > 0):
                root = brentq(
                    lambda r, y, r0: excess(r, y, r0)[0], low, high, (start, low), 1e-300, 1e-8
                )
                ends.append(root)
        return ends

    def days(self, rate, days, memory_loss=0.0):
        """The link flows of each day, from the empty network."""
        scores, flows = rate * self.differs @ self.free, []
        for _ in range(days):
            flows.append(self.flow(self.shares(scores)))
            scores = (1 - memory_loss) * scores + rate * self.differs @ self.cost(flows[-1])
        return np.array(flows)

    def standing_advantage(self, flows):
        """What the mean flow could save under the mean costs, as a part of the swing's cost."""
        costs = self.cost(flows) * self.differs.any(axis=0)
        cost, flow = costs.mean(axis=0), flows.mean(axis=0)
        least = (self.trips / self.same.sum(axis=1)) @ self.least(self.uses @ cost)
        return (flow @ cost - least) / np.sum((flows - flow) * (costs - cost), axis=1).mean()
