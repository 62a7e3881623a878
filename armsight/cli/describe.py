"""`armsight describe`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import armsight
from armsight.cli import flags
from armsight.cli.console import progress_with_compiling

app = typer.Typer()


@app.command()
def describe(
    links: Annotated[Path, Argument(help="A CSV file with time, LINK.x and LINK.y in pixels, like a run's links.csv.")],
    station: flags.StationFolder,
    out: Annotated[Path, Option(metavar="RUN", help="The folder to make.")],
    forecast: flags.ForecastSeconds = None,
    replace: Annotated[bool, Option("--replace", help="Replace the run at --out, once the new one is made.")] = False,
) -> None:
    """Find postures and movements from 2D links, with no video."""
    with progress_with_compiling() as progress:
        run = armsight.describe(links, station=station, out=out, forecast=forecast, replace=replace, progress=progress)
    print(run.summary(), f"The run is {out}.", sep="\n")
