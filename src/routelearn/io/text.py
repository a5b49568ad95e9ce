"""Text files, and the way their contents are quoted in messages."""

from collections.abc import Iterable
from pathlib import Path
from stat import S_ISREG

from routelearn.errors import InputError
from routelearn.game.limits import require_within_limit


def require_file(path: Path) -> None:
    """Refuse a `path` that is not a regular file."""
    try:
        mode = path.stat().st_mode
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"Cannot read {path}: {cause}. Check the name.") from None
    if not S_ISREG(mode):
        raise InputError(f"{path} is not a regular file. Give the name of a file.")


def read_text(path: Path) -> str:
    """The contents of a UTF-8 file, with every kind of line end turned into a line feed."""
    require_file(path)
    if path.suffix.lower() in (".xls", ".xlsx", ".ods"):
        raise InputError(f'{path} is a workbook. Save the sheet as "CSV UTF-8" and give that.')
    try:
        require_within_limit("bytes of text", path.stat().st_size, "Use a part of it.", path)
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text. Save the file with the encoding "
            'UTF-8 (in a spreadsheet: as "CSV UTF-8").'
        ) from None
    if not text or text.isspace():
        raise InputError(f"{path} is empty. Export or download it again.")
    return text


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
