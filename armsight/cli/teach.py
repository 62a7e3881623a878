"""`armsight teach`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import armsight
from armsight.cli import flags
from armsight.cli.console import progress_with_compiling
from armsight.errors import ArmsightError

app = typer.Typer()


@app.command()
@flags.with_flags(robot=flags.MountedRobotFlags, camera=flags.CameraFlags, reading=flags.RecordingFlags)
def teach(
    recordings: Annotated[list[Path], Argument(help="Videos, folders, bags or a LeRobot data set, with their logs.")],
    *,
    urdf: flags.Urdf = None,
    out: Annotated[Path | None, Option(metavar="STATION", help="The folder to make.")] = None,
    station: Annotated[
        Path | None, Option(metavar="FOLDER", help="Add cameras to this station, in place of --robot and --out.")
    ] = None,
    robot: flags.Keywords,
    tool_offset: flags.ToolOffset = (0, 0, 0),
    camera: flags.Keywords,
    reading: flags.Keywords,
    labels: flags.Labels = None,
    weights: flags.Weights = None,
    effort: flags.Effort = 1.0,
    insist: flags.Insist = False,
    replace: Annotated[
        bool, Option("--replace", help="Replace the station at --out, once the new one is made.")
    ] = False,
) -> None:
    """Make a station from recordings, or add cameras to one."""
    if station is not None:
        if urdf or robot or any(tool_offset) or out or labels or insist or replace:
            raise ArmsightError(
                "A station has its own arm and movements, and is changed in place. With --station, leave out --robot "
                "and the arm's other options, --labels, --insist, --replace and --out."
            )
        with progress_with_compiling() as progress:
            taught = armsight.add_cameras(
                recordings, station=station, weights=weights, effort=effort, progress=progress, **camera, **reading
            )
    elif urdf is None or out is None:
        raise ArmsightError("Give --robot and --out to make a station, or --station to add cameras to one.")
    else:
        with progress_with_compiling() as progress:
            taught = armsight.teach(
                recordings,
                robot=urdf,
                out=out,
                tool_offset=tool_offset,
                labels=labels,
                weights=weights,
                effort=effort,
                insist=insist,
                replace=replace,
                progress=progress,
                **robot,
                **camera,
                **reading,
            )
    print(taught.summary())
    print(f"The station is {station or out}. Look at {taught.report}.")
