import os
import signal

import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import routelearn as rl
from routelearn.runtime import executors as workers


def test_sioux_falls_doubles_where_predicted(sioux_falls):
    multiples = np.array([0.5, 0.95, 1.05, 1.3, 2, 3])
    line = rl.sweep(sioux_falls, rate=0.0986164789 * multiples, days=6000).squeeze()
    assert line.outcome.values.tolist() == ["converged"] * 2 + ["periodic"] * 2 + ["chaotic"] * 2
    assert line.period.values.tolist() == [0, 0, 2, 2, 0, 0]
    assert line.lyapunov.values[-2:] == pytest.approx([0.248, 0.417], abs=0.02)
    assert line.critical_rate.values == pytest.approx(0.0986164789, rel=1e-5)
    assert line.link.values.tolist() == [44, 41, 40]
    assert (np.diff(line.cost_ratio.values[1:]) > 0).all()


def test_on_two_links_the_sweep_is_the_interval_map():
    a = np.array([5.0, 10, 15, 17.5])
    line = rl.sweep(rl.load("two-links"), rate=a, start=[0.3, 0.7], links=[1], days=1000).squeeze()
    for flow, own in zip(line.flow.values, a, strict=True):
        orbit = rl.twolink.orbit(rl.twolink.TwoLinkMap("shannon", own, 0.61), 0.3, 999)
        assert flow == pytest.approx(orbit.shares[-64:], abs=1e-9)


def test_on_two_links_demand_and_rate_count_as_their_product():
    grid = rl.sweep(rl.load("two-links"), rate=[3, 6], demand_scale=[1, 2, 5], days=2000)
    assert grid.outcome.values.tolist() == [
        ["converged", "converged"],
        ["converged", "periodic"],
        ["periodic", "chaotic"],
    ]
    assert (grid.critical_rate * grid.demand_scale).values == pytest.approx(2 / (0.61 * 0.39))


def test_the_two_attractors_of_the_log_barrier():
    found = rl.attractors(rl.load("two-links"), rl.FoReL("log-barrier"), rate=94, starts=20)
    expected = rl.twolink.attractors(rl.twolink.TwoLinkMap("log-barrier", 94, 0.61))
    assert len(found) == len(expected) == 2
    assert {group.period for group in found} == {own.period for own in expected}
    assert sum(group.share for group in found) == pytest.approx(1)


def test_a_point_that_fails_does_not_stop_the_rest(twins):
    line = rl.sweep(twins, rl.REP(), rate=[1, 50, 2], start=[0.3, 0.7], days=200).squeeze()
    assert line.outcome.values.tolist() == ["converged", "failed", "converged"]
    assert "share negative" in line.reason.values[1]


def test_local_processes_give_the_serial_numbers(town, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_PROCESSES", 0)
    results = []
    for count in (1, 3):
        with rl.threads(count):
            results.append(
                rl.sweep(town, rate=np.linspace(0.3, 3, 6), demand_scale=[1, 2], days=200)
            )
    xr.testing.assert_identical(*results)


def test_a_killed_dask_worker_changes_nothing(town):
    arguments = {"rate": np.linspace(0.3, 3, 200), "days": 20_000}
    killed = []
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        victim = min(client.run(os.getpid).values())

        def kill_one(task, done, _total):
            if task == "Sweep" and done >= 16 and not killed:
                os.kill(victim, signal.SIGKILL)
                killed.append(victim)

        with rl.progress(kill_one):
            remote = rl.sweep(town, client=client, **arguments)
    assert killed
    with rl.threads(1):
        xr.testing.assert_identical(remote, rl.sweep(town, **arguments))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate": [1, 0]}, "rate is 0"),
        ({"rate": []}, "points is 0"),
        ({"rate": np.ones(2000), "demand_scale": np.ones(2000)}, "points is 4000000"),
        ({"rate": 1, "routes": "none"}, "route set"),
    ],
)
def test_bad_sweeps_are_refused(twins, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.sweep(twins, **options)
