"""A toll that damps oscillation and vanishes at rest.

Each link keeps a slow mean of its cost, m += β (c - m), and charges κ (m - c). Travellers then
feel only the part 1 - κ of a quick change, while a lasting one reaches them in full.
"""

import copy
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from routelearn.dynamics.feedback import Feedback, ReactingTolls
from routelearn.dynamics.rests.solver import RestPoints
from routelearn.dynamics.tolls import TollScheme
from routelearn.errors import InputError, require_count, require_positive
from routelearn.game.game import RoutingGame
from routelearn.game.limits import LIMITS
from routelearn.linear.linearisation import Linearisation, without_chance
from routelearn.numerics.arrays import Floats
from routelearn.numerics.vectors import maximum, minimum, where
from routelearn.runtime.memo import remembered
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs, step

# The gains put the user's rate at this fraction of the new critical rate.
_MARGIN = 0.6
# With β at most 1 - κ the first instability is still a flip; a sixth of that is well clear.
_MEAN_SPEED = 1 / 6
_LEAST_FELT, _MOST_HALVINGS = _MARGIN * 1e-12, 8


class CannotStabilize(InputError):
    """There is no gain to give the toll."""


class StabilizingTolls(ReactingTolls):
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
        self.cap = math.inf if cap in (None, math.inf) else require_positive("The toll cap", cap)
        self.base = base or TollScheme()
        self._held: _Design | None = None
        self.name = f"{self.base.name}+stabilizing".removeprefix("none+")

    def __repr__(self) -> str:
        settings = f"stabilizing(links={self.links}, cap={self.cap}, rate={self.rate})"
        return f"{self.base!r}+{settings}".removeprefix("none+")

    def tolled(self, game: RoutingGame) -> RoutingGame:
        return self.base.tolled(game)

    def for_rate(self, rate: float | None) -> "StabilizingTolls":
        tuned = copy.copy(self)
        tuned.rate = self.rate or rate
        return tuned

    def held(self, rests: RestPoints) -> "StabilizingTolls":
        held = copy.copy(self)
        held._held = self._design(rests)
        return held

    def feedback(self, rests: RestPoints, rates: Floats, tangents: int) -> "SlowMean":
        tuned = {
            rate: self.for_rate(rate)._design(rests)
            for rate in {self.rate or rate for rate in rates}
        }
        return SlowMean([tuned[self.rate or rate] for rate in rates], self.cap, tangents)

    def gain(self, rests: RestPoints) -> Floats:
        """For the engine: the part of a sudden change of each link's cost that it makes up for."""
        return self._design(rests).gain

    def flip_gain(self, rests: RestPoints) -> Floats:
        gain, speed, _ = self._design(rests)
        return 1 - gain * 2 / (2 - speed)

    def _design(self, rests: RestPoints) -> "_Design":
        rate = self.rate
        if rate is None:
            raise InputError("A stabilising toll is tuned for a learning rate; give one (--rate).")
        if self._held:
            return self._held._replace(first_mean=rests.model.tolled.costs(rests.at(rate).flow))
        return _designed(rests, rate, self.base, self.links)


class _Design(NamedTuple):
    gain: Floats
    speed: float
    first_mean: Floats


class SlowMean(Feedback):
    """The toll with gain κ on each link and speed β, within ± `cap`, for each run.

    The mean begins at the costs at rest. Begun at the first day's, it would keep that day's
    jams in the scores for tens of thousands of days.
    """

    def __init__(self, designs: list[_Design], cap: float, tangents: int) -> None:
        gain, speed, self.memory = (
            np.stack(values, axis=-1) for values in zip(*designs, strict=True)
        )
        self._settings = gain, speed, cap
        self.tangent = zeros(tangents, *gain.shape)

    def charging(self, cost: Runs, paid: Runs) -> list[Stage]:
        return [_charge(*self._settings, self.memory, cost, paid)]

    def varying(self, cost: Runs, vector: int, change: Runs, paid: Runs) -> list[Stage]:
        return [_vary(*self._settings, self.memory, cost, self.tangent[vector], change, paid)]

    def parts(self) -> Mapping[str, np.ndarray]:
        return {"mean": self.memory}


@remembered
def _designed(rests: RestPoints, rate: float, base: TollScheme, links: int | None) -> _Design:
    """For the travellers' own rules, without the toll and without chance."""
    model = rests.model.replace(tolls=base, schedule="constant").without_starts()
    linear = without_chance(rests.sharing(model), rate)
    if not (linear.has_shortcut or all(one.rule.differentiable for one in model.populations)):
        raise CannotStabilize(
            f"A stabilising toll is tuned on the critical rate. {linear.why_none()}"
        )
    if (most := linear.most_felt(rate)) is None:
        raise CannotStabilize("No stabilising toll helps: rest repels however little is felt.")
    felt, charged = min(max(_MARGIN * most, _LEAST_FELT), 1.0), np.ones(model.game.network.links)
    if links is not None and links < len(charged):
        # Undamped links share in each mode, so the few that are charged must do more.
        felt = felt / 2 if felt < 1 else felt
        charged = _most_unstable(linear, rate, felt, links)
    at_rest = model.tolled.costs(linear.growth(rate).flow)
    scheme = StabilizingTolls(links, None, base, rate)
    for _ in range(_MOST_HALVINGS):
        scheme._held = _Design((1 - felt) * charged, _MEAN_SPEED * felt, at_rest)
        # The toll's own memory can start a wave in a rule that the margin was not made for.
        is_sure = linear.has_shortcut or felt == 1 or not charged.all()
        if (
            is_sure
            or Linearisation(linear.rests, scheme).growth(rate / math.sqrt(_MARGIN)).excess < 0
        ):
            return scheme._held
        felt /= 2
    raise CannotStabilize("No gain was found at which a stabilising toll brings traffic to rest.")


def _most_unstable(linear: Linearisation, rate: float, felt: float, count: int) -> Floats:
    """1 on `count` links, each the heaviest of the mode that is left once the others are damped."""
    charged = np.zeros(linear.model.game.network.links)
    while (missing := count - int(charged.sum())) > 0:
        weights = linear.growth(rate, 1 - (1 - felt) * charged).weights - 2 * charged
        charged[np.argsort(-weights, kind="stable")[: min(1 + count // 32, missing)]] = 1
    return charged


@step
def _charge(gain: Runs, speed: Runs, cap: float, mean: Runs, cost: Runs, paid: Runs) -> None:
    for link in range(len(cost)):
        lead = mean[link] - cost[link]
        paid[link] += minimum(maximum(gain[link] * lead, -cap), cap)
        mean[link] -= speed * lead


@step
def _vary(
    gain: Runs,
    speed: Runs,
    cap: float,
    mean: Runs,
    cost: Runs,
    mean_tangent: Runs,
    change: Runs,
    paid: Runs,
) -> None:
    for link in range(len(cost)):
        lead, uncapped = (
            mean_tangent[link] - change[link],
            abs(gain[link] * (mean[link] - cost[link])) < cap,
        )
        paid[link] += where(uncapped, gain[link] * lead, 0.0)
        mean_tangent[link] -= speed * lead
