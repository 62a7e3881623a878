"""The keyword arguments that the public functions share, and their conversion to paths and `ReadOptions`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from armsight.errors import ArmsightError, option
from armsight.recordings.addresses import refuse_address
from armsight.recordings.options import ReadOptions
from armsight.values import PathLike

Paths = PathLike | Iterable[PathLike]
"""One path, or several."""
LEAST_EFFORT = 0.05
MOST_EFFORT = 20.0


class FootageOptions(TypedDict, total=False):
    """The keywords that choose a recording's frames. A video file needs none of them.

    Attributes:
        image: A camera of a bag, a LeRobot data set or a folder of videos, or a list of them.
        episodes: Episodes of a LeRobot data set: a number, a list of numbers, or text such as `"0,3,5-9"`. The
            default is all of them.
        fps: Reads a folder of pictures as the frames of a video at this rate.
    """

    image: str | Iterable[str] | None
    episodes: str | int | Iterable[int] | None
    fps: float | None


class RecordingOptions(FootageOptions, total=False):
    """The keywords that say how a recording's joint log is read, besides those of `FootageOptions`.

    Attributes:
        joints: A joint log for each recording: a CSV file, a ROS bag or a LeRobot data set. A recording's own log is
            inside it, or beside it as NAME.csv.
        mapping: A mapping file that says how the log differs from the URDF, or LeRobot's calibration file.
        arm: In a log of several arms, the one to take, such as `"left"`.
        joint_topic: A bag's JointState topic, or a LeRobot data set's feature.
        time_offset: Seconds to add to the log's times: -2 if the log starts 2 s before the video.
    """

    joints: Paths | None
    mapping: PathLike | None
    arm: str | None
    joint_topic: str | None
    time_offset: float | None


class CameraOptions(RecordingOptions, total=False):
    """The keywords that describe the camera, besides those of `RecordingOptions`.

    Attributes:
        camera: A camera file of ROS, OpenCV or Kalibr, with or without a pose. Without one, the lens is taken from
            a bag's CameraInfo, or else is found from the arm's motion. For several cameras, give a dict of files
            by the cameras' names, or one file that names its cameras.
        camera_name: Which camera, in a camera file that has several.
        lens: The file's lens model: `plumb_bob`, `rational`, `fisheye`, or `rectified` for undistorted pictures.
        scale_camera: Whether the pictures show the calibrated view, scaled to another size.
    """

    camera: PathLike | Mapping[str, PathLike] | None
    camera_name: str | None
    lens: str | None
    scale_camera: bool


def as_path(path: PathLike) -> Path:
    """Make a path of a user's argument. A camera's URL is refused here, before a message can repeat its password."""
    refuse_address(os.fspath(path))
    return Path(path)


def as_paths(paths: Paths) -> list[Path]:
    """Make a list of one path or several."""
    if isinstance(paths, str | os.PathLike):
        return [as_path(paths)]
    return [as_path(path) for path in paths]


def read_options(keywords: Mapping[str, Any], allowed: type) -> ReadOptions:
    """Convert a public function's keywords. `allowed` is the class above that lists those which it takes."""
    fields = {}
    for keyword, value in keywords.items():
        if keyword not in allowed.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {keyword!r}")
        if value is not None:
            convert = _CONVERSIONS.get(keyword)
            fields[keyword] = convert(value) if convert else value
    return ReadOptions(**fields)


def check_effort(effort: float) -> None:
    """Refuse an effort that is out of range."""
    if not LEAST_EFFORT <= effort <= MOST_EFFORT:
        raise ArmsightError(f"{option('effort')} is {effort}. Give a number from {LEAST_EFFORT:g} to {MOST_EFFORT:g}.")


def _with_commas(items: str | int | Iterable[str | int]) -> str:
    if isinstance(items, str) or not isinstance(items, Iterable):
        return str(items)
    return ",".join(map(str, items))


def _camera_files(files: PathLike | Mapping[str, PathLike]) -> Path | dict[str, Path]:
    return {name: as_path(path) for name, path in files.items()} if isinstance(files, Mapping) else as_path(files)


_CONVERSIONS: dict[str, Any] = {
    "joints": as_paths,
    "mapping": as_path,
    "camera": _camera_files,
    "episodes": _with_commas,
    "image": lambda cameras: _with_commas(cameras) or None,
}
