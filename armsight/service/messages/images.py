"""Images from and for clients. An image's size is checked before it is decoded."""

import io

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.service.limits import MAX_IMAGE_PIXELS
from armsight.service.stubs import agent_pb2 as pb
from armsight.values import Array

_JPEG_QUALITY = 85
_CHANNELS = {pb.PIXEL_FORMAT_RGB8: [0, 1, 2], pb.PIXEL_FORMAT_BGR8: [2, 1, 0], pb.PIXEL_FORMAT_MONO8: [0, 0, 0]}


def decode_file(data: bytes) -> Array:
    """Decode a JPEG or PNG file to RGB pixels of shape (height, width, 3)."""
    # Image.open would judge the size first, by a limit and with a warning of its own.
    reader = PngImagePlugin.PngImageFile if data.startswith(b"\x89PNG") else JpegImagePlugin.JpegImageFile
    try:
        with reader(io.BytesIO(data)) as picture:
            _check_size(*picture.size)
            if picture.mode == "I;16":
                high_bytes = (np.array(picture) >> 8).astype(np.uint8)
                return np.array(Image.fromarray(high_bytes).convert("RGB"))
            return np.array(picture.convert("RGB"))
    except (OSError, SyntaxError, ValueError) as error:
        raise ArmsightError(f"The image is no whole JPEG or PNG file ({error}). Send one, or raw pixels.") from error


def decode_raw(image: pb.RawImage) -> Array:
    """Read a raw image as RGB pixels of shape (height, width, 3)."""
    if image.format not in _CHANNELS:
        raise ArmsightError("A raw image needs a format: PIXEL_FORMAT_RGB8, PIXEL_FORMAT_BGR8 or PIXEL_FORMAT_MONO8.")
    _check_size(image.width_px, image.height_px)
    channels = _CHANNELS[image.format]
    pixels = np.frombuffer(image.pixels, np.uint8)
    needed = image.width_px * image.height_px * len(set(channels))
    if len(pixels) != needed:
        raise ArmsightError(
            f"A raw image of {image.width_px} x {image.height_px} in this format has {needed} bytes, "
            f"but {len(pixels)} came. Send its rows without padding."
        )
    return pixels.reshape(image.height_px, image.width_px, -1).take(channels, axis=2)


def fit(image: Array, camera: Camera) -> Array:
    """Scale an image to the camera's size. Refuse another aspect ratio, which means another field of view."""
    height, width = image.shape[:2]
    if (width, height) == (camera.width, camera.height):
        return image
    if abs(height * camera.width / width - camera.height) > 1:
        raise ArmsightError(
            f"The frames are {width} x {height}, but the station was taught at {camera.width} x {camera.height}, "
            "which is another shape. Set the camera as it was then, or teach again."
        )
    return cv2.resize(image, (camera.width, camera.height), interpolation=cv2.INTER_AREA)


def encode_jpeg(image: Array) -> bytes:
    """Encode RGB pixels as a JPEG file."""
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    _, data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return data.tobytes()


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_IMAGE_PIXELS:
        raise ArmsightError(f"The image is {width} x {height}. Send one of at most 4096 x 2160 pixels, and not empty.")
