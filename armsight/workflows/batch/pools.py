"""Where jobs run: in processes of this machine, or on a Dask cluster. Both hand out `concurrent.futures` futures."""

import importlib.util
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any, Protocol

from armsight.errors import ArmsightError, option

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_CLEAN_UP_S = 5.0
_CONNECT_S = 10.0
_JOBS_A_THREAD = 2
"""So that a cluster's worker has its next job at hand."""


class Pool(Protocol):
    """Somewhere to run jobs."""

    def capacity(self) -> int:
        """Say how many jobs may be out at once."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """Start a job."""

    def release(self, future: Future) -> str | None:
        """Take back a job that has ended. If its worker died, say so in words for the user."""

    def close(self) -> None:
        """Stop the jobs that still run."""


class LocalPool:
    """Long-lived processes, started as they are needed.

    Each has an executor of its own, because a `ProcessPoolExecutor` fails all of its jobs when one process dies.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._idle: list[_Process] = []
        self._busy: dict[Future, _Process] = {}

    def capacity(self) -> int:
        return self._size

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        while True:
            process = self._idle.pop() if self._idle else _Process()
            try:
                future = process.executor.submit(function, *arguments)
            except BrokenProcessPool:  # It was killed while it had nothing to do.
                process.close()
            else:
                self._busy[future] = process
                return future

    def release(self, future: Future) -> str | None:
        process = self._busy.pop(future)
        if future.exception() is None:
            self._idle.append(process)
            return None
        process.close()
        if not isinstance(future.exception(), BrokenProcessPool | SystemExit):
            return None
        return f"Its process died, twice. If memory ran out, run again with fewer {option('workers')}."

    def close(self) -> None:
        for process in self._busy.values():
            process.process.terminate()
        for process in (*self._idle, *self._busy.values()):
            process.close()


class _Process:
    """One worker process, with its executor."""

    def __init__(self) -> None:
        self.executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_worker)
        others = set(multiprocessing.active_children())
        with _as_workers_inherit():
            self.executor.submit(int)  # The first job starts the process.
        self.process: BaseProcess = (set(multiprocessing.active_children()) - others).pop()

    def close(self) -> None:
        """End the process once its job has cleaned up, or else by force."""
        force = threading.Timer(_CLEAN_UP_S, self.process.kill)
        force.start()
        try:
            self.executor.shutdown(cancel_futures=True)
        finally:
            force.cancel()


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


def _prepare_worker() -> None:
    """Let the worker clean up when it is told to end, and end it if its parent is killed."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    signal.raise_signal(signal.SIGTERM)
    threading.Event().wait(_CLEAN_UP_S)
    os._exit(1)


class DaskPool:
    """The workers of a Dask scheduler, however many there are at the moment."""

    def __init__(self, address: str) -> None:
        if importlib.util.find_spec("distributed") is None:
            raise ArmsightError(
                f"{option('scheduler')} needs Dask. In Armsight's folder, run: pip install '.[cluster]'"
            )
        import distributed

        try:
            self._client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ArmsightError(
                f"No Dask scheduler answers at the address in {option('scheduler')}. Start one with `dask scheduler`, "
                "and give the address that it prints, such as tcp://127.0.0.1:8786."
            ) from error
        self._executor = self._client.get_executor(pure=False)

    def capacity(self) -> int:
        with self._told_if_lost():
            return max(1, _JOBS_A_THREAD * sum(self._client.nthreads().values()))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        with self._told_if_lost():
            return self._executor.submit(function, *arguments)

    def release(self, future: Future) -> str | None:
        from distributed import KilledWorker

        if future.cancelled():
            raise _lost_scheduler()
        if isinstance(future.exception(), KilledWorker):
            return "Every worker that took it died. If memory ran out, give the workers more."
        return None

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _told_if_lost(self) -> Iterator[None]:
        if self._client.status != "running":
            raise _lost_scheduler()
        try:
            yield
        except OSError as error:
            raise _lost_scheduler() from error


def _lost_scheduler() -> ArmsightError:
    return ArmsightError("The Dask scheduler is gone. Start it again, and repeat the command: what is done is kept.")
