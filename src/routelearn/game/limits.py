"""The largest inputs that are accepted. Each is checked before the memory is asked for."""

from routelearn.errors import InputError

LIMITS = {
    "nodes": 5_000_000,
    "links": 10_000_000,
    "classes": 1_000,
    "turns": 2_000_000,
    "interactions": 2_000_000,
    "pairs": 50_000_000,
    "origins × links": 1_000_000_000,
    "matrix cells": 2_500_000_000,
    "changes": 10_000,
    "skim cells": 400_000_000,
    "counts": 50_000_000,
    "bytes of text": 2_000_000_000,
    "listed routes": 2_000_000,
    "kept flows": 500_000_000,
}


def require_within_limit(what: str, count: float, remedy: str, source: object = None) -> None:
    """Refuse `count` of `what` (a key of `LIMITS`), found in `source`, if it is past the limit."""
    if count > LIMITS[what]:
        place = "" if source is None else f"{source}: "
        raise InputError(
            f"{place}{count:,.0f} {what} are more than the limit of {LIMITS[what]:,}. {remedy}"
        )
