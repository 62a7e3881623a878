"""A `Camera` as a message, with or without its pose."""

from typing import cast, get_args

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera, LensModel
from armsight.service.limits import MAX_IMAGE_PIXELS
from armsight.service.messages.geometry import encode_pose, optional_pose
from armsight.service.stubs import station_pb2 as pb

_MAX_COEFFICIENTS = 14
"""As many as OpenCV's fullest lens model has."""


def encode_camera(camera: Camera) -> pb.Camera:
    """Make a camera's message."""
    return pb.Camera(
        width_px=camera.width,
        height_px=camera.height,
        fx_px=camera.fx,
        fy_px=camera.fy,
        cx_px=camera.cx,
        cy_px=camera.cy,
        lens_model=camera.model,
        distortion=camera.distortion,
        camera_from_base=None if camera.camera_from_base is None else encode_pose(camera.camera_from_base),
    )


def decode_camera(camera: pb.Camera) -> Camera:
    """Read a camera from a message, and refuse one that is incomplete or too large."""
    model = camera.lens_model or "plumb_bob"
    if model not in get_args(LensModel):
        raise ArmsightError(f"There is no lens model {model!r}. Choose one of: {', '.join(get_args(LensModel))}.")
    pinhole = (camera.width_px, camera.height_px, camera.fx_px, camera.fy_px, camera.cx_px, camera.cy_px)
    is_finite = np.isfinite([*pinhole, *camera.distortion]).all()
    smallest_px = min(camera.width_px, camera.height_px, camera.fx_px, camera.fy_px)
    if len(camera.distortion) > _MAX_COEFFICIENTS or not is_finite or smallest_px < 1:
        raise ArmsightError(
            f"A camera needs its size and focal lengths in pixels, and at most {_MAX_COEFFICIENTS} finite coefficients."
        )
    if camera.width_px * camera.height_px > MAX_IMAGE_PIXELS:
        raise ArmsightError(f"The camera is {camera.width_px} x {camera.height_px}. Send one of at most 4096 x 2160.")
    pose = optional_pose(camera, "camera_from_base")
    return Camera(*pinhole, cast(LensModel, model), tuple(camera.distortion), pose)
