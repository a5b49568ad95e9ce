"""The manual's examples run as written, and what it names exists."""

import re
import shlex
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
def test_the_examples_run_and_print_what_is_shown(page, installed, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, printed = {"__name__": "example"}, ""
    for kind, title, text in blocks(page):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(compile(text, page.name, "exec"), names)
            printed = capsys.readouterr().out
        elif kind == "sh":
            commands = [shlex.split(line, comments=True) for line in text.splitlines()]
            printed = "".join(
                installed(*words[1:]).stdout for words in commands if words[:1] == ["routelearn"]
            )
        elif kind == "text":
            for shown in re.split(r"…|\n", text):
                assert " ".join(shown.split()) in " ".join(printed.split())


def test_every_option_that_the_manual_shows_is_run_by_the_installed_command():
    def options(text):
        return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))

    run = [text for page in PAGES for kind, _, text in blocks(page) if kind == "sh"]
    run += [(ROOT / "tests" / "cli" / "test_installed.py").read_text(encoding="utf-8")]
    shown = options("".join(page.read_text(encoding="utf-8") for page in PAGES))
    # These are Dask's.
    assert shown - options("".join(run)) <= {"--nthreads", "--nworkers"}


def test_the_tests_that_the_manual_names_exist():
    sources = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/*.py"))
    named = re.findall(r"`(test_\w+)…?`", (ROOT / "docs" / "papers.md").read_text(encoding="utf-8"))
    assert len(named) > 30
    assert [name for name in named if f"def {name}" not in sources] == []
