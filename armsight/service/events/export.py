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

MOVEMENT_COLUMNS = ("sequence", "predicate", "phase", "start", "end", "duration", "confidence")
FAULT_COLUMNS = (
    *("sequence", "id", "kind", "nature", "joints", "phase"),
    *("start", "raised", "end", "duration", "size", "unit", "message"),
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_time(text: str | None, now: datetime | None = None) -> float | None:
    """Unix seconds of ISO 8601, a time of today, `now`, `today`, `yesterday`, or a span ago such as `15m`."""
    if text is None:
        return None
    now, word = now or datetime.now(), text.strip().lower()
    midnight = datetime.combine(now.date(), time())
    if named := {"now": now, "today": midnight, "yesterday": midnight - timedelta(days=1)}.get(word):
        return named.timestamp()
    if ago := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([smhd])", word):
        return now.timestamp() - float(ago[1]) * _SECONDS[ago[2]]
    iso = re.sub(r"^(?=[0-9]:)|(?<= )(?=[0-9]:)", "0", word.upper())
    try:
        if re.match("[0-9]{2}:", iso):
            return datetime.combine(now.date(), time.fromisoformat(iso)).timestamp()
        date.fromisoformat(iso[:10])
        return datetime.fromisoformat(iso).timestamp()
    except ValueError:
        raise ArmsightError(
            f"{text!r} is no time. Write 14:03, 2026-03-01, '2026-03-01 14:03', today, or 15m for 15 minutes ago."
        ) from None


def local_time(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds).astimezone().isoformat("T", "milliseconds")


def row(event: PredicateEvent | FaultEvent) -> dict[str, Any]:
    """Times are ISO 8601 with the local offset, and the duration is in seconds."""
    span, columns = (
        (event.fault, FAULT_COLUMNS) if isinstance(event, FaultEvent) else (event.movement, MOVEMENT_COLUMNS)
    )
    cells = {name: None if isinstance(v, float) and not math.isfinite(v) else v for name, v in vars(span).items()}
    cells |= {name: local_time(cells.get(name)) for name in ("start", "raised", "end")}
    duration = None if span.end is None else round(span.end - span.start, 3)
    cells |= {"sequence": event.sequence, "phase": event.phase, "duration": duration}
    return {name: cells[name] for name in columns}


def sentence(event: PredicateEvent | FaultEvent) -> str:
    cells = row(event)
    course = {"begun": "begun", "ended": "{duration:.1f} s", "interrupted": "interrupted after {duration:.1f} s"}
    what = event.fault.message if isinstance(event, FaultEvent) else event.predicate
    return (
        f"{event.sequence:>6}  {cells['start'][:21].replace('T', ' ')}  {what}  ({course[event.phase].format(**cells)})"
    )


def posture_row(reading: Reading, faults: Iterable[FaultEvent]) -> dict[str, Any]:
    seen, tool = reading.interpretation, reading.base_from_tool
    deviations = seen.posture.deviations.tolist() if seen.posture else []
    return {
        "status": reading.status,
        "reason": seen.reason,
        "time": None if reading.age is None else local_time(seen.time),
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
    file.writelines(json.dumps(row(event)) + "\n" for event in events)


def write_csv(events: Iterable[PredicateEvent | FaultEvent], columns: Iterable[str], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    for event in events:
        cells = (" ".join(cell) if isinstance(cell, tuple) else cell for cell in row(event).values())
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
