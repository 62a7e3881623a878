"""`armsight view`."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from armsight.cli.console import progress_bars
from armsight.cli.query import Ca, TokenFile
from armsight.errors import ArmsightError

if TYPE_CHECKING:
    from armsight.visualization.feeds.feed import Feed
    from armsight.visualization.feeds.replay import Replay

app = typer.Typer()
SMALLEST = (1024, 600)
LARGEST = (7680, 4320)


@app.command()
def view(
    run: Annotated[Path | None, typer.Argument(help="A folder that `armsight watch` or `audit` wrote.")] = None,
    connect: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Follow a live agent.")] = None,
    screenshot: Annotated[Path | None, typer.Option(metavar="PNG", help="Save the whole window and exit.")] = None,
    time: Annotated[
        float | None,
        typer.Option(
            "--time", "--at", metavar="SECONDS", help="Open here, paused. A screenshot's default: the middle."
        ),
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The window's size. A screenshot's: 1280x720.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="MP4", help="Save the reconstruction beside the camera image, and exit.")
    ] = None,
    video: Annotated[Path | None, typer.Option(help="The run's recording, if it has moved.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Let --export or --screenshot overwrite a file.")] = False,
    token_file: TokenFile = None,
    ca: Ca = None,
) -> None:
    """Show a run, an audit or a live server in a 3D window."""
    if (run is None) == (connect is None):
        raise ArmsightError("Name one thing to view: a run folder, or a live agent with --connect HOST:PORT.")
    if connect and (export or video or time is not None):
        raise ArmsightError("--export, --video and --time are for a run. Leave them out with --connect.")
    for path, suffix in ((screenshot, ".png"), (export, ".mp4")):
        if path and path.suffix.lower() != suffix:
            raise ArmsightError(f"{path} would be written as {suffix[1:].upper()}. Give a name that ends in {suffix}.")
    from armsight.agent.audit_format import HEADER as AUDIT_HEADER
    from armsight.agent.audit_format import RUNS as AUDIT_RUNS
    from armsight.storage import check_output

    outputs = [path for path in (screenshot, export) if path]
    for path in outputs:
        check_output(path, replace)
    window_size = _size(size) if size else None
    feed: Feed
    tour = None
    if run and (run / AUDIT_HEADER).exists():
        if export or video:
            raise ArmsightError(f"--export and --video are for one run. Name one of those in {run / AUDIT_RUNS}.")
        from armsight.visualization.feeds.audit import AuditTour

        tour = AuditTour(run)
        feed = tour.open()
        time = tour.time if time is None else time
    elif run:
        replay = _replay(run, video, time)
        feed = replay
        for path in outputs:
            check_output(path, replace, [video, replay.run.find_source()])
        if export:
            from armsight.workflows.export_video import export_video

            with progress_bars() as progress:
                export_video(replay, export, progress)
            print(f"Saved {export}")
    else:
        feed = _live(str(connect), token_file, ca)

    from armsight.visualization.viewer import launch

    if screenshot:
        if not launch.screenshot(feed, screenshot, time, window_size, tour).opengl:
            print("note: There is no display with OpenGL, so the reconstruction is drawn without it.", file=sys.stderr)
        print(f"Saved {screenshot}")
    elif not export:
        launch.view(feed, time, window_size, tour)


def _replay(run: Path, video: Path | None, time: float | None) -> "Replay":
    from armsight.visualization.feeds.replay import Replay

    replay = Replay(run, video)
    if time is not None and not 0 <= time <= replay.duration + 0.5:
        raise ArmsightError(f"{run} lasts {replay.duration:.2f} s, so it has no --time {time:g}. Choose one within it.")
    for note in filter(None, (replay.notice, replay.no_picture)):
        print(f"note: {note}", file=sys.stderr)
    return replay


def _live(address: str, token_file: Path | None, ca: Path | None) -> "Feed":
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # Or gRPC complains of each probe that is started.
    from armsight.service.address import read_token
    from armsight.service.client import Client
    from armsight.visualization.feeds.live import LiveFeed

    token = read_token(token_file)
    return LiveFeed(address, lambda: Client(address, token, ca, patience=1.5, timeout=10))


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX\N{MULTIPLICATION SIGN},]\s*(\d{1,5})\s*", text)
    width, height = map(int, match.groups()) if match else (0, 0)
    if not (SMALLEST[0] <= width <= LARGEST[0] and SMALLEST[1] <= height <= LARGEST[1]):
        raise ArmsightError(
            f"--size {text!r} is no size from {SMALLEST[0]}x{SMALLEST[1]} to {LARGEST[0]}x{LARGEST[1]}."
        )
    return width, height
