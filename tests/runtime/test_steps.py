import os
import subprocess
import sys

import numpy as np
import pytest

from routelearn.runtime.program import Program
from routelearn.runtime.steps import Runs, step


def test_a_step_that_is_defined_again_is_another():
    values = np.ones((1, 1))

    @step
    def change(values: Runs):
        values[0] += 1.0

    change(values)()

    @step
    def change(values: Runs):
        values[0] *= 10.0

    change(values)()
    assert values.item() == 20


@step
def overrun(values: Runs, count: int):
    for index in range(count):
        values[index] = 1.0


@pytest.mark.parametrize("run", [lambda bound: bound(), lambda bound: Program([bound]).run(0, 5)])
def test_a_users_step_cannot_write_past_its_array(run):
    room = np.zeros((6, 1))
    with pytest.raises(IndexError, match="overrun"):
        run(overrun(room[:3], 4))
    assert room[:, 0].tolist() == [1, 1, 1, 0, 0, 0]


OUR_STEPS = """
import routelearn as rl
from routelearn.runtime.program import copy, zeros

game, closure = rl.load("grid:3"), rl.Change("close", 1, first_day=3, last_day=6)
for rule in (rl.Hedge(optimism=1), rl.Logit(habit=0.5), rl.REP(), rl.Smith(), rl.BNN()):
    rl.simulate(game, rule, rate=0.05, days=30, changes=closure, noise=0.1, demand_noise=0.1)
for rule in (rl.Projection(), rl.Gawron(), rl.FoReL("tsallis:0.5"), rl.Replicator(), rl.Greedy()):
    rl.simulate(game, rule, rate=0.05, days=30, travellers=100)
rl.simulate(game, rl.Exp3(), rate=0.01, days=30, travellers=100)
rl.simulate(game, rate=2, days=60, spectrum=2, tolls=rl.StabilizingTolls(), routes="route-free")
rl.analyze(game, days=30)
try:
    copy(zeros(3, 1), zeros(2, 1))()
except IndexError:
    print("checked")
"""


def test_our_own_steps_stay_within_their_arrays(tmp_path):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    found = subprocess.run(
        [sys.executable, "-c", OUR_STEPS],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (found.stdout, found.stderr) == ("checked\n", "")
