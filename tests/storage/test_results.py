"""Stored results and checkpoints."""

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import routelearn as rl
from routelearn.simulation import runner
from routelearn.storage import checkpoint as checkpoint_module
from routelearn.storage.netcdf import save_dataset

SAMPLES = Path(__file__).parent / "stored"


class Stop(Exception):
    pass


def stopping(task, at):
    def listener(name, done, _total):
        if name == task and done >= at:
            raise Stop

    return rl.progress(listener)


@pytest.fixture
def every_day(monkeypatch):
    monkeypatch.setattr(runner, "_BLOCK_SECONDS", 0)
    monkeypatch.setattr(checkpoint_module, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoint_module, "_WORK_PER_WRITE", 0)


def test_plain_xarray_opens_a_run_with_the_users_ids(tmp_path):
    links = {"=north": ("é", "b", rl.polynomial(1, 1)), "south": ("é", "b", rl.polynomial(1, 2))}
    game = rl.RoutingGame.from_links(links, {("é", "b"): 1}, cost_unit="hour")
    run = rl.simulate(game, rate=1, days=30)
    rl.save(run, tmp_path / "run.nc")
    stored = xr.load_dataset(tmp_path / "run.nc")
    assert np.array_equal(stored.flow.sel(link="=north"), run.flows[:, 0])
    assert (stored.rate.units, stored.origin.item(), stored.period.item()) == ("1/hour", "é", 0)
    assert (stored.format_version, stored.fingerprint) == (3, game.fingerprint)
    assert json.loads(stored.settings)["rate"] == 1


def test_files_of_format_version_1_open_whole():
    game = rl.load("braess")
    fresh = {
        "run-1.nc": rl.simulate(game, rate=0.25, days=40).to_xarray(),
        "sweep-1.nc": rl.sweep(game, rate=[0.1, 0.25], days=200, keep=4),
    }
    for name, expected in fresh.items():
        stored = rl.open_dataset(SAMPLES / name)
        assert stored.fingerprint == game.fingerprint
        assert set(stored.variables) <= set(expected.variables)
        assert stored.flow.values == pytest.approx(expected.flow.values, rel=1e-6)


def test_a_checkpoint_of_format_version_1_resumes(tmp_path):
    (tmp_path / "run.nc.checkpoint").write_bytes((SAMPLES / "run-1.checkpoint").read_bytes())
    days = []
    with rl.Checkpoint(tmp_path / "run.nc", resume=True) as checkpoint:
        run = rl.simulate(
            rl.load("braess"),
            rate=0.25,
            days=40,
            checkpoint=checkpoint,
            on_day=lambda day, _: days.append(day),
        )
    assert days[0] == 29
    assert run.flows == pytest.approx(rl.open_dataset(SAMPLES / "run-1.nc").flow.values, rel=1e-9)


@pytest.mark.parametrize(
    ("name", "network", "rule", "options"),
    [
        ("rest", "city", None, {"rate": 1.2, "start": "equilibrium", "regret_by_pair": False}),
        ("tolled", "grid:3", None, {"rate": 2, "tolls": rl.StabilizingTolls(cap=1)}),
        ("growing", "grid:4", rl.FoReL("tsallis:0.5", optimism=1), {"routes": "growing"}),
        (
            "greedy",
            "grid:4",
            rl.Greedy(),
            {"travellers": 500, "schedule": "harmonic", "routes": "shortest:2"},
        ),
        ("rep", "braess", rl.REP(), {"rate": 0.01}),
    ],
)
def test_a_run_of_version_1_ends_where_that_version_ended(tmp_path, name, network, rule, options):
    shutil.copy(SAMPLES / f"{name}-1.checkpoint", tmp_path / "run.nc.checkpoint")
    options, days = {"rate": 2, "days": 36, "keep": 2} | options, []
    with rl.Checkpoint(tmp_path / "run.nc", resume=True) as kept:
        run = rl.simulate(
            rl.load(network), rule, checkpoint=kept, on_day=lambda n, _: days.append(n), **options
        )
    assert days[0] == 25
    expected = json.loads((SAMPLES / "last-flows-1.json").read_text())[name]
    assert run.flow == pytest.approx(expected, abs=1e-9 * max(expected))


