"""Run jobs through `concurrent.futures`: in long-lived processes of this machine, or on a Dask cluster.

A job is a function and one item. Whatever a job does, the others go on: its error comes back as a `Failure`, and if its
process dies, it alone is tried again. Jobs tell their progress through small files, since a shared folder is the one
channel that every kind of worker has. A job whose file can no longer be written knows that its caller is gone.
"""

import json
import math
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from armsight.errors import ArmsightError, option, options_as_flags
from armsight.parallel import usable_cores
from armsight.values import Progress, no_progress
from armsight.workflows.batch.pools import DaskPool, LocalPool, Pool

Item = TypeVar("Item")
Result = TypeVar("Result")

_TRIES = 2
"""A job that kills a second process is the cause itself."""
_REPORT_EVERY_S = 0.25
_MOST_HELD_BACK = 5000
"""Results that wait for a slow job before them. No more jobs are started meanwhile."""


@dataclass(frozen=True)
class Failure:
    """Why a job has no result."""

    message: str
    is_bad_input: bool = False
    """Whether the job refused what it was given, rather than crashed."""


class _Submitted(NamedTuple):
    number: int
    item: Any
    note: Path
    """The file in which it tells its progress."""
    tries: int = 1


class Workers:
    """Does jobs in parallel. `open_workers` makes one."""

    def __init__(self, pool: Pool, notes: Path) -> None:
        self._pool = pool
        self._notes = notes
        self._serials = count()

    def map(
        self,
        work: Callable[[Item, Progress], Result],
        items: Iterable[Item],
        total: int,
        stage: str,
        progress: Progress = no_progress,
    ) -> Iterator[Result | Failure]:
        """Do `work` on each item, and yield the results in the items' order.

        Items are taken only as workers come free, so memory does not grow with their number.

        Args:
            work: Takes an item and a `Progress`. Workers must be able to import it.
            items: What to work on.
            total: How many they are.
            stage: The name of the whole, for `progress`. A job that runs alone tells its own stages instead.
            progress: Is told the share that is done.
        """
        waiting = enumerate(items)
        running: dict[Future, _Submitted] = {}
        ended: dict[int, Result | Failure] = {}
        given = 0
        while given < total:
            room = self._pool.capacity() - len(running) if len(ended) < _MOST_HELD_BACK else 0
            for number, item in islice(waiting, max(room, 0)):
                job = _Submitted(number, item, self._notes / str(next(self._serials)))
                running[self._submit(work, job)] = job
            for future in wait(running, _REPORT_EVERY_S, FIRST_COMPLETED).done:
                job = running.pop(future)
                death = self._pool.release(future)
                if death and job.tries < _TRIES:
                    running[self._submit(work, job)] = job._replace(tries=job.tries + 1)
                    continue
                job.note.unlink(missing_ok=True)
                ended[job.number] = Failure(death) if death else future.result()
            notes = [note for job in running.values() for note in _read_note(job.note)]
            if total > 1:
                progress(stage, (given + len(ended) + sum(share for _, share in notes)) / total)
            elif notes:
                progress(*notes[0])
            while given in ended:
                yield ended.pop(given)
                given += 1

    def _submit(self, work: Callable[[Any, Progress], Any], job: _Submitted) -> Future:
        names_flags = option("out") == "--out"
        return self._pool.submit(_do, work, job.item, job.note, names_flags)


@contextmanager
def open_workers(folder: Path, workers: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """Start workers, and end them with the block.

    Args:
        folder: A folder that all workers can write to.
        workers: The number of local processes. The default is one for each core.
        scheduler: The address of a Dask scheduler, whose workers are then used instead.
    """
    with ExitStack() as stack:
        pool = DaskPool(scheduler) if scheduler else LocalPool(workers or usable_cores())
        stack.enter_context(closing(pool))
        notes = tempfile.TemporaryDirectory(prefix=".progress-", dir=folder.resolve(), ignore_cleanup_errors=True)
        yield Workers(pool, Path(stack.enter_context(notes)))


def check_worker_count(workers: int | None) -> None:
    """Refuse a number of workers that could do nothing."""
    if workers is not None and workers < 1:
        raise ArmsightError(f"{option('workers')} is {workers}. Give 1 or more.")


def _do(work: Callable[[Any, Progress], Any], item: Any, note: Path, names_flags: bool) -> Any:
    """Do one job. This runs in the worker."""
    if not note.parent.is_dir():
        return Failure(f"A worker cannot see {note.parent.parent}. Give all workers this file system, at this path.")
    reported_at = -math.inf

    def progress(stage: str, share: float) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at < _REPORT_EVERY_S:
            return
        reported_at = time.monotonic()
        draft = note.with_suffix(".draft")
        try:
            draft.write_text(json.dumps([stage, float(share)]))
            draft.replace(note)
        except FileNotFoundError as error:
            raise CancelledError from error

    try:
        with options_as_flags() if names_flags and option("out") != "--out" else nullcontext():
            return work(item, progress)
    except ArmsightError as error:
        return Failure(str(error), is_bad_input=True)
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def _read_note(note: Path) -> Iterator[tuple[str, float]]:
    with suppress(OSError, ValueError):
        yield tuple(json.loads(note.read_bytes()))
