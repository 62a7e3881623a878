"""Line the log up with the postures: estimate how late the log is, and how much its times jitter.

A belief over a grid of delays is updated by how well each one lines the log up with the picture. The difference that is
handed on is the belief's mean, and its spread joins the covariance: while the delay is in doubt, nothing that another
delay would explain can count against an encoder.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from armsight.agent.faults.comparison import FITS, IGNORED_VARIANCE, squared_lengths, student_nll
from armsight.agent.faults.ring_buffer import JointBuffer
from armsight.geometry.arm import Arm
from armsight.values import Array

LONGEST_DELAY_S = 2.0
_EVEN_WITHIN_S = 0.2
"""The grid is about even within this delay, and widens in proportion beyond it."""
_ZERO = 45
"""The number of delays on each side, and so the index of no delay."""
DELAYS = _EVEN_WITHIN_S * np.sinh(np.arange(-_ZERO, _ZERO + 1) / _ZERO * np.arcsinh(LONGEST_DELAY_S / _EVEN_WITHIN_S))
"""Positive where the log is late; 13 ms apart near zero."""
_SPACING = np.gradient(DELAYS)
_USUAL_DELAY_S = 0.1
"""The scale of the prior, a Cauchy distribution: most logs are nearly on time, and a few are far off."""
_PRIOR = _SPACING / (1 + (DELAYS / _USUAL_DELAY_S) ** 2)
_PRIOR /= _PRIOR.sum()

ONE_JOINT_MISFIT = 9.0
"""The most misfit that one joint can add: it may be its encoder, or the tracker, that is wrong."""
MOVING_MISFIT = 10.0
"""How much delays must differ, for each joint, to be told apart. A still arm says nothing about time."""
INDEPENDENT_S = 0.25
"""Comparisons count as independent once they are this far apart."""
CHANGES_EVERY_S = 120.0
"""How often a delay is expected to change, while the arm moves."""
FORGETTING_S = 5.0
"""While the arm is still, the belief returns to the prior in about this time."""
_REMEMBERED_BELIEFS = 8
"""They reach back over the frames that it takes to notice a jump."""

_PEAK_WIDTH_S = 0.05
_PEAK_WIDTH_SHARE = 0.2
"""The belief's peak reaches `_PEAK_WIDTH_S` and this share of the delay to each side."""
_SURE = 0.9
"""A measurement is sure if the peak holds this much of the belief."""

LEAST_JITTER_S = 0.008
"""No log's times are taken to be steadier."""
FRAME_SHARE = 0.1
"""The share of a frame's interval by which its moment is in doubt."""
MOST_JITTER_S = 0.15
JITTER_MEMORY_S = 3.0
_LARGEST_JITTER_GAIN = 0.1
"""No single frame moves the estimate of the jitter by more than this share."""
_LEAST_TIMING_SHARE = 0.4
"""Jitter is measured only where the doubt in time makes up this share of the variance along the movement."""


class AlignedPair(NamedTuple):
    """A reading of the log, and its difference from the posture of the same moment."""

    log_time: float
    log: Array
    difference: Array
    covariance: Array


class DelayMeasurement(NamedTuple):
    """What a frame with a moving arm, and a log that fits it, says of the delay."""

    delay: float
    is_sure: bool


