"""Who learns: a part of every pair's travellers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from routelearn.dynamics.rule import Rule
from routelearn.dynamics.rules.hedge import Hedge
from routelearn.errors import InputError, require_non_negative

STARTS = ("free-flow", "uniform", "equilibrium", "settled", "random")

Start = Any
"""One of `STARTS`, or a share for each listed route; for a whole model also an earlier run."""


@dataclass(frozen=True, eq=False)
class Population:
    """Travellers who learn alike.

    Parameters
    ----------
    share
        Their part of every pair's trips. The shares of all populations add up to 1.
    rule
        How they learn.
    relative_rate
        They learn at this multiple of the run's rate. With 0 they keep the equilibrium's routes.
    start
        Where they begin, if not at the run's start.
    user_class
        The class that they belong to, if not all. The shares add up to 1 within each class.

    Examples
    --------
    >>> import routelearn as rl
    >>> mix = [rl.Population(0.5), rl.Population(0.5, relative_rate=0)]
    >>> round(rl.stability(rl.load("braess"), mix).critical_rate, 6)
    0.4
    """

    share: float
    rule: Rule = field(default_factory=Hedge)
    relative_rate: float = 1.0
    start: Start | None = None
    user_class: str | None = None

    def __post_init__(self) -> None:
        require_non_negative("A population's share", self.share)
        require_non_negative("A population's relative rate", self.relative_rate)
        if not isinstance(self.rule, Rule):
            raise InputError(f"{self.rule!r} is not a rule; give one such as Hedge().")
        self.rule.check()
        start_shares(self.start)
        if not self.relative_rate and str(self.start) not in ("None", "equilibrium"):
            raise InputError(
                "A population that never learns keeps the equilibrium's routes; give it no start."
            )


def start_shares(start: Start | None) -> np.ndarray | None:
    """The `start`, if it is given as shares. One that is neither that nor a name is refused."""
    if start is None or (isinstance(start, str) and start in STARTS):
        return None
    try:
        if not isinstance(start, str):
            return np.array(start, dtype=np.float64)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"The start is {start!r}; give one of {', '.join(STARTS)}, a share for each route, or "
        "for all populations together an earlier run."
    )
