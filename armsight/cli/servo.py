"""`armsight servo`: describe a cell, train its networks, and measure the papers' claims."""

from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from armsight.cli.console import progress_bars

app = typer.Typer(help="Visual servoing: cells, training and studies.", no_args_is_help=True, rich_markup_mode=None)
train = typer.Typer(help="Train a network for your own cell.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(train, name="train")

ModelFile = Annotated[Path, typer.Option(help="The file to write, for `armsight serve`.")]
CellFile = Annotated[Path | None, typer.Option(help="A cell's description. Without --samples, they are simulated.")]
SampleFile = Annotated[Path | None, typer.Option(help="Recorded samples, as CSV.")]
Units = Annotated[int, typer.Option(help="Hidden units.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds all random numbers.")]
Replace = Annotated[bool, typer.Option("--replace", help="Replace what an earlier call wrote there.")]


class Study(StrEnum):
    """The studies, each named as its module."""

    handoff = "handoff"
    neural = "neural"
    uncalibrated = "uncalibrated"
    reach = "reach"


@app.command()
def study(
    name: Study,
    out: Annotated[Path, typer.Option(help="The folder for summary.json, report.md and the figures.")],
    seed: Seed = 0,
    replace: Replace = False,
) -> None:
    """Measure a paper's tables and figures afresh, in a simulated cell."""
    from armsight.storage import new_folder

    with new_folder(out, "summary.json", replace) as draft, progress_bars() as progress:
        summary = import_module(f"armsight.workflows.servo.studies.{name}").run(draft, seed, progress)
    for key, value in summary.items():
        if isinstance(value, int | float | str):
            print(f"{key}: {value:.6g}" if isinstance(value, float) else f"{key}: {value}")
    print(f"The tables and figures are in {out}.")


@app.command()
def cell(out: Annotated[Path, typer.Option(help="The folder to write.")], replace: Replace = False) -> None:
    """Write the built-in cell's description, to be edited into your own."""
    from armsight.servo.cell_file import write_example

    print(f"Edit {write_example(out, replace)}, and give it to `armsight servo train` or `armsight serve` as --cell.")


@app.command()
def goal(
    cell: Annotated[Path, typer.Option(help="The cell's description, to which the goal is added.")],
    picture: Annotated[Path | None, typer.Option(help="The hand camera's picture, with the arm at the goal.")] = None,
    reference: Annotated[Path | None, typer.Option(help="The target's face, square on and cropped.")] = None,
    corners: Annotated[
        str | None, typer.Option(metavar="U1,V1,...,U4,V4", help="Instead, the corners that your own detector sees.")
    ] = None,
    replace: Replace = False,
) -> None:
    """Show a cell its goal, so that it does not rest on the hand camera's calibration."""
    from armsight.workflows.servo.goal import show

    shown = show(cell, corners, picture, reference, replace)
    print(f"{cell} now has the goal {shown.goal_px.tolist()}, about {shown.goal_depth:.3f} m from the target.")
    print("Train a neural controller again, if you have one.")


@train.command()
def handoff(
    out: ModelFile,
    cell: CellFile = None,
    samples: SampleFile = None,
    network: Annotated[str, typer.Option(help="mlp, rbf or elman.")] = "mlp",
    units: Units = 26,
    seed: Seed = 0,
    replace: Replace = False,
) -> None:
    """Train the predictor of a pose from which the hand camera can servo."""
    from armsight.workflows.servo.train import train_handoff

    with progress_bars() as bars:
        report = train_handoff(out, cell, samples, kind=network, units=units, seed=seed, replace=replace, progress=bars)
    print(*report, f"Serve it with `armsight serve --handoff {out}`.", sep="\n")


@train.command()
def neural(
    out: ModelFile,
    cell: CellFile = None,
    samples: SampleFile = None,
    units: Units = 40,
    seed: Seed = 0,
    replace: Replace = False,
) -> None:
    """Train the controller that turns feature errors into joint increments."""
    from armsight.workflows.servo.train import train_neural

    with progress_bars() as bars:
        report = train_neural(out, cell, samples, units=units, seed=seed, replace=replace, progress=bars)
    print(*report, f"Serve it with `armsight serve --neural {out}`.", sep="\n")
