"""What every command shares: ``--json``, ``--threads``, progress and the exit status.

Nothing heavy is imported at the top of any file in this folder, so that ``--help`` is quick.
"""

import atexit
import codecs
import gc
import json
import math
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from routelearn.errors import InputError, TargetMissed
from routelearn.runtime.atomic import protecting_inputs
from routelearn.runtime.interrupts import Terminated, terminate

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Threads = Annotated[int | None, typer.Option(help="Cores to use.", show_default="all")]

_SPELLINGS = {"→": "->", "≤": "<=", "≥": ">=", "×": "x", "±": "+/-", "…": "...", "∞": "inf"}


def prepare_process() -> None:
    """Let SIGTERM clean up as Ctrl-C does, and spell out signs that the output's encoding lacks."""

    def spell(error: Any) -> tuple[str, int]:
        signs = error.object[error.start : error.end]
        plain = (
            _SPELLINGS.get(sign) or sign.encode("ascii", "backslashreplace").decode()
            for sign in signs
        )
        return "".join(plain), error.end

    # Imports make half a million objects that last. Searching them for garbage, again and again
    # and once more at the end, would take a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, terminate)
    codecs.register_error("routelearn", spell)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="routelearn")


@contextmanager
def running(threads: int | None) -> Iterator[None]:
    """Run a command's body, and turn our errors into one message and an exit status."""
    from routelearn.runtime.threads import threads as limited_threads

    try:
        with protecting_inputs(), limited_threads(threads), _progress_bars(), _compile_notice():
            yield
    except InputError as error:
        _fail(f"Error: {error}", 2)
    except TargetMissed as error:
        _fail(str(error), 1)
    except MemoryError as error:
        size = f" {error}." if str(error) else ""
        _fail(f"Error: there is not enough memory.{size} Keep fewer days, links or routes.", 2)
    except Terminated:
        _fail("Terminated.", 143)
    except KeyboardInterrupt:
        _fail("Interrupted.", 130)


def show(fields: Mapping[str, Any], text: str, as_json: bool) -> None:
    """Print a command's result: `fields` as JSON, or else `text`."""
    print(json.dumps(_plain(fields), allow_nan=False) if as_json else text, flush=True)


def _plain(value: Any) -> Any:
    """`value` in JSON's types, with null for a number that is not finite."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def _fail(message: str, status: int) -> None:
    print(message, file=sys.stderr)
    raise typer.Exit(status)


@contextmanager
def _progress_bars() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID

    from routelearn.runtime.progress import progress

    bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    shown: dict[str, TaskID] = {}

    def update(task: str, done: float, total: float) -> None:
        if done < total:
            if task not in shown:
                shown[task] = bars.add_task(task)
                bars.start()
            bars.update(shown[task], completed=done, total=total)
        elif task in shown:
            bars.remove_task(shown.pop(task))
            if not shown:
                bars.stop()

    try:
        with progress(update):
            yield
    finally:
        bars.stop()


@contextmanager
def _compile_notice() -> Iterator[None]:
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, _event: Any) -> None:
            if not self.given:
                self.given = True
                print("Compiling for this machine; later runs skip this.", file=sys.stderr)

        def on_end(self, _event: Any) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield
