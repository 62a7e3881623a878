"""`armsight audit`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import armsight
from armsight.cli import flags
from armsight.cli.console import progress_with_compiling
from armsight.cli.watch import FAULT_STATUS

app = typer.Typer()


@app.command(epilog=f"It ends with status {FAULT_STATUS} if any episode is faulty.")
@flags.with_flags(robot=flags.MountedRobotFlags, camera=flags.CameraFlags, reading=flags.RecordingFlags)
def audit(
    data_set: Annotated[list[Path], Argument(help="A LeRobot data set, hf://OWNER/NAME, or videos or bags.")],
    *,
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
    robot: flags.Keywords,
    camera: flags.Keywords,
    reading: flags.Keywords,
    weights: flags.Weights = None,
    effort: flags.Effort = 1.0,
    workers: Annotated[int | None, Option(min=1, help="Processes that work at once. Default: one a core.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Work on a Dask cluster, such as tcp://127.0.0.1:8786.")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Do everything again, or replace another audit.")] = False,
) -> None:
    """Check a whole data set's joint logs against its video."""
    with progress_with_compiling() as progress:
        result = armsight.audit(
            data_set,
            out=out,
            robot=urdf,
            station=station,
            corrected=corrected,
            weights=weights,
            effort=effort,
            workers=workers,
            scheduler=scheduler,
            replace=replace,
            progress=progress,
            **robot,
            **camera,
            **reading,
        )
    print(result.summary())
    if corrected:
        print(f"The corrected copy is {corrected}.")
    print(f"Look at {result.report}.")
    if result.counts["faulty"]:
        raise typer.Exit(FAULT_STATUS)
