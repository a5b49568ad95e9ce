"""Write a file whole or not at all, and never over an input."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from routelearn.errors import InputError

_inputs: ContextVar[list[Path] | None] = ContextVar("inputs", default=None)


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Within the block, no file that has been named to `note_input` is written over."""
    token = _inputs.set(_inputs.get() or [])
    try:
        yield
    finally:
        _inputs.reset(token)


def note_input(path: str | Path) -> None:
    """Say that this file is being read."""
    if (inputs := _inputs.get()) is not None:
        inputs.append(Path(path))


@contextmanager
def written_whole(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that replaces `path` if the block succeeds."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not a regular file; give the name of a file to write.")
    if target.exists() and any(
        path.exists() and target.samefile(path) for path in _inputs.get() or ()
    ):
        raise InputError(f"{path} is also an input of this command. Choose another name.")
    scratch = target.with_name(f".{target.stem}-{secrets.token_hex(4)}{target.suffix}")
    missing = [folder for folder in target.parents if not os.path.lexists(folder)]
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
            # Folders that were made for nothing go again; the others are not empty.
            with suppress(OSError):
                for folder in missing:
                    folder.rmdir()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Cannot write {path}: {cause}. Choose another place.") from error


def require_ending(path: str | Path, *suffixes: str) -> None:
    """Refuse a name that would hide what the file is, or overwrite a file of another kind."""
    if Path(path).suffix.lower() not in suffixes:
        choices = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
        raise InputError(f"{path}: the name must end in {choices}.")


def require_writable(path: str | Path, *suffixes: str) -> None:
    """Refuse a place that cannot be written, before long work, by a trial that changes nothing.

    If there are `suffixes`, the name must have one.
    """
    if suffixes:
        require_ending(path, *suffixes)
    with suppress(_TrialOver), written_whole(path) as scratch:
        scratch.touch()
        raise _TrialOver


class _TrialOver(Exception):
    pass
