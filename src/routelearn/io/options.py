"""The options of `load` that only some sources have a use for. None may go unheard."""

from typing import Any

from routelearn.errors import InputError

_MEANING = {
    "time_unit": "is the unit of a file's times, and this game has been read already",
    "length_unit": "is for a table or graph in which times follow from lengths and speeds",
    "speed_unit": "is for a table or graph with a column of speeds in no fixed unit",
    "capacity_per": "is for a table or graph whose column 'capacity' is used, which this is not",
    "delay": "is for links with a time and a capacity, whose table names no delay function",
    "nodes": "goes with a file, a table or a graph of links, and this game has been read already",
    "matrix": "chooses within an OMX file, given with --demand",
    "lookup": "chooses within an OMX file, given with --demand",
}


class Chosen:
    """What the user has chosen. A reader takes an option where it acts on it."""

    def __init__(self, **options: Any) -> None:
        self._given = {name: value for name, value in options.items() if value is not None}
        self._taken: set[str] = set()

    def take(self, name: str) -> Any:
        """The option's value, or None if it was not given."""
        self._taken.add(name)
        return self._given.get(name)

    def require_taken(self, source: str) -> None:
        """Refuse an option that had no effect on `source`."""
        for name in (name for name in self._given if name not in self._taken):
            raise InputError(
                f"--{name.replace('_', '-')} has no effect on {source}: it {_MEANING[name]}. "
                "Leave it out."
            )
