"""Spread independent pieces of compiled work over threads.

Kernels release the GIL, so plain threads do. Unlike Numba's own pool they are safe to use from
several callers at once, as the explorer and Dask workers do.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import TypeVar

import loky

from routelearn.errors import require_count

MAX_THREADS = 1024

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_chosen: ContextVar[int | None] = ContextVar("threads", default=None)


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Limit the cores that are used inside the ``with`` block. Results do not depend on it.

    Parameters
    ----------
    count
        The number of cores, or None for all.

    Examples
    --------
    >>> import routelearn as rl
    >>> with rl.threads(1):
    ...     found = rl.user_equilibrium(rl.load("braess"))
    """
    if count is not None:
        require_count("The thread count", count, 1, MAX_THREADS)
    token = _chosen.set(count)
    try:
        yield
    finally:
        _chosen.reset(token)


def thread_count() -> int:
    """The number of cores that may be used here."""
    return _chosen.get() or _cores()


def split_over_threads(work: Callable[[int, int], object], pieces: int) -> None:
    """Call ``work(first, stop)`` on ranges that cover ``range(pieces)``, one range a thread."""
    parts = min(thread_count(), pieces)
    if parts <= 1:
        work(0, pieces)
        return
    mine, *others = pairwise(pieces * part // parts for part in range(parts + 1))
    futures = [_pool(os.getpid()).submit(work, *bounds) for bounds in others]
    try:
        work(*mine)
    finally:
        wait(futures)  # The threads write to arrays that the caller may be about to free.
    for future in futures:
        future.result()


def on_threads(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """``work(item)`` for all `items`. Each thread takes the next as soon as it is free."""
    results: dict[int, _Result] = {}
    waiting = iter(range(len(items)))

    def take(_first: int, _stop: int) -> None:
        for index in waiting:
            results[index] = work(items[index])

    split_over_threads(take, len(items))
    return [results[index] for index in range(len(items))]


@cache
def _cores() -> int:
    return int(loky.cpu_count())


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    # Keyed by process, since a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="routelearn")
