from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from armsight.cli import recording_options as read
from armsight.cli import robot_options as robot
from armsight.cli.console import progress_bars

app = typer.Typer()


@app.command()
def teach(
    recordings: Annotated[list[Path], Argument(help="Videos, folders of pictures, ROS bags or a LeRobot data set.")],
    urdf: robot.Robot,
    out: Annotated[Path, Option(metavar="STATION", help="The folder to make.")],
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
    weights: Annotated[
        str, Option(metavar="NAME|FOLDER", help="A ResNet-18 on the Hugging Face hub, or a folder with its weights.")
    ] = "timm/resnet18.a1_in1k",
    effort: Annotated[float, Option(min=0.05, max=20, help="Train the networks this many times as long.")] = 1.0,
    insist: read.Insist = False,
    replace: Annotated[
        bool, Option("--replace", help="Replace the station at --out, once the new one is made.")
    ] = False,
) -> None:
    """Make a station from recordings with their joint logs."""
    from armsight.geometry.urdf import load_arm
    from armsight.recordings.recording import ReadOptions, load_recordings

    options = ReadOptions(
        joints=joints,
        labels=labels,
        mapping=mapping,
        image=image,
        joint_topic=joint_topic,
        episodes=episodes,
        time_offset=time_offset,
        fps=fps,
        camera=camera,
        camera_name=camera_name,
        lens=lens,
        scale_camera=scale_camera,
        arm=arm_name,
    )
    arm = load_arm(urdf, tool, gripper, tool_offset=tool_offset, up=up, arguments=robot.xacro_arguments(robot_args))
    loaded = load_recordings(recordings, arm, options)

    from armsight.storage import disown
    from armsight.workflows.teaching.report import REPORT
    from armsight.workflows.teaching.teach import teach

    if replace:
        disown(out, [camera, mapping])
    with progress_bars() as progress:
        findings = teach(
            loaded, arm, out, weights=weights, effort=effort, insist=insist, overwrite=replace, progress=progress
        )
    print(*findings.sentences, *(f"Warning: {warning}" for warning in findings.warnings), sep="\n")
    print(f"The station is {out}. Look at {out / REPORT}.")
