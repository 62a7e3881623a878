"""`armsight calibrate`."""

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
def calibrate(
    recordings: Annotated[list[Path], Argument(help="Videos, folders of pictures, ROS bags or a LeRobot data set.")],
    *,
    urdf: flags.Urdf = None,
    out: Annotated[
        Path | None, Option(metavar="YAML", help="The camera file to write. An overlay goes beside it, as a PNG.")
    ] = None,
    station: Annotated[
        Path | None, Option(metavar="FOLDER", help="Renew this station's camera pose, in place of --robot and --out.")
    ] = None,
    check: Annotated[bool, Option("--check", help="Keep the pose in --camera, if it fits the pictures.")] = False,
    robot: flags.Keywords,
    camera: flags.Keywords,
    reading: flags.Keywords,
    insist: flags.Insist = False,
    replace: Annotated[bool, Option("--replace", help="Replace the files at --out.")] = False,
) -> None:
    """Find the camera and the joints' zeros from the arm's motion."""
    if station is not None:
        if urdf or robot or camera or out or check or insist:
            raise ArmsightError(
                "A station has its own arm and lens, and is renewed in place. With --station, leave out --robot and "
                "the arm's other options, --camera and its options, --check, --insist and --out."
            )
        with progress_with_compiling() as progress:
            renewal = armsight.recalibrate(recordings, station=station, progress=progress, **reading)
        print(renewal.summary())
        print(f"Renewed {station}. Look at {renewal.overlay}.")
        return
    if urdf is None or out is None:
        raise ArmsightError("Give --robot and --out to write a camera file, or --station to renew a station.")
    with progress_with_compiling() as progress:
        found = armsight.calibrate(
            recordings,
            robot=urdf,
            out=out,
            check=check,
            insist=insist,
            replace=replace,
            progress=progress,
            **robot,
            **camera,
            **reading,
        )
    print(found.summary())
    print(f"The camera is in {out}, and the log's mapping in {found.mapping}. Look at {found.overlay}.")
