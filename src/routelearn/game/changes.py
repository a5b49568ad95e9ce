"""Changes to a game: closures, capacities, times, tolls and demand, for good or on some days."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from numbers import Real

from routelearn.errors import InputError, require_count, require_non_negative, require_positive
from routelearn.game.parts import GameParts

KINDS = ("close", "capacity", "time", "delay", "toll", "demand")
# A class cannot have a delay function of its own.
_FOR_ALL_CLASSES = ("capacity", "time")
_LATEST_DAY = 10**9
_MOST_NAMED = 5


@dataclass(frozen=True)
class Change:
    """One change. Without days it edits the network, and with days it is an event in a run.

    Parameters
    ----------
    kind
        "close"; "capacity" or "time", which multiply the link's; "delay" or "toll", which are
        added to its time or toll; or "demand", which multiplies all trips.
    link
        The link's id. A change of demand has none.
    value
        The factor, or the delay or toll in the unit of cost. A closure has none.
    first_day, last_day
        The days on which it holds, both included. A run begins with day 0. Without a last day it
        holds for good.
    place
        Where it came from, for error messages.
    user_class
        The one class that it holds for, if not all. Capacity and time are the same for all.

    Examples
    --------
    >>> import routelearn as rl
    >>> print(rl.Change("close", 5, first_day=30, last_day=89))
    link 5 closed on days 30 to 89
    >>> game = rl.load("braess").with_changes([rl.Change("close", 5)])
    >>> round(rl.user_equilibrium(game).total_cost / game.demand.total)
    65
    """

    kind: str
    link: Hashable | None = None
    value: float | None = None
    first_day: int | None = None
    last_day: int | None = None
    place: str = field(default="", compare=False, repr=False)
    user_class: str | None = None

    def __post_init__(self) -> None:
        try:
            self._check_what()
            self._check_when()
        except InputError as error:
            cause = str(error)
            raise InputError(
                f"{self.place}: {cause[0].lower()}{cause[1:]}" if self.place else cause
            ) from None

    def __str__(self) -> str:
        if not self.dated:
            return self.effect
        if self.last_day is None:
            return f"{self.effect} from day {self.first_day}"
        if self.last_day == self.first_day:
            return f"{self.effect} on day {self.first_day}"
        return f"{self.effect} on days {self.first_day} to {self.last_day}"

    @property
    def effect(self) -> str:
        """What it does, in words, without the days."""
        whom = f" for {self.user_class}" if self.user_class else ""
        if self.kind == "close":
            return f"link {self.link} closed{whom}"
        if self.kind in ("delay", "toll"):
            return f"{self.kind} {self.value:+g} on link {self.link}{whom}"
        of_link = "" if self.link is None else f" of link {self.link}"
        return f"{self.kind}{of_link} × {self.value:g}{whom}"

    @property
    def dated(self) -> bool:
        """Whether it is an event in a run, and not an edit of the network."""
        return self.first_day is not None

    @property
    def span(self) -> tuple[int, float]:
        """Its first day, and the day after its last."""
        return self.first_day or 0, math.inf if self.last_day is None else self.last_day + 1

    @property
    def where(self) -> str:
        """Its row, or else itself, to begin a message with."""
        return self.place or f"The change '{self}'"

    def holds_for(self, user_class: str | None) -> bool:
        """Whether travellers of that class feel it."""
        return self.user_class in (None, user_class)

    def _check_what(self) -> None:
        kind, value = self.kind, self.value
        if kind not in KINDS:
            raise InputError(f"The change is {kind!r}; give one of {', '.join(KINDS)}.")
        if kind == "demand" and self.link is not None:
            raise InputError("A change of demand multiplies all trips. Leave its link empty.")
        if kind != "demand" and (self.link is None or not isinstance(self.link, Hashable)):
            raise InputError(f"The change {kind!r} needs one link. Give its id.")
        if kind in _FOR_ALL_CLASSES and self.user_class is not None:
            raise InputError(
                f"A link's {kind} is the same for all classes. Leave the class empty, or slow one "
                "class down with the change 'delay'."
            )
        if kind == "close":
            if value is not None:
                raise InputError(
                    "A closure has no value. Leave it empty, or for part of a road give the "
                    "change 'capacity'."
                )
            return
        if not (isinstance(value, Real) and math.isfinite(value)):
            wanted = f"the {kind} to add" if kind in ("delay", "toll") else "a factor, such as 0.5"
            raise InputError(f"The change {kind!r} needs a finite value: {wanted}.")
        if kind == "capacity" and value == 0:
            raise InputError("A capacity of 0 lets nobody pass. Give the change 'close'.")
        if kind == "delay":
            require_non_negative("The delay", value)
        elif kind != "toll":
            require_positive(f"The factor on the {kind}", value)
        object.__setattr__(self, "value", float(value))

    def _check_when(self) -> None:
        if self.first_day is None and self.last_day is None:
            return
        first = require_count("The first day", self.first_day or 0, 0, _LATEST_DAY)
        object.__setattr__(self, "first_day", first)
        if self.last_day is not None:
            last = require_count("The last day", self.last_day, 0, _LATEST_DAY)
            object.__setattr__(self, "last_day", last)
            if last < first:
                raise InputError(
                    f"The last day, {last}, is before the first, {first}. Correct one of them."
                )


Changes = Change | Iterable[Change] | None


def checked(game: GameParts, changes: Changes) -> tuple[Change, ...]:
    """The `changes`, if all their links and classes exist and no two contradict each other."""
    network = game.network
    if changes is None or isinstance(changes, Change):
        changes = [changes] if changes else []
    listed = tuple(changes) if isinstance(changes, Iterable) else (changes,)
    if not all(isinstance(change, Change) for change in listed):
        raise InputError("Give a list of Change. read_changes(game, file) reads one from a table.")
    by_link: dict[Hashable, list[Change]] = {}
    for change in listed:
        if change.link is not None and change.link not in network.link_index:
            raise InputError(
                f"{change.where}: the network has no link {change.link!r}; its ids look like "
                f"{network.link_ids[0]!r}."
            )
        if change.user_class is not None:
            try:
                game.class_index(change.user_class)
            except InputError as error:
                raise InputError(f"{change.where}: t{str(error)[1:]}") from None
        by_link.setdefault(change.link, []).append(change)
    for on_link in by_link.values():
        for earlier, later in combinations(on_link, 2):
            if cause := _contradiction(earlier, later) or _contradiction(later, earlier):
                other = f" in {earlier.place}" if earlier.place else ""
                raise InputError(
                    f"{later.where} contradicts '{earlier}'{other}: {cause}. Remove one of the "
                    "two, or change their days."
                )
    return listed


def refuse_dated(changes: Sequence[Change]) -> None:
    """Refuse events where there are no days for them to happen on."""
    for change in (change for change in changes if change.dated):
        raise InputError(
            f"{change.where} has days, so it is an event in a run, which simulate follows. "
            "Leave its days out to edit the network."
        )


def in_force(changes: Sequence[Change]) -> dict[int, tuple[Change, ...]]:
    """For day 0 and each day on which some change begins or ends: those that then hold."""
    days = sorted({0, *(day for change in changes for day in change.span)} - {math.inf})
    return {
        int(day): tuple(change for change in changes if change.span[0] <= day < change.span[1])
        for day in days
    }


def demand_factor(changes: Sequence[Change], user_class: str | None = None) -> float:
    """What these `changes` multiply the trips of that class by, or those of everybody."""
    of_demand = (
        change for change in changes if change.kind == "demand" and change.holds_for(user_class)
    )
    return math.prod(change.value or 1.0 for change in of_demand)


def in_words(changes: Sequence[Change]) -> str:
    """What the first few `changes` do."""
    more = f"; and {len(changes) - _MOST_NAMED:,} more" if len(changes) > _MOST_NAMED else ""
    return "; ".join(change.effect for change in changes[:_MOST_NAMED]) + more


def _contradiction(one: Change, other: Change) -> str | None:
    (first, stop), (other_first, other_stop) = one.span, other.span
    if one.kind == "close":
        hidden = first <= other_first and other_stop <= stop and other.kind != "close"
        hidden &= (other.dated or not one.dated) and one.holds_for(other.user_class)
        return "the link is closed on all the days of the other change" if hidden else None
    # An event acts on the edited network, so it may come on top of an edit of its own kind.
    alike = (one.kind, one.dated, one.user_class) == (other.kind, other.dated, other.user_class)
    if alike and first <= other_first < stop:
        return f"both set the {one.kind} on the same days"
    return None
