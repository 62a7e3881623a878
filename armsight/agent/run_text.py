"""The text files of a run: a CSV row for each frame, and a JSON line for each movement and fault."""

import csv
import json
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, BinaryIO, TextIO

import numpy as np

from armsight.agent.run_format import RunHeader
from armsight.geometry.arm import Arm
from armsight.recordings.text.tables import as_text
from armsight.values import PREDICATE_LAG_S, UNKNOWN, Fault, Forecast, Interpretation, Movement, Posture

DECIMALS = 6
"""Times are written to the microsecond, and lengths to the micrometre."""
_as_decimal = f"{{:.{DECIMALS}f}}".format
_ROUNDING_S = 10.0**-DECIMALS
FORECAST_COLUMNS = ("forecast_x", "forecast_y", "forecast_z", "forecast_sd", "forecast_predicate")
_LONGEST_WAIT_S = 2 * PREDICATE_LAG_S
"""A row is written by then even if its movement is not final, so that a killed watch loses little."""


class SpanLines:
    """Writes a JSON line for each movement or fault. One that is still open is rewritten when it changes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._final_bytes = 0
        self._changeable: dict[float, Movement | Fault] = {}

    def write(self, key: float, span: Movement | Fault) -> None:
        """Add a span, or replace the one that has the same key."""
        self._changeable[key] = span
        self._file.seek(self._final_bytes)
        all_have_ended = True
        for its_key, each in list(self._changeable.items()):
            self._file.write(_json_line(each))
            all_have_ended &= each.end is not None
            if all_have_ended:
                self._final_bytes = self._file.tell()
                del self._changeable[its_key]
        self._file.truncate()
        self._file.flush()


class PostureRows:
    """Writes a CSV row for each frame, once the movement that holds the frame is final."""

    def __init__(self, file: TextIO, arm: Arm, header: RunHeader) -> None:
        self._file = file
        self._arm = arm
        self._csv = csv.writer(file)
        self._waiting: deque[tuple[float, str, list[str]]] = deque()
        self._movements: deque[Movement] = deque()
        numbers = posture_columns(arm)
        self._blanks = [""] * len(numbers)
        self._ahead = () if header.forecast is None else FORECAST_COLUMNS
        self._csv.writerow(map(as_text, ["time", "status", "predicate", *numbers, "unchecked", "reason", *self._ahead]))

    def add(self, interpretations: Iterable[Interpretation]) -> None:
        """Queue a row for each frame, and write the earlier rows that these make final."""
        for seen in interpretations:
            self._waiting.append((seen.time, seen.status, self._cells(seen)))
            self._write(seen.movements, max(seen.settled_until, seen.time - _LONGEST_WAIT_S))
        self._file.flush()

    def finish(self, movements: Iterable[Movement]) -> None:
        """Take the last movements, and write all rows."""
        self._write(movements, math.inf)
        self._file.flush()

    def _cells(self, seen: Interpretation) -> list[str]:
        cells = self._blanks
        if seen.status == "tracking" and seen.posture is not None:
            tool = self._arm.tool_point(seen.posture.joints)
            numbers = seen.posture.joints.tolist() + tool.tolist() + seen.posture.deviations.tolist()
            cells = list(map(_as_decimal, numbers))
        return [*cells, as_text(" ".join(seen.unchecked)), as_text(seen.reason), *self._forecast_cells(seen.forecast)]

    def _write(self, movements: Iterable[Movement], until: float) -> None:
        """Take newly reported movements, and write the rows before the time `until`."""
        for movement in movements:
            if self._movements and self._movements[-1].start == movement.start:
                self._movements.pop()
            self._movements.append(movement)
        while self._waiting and self._waiting[0][0] + _ROUNDING_S < until:
            time, status, cells = self._waiting.popleft()
            predicate = pop_predicate_at(self._movements, time) if status == "tracking" else UNKNOWN
            self._csv.writerow([_as_decimal(time), status, as_text(predicate), *cells])

    def _forecast_cells(self, forecast: Forecast | None) -> list[str]:
        if forecast is None or not self._ahead:
            return [""] * len(self._ahead)
        numbers = forecast_numbers(self._arm, forecast.posture)
        return [*map(_as_decimal, numbers), as_text(forecast.predicate)]


def forecast_numbers(arm: Arm, posture: Posture) -> list[float]:
    """Return the tool's place in a forecast posture, and the root mean square of its error."""
    poses = arm.link_poses(posture.joints)
    tool = (poses[arm.tool_link] @ arm.link_from_tool)[:3, 3]
    (jacobian,) = arm.point_jacobians(poses, np.array([arm.tool_link]), np.array([tool]))
    return [*tool.tolist(), math.sqrt(np.trace(jacobian @ posture.covariance @ jacobian.T))]


def posture_columns(arm: Arm) -> list[str]:
    """Name the columns for the joints, the tool point and the joints' standard deviations."""
    return [*arm.joint_names, "tool_x", "tool_y", "tool_z", *(f"{name}_sd" for name in arm.joint_names)]


def pop_predicate_at(movements: deque[Movement], time: float) -> str:
    """Name the movement that holds a time, and drop the movements before it. Times must be asked for in order."""
    while len(movements) > 1 and movements[1].start <= time + _ROUNDING_S:
        movements.popleft()
    if not movements:
        return UNKNOWN
    movement = movements[0]
    has_ended = movement.end is not None and movement.end < time - _ROUNDING_S
    return UNKNOWN if time + _ROUNDING_S < movement.start or has_ended else movement.predicate


def parse_movement(line: dict[str, Any]) -> Movement:
    """Read a line of predicates.jsonl."""
    novelty = line.get("novelty")
    return Movement(
        predicate=str(line["predicate"]),
        start=float(line["start"]),
        end=_end(line),
        confidence=float(line["confidence"] or 0),
        novelty=None if novelty is None else float(novelty),
        holding=line.get("holding", "unknown"),
    )


def parse_fault(line: dict[str, Any]) -> Fault:
    """Read a line of faults.jsonl."""
    return Fault(
        id=int(line["id"]),
        kind=str(line["kind"]),
        nature=str(line["nature"]),
        joints=tuple(map(str, line["joints"])),
        start=float(line["start"]),
        raised=float(line["raised"]),
        end=_end(line),
        size=math.nan if line["size"] is None else float(line["size"]),
        unit=str(line["unit"]),
        message=str(line["message"]),
        camera=str(line.get("camera", "")),
    )


def _end(line: dict[str, Any]) -> float | None:
    return None if line["end"] is None else float(line["end"])


def _json_line(span: Movement | Fault) -> bytes:
    fields = asdict(span)
    if not fields.get("camera"):
        fields.pop("camera", None)
    for name in fields.keys() & {"start", "raised", "end", "confidence", "novelty", "size"}:
        is_known = fields[name] is not None and math.isfinite(fields[name])
        fields[name] = round(float(fields[name]), DECIMALS) if is_known else None
    return json.dumps(fields, ensure_ascii=False, default=int).encode() + b"\n"
