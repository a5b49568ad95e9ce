"""The threshold of the transport field's standard travellers, to set beside a verdict."""

from typing import NamedTuple

from routelearn.dynamics.model import Model
from routelearn.dynamics.rules.logit import Logit
from routelearn.errors import InputError, TargetMissed
from routelearn.linear.stability import linearised
from routelearn.simulation.simulate import is_small

# The middle of both ranges. Neither is known for most cities, so the verdict states them.
_SMOOTHING, _HABIT = 0.5, 0.5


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


def logit_threshold(model: Model) -> LogitThreshold | None:
    """For the game of `model`; None under tolls, or if its travellers are `Logit` already."""
    if model.tolls.name != "none" or any(
        member.declared.logit_equilibrium for member in model.members
    ):
        return None
    rule = Logit(_SMOOTHING, habit=_HABIT)
    if not is_small(model.game):
        # It takes a logit equilibrium for each scale tried. Hedge's eigenvalue is no stand-in: on
        # `city` it would give 2.6 times the true threshold.
        reason = (
            "On a network this large it takes a search of its own: `routelearn stability NETWORK "
            f"--rule logit --smoothing {_SMOOTHING} --habit {_HABIT}`."
        )
        return LogitThreshold(rule, None, reason)
    try:
        found = linearised(Model(model.game, rule, gap=model.gap), None).threshold
    except (InputError, TargetMissed) as error:
        return LogitThreshold(rule, None, f"It could not be decided. {error}")
    return LogitThreshold(rule, found.critical_rate, found.reason)
