"""A log whose clock runs at another rate than the pictures', so that its delay grows steadily.

A small error of the rate shows as a line through the measured delays. A large one leaves the range of delays before it
can be measured, so the opening of the recording is also tried at other rates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armsight.agent.faults.alignment import LONGEST_S
from armsight.agent.faults.comparison import FITS, FREE, small_parts
from armsight.agent.faults.registry import Entry, Finding, Ledger
from armsight.geometry.arm import Arm
from armsight.values import Array, Posture

APART_S = 0.19
"""Delays that are measured closer together than this say the same."""
FEWEST, KEPT = 12, 256
SHORTEST_S = 4.0
CLEAR_S = 0.25
"""How much the delay must have grown. Backlash and a busy computer make it wander by less."""
LEAST_SLOPE = 0.0005
"""Two good clocks drift apart more slowly than this, which is followed as a delay."""
STRAIGHT = 0.08
"""The most that the delays may usually miss their line, as a share of its rise. A step misses by about twice this."""
OFF_THE_LINE_S = 0.25
MENDED = 15
"""So many delays in a row that are alike and off the line end the fault."""
REACH_S = 0.8 * LONGEST_S
"""A longer delay that is measured may be one that is longer still."""

OPENING_S, TRIED_EVERY_S = 20.0, 2.0
FACTORS = np.geomspace(1 / 3.2, 3.2, 235)
"""By which the log's times may be stretched, 1% apart."""
GROSS_FACTOR = 1.15
TIMING_DOUBT_S = 0.05
CLEARLY_BETTER = 4.0
"""How many times worse than the best factor any plain delay must fit, and any factor that is far from the best."""


class Line(NamedTuple):
    """The course of a growing delay."""

    start: float
    first_delay: float
    slope: float

    def at(self, times: ArrayLike) -> Array:
        return self.first_delay + self.slope * (np.asarray(times) - self.start)


class RateCheck:
    """Raises one fault for a log at the wrong rate, in place of the delay or the mismatch that it first seems to be."""

    def __init__(self, arm: Arm, ledger: Ledger) -> None:
        self._arm = arm
        self._ledger = ledger
        self._entry: Entry | None = None
        self._line = Line(0.0, 0.0, 0.0)
        self._delays: list[tuple[float, float]] = []
        self._off_the_line: list[tuple[float, float]] = []
        self._opening: list[tuple[float, Array, Array, Array]] = []
        self._tried_at = -np.inf

    @property
    def is_wrong(self) -> bool:
        return self._entry in self._ledger

    def is_in_reach(self, time: float) -> bool:
        """Whether the log is still near enough in time to be compared with the pictures."""
        return not self.is_wrong or bool(abs(self._line.at(time)) < REACH_S)

    def add_delay(self, time: float, delay: float) -> None:
        """Take a delay that was measured well."""
        if abs(delay) > REACH_S:
            return
        if any(pairs and time - pairs[-1][0] < APART_S for pairs in (self._delays, self._off_the_line)):
            return
        if self.is_wrong and (self._line.at(time) - delay) * np.sign(self._line.slope) > OFF_THE_LINE_S:
            self._note_miss(time, delay)
            return
        self._off_the_line = []
        self._delays.append((time, delay))
        if len(self._delays) > KEPT:
            del self._delays[1:-FEWEST:2]
        delays = np.array(self._delays)
        line = _steady_line(delays)
        if not line and self.is_wrong and len(delays) >= FEWEST and abs(delay - self._line.at(time)) > OFF_THE_LINE_S:
            line = Line(
                self._line.start, self._line.first_delay, (delay - self._line.first_delay) / (time - self._line.start)
            )
        if line:
            self._report(line, time)

    def remember(self, time: float, log: Array, posture: Posture) -> None:
        """Take a frame. Now and then, try the recording's opening at rates that are far from the true one."""
        if self._opening and time - self._opening[0][0] > OPENING_S:
            return
        self._opening.append((time, log, posture.joints, posture.covariance))
        start = self._opening[0][0]
        if time - start < SHORTEST_S or time - self._tried_at < TRIED_EVERY_S or len(self._opening) < FEWEST:
            return
        self._tried_at = time
        factor = _best_factor(self._arm, *map(np.array, zip(*self._opening, strict=True)))
        if factor:
            self._report(Line(start, 0.0, 1 - 1 / factor if factor > 1 else factor - 1), time)

    def _note_miss(self, time: float, delay: float) -> None:
        self._off_the_line = [*self._off_the_line[1 - MENDED :], (time, delay)]
        times, delays = np.array(self._off_the_line).T
        if len(delays) == MENDED and np.ptp(delays) < abs(self._line.slope) * np.ptp(times) / 4 + APART_S / 4:
            self._ledger.close(self._entry, times[0])
            self._delays = []
            self._off_the_line = []

    def _report(self, line: Line, time: float) -> None:
        self._line = line
        if self._entry and self.is_wrong:
            self._entry.finding = _finding(line)
        else:
            self._entry = self._ledger.open(_finding(line), line.start, time, explains_since=line.start)


