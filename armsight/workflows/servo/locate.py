"""Locate a target in a picture file, and draw the result."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from armsight.errors import ArmsightError
from armsight.recordings import kinds
from armsight.recordings.camera_file import read_camera
from armsight.recordings.footage.pictures import check_picture_size, read_picture
from armsight.servo.targets.depth import in_metres
from armsight.servo.targets.finder import TargetFinder
from armsight.servo.targets.locating import Location, locate
from armsight.storage import check_output, write_atomically
from armsight.values import Array
from armsight.visualization.palette import ALARM_RED
from armsight.visualization.render.overlay import draw_label
from armsight.visualization.render.targets import FOUND, depth_over, draw_outline


def locate_in_files(
    reference: Path,
    picture: Path,
    *,
    out: Path | None = None,
    camera: Path | None = None,
    depth: Path | None = None,
    depth_camera: Path | None = None,
    depth_unit: float | None = None,
    size: tuple[float, float] | None = None,
    detector: str = "sift",
    replace: bool = False,
) -> dict[str, Any]:
    """Find the `reference` in the `picture`, and return the answer ready for JSON.

    `out` gets the picture with the outline and, beside it, the registered depth.
    """
    if out is not None:
        if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
            raise ArmsightError(f"{out} is to be a picture. Let its name end in .png or .jpg.")
        check_output(out, replace, [reference, picture, depth])
    image = read_picture(picture)
    face = read_picture(reference)
    try:
        finder = TargetFinder(face, detector)
    except ArmsightError as error:
        raise ArmsightError(f"{reference}: {error}") from error
    metres = None if depth is None else read_depth(depth, depth_unit)
    colour = None if camera is None else read_camera(camera, size=image.shape[1::-1])
    ranging = None if depth_camera is None else read_camera(depth_camera, size=_size(metres))
    location = locate(finder, image, colour, depth=metres, depth_camera=ranging, size=size)
    if out is not None:
        drawn = cv2.cvtColor(_drawn(image, location), cv2.COLOR_RGB2BGR)
        write_atomically(out, cv2.imencode(out.suffix.lower(), drawn)[1].tobytes())
    return _report(location)


def read_depth(path: Path, unit: float | None = None) -> Array:
    """Read a depth image in metres from a 16-bit PNG, a TIFF or a NumPy file. `unit` is the metres in one step."""
    kinds.check_file(path)
    try:
        if path.suffix.lower() == ".npy":
            stored = np.load(path, mmap_mode="r", allow_pickle=False).squeeze()
        else:
            data = np.fromfile(path, np.uint8)
            check_picture_size(data, path)
            stored = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
        if stored is None or stored.dtype.kind not in "uif":
            raise ValueError("no numbers")
        return in_metres(stored, unit)
    except (ValueError, EOFError, cv2.error) as error:
        raise ArmsightError(
            f"{path} is damaged, or no depth image. Give a 16-bit PNG, a TIFF or a .npy file."
        ) from error
    except ArmsightError as error:
        raise ArmsightError(f"{path}: {error}") from error


def _size(image: Array | None) -> tuple[int, int] | None:
    return None if image is None else (image.shape[1], image.shape[0])


def _report(location: Location) -> dict[str, Any]:
    report: dict[str, Any] = {"found": location.sighting is not None}
    sighting = location.sighting
    if sighting:
        report |= {
            "corners_px": sighting.corners_px.round(2).tolist(),
            "centre_px": sighting.centre_px.round(2).tolist(),
            "deviation_px": round(sighting.deviation_px, 3),
            "matches": sighting.matches,
            "agreement": round(sighting.agreement, 2),
        }
    placement = location.placement
    if placement:
        report |= {"placed_by": placement.source, "size": placement.size.round(4).tolist()}
        report["position_in_camera"] = placement.position_in_camera.round(4).tolist()
        if placement.position_in_base is not None:
            report["position_in_base"] = placement.position_in_base.round(4).tolist()
    if location.reason:
        report["reason"] = location.reason
    return report


def _drawn(image: Array, location: Location) -> Array:
    panes = [image.copy()]
    if location.depth is not None:
        panes.append(depth_over(image, location.depth))
    sighting = location.sighting
    if sighting is None:
        draw_label(panes[0], "NOT FOUND", location.reason, ALARM_RED)
        return np.hstack(panes)
    for pane in panes:
        draw_outline(pane, sighting.corners_px, FOUND, sighting.centre_px)
    detail = location.reason or f"{sighting.agreement:.0%} of the reference is seen"
    if location.placement:
        detail = "{:.3f}, {:.3f}, {:.3f} m in the camera's frame".format(*location.placement.position_in_camera)
    draw_label(panes[0], "FOUND", detail, FOUND)
    return np.hstack(panes)
