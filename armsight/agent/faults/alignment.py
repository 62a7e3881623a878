"""How late the log is, and how unsteady its clock.

A belief over a grid of delays is updated by how well each one lines the log up with the picture. The difference that is
handed on is the belief's mean, and its spread joins the covariance: while the delay is in doubt, nothing that another
delay would explain can count against an encoder.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from armsight.agent.faults.comparison import FITS, FREE, squared_lengths, surprise
from armsight.agent.faults.registry import Entry, Finding, Ledger
from armsight.agent.faults.ring_buffer import Trace
from armsight.geometry.arm import Arm
from armsight.values import Array

LONGEST_S = 2.0
DELAYS = 0.2 * np.sinh(np.arange(-45, 46) / 45 * np.arcsinh(LONGEST_S / 0.2))
"""Positive where the log is late; 13 ms apart near zero."""
NOTABLE_S, NOTABLE_JITTER_S = 0.05, 0.02
LEAST_JITTER_S, MOST_JITTER_S, FRAME_SHARE = 0.008, 0.15, 0.1
LAG_MARGIN_S = 1.5
"""How much more than its measured delay a log may suddenly be off, before it is taken to disagree."""
ONE_JOINT = 9.0
"""The most misfit that one joint can add: it may be its encoder, or the tracker, that is wrong."""
MOVING = 10.0
"""How much delays must differ, for each joint, to be told apart. A still arm says nothing about time."""
INDEPENDENT_S, CHANGES_EVERY_S, FORGETTING_S, JITTER_MEMORY_S, LASTING_S = 0.25, 120.0, 5.0, 3.0, 1.0

_SPACING = np.gradient(DELAYS)
_PRIOR = _SPACING / (1 + (DELAYS / 0.1) ** 2)
_PRIOR /= _PRIOR.sum()
_ZERO = len(DELAYS) // 2


class Aligned(NamedTuple):
    log_time: float
    log: Array
    difference: Array
    covariance: Array


class Measurement(NamedTuple):
    """What a frame with a moving arm and a log that fits it says of the delay."""

    delay: float
    is_sure: bool


class Timing:
    """Lines the log up with the postures, and raises a `delay` fault."""

    def __init__(self, arm: Arm, ledger: Ledger) -> None:
        self._arm = arm
        self._ledger = ledger
        self._in_chain = np.isin(range(len(arm.joints)), arm.chain_joints)
        self._believe(_PRIOR)
        self._earlier_beliefs: deque[tuple[float, Array]] = deque(maxlen=8)
        self._lags: deque[float] = deque(maxlen=3)
        self._jitter_variance = self._lasted = self._since = 0.0
        self._measurement: Measurement | None = None
        self._entry: Entry | None = None
        self._finding = _finding(0.0, 0.0)
        self.longest_lag_s = LONGEST_S
        """How far apart in time the log and the arm may be, by the last delay that was reported on."""

    @property
    def delay(self) -> float:
        return float(DELAYS[self._best])

    def align(self, log: Trace, seen: Trace, covariance: Array, doubted: Array, step: float) -> Aligned | None:
        """The newest pair of readings that belong together. `covariance` is that of the posture seen `delay` ago."""
        time = log.times[-1]
        best = self._best
        self._earlier_beliefs.append((time, self._belief))
        logs = np.concatenate([log.at(time + DELAYS[:_ZERO]), log.values[-1:].repeat(_ZERO + 1, axis=0)])
        postures = np.concatenate([seen.values[-1:].repeat(_ZERO, axis=0), seen.at(time - DELAYS[_ZERO:])])
        differences = self._arm.difference(logs, postures)
        known = np.isfinite(differences[best])
        if not known.any():
            return None
        differences[:, ~known] = 0.0
        usable = np.isfinite(differences.sum(axis=1))
        differences[~usable] = differences[best]
        near = max(best - 2, 0), min(best + 2, len(DELAYS) - 1)
        speeds = self._arm.difference(*differences[[*near]]) / (DELAYS[near[0]] - DELAYS[near[1]])
        frame = min(time - log.times[-2], step) if len(log.times) > 1 else 0.0
        blur = LEAST_JITTER_S**2 + (FRAME_SHARE * frame) ** 2 + _SPACING[best] ** 2 / 4 + 2 * self._jitter_variance
        covariance = covariance + blur * speeds * speeds[:, None]
        heeded = known & ~doubted & self._in_chain
        precision, count = np.linalg.inv(covariance + np.diag(FREE * ~heeded)), int(heeded.sum())
        away = self._arm.difference(differences, differences[best])
        moved = squared_lengths(away, precision) > MOVING * max(count, 1)
        if moved.any():
            misfits = _misfits(differences, precision)
            self._update(surprise(misfits, count), usable, step)
            self._measure_jitter(differences[best], speeds, precision, blur, step)
            if misfits[best] < FITS * count and moved[:_ZERO].any() and moved[_ZERO:].any():
                self._measure_delay()
        else:
            self._believe(self._belief + (_PRIOR - self._belief) * step / FORGETTING_S)
        weights = self._belief * usable / (self._belief @ usable)
        mean = weights @ away
        spread = (away.T * weights) @ away - mean * mean[:, None]
        difference = np.where(known, differences[best] + mean, np.nan)
        return Aligned(time + min(DELAYS[best], 0.0), logs[best], difference, covariance + spread)

    def take_measurement(self) -> Measurement | None:
        """That of the last alignment, if it gave one."""
        measurement = self._measurement
        self._measurement = None
        return measurement

    def report(self, time: float, measured: Measurement, step: float) -> None:
        """Raise or clear the fault, once the delay or the jitter has been notable, or not, for a while."""
        if not measured.is_sure:
            self._lasted = 0.0
            return
        self.longest_lag_s = min(abs(measured.delay) + LAG_MARGIN_S, LONGEST_S)
        is_open = self._entry in self._ledger
        slack = 0.6 if is_open else 1.0
        jitter = self._jitter_variance**0.5
        off = float(self._belief @ (np.abs(DELAYS) > slack * NOTABLE_S))
        is_off = off > (0.1 if is_open else 0.97)
        is_jittery = jitter > slack * NOTABLE_JITTER_S
        if off > 0.97 or (not is_off and jitter > NOTABLE_JITTER_S):
            self._finding = _finding(measured.delay * is_off, jitter * is_jittery)
            if self._entry and is_open:
                self._entry.finding = self._finding
        if (is_off or is_jittery) == is_open:
            self._lasted = 0.0
            return
        self._since = self._since if self._lasted else time
        self._lasted += step
        if self._lasted >= LASTING_S and is_open:
            self._ledger.close(self._entry, self._since)
        elif self._lasted >= LASTING_S:
            self._entry = self._ledger.open(self._finding, self._since, time)

    def disregard(self, since: float) -> None:
        """Take back what was concluded from then on. A jump in the log looks like an early log until it is noticed."""
        self._believe(next((belief for time, belief in self._earlier_beliefs if time >= since), self._belief))

    def forget(self) -> None:
        """Start afresh, because the log and the arm have parted for another reason."""
        self._believe(_PRIOR)
        self._lasted = 0.0

    def _measure_delay(self) -> None:
        near = self._belief * (np.abs(DELAYS - self.delay) < 0.05 + 0.2 * abs(self.delay))
        self._measurement = Measurement(float(near @ DELAYS / near.sum()), near.sum() > 0.9)

    def _update(self, surprises: Array, usable: Array, step: float) -> None:
        """Delays that cannot be tried now keep their share."""
        belief = self._belief + (_PRIOR - self._belief) * step / CHANGES_EVERY_S
        tried = belief * usable * np.exp((surprises.min() - surprises) * min(step / INDEPENDENT_S, 1.0))
        self._believe(np.where(usable, tried * (belief @ usable) / tried.sum(), belief))

    def _believe(self, belief: Array) -> None:
        self._belief = belief
        self._best = int((belief / _SPACING).argmax())

    def _measure_jitter(self, difference: Array, speeds: Array, precision: Array, blur: float, step: float) -> None:
        """From the roughness of the lag, where the arm is fast and the lag explains all. Other errors are smooth."""
        pulls = precision @ speeds
        weight, pull = float(pulls @ speeds), float(pulls @ difference)
        if weight * blur < 0.4 or squared_lengths(difference, precision) - pull**2 / weight > 2 * len(speeds):
            self._lags.clear()
            return
        self._lags.append(self.delay - pull / weight)
        if len(self._lags) == 3:
            variance = min(np.diff(self._lags, 2)[0] ** 2 / 6, 4 * blur, MOST_JITTER_S**2)
            self._jitter_variance += (variance - self._jitter_variance) * min(step / JITTER_MEMORY_S, 0.1)


def _misfits(differences: Array, precision: Array) -> Array:
    pulls = differences @ precision
    excused = ((pulls**2 / precision.diagonal()).max(axis=1) - ONE_JOINT).clip(0)
    return (pulls * differences).sum(axis=1) - excused


def _finding(delay: float, jitter: float) -> Finding:
    nature = "jitter" if not delay else "late" if delay > 0 else "early"
    facts = [f"is {1000 * abs(delay):.0f} ms {nature} against the pictures"] if delay else []
    facts += [f"has times that jitter by {1000 * jitter:.0f} ms"] if jitter else []
    message = f"The joint log {' and '.join(facts)}. This is allowed for."
    return Finding("delay", nature, (), delay or jitter, "s", message)
