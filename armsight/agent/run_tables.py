"""The text files of a run, written as the frames come."""

import csv
import json
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import asdict
from typing import BinaryIO, TextIO

from armsight.geometry.arm import Arm
from armsight.recordings.tables import as_text
from armsight.values import PREDICATE_LAG_S, UNKNOWN, Fault, Interpretation, Movement


class SpanLines:
    """A JSON line for each span, in order of first mention. Open spans are on disk too, and rewritten when they end."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._final_bytes = file, 0
        self._unsettled: dict[float, Movement | Fault] = {}

    def tell(self, key: float, span: Movement | Fault) -> None:
        self._unsettled[key] = span
        self._file.seek(self._final_bytes)
        final = True
        for its_key, each in list(self._unsettled.items()):
            self._file.write(_json_line(each))
            if final := final and each.end is not None:
                self._final_bytes = self._file.tell()
                del self._unsettled[its_key]
        self._file.truncate()
        self._file.flush()


class PostureTable:
    """A row for each frame. It waits until the movement that it belongs to is settled."""

    def __init__(self, file: TextIO, arm: Arm) -> None:
        self._file, self._arm = file, arm
        self._csv = csv.writer(file)
        self._waiting: deque[tuple[float, str, list[str]]] = deque()
        self._movements: deque[Movement] = deque()
        numbers = [*arm.joint_names, "tool_x", "tool_y", "tool_z", *(f"{name}_sd" for name in arm.joint_names)]
        self._blanks = [""] * len(numbers)
        self._csv.writerow(map(as_text, ["time", "status", "predicate", *numbers, "unchecked", "reason"]))

    def add(self, seen: Interpretation) -> None:
        cells = self._blanks
        if seen.status == "tracking" and seen.posture is not None:
            tool = self._arm.tool_pose(seen.posture.joints)[:3, 3]
            numbers = seen.posture.joints.tolist() + tool.tolist() + seen.posture.deviations.tolist()
            cells = [f"{number:.6f}" for number in numbers]
        notes = [as_text(" ".join(seen.unchecked)), as_text(seen.reason)]
        self._waiting.append((seen.time, seen.status, cells + notes))
        self.settle(seen.movements, max(seen.settled_until, seen.time - 2 * PREDICATE_LAG_S))

    def settle(self, movements: Iterable[Movement], until: float) -> None:
        known = self._movements
        for movement in movements:
            if known and known[-1].start == movement.start:
                known.pop()
            known.append(movement)
        while self._waiting and self._waiting[0][0] < until:
            time, status, cells = self._waiting.popleft()
            while len(known) > 1 and known[1].start <= time:
                known.popleft()
            inside = known and known[0].start <= time and (known[0].end is None or time <= known[0].end)
            word = known[0].predicate if inside and status == "tracking" else UNKNOWN
            self._csv.writerow([f"{time:.6f}", status, as_text(word), *cells])
        self._file.flush()


def _json_line(span: Movement | Fault) -> bytes:
    fields = asdict(span)
    for name in fields.keys() & {"start", "raised", "end", "confidence", "size"}:
        known = fields[name] is not None and math.isfinite(fields[name])
        fields[name] = round(float(fields[name]), 6) if known else None
    return json.dumps(fields, ensure_ascii=False, default=int).encode() + b"\n"
