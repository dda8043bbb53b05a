"""Where a batch's cases run: in processes on this machine, or on a Dask cluster."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection

from leftatrium.batch.case import Cells, Task, failure, process
from leftatrium.cores import usable_cores
from leftatrium.errors import InputError

Finished = Generator[tuple[Task, Cells], None, None]
_DIED = "The process died on this case, most likely for lack of memory."
_CONNECT_S = 15


def run_here(tasks: list[Task], jobs: int | None) -> Finished:
    """Each process loads the model once, and reads or draws while the others compute."""
    cores = usable_cores()
    jobs = min(jobs or max(2, min(4, cores // 2)), len(tasks))
    context, waiting = multiprocessing.get_context("spawn"), iter(tasks)
    lifeline, held_end = context.Pipe(duplex=False)
    running: dict[Future[Cells], tuple[Task, ProcessPoolExecutor]] = {}
    with _threads_for_children(max(1, cores // max(1, jobs))), contextlib.ExitStack() as pools:

        def start_next(pool: ProcessPoolExecutor | None = None) -> None:
            if (task := next(waiting, None)) is None:
                return
            # A pool for each process, so that a crash takes no other case along.
            pool = pool or pools.enter_context(
                ProcessPoolExecutor(1, context, _prepare, (lifeline,))
            )
            running[pool.submit(process, task)] = task, pool

        try:
            for _ in range(jobs):
                start_next()
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    task, pool = running.pop(future)
                    died = isinstance(future.exception(), BrokenProcessPool)
                    start_next(None if died else pool)
                    yield task, failure(_DIED) if died else future.result()
        finally:
            held_end.close()


@contextlib.contextmanager
def _threads_for_children(count: int) -> Iterator[None]:
    """More threads than cores wait for one another, and are many times slower."""
    before = os.environ.copy()
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        given = before.get(name, "")
        os.environ[name] = str(min(count, int(given)) if given.isdigit() else count)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _prepare(lifeline: Connection) -> None:
    """The process ends as soon as the batch does, even if that is killed."""

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def run_on_cluster(tasks: list[Task], scheduler: str) -> Finished:
    """Dask gives the cases of a lost worker to the others."""
    try:
        import distributed
    except ImportError as error:
        raise InputError('--scheduler needs Dask: pip install "leftatrium[cluster]".') from error
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}.") from error
    with client:
        futures = client.map(process, tasks, pure=False)
        task_of = {future.key: task for future, task in zip(futures, tasks, strict=True)}
        finishing = distributed.as_completed(futures)
        # A result that is still held would be computed again if its worker died.
        del futures
        for future in finishing:
            try:
                cells = future.result()
            except distributed.KilledWorker:
                cells = failure(_DIED)
            except Exception as error:
                raise InputError(
                    f"The cluster was lost, or cannot run leftatrium ({type(error).__name__}). "
                    "Run the batch again to finish it."
                ) from error
            yield task_of[future.key], cells
