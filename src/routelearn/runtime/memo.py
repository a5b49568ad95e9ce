"""Remember a function's results for as long as its first argument lives."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Value = TypeVar("_Value")


class solved_once(cached_property[_Value]):
    """A `cached_property` without the lock that Python 3.11 shares among all objects.

    Threads that solve different models would queue for that, or deadlock.
    """

    def __init__(self, function: Callable[[Any], _Value]) -> None:
        super().__init__(function)
        self.lock = nullcontext()


class _Results(dict):
    """They stay behind when their owner is sent to another process."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Results, ()


def remembered(function: _Function) -> _Function:
    """Cache `function` on its first argument, which never changes."""

    @wraps(function)
    def recall(owner: Any, *arguments: Any) -> Any:
        results, key = vars(owner).setdefault("_remembered", _Results()), (function, *arguments)
        if key not in results:
            results[key] = function(owner, *arguments)
        return results[key]

    return cast(_Function, recall)
