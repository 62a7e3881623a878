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
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_CLEAN_UP_S = 5.0
_REPORT_STEP = 0.01

Work = Callable[[Any, Callable[[float], None]], Any]
"""Takes a job and a function that reports its share done. It must be importable, and its result no float."""


@dataclass(frozen=True)
class Crash:
    """The result of a job whose process died."""

    exit_code: int | None


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(work: Work, jobs: Sequence[Any], workers: int) -> Generator[tuple[int, Any], None, None]:
    """Do `work` on each job, in up to `workers` processes. Closing the generator ends them.

    Yields:
        A job's index and a report on it: any number of times its share done, as a float, and at last its result or
        a `Crash`.
    """
    waiting = deque(enumerate(jobs))
    busy: dict[Any, tuple[BaseProcess, int]] = {}
    processes = []

    def hand_out(pipe: Connection, process: BaseProcess) -> None:
        if not waiting:
            pipe.close()
            return
        index, job = waiting.popleft()
        busy[pipe] = process, index
        with suppress(OSError):  # A process that has died is noticed when its pipe is read.
            pipe.send(job)

    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                pipe, process = _start_worker(work)
                processes.append(process)
                hand_out(pipe, process)
            answered: list[Any] = wait(list(busy))
            for pipe in answered:
                process, index = busy[pipe]
                report = _receive(pipe, process)
                if isinstance(report, Crash):
                    del busy[pipe]
                    pipe.close()
                elif not isinstance(report, float):
                    del busy[pipe]
                    hand_out(pipe, process)
                yield index, report
    finally:
        for pipe, (process, _) in busy.items():
            process.terminate()
            pipe.close()  # A library may swallow the signal. The worker then stops when it next reports.
        for process in processes:
            process.join(_CLEAN_UP_S)
            process.kill()


def _start_worker(work: Work) -> tuple[Connection, BaseProcess]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(work, theirs), daemon=True)
    with _as_workers_inherit(), theirs:
        process.start()
    return ours, process


def _receive(pipe: Connection, process: BaseProcess) -> Any:
    try:
        return pipe.recv()
    except (EOFError, OSError):
        process.join()
        return Crash(process.exitcode)


@contextmanager
def _as_workers_inherit() -> Iterator[None]:
    """Make a worker keep to one core, leave Ctrl-C to its parent, and not run the user's script again."""
    with ExitStack() as undo:
        for name in set(_ONE_THREAD) - set(os.environ):
            os.environ[name] = "1"
            undo.callback(os.environ.pop, name)
        if threading.current_thread() is threading.main_thread():
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            undo.callback(signal.signal, signal.SIGINT, handler)
        # A spawned process imports its parent's main module, which a script with no `__name__` guard cannot bear.
        undo.callback(sys.modules.update, __main__=sys.modules["__main__"])
        sys.modules["__main__"] = ModuleType("__main__")
        yield


def _serve(work: Work, pipe: Connection) -> None:
    """Do each job that comes through the pipe, until it is closed. This runs in the worker."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    reported = 0.0

    def report_share(share: float) -> None:
        nonlocal reported
        if abs(share - reported) < _REPORT_STEP:
            return
        reported = float(share)
        try:
            pipe.send(reported)
        except OSError:  # The parent is gone.
            sys.exit(1)

    with suppress(EOFError, ConnectionError):
        while True:
            reported = 0.0
            pipe.send(work(pipe.recv(), report_share))
