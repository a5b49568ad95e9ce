"""Who learns: a part of every pair's travellers."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from routelearn.dynamics.rule import Rule
from routelearn.dynamics.rules.hedge import Hedge
from routelearn.errors import InputError, require_positive

STARTS = ("free-flow", "uniform", "equilibrium", "random")

Start = str | ArrayLike
"""One of `STARTS`, or a share for each listed route."""


@dataclass(frozen=True, eq=False)
class Population:
    """Travellers who learn alike.

    Parameters
    ----------
    share
        Their part of every pair's trips. The shares of all populations add up to 1.
    relative_rate
        They learn at this multiple of the run's rate.
    start
        Where they begin, if not at the run's start.
    """

    share: float
    rule: Rule = field(default_factory=Hedge)
    relative_rate: float = 1.0
    start: Start | None = None

    def __post_init__(self) -> None:
        require_positive("A population's share", self.share)
        require_positive("A population's relative rate", self.relative_rate)
        if not isinstance(self.rule, Rule):
            raise InputError(f"{self.rule!r} is not a rule; give one such as Hedge().")
        if isinstance(self.start, str) and self.start not in STARTS:
            raise InputError(f"The start is {self.start!r}; give one of {', '.join(STARTS)}.")

    @property
    def start_shares(self) -> np.ndarray | None:
        """The start, if it is given as shares."""
        named = self.start is None or isinstance(self.start, str)
        return None if named else np.array(self.start, dtype=np.float64)
