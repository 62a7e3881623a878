"""A recording's frames by time, in any order."""

import threading
from collections.abc import Generator
from contextlib import closing

import numpy as np

from armsight.errors import ArmsightError
from armsight.recordings.footage.base import Footage, Frame
from armsight.values import Array
from armsight.visualization.feeds.feed import PRINTED_S

_DECODE_THROUGH_S = 3.0
"""A seek decodes from the key frame before, which is often this far back."""


class FrameCache:
    """Keeps the last frame and the open decoder, so that it must seek only when it is asked out of order."""

    def __init__(self, footage: Footage) -> None:
        self._footage = footage
        self._frames: Generator[Frame, None, None] | None = None
        self._frame: Frame | None = None

    def at(self, time: float) -> Array:
        """Return the RGB image of the frame at a time, in seconds. Raise `ArmsightError` past the recording's end."""
        if self._frames is None or not self._is_just_ahead(time):
            self.close()
            self._frames = self._from(max(0.0, time - PRINTED_S))
            self._frame = None
        while self._frame is None or self._frame.time < time - PRINTED_S:
            self._frame = None  # If decoding fails, the next call must seek.
            self._frame = next(self._frames, None)
            if self._frame is None:
                raise ArmsightError(f"{self._footage.path} ends before {time:.2f} s. Name the run's own with --video.")
        return self._frame.image

    def _is_just_ahead(self, time: float) -> bool:
        """Tell whether decoding on from the last frame reaches a time sooner than seeking would."""
        through = 1.0 if self._footage.is_stills else _DECODE_THROUGH_S
        return self._frame is not None and -PRINTED_S <= time - self._frame.time <= through

    def _from(self, start: float) -> Generator[Frame, None, None]:
        """Yield the frames from a time on. One that is lost to damage is black."""
        black = np.zeros((self._footage.height, self._footage.width, 3), np.uint8)
        with closing(self._footage.frames_and_gaps(start)) as frames:
            for time, image in frames:
                yield Frame(time, black if image is None else image)

    def close(self) -> None:
        """Close the decoder."""
        if self._frames:
            self._frames.close()


class BackgroundFrameCache:
    """Decodes in a thread, and always the frame that was asked for last, so that a window never waits for it.

    Attributes:
        latest: The index and the RGB image of the frame that was decoded last.
        problem: Why there is none, if decoding failed.
    """

    def __init__(self, footage: Footage, times: Array) -> None:
        self._cache = FrameCache(footage)
        self._times = times
        self._wanted: int | None = None
        self._asked = threading.Event()
        self._closed = False
        self.latest: tuple[int, Array] | None = None
        self.problem = ""
        self._thread = threading.Thread(target=self._run, name="frame cache", daemon=True)
        self._thread.start()

    def ask(self, index: int) -> None:
        """Ask for the frame at `times[index]`, without waiting."""
        if index != self._wanted:
            self._wanted = index
            self._asked.set()

    def close(self) -> None:
        """End the thread."""
        self._closed = True
        self._asked.set()
        self._thread.join(timeout=5)

    def _run(self) -> None:
        while self._asked.wait():
            self._asked.clear()
            index = self._wanted
            if self._closed or index is None:
                break
            try:
                self.latest = (index, self._cache.at(self._times[index]))
                self.problem = ""
            except (ArmsightError, OSError) as error:
                self.latest = None
                self.problem = str(error)
        self._cache.close()
