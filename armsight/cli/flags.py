"""The options that several commands share, in groups. Each field is the keyword of the same name in Python."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from armsight.errors import ArmsightError

Keywords = dict[str, Any]
"""The options of a group that were given, ready to be passed on."""
Command = Callable[..., None]

Urdf = Annotated[Path | None, Option("--robot", metavar="URDF", help="A URDF or xacro file, or a name such as so101.")]
RobotArgs = Annotated[
    list[str] | None, Option("--robot-arg", metavar="NAME:=VALUE", help="An argument of the xacro file. Once for each.")
]
ToolOffset = Annotated[
    tuple[float, float, float], Option(metavar="X Y Z", help="The tool point in the tool link's frame, in metres.")
]
StationFolder = Annotated[Path, Option("--station", metavar="STATION", help="What `armsight teach` made.")]
Labels = Annotated[
    list[Path] | None, Option(metavar="CSV", help="Labels (start,end,predicate). Once for each recording.")
]
MappingFile = Annotated[
    Path | None, Option(metavar="YAML", help="How the log differs from the URDF, or LeRobot's calibration file.")
]
Weights = Annotated[
    str | None,
    Option(
        metavar="NAME|FOLDER",
        help="A ResNet-18 on the Hugging Face hub, or a folder with its weights.",
        show_default="timm/resnet18.a1_in1k",
    ),
]
Effort = Annotated[float, Option(min=0.05, max=20, help="Train the networks this many times as long.")]
Insist = Annotated[
    bool, Option("--insist", help="Take a calibration that would be refused, once you have looked at its overlay.")
]
ForecastSeconds = Annotated[
    float | None, Option(metavar="SECONDS", help="Also forecast the posture so far ahead, at most 1 s.")
]


@dataclass
class RobotFlags:
    """How a URDF is read."""

    robot_args: RobotArgs = None
    tool: Annotated[str | None, Option(metavar="LINK", help="The tool's link. Default: deduced.")] = None
    gripper: Annotated[str | None, Option(metavar="JOINT", help="The fingers' joint. Default: deduced.")] = None


@dataclass
class MountedRobotFlags(RobotFlags):
    """The same, and how the arm is mounted."""

    up: Annotated[
        tuple[float, float, float],
        Option(metavar="X Y Z", help="Which way is up in the base frame: 0 0 -1 for an arm on a ceiling."),
    ] = (0, 0, 1)


@dataclass
class RecordingFlags:
    """How recordings and their joint logs are read."""

    joints: Annotated[
        list[Path] | None,
        Option(metavar="LOG", help="A joint log: CSV, a ROS bag or LeRobot. Once for each recording."),
    ] = None
    mapping: MappingFile = None
    arm: Annotated[
        str | None, Option("--arm", metavar="NAME", help="In a log of several arms, the one to take, such as left.")
    ] = None
    image: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A camera of a bag, a data set or a folder of videos. Several: front,side."),
    ] = None
    joint_topic: Annotated[
        str | None, Option(metavar="NAME", help="A bag's JointState topic, or a LeRobot data set's feature.")
    ] = None
    episodes: Annotated[
        str | None, Option(metavar="LIST", help="Episodes of a LeRobot data set, such as 0,3,5-9. Default: all.")
    ] = None
    time_offset: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Added to the log's times: -2 if it starts 2 s before the video."),
    ] = None
    fps: Annotated[
        float | None, Option(metavar="RATE", help="Read a folder of pictures as the frames of a video at this rate.")
    ] = None


@dataclass
class CameraFlags:
    """How camera files are read."""

    camera: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]FILE",
            help="A camera file of ROS, OpenCV or Kalibr, with or without a pose. Of several cameras, once for each.",
        ),
    ] = None
    camera_name: Annotated[
        str | None, Option(metavar="NAME", help="Which camera, in a camera file that has several.")
    ] = None
    lens: Annotated[
        str | None,
        Option(metavar="MODEL", help="plumb_bob, rational, fisheye, or rectified for undistorted pictures."),
    ] = None
    scale_camera: Annotated[
        bool, Option("--scale-camera", help="The pictures show the calibrated view, scaled to another size.")
    ] = False


def with_flags(**groups: type) -> Callable[[Command], Command]:
    """Put a group's options in the place of each parameter that is named here. The command gets them as `Keywords`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**values: Any) -> None:
            gathered = {name: _take(group, values) for name, group in groups.items()}
            command(**values, **gathered)

        parameters: list[inspect.Parameter] = []
        for name, own in inspect.signature(command).parameters.items():
            parameters += inspect.signature(groups[name]).parameters.values() if name in groups else [own]
        signature = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in parameters])
        gather.__signature__ = signature  # type: ignore[attr-defined]
        gather.__annotations__ = {one.name: one.annotation for one in parameters}
        return gather

    return decorate


def _take(group: type, values: dict[str, Any]) -> Keywords:
    """Take a group's options out of a command's values, and keep those that differ from their defaults."""
    given = {}
    for field in fields(group):
        value = values.pop(field.name)
        if value != field.default:
            convert = _CONVERSIONS.get(field.name)
            given[field.name] = convert(value) if convert else value
    return given


def xacro_arguments(words: list[str] | None) -> dict[str, str]:
    """Split each `--robot-arg` into its name and its value."""
    arguments = {}
    for word in words or ():
        name, separator, value = word.partition(":=")
        if not (name and separator):
            raise BadParameter(f"{word!r} is not NAME:=VALUE, as in ur_type:=ur5e.", param_hint="--robot-arg")
        arguments[name] = value
    return arguments


def _camera_files(given: list[str]) -> Path | dict[str, Path]:
    """Read the values of --camera: one FILE, or NAME=FILE for each of some cameras."""
    if len(given) == 1 and ("=" not in given[0] or Path(given[0]).exists()):
        return Path(given[0])
    files = {name: Path(file).expanduser() for name, _, file in (one.partition("=") for one in given) if name and file}
    if len(files) < len(given):
        raise ArmsightError("Give --camera once for each camera, with its name, as in --camera front=front.yaml.")
    return files


_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "robot_args": xacro_arguments,
    "camera": _camera_files,
    "image": ",".join,
}
