"""What all kinds of footage share: rising times, frames of one size, damaged frames, and reading ahead."""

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
from armsight.geometry.camera import Camera
from armsight.values import Array

MAX_PIXELS = 2**26
FRAMES_AHEAD = 4
_LEAST_STEP_S = 1e-3
"""A frame whose stamp does not rise is put this long after the one before it."""
_ROUNDING_S = 2e-6
"""Times are rounded to the microsecond."""
_LARGEST_STEP_BACK_S = 0.5
"""A larger step back is no jitter, but a clock that has started again."""


class DamagedPicture(ArmsightError):
    """One picture cannot be decoded. Those after it may be sound."""


class Frame(NamedTuple):
    """One picture, with its time."""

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
    """One camera's timed pictures. It holds no open file, so it can be sent to another process.

    A subclass sets the attributes and implements `_pictures`.
    """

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
        """Yield the frames from `start` seconds on, or from any earlier frame."""

    def frames(self, start: float = 0.0, min_interval: float = 0.0) -> Generator[Frame, None, None]:
        """Yield the undamaged frames from `start` seconds on, `min_interval` or more apart. A thread decodes ahead."""
        frames = self._checked_frames(start, min_interval)
        return _read_ahead(Frame(time, image) for time, image in frames if image is not None)

    def frames_and_gaps(self, start: float = 0.0) -> Generator[tuple[float, Array | None], None, None]:
        """Like `frames`, but a frame that is lost to damage comes too, with None for its picture.

        So does a damaged picture of a bag or of a timed folder, which `frames` refuses.
        """
        return _read_ahead(self._checked_frames(start, 0.0, lenient=not self.is_stills))

    def times(self) -> Array:
        """List the time of every undamaged frame."""
        return np.array([time for time, picture in self._rising(0.0) if picture])

    def times_with_gaps(self) -> Array:
        """List the time of every frame, damaged or not."""
        return np.array([time for time, _ in self._rising(0.0)])

    def listed_times(self) -> Array:
        """List the frames' times without decoding, if the file can. Frames that turn out damaged may be among them."""
        return self.times()

    def camera(self, lens: str | None = None) -> Camera | None:
        """Read the calibration that is stored with the pictures, if there is one. `lens` names its model."""
        return None

    def count_from(self, clock_start: float) -> None:
        """Count times from an earlier reading of the clock, such as another camera's start. Only stamped kinds can."""
        raise NotImplementedError

    def _set_size(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise ArmsightError(f"{self.path} is {width}x{height}, over {MAX_PIXELS:,} pixels. Scale it down.")
        self.width = width
        self.height = height

    def _rising(self, start: float) -> Pictures:
        """Yield the pictures with strictly rising times, and warn of each stretch of damage once."""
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


def _read_ahead(frames: Generator[Item, None, None]) -> Generator[Item, None, None]:
    """Run a generator on a thread, up to `FRAMES_AHEAD` items ahead of its reader."""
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
        while True:
            item = ready.get()
            if item is None:
                return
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
