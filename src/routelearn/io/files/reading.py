"""One reading of some files: how the user says to read them, and which ones were read."""

import codecs
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from stat import S_ISREG

from routelearn.errors import InputError
from routelearn.game.limits import require_within_limit
from routelearn.io.files.kinds import refuse_other_kinds
from routelearn.io.wording import listed, quoted
from routelearn.runtime.atomic import note_input

ColumnNames = Mapping[str, str | Sequence[str] | None]
"""``{ours: theirs}``. A list gives a name for each of several tables; None says there is none."""

_current: ContextVar["Reading | None"] = ContextVar("reading", default=None)


class Reading:
    """Every file is opened through this, so `files` is complete.

    Attributes
    ----------
    columns
        The user's ``(ours, theirs)``. A table that follows one adds it to `followed`.
    roles
        Our names for the columns of the tables read so far.
    """

    def __init__(self, columns: ColumnNames | None = None, encoding: str | None = None) -> None:
        self.columns = _pairs({} if columns is None else columns)
        self.encoding = encoding
        self.followed: set[tuple[str, str]] = set()
        self.roles: dict[str, None] = {}
        self.files: dict[Path, None] = {}
        self._codec = _codec(encoding or "utf-8")
        self._last_text: tuple[Path, str] | None = None

    def file(self, path: Path) -> Path:
        """`path`, for a library to open. What is no regular file of some size is refused."""
        try:
            status = path.stat()
            if S_ISREG(status.st_mode):
                path.open("rb").close()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"Cannot read {path}: {cause}. Check the name.") from None
        if not S_ISREG(status.st_mode):
            raise InputError(f"{path} is not a regular file. Give the name of a file.")
        if not status.st_size:
            raise InputError(f"{path} is empty. Export or download it again.")
        self.files[path] = None
        note_input(path)
        return path

    def text(self, path: Path) -> str:
        """The contents of a text file, with every kind of line end turned into a line feed."""
        if self._last_text and self._last_text[0] == path:
            return self._last_text[1]
        refuse_other_kinds(self.file(path))
        require_within_limit("bytes of text", path.stat().st_size, "Use a part of it.", path)
        try:
            text = path.read_text(encoding=self._codec)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except UnicodeError as error:
            line = getattr(error, "object", b"").count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(
                f"{path}, line {line}: this is not {self.encoding or 'UTF-8'} text. Name the "
                "file's encoding, as in --encoding cp1252 or --encoding utf-16, or save all "
                'files as UTF-8 (in a spreadsheet: as "CSV UTF-8").'
            ) from None
        if not text or text.isspace():
            raise InputError(f"{path} is empty. Export or download it again.")
        if "\0" in text[:4]:
            raise InputError(
                f"{path} is not {self.encoding or 'UTF-8'} text. If it is text, name its "
                "encoding, as in --encoding utf-16-le."
            )
        self._last_text = path, text
        return text

    def require_followed(self) -> None:
        """Refuse the options that no file had a use for."""
        for ours, theirs in (pair for pair in self.columns if pair not in self.followed):
            cause = (
                "no table is read"
                if not self.roles
                else f"no table that takes {ours} has a column {quoted(theirs)}"
                if ours in self.roles
                else f"{quoted(ours)} is none of our names, which are {listed(self.roles, 50)}"
            )
            raise InputError(f"--column {ours}={theirs}: {cause}. Correct it, or leave it out.")
        if self.encoding and self._last_text is None:
            raise InputError("--encoding is for CSV and TNTP files; none is read. Leave it out.")


@contextmanager
def reading(columns: ColumnNames | None = None, encoding: str | None = None) -> Iterator[Reading]:
    """Read files under these options, each of which some file must then have followed.

    A block without other options joins the block around it. That is how a command's
    options reach its network and its counts or tolls alike.
    """
    around = _current.get()
    settings = Reading(columns, encoding)
    options = settings.columns, settings.encoding
    if around is not None and options in (([], None), (around.columns, around.encoding)):
        yield around
        return
    token = _current.set(settings)
    try:
        yield settings
    finally:
        _current.reset(token)
    settings.require_followed()


def report(notes: Sequence[str]) -> None:
    """Log the notes on a table that belongs to no game's summary."""
    for note in notes:
        logging.getLogger("routelearn").warning(note)


def _pairs(columns: ColumnNames) -> list[tuple[str, str]]:
    if not isinstance(columns, Mapping):
        raise InputError("Give the columns as {ours: theirs}, such as {'capacity': 'CAP_AM'}.")
    return [
        (str(ours).strip(), "" if name is None else str(name).strip())
        for ours, theirs in columns.items()
        for name in (theirs if isinstance(theirs, list | tuple) else [theirs])
    ]


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"--encoding: {quoted(encoding)} is not a known encoding. Use a name such as utf-8, "
            "utf-16, cp1252 or gbk."
        ) from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
