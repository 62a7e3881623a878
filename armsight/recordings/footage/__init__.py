"""Timed pictures, whatever they are stored in."""

import logging
import queue
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from armsight.errors import ArmsightError
from armsight.recordings.addresses import refuse_address
from armsight.recordings.options import DEFAULTS, ReadOptions
from armsight.values import Array

MAX_PIXELS = 2**26
FRAMES_AHEAD = 4
_LEAST_STEP_S = 1e-3
_ROUNDING_S = 2e-6
_LARGEST_STEP_BACK_S = 0.5


class DamagedPicture(ArmsightError):
    """One picture cannot be decoded. Those after it may be sound."""


class Frame(NamedTuple):
    time: float
    """Seconds from the first frame."""
    image: Array
    """RGB, uint8, shaped (height, width, 3)."""


Pictures = Generator[tuple[float, Callable[[], Array] | None], None, None]
"""Each frame's time, and a function that makes its picture. It is called before the next frame is read, or never.

A frame that is lost to damage has None.
"""
Item = TypeVar("Item")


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
    _told_gaps: frozenset[float] = frozenset()

    @abstractmethod
    def _pictures(self, start: float) -> Pictures:
        """From `start`, or from any earlier frame."""

    def frames(self, start: float = 0.0, min_interval: float = 0.0) -> Generator[Frame, None, None]:
        """The sound frames from `start` seconds on, `min_interval` or more apart. A thread decodes a few ahead."""
        frames = self._checked_frames(start, min_interval)
        return _read_ahead(Frame(time, image) for time, image in frames if image is not None)

    def frames_and_gaps(self, start: float = 0.0) -> Generator[tuple[float, Array | None], None, None]:
        """Like `frames`, but a frame that is lost to damage comes too, with None for its picture.

        So does a damaged picture of a bag or of a timed folder, which `frames` refuses.
        """
        return _read_ahead(self._checked_frames(start, 0.0, lenient=not self.is_stills))

    def times(self) -> Array:
        """The time of every sound frame."""
        return np.array([time for time, picture in self._rising(0.0) if picture])

    def times_with_gaps(self) -> Array:
        """The time of every frame, sound or not."""
        return np.array([time for time, _ in self._rising(0.0)])

    def _set_size(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise ArmsightError(f"{self.path} is {width}x{height}, over {MAX_PIXELS:,} pixels. Scale it down.")
        self.width = width
        self.height = height

    def _rising(self, start: float) -> Pictures:
        last = -np.inf
        was_sound = True
        with closing(self._pictures(start)) as pictures:
            for time, picture in pictures:
                if time < last - _LARGEST_STEP_BACK_S:
                    raise ArmsightError(
                        f"{self.path}: time jumps back from {last:.2f} s to {time:.2f} s. Split the recording there."
                    )
                last = round(time if time > last + _ROUNDING_S else last + _LEAST_STEP_S, 6)
                if was_sound and picture is None:
                    self._tell_gap(last)
                was_sound = picture is not None
                yield last, picture
        if last < 0 and start <= 0:
            raise ArmsightError(f"{self.path} holds no frames. Record it again.")

    def _tell_gap(self, time: float) -> None:
        if time not in self._told_gaps:
            self._told_gaps |= {time}
            message = f"warning: {self.path} is damaged at {time:.2f} s. The frames that this spoils are passed over."
            logging.getLogger(__name__).warning(message)

    def _checked_frames(
        self, start: float, min_interval: float, lenient: bool = False
    ) -> Generator[tuple[float, Array | None], None, None]:
        with closing(self._rising(start)) as pictures:
            for time, picture in pictures:
                if time < start - _ROUNDING_S:
                    continue
                try:
                    image = picture() if picture else None
                except DamagedPicture:
                    if not lenient:
                        raise
                    self._tell_gap(time)
                    image = None
                if image is None:
                    yield time, None
                    continue
                start = time + min_interval
                if image.shape[:2] != (self.height, self.width):
                    raise ArmsightError(
                        f"{self.path}: the frame at {time:.2f} s is {image.shape[1]}x{image.shape[0]}, but the first "
                        f"is {self.width}x{self.height}. Keep to one camera at one size."
                    )
                yield time, image


def open_footage(path: Path, options: ReadOptions = DEFAULTS, episode: int | None = None) -> Footage:
    """Open a video, a picture, a folder of pictures, a ROS bag, or one episode of a LeRobot data set."""
    from armsight.recordings import kinds

    refuse_address(str(path))
    path = Path(path)
    if kinds.is_bag(path):
        from armsight.recordings.footage.bag import BagFootage

        return BagFootage(path, options.image)
    if kinds.is_lerobot(path):
        from armsight.recordings.lerobot.data_set import DataSet

        data_set = DataSet.open(path)
        return data_set.footage(data_set.only(options.episodes) if episode is None else episode, options.image)
    if path.is_dir() or kinds.is_picture(path):
        from armsight.recordings.footage.pictures import PictureFolder

        return PictureFolder(path, options.fps)
    from armsight.recordings.footage.video_file import VideoFile

    return VideoFile(path)


def _read_ahead(frames: Generator[Item, None, None]) -> Generator[Item, None, None]:
    ready: queue.Queue[Item | BaseException | None] = queue.Queue(FRAMES_AHEAD)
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
