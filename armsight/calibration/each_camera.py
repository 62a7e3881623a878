"""Do the same work for each of several cameras, and tell its progress."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from armsight.parallel import side_by_side
from armsight.values import Progress

Result = TypeVar("Result")


def for_each(jobs: Sequence[Callable[[Progress], Result]], progress: Progress, stage: str) -> list[Result]:
    """Run the cameras' jobs side by side, as one `stage`. A single camera's job tells its own stages."""
    return [jobs[0](progress)] if len(jobs) == 1 else side_by_side(jobs, progress, stage)


def for_camera(progress: Progress, name: str) -> Progress:
    """Add a camera's name, if it has one, to the stages that `progress` is told."""
    return lambda stage, share: progress(f"{stage} ({name})" if name else stage, share)
