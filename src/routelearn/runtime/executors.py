"""Run many independent tasks of one job: here, on local processes, or on a Dask cluster."""

import signal
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, NamedTuple

from routelearn.errors import InputError, TargetMissed
from routelearn.runtime.progress import progress
from routelearn.runtime.threads import thread_count, threads

Job = Callable[[int], Any]
Results = Generator[tuple[int, Any], None, None]

# A process takes about a second to start.
_WORTH_PROCESSES = 3.0
# Workers leave after this long without a task, so none outlives a parent that was killed.
_IDLE_SECONDS = 30

_job_of_this_process: list[Job] = []


class Failure(NamedTuple):
    """Stands for the result of a task that raised an error."""

    reason: str
    bad_input: bool = False

    def as_error(self) -> Exception:
        """The error to raise where the work cannot go on without this task."""
        return (InputError if self.bad_input else TargetMissed)(self.reason)


def results(job: Job, tasks: Sequence[int], client: Any, processes: bool) -> Results:
    """Yield ``(task, job(task))`` in any order, with a `Failure` where the job raises.

    With a Dask `client` the tasks run there. Otherwise they use the local cores: as
    `processes`, or one after the other with threads inside each.
    """
    if client is not None:
        yield from _on_cluster(job, tasks, client)
        return
    waiting = deque(tasks)
    while waiting:
        task, started = waiting.popleft(), time.perf_counter()
        result = _attempt(job, task)
        ahead = (time.perf_counter() - started) * len(waiting)
        yield task, result
        if processes and thread_count() > 1 and len(waiting) > 2 and ahead > _WORTH_PROCESSES:
            yield from _on_processes(job, waiting)
            processes = False


def _attempt(job: Job, task: int) -> Any:
    try:
        with progress(None):
            return job(task)
    except (InputError, TargetMissed) as error:
        return Failure(str(error), isinstance(error, InputError))
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def _on_processes(job: Job, waiting: deque[int]) -> Results:
    """Work through `waiting`, here and on a process per further core; if one dies, stop there."""
    import loky

    helpers = min(thread_count(), len(waiting)) - 1
    pool = loky.ProcessPoolExecutor(
        helpers, timeout=_IDLE_SECONDS, initializer=_adopt, initargs=(job,)
    )
    running: dict[Future, int] = {}
    try:
        while waiting or running:
            # This process hands out work only between its own tasks, so each has some in hand.
            while len(running) < min(3 * helpers, len(waiting) - 1):
                running[pool.submit(_work, waiting[0])] = waiting[0]
                waiting.popleft()
            if waiting:
                task = waiting.popleft()
                with threads(1):
                    result = _attempt(job, task)
                yield task, result
            for future in wait(running, 0 if waiting else None, FIRST_COMPLETED).done:
                result = future.result()
                yield running.pop(future), result
    except BrokenExecutor:
        waiting.extend(running.values())
    finally:
        pool.shutdown(kill_workers=True)


def _adopt(job: Job) -> None:
    # Ctrl-C reaches every process of the terminal. The parent alone answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _job_of_this_process.append(job)


def _work(task: int) -> Any:
    with threads(1):
        return _attempt(_job_of_this_process[0], task)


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
        for future in distributed.as_completed(task_of):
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

    with threads(1):
        return _attempt(distributed.get_worker().plugins[name].job, task)
