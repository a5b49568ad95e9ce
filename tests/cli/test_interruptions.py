"""Real processes that are killed, and what starting one costs."""

import os
import signal
import subprocess
import sys
import time

import pytest
import xarray as xr

import routelearn as rl

ROUTELEARN = [sys.executable, "-m", "routelearn"]
COMMANDS = {
    "sweep": ("sweep grid:4 --range 1 12 --steps 64 --days 2000 --threads 2", "outcome"),
    "simulate": ("simulate grid:4 --rate 9 --days 30000", "days.day"),
    "events": ("simulate grid:4 --rate 9 --days 30000 --changes changes.csv", "days.day"),
}


def has_progress(path, variable):
    return path.exists() and bool(rl.open_dataset(path).get(variable, xr.DataArray(-1)).max() >= 0)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_stopped_process_resumes_to_the_same_numbers(cli, tmp_path, monkeypatch, name, stop):
    monkeypatch.chdir(tmp_path)
    rows = "3,close,,9,99", "8,close,,50,27000", "5,capacity,0.5,2000,"
    (tmp_path / "changes.csv").write_text(
        "link_id,change,value,first_day,last_day\n" + "\n".join(rows)
    )
    text, variable = COMMANDS[name]
    arguments, out, whole = text.split(), tmp_path / "out.nc", tmp_path / "whole.nc"
    cli(*arguments, "--out", whole, "--threads", 1)
    with subprocess.Popen(
        [*ROUTELEARN, *arguments, "--out", out], start_new_session=True, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None and not has_progress(tmp_path / "out.nc.checkpoint", variable):
            time.sleep(0.05)
        os.killpg(process.pid, stop)
        errors = process.communicate(timeout=60)[1].decode()
    assert process.returncode == (-stop if stop == signal.SIGKILL else 128 + stop)
    if stop != signal.SIGKILL:
        left = {path.name for path in tmp_path.iterdir()}
        assert left == {"changes.csv", "whole.nc", "out.nc.checkpoint"}
    assert "Traceback" not in errors
    assert not out.exists()
    cli(*arguments, "--out", out, "--resume")
    xr.testing.assert_identical(rl.open_dataset(out), rl.open_dataset(whole))


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "routelearn", "simulate", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    names = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "typer" in names
    assert not names & {"numba", "scipy", "matplotlib", "numpy", "pandas"}


def test_only_the_first_run_compiles_and_it_says_so(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [*ROUTELEARN, "simulate", "braess", "--rate", "0.1", "--days", "20"]
    first, second = (
        subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
        for _ in range(2)
    )
    assert "Compiling" in first.stderr
    assert (second.stderr, second.stdout) == ("", first.stdout)


def test_a_missing_extra_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "bokeh", None)
    assert "pip install bokeh" in cli("explore", status=2).stderr


def test_ctrl_c_inside_a_kernel_is_a_keyboard_interrupt():
    script = """
import os, signal, threading
import routelearn as rl
rl.simulate(rl.load("grid:4"), rate=1, days=9, start="equilibrium", regret_by_pair=False)
for attempt in range(12):
    game = rl.load("grid:40")
    try:
        threading.Timer(0.02 + 0.03 * attempt, os.kill, (os.getpid(), signal.SIGINT)).start()
        with rl.threads(1):
            rl.simulate(game, rate=0.01, days=10**6, start=("equilibrium", "uniform")[attempt % 2])
    except KeyboardInterrupt:
        print("stopped")
"""
    finished = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert (finished.returncode, finished.stdout.count("stopped")) == (0, 12), finished.stderr
