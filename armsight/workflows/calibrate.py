"""Calibrate a camera by itself, into a camera file with an overlay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

import numpy as np

from armsight.calibration.calibrate import calibrate_cameras
from armsight.calibration.result import Calibration, delay_between
from armsight.errors import ArmsightError, option
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import invert
from armsight.geometry.urdf import load_arm
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping_writer import mapping_text
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import corrected_reading, load_cameras
from armsight.storage import check_output, write_atomically
from armsight.values import PathLike, Progress, no_progress
from armsight.workflows.arguments import CameraOptions, Paths, as_path, as_paths, read_options
from armsight.workflows.camera_files import (
    of_camera,
    overlay_on_refusal,
    overlay_path,
    write_named_camera,
    write_overlay,
)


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
        cameras: Of several cameras, each by its name. The attributes above are then those of the first.
    """

    camera: Camera
    residual_px: float
    delays: tuple[float, ...]
    overlay: Path
    mapping: Path
    findings: tuple[str, ...]
    cameras: Mapping[str, Camera] = field(default_factory=dict)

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
        out: The camera file to write, NAME.yaml. NAME.png and NAME.mapping.yaml go beside it. Several
            cameras are calibrated together, and each also gets NAME-CAMERA.yaml and NAME-CAMERA.png.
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
        ChoiceError: A recording lacks a camera that is named or has several joint topics, or the URDF lacks
            `tool` or `gripper`.
        CalibrationRefused: No camera fits the pictures and the log.
        ArmsightError: A file cannot be read.
    """
    paths = as_paths(recordings)
    robot = as_path(robot)
    out = as_path(out)
    reading = read_options(options, CameraOptions)
    _check_outputs(out, replace, [robot, *paths], reading)
    arm = load_arm(robot, tool, gripper, up=up, arguments=robot_args)
    loaded = load_cameras(paths, arm, reading)
    for name in loaded if len(loaded) > 1 else ():
        check_output(of_camera(out, name), replace, [robot, *paths])
        check_output(overlay_path(of_camera(out, name)), replace, paths)
    known = [recordings[0].camera for recordings in loaded.values()]
    if check and all(camera is None or camera.camera_from_base is None for camera in known):
        raise ArmsightError(
            f"There is no pose to check. Give {option('camera')} a file with camera_from_base, "
            f"or drop {option('check', True)}."
        )
    with overlay_on_refusal(out, arm):
        found = calibrate_cameras(arm, loaded, progress, keeps_poses=check, insist=insist)

    first = found.first
    corrected = log_reading(first)
    cameras = found.cameras if len(found.cameras) > 1 else {"": first}
    write_overlay(overlay_path(out), arm, first.overlay)
    write_atomically(mapping_path(out), mapping_text(corrected, arm))
    for name, one in cameras.items():
        notes = camera_notes(one)
        if name:
            notes["delay_after_first_camera"] = round(delay_between(first, one), 4)
            write_overlay(overlay_path(of_camera(out, name)), arm, one.overlay)
        write_named_camera(out, one.camera, name, list(cameras), **notes)
    warnings = [f"Warning: {warning}" for warning in found.warnings]
    return CalibrateResult(
        camera=first.camera,
        residual_px=first.residual_px,
        delays=first.delays,
        overlay=overlay_path(out),
        mapping=mapping_path(out),
        findings=(*found.summary.splitlines(), *corrected.sentences, *warnings),
        cameras={name: one.camera for name, one in cameras.items() if name},
    )


def _check_outputs(out: Path, replace: bool, inputs: Sequence[Path], reading: ReadOptions) -> None:
    """Refuse what would be lost. The camera file that is read may be the one that is written."""
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise ArmsightError(f"{out} is to be a YAML file. Give {option('out')} a name such as camera.yaml.")
    mapping = reading.mapping if isinstance(reading.mapping, Path) else None
    check_output(out, replace, [mapping, *inputs])
    check_output(overlay_path(out), replace, inputs)
    check_output(mapping_path(out), replace, [mapping, *reading.camera_files])


def mapping_path(camera_file: Path) -> Path:
    """Name the mapping file that goes beside a camera file."""
    return camera_file.with_suffix(".mapping.yaml")


def log_reading(found: Calibration) -> LogReading:
    """How the logs are to be read, with the correction that was found."""
    return corrected_reading(found.solver.arm, found.given, found.correction, found.convention)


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
