"""Describe a table of 2D links, and write its run."""

from pathlib import Path

from armsight.agent.run_reader import Run
from armsight.agent.run_writer import RunWriter
from armsight.agent.station import Station
from armsight.errors import ArmsightError
from armsight.interrupts import deferred_signals
from armsight.recordings.link_table import read_links
from armsight.values import PathLike, Progress, no_progress
from armsight.workflows.arguments import as_path

_LARGEST_SHARE = 2.0
"""Places that all stay below this are shares of the picture, or metres, and no pixels."""


def describe(
    links: PathLike,
    *,
    station: Station | PathLike,
    out: PathLike,
    forecast: float | None = None,
    replace: bool = False,
    progress: Progress = no_progress,
) -> Run:
    """Find the arm's postures and movements from its links' places in the picture, with no video.

    Args:
        links: A CSV file with `time`, and `LINK.x` and `LINK.y` in pixels for any of the links, empty where a link is
            not seen. A link's point is the middle of its bounding box, `Arm.link_centres`. Each run has such a file.
        station: The station that was taught for this arm and camera, or its folder.
        out: The run folder to make.
        forecast: How many seconds ahead to forecast the posture, up to 1.
        replace: Whether a run at `out` may be replaced. It stays until the new one is complete.
        progress: Is told each stage's name, and the share of it that is done.

    Returns:
        The run. The arm is lost in it wherever the links tell too little.

    Raises:
        OutputExistsError: `out` holds another run.
        ArmsightError: The file cannot be read, or the station was taught from photographs or by an older Armsight.
    """
    path = as_path(links)
    if not isinstance(station, Station):
        station = Station.open(as_path(station))
    describer = station.link_agent(forecast=forecast)
    total = _checked_length(path, station)
    writer = RunWriter(as_path(out), station.scene, path, replace=replace, forecast=forecast)
    with deferred_signals() as signals, writer:
        for count, moment in enumerate(read_links(path, station.arm, station.scene.cameras), 1):
            if signals:
                writer.cut_off(describer.finish())
                break
            writer.add(describer.interpret(moment.links, moment.time))
            progress("Describing", count / total)
        else:
            writer.finish(describer.finish())
    return Run(as_path(out))


def _checked_length(path: Path, station: Station) -> int:
    """Count the moments. Reading them all first finds a wrong line before anything is written."""
    largest = [
        max((abs(value) for link in moment.links for value in link.centre_px), default=0.0)
        for moment in read_links(path, station.arm, station.scene.cameras)
    ]
    if not largest:
        raise ArmsightError(f"{path} has a header but no rows. Give it a row for each frame.")
    if 0 < max(largest) < _LARGEST_SHARE:
        raise ArmsightError(
            f"No place in {path} is above {max(largest):g}. Give pixels of the station's picture, which is "
            f"{station.camera.width}x{station.camera.height}."
        )
    return len(largest)
