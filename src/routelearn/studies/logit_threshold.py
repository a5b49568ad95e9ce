"""The threshold of the transport field's standard travellers, to set beside a verdict."""

import math
from typing import NamedTuple

from routelearn.dynamics.model import Model
from routelearn.dynamics.rules.logit import Logit
from routelearn.equilibrium.dual import TOLERANCE, Solution
from routelearn.errors import InputError, TargetMissed
from routelearn.linear.flip import flip_mode
from routelearn.linear.linearisation import Linearisation
from routelearn.linear.scan import NO_RESPONSE, Growth, Scan
from routelearn.linear.stability import linearised

# The middle of both ranges. Neither is known for most cities, so the verdict states them.
_SMOOTHING, _HABIT = 0.5, 0.5
_MOST_WORK = 30_000_000
# A rough rest point and mode will do where the logarithm of the gain is clear of 0.
_ROUGHLY, _CLEAR = (3e-4, 3e-2), 0.03
_CLOSELY, _TOLERANCE = 1e-4, 1e-6


class LogitThreshold(NamedTuple):
    """Where `Logit` travellers stop settling.

    Attributes
    ----------
    rule
        Their smoothing and habit.
    critical_scale, reason
        The lowest logit scale θ, per unit of cost, above which they do; or None, and why.
    """

    rule: Logit
    critical_scale: float | None
    reason: str | None


def logit_threshold(linear: Linearisation) -> LogitThreshold | None:
    """For the same game; None under tolls, or if its travellers are `Logit` already."""
    model = linear.model
    if model.tolls.name != "none" or any(
        member.declared.logit_equilibrium for member in model.members
    ):
        return None
    rule = Logit(_SMOOTHING, habit=_HABIT)
    if model.game.work > _MOST_WORK:
        # It takes a logit equilibrium for each scale tried. Hedge's eigenvalue is no stand-in: on
        # `city` it would give 2.6 times the true threshold.
        reason = (
            "On a network this large it takes a search of its own: `routelearn stability NETWORK "
            f"--rule logit --smoothing {_SMOOTHING} --habit {_HABIT}`."
        )
        return LogitThreshold(rule, None, reason)
    try:
        theirs = linearised(Model(model.game, rule, gap=model.gap), None)
        usual = linear.hedge.threshold.critical_rate
        if usual and theirs.has_shortcut and (scale := _lowest(theirs, usual)):
            return LogitThreshold(rule, scale, None)
        found = theirs.threshold
    except (InputError, TargetMissed) as error:
        return LogitThreshold(rule, None, f"It could not be decided. {error}")
    return LogitThreshold(rule, found.critical_rate, found.reason)


def _lowest(linear: Linearisation, usual: float) -> float | None:
    """The critical scale, if there is one, without the higher ranges that `threshold` lists."""

    def growth(scale: float, near: Solution | None) -> tuple[Growth, Solution | None]:
        for tolerance, residual in (_ROUGHLY, (TOLERANCE, _CLOSELY)):
            rest = linear.rests.at(scale, near=near, tolerance=tolerance)
            (value, mode), near = flip_mode(rest, scale, 1.0, residual), rest.solution
            if abs(excess := math.log(max(scale * value, math.exp(NO_RESPONSE)))) > _CLEAR:
                break
        return Growth(excess, mode**2, rest.flow), near

    limit = linear.rests.equilibrium.flow if linear.model.choice_sets.whole else None
    ranges = Scan(growth, usual, True, _TOLERANCE, limit).ranges(whole=False)
    return ranges[0][0] if ranges else None