def test_a_sweep_of_version_1_resumes(tmp_path):
    shutil.copy(SAMPLES / "sweep-1.checkpoint", tmp_path / "sweep.nc.checkpoint")
    game, options = rl.load("braess"), {"rate": [0.05, 0.1, 0.22, 0.25], "days": 200, "keep": 4}
    with rl.Checkpoint(tmp_path / "sweep.nc", resume=True) as kept:
        resumed = rl.sweep(game, checkpoint=kept, **options)
    assert resumed.outcome.values.tolist() == [["converged", "converged", "periodic", "periodic"]]
    # Version 1 kept no regret, which shows the points that were not run again.
    assert np.isnan(resumed.regret.values).tolist() == [[True, True, False, False]]


def test_files_of_format_version_2_open_resume_and_go_on(tmp_path):
    game, options = rl.load("braess"), {"rate": 0.25, "days": 40}
    shutil.copy(SAMPLES / "run-2.checkpoint", tmp_path / "run.nc.checkpoint")
    stored, days = rl.open_dataset(SAMPLES / "run-2.nc"), []
    with rl.Checkpoint(tmp_path / "run.nc", resume=True) as kept:
        run = rl.simulate(game, checkpoint=kept, on_day=lambda n, _: days.append(n), **options)
    assert days[0] == 26
    assert run.flows == pytest.approx(stored.flow.values, rel=1e-9)
    onward, whole = (
        rl.simulate(game, start=stored, **options),
        rl.simulate(game, rate=0.25, days=80),
    )
    assert onward.flow == pytest.approx(whole.flow, rel=1e-9)


@pytest.mark.parametrize(
    ("version", "first_day", "onward_flow"),
    [(2, 0, [10, 5.54e-12, 6.36e-8]), (3, 15, [10, 5.51e-12, 3.585e-12])],
)
def test_stored_runs_with_events_resume_and_go_on(tmp_path, version, first_day, onward_flow):
    """`onward_flow` is where the version that stored the run went on to."""
    roads = [(1, 2, rl.polynomial(time, 1)) for time in (1, 13, 15)]
    game, rule, days = rl.RoutingGame.from_links(roads, {(1, 2): 10}), rl.Hedge(habit=0.5), []
    options = {"rate": 0.05, "days": 60, "keep": 2, "changes": rl.Change("close", 1, None, 5, 24)}
    shutil.copy(SAMPLES / f"events-{version}.checkpoint", tmp_path / "run.nc.checkpoint")
    with rl.Checkpoint(tmp_path / "run.nc", resume=True) as kept:
        run = rl.simulate(
            game, rule, checkpoint=kept, on_day=lambda n, _: days.append(n), **options
        )
    # Version 2 kept no run without the event, so its days are played again.
    assert days[0] == first_day
    assert run.flows == pytest.approx(rl.simulate(game, rule, **options).flows, abs=1e-9)
    stored = rl.open_dataset(SAMPLES / f"events-{version}.nc")
    onward = rl.simulate(game, rule, rate=0.05, days=5, start=stored)
    assert onward.flow == pytest.approx(onward_flow, rel=1e-3, abs=0)


def test_a_later_format_is_refused(tmp_path):
    xr.Dataset(attrs={"format_version": 99}).to_netcdf(tmp_path / "new.nc", engine="h5netcdf")
    with pytest.raises(rl.InputError, match="version 99"):
        rl.open_dataset(tmp_path / "new.nc")


