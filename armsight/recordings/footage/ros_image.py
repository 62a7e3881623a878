"""The pictures in ROS's Image and CompressedImage messages, whether they come from a bag or from a topic."""

import re
from typing import Any

import cv2
import numpy as np

from armsight.errors import ArmsightError, option
from armsight.recordings.footage.base import DamagedPicture
from armsight.recordings.footage.pictures import ToRgb, decode_picture
from armsight.values import Array

_BAYER = {
    f"bayer_{order}": getattr(cv2, f"COLOR_Bayer{order.upper()}2RGB") for order in ("rggb", "bggr", "gbrg", "grbg")
}
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    **{name: (1, conversion) for name, conversion in _BAYER.items()},
}
"""For each encoding without its depth: the channels, and OpenCV's conversion to RGB."""
_ALIASES = {
    "8uc1": "mono8",
    "16uc1": "mono16",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
}


def ros_picture(message: Any, source: str, to_rgb: ToRgb) -> Array:
    """Decode an Image or a CompressedImage, whose `data` is an array of bytes. `source` names it in errors."""
    if hasattr(message, "encoding"):
        return to_rgb(_unpack(message, source))
    encoding, _, stored = message.format.lower().partition(";")
    if re.search("h26|hevc|av1|vp[89]|depth", message.format.lower()):
        raise ArmsightError(f"{source} is {message.format!r}. Record JPEG, PNG or raw colour images.")
    picture = decode_picture(message.data, f"A picture in {source}")
    mosaic = _BAYER.get(encoding.rstrip("0123456789"))
    stored_as = stored.partition("compressed")[2].strip()
    if mosaic and not stored_as.startswith(("bgr", "rgb")):
        picture = cv2.cvtColor(picture[..., 0], mosaic)
    elif stored_as.startswith("rgb") or (encoding.startswith("rgb") and "compressed" in stored and not stored_as):
        picture = picture[..., ::-1]  # RGB was handed to OpenCV's encoder, which took it for BGR.
    return to_rgb(picture)


def _unpack(message: Any, source: str) -> Array:
    """Make a picture of the bytes of an Image message, whose rows may be padded."""
    encoding = _ALIASES.get(message.encoding.lower(), message.encoding.lower())
    layout = re.sub("(8|16)$", "", encoding)
    if layout not in _LAYOUTS:
        raise ArmsightError(
            f"{source} has the encoding {message.encoding!r}. Choose another {option('image')}, in one of: "
            f"{', '.join(_LAYOUTS)}."
        )
    channels, conversion = _LAYOUTS[layout]
    byte_order = ">" if message.is_bigendian else "<"
    sample = np.dtype(f"{byte_order}u2" if encoding.endswith("16") else "u1")
    row_bytes = message.width * channels * sample.itemsize
    step = len(message.data) // max(message.height, 1)
    if not 0 < row_bytes <= step or len(message.data) != step * message.height:
        raise DamagedPicture(f"{source} has an image whose data does not fit its size. Record it again.")
    rows = message.data.reshape(message.height, step)[:, :row_bytes].copy().view(sample)
    picture = rows.astype(sample.newbyteorder("="), copy=False).reshape(message.height, message.width, channels)
    return picture if conversion is None else cv2.cvtColor(picture, conversion)
