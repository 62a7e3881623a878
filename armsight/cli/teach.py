"""`armsight teach`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import armsight
from armsight.cli import recording_options as read
from armsight.cli import robot_options as robot
from armsight.cli.console import progress_bars
from armsight.errors import ArmsightError

app = typer.Typer()
Weights = Annotated[
    str | None,
    Option(
        metavar="NAME|FOLDER",
        help="A ResNet-18 on the Hugging Face hub, or a folder with its weights.",
        show_default="timm/resnet18.a1_in1k",
    ),
]


@app.command()
def teach(
    recordings: Annotated[list[Path], Argument(help="Videos, folders, ROS bags or a LeRobot data set.")],
    urdf: Annotated[Path | None, Option("--robot", metavar="URDF", help="The arm's URDF or xacro file.")] = None,
    out: Annotated[Path | None, Option(metavar="STATION", help="The folder to make.")] = None,
    station: Annotated[
        Path | None, Option(metavar="FOLDER", help="Add cameras to this station, in place of --robot and --out.")
    ] = None,
    robot_args: robot.RobotArgs = None,
    tool: robot.Tool = None,
    gripper: robot.Gripper = None,
    tool_offset: robot.ToolOffset = (0, 0, 0),
    up: robot.Up = (0, 0, 1),
    camera: read.Camera = None,
    camera_name: read.CameraName = None,
    lens: read.Lens = None,
    scale_camera: read.ScaleCamera = False,
    joints: read.Joints = None,
    labels: read.Labels = None,
    mapping: read.Mapping = None,
    arm_name: read.Arm = None,
    image: read.Image = None,
    joint_topic: read.JointTopic = None,
    episodes: read.Episodes = None,
    time_offset: read.TimeOffset = None,
    fps: read.Fps = None,
    weights: Weights = None,
    effort: Annotated[float, Option(min=0.05, max=20, help="Train the networks this many times as long.")] = 1.0,
    insist: read.Insist = False,
    replace: Annotated[
        bool, Option("--replace", help="Replace the station at --out, once the new one is made.")
    ] = False,
) -> None:
    """Make a station from recordings with their joint logs, or add cameras to one."""
    reading: armsight.CameraOptions = {
        "camera": read.camera_files(camera),
        "camera_name": camera_name,
        "lens": lens,
        "scale_camera": scale_camera,
        "joints": joints,
        "mapping": mapping,
        "arm": arm_name,
        "image": image,
        "joint_topic": joint_topic,
        "episodes": episodes,
        "time_offset": time_offset,
        "fps": fps,
    }
    if station is not None:
        if urdf or out or robot_args or tool or gripper or labels or insist or replace:
            raise ArmsightError(
                "A station has its own arm and movements, and is changed in place. With --station, leave out --robot, "
                "--robot-arg, --tool, --gripper, --labels, --insist, --replace and --out."
            )
        with progress_bars() as progress:
            taught = armsight.add_cameras(
                recordings, station=station, weights=weights, effort=effort, progress=progress, **reading
            )
    elif urdf is None or out is None:
        raise ArmsightError("Give --robot and --out to make a station, or --station to add cameras to one.")
    else:
        with progress_bars() as progress:
            taught = armsight.teach(
                recordings,
                robot=urdf,
                out=out,
                robot_args=robot.xacro_arguments(robot_args),
                tool=tool,
                gripper=gripper,
                up=up,
                tool_offset=tool_offset,
                labels=labels,
                weights=weights,
                effort=effort,
                insist=insist,
                replace=replace,
                progress=progress,
                **reading,
            )
    print(taught.summary())
    print(f"The station is {station or out}. Look at {taught.report}.")
