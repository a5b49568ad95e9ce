"""The ranges of the map's parameters, and the sizes past which a request is refused."""

import numpy as np

from routelearn.errors import InputError, require_count

# A score is as large as a, so its rounding error reaches 1e-4 here.
MAX_A = 1e12
# Turning points are sought down to this share, where Ψ'' of Shannon's entropy still fits a float.
SMALLEST_SHARE = 1e-150
MAX_STEPS = 10**8
MAX_STORED_VALUES = 250_000_000
MAX_MAP_STEPS = 10**13


def require_a(a: float, cost_size: float = 1.0) -> float:
    """Return `a` if it is a valid step size for costs of that size, and refuse it otherwise."""
    most = MAX_A / cost_size
    if not 0 < _number("a", a) <= most:
        raise InputError(f"a is {a:g}; give a number above 0 and at most {most:g}.")
    return float(a)


def require_memory_loss(value: float) -> float:
    """Return `value` if it is a memory loss, and refuse it otherwise."""
    if not 0 <= _number("The memory loss", value) <= 1:
        raise InputError(f"The memory loss is {value:g}; give a number from 0 to 1.")
    return float(value)


def require_share(name: str, value: float) -> float:
    """Return `value` if it lies strictly between 0 and 1, and refuse it otherwise."""
    if not 0 < _number(name, value) < 1:
        raise InputError(f"{name} is {value:g}; give a share strictly between 0 and 1.")
    return float(value)


def require_steps(name: str, value: int, least: int) -> int:
    """Return `value` if it is a number of steps from `least` up, and refuse it otherwise."""
    return require_count(name, value, least, MAX_STEPS)


def require_feasible(stored_values: int, map_steps: int) -> None:
    """Refuse a sweep that would not fit in memory, or would run for many hours."""
    if stored_values > MAX_STORED_VALUES:
        raise InputError(
            f"This needs {stored_values * 8e-9:,.1f} GB of memory, and the limit is "
            f"{MAX_STORED_VALUES * 8e-9:g} GB. Take fewer parameter values or keep fewer steps."
        )
    if map_steps > MAX_MAP_STEPS:
        raise InputError(
            f"This needs {map_steps:.1e} steps of the map, and the limit is {MAX_MAP_STEPS:.0e}. "
            "Take fewer parameter values or a shorter transient."
        )


def _number(name: str, value: float) -> float:
    if np.ndim(value) or not hasattr(value, "__float__") or isinstance(value, str):
        raise InputError(f"{name} is {str(value)[:40]!r}; give one number.")
    return float(value)
