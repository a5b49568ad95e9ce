"""Make Ctrl-C safe while kernels run.

Numba calls Python code to hand a kernel's arrays back, which is where a signal that came during
the kernel is first seen. An exception at that point can crash the process.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def interruptible() -> Iterator[None]:
    """Within the block or decorated function, Ctrl-C waits until a kernel has fully returned."""
    in_main = threading.current_thread() is threading.main_thread()
    if not (in_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _interrupt(_signal: int, frame: FrameType | None) -> None:
    caller = None
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith(("numba.core.serialize", "namedtuple_")):
            caller = frame.f_back
        frame = frame.f_back
    if caller is None:
        raise KeyboardInterrupt
    # A trace function raises it instead, at the caller's next step.
    caller.f_trace, caller.f_trace_opcodes = _raise, True
    sys.settrace(lambda *_: None)


def _raise(*_event: object) -> None:
    raise KeyboardInterrupt
