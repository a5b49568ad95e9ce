"""Names for the array types in signatures."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

whole: Callable[[Any], int] = np.int64  # type: ignore[assignment]
"""For kernels: a function that is called with a literal or a narrower integer compiles anew."""

_Array = TypeVar("_Array", bound=np.ndarray)


def frozen(array: _Array) -> _Array:
    """Mark `array` read-only and return it."""
    array.flags.writeable = False
    return array


def resized(values: np.ndarray, size: int) -> np.ndarray:
    """The first `size` of the `values` along the last axis, with zeros for any that lack."""
    lacking = max(size - values.shape[-1], 0)
    return np.pad(values[..., :size], [(0, 0)] * (values.ndim - 1) + [(0, lacking)])
