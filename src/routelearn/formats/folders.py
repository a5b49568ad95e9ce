"""Find the files that belong together, whatever their letter case."""

import re
from pathlib import Path

from routelearn.errors import InputError


def files_named(folder: Path, pattern: str) -> list[Path]:
    """The visible files in `folder` whose whole name matches the regular expression `pattern`."""
    try:
        files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from error
    return [path for path in files if re.fullmatch(pattern, path.name, re.I) and path.is_file()]


def only_file(folder: Path, pattern: str) -> Path | None:
    """The file in `folder` that matches `pattern`, if there is exactly one."""
    files = files_named(folder, pattern)
    return files[0] if len(files) == 1 else None
