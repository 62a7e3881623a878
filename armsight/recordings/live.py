"""Frames as they happen: from a local camera, an RTSP or HTTP stream, or a video file played at its own pace."""

import errno
import math
import re
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from armsight.errors import ArmsightError
from armsight.recordings.footage import Footage, open_footage
from armsight.values import Array

STALE_AFTER_S = 1.5
RETRY_S = 0.5
SCHEMES = ("rtsp", "rtsps", "http", "https")
_OPEN_TIMEOUT_S, _READ_TIMEOUT_S = 5.0, 2.0
_REFUSED_RETRY_S = 30.0  # Cameras lock an account that is tried too often.
_LOW_LATENCY = {"fflags": "nobuffer", "analyzeduration": "500000", "rtsp_flags": "prefer_tcp"}

_Pictures = Generator[tuple[Callable[[], Array], float | None], None, None]
"""Each picture's conversion to RGB, which a dropped one may be spared, and its position where it is from a file."""


@dataclass(frozen=True)
class LiveFrame:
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
    """Reads on a thread of its own within a `with` block, keeps only the newest frame, and reconnects by itself.

    `source` is a camera's number or device, a URL, or a file. `size` is the (width, height) to ask of a local camera.
    """

    def __init__(self, source: str, loop: bool = False, size: tuple[int, int] | None = None) -> None:
        self._is_file = False
        if re.fullmatch(r"[0-9]{1,3}|/dev/.+", source):
            self.name = f"camera {source}"
            self._pictures = partial(_camera_pictures, source, size)
        elif "://" in source:
            self.name = _without_secrets(source)
            self._pictures = partial(_stream_pictures, source)
        elif Path(source).exists():
            self.name, self._is_file = source, True
            self._pictures = partial(_file_pictures, open_footage(Path(source)))
        else:
            raise ArmsightError(
                f"{source.rpartition('@')[2]} is not a file. "
                "Give a video file, a camera's number or device, or an rtsp:// or http:// URL."
            )
        self.dropped = 0
        self.ended = False
        """A file that does not loop has run out."""
        self._loop = loop
        self._news, self._stop = threading.Condition(), threading.Event()
        self._newest: LiveFrame | None = None
        self._stretch, self._arrived = 0, 0.0
        self._failure = f"Waiting for the first frame of {self.name}."
        self._thread = threading.Thread(target=self._run, name="source", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.join(_READ_TIMEOUT_S)

    @property
    def problem(self) -> str:
        """Why no frames come, for the operator. Empty while they do."""
        stalled = time.monotonic() - self._arrived > STALE_AFTER_S
        return self._failure or (f"No frames come from {self.name}." if stalled else "")

    def next(self, timeout: float) -> LiveFrame | None:
        """The newest frame that has not been taken, waiting up to `timeout` seconds for one."""
        with self._news:
            self._news.wait_for(lambda: self._newest, timeout)
            frame, self._newest = self._newest, None
        return frame

    def _run(self) -> None:
        while not self._stop.is_set():
            pause = RETRY_S
            try:
                if self._play() and self._is_file and self._loop:
                    continue
                failure = f"{self.name} has ended."
            except av.HTTPUnauthorizedError:
                failure, pause = (
                    f"{self.name} refuses the user name or the password. Correct the URL.",
                    _REFUSED_RETRY_S,
                )
            except Exception as error:  # Whatever a decoder makes of a camera's bytes, the next connection may be good.
                failure = self._explain(error)
            self._failure, self.ended = failure, self._is_file and not self._loop
            if self.ended or self._stop.wait(pause):
                return

    def _explain(self, error: Exception) -> str:
        """FFmpeg's own text holds the whole URL, and calls a timeout an "immediate exit"."""
        if isinstance(error, ArmsightError):
            return str(error)
        cause = "no data" if isinstance(error, av.ExitError) else getattr(error, "strerror", type(error).__name__)
        return f"Cannot read {self.name} ({cause}). Check that it is on, and its address."

    def _play(self) -> bool:
        """Hand on the frames of one connection, and say whether there were any."""
        origin, last, period = None, 0.0, 1 / 30
        self._stretch += 1
        with closing(self._pictures()) as pictures:
            for convert, position in pictures:
                due = now = time.monotonic()
                if origin is None or (position is not None and origin + position < now - STALE_AFTER_S):
                    origin = now - (position or 0.0)
                if position is not None:
                    due, period, last = origin + position, position - last or period, position
                if self._stop.wait(due - now):
                    break
                self._offer(convert, due, position)
        if self._is_file:
            self._stop.wait(period)
        return origin is not None

    def _offer(self, convert: Callable[[], Array], due: float, position: float | None) -> None:
        with self._news:
            self._stretch += due - self._arrived > STALE_AFTER_S
            self._arrived = max(due, self._arrived + 1e-4)  # Times rise even on a coarse clock.
            self.dropped += self._newest is not None
            self._newest, self._failure = LiveFrame(self._arrived, self._stretch, position, convert), ""
            self._news.notify()


def _without_secrets(url: str) -> str:
    """The scheme and the host alone, for cameras also take passwords in paths and queries."""
    scheme, _, rest = url.partition("://")
    if scheme not in SCHEMES:
        raise ArmsightError(f"A stream's URL must begin with one of {', '.join(f'{s}://' for s in SCHEMES)}.")
    authority = re.split("[/?#]", rest)[0]
    if "@" in rest[len(authority) :]:  # Where the password ends is anyone's guess.
        return f"the {scheme} stream"
    return f"{scheme}://{authority.rpartition('@')[2]}"


def _camera_pictures(device: str, size: tuple[int, int] | None) -> _Pictures:
    capture = cv2.VideoCapture(int(device) if device.isdigit() else device)
    try:
        if size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        while (picture := capture.read()[1]) is not None:
            yield partial(cv2.cvtColor, picture, cv2.COLOR_BGR2RGB), None
    finally:
        capture.release()
    raise ArmsightError(f"Cannot read camera {device}. Check that it is plugged in, and that nothing else uses it.")


def _stream_pictures(url: str) -> _Pictures:
    def to_rgb(frame: av.VideoFrame) -> Array:
        return reformatter.reformat(frame, format="rgb24").to_ndarray()

    reformatter, timeouts = VideoReformatter(), (_OPEN_TIMEOUT_S, _READ_TIMEOUT_S)
    with av.open(url, options=_LOW_LATENCY, timeout=timeouts, metadata_errors="replace") as container:
        if not container.streams.video:
            raise ArmsightError(f"There is no video in {_without_secrets(url)}. Check the URL's path.")
        asked = math.inf
        for packet in container.demux(video=0):
            # After a stall comes the past: a backlog, or the frame that the parser gives up when its read times out.
            if time.monotonic() - asked > STALE_AFTER_S:
                raise TimeoutError(errno.ETIMEDOUT, "no data")
            try:
                frames = packet.decode()
            except av.InvalidDataError:  # A stream is joined between key frames, and a network loses packets.
                frames = []
            for frame in frames:
                yield partial(to_rgb, frame), frame.time if container.duration else None
            asked = time.monotonic()


def _file_pictures(footage: Footage) -> _Pictures:
    with closing(footage.frames()) as frames:
        for position, image in frames:
            yield partial(np.asarray, image), position
