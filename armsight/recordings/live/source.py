"""Frames as they happen: from a local camera, an RTSP or HTTP stream, or a video file played at its own pace."""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import av

from armsight.errors import ArmsightError
from armsight.recordings import kinds
from armsight.recordings.addresses import without_secrets
from armsight.recordings.footage import open_footage
from armsight.recordings.live.connections import (
    CERTIFICATE_ADVICE,
    READ_TIMEOUT_S,
    STALE_AFTER_S,
    LivePictures,
    LocalCamera,
    file_pictures,
    stream_pictures,
)
from armsight.values import Array

RETRY_S = 0.5
STRIDE_S = 0.15
_MAX_TRAIL = 24
"""Up to so many of the frames that a busy reader missed are kept for `catch_up`, `STRIDE_S` apart."""
_REFUSED_RETRY_S = 30.0  # Cameras lock an account that is tried too often.


@dataclass(frozen=True)
class LiveFrame:
    """A frame from a live source. Its picture is converted to RGB only if it is used."""

    time: float
    """When it arrived, or was due from a file, on `time.monotonic()`."""
    stretch: int
    """Frames with the same number followed each other with no break: no stall, reconnection or restart of a file."""
    position: float | None
    """Seconds into a file."""
    convert: Callable[[], Array]

    @cached_property
    def image(self) -> Array:
        """RGB, shaped (height, width, 3)."""
        return self.convert()


class LiveSource:
    """Reads on a thread of its own within a `with` block, offers the newest frame, and reconnects by itself.

    `source` is a camera's number or device, a URL, or a file. `size` is the (width, height) to ask of a local camera.
    """

    def __init__(self, source: str, loop: bool = False, size: tuple[int, int] | None = None) -> None:
        self.file: Path | None = None
        if re.fullmatch(r"[0-9]{1,3}|/dev/.+", source):
            self.name = f"camera {source}"
            self._pictures: Callable[[], LivePictures] = LocalCamera(source, size).pictures
        elif "://" in source:
            self.name = without_secrets(source)
            self._pictures = partial(stream_pictures, source)
        elif os.path.exists(source):
            self.name = source
            self.file = Path(source)
            self._pictures = partial(file_pictures, open_footage(self.file))
        else:
            is_harmless = Path(source).suffix.lower() in kinds.VIDEO_SUFFIXES and not re.search("[:@?=&]", source)
            raise ArmsightError(
                f"{source if is_harmless else 'The source'} is not a file. "
                "Give a video file, a camera's number or device, or a URL that begins with rtsp:// or http://."
            )
        self._is_file = self.file is not None
        self.dropped = 0
        self.ended = False
        """A file that does not loop has run out."""
        self._loop = loop
        self._news = threading.Condition()
        self._stop = threading.Event()
        self._newest: LiveFrame | None = None
        self._trail: deque[LiveFrame] = deque()
        self._stretch = 0
        self._arrived = 0.0
        self._kept = 0.0
        self._failure = f"Waiting for the first frame of {self.name}."
        self._thread = threading.Thread(target=self._run, name="source", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.join(READ_TIMEOUT_S)

    @property
    def problem(self) -> str:
        """Why no frames come, for the operator. Empty while they do."""
        stalled = time.monotonic() - self._arrived > STALE_AFTER_S
        if self._failure or not stalled:
            return self._failure
        return f"No frames come from {self.name}."

    def next(self, timeout: float) -> LiveFrame | None:
        """Take the newest frame that has not been taken, waiting up to `timeout` seconds for one."""
        with self._news:
            self._news.wait_for(lambda: self._newest, timeout)
            frame = self._newest
            self._newest = None
            self.dropped += len(self._trail)
            self._trail.clear()
            self._kept = frame.time if frame else self._kept
        return frame

    def catch_up(self) -> LiveFrame | None:
        """Take the oldest of the missed frames that were kept, for a reader that cannot bear a jump to the newest."""
        with self._news:
            return self._trail.popleft() if self._trail else None

    def _run(self) -> None:
        while not self._stop.is_set():
            pause = RETRY_S
            try:
                if self._play() and self._is_file and self._loop:
                    continue
                failure = f"{self.name} has ended."
            except av.HTTPUnauthorizedError:
                failure = f"{self.name} refuses the user name or the password. Correct the URL."
                pause = _REFUSED_RETRY_S
            except Exception as error:  # Whatever a decoder makes of a camera's bytes, the next connection may be good.
                failure = self._explain(error)
            self._failure = failure
            self.ended = self._is_file and not self._loop
            if self.ended or self._stop.wait(pause):
                return

    def _explain(self, error: Exception) -> str:
        """FFmpeg's own text holds the whole URL, and calls a timeout an "immediate exit"."""
        if isinstance(error, ArmsightError):
            return str(error)
        cause = "no data" if isinstance(error, av.ExitError) else getattr(error, "strerror", type(error).__name__)
        advice = CERTIFICATE_ADVICE if re.search("(https|rtsps)(://| stream)", self.name) else ""
        return f"Cannot read {self.name} ({cause}). Check that it is on, and its address. {advice}".strip()

    def _play(self) -> bool:
        """Hand on the frames of one connection, and say whether there were any."""
        origin = None
        last = 0.0
        period = 1 / 30
        self._stretch += 1
        with closing(self._pictures()) as pictures:
            for convert, position in pictures:
                now = time.monotonic()
                due = now
                if origin is None or (position is not None and origin + position < now - STALE_AFTER_S):
                    origin = now - (position or 0.0)
                if position is not None:
                    due = origin + position
                    period = position - last or period
                    last = position
                if self._stop.wait(due - now):
                    break
                self._offer(convert, due, position)
        if self._is_file:
            self._stop.wait(period)
        return origin is not None

    def _offer(self, convert: Callable[[], Array], due: float, position: float | None) -> None:
        with self._news:
            if due - self._arrived > STALE_AFTER_S:
                self._stretch += 1
            self._arrived = max(due, self._arrived + 1e-4)  # Times rise even on a coarse clock.
            passed = self._newest
            if passed and passed.time - self._kept >= STRIDE_S and len(self._trail) < _MAX_TRAIL:
                self._trail.append(passed)
                self._kept = passed.time
            elif passed:
                self.dropped += 1
            self._newest = LiveFrame(self._arrived, self._stretch, position, convert)
            self._failure = ""
            self._news.notify()
