"""`logit_region`: the smoothing and habit at which `Logit` travellers settle.

They rest at the logit equilibrium whatever their smoothing β and habit h are, so one eigenvalue
decides for all: with the gain g = θ λ_max(C^½ Σ C^½) there, the rest point attracts where
g β < (2 - β)(1 + h)/(1 - h).
"""

import math
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from routelearn.dynamics.model import Model, Options
from routelearn.dynamics.rules.logit import Logit
from routelearn.errors import InputError, require_positive
from routelearn.game.game import RoutingGame
from routelearn.linear.stability import linearised
from routelearn.numerics.arrays import Floats
from routelearn.runtime.interrupts import interruptible


@dataclass(frozen=True, eq=False)
class LogitRegion:
    """What `logit_region` found. Like `Stability`, it speaks of starts near rest only.

    Attributes
    ----------
    game, theta
        The game, and the logit scale per unit of cost.
    gain
        θ times the largest eigenvalue at the logit equilibrium. Below 1 all travellers settle.
    """

    game: RoutingGame
    theta: float
    gain: float

    def critical_smoothing(self, habit: ArrayLike = 0.0) -> Floats:
        """The smoothing below which travellers of that `habit` settle. Above 1, any will do."""
        kept = np.asarray(habit, float)
        return 2 * (1 + kept) / (1 + kept + self.gain * (1 - kept))

    def critical_habit(self, smoothing: ArrayLike = 1.0) -> Floats:
        """The habit above which travellers of that `smoothing` settle. Below 0, any will do."""
        weight = np.asarray(smoothing, float)
        return (self.gain * weight - 2 + weight) / (self.gain * weight + 2 - weight)


@interruptible()
def logit_region(game: RoutingGame, theta: float, **options: Unpack[Options]) -> LogitRegion:
    """The smoothing and habit at which `Logit` travellers settle, without any simulation.

    Parameters
    ----------
    game
        From `load`.
    theta
        The logit scale, per unit of cost.
    **options
        The route set and tolls: see `Options`.

    Returns
    -------
    LogitRegion

    Examples
    --------
    >>> import routelearn as rl
    >>> links = [(1, 2, rl.polynomial(2, 1)), (1, 2, rl.polynomial(1.5, 2))]
    >>> region = rl.logit_region(rl.RoutingGame.from_links(links, {(1, 2): 4}), theta=0.5)
    >>> print(f"{region.critical_smoothing(habit=0):.5f}")
    0.81088
    """
    theta, model = require_positive("The logit scale", theta), Model.of(game, Logit(1.0), **options)
    if model.tolls.reacts:
        raise InputError("A stabilising toll is tuned for one smoothing and habit; leave it out.")
    if not model.tolled.costs.separable:
        raise InputError(
            "Where links delay each other, one eigenvalue does not give the region. Sweep over the "
            "smoothing and the habit instead."
        )
    linear = linearised(model, theta)
    if reason := linear.why_none():
        raise InputError(f"There is no region of stability. {reason}")
    return LogitRegion(model.game.shown, theta, math.exp(linear.growth(theta).excess))
