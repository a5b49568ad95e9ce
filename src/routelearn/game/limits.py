"""The largest inputs that are accepted. Each is checked before the memory is asked for."""

from routelearn.errors import InputError

LIMITS = {
    "nodes": 5_000_000,
    "links": 10_000_000,
    "pairs": 50_000_000,
    "origins × links": 1_000_000_000,
    "listed routes": 2_000_000,
    "kept flows": 500_000_000,
}


def require_within_limit(what: str, count: float, remedy: str) -> None:
    """Refuse `count` of `what` (a key of `LIMITS`) if it is past the limit."""
    if count > LIMITS[what]:
        raise InputError(
            f"{count:,.0f} {what} are more than the limit of {LIMITS[what]:,}. {remedy}"
        )
