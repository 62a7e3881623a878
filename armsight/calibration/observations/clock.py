"""How much the log says that the arm moves, and the clock on which the pictures say the same."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.synchronise import logged_speed
from armsight.values import Array

MAX_DELAY_S = 3.0
MAX_RATE = 0.21
"""A video of 25 frames a second that claims 30 is a fifth off."""
_STEP_S = 0.04
_MOST_RATES = 40
_LEAST_CORRELATION = 0.4
_LEAST_KNOWN = 0.4


class Clock(NamedTuple):
    """The frame at time t shows the log's row at `t + delay + rate * t`."""

    delay: float = 0.0
    rate: float = 0.0

    def delay_at(self, time: float) -> float:
        """How late the log is at this time of the video."""
        return self.delay + self.rate * time

    def retimed(self, log: JointLog) -> JointLog:
        """Put a log onto its video's clock."""
        assert log.times is not None
        return replace(log, times=(log.times - self.delay) / (1 + self.rate))


def posture_distances(arm: Arm, joints: Array) -> Array:
    """How far the links lie apart, on average, between each two of these postures: (postures, postures)."""
    places = arm.moving_link_centres(joints)
    return np.linalg.norm(places[:, None] - places, axis=-1).mean(axis=-1)


def logged_extent(arm: Arm, joints: Array) -> float:
    """How far the link that moves most strays from its mean place (RMS), as a share of the arm's length."""
    return float(np.sqrt(arm.moving_link_centres(joints).var(axis=0).sum(axis=-1).max())) / arm.length


def coarse_clock(arm: Arm, log: JointLog, changes: Array) -> Clock:
    """The clock on which the logged speed correlates best with rows (start, end, share of pixels that changed)."""
    if len(changes) < 10:
        return Clock()
    starts, ends, shares = changes.T
    middles = (starts + ends) / 2
    step = np.median(ends - starts)
    delays = _both_ways(MAX_DELAY_S, _STEP_S)
    fine = 4 * _STEP_S / ends.max()
    rates = np.union1d(_both_ways(MAX_RATE, max(fine, MAX_RATE / _MOST_RATES)), _both_ways(_MOST_RATES * fine, fine))
    rates = rates[np.abs(rates) <= MAX_RATE]
    grid = np.arange(-MAX_DELAY_S - 1, (1 + MAX_RATE) * ends.max() + MAX_DELAY_S + 1, _STEP_S)
    speeds = np.sqrt(logged_speed(arm, log, grid - step / 2, grid + step / 2))

    def correlations(rate: float) -> Array:
        ticks = ((1 + rate) * middles + delays[:, None] - grid[0]) / _STEP_S
        return _correlations(speeds[ticks.round().astype(int)], np.sqrt(shares))

    # An arm that repeats itself matches at several delays, and a short clip matches somewhere by chance.
    doubt = 0.05 + 1 / (ends - starts).sum()
    scores = np.array([correlations(rate) - doubt * (np.abs(delays) + (rate != 0)) for rate in rates])
    if scores.max() < _LEAST_CORRELATION:
        return Clock()
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    return Clock(float(delays[column]), float(rates[row]))


def _both_ways(most: float, step: float) -> Array:
    return step * np.arange(-round(most / step), round(most / step) + 1)


def _correlations(speeds: Array, changes: Array) -> Array:
    """Of each row of `speeds` with `changes`, over what it knows. A row that knows little counts for little."""
    known = np.isfinite(speeds)
    counts = known.sum(axis=1, keepdims=True).clip(1)
    ours, theirs = (np.where(known, values, 0) for values in (speeds, changes))
    ours, theirs = (known * (values - values.sum(axis=1, keepdims=True) / counts) for values in (ours, theirs))
    spreads = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    shares = known.mean(axis=1)
    return (ours * theirs).sum(axis=1) / (spreads + 1e-6) * np.sqrt(shares) * (shares >= _LEAST_KNOWN)
