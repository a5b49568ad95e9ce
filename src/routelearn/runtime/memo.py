"""Remember a function's results for as long as its first argument lives."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

_Function = TypeVar("_Function", bound=Callable[..., Any])


def remembered(function: _Function) -> _Function:
    """Cache `function`, whose first argument never changes. A result must not refer to that."""
    results: WeakKeyDictionary[Any, dict[tuple[Any, ...], Any]] = WeakKeyDictionary()

    @wraps(function)
    def recall(owner: Any, *arguments: Any) -> Any:
        own = results.setdefault(owner, {})
        if arguments not in own:
            own[arguments] = function(owner, *arguments)
        return own[arguments]

    return cast(_Function, recall)
