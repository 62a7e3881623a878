"""`armsight locate`, `learn-reach` and `pick`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from armsight.cli.console import progress_bars
from armsight.cli.flags import RobotArgs, xacro_arguments
from armsight.errors import ArmsightError

app = typer.Typer()
NOT_FOUND_STATUS = 3


@app.command()
def locate(
    reference: Annotated[Path, typer.Argument(help="The target's flat face, square on and cropped to its edges.")],
    picture: Annotated[Path, typer.Argument(help="The picture to search.")],
    out: Annotated[Path | None, typer.Option(help="Draw the result into this PNG or JPEG file.")] = None,
    camera: Annotated[Path | None, typer.Option(help="The picture's camera file.")] = None,
    depth: Annotated[Path | None, typer.Option(help="A depth image: 16-bit PNG, TIFF or .npy.")] = None,
    depth_camera: Annotated[Path | None, typer.Option(help="Its camera file, if it is not aligned.")] = None,
    depth_unit: Annotated[
        float | None, typer.Option(help="Metres in one step of depth. [default: 0.001 for whole numbers, else 1]")
    ] = None,
    size: Annotated[
        tuple[float, float] | None, typer.Option(metavar="WIDTH HEIGHT", help="In metres; places it without depth.")
    ] = None,
    detector: Annotated[str, typer.Option(help="sift or orb.")] = "sift",
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite --out.")] = False,
) -> None:
    """Find a target in a picture. It prints the corners and the position as JSON, or exits with status 3."""
    from armsight.workflows.servo.locate import locate_in_files

    report = locate_in_files(
        reference,
        picture,
        out=out,
        camera=camera,
        depth=depth,
        depth_camera=depth_camera,
        depth_unit=depth_unit,
        size=size,
        detector=detector,
        replace=replace,
    )
    print(json.dumps(report))
    if not report["found"]:
        raise typer.Exit(NOT_FOUND_STATUS)


@app.command()
def learn_reach(
    memory: Annotated[Path, typer.Argument(help="The SQLite file to make, or to go on learning in.")],
    learner: Annotated[str, typer.Option(help="q-learning, sarsa or monte-carlo.")] = "q-learning",
    episodes: Annotated[int | None, typer.Option(min=1, help="In all, with those stored. [default: 12000]")] = None,
    robot: Annotated[Path | None, typer.Option(help="A URDF. [default: the built-in IRB 1200]")] = None,
    robot_args: RobotArgs = None,
    tool: Annotated[str | None, typer.Option(help="The link that must reach the target.")] = None,
    home: Annotated[
        str | None, typer.Option(metavar="Q1,Q2,...", help="Joints with the tool in the box, tilted as it shall stay.")
    ] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,Z,X,Y,Z", help="The targets' least and greatest corner, in metres.")
    ] = None,
    table: Annotated[float | None, typer.Option(help="The table's z in the base frame. [default: 0]")] = None,
    tolerance: Annotated[float | None, typer.Option(help="In metres. [default: 0.015]")] = None,
    seed: Annotated[int, typer.Option(min=0, help="For a new memory.")] = 0,
) -> None:
    """Learn to reach any point of a workspace. This is for `armsight serve --reach`, and it goes on if cut off."""
    from armsight.servo.reach.learners import DEFAULT_EPISODES
    from armsight.workflows.servo import learn_reach as workflow

    workspace = workflow.describe_workspace(
        robot, tool, _numbers(home), _numbers(box), table, tolerance, xacro_arguments(robot_args)
    )
    with progress_bars() as progress:
        learned = workflow.learn_reach(memory, workspace, learner, episodes or DEFAULT_EPISODES, seed, progress)
    trials = learned.trials
    print(f"{memory}: {learner} has had {learned.episodes} episodes, {learned.episodes_before} of them before.")
    print(
        f"It reaches {trials.reached.sum()} of {len(trials.reached)} new targets within "
        f"{1000 * learned.workspace.tolerance:g} mm, in {trials.steps.mean():.1f} steps on average."
    )


@app.command()
def pick(
    out: Annotated[Path, typer.Option(help="The folder for pick.mp4 and pick.json.")] = Path("armsight-pick"),
    approach: Annotated[str, typer.Option(help="handoff, or reach for the learned reach.")] = "handoff",
    controller: Annotated[str, typer.Option(help="The servo: ibvs, pbvs or uncalibrated, for instance.")] = "ibvs",
    label: Annotated[Path | None, typer.Option(help="A picture to print on the block's top.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the block's place and the arm's start.")] = 0,
    replace: Annotated[bool, typer.Option("--replace", help="Replace an earlier pick in that folder.")] = False,
) -> None:
    """Pick up a block in the simulated cell, and film it."""
    from armsight.workflows.pick_video import film_pick

    with progress_bars() as progress:
        report = film_pick(out, seed, approach, controller, label=label, replace=replace, progress=progress)
    if not report["succeeded"]:
        raise ArmsightError(f"The pick failed: {report['failure'].rstrip('.')}. {out / 'pick.mp4'} shows it.")
    print(
        f"The servo settled {report['settled_mm']:.2f} mm and {report['settled_deg']:.2f} degrees from its goal, and "
        f"the block was lifted {report['lifted_mm']:.0f} mm after {report['duration_s']:.1f} s. See {out / 'pick.mp4'}."
    )


def _numbers(text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        return [float(word) for word in text.strip("[]() ").replace(",", " ").split()]
    except ValueError:
        raise typer.BadParameter(f"{text!r} is no list of numbers. Write it like 0,0.5,-1.2.") from None
