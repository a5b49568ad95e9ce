"""Units of time, length and speed, and the ways in which people spell them."""

from typing import Literal
from unicodedata import normalize

from routelearn.errors import InputError
from routelearn.io.wording import quoted

Quantity = Literal["time", "length", "speed"]

# Each unit's size in seconds, metres or metres per second, and its other spellings.
_UNITS: dict[Quantity, dict[str, tuple[float, str]]] = {
    "time": {
        "second": (1.0, "s sec secs seconds"),
        "minute": (60.0, "min mins minutes"),
        "hour": (3600.0, "h hr hrs hours"),
    },
    "length": {
        "metre": (1.0, "m meter meters metres"),
        "kilometre": (1000.0, "km kilometer kilometers kilometres"),
        "foot": (0.3048, "ft feet"),
        "mile": (1609.344, "mi miles"),
    },
    "speed": {
        "km/h": (1 / 3.6, "kmh kph kmph km/hr kilometer/hour kilometers/hour kilometres/hour"),
        "mph": (0.44704, "mi/h mi/hr mile/hour miles/hour"),
        "m/s": (1.0, "mps meter/second meters/second metres/second"),
        "ft/s": (0.3048, "fps feet/second"),
        "knot": (1852 / 3600, "kn knots"),
    },
}

SIZE = {name: size for units in _UNITS.values() for name, (size, _) in units.items()}
"""Each unit in seconds, metres or metres per second."""

LENGTH_UNITS = tuple(_UNITS["length"])


def unit_named(quantity: Quantity, spelling: str | None, source: str) -> str | None:
    """The unit of `quantity` that `source` spells so, or None if it gives none."""
    if not spelling:
        return None
    text = normalize("NFKC", spelling).strip(" .").lower().replace(" per ", "/").replace(" ", "")
    for name, (_, others) in _UNITS[quantity].items():
        if text == name or text in others.split():
            return name
    raise InputError(
        f"{source}: {quoted(spelling)} is not a known unit of {quantity}. "
        f"Use one of {', '.join(_UNITS[quantity])}."
    )


def is_unit(text: str) -> bool:
    """Whether `text` passes for a unit, of any quantity that tables of ours hold."""
    spellings = (
        f"{name} {others}" for units in _UNITS.values() for name, (_, others) in units.items()
    )
    known = " ".join([*spellings, "veh vehicles vph pcu trips deg degrees"]).split()
    return text.lower().partition("/")[0].strip() in known
