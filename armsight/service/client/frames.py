"""A caller's frame as a request."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from armsight.errors import ArmsightError
from armsight.service.messages.clock import timestamp
from armsight.service.stubs import agent_pb2 as pb
from armsight.values import Array


class RosImageLike(Protocol):
    """A `sensor_msgs` Image or CompressedImage."""

    header: Any
    data: Any


FrameLike = Array | bytes | RosImageLike
"""RGB pixels as uint8 of shape (height, width, 3), the content of a JPEG or PNG file, or an image message of ROS."""


def frame_request(image: FrameLike, time: float, encoders: Mapping[str, float] | None = None) -> pb.InterpretRequest:
    """Make the request that carries one frame. The server decodes it, so that a client needs no OpenCV."""
    request = pb.InterpretRequest(time=timestamp(time), encoders=encoders)
    if isinstance(image, bytes):
        request.encoded_image = image
    elif isinstance(image, np.ndarray):
        request.raw_image.CopyFrom(_raw_image(image))
    else:
        request.ros_image.CopyFrom(_ros_image(image))
    return request


def _raw_image(image: Array) -> pb.RawImage:
    if image.dtype != np.uint8 or image.shape[2:] != (3,):
        raise ArmsightError(f"The image is {image.dtype} of shape {image.shape}. Give uint8 of (height, width, 3).")
    height, width, _ = image.shape
    return pb.RawImage(width_px=width, height_px=height, format=pb.PIXEL_FORMAT_RGB8, pixels=image.tobytes())


def _ros_image(message: Any) -> pb.RosImage:
    if hasattr(message, "format"):
        return pb.RosImage(format=message.format, data=bytes(message.data))
    return pb.RosImage(
        encoding=message.encoding,
        width=message.width,
        height=message.height,
        is_bigendian=bool(message.is_bigendian),
        data=bytes(message.data),
    )
