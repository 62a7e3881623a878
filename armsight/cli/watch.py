"""`armsight watch`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import armsight
from armsight.cli import flags
from armsight.cli.console import progress_with_compiling

app = typer.Typer()
FAULT_STATUS = 3
UNCHECKED_STATUS = 4


@app.command()
@flags.with_flags(reading=flags.RecordingFlags)
def watch(
    recordings: Annotated[list[Path], Argument(help="Videos, folders of pictures, ROS bags or a LeRobot data set.")],
    *,
    station: flags.StationFolder,
    out: Annotated[Path, Option(metavar="RUN", help="The folder to make. Many recordings get a run each, inside it.")],
    stills: Annotated[bool, Option("--stills", help="Take each picture alone: postures, but no movements.")] = False,
    video: Annotated[bool, Option("--video", help="Also write annotated.mp4, with the snakes drawn on it.")] = False,
    smooth: Annotated[
        bool, Option("--smooth", help="Use later frames too: track back into gaps, and smooth the postures.")
    ] = False,
    forecast: flags.ForecastSeconds = None,
    check_joints: Annotated[bool, Option("--check-joints", help="Check each recording's own joint log.")] = False,
    fail_on_fault: Annotated[
        bool,
        Option(
            "--fail-on-fault",
            help=f"End with status {FAULT_STATUS} if a fault other than a delay is found, "
            f"or else with {UNCHECKED_STATUS} if a run went mostly unchecked.",
        ),
    ] = False,
    reading: flags.Keywords,
    workers: Annotated[int | None, Option(min=1, help="Recordings watched at once. Default: one a core.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace the run at --out, once the new one is made.")] = False,
) -> None:
    """Find postures, movements and encoder faults in recordings."""
    from armsight.recordings.camera_names import listed_cameras
    from armsight.recordings.episodes import find_episodes
    from armsight.recordings.options import ReadOptions

    keywords = {
        "smooth": smooth,
        "forecast": forecast,
        "out": out,
        "check_joints": check_joints,
        "stills": stills,
        "video": video,
        "replace": replace,
        **reading,
    }
    opened = armsight.Station.open(station)
    cameras = [*opened.camera_keys, *listed_cameras(reading.get("image"))]
    found = find_episodes(recordings, ReadOptions(**reading), cameras)
    results: Mapping[str, armsight.Run | armsight.Outcome]
    if len(found) == 1:
        with progress_with_compiling() as progress:
            run = armsight.watch(found[0].path, station=opened, progress=progress, **keywords)
        print(run.summary(), f"The run is {out}.", sep="\n")
        results = {found[0].name: run}
    else:
        with progress_with_compiling() as progress:
            batch = armsight.watch_many(recordings, station=station, workers=workers, progress=progress, **keywords)
        print(batch.summary())
        if batch.failures:
            raise typer.Exit(1)
        results = {outcome.recording: outcome for outcome in batch.outcomes}
    if fail_on_fault:
        if not (check_joints or "joints" in reading):
            print("No encoder was checked, only the camera. Pass --joints or --check-joints to check them.")
        _exit_by_verdict(results)


def _exit_by_verdict(results: "Mapping[str, armsight.Run | armsight.Outcome]") -> None:
    """End with the status that `--fail-on-fault` promises."""
    if any(result.verdict == "fault" for result in results.values()):
        raise typer.Exit(FAULT_STATUS)
    unchecked = [name for name, result in results.items() if result.verdict == "unchecked"]
    for name in unchecked:
        print(
            f"No fault was found in {name}, but only {results[name].checked_share:.0%} of it could be checked. "
            "See that the arm is in view, and that the log has every joint for the whole recording."
        )
    if unchecked:
        raise typer.Exit(UNCHECKED_STATUS)
