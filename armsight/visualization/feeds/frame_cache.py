"""A recording's pictures by time, in any order."""

import threading
from collections.abc import Generator
from contextlib import closing

import numpy as np

from armsight.errors import ArmsightError
from armsight.recordings.footage.base import Footage, Frame
from armsight.values import Array

_TOLERANCE_S = 5e-4
_DECODE_THROUGH_S = 3.0


class FrameCache:
    """Goes on decoding when asked in order, and seeks otherwise."""

    def __init__(self, footage: Footage) -> None:
        self._footage = footage
        self._frames: Generator[Frame, None, None] | None = None
        self._frame: Frame | None = None

    def at(self, time: float) -> Array:
        through = 1.0 if self._footage.is_stills else _DECODE_THROUGH_S
        if not (self._frames and self._frame and -_TOLERANCE_S <= time - self._frame.time <= through):
            self.close()
            self._frames, self._frame = self._from(max(0.0, time - _TOLERANCE_S)), None
        while self._frame is None or self._frame.time < time - _TOLERANCE_S:
            self._frame = None
            self._frame = next(self._frames, None)
            if self._frame is None:
                raise ArmsightError(f"{self._footage.path} ends before {time:.2f} s. Name the run's own with --video.")
        return self._frame.image

    def _from(self, start: float) -> Generator[Frame, None, None]:
        """A frame that is lost to damage is black."""
        black = np.zeros((self._footage.height, self._footage.width, 3), np.uint8)
        with closing(self._footage.frames_and_gaps(start)) as frames:
            for time, image in frames:
                yield Frame(time, black if image is None else image)

    def close(self) -> None:
        if self._frames:
            self._frames.close()


class BackgroundFrameCache:
    """Decodes in a thread, and always the frame that was asked for last, so that a window never waits for it."""

    def __init__(self, footage: Footage, times: Array) -> None:
        self._cache, self._times = FrameCache(footage), times
        self._wanted: int | None = None
        self._asked, self._closed = threading.Event(), False
        self.latest: tuple[int, Array] | None = None
        self.problem = ""
        self._thread = threading.Thread(target=self._run, name="cache", daemon=True)
        self._thread.start()

    def ask(self, index: int) -> None:
        if index != self._wanted:
            self._wanted = index
            self._asked.set()

    def close(self) -> None:
        self._closed = True
        self._asked.set()
        self._thread.join(timeout=5)

    def _run(self) -> None:
        while self._asked.wait():
            self._asked.clear()
            if self._closed or (index := self._wanted) is None:
                break
            try:
                self.latest, self.problem = (index, self._cache.at(self._times[index])), ""
            except (ArmsightError, OSError) as error:
                self.latest, self.problem = None, str(error)
        self._cache.close()
