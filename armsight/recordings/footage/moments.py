"""Read the frames of several cameras together, in order of time."""

import heapq
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import NamedTuple

from armsight.recordings.footage.base import Footage
from armsight.values import Array

SAME_MOMENT_S = 5e-4
"""Matroska rounds times to the millisecond, so one moment's stamps differ by up to this between containers."""


class FramesAtTime(NamedTuple):
    """The frames that have one time."""

    time: float
    images: dict[str, Array | None]
    """By the camera's name. A frame that is lost to damage is None."""


def moments(footages: Mapping[str, Footage], start: float = 0.0) -> Generator[FramesAtTime, None, None]:
    """Yield all frames from `start` seconds on. The footages are on one clock, as `Episode.footages` gives them."""
    with ExitStack() as stack:
        streams = [
            _named(name, stack.enter_context(closing(footage.frames_and_gaps(start))))
            for name, footage in footages.items()
        ]
        moment = None
        for time, name, image in heapq.merge(*streams, key=lambda frame: frame[0]):
            if moment is not None and (time - moment.time > SAME_MOMENT_S or name in moment.images):
                yield moment
                moment = None
            moment = moment or FramesAtTime(time, {})
            moment.images[name] = image
            if len(moment.images) == len(footages):  # It need not wait for the next frame, which may never come.
                yield moment
                moment = None
        if moment is not None:
            yield moment


def _named(name: str, frames: Iterator[tuple[float, Array | None]]) -> Iterator[tuple[float, str, Array | None]]:
    return ((time, name, image) for time, image in frames)
