"""Single pictures, and folders of them."""

import io
import warnings
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from armsight.errors import ArmsightError, option
from armsight.recordings import kinds
from armsight.recordings.footage.base import MAX_PIXELS, DamagedPicture, Footage, Pictures
from armsight.values import Array

MAX_FPS = 10_000


class ToRgb:
    """Turns one camera's pictures into 8-bit RGB.

    Sensors store 10, 12 or 14 bits in 16 without saying so. The depth is the least that has held every picture so far.
    """

    def __init__(self) -> None:
        self.bits = 8

    def __call__(self, picture: Array) -> Array:
        if picture.dtype != np.uint8:
            needed = int(picture.max()).bit_length()
            self.bits = max(self.bits, needed + needed % 2)
            picture = (picture >> (self.bits - 8)).astype(np.uint8)
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else np.ascontiguousarray(picture)


def check_picture_size(data: bytes | Array, source: object) -> None:
    """Refuse a picture with too many pixels by its header, before they take any memory."""
    from PIL import Image  # Watching a video does not need it.

    refusal = f"over {MAX_PIXELS:,} pixels. Scale it down."
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(io.BytesIO(bytes(data))) as picture,
        ):
            width, height = picture.size
    except Image.DecompressionBombError as error:
        raise ArmsightError(f"{source} has {refusal}") from error
    except (OSError, ValueError):
        return  # The decoder has the last word on what is a picture.
    if width * height > MAX_PIXELS:
        raise ArmsightError(f"{source} is {width}x{height}, {refusal}")


def decode_picture(data: bytes | Array, source: object) -> Array:
    """Decode a picture file's bytes to RGB of 8 or 16 bits, turned upright if its EXIF tag says so."""
    check_picture_size(data, source)
    try:
        picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        picture = None
    if picture is None or picture.dtype not in (np.uint8, np.uint16):
        raise DamagedPicture(f"{source} is damaged, or is no picture of 8 or 16 bits. Save it again as PNG or JPEG.")
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def read_picture(path: Path, to_rgb: ToRgb | None = None) -> Array:
    """Read a picture file as RGB, uint8, shaped (height, width, 3)."""
    kinds.check_file(path)
    return (to_rgb or ToRgb())(decode_picture(path.read_bytes(), path))


class PictureFolder(Footage):
    """Photographs in natural order; with `fps`, the frames of a video."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path = path
        self.name = kinds.stem(path)
        self.files = [file for file in kinds.entries(path) if kinds.is_picture(file)] if path.is_dir() else [path]
        if not self.files:
            endings = ", ".join(sorted(kinds.PICTURE_SUFFIXES))
            raise ArmsightError(f"{path} holds no pictures ({endings}). Name a video, or a folder of pictures.")
        if fps is not None and not 0 < fps <= MAX_FPS:
            raise ArmsightError(
                f"{option('fps')} is {fps:g}. Give the camera's frame rate, above 0 and up to {MAX_FPS}."
            )
        self._set_size(*read_picture(self.files[0]).shape[1::-1])
        self.count = len(self.files)
        self.set_times(np.arange(self.count) / (fps or 1), is_stills=fps is None)

    def set_times(self, times: Array, is_stills: bool = False) -> None:
        """Give each picture its time, in seconds from the first."""
        self._times = times
        self.duration = float(times[-1])
        self.is_stills = is_stills

    def times(self) -> Array:
        """List the time of every picture, without reading any."""
        return self._times

    def _pictures(self, start: float) -> Pictures:
        to_rgb = ToRgb()
        for time, file in zip(self._times.tolist(), self.files, strict=True):
            yield time, partial(self._read, file, to_rgb)

    def _read(self, file: Path, to_rgb: ToRgb) -> Array:
        image = read_picture(file, to_rgb)
        if image.shape[:2] != (self.height, self.width):
            raise ArmsightError(
                f"{file} is {image.shape[1]}x{image.shape[0]}, but {self.files[0].name} is "
                f"{self.width}x{self.height}. Keep only one camera's pictures in the folder."
            )
        return image
