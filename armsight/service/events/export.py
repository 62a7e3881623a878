"""Events as rows for people and spreadsheets, and times as people type them."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import Any, TextIO

from armsight.errors import ArmsightError
from armsight.recordings.text.tables import as_text
from armsight.service.records import FaultEvent, PredicateEvent, Reading

MOVEMENT_COLUMNS = ("sequence", "predicate", "phase", "start", "end", "duration", "confidence", "novelty", "holding")
FAULT_COLUMNS = (
    *("sequence", "id", "kind", "nature", "joints", "phase"),
    *("start", "raised", "end", "duration", "size", "unit", "message", "camera"),
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_time(text: str | None, now: datetime | None = None) -> float | None:
    """Read ISO 8601, a time of today, `now`, `today`, `yesterday`, or a span ago such as `15m`, as Unix seconds."""
    if text is None:
        return None
    now = now or datetime.now()
    word = text.strip().lower()
    midnight = datetime.combine(now.date(), time())
    named = {"now": now, "today": midnight, "yesterday": midnight - timedelta(days=1)}
    if word in named:
        return named[word].timestamp()
    ago = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([smhd])", word)
    if ago:
        return now.timestamp() - float(ago[1]) * _SECONDS[ago[2]]
    iso = re.sub(r"^(?=[0-9]:)|(?<= )(?=[0-9]:)", "0", word.upper())  # ISO 8601 wants 09:30 for 9:30.
    try:
        if re.match("[0-9]{2}:", iso):
            return datetime.combine(now.date(), time.fromisoformat(iso)).timestamp()
        date.fromisoformat(iso[:10])
        return datetime.fromisoformat(iso).timestamp()
    except ValueError:
        raise ArmsightError(
            f"{text!r} is no time. Write 14:03, 2026-03-01, '2026-03-01 14:03', today, or 15m for 15 minutes ago."
        ) from None


def _local_time(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds).astimezone().isoformat("T", "milliseconds")


def row(event: PredicateEvent | FaultEvent) -> dict[str, Any]:
    """Give an event as a row of named cells. Times are ISO 8601 with the local offset; durations are seconds."""
    span = event.fault if isinstance(event, FaultEvent) else event.movement
    columns = FAULT_COLUMNS if isinstance(event, FaultEvent) else MOVEMENT_COLUMNS
    cells = {name: _none_unless_finite(value) for name, value in vars(span).items()}
    cells |= {name: _local_time(cells.get(name)) for name in ("start", "raised", "end")}
    duration = None if span.end is None else round(span.end - span.start, 3)
    cells |= {"sequence": event.sequence, "phase": event.phase, "duration": duration}
    return {name: cells[name] for name in columns}


def sentence(event: PredicateEvent | FaultEvent) -> str:
    """Describe an event in one line: its number, when it began, what it was and how long it lasted."""
    cells = row(event)
    start = cells["start"][: len("2026-03-01T14:03:00.0")].replace("T", " ")
    what = event.fault.message if isinstance(event, FaultEvent) else event.predicate
    courses = {"begun": "begun", "ended": "{duration:.1f} s", "interrupted": "interrupted after {duration:.1f} s"}
    course = courses[event.phase].format(**cells)
    return f"{event.sequence:>6}  {start}  {what}  ({course})"


def posture_row(reading: Reading, faults: Iterable[FaultEvent]) -> dict[str, Any]:
    """Give a reading and the active faults as plain values for JSON."""
    seen = reading.interpretation
    tool = reading.base_from_tool
    deviations = seen.posture.deviations.tolist() if seen.posture else []
    return {
        "status": reading.status,
        "reason": seen.reason,
        "time": None if reading.age is None else _local_time(seen.time),
        "age": reading.age,
        "predicate": seen.predicate,
        "confidence": seen.confidence,
        "joints": reading.joints,
        "deviations": dict(zip(reading.joints, deviations, strict=True)),
        "tool": None if tool is None else tool[:3, 3].tolist(),
        "unchecked": seen.unchecked,
        "faults": [row(fault) for fault in faults],
        "frames": reading.frames,
        "dropped": reading.dropped,
    }


def posture_lines(reading: Reading, faults: Iterable[FaultEvent]) -> Iterator[str]:
    """Describe a reading and the active faults in lines for a terminal."""
    seen = reading.interpretation
    if seen.posture is None or reading.base_from_tool is None:
        yield f"{reading.status}: {seen.reason}"
    else:
        yield f"tracking: {seen.predicate}, seen {reading.age:.2f} s ago. Positions are in radians or metres."
        width = max(map(len, [*reading.joints, "tool"]))
        for index, (name, position) in enumerate(reading.joints.items()):
            encoder = math.nan if seen.encoders is None else seen.encoders[index]
            reported = f"  encoder {encoder:7.4f}" if math.isfinite(encoder) else ""
            unchecked = "  unchecked" if name in seen.unchecked else ""
            yield f"{name:<{width}}  {position:7.4f} +- {seen.posture.deviations[index]:.4f}{reported}{unchecked}"
        yield f"{'tool':<{width}}  " + " ".join(f"{value:7.4f}" for value in reading.base_from_tool[:3, 3])
    yield from (f"fault: {event.fault.message}" for event in faults)
    yield f"{reading.frames} frames interpreted, {reading.dropped} dropped"


def write_json_lines(events: Iterable[PredicateEvent | FaultEvent], file: TextIO) -> None:
    """Write each event as a line of JSON."""
    file.writelines(json.dumps(row(event)) + "\n" for event in events)


def write_csv(events: Iterable[PredicateEvent | FaultEvent], columns: Iterable[str], file: TextIO) -> None:
    """Write events as CSV under the heading `columns`: `MOVEMENT_COLUMNS` or `FAULT_COLUMNS`."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    for event in events:
        writer.writerow(map(_csv_cell, row(event).values()))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, tuple):
        value = " ".join(value)
    return as_text(value) if isinstance(value, str) else value


def _none_unless_finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
