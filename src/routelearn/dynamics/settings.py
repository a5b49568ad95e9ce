"""Text for a setting that is the same in every process, so that stored work can be recognised."""

import hashlib
import re
from collections.abc import Mapping
from functools import partial
from types import FunctionType, MethodType

import numpy as np

_DEEPEST = 6


def described(value: object) -> str:
    """Short text, for people."""
    if isinstance(value, np.ndarray):
        return repr(value.tolist())
    return getattr(value, "__qualname__", None) or re.sub(r" at 0x\w+", "", repr(value))


def digest(value: object) -> str:
    """A digest of all that can be seen of `value`: private settings, constants and closures too."""
    return hashlib.sha256(_contents(value, _DEEPEST).encode()).hexdigest()[:16]


def _contents(value: object, depth: int) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    parts = _parts(value) if depth else None
    if parts is None:
        return described(value)
    name = getattr(value, "__qualname__", type(value).__qualname__)
    return f"{name}({sorted(f'{key}={_contents(part, depth - 1)}' for key, part in parts.items())})"


def _parts(value: object) -> Mapping | None:
    match value:
        case Mapping():
            return value
        case list() | tuple():
            return dict(enumerate(value))
        case set() | frozenset():
            return dict.fromkeys(map(described, value))
        case partial():
            return {"function": value.func, "arguments": value.args, **value.keywords}
        case MethodType():
            return {"function": value.__func__, "owner": value.__self__}
        case FunctionType() if not value.__module__.startswith("routelearn."):
            constants = [
                constant
                for constant in value.__code__.co_consts
                if isinstance(constant, int | float)
            ]
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return {"constants": constants, "cells": cells, "defaults": value.__defaults__}
        case type() | FunctionType():
            return None
    if not hasattr(value, "__dict__"):
        return None
    users_classes = [
        c for c in type(value).__mro__[:-1] if not c.__module__.startswith("routelearn.")
    ]
    shared = {
        name: setting
        for owner in reversed(users_classes)
        for name, setting in vars(owner).items()
        if not name.startswith(("__", "_abc_"))
    }
    return shared | vars(value)
