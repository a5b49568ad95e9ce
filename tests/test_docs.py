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
def test_the_examples_run_and_print_what_is_shown(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, printed = {"__name__": "example"}, ""
    for kind, title, text in blocks(page):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(compile(text, page.name, "exec"), names)
        elif kind == "sh":
            commands = [shlex.split(line, comments=True) for line in text.splitlines()]
            printed = "".join(
                cli(*words[1:]).stdout for words in commands if words[:1] == ["routelearn"]
            )
        elif kind == "text":
            for shown in re.split(r"…|\n", text):
                assert " ".join(shown.split()) in " ".join(printed.split())


def test_the_tests_that_the_manual_names_exist():
    sources = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/*.py"))
    named = re.findall(r"`(test_\w+)…?`", (ROOT / "docs" / "papers.md").read_text(encoding="utf-8"))
    assert len(named) > 30
    assert [name for name in named if f"def {name}" not in sources] == []
