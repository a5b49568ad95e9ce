import numpy as np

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
