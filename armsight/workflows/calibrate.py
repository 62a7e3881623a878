"""Calibrate a camera by itself, into a camera file with an overlay."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.raster import link_image
from armsight.geometry.transforms import invert
from armsight.perception.calibration.calibrate import calibrate
from armsight.perception.calibration.objections import Overlay, Refusal
from armsight.perception.calibration.result import Calibration
from armsight.perception.calibration.survey import spread
from armsight.recordings.camera_file import write_camera
from armsight.recordings.log_reading import LogReading
from armsight.recordings.reading_report import mapping_text
from armsight.recordings.recording import Recording
from armsight.storage import check_output, free_name, write_atomically
from armsight.values import Array, Progress, no_progress

_TILE_PX = 800
_OUTLINE_GREEN = (40, 255, 90)


def calibrate_to_file(
    arm: Arm,
    recordings: Sequence[Recording],
    out: Path,
    *,
    check: bool = False,
    insist: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Calibration:
    """Write the camera to `out`, with an overlay and the log's mapping beside it.

    A pose that the recordings' camera has is found anew, unless it is only to be checked.
    """
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise ArmsightError(f"{out} is to be a YAML file. Give --out a name such as camera.yaml.")
    for path in (out, overlay_path(out), mapping_path(out)):
        check_output(path, overwrite)
    camera = recordings[0].camera
    near = camera.camera_from_base if camera else None
    if check and near is None:
        raise ArmsightError("There is no pose to check. Give --camera a file with camera_from_base, or drop --check.")
    if camera and not check:
        camera = replace(camera, camera_from_base=None)
    with overlay_on_refusal(out, arm):
        found = calibrate(arm, recordings, camera, progress, near=near, insist=insist)
    write_overlay(overlay_path(out), arm, found.overlay)
    write_atomically(mapping_path(out), mapping_text(log_reading(found), arm))
    write_camera(out, found.camera, **camera_notes(found))
    return found


def overlay_path(camera_file: Path) -> Path:
    return camera_file.with_suffix(".png")


def mapping_path(camera_file: Path) -> Path:
    return camera_file.with_suffix(".mapping.yaml")


def log_reading(found: Calibration) -> LogReading:
    """How the logs are to be read, with the correction that was found."""
    return LogReading.of(found.solver.arm, found.given, found.correction, found.convention)


@contextmanager
def overlay_on_refusal(out: Path, arm: Arm, can_insist: bool = True) -> Iterator[None]:
    """If calibration is refused, write its best overlay beside `out`, and name that in the message."""
    try:
        yield
    except Refusal as refusal:
        path = free_name(overlay_path(out.absolute()), "refused")
        write_overlay(path, arm, refusal.overlay)
        if refusal.overlay.camera is None:
            advice = f"{path} has the pictures that were used."
        else:
            advice = f"{path} shows the best fit."
            advice += " If its outline does hug the arm, pass --insist." if can_insist else ""
        refusal.args = (f"{refusal} {advice}",)
        raise


def write_overlay(path: Path, arm: Arm, overlay: Overlay) -> None:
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


def camera_notes(found: Calibration) -> dict[str, object]:
    """What a camera file tells of its calibration."""
    notes = {
        "base_frame": found.solver.arm.links[0].name,
        "camera_frame": "optical",
        "camera_position_in_base": invert(found.camera.pose)[:3, 3].round(5),
        "residual_px": round(found.residual_px, 3),
        "outline_support": round(found.support, 3),
        "delays": [
            {"recording": recording.name, "seconds": round(clock.delay, 4), "rate": round(clock.rate, 6)}
            for recording, clock in zip(found.given, found.clocks, strict=True)
        ],
    }
    if found.uncertainty:
        notes["uncertainty"] = {
            "position_mm": round(1000 * found.uncertainty.position, 2),
            "angle_deg": round(np.degrees(found.uncertainty.angle), 3),
            "focal_pct": round(100 * found.uncertainty.focal_share, 2),
        }
    if found.overruled:
        notes["insisted_despite"] = found.overruled.reason
    return notes
