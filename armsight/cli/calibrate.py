"""`armsight calibrate`."""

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


@app.command()
def calibrate(
    recordings: Annotated[list[Path], Argument(help="Videos, folders of pictures, ROS bags or a LeRobot data set.")],
    urdf: Annotated[Path | None, Option("--robot", metavar="URDF", help="The arm's URDF or xacro file.")] = None,
    out: Annotated[
        Path | None, Option(metavar="YAML", help="The camera file to write. An overlay goes beside it, as a PNG.")
    ] = None,
    station: Annotated[
        Path | None, Option(metavar="FOLDER", help="Renew this station's camera pose, in place of --robot and --out.")
    ] = None,
    check: Annotated[bool, Option("--check", help="Keep the pose in --camera, if it fits the pictures.")] = False,
    robot_args: robot.RobotArgs = None,
    tool: robot.Tool = None,
    gripper: robot.Gripper = None,
    up: robot.Up = (0, 0, 1),
    camera: read.Camera = None,
    camera_name: read.CameraName = None,
    lens: read.Lens = None,
    scale_camera: read.ScaleCamera = False,
    joints: read.Joints = None,
    mapping: read.Mapping = None,
    arm_name: read.Arm = None,
    image: read.Image = None,
    joint_topic: read.JointTopic = None,
    episodes: read.Episodes = None,
    time_offset: read.TimeOffset = None,
    fps: read.Fps = None,
    insist: read.Insist = False,
    replace: Annotated[bool, Option("--replace", help="Replace the files at --out.")] = False,
) -> None:
    """Find the camera's pose from the arm's own motion, without --camera its lens too, and the log's correction."""
    reading: armsight.RecordingOptions = {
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
        if urdf or robot_args or out or camera or check or insist or tool or gripper:
            raise ArmsightError(
                "A station has its own arm and lens, and is renewed in place. With --station, leave out --robot, "
                "--robot-arg, --tool, --gripper, --camera, --check, --insist and --out."
            )
        with progress_bars() as progress:
            renewal = armsight.recalibrate(recordings, station=station, progress=progress, **reading)
        print(renewal.summary())
        print(f"Renewed {station}. Look at {renewal.overlay}.")
        return
    if urdf is None or out is None:
        raise ArmsightError("Give --robot and --out to write a camera file, or --station to renew a station.")
    with progress_bars() as progress:
        found = armsight.calibrate(
            recordings,
            robot=urdf,
            out=out,
            robot_args=robot.xacro_arguments(robot_args),
            tool=tool,
            gripper=gripper,
            up=up,
            check=check,
            insist=insist,
            replace=replace,
            progress=progress,
            camera=read.camera_files(camera),
            camera_name=camera_name,
            lens=lens,
            scale_camera=scale_camera,
            **reading,
        )
    print(found.summary())
    print(f"The camera is in {out}, and the log's mapping in {found.mapping}. Look at {found.overlay}.")
