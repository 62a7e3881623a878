"""Timed pictures, whatever they are stored in."""

import queue
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armsight.errors import ArmsightError
from armsight.recordings.options import DEFAULTS, ReadOptions
from armsight.values import Array

MAX_PIXELS = 2**26
FRAMES_AHEAD = 4
_LEAST_STEP_S = 1e-3
_ROUNDING_S = 2e-6
_LARGEST_STEP_BACK_S = 0.5


class Frame(NamedTuple):
    time: float
    """Seconds from the first frame."""
    image: Array
    """RGB, uint8, shaped (height, width, 3)."""


Pictures = Generator[tuple[float, Callable[[], Array]], None, None]
"""Each frame's time, and a function that makes its picture. It is called before the next frame is read, or never."""


class Footage(ABC):
    """A member sets these attributes and yields its pictures. It holds no open file, so it can go to a process."""

    path: Path
    """What `open_footage` was given."""
    name: str
    width: int
    height: int
    count: int | None = None
    """The number of frames, as far as it is known without decoding."""
    duration: float | None = None
    """About the time of the last frame."""
    is_stills: bool = False
    """Photographs with no clock. Their times are 0, 1, 2..."""
    clock_start: float | None = None
    """The time of the first frame on the clock that stamped the joints, where the file tells it."""

    @abstractmethod
    def _pictures(self, start: float) -> Pictures:
        """From `start`, or from any earlier frame."""

    def frames(self, start: float = 0.0, min_interval: float = 0.0) -> Generator[Frame, None, None]:
        """The frames from `start` seconds on, at least `min_interval` apart. Another thread decodes a few ahead."""
        return _read_ahead(self._checked_frames(start, min_interval))

    def times(self) -> Array:
        """The time of every frame."""
        return np.array([time for time, _ in self._rising(0.0)])

    def _set_size(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise ArmsightError(f"{self.path} is {width}x{height}, over {MAX_PIXELS:,} pixels. Scale it down.")
        self.width, self.height = width, height

    def _rising(self, start: float) -> Pictures:
        last = -np.inf
        with closing(self._pictures(start)) as pictures:
            for time, picture in pictures:
                if time < last - _LARGEST_STEP_BACK_S:
                    raise ArmsightError(
                        f"{self.path}: time jumps back from {last:.2f} s to {time:.2f} s. Split the recording there."
                    )
                last = round(time if time > last + _ROUNDING_S else last + _LEAST_STEP_S, 6)
                yield last, picture
        if last < 0 and start <= 0:
            raise ArmsightError(f"{self.path} holds no frames. Record it again.")

    def _checked_frames(self, start: float, min_interval: float) -> Generator[Frame, None, None]:
        with closing(self._rising(start)) as pictures:
            for time, picture in pictures:
                if time < start - _ROUNDING_S:
                    continue
                start, image = time + min_interval, picture()
                if image.shape[:2] != (self.height, self.width):
                    raise ArmsightError(
                        f"{self.path}: the frame at {time:.2f} s is {image.shape[1]}x{image.shape[0]}, but the first "
                        f"is {self.width}x{self.height}. Keep to one camera at one size."
                    )
                yield Frame(time, image)


def open_footage(path: Path, options: ReadOptions = DEFAULTS, episode: int | None = None) -> Footage:
    """Open a video, a picture, a folder of pictures, a ROS bag, or one episode of a LeRobot data set."""
    from armsight.recordings import kinds

    path = Path(path)
    if kinds.is_bag(path):
        from armsight.recordings.bag_footage import BagFootage

        return BagFootage(path, options.image)
    if kinds.is_lerobot(path):
        from armsight.recordings.lerobot import DataSet

        data_set = DataSet.open(path)
        return data_set.footage(data_set.only(options.episodes) if episode is None else episode, options.image)
    if path.is_dir() or kinds.is_picture(path):
        from armsight.recordings.pictures import PictureFolder

        return PictureFolder(path, options.fps)
    from armsight.recordings.video_file import VideoFile

    return VideoFile(path)


def _read_ahead(frames: Generator[Frame, None, None]) -> Generator[Frame, None, None]:
    ready: queue.Queue[Frame | BaseException | None] = queue.Queue(FRAMES_AHEAD)
    unwanted = threading.Event()

    def decode() -> None:
        try:
            with closing(frames):
                for frame in frames:
                    ready.put(frame)
                    if unwanted.is_set():
                        return
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    thread = threading.Thread(target=decode, name="decoder", daemon=True)
    thread.start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        if not sys.is_finalizing():
            unwanted.set()
            with suppress(queue.Empty):
                for _ in range(FRAMES_AHEAD):
                    ready.get_nowait()
            thread.join()
