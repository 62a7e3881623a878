"""Joints that another program sends as lines of JSON or CSV, stamped on this computer's clock."""

import json
import math
import re
import threading
import time
from array import array
from dataclasses import replace
from typing import IO, Any

import numpy as np

from armsight.errors import ArmsightError
from armsight.recordings.joint_log.formats.csv_file import TIME_NAMES, is_ros2_echo, ros2_reading
from armsight.recordings.joint_log.raw_log import RawLog, Reading, Readings
from armsight.recordings.text.tables import is_number, number
from armsight.recordings.text.units import plain, split_unit
from armsight.values import Array

MAX_LINE_LENGTH = 2**16
SOURCE = "Standard input"
_BURST_PAUSE_S = 0.25
_STEADY_DELAY_S = 0.1
_RECENT_READINGS = 20_000
"""So many lines are enough to relate the sender's clock to ours, and are quick to go through."""


class LineParser:
    """Takes `{"elbow": 0.3}`, `{"name": [...], "position": [...]}`, CSV under a header, and `ros2 topic echo --csv`."""

    def __init__(self) -> None:
        self._header: list[str] = []
        self._has_rows = False

    def parse(self, line: str) -> Reading | None:
        """None for a header or an empty line; ValueError for any other line without joints. No time is NaN."""
        if not (line := line.strip("\ufeff \t\r\n")):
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
    if isinstance(names := message.get("name", message.get("names")), list):
        values |= zip(names, message.get("position", message.get("positions")), strict=True)  # type: ignore[arg-type]
    if isinstance(stamp := message.get("header", message).get("stamp"), dict):
        values["time"] = stamp["sec"] + 1e-9 * stamp["nanosec"]
    return _from_names({str(name): math.nan if value is None else float(value) for name, value in values.items()})


def _from_names(values: dict[str, float]) -> Reading:
    clock = next((name for name in values if plain(split_unit(name)[0]) in TIME_NAMES), "")
    stamp = values.pop(clock, math.nan)
    if not values:
        raise ValueError("no joints")
    return stamp, list(values), list(values.values())


class JointStream:
    """Reads on a thread of its own from the moment that it is made, so that no line waits to be stamped."""

    def __init__(self, lines: IO[str]) -> None:
        self.count = 0
        self.skipped = 0
        self.last_skipped = ""
        self.last_arrival = -math.inf
        self.ended = False
        self._readings = Readings(SOURCE)
        self._sent = array("d")
        self._arrived = array("d")
        self._news = Readings(SOURCE)
        self._news_start = 0
        self._extremes: dict[str, tuple[float, float]] = {}
        self._latest: dict[str, float] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self._read, args=(lines,), name="joints", daemon=True).start()

    def _read(self, lines: IO[str]) -> None:
        parser = LineParser()
        try:
            while line := lines.readline(MAX_LINE_LENGTH):
                try:
                    if not line.endswith("\n") and not line.startswith("{"):
                        raise ValueError("its last number may be cut off")
                    if reading := parser.parse(line):
                        self._add(time.monotonic(), *reading)
                except (ValueError, ArmsightError):
                    self.skipped = self.skipped + 1
                    self.last_skipped = line.strip()[:80]
        finally:
            self.ended = True

    def _add(self, arrival: float, sent: float, names: Any, positions: Any) -> None:
        with self._lock:
            self._readings.add(arrival, names, positions)
            self._news.add(arrival, names, positions)
            self._sent.append(sent)
            self._arrived.append(arrival)
            for name, position in zip(names, positions, strict=True):
                if math.isfinite(position):
                    low, high = self._extremes.get(name, (position, position))
                    self._extremes[name] = min(low, position), max(high, position)
                    self._latest[name] = position
            self.count = self.count + 1
            self.last_arrival = arrival

    def restart_tally(self) -> None:
        """`count` and `extremes` start again from now."""
        with self._lock:
            self.count, self._extremes = 0, {name: (position, position) for name, position in self._latest.items()}

    def extremes(self) -> RawLog:
        """Two rows: the least and the greatest of each name so far."""
        with self._lock:
            columns = {name: np.array(ends) for name, ends in self._extremes.items()}
        return RawLog(SOURCE, None, columns, carries_more=True)

    def cannot_be_timed(self, since: float) -> bool:
        """Whether the lines since then came in bursts, as from a program that does not flush, with no time in them."""
        with self._lock:
            sent = np.array(self._sent)
            arrived = np.array(self._arrived)
        return not np.isfinite(sent).all() and _come_in_bursts(arrived[arrived > since])

    def news(self) -> RawLog:
        """The readings since the last call, under every name that was ever heard, timed as well as they can be yet."""
        with self._lock:
            log = self._news.log()
            count = len(self._sent) - self._news_start
            sent = np.array(self._sent[-count - _RECENT_READINGS :])
            arrived = np.array(self._arrived[-count - _RECENT_READINGS :])
            unheard = {name: np.full(count, math.nan) for name in self._latest}
            self._news = Readings(SOURCE)
            self._news_start = len(self._sent)
        stamps = undelayed(sent, arrived)[len(sent) - count :]
        return replace(log, stamps=stamps, columns=unheard | log.columns, own_clock=False)

    def log(self) -> RawLog:
        """All readings so far, with times on `time.monotonic()`."""
        with self._lock:
            log = self._readings.log()
            sent = np.array(self._sent)
            arrived = np.array(self._arrived)
        return replace(log, stamps=undelayed(sent, arrived), own_clock=False)


def _come_in_bursts(arrived: Array) -> bool:
    steps = np.diff(arrived)
    pauses = steps[steps > _BURST_PAUSE_S]
    return len(pauses) > 1 and len(steps) > 15 * len(pauses) and pauses.sum() > 0.8 * steps.sum()


def undelayed(sent: Array, arrived: Array) -> Array:
    """The times at which lines would have arrived with the least delay, where the sender's own stamps tell them.

    A line can be late but never early, so the sender's clock, in any unit and at any rate, maps to ours by the straight
    line that lies under all points (sent, arrived) and nearest to them: the edge of their lower hull at the mean.
    """
    if not np.isfinite(sent).all() or not np.ptp(sent) > 0 or np.diff(sent).min() < -0.05 * np.ptp(sent):
        return arrived
    x = (sent - sent.min()) / np.ptp(sent)
    y = arrived - arrived[0]
    early = np.flatnonzero(x <= x.mean())
    late = np.flatnonzero(x > x.mean())
    left = early[0]
    right = late[-1]
    slope = 0.0
    for _ in range(100):  # Each end in turn becomes the tangent point from the other, which settles in a few rounds.
        right = late[((y[late] - y[left]) / (x[late] - x[left])).argmin()]
        slopes = (y[right] - y[early]) / (x[right] - x[early])
        if slopes.max() == slope:
            break
        left = early[slopes.argmax()]
        slope = slopes.max()
    fitted = arrived[left] + slope * (x - x[left])
    is_steady = np.quantile(arrived - fitted, 0.5) < _STEADY_DELAY_S  # A simulation's clock may keep no even pace.
    return fitted if is_steady or _come_in_bursts(arrived) else arrived
