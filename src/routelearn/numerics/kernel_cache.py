"""Where compiled kernels are kept.

Numba notices a change of a kernel's own file, but not of the kernels and constants that it takes
from other files. So the folder's name is a digest of every source that the module imports.
"""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numba
import platformdirs

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from (routelearn[\w.]*) import (?:\(([^)]*)|(.*))", re.MULTILINE)


@contextmanager
def cached_for(module: str) -> Iterator[bool]:
    """Point Numba at the folder for `module`'s kernels. Yields False if none can be written."""
    chosen = numba.config.CACHE_DIR
    folder = _folder(module, chosen)
    numba.config.CACHE_DIR = str(folder or "")
    try:
        yield folder is not None
    finally:
        numba.config.CACHE_DIR = chosen


@cache
def _folder(module: str, chosen: str) -> Path | None:
    sources = sorted(_sources(module, {}).items())
    if not sources:
        return None
    digest = hashlib.sha256(repr(sources).encode()).hexdigest()[:16]
    # Installations that share a place must not clear each other's kernels.
    own = hashlib.sha256(bytes(_PACKAGE)).hexdigest()[:8]
    places = [_PACKAGE / "__pycache__", platformdirs.user_cache_path("routelearn")]
    for place in [Path(chosen), *places] if chosen else places:
        folder = place / f"kernels-{own}" / module / digest
        with suppress(OSError):
            if not folder.exists():
                shutil.rmtree(folder.parent, ignore_errors=True)
                folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _sources(module: str, found: dict[str, str]) -> dict[str, str]:
    """Add to `found` the digests of `module` and of all that it imports from the package."""
    if module not in found and (read := _read(module)):
        found[module], imports = read
        for name in imports:
            _sources(name, found)
    return found


@cache
def _read(module: str) -> tuple[str, list[str]] | None:
    package, *parts = module.split(".")
    path = _PACKAGE.joinpath(*parts).with_suffix(".py")
    if package != _PACKAGE.name or not path.is_file():
        return None
    text = path.read_text(encoding="utf-8")
    imports = []
    for parent, wrapped, plain in _IMPORT.findall(text):
        imports.append(parent)
        if _PACKAGE.joinpath(*parent.split(".")[1:]).is_dir():
            imports += [f"{parent}.{name}" for name in re.findall(r"\w+", wrapped + plain)]
    return hashlib.sha256(text.encode()).hexdigest(), imports
