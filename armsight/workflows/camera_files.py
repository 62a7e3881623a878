"""Write a calibrated camera's file and its overlay, for a station or by themselves."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from armsight.calibration.checks.objections import CalibrationRefused, Overlay
from armsight.calibration.observations.survey import spread
from armsight.errors import option
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.raster import link_image
from armsight.recordings.camera_file import write_camera
from armsight.storage import free_name, write_atomically
from armsight.values import Array

CAMERA = "camera.yaml"
OVERLAY = "calibration.png"
_TILE_PX = 800
_OUTLINE_GREEN = (40, 255, 90)


def of_camera(path: Path, name: str) -> Path:
    """Name the file of one camera among several: `camera.yaml` becomes `camera-front.yaml`."""
    return path.with_stem(f"{path.stem}-{name}") if name else path


def write_named_camera(path: Path, camera: Camera, name: str, names: Sequence[str], **notes: object) -> None:
    """Write the file of one of these cameras. The first is also written to `path`, for those who need only one."""
    notes = {"camera_name": name, **notes} if name else notes
    for target in {of_camera(path, name), path} if name == names[0] else {of_camera(path, name)}:
        write_camera(target, camera, **notes)


def overlay_path(camera_file: Path) -> Path:
    """Name the overlay that goes beside a camera file."""
    return camera_file.with_suffix(".png")


@contextmanager
def overlay_on_refusal(out: Path, arm: Arm, can_insist: bool = True) -> Iterator[None]:
    """If calibration is refused, write its best overlay beside `out`, and name that in the message."""
    try:
        yield
    except CalibrationRefused as refusal:
        path = free_name(overlay_path(out.absolute()), "refused")
        write_overlay(path, arm, refusal.overlay)
        if refusal.overlay.camera is None:
            advice = f"{path} has the pictures that were used."
        else:
            advice = f"{path} shows the best fit."
            advice += f" If its outline does hug the arm, pass {option('insist', True)}." if can_insist else ""
        refusal.picture = path
        refusal.args = (f"{refusal} {advice}",)
        raise


def write_overlay(path: Path, arm: Arm, overlay: Overlay) -> None:
    """Draw an overlay into a PNG file."""
    write_atomically(path, cv2.imencode(".png", draw_overlay(arm, overlay)[..., ::-1])[1].tobytes())


def draw_overlay(arm: Arm, overlay: Overlay) -> Array:
    """Tile up to six of the pictures, with the outline that the camera and the postures give the arm."""
    images, camera, joints = overlay
    height, width = images.shape[1:3]
    zoom = _TILE_PX / max(width, height)
    size = round(width * zoom), round(height * zoom)
    tiles = []
    for view in spread(len(images), 6 if len(images) >= 6 else 4):
        tile = cv2.resize(images[view], size, interpolation=cv2.INTER_CUBIC)
        if camera is not None and joints is not None:
            mask = (link_image(arm, camera.resized(*size), joints[view]) >= 0).view(np.uint8)
            tile[mask > cv2.erode(mask, np.ones((3, 3), np.uint8))] = _OUTLINE_GREEN
        tiles.append(tile)
    rows = 1 if len(tiles) < 4 else 2
    return np.vstack([np.hstack(list(row)) for row in np.array_split(tiles, rows)])