def _finding(line: Line) -> Finding:
    """A log whose times are stretched by a factor lags by 1 - 1 / factor for each of its own seconds."""
    percent = 100 * (1 / (1 - line.slope) - 1) if line.slope > 0 else 100 * line.slope
    amount = f"{abs(percent):.0f}" if abs(percent) >= 10 else f"{abs(percent):.2g}"
    message = (
        f"The joint log is at the wrong rate: it takes {amount}% {'longer' if percent > 0 else 'less time'} "
        "than the pictures for the same movements. Check the unit of its times, and the video's frame rate."
    )
    return Finding("log", "rate", (), percent, "%", message)


def _steady_line(delays: Array) -> Line | None:
    """The line through (time, delay) pairs, if the delay grew clearly, and in each half too, which a step does not."""
    span = delays[-1, 0] - delays[0, 0]
    if len(delays) < FEWEST or span < SHORTEST_S:
        return None
    line = _fit(delays)
    rise = abs(line.slope) * span
    if rise < CLEAR_S or not LEAST_SLOPE < abs(line.slope) < 1 / 2:
        return None
    miss = np.quantile(np.abs(delays[:, 1] - line.at(delays[:, 0])), 0.75)
    slopes = [_fit(half).slope / line.slope for half in np.array_split(delays, 2)]
    return line if miss < STRAIGHT * rise and min(slopes) > 1 / 2 else None


def _fit(delays: Array) -> Line:
    """A line by medians, which a few wild delays do not tilt."""
    times, values = delays.T
    half = len(times) // 2
    slope = float(np.median((values[-half:] - values[:half]) / (times[-half:] - times[:half])))
    return Line(float(times[0]), float(np.median(values - slope * (times - times[0]))), slope)


def _best_factor(arm: Arm, times: Array, logs: Array, postures: Array, covariances: Array) -> float | None:
    """The gross factor that stretches the log's times, if one alone lines it up with the postures."""
    heeded = ~small_parts(arm) & np.isfinite(logs).all(axis=0)
    if not heeded.any():
        return None
    times = times - times[0]
    speeds = np.gradient(postures, times, axis=0) * TIMING_DOUBT_S
    precisions = np.linalg.inv(covariances + speeds[:, None] * speeds[:, :, None] + np.diag(FREE * ~heeded))

    def misfit(log_times: Array) -> float:
        """For each joint, which nine rows of ten stay under if the postures belong to these times of the log."""
        rows = log_times <= times[-1]
        stretched = np.column_stack([np.interp(log_times[rows], times, column) for column in logs.T])
        differences = np.where(heeded, arm.difference(stretched, postures[rows]), 0.0)
        misfits = np.einsum("ri,rij,rj->r", differences, precisions[rows], differences)
        return float(np.sort(misfits)[int(0.9 * len(misfits))] / heeded.sum())

    if misfit(times) < CLEARLY_BETTER * FITS:
        return None
    misfits = np.array([misfit(factor * times) for factor in FACTORS])
    best = FACTORS[misfits.argmin()]
    is_far = np.abs(np.log(FACTORS / best)) > np.log(GROSS_FACTOR)
    if misfits.min() > FITS or abs(np.log(best)) < np.log(GROSS_FACTOR):
        return None
    delayed = [misfit(times + delay) for delay in np.arange(-times[-1], times[-1], 2 * TIMING_DOUBT_S) / 2]
    return float(best) if min(*misfits[is_far], *delayed) > CLEARLY_BETTER * max(misfits.min(), 1) else None
