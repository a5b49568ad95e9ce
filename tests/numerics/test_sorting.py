import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from routelearn.numerics.sorting import Sorting, sort_by_value
from routelearn.runtime.steps import step


@step
def sort(items, values, sorting: Sorting):
    sort_by_value(items, len(items), values, sorting)


@given(st.lists(st.sampled_from([0.0, 1.0, 1 + 2e-16]) | st.floats(min_value=0), min_size=1))
def test_the_radix_sort_is_numpys_stable_sort(values):
    values, items = np.abs(values), np.arange(len(values), dtype=np.int32)
    sort(items, values, Sorting.of(len(values)))()
    assert np.array_equal(items, np.argsort(values, kind="stable"))
