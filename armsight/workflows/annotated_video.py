"""A run's annotated video."""

from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.recordings.footage.base import Footage
from armsight.recordings.footage.moments import moments
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.values import Array, Interpretation
from armsight.visualization.render.camera_strip import CameraStrip

_USUAL_FPS = 30.0
"""For a recording that does not tell its rate."""


class FilledMoment(NamedTuple):
    """The frames of one moment, with black for any that is lost to damage. To an agent, that is a covered lens."""

    time: float
    images: dict[str, Array]
    is_damaged: bool
    """Whether all of them are lost."""


def filled_moments(footages: Mapping[str, Footage]) -> Generator[FilledMoment, None, None]:
    """Yield the cameras' frames in order of time."""
    black = {name: np.zeros((one.height, one.width, 3), np.uint8) for name, one in footages.items()}
    with closing(moments(footages)) as stream:
        for time, pictures in stream:
            images = {name: black[name] if picture is None else picture for name, picture in pictures.items()}
            yield FilledMoment(time, images, all(picture is None for picture in pictures.values()))


class AnnotatedVideo:
    """A context in which `add` draws each interpretation on its frames. Several cameras stand side by side.

    Args:
        path: The file, which is playable however the process ends.
        scene: The station's cameras and predicates.
        footages: The cameras' frames, by name.
        comes_late: Whether the interpretations come long after their frames, which are then read a second time.
    """

    def __init__(self, path: Path, scene: StationInfo, footages: Mapping[str, Footage], comes_late: bool) -> None:
        self._strip = CameraStrip(scene)
        self._again = filled_moments(footages) if comes_late else None
        first = next(iter(footages.values()))
        fps = (first.count - 1) / first.duration if first.count and first.duration else _USUAL_FPS
        height, width, _ = self._strip.picture.shape
        self._writer = VideoWriter(path, width, height, fps, in_place=True)

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._stack.enter_context(self._writer)
        if self._again:
            self._stack.callback(self._again.close)
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    def add(self, seen: Interpretation, images: Mapping[str, Array]) -> None:
        """Draw the next interpretation. `images` are the latest frames, which are its own unless it comes late."""
        own = next(self._again).images if self._again else images
        self._writer.write(self._strip.draw(own, seen), seen.time)
