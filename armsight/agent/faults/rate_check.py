"""Find a log whose clock runs at another rate than the pictures', so that its delay grows steadily.

A small error of the rate shows as a line through the measured delays. A large one leaves the range of delays before it
can be measured, so the opening of the recording is also tried at other rates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armsight.agent.faults.alignment import LONGEST_DELAY_S, LogAligner
from armsight.agent.faults.check import Check, CheckInput
from armsight.agent.faults.comparison import FITS, IGNORED_VARIANCE, small_parts
from armsight.agent.faults.log_hypotheses import LogExcerpt
from armsight.agent.faults.registry import FaultEntry, FaultRegistry, Finding
from armsight.geometry.arm import Arm
from armsight.values import Array, Posture

APART_S = 0.19
"""Delays that are measured closer together than this say the same."""
FEWEST = 12
SHORTEST_S = 4.0
"""A rate is judged on at least `FEWEST` measurements, over at least this long."""
MOST_DELAYS = 256
"""More are thinned out, so that memory stays flat."""
CLEAR_RISE_S = 0.25
"""How much the delay must have grown. Backlash and a busy computer make it wander by less."""
LEAST_SLOPE = 0.0005
"""Two good clocks drift apart more slowly than this, which is followed as a delay."""
STEEPEST_SLOPE = 0.5
"""A delay that grows faster cannot have been followed."""
STRAIGHT = 0.08
"""The most that the delays may usually miss their line, as a share of its rise. A step misses by about twice this."""
_USUAL_MISS_QUANTILE = 0.75
OFF_THE_LINE_S = 0.25
"""A delay this far from the line does not belong to it."""
STEADY_DELAYS = 15
"""So many delays in a row that are alike and off the line end the fault."""
REACH_S = 0.8 * LONGEST_DELAY_S
"""A longer delay that is measured may be one that is longer still."""

OPENING_S = 20.0
TRIED_EVERY_S = 2.0
FACTORS = np.geomspace(1 / 3.2, 3.2, 235)
"""By which the log's times may be stretched, 1% apart. They cover a frame rate that is three times off."""
GROSS_FACTOR = 1.15
"""A factor nearer to 1 is left to the line through the delays."""
TIMING_STD_S = 0.05
"""What the nearest factor may leave of an error in time."""
CLEARLY_BETTER = 4.0
"""How many times worse than the best factor any plain delay must fit, and any factor that is far from the best."""
_MISFIT_QUANTILE = 0.9
"""A factor is judged by its worse rows, because a resting arm fits at any rate."""


class DelayLine(NamedTuple):
    """A delay that grows steadily from the time `start`."""

    start: float
    first_delay: float
    slope: float

    def at(self, times: ArrayLike) -> Array:
        """Compute the delay at these times."""
        return self.first_delay + self.slope * (np.asarray(times) - self.start)


class RateCheck(Check):
    """Raises one fault for a log at the wrong rate, in place of the delay or the mismatch that it first seems to be."""

    def __init__(self, arm: Arm, registry: FaultRegistry, aligner: LogAligner) -> None:
        self._arm = arm
        self._registry = registry
        self._aligner = aligner
        self._entry: FaultEntry | None = None
        self._line = DelayLine(0.0, 0.0, 0.0)
        self._delays: list[tuple[float, float]] = []
        """Pairs of a time and the delay that was measured then."""
        self._off_the_line: list[tuple[float, float]] = []
        self._opening: list[tuple[float, Array, Array, Array]] = []
        self._tried_at = -np.inf

    @property
    def is_wrong(self) -> bool:
        """Whether the fault is open."""
        return self._entry in self._registry

    def is_in_reach(self, time: float) -> bool:
        """Whether the log is still near enough in time to be compared with the pictures."""
        return not self.is_wrong or bool(abs(self._line.at(time)) < REACH_S)

    def observe(self, frame: CheckInput) -> None:
        """Take a frame, and the delay that the aligner measured in it."""
        if frame.posture is not None:
            self._try_opening(frame.time, frame.log, frame.posture)
        measured = self._aligner.measurement
        if measured and measured.is_sure and abs(measured.delay) <= REACH_S:
            self._add_delay(frame.time, measured.delay)

    def _try_opening(self, time: float, log: Array, posture: Posture) -> None:
        start = self._opening[0][0] if self._opening else time
        if time - start > OPENING_S:
            return
        self._opening.append((time, log, posture.joints, posture.covariance))
        if time - start < SHORTEST_S or time - self._tried_at < TRIED_EVERY_S or len(self._opening) < FEWEST:
            return
        self._tried_at = time
        factor = _best_factor(self._arm, LogExcerpt.of(self._opening))
        if factor:
            slope = 1 - 1 / factor if factor > 1 else factor - 1
            self._report(DelayLine(start, 0.0, slope), time)

    def _add_delay(self, time: float, delay: float) -> None:
        last_times = [pairs[-1][0] for pairs in (self._delays, self._off_the_line) if pairs]
        if last_times and time - max(last_times) < APART_S:
            return
        miss = self._line.at(time) - delay
        if self.is_wrong and miss * np.sign(self._line.slope) > OFF_THE_LINE_S:
            self._note_shortfall(time, delay)
            return
        self._off_the_line = []
        self._delays.append((time, delay))
        if len(self._delays) > MOST_DELAYS:
            del self._delays[1:-FEWEST:2]
        line = _steady_line(np.array(self._delays))
        if not line and self.is_wrong and len(self._delays) >= FEWEST and abs(miss) > OFF_THE_LINE_S:
            line = self._line._replace(slope=(delay - self._line.first_delay) / (time - self._line.start))
        if line:
            self._report(line, time)

    def _note_shortfall(self, time: float, delay: float) -> None:
        """Take a delay that has grown less than the line, and end the fault if the delay has stopped growing."""
        self._off_the_line = [*self._off_the_line, (time, delay)][-STEADY_DELAYS:]
        times, delays = np.array(self._off_the_line).T
        expected_rise = abs(self._line.slope) * np.ptp(times)
        if len(delays) == STEADY_DELAYS and np.ptp(delays) < (expected_rise + APART_S) / 4:
            self._registry.close(self._entry, times[0])
            self._delays = []
            self._off_the_line = []

    def _report(self, line: DelayLine, time: float) -> None:
        self._line = line
        if self._entry and self.is_wrong:
            self._entry.finding = _finding(line)
        else:
            self._entry = self._registry.open(_finding(line), line.start, time, explains_since=line.start)


