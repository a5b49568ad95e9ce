"""The measuring scripts that the manual shows still run. No time is judged here."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def printed(script, *arguments):
    command = [sys.executable, "-X", "utf8", BENCHMARKS / script, *arguments]
    return subprocess.check_output(command, encoding="utf-8").splitlines()


def first_cells(lines):
    return [line.split("|")[1].strip() for line in lines if line.startswith("| ")][1:]


def test_the_region_is_measured_by_stages(data):
    folder = data / "tntp" / "SiouxFalls"
    lines = printed("region.py", folder / "SiouxFalls_net.tntp", folder / "SiouxFalls_trips.tntp")
    stages = ["Equilibrium to 1e-12", "Critical rate, after it", "All of `analyze`"]
    assert first_cells(lines) == stages
    assert lines[-1].endswith("Outcomes: converged, periodic, chaotic.")


def test_the_survey_measures_the_work_that_is_named(data):
    lines = printed("survey.py", data, "skims", "read_")
    assert first_cells(lines) == ["skims", "read_flows", "read_tolls", "read_counts"]
    assert "nan" not in "".join(lines)


def test_the_study_of_the_fit_counts_its_trials(data):
    lines = printed("fit_accuracy.py", data, "2", "0", "no learning, town")
    assert lines[-1].startswith("| no learning, town | 2 | 0 |")


def test_the_tutorials_steps_are_taken_from_their_page(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from release import steps_of

    *commands, program = steps_of(BENCHMARKS.parent / "docs" / "tutorial-modeller.md", tmp_path)
    assert commands[0][:4] == ["-m", "routelearn", "analyze", "links.csv"]
    assert program[1].startswith("import routelearn")
    assert (tmp_path / "links.csv").read_text().startswith("link_id")