class LogAligner:
    """Estimates the log's delay. After each `align`, the checks read `pair` and `measurement`."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._in_chain = np.isin(range(len(arm.joints)), arm.chain_joints)
        self._believe(_PRIOR)
        self._earlier_beliefs: deque[tuple[float, Array]] = deque(maxlen=_REMEMBERED_BELIEFS)
        self._lags: deque[float] = deque(maxlen=3)
        self._jitter_variance = 0.0
        self.pair: AlignedPair | None = None
        """The newest reading and posture that belong together, if there are any."""
        self.measurement: DelayMeasurement | None = None
        """What the newest frame said of the delay, if anything."""

    @property
    def delay(self) -> float:
        """The most probable delay, in seconds."""
        return float(DELAYS[self._best])

    @property
    def jitter(self) -> float:
        """The std of the log's times, in seconds."""
        return self._jitter_variance**0.5

    def probability_beyond(self, seconds: float) -> float:
        """Give the probability that the log is late or early by more than this."""
        return float(self._belief @ (np.abs(DELAYS) > seconds))

    def align(self, log: JointBuffer, seen: JointBuffer, covariance: Array | None, ignored: Array, step: float) -> None:
        """Update the belief, `pair` and `measurement` with the newest frame.

        Args:
            log: The log's readings at the frames' times.
            seen: The postures at those times.
            covariance: That of the posture which was seen `delay` ago, or None if the arm was lost then.
            ignored: A mask of the joints whose readings say nothing about the time.
            step: The seconds that this frame counts for.
        """
        self.pair = None
        self.measurement = None
        if covariance is None:
            return
        time = log.times[-1]
        best = self._best
        self._earlier_beliefs.append((time, self._belief))
        logs, differences = self._pairs_at_each_delay(log, seen)
        is_known = np.isfinite(differences[best])
        if not is_known.any():
            return
        differences[:, ~is_known] = 0.0
        is_usable = np.isfinite(differences.sum(axis=1))
        differences[~is_usable] = differences[best]

        speeds = self._speeds(differences)
        time_variance = self._time_variance(log, step)
        covariance = covariance + time_variance * speeds * speeds[:, None]
        is_used = is_known & ~ignored & self._in_chain
        count = int(is_used.sum())
        precision = np.linalg.inv(covariance + np.diag(IGNORED_VARIANCE * ~is_used))

        from_best = self._arm.difference(differences, differences[best])
        is_distinct = squared_lengths(from_best, precision) > MOVING_MISFIT * max(count, 1)
        if is_distinct.any():
            misfits = _robust_misfits(differences, precision)
            self._update(student_nll(misfits, count), is_usable, step)
            self._measure_jitter(differences[best], speeds, precision, time_variance, step)
            if misfits[best] < FITS * count and is_distinct[:_ZERO].any() and is_distinct[_ZERO:].any():
                self.measurement = self._measure_delay()
        else:
            self._believe(self._belief + (_PRIOR - self._belief) * step / FORGETTING_S)

        weights = self._belief * is_usable / (self._belief @ is_usable)
        mean = weights @ from_best
        spread = (from_best.T * weights) @ from_best - mean * mean[:, None]
        difference = np.where(is_known, differences[best] + mean, np.nan)
        self.pair = AlignedPair(time + min(DELAYS[best], 0.0), logs[best], difference, covariance + spread)

    def pair_photograph(self, time: float, log: Array, joints: Array, covariance: Array) -> None:
        """Set `pair` for a photograph, whose reading has no delay."""
        self.pair = AlignedPair(time, log, self._arm.difference(log, joints), covariance)

    def disregard(self, since: float) -> None:
        """Take back what was concluded from then on. A jump in the log looks like an early log until it is noticed."""
        beliefs = (belief for time, belief in self._earlier_beliefs if time >= since)
        self._believe(next(beliefs, self._belief))

    def forget(self) -> None:
        """Start afresh, because the log and the arm have parted for another reason."""
        self._believe(_PRIOR)

    def _pairs_at_each_delay(self, log: JointBuffer, seen: JointBuffer) -> tuple[Array, Array]:
        """Readings and differences. An early log pairs older readings with this posture, and a late one the reverse."""
        time = log.times[-1]
        logs = np.concatenate([log.at(time + DELAYS[:_ZERO]), log.values[-1:].repeat(_ZERO + 1, axis=0)])
        postures = np.concatenate([seen.values[-1:].repeat(_ZERO, axis=0), seen.at(time - DELAYS[_ZERO:])])
        return logs, self._arm.difference(logs, postures)

    def _speeds(self, differences: Array) -> Array:
        """The joints' speeds, from the differences two delays to each side of the best."""
        first = max(self._best - 2, 0)
        last = min(self._best + 2, len(DELAYS) - 1)
        return self._arm.difference(differences[first], differences[last]) / (DELAYS[first] - DELAYS[last])

    def _time_variance(self, log: JointBuffer, step: float) -> float:
        """The doubt in the moment of a pair, from the frame's interval, the grid's spacing and the jitter."""
        frame_s = min(log.times[-1] - log.times[-2], step) if len(log.times) > 1 else 0.0
        grid_variance = _SPACING[self._best] ** 2 / 4
        return LEAST_JITTER_S**2 + (FRAME_SHARE * frame_s) ** 2 + grid_variance + 2 * self._jitter_variance

    def _measure_delay(self) -> DelayMeasurement:
        width = _PEAK_WIDTH_S + _PEAK_WIDTH_SHARE * abs(self.delay)
        peak = self._belief * (np.abs(DELAYS - self.delay) < width)
        return DelayMeasurement(float(peak @ DELAYS / peak.sum()), peak.sum() > _SURE)

    def _update(self, nlls: Array, is_usable: Array, step: float) -> None:
        """Apply Bayes' rule. Delays that cannot be tried now keep their share."""
        belief = self._belief + (_PRIOR - self._belief) * step / CHANGES_EVERY_S
        likelihoods = np.exp((nlls.min() - nlls) * min(step / INDEPENDENT_S, 1.0))
        tried = belief * is_usable * likelihoods
        self._believe(np.where(is_usable, tried * (belief @ is_usable) / tried.sum(), belief))

    def _believe(self, belief: Array) -> None:
        self._belief = belief
        self._best = int((belief / _SPACING).argmax())

    def _measure_jitter(
        self, difference: Array, speeds: Array, precision: Array, time_variance: float, step: float
    ) -> None:
        """Use the roughness of each frame's own lag, where the arm is fast and that lag explains all.

        Other errors are smooth, and drop out of the second difference of three lags.
        """
        pulls = precision @ speeds
        weight = float(pulls @ speeds)
        pull = float(pulls @ difference)
        is_slow = weight * time_variance < _LEAST_TIMING_SHARE
        if is_slow or squared_lengths(difference, precision) - pull**2 / weight > 2 * len(speeds):
            self._lags.clear()
            return
        self._lags.append(self.delay - pull / weight)
        if len(self._lags) == self._lags.maxlen:
            variance = np.diff(self._lags, 2)[0] ** 2 / 6  # The weights 1, -2 and 1 multiply a variance by 6.
            variance = min(variance, 4 * time_variance, MOST_JITTER_S**2)
            gain = min(step / JITTER_MEMORY_S, _LARGEST_JITTER_GAIN)
            self._jitter_variance += (variance - self._jitter_variance) * gain


def _robust_misfits(differences: Array, precision: Array) -> Array:
    pulls = differences @ precision
    worst_joint = (pulls**2 / precision.diagonal()).max(axis=1)
    excused = (worst_joint - ONE_JOINT_MISFIT).clip(0)
    return (pulls * differences).sum(axis=1) - excused
