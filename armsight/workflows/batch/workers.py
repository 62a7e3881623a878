"""Run jobs in processes of their own, so that one that crashes takes no other with it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_CLEAN_UP_S = 5.0

Work = Callable[[Any, Callable[[float], None]], Any]
"""Takes a job and a function to tell its share done. It must be picklable, and its result no float."""


@dataclass(frozen=True)
class Crash:
    """The result of a job whose process died."""

    exit_code: int | None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(work: Work, jobs: Sequence[Any], workers: int) -> Generator[tuple[int, Any], None, None]:
    """Yield a job's index with its share done, as a float, and at last with its result."""
    waiting = deque(enumerate(jobs))
    busy: dict[Any, tuple[Any, int]] = {}
    processes = []

    def hand_out(pipe: Any, process: Any) -> None:
        if not waiting:
            return pipe.close()
        index, job = waiting.popleft()
        busy[pipe] = process, index
        with suppress(OSError):  # A process that has died is noticed when its pipe is read.
            pipe.send(job)

    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                ours, theirs = multiprocessing.Pipe()
                process = multiprocessing.get_context("spawn").Process(target=_serve, args=(work, theirs), daemon=True)
                with _as_workers_inherit(), theirs:
                    process.start()
                processes.append(process)
                hand_out(ours, process)
            answered: list[Any] = wait(list(busy))
            for pipe in answered:
                process, index = busy[pipe]
                try:
                    news = pipe.recv()
                except (EOFError, OSError):
                    process.join()
                    news = Crash(process.exitcode)
                if not isinstance(news, float):
                    del busy[pipe]
                if isinstance(news, Crash):
                    pipe.close()
                elif pipe not in busy:
                    hand_out(pipe, process)
                yield index, news
    finally:
        for pipe, (process, _) in busy.items():
            process.terminate()
            pipe.close()  # A library may swallow the signal. The worker then stops when it next reports.
        for process in processes:
            process.join(_CLEAN_UP_S)
            process.kill()


@contextmanager
def _as_workers_inherit() -> Iterator[None]:
    """A worker keeps to one core, and leaves Ctrl-C to its parent from its very start."""
    with ExitStack() as undo:
        for name in set(_ONE_THREAD) - set(os.environ):
            os.environ[name] = "1"
            undo.callback(os.environ.pop, name)
        if threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def _serve(work: Work, pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    told = 0.0

    def tell(share: float) -> None:
        nonlocal told
        if abs(share - told) >= 0.01:
            try:
                pipe.send(told := float(share))
            except OSError:  # The parent is gone.
                sys.exit(1)

    with suppress(EOFError, ConnectionError):
        while True:
            told = 0.0
            pipe.send(work(pipe.recv(), tell))
