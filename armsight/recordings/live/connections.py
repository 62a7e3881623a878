"""One connection's pictures, from each kind of live source."""

import errno
import math
import os
import time
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial

import av
import certifi
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from armsight.errors import ArmsightError
from armsight.recordings.addresses import without_secrets
from armsight.recordings.footage.base import Footage
from armsight.recordings.footage.video_decoder import shown_picture
from armsight.values import Array

STALE_AFTER_S = 1.5
"""A source that gives no frame for this long has stalled."""
_OPEN_TIMEOUT_S = 5.0
READ_TIMEOUT_S = 2.0
_LOW_LATENCY = {"fflags": "nobuffer", "analyzeduration": "500000", "rtsp_flags": "prefer_tcp"}
CA_VARIABLE = "ARMSIGHT_CAMERA_CA"
NAME_VARIABLE = "ARMSIGHT_CAMERA_NAME"
CERTIFICATE_ADVICE = (
    f"Its certificate must be trusted: put the path of one of its own in ${CA_VARIABLE}, "
    f"and the name in it, if that is not the URL's host, in ${NAME_VARIABLE}."
)

LivePictures = Generator[tuple[Callable[[], Array], float | None], None, None]
"""Each picture's conversion to RGB, which a dropped one may be spared, and its position where it is from a file."""


class LocalCamera:
    """A USB or built-in camera. It is opened when this is made: macOS asks for consent only on the main thread."""

    def __init__(self, device: str, size: tuple[int, int] | None) -> None:
        self._device = device
        self._size = size
        self._unread: cv2.VideoCapture | None = self._open()

    def pictures(self) -> LivePictures:
        """Yield the camera's pictures until it fails, and then raise `ArmsightError`."""
        capture = self._unread or self._open()
        self._unread = None
        try:
            while True:
                _, picture = capture.read()
                if picture is None:
                    break
                yield partial(cv2.cvtColor, picture, cv2.COLOR_BGR2RGB), None
        finally:
            capture.release()
        raise ArmsightError(
            f"Cannot read camera {self._device}. Check that it is plugged in, and that nothing else uses it."
        )

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(int(self._device) if self._device.isdigit() else self._device)
        # USB 2 carries only 6 to 10 raw pictures of 720p a second. A camera without MJPG keeps its own format.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        if self._size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
        return capture


def stream_pictures(url: str) -> LivePictures:
    """Connect to an RTSP or HTTP stream, and yield its pictures until it ends or stalls."""
    reformatter = VideoReformatter()
    timeouts = _OPEN_TIMEOUT_S, READ_TIMEOUT_S
    with av.open(url, options=_LOW_LATENCY | _trust(), timeout=timeouts, metadata_errors="replace") as container:
        if not container.streams.video:
            raise ArmsightError(f"There is no video in {without_secrets(url)}. Check the URL's path.")
        pixel_aspect = container.streams.video[0].sample_aspect_ratio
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
                convert = partial(shown_picture, frame, pixel_aspect, reformatter, "rgb24")
                yield convert, frame.time if container.duration else None
            asked = time.monotonic()


def _trust() -> dict[str, str]:
    """FFmpeg's options for checking a camera's certificate, before any password is sent."""
    options = {"tls_verify": "1", "ca_file": os.environ.get(CA_VARIABLE) or certifi.where()}
    if os.environ.get(NAME_VARIABLE):
        options["verifyhost"] = os.environ[NAME_VARIABLE]
    return options


def file_pictures(footage: Footage) -> LivePictures:
    """Yield a file's pictures as fast as they are asked for. The caller keeps the pace."""
    with closing(footage.frames()) as frames:
        for position, image in frames:
            yield partial(np.asarray, image), position
