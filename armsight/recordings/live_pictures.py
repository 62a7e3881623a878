"""One connection's pictures, from each kind of live source."""

import errno
import math
import re
import time
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from armsight.errors import ArmsightError
from armsight.recordings.footage import Footage
from armsight.values import Array

STALE_AFTER_S = 1.5
SCHEMES = ("rtsp", "rtsps", "http", "https")
_OPEN_TIMEOUT_S, READ_TIMEOUT_S = 5.0, 2.0
_LOW_LATENCY = {"fflags": "nobuffer", "analyzeduration": "500000", "rtsp_flags": "prefer_tcp"}

Pictures = Generator[tuple[Callable[[], Array], float | None], None, None]
"""Each picture's conversion to RGB, which a dropped one may be spared, and its position where it is from a file."""


def without_secrets(url: str) -> str:
    """The scheme and the host alone, for cameras also take passwords in paths and queries."""
    scheme, _, rest = url.partition("://")
    if scheme not in SCHEMES:
        raise ArmsightError(f"A stream's URL must begin with one of {', '.join(f'{s}://' for s in SCHEMES)}.")
    authority = re.split("[/?#]", rest)[0]
    if "@" in rest[len(authority) :]:  # Where the password ends is anyone's guess.
        return f"the {scheme} stream"
    return f"{scheme}://{authority.rpartition('@')[2]}"


def camera_pictures(device: str, size: tuple[int, int] | None) -> Pictures:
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


def stream_pictures(url: str) -> Pictures:
    def to_rgb(frame: av.VideoFrame) -> Array:
        return reformatter.reformat(frame, format="rgb24").to_ndarray()

    reformatter, timeouts = VideoReformatter(), (_OPEN_TIMEOUT_S, READ_TIMEOUT_S)
    with av.open(url, options=_LOW_LATENCY, timeout=timeouts, metadata_errors="replace") as container:
        if not container.streams.video:
            raise ArmsightError(f"There is no video in {without_secrets(url)}. Check the URL's path.")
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


def file_pictures(footage: Footage) -> Pictures:
    with closing(footage.frames()) as frames:
        for position, image in frames:
            yield partial(np.asarray, image), position
