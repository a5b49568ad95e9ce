"""The day of a certificate's game, in coordinates that the shares determine.

Let D have a row for each route: its links, less those of its pair's first route. With link scores
y, the shares depend only on D y. The reduced row echelon form B of D gives D = M B, where M is the
pivot columns of D, which are independent. So z = B y and the shares that link scores give
determine each other, and

    F(z) = (1 - memory loss) z + step size × B c(x),  x = the flows when routes have scores M z.
"""

from itertools import accumulate, pairwise

import numpy as np
from flint import arb, arb_mat, fmpz_mat

from routelearn.orbits.proofs.certificate import NetworkCertificate
from routelearn.orbits.proofs.matrices import Balls
from routelearn.symbolic.balls import ball
from routelearn.symbolic.statements import Rejected

# For scores that move by at most d ≤ this, no share changes by more than the part 3 d.
_WIDEST = 0.01


class ExactDay:
    """F, at Arb's present precision. The game of the `certificate` must have been checked."""

    def __init__(self, certificate: NetworkCertificate) -> None:
        links, pairs = certificate.links, certificate.pairs
        self.offsets = [0, *accumulate(len(pair.routes) for pair in pairs)]
        self.uses = np.zeros((self.offsets[-1], len(links)), np.int64)
        for row, route in enumerate(route for pair in pairs for route in pair.routes):
            self.uses[row, list(route)] = 1
        differences = self.uses - np.repeat(self.uses[self.offsets[:-1]], np.diff(self.offsets), 0)
        # DᵀD has the rows' span of D, and is much smaller.
        echelon, divisor, self.dimension = fmpz_mat((differences.T @ differences).tolist()).rref()
        if not self.dimension:
            raise Rejected("no pair has a choice of routes.")
        rows = echelon.tolist()[: self.dimension]
        pivots = [next(column for column, entry in enumerate(row) if entry) for row in rows]
        self.scoring = differences[:, pivots]
        self._basis = arb_mat([[arb(entry) / arb(divisor) for entry in row] for row in rows])
        self.basis = Balls.around(self._basis.entries(), len(links))
        self._differences = Balls.exactly(differences)
        self._scoring, self._loading = arb_mat(self.scoring.tolist()), arb_mat(self.uses.T.tolist())
        self._trips = [ball(pair.trips) for pair in pairs]
        self._costs = [
            (ball(link.constant), ball(link.capacity), [tuple(map(ball, t)) for t in link.terms])
            for link in links
        ]
        self._kept, self._step = ball(1 - certificate.memory_loss), ball(certificate.step_size)

    def around(self, centre: np.ndarray, reach: np.ndarray) -> tuple[list[arb], Balls]:
        """F at the `centre`, and its Jacobian wherever no coordinate is beyond `reach` of that."""
        point = arb_mat([[value] for value in centre.tolist()])
        weights = [(-score).exp() for score in (self._scoring * point).entries()]
        driven: list[arb] = []
        for trips, (first, stop) in zip(self._trips, pairwise(self.offsets), strict=True):
            per_weight = trips / sum(weights[first:stop])
            driven += [per_weight * weight for weight in weights[first:stop]]
        flows = (self._loading * arb_mat(len(driven), 1, driven)).entries()

        moves = Balls.exactly(abs(self.scoring)) @ Balls.exactly(reach[:, None])
        if not (widest := float(moves.size.max())) <= _WIDEST:
            raise Rejected("a set is too wide.")
        nearby = arb(1, 3 * widest)
        costs, slopes = [], []
        for flow, (constant, capacity, terms) in zip(flows, self._costs, strict=True):
            load = flow / capacity
            costs.append(constant + sum(weight * load**power for weight, power in terms))
            slope = sum(weight * power * (nearby * load) ** (power - 1) for weight, power in terms)
            slopes.append(self._step * slope / capacity)
        image = self._kept * point + self._step * (self._basis * arb_mat(len(costs), 1, costs))

        # As z rises, the flows fall by the covariance of D and M within each pair, times its trips.
        on_routes = Balls.around(driven) * Balls.around([nearby])
        scored, firsts = on_routes * Balls.exactly(self.scoring), self.offsets[:-1]
        means = scored.sums(firsts) * Balls.around([1 / trips for trips in self._trips])
        totals = (on_routes * self._differences).sums(firsts)
        covariance = self._differences.T @ scored + -(totals.T @ means)
        kept = Balls.around([self._kept]) * Balls.exactly(np.eye(self.dimension))
        return image.entries(), kept + -(self.basis @ (Balls.around(slopes) * covariance))
