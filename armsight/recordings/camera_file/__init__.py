"""Camera files: those of ROS, OpenCV and Kalibr in, and ROS camera_info with a pose out."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from armsight.errors import ArmsightError, ChoiceError, option
from armsight.geometry.camera import Camera
from armsight.recordings.camera_file.settings import CameraSettings
from armsight.recordings.camera_file.syntaxes import parse_camera_file
from armsight.storage import check_format_version, write_atomically
from armsight.values import Array

FORMAT_VERSION = 1
_ROS_MODELS = {"plumb_bob": ("plumb_bob", 5), "rational": ("rational_polynomial", 8), "fisheye": ("equidistant", 4)}
_POSE_NOTE = (
    "# camera_from_base takes a point in the frame of the URDF's root link, in metres,\n"
    "# to the camera's optical frame: x right, y down, z forward.\n"
)


def read_camera(
    path: Path, name: str | None = None, lens: str | None = None, *, size: tuple[int, int] | None = None
) -> Camera:
    """Read a calibration file of ROS, OpenCV, Kalibr or Armsight.

    Args:
        path: The file.
        name: Which camera to take from a file of several.
        lens: The lens model, in place of the file's own.
        size: The pictures' width and height, for a file that gives none.

    Raises:
        ChoiceError: The file has several cameras, and `name` is none of them.
        ArmsightError: It holds no camera, or says something of the lens that is not understood.
    """
    path = Path(path)
    content = parse_camera_file(path)
    whole = CameraSettings(content, str(path))
    check_format_version(path, whole.number("armsightversion") or 1, FORMAT_VERSION)
    if whole.is_camera:
        return whole.camera(lens, size)
    cameras = _parts(path, content)
    if not cameras:
        raise ArmsightError(f"{path} has no camera matrix. Give a calibration file of ROS, OpenCV or Kalibr.")
    chosen = [key for key, part in cameras.items() if name in (None, key, part.settings.get("rostopic", key))]
    if len(chosen) != 1:
        cause = "describes several cameras" if chosen else f"has no camera {name!r}"
        raise ChoiceError(
            f"{path} {cause}. Choose with {option('camera_name')} among: {', '.join(cameras)}.", "camera_name", cameras
        )
    around = {key: value for key, value in content.items() if key not in cameras}
    return CameraSettings(content[chosen[0]], cameras[chosen[0]].source, around).camera(lens, size)


def cameras_in(path: Path) -> dict[str, str | None]:
    """Give the `name` that `read_camera` takes for each camera of a file, by all that the file calls it."""
    content = parse_camera_file(path)
    if CameraSettings(content, str(path)).is_camera:
        return {str(content["camera_name"]): None} if "camera_name" in content else {}
    parts = _parts(path, content).items()
    return {str(alias): key for key, part in parts for alias in (key, part.settings.get("rostopic", key))}


def _parts(path: Path, content: dict[str, Any]) -> dict[str, CameraSettings]:
    """Find the cameras of a file that has several."""
    parts = {key: CameraSettings(part, f"{path} ({key})") for key, part in content.items() if isinstance(part, dict)}
    return {key: part for key, part in parts.items() if part.is_camera}


def fit_to_pictures(camera: Camera, width: int, height: int, source: object, scale: bool = False) -> Camera:
    """Give the camera for pictures of this size.

    A calibration of another size is refused unless `scale` is set: only the user knows if it was scaled or cropped.
    """
    if (camera.width, camera.height) == (width, height):
        return camera
    if not scale:
        raise ArmsightError(
            f"{source} was calibrated at {camera.width}x{camera.height}, but the pictures are {width}x{height}. "
            f"If they show the same view, only scaled, pass {option('scale_camera', True)}; "
            f"if not, leave {option('camera')} out."
        )
    return camera.resized(width, height)


def write_camera(path: Path, camera: Camera, **notes: Any) -> None:
    """Write ROS camera_info YAML, with the pose where it is known, and `notes` as further keys."""
    model, count = _ROS_MODELS[camera.model]
    distortion = [*camera.distortion, *[0.0] * (count - len(camera.distortion))]
    content = {
        "armsight_version": FORMAT_VERSION,
        "image_width": int(camera.width),
        "image_height": int(camera.height),
        "camera_name": "camera",
        "camera_matrix": _matrix(camera.matrix),
        "distortion_model": model,
        "distortion_coefficients": _matrix(np.array([distortion])),
        "rectification_matrix": _matrix(np.eye(3)),
        "projection_matrix": _matrix(camera.matrix @ np.eye(3, 4)),
    }
    if camera.camera_from_base is not None:
        content["camera_from_base"] = _matrix(camera.camera_from_base)
    content |= json.loads(json.dumps(notes, default=_as_plain))
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=120, allow_unicode=True)
    write_atomically(Path(path), text if camera.camera_from_base is None else _POSE_NOTE + text)


def _matrix(values: Array) -> dict[str, Any]:
    return {"rows": values.shape[0], "cols": values.shape[1], "data": values.astype(float).ravel().tolist()}


def _as_plain(note: Any) -> Any:
    return note.tolist() if hasattr(note, "tolist") else str(note)
