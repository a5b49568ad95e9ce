"""Compiled kernels never outlive the sources that they were made from."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import routelearn as rl

CALLEE = """
from routelearn.numerics.compiled import kernel

@kernel
def answer():
    return {}
"""
CALLER = """
from routelearn.callee import answer
from routelearn.numerics.compiled import kernel

@kernel
def ask():
    return answer()
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with a kernel that calls one in another file."""
    folder = tmp_path / "routelearn"
    shutil.copytree(Path(rl.__file__).parent, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "callee.py").write_text(CALLEE.format(1))
    (folder / "caller.py").write_text(CALLER)
    return folder


def ask(package, **environment):
    environment |= {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", "from routelearn.caller import ask; print(ask())"]
    return int(subprocess.check_output(command, env=os.environ | environment))


def test_an_upgraded_callee_is_compiled_anew(package):
    assert ask(package, NUMBA_CACHE_DIR="") == 1
    assert list(package.rglob("*.nbi"))
    (package / "callee.py").write_text(CALLEE.format(2))
    assert ask(package, NUMBA_CACHE_DIR="") == 2


def test_no_folder_need_be_writable(package):
    # Nobody, not even root, can make a folder inside a file.
    (file := package / "__pycache__").touch()
    assert ask(package, NUMBA_CACHE_DIR=str(file), XDG_CACHE_HOME=str(file), HOME=str(file)) == 1
    assert not list(package.rglob("*.nbi"))


def test_a_damaged_cache_is_passed_over(package):
    assert ask(package, NUMBA_CACHE_DIR="") == 1
    for file in package.rglob("*.nb[ic]"):
        file.write_bytes(file.read_bytes()[:40])
    assert ask(package, NUMBA_CACHE_DIR="") == 1


def test_a_kernel_that_cannot_be_stored_still_runs(package):
    assert ask(package, NUMBA_CACHE_DIR="") == 1
    for file in list(package.rglob("*.nb[ic]")):
        file.unlink()
        file.mkdir()
    assert ask(package, NUMBA_CACHE_DIR="") == 1


def test_paths_fit_windows_limit_under_the_store_python():
    rl.analyze(rl.load("city"), days=10)
    package = Path(rl.__file__).parent
    place = Path(os.environ.get("NUMBA_CACHE_DIR") or package / "__pycache__")
    longest = max(len(str(file.relative_to(place))) for file in place.rglob("*.nbc"))
    installed = (
        r"C:\Users\firstname.lastname\AppData\Local\Packages"
        r"\PythonSoftwareFoundation.Python.3.11_qbz5n2kfra8p0\LocalCache\local-packages"
        r"\Python311\site-packages\routelearn\__pycache__/"
    )
    while_written = ".tmp.0123456789abcdef"
    assert len(installed) + longest + len(while_written) <= 259
