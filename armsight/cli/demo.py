"""`armsight demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from armsight.cli.console import progress_with_compiling
from armsight.cli.flags import Weights

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to make.")] = Path("armsight-demo"),
    weights: Weights = None,
    replace: Annotated[bool, Option("--replace", help="Replace the demo at --out.")] = False,
) -> None:
    """Try Armsight on a simulated arm.

    It films the arm, teaches a station, watches a new episode, and audits a small data set.
    """
    from armsight.workflows.demo import run_demo

    print("The demo's footage is simulated: Armsight draws a built-in seven-link arm at work.", flush=True)
    with progress_with_compiling() as progress:
        result = run_demo(out, weights=weights, replace=replace, progress=progress)
    print(result)
    print(f"The station, the run and its annotated video are in {out}. The audit's report is {result.audit.report}.")
    print(f"To replay the run in 3D: armsight view {shlex.quote(str(out / 'run'))}")
