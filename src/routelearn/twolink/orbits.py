"""One orbit: its shares, its running mean and its Lyapunov exponent."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from routelearn.choice import Regularizer
from routelearn.choice.inverse import LARGEST_SCORE
from routelearn.errors import InputError, require_count
from routelearn.numerics.arrays import Floats
from routelearn.twolink.limits import require_share, require_steps
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.scalar import images_and_slopes, trace

MAX_ORBIT_STEPS = 20_000_000
_BATCHES = 32


class Estimate(NamedTuple):
    """A numerical value with an estimate of its error. It is not a proof.

    Attributes
    ----------
    value, error : float
        The value, and about how far it may be off.
    """

    value: float
    error: float


@dataclass(frozen=True, eq=False, repr=False)
class Orbit:
    """The days 0 to n of one orbit. `orbit` makes one.

    Attributes
    ----------
    map : TwoLinkMap
        The map that was followed.
    scores : ndarray
        The score y = Ψ(x) on each day.
    """

    map: TwoLinkMap
    scores: Floats

    @property
    def shares(self) -> Floats:
        """The first link's share on each day."""
        return self.map.regularizer.share(self.scores)

    @property
    def complements(self) -> Floats:
        """The second link's share, which keeps its digits where the first rounds to 1."""
        return self.map.regularizer.share(-self.scores)

    @property
    def means(self) -> Floats:
        """The Cesàro means: entry k is the mean share of days 0 to k."""
        return self.map.b + np.cumsum(self.shares - self.map.b) / self._days

    @property
    def mean_costs(self) -> Floats:
        """Two rows, one for each link: entry k is its mean cost over days 0 to k."""
        return np.cumsum(self.map.costs(self.shares), axis=1) / self._days

    @property
    def regrets(self) -> Floats:
        """Entry k is the mean social cost of days 0 to k, less the cheaper link's mean cost."""
        paid = np.cumsum(self.map.social_cost(self.shares)) / self._days
        return paid - self.mean_costs.min(axis=0)

    @property
    def mean_cost_bounds(self) -> Floats:
        """Bounds on how far the difference of the `mean_costs` is from m/a times the mean score.

        Over n days that is (yₙ - y₀)/(an), and yₙ stays between y₀ and the absorbing scores. So
        without memory loss the mean costs become equal, unless a link is abandoned.
        """
        reach = np.abs(np.subtract(self.map.absorbing_scores, self.scores[0])).max()
        return reach / (self.map.a * self._days)

    @property
    def mean_bounds(self) -> Floats:
        """Bounds on the distance of each of the `means` from b, from the proof of Theorem 4.2.

        That needs affine costs and no memory loss. `mean_cost_bounds` holds for every map.
        """
        f = self.map
        if f.memory_loss or f.abandoned_link or not f.costs.affine:
            raise InputError(
                "The mean share has this bound only for affine costs that cross, without memory "
                "loss. For this map use mean_costs and mean_cost_bounds."
            )
        return self.mean_cost_bounds / f.costs.size

    @property
    def cobweb(self) -> tuple[Floats, Floats]:
        """The corners (x₀, x₀), (x₀, x₁), (x₁, x₁), … of the cobweb diagram, as two arrays."""
        doubled = np.repeat(self.shares, 2)
        return doubled[:-1], doubled[1:]

    def __repr__(self) -> str:
        first, last = self.map.regularizer.share(self.scores[[0, -1]])
        return f"<Orbit of {self.scores.size - 1:,} steps, from {first:.6g} to {last:.6g}>"

    @property
    def _days(self) -> Floats:
        return np.arange(1.0, self.scores.size + 1)


def orbit(f: TwoLinkMap, start: float, steps: int) -> Orbit:
    """Follow `f` for `steps` steps from the share `start`.

    Parameters
    ----------
    f
        The map.
    start
        The first link's share on day 0, strictly between 0 and 1.
    steps
        The number of days that follow, at most 20 million.

    Returns
    -------
    Orbit
        The scores and shares, and their running means.

    Examples
    --------
    >>> run = orbit(TwoLinkMap("shannon", a=2000, b=0.61), start=0.3, steps=10_000)
    >>> round(float(run.means[-1]), 3), bool(abs(run.means[-1] - 0.61) <= run.mean_bounds[-1])
    (0.61, True)
    """
    steps = require_count("The number of steps", steps, 0, MAX_ORBIT_STEPS)
    return Orbit(f, trace(f.compiled, start_score(f.regularizer, start), steps))


def lyapunov_exponent(
    f: TwoLinkMap, start: float, steps: int = 2**21, transient: int = 10_000
) -> Estimate:
    """The mean of log|F'| along the orbit of the share `start`, in nats per step.

    Parameters
    ----------
    f
        The map.
    start
        The first link's share on day 0, strictly between 0 and 1.
    steps, transient
        The numbers of steps that are averaged, and that are dropped before them.

    Returns
    -------
    Estimate
        The exponent, and the standard error of 32 consecutive batches.

    Examples
    --------
    >>> exponent = lyapunov_exponent(TwoLinkMap("shannon", a=6, b=0.5), start=0.3, steps=1000)
    >>> round(exponent.value, 6)  # log ½
    -0.693147
    """
    steps = require_count("The number of steps", steps, 1, MAX_ORBIT_STEPS)
    return exponent_along(f, orbit(f, start, require_steps("The transient", transient, 0)), steps)


def exponent_along(f: TwoLinkMap, before: Orbit, steps: int) -> Estimate:
    """The Lyapunov exponent over the `steps` steps that follow the orbit `before`."""
    y, means, sizes = before.scores[-1], [], []
    for size in np.diff(np.linspace(0, steps, min(steps, _BATCHES) + 1).astype(int)):
        scores = trace(f.compiled, y, size)
        with np.errstate(divide="ignore"):
            means.append(np.log(np.abs(images_and_slopes(f.compiled, scores[:-1])[1])).mean())
        y = scores[-1]
        sizes.append(size)
    with np.errstate(invalid="ignore"):
        error = np.std(means) / np.sqrt(len(means) - 1)
    return Estimate(float(np.average(means, weights=sizes)), float(error))


def start_score(regularizer: Regularizer, start: float) -> float:
    """The score of the share `start`, which is refused unless an orbit can begin there."""
    score = float(regularizer.psi(require_share("The start", start)))
    if not abs(score) < LARGEST_SCORE:
        raise InputError(f"The start {start:g} has a score too large for floats; move it inwards.")
    return score
