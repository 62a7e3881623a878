"""Calibrate a camera by itself, into a camera file with an overlay."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.raster import link_image
from armsight.geometry.transforms import invert
from armsight.perception.calibration.calibrate import Calibration, calibrate
from armsight.perception.calibration.survey import spread
from armsight.recordings.camera_file import write_camera
from armsight.recordings.recording import Recording
from armsight.storage import write_atomically
from armsight.values import Array, Progress, no_progress

_TILE_PX, _OUTLINE_GREEN = 800, (40, 255, 90)


def calibrate_to_file(
    arm: Arm,
    recordings: Sequence[Recording],
    out: Path,
    *,
    check: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Calibration:
    """Write the camera to `out` and an overlay beside it. A pose that it has is found anew, unless only to `check`."""
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise ArmsightError(f"{out} is to be a YAML file. Give --out a name such as camera.yaml.")
    for path in (out, overlay_path(out)):
        if path.is_dir() or (path.exists() and not overwrite):
            raise ArmsightError(f"{path} exists already. Choose another --out, or pass --replace.")
    camera = recordings[0].camera
    if check and (camera is None or camera.camera_from_base is None):
        raise ArmsightError("There is no pose to check. Give --camera a file with camera_from_base, or drop --check.")
    found = calibrate(arm, recordings, camera, progress) if check else _find_anew(arm, recordings, camera, progress)
    write_overlay(overlay_path(out), arm, found)
    write_camera(out, found.camera, **_notes(arm, recordings, found))
    return found


def overlay_path(camera_file: Path) -> Path:
    return camera_file.with_suffix(".png")


def draw_overlay(arm: Arm, found: Calibration) -> Array:
    """Up to six of the pictures, with the outline that the calibration gives the arm."""
    zoom = _TILE_PX / max(found.camera.width, found.camera.height)
    size = round(found.camera.width * zoom), round(found.camera.height * zoom)
    tiles = []
    for view in spread(len(found.images), 6 if len(found.images) >= 6 else 4):
        tile = cv2.resize(found.images[view], size, interpolation=cv2.INTER_CUBIC)
        mask = (link_image(arm, found.camera.resized(*size), found.joints[view]) >= 0).view(np.uint8)
        tile[mask > cv2.erode(mask, np.ones((3, 3), np.uint8))] = _OUTLINE_GREEN
        tiles.append(tile)
    rows = 1 if len(tiles) < 4 else 2
    return np.vstack([np.hstack(list(row)) for row in np.array_split(tiles, rows)])


def _find_anew(arm: Arm, recordings: Sequence[Recording], camera: Camera | None, progress: Progress) -> Calibration:
    near = camera.camera_from_base if camera else None
    return calibrate(arm, recordings, camera and replace(camera, camera_from_base=None), progress, near=near)


def write_overlay(path: Path, arm: Arm, found: Calibration) -> None:
    write_atomically(path, cv2.imencode(".png", draw_overlay(arm, found)[..., ::-1])[1].tobytes())


def _notes(arm: Arm, recordings: Sequence[Recording], found: Calibration) -> dict[str, object]:
    notes = {
        "base_frame": arm.links[0].name,
        "camera_frame": "optical",
        "camera_position_in_base": invert(found.camera.pose)[:3, 3].round(5),
        "residual_px": round(found.residual_px, 3),
        "outline_support": round(found.support, 3),
        "delays": [
            {"recording": recording.name, "seconds": round(delay, 4)}
            for recording, delay in zip(recordings, found.delays, strict=True)
        ],
    }
    if found.uncertainty:
        notes["uncertainty"] = {
            "position_mm": round(1000 * found.uncertainty.position, 2),
            "angle_deg": round(np.degrees(found.uncertainty.angle), 3),
            "focal_pct": round(100 * found.uncertainty.focal_share, 2),
        }
    return notes
