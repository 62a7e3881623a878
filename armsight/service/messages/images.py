"""Images from and for clients. An image's size is checked before it is decoded."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.recordings.footage.pictures import ToRgb
from armsight.recordings.footage.ros_image import ros_picture
from armsight.service.limits import MAX_IMAGE_PIXELS
from armsight.service.stubs import agent_pb2 as pb
from armsight.values import Array

_JPEG_QUALITY = 85
_ROS_SOURCE = "The image topic"
_CHANNELS = {pb.PIXEL_FORMAT_RGB8: 3, pb.PIXEL_FORMAT_BGR8: 3, pb.PIXEL_FORMAT_MONO8: 1}
_TO_RGB = {pb.PIXEL_FORMAT_BGR8: cv2.COLOR_BGR2RGB, pb.PIXEL_FORMAT_MONO8: cv2.COLOR_GRAY2RGB}


def decode_frame(request: pb.InterpretRequest) -> Array:
    """Read a request's picture, in whichever form it has, as RGB pixels of shape (height, width, 3)."""
    content = request.WhichOneof("content")
    if not request.HasField("time") or content in (None, "finish"):
        raise ArmsightError("A frame needs a time, and either encoded_image, raw_image or ros_image.")
    if content == "raw_image":
        return decode_raw(request.raw_image)
    if content == "encoded_image":
        return decode_file(request.encoded_image)
    return _decode_ros(request.ros_image)


def decode_file(data: bytes) -> Array:
    """Decode a JPEG or PNG file to RGB pixels of shape (height, width, 3)."""
    with _opened(data) as picture:
        if picture.mode == "I;16":
            high_bytes = (np.array(picture) >> 8).astype(np.uint8)
            return np.array(Image.fromarray(high_bytes).convert("RGB"))
        return np.array(picture.convert("RGB"))


def decode_raw(image: pb.RawImage) -> Array:
    """Read a raw image as RGB pixels of shape (height, width, 3)."""
    if image.format not in _CHANNELS:
        raise ArmsightError("A raw image needs a format: PIXEL_FORMAT_RGB8, PIXEL_FORMAT_BGR8 or PIXEL_FORMAT_MONO8.")
    _check_size(image.width_px, image.height_px)
    pixels = np.frombuffer(image.pixels, np.uint8)
    needed = image.width_px * image.height_px * _CHANNELS[image.format]
    if len(pixels) != needed:
        raise ArmsightError(
            f"A raw image of {image.width_px} x {image.height_px} in this format has {needed} bytes, "
            f"but {len(pixels)} came. Send its rows without padding."
        )
    pixels = pixels.reshape(image.height_px, image.width_px, -1)
    # The copy can be written to. Compiled code would else be compiled again, for arrays that cannot.
    return cv2.cvtColor(pixels, _TO_RGB[image.format]) if image.format in _TO_RGB else pixels.copy()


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


def _decode_ros(image: pb.RosImage) -> Array:
    """Decode a message of ROS just as it would be read from a bag, since the station may have been taught from one."""
    message = SimpleNamespace(data=np.frombuffer(image.data, np.uint8))
    if image.HasField("format"):
        message.format = image.format
        with _opened(image.data):
            return ros_picture(message, _ROS_SOURCE, ToRgb())
    _check_size(image.width, image.height)
    message.encoding = image.encoding
    message.width = image.width
    message.height = image.height
    message.is_bigendian = image.is_bigendian
    return ros_picture(message, _ROS_SOURCE, ToRgb())


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    """Open a JPEG or PNG file, and check its size by its header."""
    # Image.open would judge the size first, by a limit and with a warning of its own.
    reader = PngImagePlugin.PngImageFile if data.startswith(b"\x89PNG") else JpegImagePlugin.JpegImageFile
    try:
        with reader(io.BytesIO(data)) as picture:
            _check_size(*picture.size)
            yield picture
    except (OSError, SyntaxError, ValueError) as error:
        raise ArmsightError(f"The image is no whole JPEG or PNG file ({error}). Send one, or raw pixels.") from error


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_IMAGE_PIXELS:
        raise ArmsightError(f"The image is {width} x {height}. Send one of at most 4096 x 2160 pixels, and not empty.")
