from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from armsight.cli import recording_options as read
from armsight.cli.console import progress_bars

app = typer.Typer()
FAULT_STATUS = 3
UNCHECKED_STATUS = 4
ENOUGH_CHECKED = 0.5
"""A run passes only if more than this share of it was checked. One joint that cannot be seen takes far less."""


@app.command()
def watch(
    recordings: Annotated[list[Path], Argument(help="Videos, folders of pictures, ROS bags or a LeRobot data set.")],
    station: Annotated[Path, Option("--station", metavar="STATION", help="What `armsight teach` made.")],
    out: Annotated[Path, Option(metavar="RUN", help="The folder to make. Many recordings get a run each, inside it.")],
    stills: Annotated[bool, Option("--stills", help="Take each picture alone: postures, but no movements.")] = False,
    video: Annotated[bool, Option("--video", help="Also write annotated.mp4, with the snakes drawn on it.")] = False,
    joints: read.Joints = None,
    check_joints: Annotated[bool, Option("--check-joints", help="Check each recording's own joint log.")] = False,
    fail_on_fault: Annotated[
        bool,
        Option(
            "--fail-on-fault",
            help=f"End with status {FAULT_STATUS} if a fault other than a delay is found, "
            f"or else with {UNCHECKED_STATUS} if a run went mostly unchecked.",
        ),
    ] = False,
    mapping: read.Mapping = None,
    arm_name: read.Arm = None,
    image: read.Image = None,
    joint_topic: read.JointTopic = None,
    episodes: read.Episodes = None,
    time_offset: read.TimeOffset = None,
    fps: read.Fps = None,
    workers: Annotated[int | None, Option(min=1, help="Recordings watched at once. Default: one a core.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace the run at --out, once the new one is made.")] = False,
) -> None:
    """Tell an arm's postures and movements from recordings, and check its encoders."""
    from armsight.agent.run_reader import Run
    from armsight.agent.station import Station
    from armsight.recordings.episodes import find_episodes
    from armsight.recordings.recording import ReadOptions, load_log
    from armsight.workflows.watch import watch

    options = ReadOptions(joints, None, mapping, image, joint_topic, episodes, time_offset, fps, arm=arm_name)
    found = find_episodes(recordings, options)
    if len(found) > 1:
        from armsight.workflows.batch.watch_many import summary_table, watch_many

        with progress_bars() as progress:
            outcomes = watch_many(
                found,
                station,
                out,
                options,
                check_joints=check_joints,
                stills=stills,
                replace=replace,
                video=video,
                workers=workers,
                progress=progress,
            )
        print(summary_table(outcomes))
        if any(outcome.result == "failed" for outcome in outcomes):
            raise typer.Exit(1)
        has_fault = any(outcome.faults for outcome in outcomes)
        checked = {outcome.recording: outcome.checked_share or 0.0 for outcome in outcomes}
    else:
        opened = Station.open(station)
        options = found[0].with_camera(options, opened.reading.image)
        footage = found[0].footage(options)
        log = (
            load_log(found[0], footage, opened.arm, options, strict=False, reading=opened.reading)
            if joints or check_joints
            else None
        )
        with progress_bars() as progress:
            summary = watch(
                footage,
                opened,
                out,
                log=log,
                stills=stills,
                replace=replace,
                video=video,
                options=options,
                progress=progress,
            )
        print(summary, f"The run is {out}.", sep="\n")
        has_fault = bool(summary.alarms)
        checked = {found[0].name: Run(out).checked_share}
    if fail_on_fault:
        if not (joints or check_joints):
            print("No encoder was checked, only the camera. Pass --joints or --check-joints to check them.")
        _give_verdict(has_fault, checked)


def _give_verdict(has_fault: bool, checked: dict[str, float]) -> None:
    """End with the status that `--fail-on-fault` promises. `checked` is each recording's checked share."""
    unchecked = {name: share for name, share in checked.items() if share <= ENOUGH_CHECKED}
    if has_fault:
        raise typer.Exit(FAULT_STATUS)
    for name, share in unchecked.items():
        print(
            f"No fault was found in {name}, but only {share:.0%} of it could be checked. "
            "See that the arm is in view, and that the log has every joint for the whole recording."
        )
    if unchecked:
        raise typer.Exit(UNCHECKED_STATUS)
