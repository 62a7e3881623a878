"""Teach a station from a user's files. The steps of teaching are in `teaching/`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path
from typing import Unpack

from armsight.agent.station import HEADER, Station
from armsight.geometry.urdf import load_arm
from armsight.recordings.episodes import find_episodes
from armsight.recordings.recording import load_cameras
from armsight.storage import check_vacant, disown
from armsight.values import PathLike, Progress, no_progress
from armsight.workflows.arguments import CameraOptions, Paths, as_path, as_paths, check_effort, read_options


@dataclass(frozen=True)
class TeachResult:
    """A new station, and what teaching found out.

    Attributes:
        station: The station.
        report: The path of report.html, which shows how well the station tracks the teaching recordings.
        findings: Sentences about the arm, the camera, the log and the accuracy.
        warnings: Sentences about what may make the station track badly.
    """

    station: Station
    report: Path
    findings: tuple[str, ...]
    warnings: tuple[str, ...]

    def summary(self) -> str:
        """Join the findings and the warnings, as `armsight teach` prints them."""
        return "\n".join([*self.findings, *(f"Warning: {warning}" for warning in self.warnings)])


def teach(
    recordings: Paths,
    *,
    robot: PathLike,
    out: PathLike,
    robot_args: Mapping[str, str] | None = None,
    tool: str | None = None,
    gripper: str | None = None,
    tool_offset: Sequence[float] = (0, 0, 0),
    up: Sequence[float] = (0, 0, 1),
    labels: Paths | None = None,
    weights: PathLike | None = None,
    effort: float = 1.0,
    insist: bool = False,
    replace: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[CameraOptions],
) -> TeachResult:
    """Make a station for one arm and its fixed cameras, from recordings with their joint logs.

    Args:
        recordings: One or more videos, folders of pictures, folders with a video for each camera, ROS bags or LeRobot
            data sets. All their fixed cameras are taught, unless `image` names some.
        robot: The arm's URDF or xacro file.
        out: The station folder to make.
        robot_args: The arguments of a xacro file, such as `{"ur_type": "ur5e"}`.
        tool: The name of the tool's link. By default it is deduced.
        gripper: The name of the fingers' joint. By default it is deduced.
        tool_offset: The tool point in the tool link's frame, as (x, y, z) in metres.
        up: Which way is up in the base frame: (0, 0, -1) for an arm on a ceiling.
        labels: A CSV file of labelled movements for each recording. By default it is NAME.labels.csv, if that exists.
        weights: A ResNet-18 on the Hugging Face hub, or a folder with its weights. By default timm/resnet18.a1_in1k
            is downloaded, once.
        effort: Trains the networks this many times as long, from 0.05 to 20.
        insist: Whether to take a calibration that would be refused. Look at the refusal's picture first.
        replace: Whether a station at `out` may be replaced. It stays until the new one is made.
        progress: Is told each stage's name, and the share of it that is done.
        **options: How the recordings, their logs and the camera file are read: see `CameraOptions`.

    Returns:
        The station, with what teaching found out.

    Raises:
        OutputExistsError: `out` holds a station.
        ChoiceError: A recording lacks a camera that is named or has several joint topics, or the URDF lacks
            `tool` or `gripper`.
        CalibrationRefused: No camera fits the pictures and the log.
        ArmsightError: A file cannot be read, or the recordings cannot be taught from.
    """
    check_effort(effort)
    out = as_path(out)
    reading = changed(read_options(options, CameraOptions), labels=as_paths(labels) if labels else None)
    find_episodes(as_paths(recordings), reading)  # A wrong path is refused before the meshes are loaded.
    arm = load_arm(as_path(robot), tool, gripper, tool_offset=tool_offset, up=up, arguments=robot_args)
    loaded = load_cameras(as_paths(recordings), arm, reading)
    check_vacant(out, HEADER, replace)

    # These bring in PyTorch, which takes seconds. Bad input is refused before that.
    from armsight.perception.training.backbone import DEFAULT_WEIGHTS
    from armsight.workflows.teaching.report import REPORT
    from armsight.workflows.teaching.teach import teach_station

    if replace:
        disown(out, [path for path in (*reading.camera_files, reading.mapping) if isinstance(path, Path)])
    weights = str(weights or DEFAULT_WEIGHTS)
    findings = teach_station(
        loaded, arm, out, weights=weights, effort=effort, insist=insist, overwrite=replace, progress=progress
    )
    return TeachResult(Station.open(out), out / REPORT, findings.sentences, findings.warnings)
