"""Calibrate a camera by itself, into a camera file with an overlay."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path
from typing import Unpack

import cv2
import numpy as np

from armsight.calibration.calibrate import calibrate as fit_camera
from armsight.calibration.checks.objections import CalibrationRefused, Overlay
from armsight.calibration.observations.survey import spread
from armsight.calibration.result import Calibration
from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.raster import link_image
from armsight.geometry.transforms import invert
from armsight.geometry.urdf import load_arm
from armsight.recordings.camera_file import write_camera
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping_writer import mapping_text
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import corrected_reading, load_recordings
from armsight.storage import check_output, free_name, write_atomically
from armsight.values import Array, PathLike, Progress, no_progress
from armsight.workflows.arguments import CameraOptions, Paths, as_path, as_paths, read_options

_TILE_PX = 800
_OUTLINE_GREEN = (40, 255, 90)


@dataclass(frozen=True, kw_only=True)
class CalibrateResult:
    """A calibrated camera, and the files that were written.

    Attributes:
        camera: The camera, with its lens and its pose `camera_from_base`.
        residual_px: The median distance from the arm's projected outline to the edges in the pictures.
        delays: How late each recording's log is at its start, in seconds.
        overlay: The picture of the arm's outline on some frames. Look at it to judge the calibration.
        mapping: The mapping file, with the correction that was found for the log.
        findings: Sentences about the camera and the log.
    """

    camera: Camera
    residual_px: float
    delays: tuple[float, ...]
    overlay: Path
    mapping: Path
    findings: tuple[str, ...]

    def summary(self) -> str:
        """Join the findings, as `armsight calibrate` prints them."""
        return "\n".join(self.findings)


def calibrate(
    recordings: Paths,
    *,
    robot: PathLike,
    out: PathLike,
    robot_args: Mapping[str, str] | None = None,
    tool: str | None = None,
    gripper: str | None = None,
    up: Sequence[float] = (0, 0, 1),
    check: bool = False,
    insist: bool = False,
    replace: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[CameraOptions],
) -> CalibrateResult:
    """Find a camera's pose from the arm's own motion, and its lens if none is given. `teach` does this by itself.

    Args:
        recordings: One or more videos, folders of pictures, ROS bags or LeRobot data sets, with their joint logs.
        robot: The arm's URDF or xacro file.
        out: The camera file to write, NAME.yaml. NAME.png and NAME.mapping.yaml go beside it.
        robot_args: The arguments of a xacro file, such as `{"ur_type": "ur5e"}`.
        tool: The name of the tool's link. By default it is deduced.
        gripper: The name of the fingers' joint. By default it is deduced.
        up: Which way is up in the base frame: (0, 0, -1) for an arm on a ceiling.
        check: Whether to keep the pose in `camera` if it fits the pictures. Otherwise the pose is found anew.
        insist: Whether to take a calibration that would be refused. Look at the refusal's picture first.
        replace: Whether those three files may be replaced.
        progress: Is told each stage's name, and the share of it that is done.
        **options: How the recordings, their logs and the camera file are read: see `CameraOptions`.

    Returns:
        The camera, with the files that were written.

    Raises:
        OutputExistsError: One of the three files exists.
        ChoiceError: A recording has several cameras or joint topics, or the URDF lacks `tool` or `gripper`.
        CalibrationRefused: No camera fits the pictures and the log.
        ArmsightError: A file cannot be read.
    """
    paths = as_paths(recordings)
    robot = as_path(robot)
    out = as_path(out)
    reading = read_options(options, CameraOptions)
    _check_outputs(out, replace, [robot, *paths], reading)
    arm = load_arm(robot, tool, gripper, up=up, arguments=robot_args)
    loaded = load_recordings(paths, arm, reading)

    camera = loaded[0].camera
    near = camera.camera_from_base if camera else None
    if check and near is None:
        raise ArmsightError(
            f"There is no pose to check. Give {option('camera')} a file with camera_from_base, "
            f"or drop {option('check', True)}."
        )
    if camera and not check:
        camera = changed(camera, camera_from_base=None)
    with overlay_on_refusal(out, arm):
        found = fit_camera(arm, loaded, camera, progress, near=near, insist=insist)

    corrected = log_reading(found)
    write_overlay(overlay_path(out), arm, found.overlay)
    write_atomically(mapping_path(out), mapping_text(corrected, arm))
    write_camera(out, found.camera, **camera_notes(found))
    return CalibrateResult(
        camera=found.camera,
        residual_px=found.residual_px,
        delays=found.delays,
        overlay=overlay_path(out),
        mapping=mapping_path(out),
        findings=(*found.summary.splitlines(), *corrected.sentences),
    )


def _check_outputs(out: Path, replace: bool, inputs: Sequence[Path], reading: ReadOptions) -> None:
    """Refuse what would be lost. The camera file that is read may be the one that is written."""
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise ArmsightError(f"{out} is to be a YAML file. Give {option('out')} a name such as camera.yaml.")
    mapping = reading.mapping if isinstance(reading.mapping, Path) else None
    check_output(out, replace, [mapping, *inputs])
    check_output(overlay_path(out), replace, inputs)
    check_output(mapping_path(out), replace, [mapping, reading.camera])


def overlay_path(camera_file: Path) -> Path:
    """Name the overlay that goes beside a camera file."""
    return camera_file.with_suffix(".png")


def mapping_path(camera_file: Path) -> Path:
    """Name the mapping file that goes beside a camera file."""
    return camera_file.with_suffix(".mapping.yaml")


def log_reading(found: Calibration) -> LogReading:
    """How the logs are to be read, with the correction that was found."""
    return corrected_reading(found.solver.arm, found.given, found.correction, found.convention)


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