def _finding(line: DelayLine) -> Finding:
    """A log whose times are stretched by a factor lags by 1 - 1 / factor for each of its own seconds."""
    percent = 100 * (1 / (1 - line.slope) - 1) if line.slope > 0 else 100 * line.slope
    amount = f"{abs(percent):.0f}" if abs(percent) >= 10 else f"{abs(percent):.2g}"
    message = (
        f"The joint log is at the wrong rate: it takes {amount}% {'longer' if percent > 0 else 'less time'} "
        "than the pictures for the same movements. Check the unit of its times, and the video's frame rate."
    )
    return Finding("log", "rate", (), percent, "%", message)


def _steady_line(pairs: Array) -> DelayLine | None:
    """The line through (time, delay) pairs, if the delay grew clearly, and in each half too, which a step does not."""
    times, delays = pairs.T
    span = times[-1] - times[0]
    if len(pairs) < FEWEST or span < SHORTEST_S:
        return None
    line = _fit_line(pairs)
    rise = abs(line.slope) * span
    if rise < CLEAR_RISE_S or not LEAST_SLOPE < abs(line.slope) < STEEPEST_SLOPE:
        return None
    is_straight = np.quantile(np.abs(delays - line.at(times)), _USUAL_MISS_QUANTILE) < STRAIGHT * rise
    grows_throughout = all(_fit_line(half).slope / line.slope > 1 / 2 for half in np.array_split(pairs, 2))
    return line if is_straight and grows_throughout else None


def _fit_line(pairs: Array) -> DelayLine:
    """A line by medians, which a few wild delays do not tilt."""
    times, delays = pairs.T
    half = len(times) // 2
    slope = float(np.median((delays[-half:] - delays[:half]) / (times[-half:] - times[:half])))
    first_delay = float(np.median(delays - slope * (times - times[0])))
    return DelayLine(float(times[0]), first_delay, slope)


def _best_factor(arm: Arm, opening: LogExcerpt) -> float | None:
    """The gross factor that stretches the log's times, if one alone lines it up with the postures."""
    is_used = ~small_parts(arm) & np.isfinite(opening.logs).all(axis=0)
    if not is_used.any():
        return None
    times = opening.times - opening.times[0]
    moves = np.gradient(opening.postures, times, axis=0) * TIMING_STD_S
    covariances = opening.covariances + moves[:, None] * moves[:, :, None] + np.diag(IGNORED_VARIANCE * ~is_used)
    precisions = np.linalg.inv(covariances)

    def misfit(log_times: Array) -> float:
        """The misfit for each joint, if the postures belong to these times of the log."""
        rows = log_times <= times[-1]
        logs = np.column_stack([np.interp(log_times[rows], times, column) for column in opening.logs.T])
        differences = np.where(is_used, arm.difference(logs, opening.postures[rows]), 0.0)
        misfits = np.einsum("ri,rij,rj->r", differences, precisions[rows], differences)
        return float(np.sort(misfits)[int(_MISFIT_QUANTILE * len(misfits))] / is_used.sum())

    if misfit(times) < CLEARLY_BETTER * FITS:
        return None
    misfits = np.array([misfit(factor * times) for factor in FACTORS])
    best = FACTORS[misfits.argmin()]
    if misfits.min() > FITS or abs(np.log(best)) < np.log(GROSS_FACTOR):
        return None
    is_far = np.abs(np.log(FACTORS / best)) > np.log(GROSS_FACTOR)
    delays = np.arange(-times[-1] / 2, times[-1] / 2, TIMING_STD_S)
    rivals = [*misfits[is_far], *(misfit(times + delay) for delay in delays)]
    return float(best) if min(rivals) > CLEARLY_BETTER * max(misfits.min(), 1) else None
