"""`armsight inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from armsight.cli import flags
from armsight.cli.console import progress_bars

app = typer.Typer()


@app.command()
@flags.with_flags(robot=flags.RobotFlags, camera=flags.CameraFlags, reading=flags.RecordingFlags)
def inspect(
    path: Annotated[Path, Argument(help="A URDF or xacro file, camera file, joint log, video, bag or data set.")],
    *,
    urdf: Annotated[Path | None, Option("--robot", metavar="URDF", help="The arm that a log is for.")] = None,
    robot: flags.Keywords,
    tool_offset: flags.ToolOffset = (0, 0, 0),
    camera: flags.Keywords,
    reading: flags.Keywords,
    labels: flags.Labels = None,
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
    options = ReadOptions(labels=labels, **camera, **reading)
    urdf = path if identify(path) == "description" else urdf
    arm = None
    if urdf is not None:
        from armsight.geometry.urdf import load_arm

        arm = load_arm(urdf, tool_offset=tool_offset, arguments=robot.pop("robot_args", None), **robot)
    said: list[str] = []
    try:
        with progress_bars() as progress:
            facts = inspect_file(path, arm, options, drawing=draw, say=said.append, progress=progress)
    finally:
        if said and not as_json:
            print("\n".join(said).rstrip(), flush=True)
    if as_json:
        print(json.dumps(facts, default=list))
