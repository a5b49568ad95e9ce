"""Let Ctrl-C and SIGTERM end long work at a point where that is safe.

An exception that is raised while Numba hands a kernel's arrays back can crash the process. So a
signal only takes effect at the next report of progress. A second one takes effect at once.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_pending: list[int] = []


class Terminated(KeyboardInterrupt):
    """The process was asked to end, by SIGTERM."""


def terminate(_signal: int, _frame: FrameType | None) -> None:
    """A handler for SIGTERM that unwinds the stack, so that scratch files are removed."""
    raise Terminated


@contextmanager
def interruptible() -> Iterator[None]:
    """Within the block or decorated function, a signal waits for `raise_if_interrupted`."""
    raising = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: terminate}
    ours = [number for number, handler in raising.items() if signal.getsignal(number) is handler]
    if not ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    for number in ours:
        signal.signal(number, _defer)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, raising[number])
        raise_if_interrupted()


def raise_if_interrupted() -> None:
    """Raise the exception of a signal that has been waiting."""
    if _pending and threading.current_thread() is threading.main_thread():
        raise Terminated if _pending.pop() == signal.SIGTERM else KeyboardInterrupt


def _defer(number: int, _frame: FrameType | None) -> None:
    raise_if_interrupted()
    _pending.append(number)
