"""What a certificate about a network holds. Every number in it is exact."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

CLAIMS = (
    "equilibrium-attracts",
    "equilibrium-repels",
    "periodic-orbit",
    "attracting-orbit",
    "chaos",
)
MOST_LINKS, MOST_ROUTES, MOST_DAYS = 150, 10_000, 20_000
MOST_WORK = 400_000_000
"""In days × routes × links, which the checker's time grows with."""


class Link(NamedTuple):
    """It costs `constant`, plus weight × (flow / `capacity`) ** power for each of its `terms`."""

    id: str
    constant: Fraction
    capacity: Fraction
    terms: tuple[tuple[Fraction, Fraction], ...]


class Pair(NamedTuple):
    """Its `trips`, and the positions of the links of each of its `routes`."""

    trips: Fraction
    routes: tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False, repr=False)
class Loop:
    """One claim, with a set for each day of a loop as its witness.

    Day k has the set {centres[k] + frames[k] (a, b): |a| ≤ 1, |b| ≤ 1}, where a has `unstable`
    entries. For chaos, the first `period` sets form a second loop, and `bound` is the entropy's.
    """

    name: str
    period: int
    unstable: int
    centres: np.ndarray
    frames: np.ndarray
    bound: Fraction = Fraction(0)


@dataclass(frozen=True, repr=False)
class NetworkCertificate:
    """Claims about the days of one game. `prove` makes one; it is evidence once `verify` agrees.

    Attributes
    ----------
    network, route_set
        What the game and its routes were called. The theorem is about the `links` and `pairs`.
    rule, rate, memory_loss
        "hedge" or "logit", and its settings. The memory loss of `Logit` is its smoothing.
    links, pairs, claims
        The game, and what is claimed of it.
    """

    network: str
    route_set: str
    rule: str
    rate: Fraction
    memory_loss: Fraction
    links: tuple[Link, ...]
    pairs: tuple[Pair, ...]
    claims: tuple[Loop, ...] = ()

    def __repr__(self) -> str:
        return f"<Certificate on {self.network}: {', '.join(loop.name for loop in self.claims)}>"

    @property
    def routes(self) -> int:
        """The number of routes."""
        return sum(len(pair.routes) for pair in self.pairs)

    @property
    def step_size(self) -> Fraction:
        """What a day adds to a score for each unit of cost."""
        return self.rate * (self.memory_loss if self.rule == "logit" else 1)
