"""The first lines of a verdict: will it settle?"""

from routelearn.linear.stability import Stability
from routelearn.numerics.digits import percent
from routelearn.studies.swing import NEGLIGIBLE_COST

_FIND_OUT = (
    "To learn how strongly your own drivers react, give daily link counts to the command fit."
)


def answer(stability: Stability, reaction: str | None, extra_cost: float | None) -> list[str]:
    """Yes, no, or when.

    `reaction` says what drivers do at the critical rate. `extra_cost` is that of a run that does
    not settle: at the rate that was given, or else at twice the critical one.
    """
    cost = ""
    if extra_cost is not None:
        small = extra_cost < NEGLIGIBLE_COST
        cost = f"under {percent(NEGLIGIBLE_COST)}" if small else percent(extra_cost)
    if stability.rate is not None:
        swings = f" Its swings add {cost} to the cost of travel." * bool(cost)
        if stability.stable is None:
            return [f"For your rate that is undecided.{swings}"]
        if not stability.stable:
            return [
                f"No. At your rate, traffic does not return to rest after a small upset.{swings}"
            ]
        if cost:
            return [f"Only from near rest. Your run began elsewhere, and does not settle.{swings}"]
        return ["Yes. At your rate, traffic returns to rest after a small upset."]
    if stability.critical_rate is None:
        return [f"No threshold was found. {stability.reason}"]
    if stability.critical_rate == 0:
        return ["No. However gently drivers react, traffic leaves its rest after a small upset."]
    line = f"It settles after a small upset unless {reaction or 'drivers react too strongly'}."
    if cost:
        line += f" If they react twice as strongly, the swings add {cost} to the cost of travel."
    return [line, _FIND_OUT]
