"""A toll that damps oscillation and vanishes at rest.

Each link keeps a slow mean of its cost, m += β (c - m), and charges κ (m - c). Travellers then
feel only the part 1 - κ of a quick change, while a lasting one reaches them in full.
"""

import copy
import math
from dataclasses import dataclass, field

import numpy as np

from routelearn.dynamics.model import Model
from routelearn.dynamics.rest import RestPoint, rest_point
from routelearn.dynamics.tolls import Feedback, TollScheme
from routelearn.errors import InputError, require_count, require_positive
from routelearn.game.game import RoutingGame
from routelearn.game.limits import LIMITS
from routelearn.linear.stability import flip_mode
from routelearn.numerics.arrays import Floats

# The gains put the user's rate at this fraction of the new critical rate.
_MARGIN = 0.6
# With β at most 1 - κ the first instability is still a flip; a sixth of that is well clear.
_MEAN_SPEED = 1 / 6


class StabilizingTolls(TollScheme):
    """The stabilising toll, with gains chosen from the spectrum for the run's rate.

    It can be negative, and is 0 at rest, so it leaves the equilibrium where it is.

    Parameters
    ----------
    links
        Charge only this many links: those that matter most. That may not be enough for the
        rate, which `stability` will show.
    cap
        The most that a link charges or refunds, in the unit of cost.
    base
        A scheme to add this to, such as `OptimalTolls`.
    rate
        The learning rate to tune for, if not the run's own.
    """

    def __init__(
        self,
        links: int | None = None,
        cap: float | None = None,
        base: TollScheme | None = None,
        rate: float | None = None,
    ) -> None:
        if links is not None:
            require_count("The number of tolled links", links, 1, LIMITS["links"])
        self.links = links
        self.rate = None if rate is None else require_positive("The toll's learning rate", rate)
        self.cap = math.inf if cap is None else require_positive("The toll cap", cap)
        self.base = base or TollScheme()
        self.name = "stabilizing" if base is None else f"{base.name}+stabilizing"

    def __repr__(self) -> str:
        own = f"stabilizing(links={self.links}, cap={self.cap}, rate={self.rate})"
        return f"{self.base!r}+{own}".removeprefix("none+")

    def tolled(self, game: RoutingGame) -> RoutingGame:
        return self.base.tolled(game)

    def for_rate(self, rate: float | None) -> "StabilizingTolls":
        tuned = copy.copy(self)
        tuned.rate = self.rate or rate
        return tuned

    def feedback(self, model: Model) -> "SlowMean":
        rate = self.rate
        if rate is None:
            raise InputError("A stabilising toll is tuned for a learning rate; give one (--rate).")
        rest = rest_point(model, rate)
        felt = _MARGIN / max(rate * flip_mode(rest)[0], _MARGIN)
        charged = np.ones(len(rest.flow))
        if self.links is not None and self.links < len(charged):
            # Undamped links share in each mode, so the few that are charged must do more.
            felt = felt / 2 if felt < 1 else felt
            charged = _most_unstable(rest, felt, self.links)
        return SlowMean(
            (1 - felt) * charged, _MEAN_SPEED * felt, self.cap, model.tolled.costs(rest.flow)
        )


@dataclass(frozen=True, eq=False)
class SlowMean(Feedback):
    """The toll with `gain` κ on each link and `speed` β, within ± `cap`.

    The mean begins at the costs at rest. Begun at the first day's, it would keep that day's
    jams in the scores for tens of thousands of days.
    """

    gain: Floats = field()
    speed: float
    cap: float
    first_mean: Floats

    def start(self) -> Floats:
        return self.first_mean

    def step(self, state: Floats, cost: Floats) -> tuple[Floats, Floats]:
        toll = self.gain * (state - cost)
        return toll.clip(-self.cap, self.cap), state + self.speed * (cost - state)

    def step_change(
        self, state: Floats, cost: Floats, direction: Floats, cost_change: Floats
    ) -> tuple[Floats, Floats]:
        uncapped = np.abs(self.gain * (state - cost)) < self.cap
        lead = direction - cost_change
        return uncapped * self.gain * lead, direction - self.speed * lead

    @property
    def flip_gain(self) -> Floats:
        return 1 - self.gain * 2 / (2 - self.speed)


def _most_unstable(rest: RestPoint, felt: float, count: int) -> Floats:
    """1 on `count` links, each the heaviest of the mode that is left once the others are damped."""
    charged = np.zeros(len(rest.flow))
    while (missing := count - int(charged.sum())) > 0:
        weights = flip_mode(rest, 1 - (1 - felt) * charged)[1] - 2 * charged
        charged[np.argsort(-weights, kind="stable")[: min(1 + count // 32, missing)]] = 1
    return charged
