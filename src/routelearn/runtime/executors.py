"""Run many independent tasks of one job: on threads, on local processes, or on a Dask cluster."""

import signal
import threading
import time
import traceback
import uuid
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from functools import partial
from typing import Any, Literal, NamedTuple

from routelearn.errors import InputError, TargetMissed
from routelearn.runtime.interrupts import raise_if_interrupted
from routelearn.runtime.progress import Listener, listening, progress
from routelearn.runtime.threads import thread_count, threads

Job = Callable[[int], Any]
Results = Generator[tuple[int, Any], None, None]
Spread = Literal["threads", "processes", "in turn"]

# A process takes about a second to start.
_WORTH_PROCESSES = 3.0
# Workers leave after this long without a task, so none outlives a parent that was killed.
_IDLE_SECONDS = 30

_job_of_this_process: list[Job] = []


class Failure(NamedTuple):
    """Stands for the result of a task that raised an error."""

    reason: str
    kind: type[Exception] = TargetMissed
    trace: str = ""

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, InputError | TargetMissed):
            return cls(str(error), InputError if isinstance(error, InputError) else TargetMissed)
        trace = "".join(traceback.format_exception(error))
        return cls(f"{type(error).__name__}: {error}", RuntimeError, trace)

    def as_error(self) -> Exception:
        """The error to raise, with the worker's traceback if it crashed."""
        return self.kind(f"{self.reason}\n\n{self.trace}".strip())


class _Abandoned(BaseException):
    """Nobody waits for this task any more."""


def results(job: Job, tasks: Sequence[int], client: Any, spread: Spread) -> Results:
    """Yield ``(task, job(task))`` in any order, with a `Failure` where the job raises.

    With a Dask `client` the tasks run there. Otherwise they are `spread` over the local cores:
    on threads if they are compiled, on processes if not, or in turn with threads inside each.
    """
    if client is not None:
        yield from _on_cluster(job, tasks, client)
        return
    waiting, workers = deque(tasks), min(thread_count(), len(tasks))
    if spread == "threads" and workers > 1:
        yield from _on_threads(job, waiting, workers)
    while waiting:
        task, started = waiting.popleft(), time.perf_counter()
        result = _attempt(job, task, listener=listening() if spread == "in turn" else None)
        ahead = (time.perf_counter() - started) * len(waiting)
        yield task, result
        if spread == "processes" and workers > 1 and len(waiting) > 2 and ahead > _WORTH_PROCESSES:
            yield from _on_processes(job, waiting, workers)
            spread = "in turn"


def _attempt(
    job: Job, task: int, cores: int | None = None, listener: Listener | None = None
) -> Any:
    try:
        with progress(listener), threads(cores or thread_count()):
            return job(task)
    except Exception as error:
        return Failure.of(error)


def _on_pool(pool: Executor, work: Job, waiting: deque[int], workers: int) -> Results:
    """Work through `waiting`. If a worker dies, its pool's unfinished tasks are put back."""
    running: dict[Future, int] = {}
    try:
        while waiting or running:
            while waiting and len(running) < 2 * workers:
                running[pool.submit(work, waiting[0])] = waiting[0]
                waiting.popleft()
            for future in wait(running, 0.1, FIRST_COMPLETED).done:
                result = future.result()
                yield running.pop(future), result
            raise_if_interrupted()
    except BrokenExecutor:
        waiting.extend(running.values())


def _on_threads(job: Job, waiting: deque[int], workers: int) -> Results:
    ended = threading.Event()

    def leave_if_ended(*_progress: object) -> None:
        if ended.is_set():
            raise _Abandoned

    pool = ThreadPoolExecutor(workers)
    work = partial(_attempt, job, cores=thread_count() // workers, listener=leave_if_ended)
    try:
        yield from _on_pool(pool, work, waiting, workers)
    finally:
        ended.set()
        pool.shutdown(cancel_futures=True)


def _on_processes(job: Job, waiting: deque[int], workers: int) -> Results:
    import loky

    pool = loky.ProcessPoolExecutor(
        workers, timeout=_IDLE_SECONDS, initializer=_adopt, initargs=(job,)
    )
    try:
        yield from _on_pool(pool, _work, waiting, workers)
    finally:
        pool.shutdown(kill_workers=True)


def _adopt(job: Job) -> None:
    # Ctrl-C reaches every process of the terminal. The parent alone answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _job_of_this_process.append(job)


def _work(task: int) -> Any:
    return _attempt(_job_of_this_process[0], task, cores=1)


def _on_cluster(job: Job, tasks: Sequence[int], client: Any) -> Results:
    import distributed

    class Holder(distributed.WorkerPlugin):
        """A plugin reaches each worker once, also one that joins or restarts later."""

        def __init__(self, job: Job) -> None:
            self.job = job

    name = f"routelearn-{uuid.uuid4().hex}"
    client.register_plugin(Holder(job), name=name)
    task_of = dict(zip(client.map(_work_on_cluster, tasks, name=name), tasks, strict=True))
    try:
        # The client need not be the default one, so its loop has to be named.
        finished = distributed.as_completed(task_of, loop=client.loop)
        while task_of:
            raise_if_interrupted()
            if not finished.has_ready():
                time.sleep(0.01)
                continue
            future = next(finished)
            try:
                result = future.result()
            except distributed.KilledWorker:
                result = Failure("Every worker that tried this point died.")
            except distributed.client.FutureCancelledError as error:
                raise TargetMissed("The cluster was lost. Finish with --resume.") from error
            yield task_of.pop(future), result
    finally:
        if client.status == "running":
            client.cancel(list(task_of))
            client.unregister_worker_plugin(name)


def _work_on_cluster(task: int, name: str) -> Any:
    import distributed

    return _attempt(distributed.get_worker().plugins[name].job, task, cores=1)
