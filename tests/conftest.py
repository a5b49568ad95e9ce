import functools
import json
import os
import signal
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

import routelearn as rl
from routelearn.cli.main import app

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def unavailable():
    """Skip for want of something optional, except in CI, where everything must be there."""
    return pytest.fail if os.environ.get("ROUTELEARN_NO_SKIPS") else pytest.skip


@pytest.fixture(scope="session")
def data(unavailable):
    """The folder of real networks."""
    folder = os.environ.get("ROUTELEARN_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("ROUTELEARN_DATA names no folder of real networks")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run the command line in this process, and check its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def installed():
    """Run the installed command as a process of its own, and check its exit status."""

    def run(*arguments, status=0, encoding="utf-8", **environment):
        finished = subprocess.run(
            [Path(sysconfig.get_path("scripts")) / "routelearn", *map(str, arguments)],
            capture_output=True,
            encoding=encoding,
            env=os.environ | {"PYTHONIOENCODING": encoding} | environment,
            check=False,
        )
        assert finished.returncode == status, finished.stderr
        return finished

    return run


@pytest.fixture(scope="session")
def cli_json(cli):
    return lambda *arguments, **options: json.loads(cli(*arguments, "--json", **options).stdout)


@pytest.fixture(scope="session")
def real(data):
    """Load a real network by name, once."""
    return functools.cache(lambda name: rl.load(data / "tntp" / name))


@pytest.fixture(scope="session")
def sioux_falls(real):
    return real("SiouxFalls")


@pytest.fixture(scope="session")
def twins():
    """Two parallel links that cost 1 + flow, with demand 1. Hedge's multiplier is 1 - rate / 2."""
    return rl.RoutingGame.from_links([(1, 2, rl.polynomial(1, 1))] * 2, {(1, 2): 1})


@pytest.fixture(scope="session")
def town():
    """Three pairs that share links, with ten simple routes, of which some go unused."""
    line = rl.polynomial
    links = [
        (1, 3, line(1, 1)),
        (1, 4, line(2, 0.5)),
        (2, 3, line(1.5, 0, 0.5)),
        (2, 4, line(1, 1)),
        (3, 4, line(0.3, 0.4)),
        (3, 5, line(1, 1.5)),
        (4, 5, line(1, 0.5, 0.1)),
        (3, 6, line(2, 1)),
        (4, 6, line(1, 2)),
        (1, 6, line(9, 1)),
    ]
    return rl.RoutingGame.from_links(links, {(1, 5): 2, (2, 6): 1.5, (1, 6): 1})


@pytest.fixture(scope="session")
def bridges():
    """Build the tutorial's town, perhaps with a connector that all trips from the west take."""

    def build(connector=None, **junctions):
        roads = {
            "north-road": ("West", "North", rl.bpr(4, 2000)),
            "south-road": ("West", "South", rl.bpr(6, 2500)),
            "north-bridge": ("North", "East", rl.bpr(7, 1500)),
            "south-bridge": ("South", "East", rl.bpr(6, 1800)),
            "lane": ("North", "South", rl.bpr(2, 800)),
            "ring-road": ("West", "East", rl.bpr(22, 3000)),
        }
        if connector:
            roads["connector"] = "Zone", "West", connector
        trips = {("Zone" if connector else "West", "East"): 4200, ("North", "East"): 700}
        return rl.RoutingGame.from_links(roads, trips, name="town", cost_unit="minute", **junctions)

    return build


@pytest.fixture(scope="session")
def river_town(bridges):
    """Two bridges from West to East, a lane between their roads, and a ring road that is dear."""
    return bridges()


@pytest.fixture(scope="session")
def random_game():
    """Build a seeded game with parallel links, and with cycles and free links if asked."""

    def build(seed, cycles=False):
        random = np.random.default_rng(seed)
        nodes = int(random.integers(3, 8))
        ends = [(n, n + 1) for n in range(nodes - 1)]
        for _ in range(2 * nodes):
            pair = random.choice(nodes, 2, replace=False).tolist()
            ends.append(tuple(pair if cycles else sorted(pair)))
        free = [cycles and random.random() < 0.25 for _ in ends]
        costs = [0 if own else rl.polynomial(*random.uniform(0.05, 2, 3)) for own in free]
        pairs = [sorted(random.choice(nodes, 2, replace=False).tolist()) for _ in range(4)]
        # Shuffled names keep the order of the ids from giving away the order of the nodes.
        name = random.permutation(nodes).tolist()
        return rl.RoutingGame.from_links(
            [(name[a], name[b], cost) for (a, b), cost in zip(ends, costs, strict=True)],
            {(name[a], name[b]): random.uniform(0.2, 2) for a, b in pairs},
        )

    return build
