"""Let long computations say how far they are, to whoever listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from routelearn.runtime.interrupts import raise_if_interrupted

Listener = Callable[[str, float, float], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


@contextmanager
def progress(listener: Listener | None) -> Iterator[None]:
    """Call ``listener(task, done, total)`` as work advances inside the ``with`` block.

    An exception raised by the listener ends the work.

    Parameters
    ----------
    listener
        A function of the task's name, the work done and the work in all; or None for silence.

    Examples
    --------
    >>> import routelearn as rl
    >>> tasks = set()
    >>> with rl.progress(lambda task, done, total: tasks.add(task)):
    ...     run = rl.simulate(rl.load("braess"), rate=0.1)
    >>> "Days" in tasks
    True
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def listening() -> Listener | None:
    """The listener of this block."""
    return _listener.get()


def report_progress(task: str, done: float, total: float) -> None:
    """Tell the listener, if there is one. Work can be interrupted here.

    Work of unknown length reports 1 of 1, which shows no bar.
    """
    raise_if_interrupted()
    listener = _listener.get()
    if listener is not None:
        listener(task, done, total)
