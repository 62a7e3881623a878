"""Joints that another program sends as lines of JSON or CSV, stamped on this computer's clock."""

import math
import threading
import time
from array import array
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np

from armsight.errors import ArmsightError
from armsight.recordings.joint_log.raw_log import RawLog, Readings
from armsight.recordings.live.line_parser import LineParser
from armsight.values import Array

MAX_LINE_LENGTH = 2**16
_LINE_FORMS = 'Send a line for each reading: JSON such as {"joint1": 0.3}, or CSV under a header of joint names.'
_BURST_PAUSE_S = 0.25
_LINES_IN_A_BURST = 15
_PAUSED_SHARE = 0.8
"""A program that does not flush its output sends many lines at once, and nothing for most of the time."""
_STEADY_DELAY_S = 0.1
"""The sender's clock keeps an even pace if half of its lines come within this of their least delay."""
_LARGEST_STEP_BACK = 0.05
"""Stamps that go back by more than this share of their span have started again, and are not used."""
_RECENT_READINGS = 20_000
"""So many lines are enough to relate the sender's clock to ours, and are quick to go through."""


class JointStream:
    """The joints that come through a pipe, each stamped with its arrival on `time.monotonic()`.

    A thread reads from the moment that this is made, so that no line waits to be stamped. `source` names the pipe in
    messages, and `remedy` says what to do if it brings no joints.
    """

    def __init__(self, lines: IO[str], source: str = "Standard input", remedy: str = _LINE_FORMS) -> None:
        self.source = source
        self.remedy = remedy
        self.count = 0
        self.skipped = 0
        self.last_skipped = ""
        self.last_arrival = -math.inf
        self.ended = False
        self._readings = Readings(self.source)
        self._sent = array("d")
        self._arrived = array("d")
        self._news = Readings(self.source)
        self._news_start = 0
        self._extremes: dict[str, tuple[float, float]] = {}
        self._latest: dict[str, float] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self._read, args=(lines,), name="joints", daemon=True).start()

    def _read(self, lines: IO[str]) -> None:
        parser = LineParser()
        try:
            for line in iter(partial(lines.readline, MAX_LINE_LENGTH), ""):
                try:
                    if not line.endswith("\n") and not line.startswith("{"):
                        raise ValueError("its last number may be cut off")
                    reading = parser.parse(line)
                    if reading:
                        self._add(time.monotonic(), *reading)
                except (ValueError, ArmsightError):
                    self.skipped += 1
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
            self.count += 1
            self.last_arrival = arrival

    def restart_tally(self) -> None:
        """Start `count` and `extremes` again from now."""
        with self._lock:
            self.count = 0
            self._extremes = {name: (position, position) for name, position in self._latest.items()}

    def extremes(self) -> RawLog:
        """Give two rows: the least and the greatest value of each name so far."""
        with self._lock:
            columns = {name: np.array(ends) for name, ends in self._extremes.items()}
        return RawLog(self.source, None, columns, carries_more=True)

    def cannot_be_timed(self, since: float) -> bool:
        """Tell whether the lines since then came in bursts, and have no times of their own."""
        with self._lock:
            sent = np.array(self._sent)
            arrived = np.array(self._arrived)
        return not np.isfinite(sent).all() and _come_in_bursts(arrived[arrived > since])

    def news(self) -> RawLog:
        """Take the readings since the last call, under every name heard so far, timed as well as can be yet."""
        with self._lock:
            log = self._news.log()
            count = len(self._sent) - self._news_start
            sent = np.array(self._sent[-count - _RECENT_READINGS :])
            arrived = np.array(self._arrived[-count - _RECENT_READINGS :])
            unheard = {name: np.full(count, math.nan) for name in self._latest}
            self._news = Readings(self.source)
            self._news_start = len(self._sent)
        stamps = undelayed(sent, arrived)[len(sent) - count :]
        return replace(log, stamps=stamps, columns=unheard | log.columns, own_clock=False)

    def log(self) -> RawLog:
        """Give all readings so far, with times on `time.monotonic()`."""
        with self._lock:
            log = self._readings.log()
            sent = np.array(self._sent)
            arrived = np.array(self._arrived)
        return replace(log, stamps=undelayed(sent, arrived), own_clock=False)


def _come_in_bursts(arrived: Array) -> bool:
    steps = np.diff(arrived)
    pauses = steps[steps > _BURST_PAUSE_S]
    return (
        len(pauses) > 1 and len(steps) > _LINES_IN_A_BURST * len(pauses) and pauses.sum() > _PAUSED_SHARE * steps.sum()
    )


def undelayed(sent: Array, arrived: Array) -> Array:
    """Find when lines would have arrived with the least delay, where the sender's own stamps tell them.

    A line can be late but never early, so the sender's clock, in any unit and at any rate, maps to ours by the straight
    line that lies under all points (sent, arrived) and nearest to them: the edge of their lower hull at the mean.
    """
    if not np.isfinite(sent).all() or not np.ptp(sent) > 0 or np.diff(sent).min() < -_LARGEST_STEP_BACK * np.ptp(sent):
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
