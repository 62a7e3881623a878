"""`armsight inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from armsight.cli import recording_options as read
from armsight.cli import robot_options as robot
from armsight.cli.console import progress_bars

app = typer.Typer()


@app.command()
def inspect(
    path: Annotated[Path, Argument(help="A URDF or xacro file, camera file, joint log, video, bag or data set.")],
    urdf: Annotated[Path | None, Option("--robot", metavar="URDF", help="The arm that a log is for.")] = None,
    robot_args: robot.RobotArgs = None,
    tool: robot.Tool = None,
    gripper: robot.Gripper = None,
    tool_offset: robot.ToolOffset = (0, 0, 0),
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
    draw: Annotated[Path | None, Option(metavar="PNG", help="Draw a description, or a first frame.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace the file at --draw.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every row of a log or a recording.")] = False,
) -> None:
    """Say what Armsight makes of a file. Try this first when one is refused."""
    from armsight.recordings.options import ReadOptions
    from armsight.storage import check_output
    from armsight.workflows.inspection.files import inspect_file
    from armsight.workflows.inspection.identify import identify

    if draw is not None:
        check_output(draw, replace, [path])
    options = ReadOptions(
        joints=joints,
        labels=labels,
        mapping=mapping,
        image=",".join(image) if image else None,
        joint_topic=joint_topic,
        episodes=episodes,
        time_offset=time_offset,
        fps=fps,
        camera=read.camera_files(camera),
        camera_name=camera_name,
        lens=lens,
        scale_camera=scale_camera,
        arm=arm_name,
    )
    urdf = path if identify(path) == "description" else urdf
    arm = None
    if urdf is not None:
        from armsight.geometry.urdf import load_arm

        arm = load_arm(urdf, tool, gripper, tool_offset=tool_offset, arguments=robot.xacro_arguments(robot_args))
    said: list[str] = []
    try:
        with progress_bars() as progress:
            facts = inspect_file(path, arm, options, drawing=draw, say=said.append, progress=progress)
    finally:
        if said and not as_json:
            print("\n".join(said).rstrip(), flush=True)
    if as_json:
        print(json.dumps(facts, default=list))
