"""Progress on standard error, for every command that takes a while."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from armsight.values import Progress


def forgiving(stream: TextIO | None) -> Any:
    """Wrap standard error so that a failed write is ignored. No work is then lost if its reader has gone."""
    return _Forgiving(stream or open(os.devnull, "w", errors="replace"))


class _Forgiving:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()


@contextmanager
def progress_with_compiling() -> Iterator["Progress"]:
    """Do as `progress_bars` does, for work that runs compiled code. Other commands need not wait for numba's import."""
    from armsight.cli.compiling import compile_note

    with compile_note(), progress_bars() as progress:
        yield progress


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """Yield a `Progress` that draws a bar for each stage on a terminal, and elsewhere prints each quarter of it."""
    if not sys.stderr.isatty():
        told: set[tuple[str, int]] = set()

        def tell(stage: str, share: float) -> None:
            quarters = int(4 * share)
            if (stage, quarters) not in told:
                told.add((stage, quarters))
                print(f"{stage}: {25 * quarters}%", file=sys.stderr, flush=True)

        yield tell
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True)) as bars:
        tasks: dict[str, TaskID] = {}

        def show(stage: str, share: float) -> None:
            if stage not in tasks:
                for task in tasks.values():
                    bars.update(task, completed=1)
                tasks[stage] = bars.add_task(stage, total=1)
            bars.update(tasks[stage], completed=share)

        yield show
