"""What Armsight makes of a camera's calibration."""

import numpy as np

from armsight.geometry.camera import Camera
from armsight.geometry.transforms import invert
from armsight.workflows.inspection.wording import Facts, Say

_FISHEYE_COEFFICIENTS = ("k1", "k2", "k3", "k4")
_OTHER_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4")


def inspect_camera(source: object, camera: Camera, say: Say) -> Facts:
    """Tell the picture's size, the lens and the pose of the camera that was read from `source`."""
    if camera.width:
        say(f"{source} describes a camera of {camera.width}x{camera.height} pixels.")
    else:
        say(f"{source} describes a camera, but names no picture size. The recording's will be taken.")
    centre = f"({camera.cx:.1f}, {camera.cy:.1f})"
    say(f"Its focal length is {camera.fx:.1f} by {camera.fy:.1f} px, and its principal point is at {centre}.")
    say(_lens(camera))
    pose = camera.camera_from_base
    if pose is None:
        say("It gives no pose, so teach will find one.")
    else:
        x, y, z = invert(pose)[:3, 3]
        where = "ahead of it"
        if pose[2, 3] <= 0:
            where = "behind it. Check that the pose is for the optical frame, z forward"
        distance = np.linalg.norm(pose[:3, 3])
        say(f"It stands at ({x:z.3f}, {y:z.3f}, {z:z.3f}) m in the base frame. The base is {distance:.2f} m {where}.")
    return {
        "kind": "camera",
        **camera.to_dict(),
        "width": camera.width or None,
        "height": camera.height or None,
        "camera_from_base": None if pose is None else pose.tolist(),
    }


def _lens(camera: Camera) -> str:
    if camera.is_pinhole:
        return "The lens has no distortion."
    names = _FISHEYE_COEFFICIENTS if camera.model == "fisheye" else _OTHER_COEFFICIENTS
    coefficients = ", ".join(f"{name} = {value:.4g}" for name, value in zip(names, camera.distortion, strict=False))
    return f"The lens model is {camera.model}, with {coefficients or 'no coefficients'}."
