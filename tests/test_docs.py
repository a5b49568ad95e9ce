"""The manual's examples run as written, and what it names exists."""

import os
import re
import subprocess
import sysconfig
from itertools import pairwise
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if {"python", "sh"} & {kind for kind, *_ in blocks(page)}],
    ids=lambda page: page.name,
)
def test_the_examples_run_and_print_what_is_shown(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for (kind, title, text), (next_kind, _, shown) in pairwise([*blocks(page), ("", "", "")]):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(compile(text, page.name, "exec"), names)
            assert next_kind == "text", f"The page does not show what this prints:\n{text}"
            assert capsys.readouterr().out.split() == shown.split()
        elif kind == "sh":
            printed = shell(text.replace("pip install .\n", ""))
            if next_kind == "text":
                assert_holds_in_order(printed, re.split(r"…|\n", shown))


def shell(script):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    finished = subprocess.run(
        ["bash", "-ec", script],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PATH": path, "PYTHONIOENCODING": "utf-8"},
        check=False,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def assert_holds_in_order(printed, excerpts):
    """A command prints more than a page shows of it."""
    rest = " ".join(printed.split())
    for excerpt in (" ".join(own.split()) for own in excerpts):
        assert excerpt in rest
        rest = rest[rest.index(excerpt) + len(excerpt) :]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_all_that_is_shown_as_output_follows_an_example(page):
    kinds = pairwise(["", *(kind for kind, *_ in blocks(page))])
    assert {before for before, kind in kinds if kind == "text"} <= {"python", "sh"}


def test_every_option_that_the_manual_shows_is_run_by_the_installed_command():
    def options(text):
        return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))

    run = [text for page in PAGES for kind, _, text in blocks(page) if kind == "sh"]
    run += [(ROOT / "tests" / "cli" / "test_installed.py").read_text(encoding="utf-8")]
    shown = options("".join(page.read_text(encoding="utf-8") for page in PAGES))
    # These are Dask's and SUMO's.
    assert shown - options("".join(run)) <= {
        "--nthreads",
        "--nworkers",
        "--weight-memory",
        "--convergence-steps",
    }


def test_the_tests_that_the_manual_names_exist():
    sources = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/*.py"))
    named = re.findall(r"`(test_\w+)…?`", (ROOT / "docs" / "papers.md").read_text(encoding="utf-8"))
    assert len(named) > 30
    assert [name for name in named if f"def {name}" not in sources] == []


def test_the_files_of_tests_that_the_manual_names_exist():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    named = set(re.findall(r"`([\w/]*test_\w+\.py)`", manual))
    files = list(ROOT.glob("tests/**/*.py"))
    assert [name for name in named if not any(file.match(name) for file in files)] == []
