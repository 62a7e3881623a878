"""Parse the lines in which another program sends its joints."""

import json
import math
import re
from typing import Any

from armsight.recordings.joint_log.formats.csv_file import TIME_NAMES, is_ros2_echo, ros2_reading
from armsight.recordings.joint_log.raw_log import Reading
from armsight.recordings.text.tables import is_number, number
from armsight.recordings.text.units import plain, split_unit


class LineParser:
    """Takes `{"elbow": 0.3}`, `{"name": [...], "position": [...]}`, CSV under a header, and `ros2 topic echo --csv`."""

    def __init__(self) -> None:
        self._header: list[str] = []
        self._has_rows = False

    def parse(self, line: str) -> Reading | None:
        """Parse one line. Its time is NaN if it has none. A header or an empty line gives None.

        Raises:
            ValueError: The line is something else, and has no joints.
        """
        line = line.strip("\ufeff \t\r\n")
        if not line:
            return None
        if line.startswith("{"):
            try:
                return _from_json(json.loads(line))
            except (TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
                raise ValueError(line) from error
        separator = next((mark for mark in "\t;," if mark in line), r"\s+")
        cells = [cell.strip('" ') for cell in re.split(separator, line.lstrip("# "))]
        if is_ros2_echo(cells) and not self._has_rows:
            try:
                return ros2_reading(cells)
            except IndexError as error:
                raise ValueError(line) from error
        if not any(map(is_number, cells)) and (not self._has_rows or cells == self._header):
            self._header = cells
            return None
        reading = _from_names(dict(zip(self._header, map(number, cells), strict=True)))
        self._has_rows = True
        return reading


def _from_json(message: dict[str, Any]) -> Reading:
    values = {key: value for key, value in message.items() if isinstance(value, int | float)}
    if isinstance(message.get("joints"), dict):
        values |= message["joints"]
    names = message.get("name", message.get("names"))
    if isinstance(names, list):
        positions: Any = message.get("position", message.get("positions"))
        values |= zip(names, positions, strict=True)
    stamp = message.get("header", message).get("stamp")
    if isinstance(stamp, dict):
        values["time"] = stamp["sec"] + 1e-9 * stamp["nanosec"]
    return _from_names({str(name): math.nan if value is None else float(value) for name, value in values.items()})


def _from_names(values: dict[str, float]) -> Reading:
    clock = next((name for name in values if plain(split_unit(name)[0]) in TIME_NAMES), "")
    stamp = values.pop(clock, math.nan)
    if not values:
        raise ValueError("no joints")
    return stamp, list(values), list(values.values())
