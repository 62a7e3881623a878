"""The options of every command that reads recordings. Each is the keyword of the same name in Python."""

from pathlib import Path
from typing import Annotated

from typer import Option

from armsight.errors import ArmsightError

Joints = Annotated[
    list[Path] | None,
    Option("--joints", metavar="LOG", help="A joint log: CSV, a ROS bag or LeRobot. Once for each recording."),
]
Labels = Annotated[
    list[Path] | None,
    Option("--labels", metavar="CSV", help="Labels (start,end,predicate). Once for each recording."),
]
Mapping = Annotated[
    Path | None,
    Option("--mapping", metavar="YAML", help="How the log differs from the URDF, or LeRobot's calibration file."),
]
Arm = Annotated[
    str | None,
    Option("--arm", metavar="NAME", help="In a log of several arms, the one to take, such as left."),
]
Image = Annotated[
    list[str] | None,
    Option("--image", metavar="NAME", help="A camera of a bag, a data set or a folder of videos. Several: front,side."),
]
JointTopic = Annotated[
    str | None,
    Option("--joint-topic", metavar="NAME", help="A bag's JointState topic, or a LeRobot data set's feature."),
]
Episodes = Annotated[
    str | None,
    Option("--episodes", metavar="LIST", help="Episodes of a LeRobot data set, such as 0,3,5-9. Default: all."),
]
TimeOffset = Annotated[
    float | None,
    Option("--time-offset", metavar="SECONDS", help="Added to the log's times: -2 if it starts 2 s before the video."),
]
Fps = Annotated[
    float | None,
    Option("--fps", metavar="RATE", help="Read a folder of pictures as the frames of a video at this rate."),
]
Camera = Annotated[
    list[str] | None,
    Option(
        "--camera",
        metavar="[NAME=]FILE",
        help="A camera file of ROS, OpenCV or Kalibr, with or without a pose. Of several cameras, once for each.",
    ),
]
CameraName = Annotated[
    str | None,
    Option("--camera-name", metavar="NAME", help="Which camera, in a camera file that has several."),
]
Lens = Annotated[
    str | None,
    Option("--lens", metavar="MODEL", help="plumb_bob, rational, fisheye, or rectified for undistorted pictures."),
]
ScaleCamera = Annotated[
    bool,
    Option("--scale-camera", help="The pictures show the calibrated view, scaled to another size."),
]
Insist = Annotated[
    bool, Option("--insist", help="Take a calibration that would be refused, once you have looked at its overlay.")
]


def camera_files(given: list[str] | None) -> Path | dict[str, Path] | None:
    """Read the values of --camera: one FILE, or NAME=FILE for each of some cameras."""
    if not given:
        return None
    if len(given) == 1 and ("=" not in given[0] or Path(given[0]).exists()):
        return Path(given[0])
    files = {name: Path(file).expanduser() for name, _, file in (one.partition("=") for one in given) if name and file}
    if len(files) < len(given):
        raise ArmsightError("Give --camera once for each camera, with its name, as in --camera front=front.yaml.")
    return files
