"""`armsight audit`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import armsight
from armsight.cli import recording_options as read
from armsight.cli import robot_options as robot
from armsight.cli.console import progress_bars
from armsight.cli.teach import Weights
from armsight.cli.watch import FAULT_STATUS

app = typer.Typer()


@app.command(epilog=f"It ends with status {FAULT_STATUS} if any episode is faulty.")
def audit(
    data_set: Annotated[list[Path], Argument(help="A LeRobot data set, hf://OWNER/NAME, or videos or bags.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="The folder to make. An audit that is there goes on.")],
    urdf: Annotated[
        Path | None,
        Option("--robot", metavar="URDF", help="A URDF or xacro file, or a name such as so101. Default: robot_type."),
    ] = None,
    station: Annotated[
        Path | None, Option("--station", metavar="STATION", help="Watch with this station. Default: teach one.")
    ] = None,
    corrected: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write a corrected copy of a LeRobot data set here.")
    ] = None,
    robot_args: robot.RobotArgs = None,
    tool: robot.Tool = None,
    gripper: robot.Gripper = None,
    up: robot.Up = (0, 0, 1),
    camera: read.Camera = None,
    camera_name: read.CameraName = None,
    lens: read.Lens = None,
    scale_camera: read.ScaleCamera = False,
    mapping: read.Mapping = None,
    arm_name: read.Arm = None,
    image: read.Image = None,
    joint_topic: read.JointTopic = None,
    episodes: read.Episodes = None,
    time_offset: read.TimeOffset = None,
    fps: read.Fps = None,
    weights: Weights = None,
    effort: Annotated[float, Option(min=0.05, max=20, help="Train the networks this many times as long.")] = 1.0,
    workers: Annotated[int | None, Option(min=1, help="Processes that work at once. Default: one a core.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Work on a Dask cluster, such as tcp://127.0.0.1:8786.")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Do everything again, or replace another audit.")] = False,
) -> None:
    """Check a whole data set's joint logs against its video, and write a report."""
    with progress_bars() as progress:
        result = armsight.audit(
            data_set,
            out=out,
            robot=urdf,
            station=station,
            corrected=corrected,
            robot_args=robot.xacro_arguments(robot_args),
            tool=tool,
            gripper=gripper,
            up=up,
            weights=weights,
            effort=effort,
            workers=workers,
            scheduler=scheduler,
            replace=replace,
            progress=progress,
            camera=read.camera_files(camera),
            camera_name=camera_name,
            lens=lens,
            scale_camera=scale_camera,
            mapping=mapping,
            arm=arm_name,
            image=image,
            joint_topic=joint_topic,
            episodes=episodes,
            time_offset=time_offset,
            fps=fps,
        )
    print(result.summary())
    if corrected:
        print(f"The corrected copy is {corrected}.")
    print(f"Look at {result.report}.")
    if result.counts["faulty"]:
        raise typer.Exit(FAULT_STATUS)