@pytest.mark.usefixtures("every_day")
@pytest.mark.parametrize("stop", [7, 26])
@pytest.mark.parametrize(
    ("rule", "options"),
    [
        (None, {"tolls": rl.StabilizingTolls(cap=1)}),
        (None, {"shares": True, "spectrum": 2, "routes": "shortest:2"}),
        (None, {"start": "random", "regret_by_pair": False, "keep": "all"}),
        (rl.FoReL("tsallis:0.5", optimism=1), {"routes": "growing"}),
        ([rl.Population(0.5), rl.Population(0.5, rl.Hedge(memory_loss=0.1))], {"noise": 0.1}),
        (rl.Greedy(), {"travellers": 500, "schedule": "harmonic", "routes": "shortest:2"}),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, rule, options, stop):
    game = rl.load("grid:4")

    def run(**more):
        return rl.simulate(game, rule, rate=2, days=36, **options, **more).to_xarray()

    with pytest.raises(Stop), stopping("Days", stop), rl.Checkpoint(tmp_path / "r.nc") as kept:
        run(checkpoint=kept)
    played = []
    with rl.Checkpoint(tmp_path / "r.nc", resume=True) as kept:
        resumed = run(checkpoint=kept, on_day=lambda day, _: played.append(day))
    assert played[0] == stop
    xr.testing.assert_identical(resumed, run())
    assert not list(tmp_path.iterdir())


def test_unfinished_work_is_neither_mixed_up_nor_overwritten(twins, tmp_path):
    path = tmp_path / "sweep.nc"
    with pytest.raises(Stop), stopping("Sweep", 1), rl.Checkpoint(path) as kept:
        rl.sweep(twins, rate=[1, 2], days=50, checkpoint=kept)
    before = kept.path.read_bytes()
    with pytest.raises(rl.InputError, match="unfinished work"):
        rl.Checkpoint(path)
    for game, days, cause in (
        (twins, 60, r"settings \(days"),
        (rl.load("pigou"), 50, "another network"),
    ):
        with pytest.raises(rl.InputError, match=cause), rl.Checkpoint(path, resume=True) as kept:
            rl.sweep(game, rate=[1, 2], days=days, checkpoint=kept)
    assert kept.path.read_bytes() == before


@pytest.mark.usefixtures("every_day")
@pytest.mark.parametrize("failing_write", range(1, 7))
def test_a_full_disk_loses_nothing(cli, tmp_path, monkeypatch, failing_write):
    path = tmp_path / "sweep.nc"
    command = "sweep", "two-links", "--range", 5, 20, "--steps", 20, "--days", 100, "--out"
    cli(*command, tmp_path / "whole.nc")
    cli(*command, path)
    earlier, writes, write = path.read_bytes(), [], Path.write_bytes

    def filling(file, content):
        writes.append(file)
        if len(writes) < failing_write:
            return write(file, content)
        write(file, content[:100])
        raise OSError(errno.ENOSPC, "full")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling)
        assert "No space left" in cli(*command, path, status=2).stderr
    assert path.read_bytes() == earlier
    cli(*command, path, "--resume")
    xr.testing.assert_identical(rl.open_dataset(path), rl.open_dataset(tmp_path / "whole.nc"))
    assert len(list(tmp_path.iterdir())) == 2


def stopped_run(path, game, rule=None):
    with pytest.raises(Stop), stopping("Days", 20), rl.Checkpoint(path) as kept:
        rl.simulate(game, rule, rate=1, days=36, checkpoint=kept)
    return kept.path


def resumed_run(path, game, rule=None):
    with rl.Checkpoint(path, resume=True) as kept:
        return rl.simulate(game, rule, rate=1, days=36, checkpoint=kept)


@pytest.mark.usefixtures("every_day")
def test_a_damaged_checkpoint_is_refused(tmp_path):
    game, path = rl.load("city"), tmp_path / "run.nc"
    whole = (file := stopped_run(path, game)).read_bytes()
    for start in range(0, len(whole), 4096):
        damaged = (whole[:start] + bytes(4096) + whole[start + 4096 :])[: len(whole)]
        if damaged != whole:
            file.write_bytes(damaged)
            with pytest.raises(rl.InputError, match="Cannot resume"):
                resumed_run(path, game)
            assert file.read_bytes() == damaged


@pytest.mark.usefixtures("every_day")
def test_a_missing_part_of_the_state_is_refused(tmp_path, twins):
    stored = rl.open_dataset(file := stopped_run(tmp_path / "run.nc", twins))
    for name in stored.data_vars:
        save_dataset(stored.drop_vars(name), file, "checkpoint")
        with pytest.raises(rl.InputError, match=name.split(".")[-1]):
            resumed_run(tmp_path / "run.nc", twins)


@pytest.mark.usefixtures("every_day")
def test_a_rules_private_settings_are_compared(tmp_path, twins):
    class Scaled(rl.Hedge):
        def __init__(self, factor):
            super().__init__()
            self._factor = factor

        def step(self, routes, state, today):
            return state + self._factor * today.rate * today.cost

    stopped_run(tmp_path / "run.nc", twins, Scaled(1))
    with pytest.raises(rl.InputError, match="other settings"):
        resumed_run(tmp_path / "run.nc", twins, Scaled(2))
    assert resumed_run(tmp_path / "run.nc", twins, Scaled(1)).days == 36


def test_two_runs_cannot_share_an_output(installed, tmp_path):
    with rl.Checkpoint(path := tmp_path / "run.nc"):
        second = installed("simulate", "braess", "--rate", 1, "--out", path, status=2)
    assert "Another run" in second.stderr
    assert not list(tmp_path.iterdir())
