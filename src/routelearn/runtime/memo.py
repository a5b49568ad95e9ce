"""Remember a function's results for as long as its first argument lives."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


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
