"""The day of a certificate's game in plain floats, and its cycles. Nothing here is trusted."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array

from routelearn.numerics.arrays import Floats
from routelearn.orbits.proofs.certificate import NetworkCertificate
from routelearn.orbits.proofs.day import ExactDay
from routelearn.runtime.progress import report_progress

_MOST_STEPS, _MOST_HALVINGS = 25, 5
# A daily mismatch is rounding below the first part of a cycle's size, and may be below the second.
_ROUNDING, _NEARLY = 4e-16, 1e-12


class FloatDay:
    """In the coordinates of `ExactDay`. Points are rows."""

    def __init__(self, certificate: NetworkCertificate, exact: ExactDay) -> None:
        links, self.scoring = certificate.links, exact.scoring.astype(float)
        self._firsts, self._uses = exact.offsets[:-1], csr_array(exact.uses.T.astype(float))
        self.pair = np.repeat(np.arange(len(self._firsts)), np.diff(exact.offsets))
        self._trips = np.array([float(pair.trips) for pair in certificate.pairs])[self.pair]
        self._kept = float(1 - certificate.memory_loss)
        self._learning = float(certificate.step_size) * exact.basis.middle
        self._constant, self._capacity = np.array([link[1:3] for link in links], float).T
        terms = np.zeros((len(links), max(len(link.terms) for link in links), 2)) + np.array([0, 1])
        for row, link in zip(terms, links, strict=True):
            row[: len(link.terms)] = np.reshape(np.array(link.terms, float), (-1, 2))
        self._weight, self._power = terms.T

    def __call__(self, points: Floats) -> Floats:
        load = (self._uses @ (self._shares(points) * self._trips).T).T / self._capacity
        cost = self._constant + np.sum(self._weight * load[..., None, :] ** self._power, axis=-2)
        return self._kept * points + cost @ self._learning.T

    def jacobian(self, point: Floats) -> Floats:
        """The derivative at one `point`."""
        shares = self._shares(point)[:, None]
        driven = shares * self._trips[:, None]
        centred = self.scoring - np.add.reduceat(shares * self.scoring, self._firsts)[self.pair]
        load = np.maximum((self._uses @ driven)[:, 0] / self._capacity, 1e-300)
        slope = np.sum(self._weight * self._power * load ** (self._power - 1), 0) / self._capacity
        falling = self._uses @ (driven * centred)
        return self._kept * np.eye(len(point)) - (self._learning * slope) @ falling

    def _shares(self, points: Floats) -> Floats:
        scores = points @ self.scoring.T
        weights = np.exp(np.minimum.reduceat(scores, self._firsts, -1)[..., self.pair] - scores)
        return weights / np.add.reduceat(weights, self._firsts, -1)[..., self.pair]


class Cycle(NamedTuple):
    """Its `points`, the day's `jacobians` there, and each day's `mismatch` with the next."""

    points: Floats
    jacobians: Floats
    mismatch: Floats

    def exponents(self) -> Floats:
        """Of a short cycle: how fast each direction grows in a day."""
        product = np.eye(self.points.shape[1])
        for jacobian in self.jacobians:
            product = jacobian @ product
        return np.log(np.abs(np.linalg.eigvals(product)) + 1e-300) / len(self.points)


def refined(day: FloatDay, points: Floats) -> Cycle | None:
    """The cycle that Newton's method finds from these `points`, if it finds one."""
    mismatch = day(points) - np.roll(points, -1, axis=0)
    for _ in range(_MOST_STEPS):
        report_progress("Searching", 1, 1)
        jacobians, size = np.array(list(map(day.jacobian, points))), 1 + np.abs(points).max()
        if np.abs(mismatch).max() <= _ROUNDING * size:
            break
        try:
            correction = _cyclic_solution(jacobians, mismatch)
        except (np.linalg.LinAlgError, ValueError):
            return None
        is_near = np.abs(mismatch).max() <= _NEARLY * size
        for halvings in range(1 if is_near else _MOST_HALVINGS):
            tried = points + correction / 2**halvings
            left = day(tried) - np.roll(tried, -1, axis=0)
            if np.linalg.norm(left) < (0.5 if is_near else 0.99) * np.linalg.norm(mismatch):
                points, mismatch = tried, left
                break
        else:
            break
    return Cycle(points, jacobians, mismatch) if np.abs(mismatch).max() <= _NEARLY * size else None


def _cyclic_solution(jacobians: Floats, mismatch: Floats) -> Floats:
    """Solve J_k d_k - d_(k+1) = -mismatch_k by QR. A product would lose the stable modes."""
    days, size = mismatch.shape
    identity, zero = np.eye(size), np.zeros((size, size))
    # Its columns are those of the day in hand, of day 0, and of the right side.
    carried, solved = np.column_stack([-identity, jacobians[0], -mismatch[0]]), []
    for jacobian, missed in zip(jacobians[1:], mismatch[1:], strict=True):
        upper = np.column_stack([carried[:, :size], zero, carried[:, size:]])
        lower = np.column_stack([jacobian, -identity, zero, -missed])
        reduced = np.asarray(np.linalg.qr(np.vstack([upper, lower]), "r"))
        solved.append(reduced[:size])
        carried = reduced[size:, size:]
    found = np.empty((days + 1, size))
    found[0] = found[days] = np.linalg.solve(
        carried[:, :size] + carried[:, size:-1], carried[:, -1]
    )
    for index in range(days - 1, 0, -1):
        rows = solved[index - 1]
        known = rows[:, size:-1] @ np.r_[found[index + 1], found[0]]
        found[index] = solve_triangular(rows[:, :size], rows[:, -1] - known, check_finite=False)
    return found[:days]


def frames_along(jacobians: Floats, unstable: int, gap: float) -> Floats:
    """Frames in which each day expands the first `unstable` directions, and contracts the others.

    It does so by exp(`gap` / 2) at least, if no exponent of the loop is within `gap` of 0.
    """
    days, size, _ = jacobians.shape
    forward = [day % days for day in range(-min(int(30 / gap), 5 * days + 2000), days)]
    backward = [(-1 - day) % days for day in forward]
    expanding, contracting = (
        np.empty((days, size, unstable)),
        np.empty((days, size, size - unstable)),
    )
    along = across = np.random.default_rng(0).normal(size=(size, unstable))
    for day, other in zip(forward, backward, strict=True):
        along = expanding[(day + 1) % days] = np.linalg.qr(jacobians[day] @ along)[0]
        across, contracting[other] = np.hsplit(
            np.linalg.qr(jacobians[other].T @ across, "complete")[0], [unstable]
        )
    stretching, shrinking = (
        np.roll(basis, -1, axis=0).mT @ jacobians @ basis for basis in (expanding, contracting)
    )
    contracting = contracting @ np.roll(_scales(shrinking, forward, gap), 1, axis=0)
    return np.concatenate(
        [expanding @ _scales(np.linalg.inv(stretching), backward, gap), contracting], 2
    )


def _scales(blocks: np.ndarray, order: list[int], gap: float) -> Floats:
    """After each of the `blocks` B, a root of X ← B X Bᵀ exp(`gap`) + I."""
    roots, identity = np.empty_like(blocks), np.eye(blocks.shape[1])
    root = identity
    for day in order:
        stacked = np.vstack([np.exp(gap / 2) * (blocks[day] @ root).T, identity])
        triangle = np.asarray(np.linalg.qr(stacked, "r"))
        root = roots[day] = triangle.T * np.sign(triangle.diagonal())
    return roots
