"""The two ways in which a call fails on purpose, and the checks that many callers share."""

import importlib.util
import math
from numbers import Integral, Real


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the remedy (exit status 2)."""


class TargetMissed(RuntimeError):
    """The input was fine, but the accuracy or proof asked for was not reached (exit status 1)."""


def require_positive(name: str, value: float) -> float:
    """Return `value` if it is a finite number above zero, and refuse it otherwise."""
    if not isinstance(value, Real):
        raise InputError(f"{name} is {value!r}; give one number.")
    if not (math.isfinite(value) and value > 0):
        raise InputError(f"{name} is {value:g}; give a finite number above 0.")
    return float(value)


def require_count(name: str, value: int, least: int, most: int) -> int:
    """Return `value` if it is a whole number from `least` to `most`, and refuse it otherwise."""
    if not (isinstance(value, Integral) and least <= value <= most):
        raise InputError(f"{name} is {value!s}; give a whole number from {least} to {most:,}.")
    return int(value)


def require_extra(module: str, extra: str) -> None:
    """Say what to install if the optional `module` is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"This needs the package {module}. Install routelearn's extra, with pip install "
            f"'.[{extra}]' in its source folder, or just: pip install {module}"
        )


def require_non_negative(name: str, value: float, most: float = math.inf) -> float:
    """Return `value` if it is a finite number from 0 to `most`, and refuse it otherwise."""
    if not isinstance(value, Real):
        raise InputError(f"{name} is {value!r}; give one number.")
    if not (math.isfinite(value) and 0 <= float(value) <= most):
        wanted = f"a number from 0 to {most:g}" if most < math.inf else "a finite number, 0 or more"
        raise InputError(f"{name} is {value:g}; give {wanted}.")
    return float(value)
