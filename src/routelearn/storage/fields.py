"""The fields of a certificate's JSON, none of which may be missing, unknown or of another type."""

from fractions import Fraction
from typing import Any

from routelearn.errors import InputError
from routelearn.symbolic.formula import parse_number


def exact(place: str, value: Any) -> Fraction:
    """The exact number that this text spells."""
    return parse_number(place, typed(place, value, str))


def typed(place: str, value: Any, kind: type) -> Any:
    """The `value`, if it is of that very `kind`."""
    if type(value) is not kind:
        expected = {str: "in quotes", int: "a whole number", list: "a list", dict: "an object"}
        raise InputError(f"{place} must be {expected[kind]}.")
    return value


def require_keys(place: str, fields: dict[str, Any], keys: list[str]) -> None:
    """Refuse any other `keys` than these."""
    for key in sorted(fields.keys() ^ set(keys)):
        raise InputError(
            f"{place} {'lacks' if key in keys else 'has an unknown'} key {key[:40]!r}."
        )
