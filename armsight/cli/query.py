"""`armsight posture`, `history`, `follow` and `export`: questions to a running `armsight serve`."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import armsight
from armsight.cli.console import progress_bars
from armsight.errors import ArmsightError

if TYPE_CHECKING:
    from armsight.service.client import Client

app = typer.Typer()

ADDRESS = "127.0.0.1:50051"
NOT_TRACKING = 3
Connect = Annotated[str, typer.Option(metavar="HOST:PORT", envvar="ARMSIGHT_CONNECT", help="The server.")]
Ca = Annotated[Path | None, typer.Option(help="The certificate to trust, as PEM.", show_default="$ARMSIGHT_CA")]
TokenFile = Annotated[Path | None, typer.Option(help="Holds the server's token.", show_default="$ARMSIGHT_TOKEN")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 14:03, '2026-03-01 14:03', today or 15m.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="The end of the range.")]
Predicates = Annotated[list[str] | None, typer.Option("--predicate", help="Only this predicate. May be repeated.")]
Faults = Annotated[bool, typer.Option("--faults", help="Faults, in place of movements.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


class Format(StrEnum):
    """The kinds of file that `export` writes."""

    CSV = "csv"
    JSONL = "jsonl"


@app.command()
def posture(as_json: Json = False, connect: Connect = ADDRESS, ca: Ca = None, token_file: TokenFile = None) -> None:
    """Print what a running agent sees now. The exit status is 3 if the arm is lost or the source stale."""
    from armsight.service.events.export import posture_lines, posture_row

    with _client(connect, ca, token_file) as client:
        reading = client.posture()
        faults = list(client.faults(active=True))
    print(json.dumps(posture_row(reading, faults)) if as_json else "\n".join(posture_lines(reading, faults)))
    raise typer.Exit(0 if reading.status == "tracking" else NOT_TRACKING)


@app.command()
def history(
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Only what went on at this instant.")] = None,
    since: Since = None,
    until: Until = None,
    predicates: Predicates = None,
    faults: Faults = False,
    totals: Annotated[bool, typer.Option("--totals", help="Only how often and how long, for each predicate.")] = False,
    connect: Connect = ADDRESS,
    ca: Ca = None,
    token_file: TokenFile = None,
) -> None:
    """Print what the arm did: today, unless a time is given."""
    from armsight.service.events.export import parse_time, sentence

    _check_faults(faults, predicates or totals)
    if at and (since or until):
        raise ArmsightError("--at asks about one instant. Leave out --since and --until.")
    start = parse_time(at or since)
    end = start if at else parse_time(until)
    if not (at or since or until):
        start = parse_time("today")
    count = 0
    with _client(connect, ca, token_file) as client:
        if totals:
            lines = (
                f"{name}: {total.count} in {total.duration:.1f} s, {total.duration / total.count:.2f} s each"
                for name, total in client.totals(start, end, predicates or ()).items()
            )
        else:
            events: Iterator[Any] = (
                client.faults(start, end) if faults else client.movements(start, end, predicates or ())
            )
            lines = (sentence(event) for event in events)
        for line in lines:
            print(line)
            count += 1
    if not count:
        print("The log has nothing of the kind for that time.", file=sys.stderr)


@app.command()
def follow(
    after: Annotated[
        int | None, typer.Option(min=0, max=2**63, help="Replay from after this sequence number; 0 for the whole log.")
    ] = None,
    predicates: Predicates = None,
    faults: Faults = False,
    as_json: Json = False,
    connect: Connect = ADDRESS,
    ca: Ca = None,
    token_file: TokenFile = None,
) -> None:
    """Print each event as it is logged. It goes on across restarts of the server, until Ctrl-C."""
    from armsight.service.events.export import row, sentence

    _check_faults(faults, predicates)
    with _client(connect, ca, token_file) as client:
        events: Any = client.subscribe_faults(after) if faults else client.subscribe_predicates(after, predicates or ())
        for event in events:
            print(json.dumps(row(event)) if as_json else sentence(event), flush=True)


@app.command()
def export(
    run: Annotated[Path | None, typer.Argument(metavar="[RUN]", help="A run's folder, to export as MCAP.")] = None,
    out: Annotated[Path | None, typer.Option(help="The file to write.", show_default="standard output")] = None,
    form: Annotated[
        Format | None, typer.Option("--format", case_sensitive=False, show_default="by the ending of --out, or csv")
    ] = None,
    log: Annotated[Path | None, typer.Option(help="Read this log file, with no need of a server.")] = None,
    since: Since = None,
    until: Until = None,
    predicates: Predicates = None,
    faults: Faults = False,
    video: Annotated[Path | None, typer.Option(help="The run's recording, if it has moved.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite --out.")] = False,
    connect: Connect = ADDRESS,
    ca: Ca = None,
    token_file: TokenFile = None,
) -> None:
    """Write a run as MCAP, or a server's log as CSV or JSON Lines.

    With RUN, --out gets the video, joints, transforms, predicates and faults as ROS 2 messages, for Foxglove, Rerun
    and `ros2 bag`. Without it, there is a row for each movement or fault in the server's log.
    """
    if run:
        if form or log or since or until or predicates or faults:
            raise ArmsightError("A run is exported whole. Leave out the options that choose from a server's log.")
        _export_run(run, out, video, replace)
        return
    if video or (out and out.suffix.lower() == ".mcap"):
        raise ArmsightError("MCAP is made from a run. Name its folder: armsight export RUN --out run.mcap")
    from armsight.service.events import export as rows
    from armsight.service.events.format import is_part_of_database
    from armsight.service.events.reader import LogReader, Range
    from armsight.storage import check_output, write_atomically
    from armsight.values import DEFAULT_PREDICATES

    _check_faults(faults, predicates)
    if out:
        check_output(out, replace, [log, ca, token_file])
        if is_part_of_database(out):
            raise ArmsightError(f"{out} belongs to a database, so it is never replaced. Choose another --out.")
    if form is None:
        is_json = out is not None and out.suffix.lower() in (".jsonl", ".ndjson", ".json")
        form = Format.JSONL if is_json else Format.CSV
    span = Range(rows.parse_time(since), rows.parse_time(until))
    names = predicates or ()
    file: Any = io.StringIO() if out else sys.stdout
    with ExitStack() as resources:
        events: Iterator[Any]
        if log:
            reader = LogReader(log)
            names = reader.spelled(names, DEFAULT_PREDICATES)
            events = reader.all_faults(span) if faults else reader.all_movements(span, names)
        else:
            client = resources.enter_context(_client(connect, ca, token_file))
            events = client.faults(span.start, span.end) if faults else client.movements(span.start, span.end, names)
        if form == Format.JSONL:
            rows.write_json_lines(events, file)
        else:
            rows.write_csv(events, rows.FAULT_COLUMNS if faults else rows.MOVEMENT_COLUMNS, file)
    if out:
        write_atomically(out, file.getvalue())


def _export_run(run: Path, out: Path | None, video: Path | None, replace: bool) -> None:
    if out is None:
        raise ArmsightError(f"Name the file to write: armsight export {run} --out run.mcap")
    with progress_bars() as progress:
        armsight.export(run, out, video=video, replace=replace, progress=progress)
    print(f"Wrote {out}.")


def _client(address: str, ca: Path | None, token_file: Path | None) -> "Client":
    from armsight.service.address import read_token
    from armsight.service.client import Client

    return Client(address, read_token(token_file), ca)


def _check_faults(faults: bool, about_predicates: object) -> None:
    if faults and about_predicates:
        raise ArmsightError("Faults have no predicates and no totals. Leave out --faults, or the other option.")
