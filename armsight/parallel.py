"""Do jobs side by side, each on one thread.

The libraries' own thread pools gain little on pictures and matrices of our size, spin while they wait for a busy core,
and round differently for each number of cores. Whole jobs side by side do none of that.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import ContextDecorator, ExitStack
from functools import lru_cache, partial
from typing import TypeVar

import cv2
from threadpoolctl import ThreadpoolController

from armsight.values import Progress, no_progress

_MOST_THREADS = 4
"""More would only wait for Python's lock."""
_PROGRESS_EVERY_S = 0.1

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(jobs: Sequence[Callable[[Progress], Result]], progress: Progress, stage: str) -> list[Result]:
    """Run jobs on threads, in their order, and return their results. A job may itself call this.

    An error in one job, or Ctrl-C, stops the others when they next report their progress.

    Args:
        jobs: Each is given a `Progress`, and should call it a few times a second.
        progress: Is told the mean of the jobs' shares, on the caller's thread.
        stage: The name under which it is told.
    """
    shares = [0.0] * len(jobs)
    is_stopped = threading.Event()

    def run(index: int) -> Result:
        def tell(_: str, share: float) -> None:
            if is_stopped.is_set():
                raise CancelledError
            shares[index] = max(shares[index], share)

        result = jobs[index](tell)
        shares[index] = 1.0
        return result

    with without_library_threads(), ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS), "job") as pool:
        try:
            futures = [pool.submit(run, index) for index in range(len(jobs))]
            waiting = set(futures)
            while waiting:
                done, waiting = wait(waiting, _PROGRESS_EVERY_S, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                progress(stage, sum(shares) / len(jobs))
        finally:
            is_stopped.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


def map_side_by_side(
    function: Callable[[Item], Result], items: Iterable[Item], progress: Progress = no_progress, stage: str = ""
) -> list[Result]:
    """Call a quick function on each item, as `side_by_side` runs jobs."""

    def job(item: Item, _: Progress) -> Result:
        return function(item)

    return side_by_side([partial(job, item) for item in items], progress, stage)


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Find the libraries' pools. That takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


class _LibraryThreads(ContextDecorator):
    """Turns the pools off for the first who enters and on for the last who leaves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._undo.enter_context(_thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"))
                self._undo.callback(cv2.setNumThreads, cv2.getNumThreads())
                cv2.setNumThreads(1)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._undo.close()


_LIBRARY_THREADS = _LibraryThreads()


def without_library_threads() -> _LibraryThreads:
    """Keep the work of OpenCV and of NumPy's linear algebra on the thread that asks for it, in a block or a call."""
    return _LIBRARY_THREADS
