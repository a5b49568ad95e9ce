"""The way in which messages quote what a file holds."""

from collections.abc import Iterable


def quoted(value: object) -> str:
    """`value` for a message: short, and with control characters spelt out."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Iterable[object], most: int = 12) -> str:
    """The first few of `values`, for a message."""
    names = [quoted(value) for value in values]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 link" or "2,000 links"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
