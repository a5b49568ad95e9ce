"""Where compiled kernels are kept.

Numba notices a change of a kernel's own file, but not of the kernels and constants that it takes
from other files. So the folder's name is a digest of every source that the module imports.
"""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from (routelearn[\w.]*) import (?:\(([^)]*)|(.*))", re.MULTILINE)


class KernelCache(caching.NullCache):
    """The cache of a `function` that belongs to `module`, for a dispatcher's ``_cache``.

    A kernel that cannot be stored or loaded is compiled again, whatever the cause.
    """

    def __init__(self, function: Callable[..., Any], module: str) -> None:
        self._function, self._module = function, module

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return self._files().load_overload(sig, target_context)
        except Exception:
            with suppress(Exception):
                self._files().flush()  # A damaged index would also keep the new kernel out.
            return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        with suppress(Exception):
            self._files().save_overload(sig, cres)

    def _files(self) -> Any:
        if (folder := _folder(self._module, numba.config.CACHE_DIR)) is None:
            return caching.NullCache()

        class Locator(caching._SourceFileBackedLocatorMixin, caching._CacheLocator):
            """Numba's own folders have names of 50 characters, and Windows allows 259 in all."""

            def __init__(self, function: Any, file: str) -> None:
                self._py_file, self._lineno = file, function.__code__.co_firstlineno

            def get_cache_path(self) -> str:
                return str(folder)

        class Implementation(caching.CompileResultCacheImpl):
            _locator_classes = (Locator,)

            def get_filename_base(self, fullname: str, abiflags: str) -> str:
                return _short_digest(super().get_filename_base(fullname, abiflags))

        class Files(caching.Cache):
            _impl_class = Implementation

        return Files(self._function)


@cache
def _folder(module: str, chosen: str) -> Path | None:
    sources = sorted(_sources(module, {}).items())
    if not sources:
        return None
    # Installations that share a place must not clear each other's kernels.
    owner, version = _short_digest((_PACKAGE, module)), _short_digest(sources)
    places = [_PACKAGE / "__pycache__", platformdirs.user_cache_path("routelearn")]
    for place in [Path(chosen), *places] if chosen else places:
        folder = place / owner / version
        with suppress(OSError):
            if not folder.exists():
                shutil.rmtree(folder.parent, ignore_errors=True)
                folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _short_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]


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
