"""Small moves of each joint, and the map and the delay that they reveal."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from armsight.values import Array

AMPLITUDE = np.radians(2)
SPEED = np.radians(25)
MAX_DELAY_S = 0.25
_DELAYS = np.linspace(0, MAX_DELAY_S, 11)
_MAX_FITTED = 200


class Fit(NamedTuple):
    jacobian: Array
    delay: float
    noise_px: float
    motion_px: float
    """How far the features strayed from their mean, noise included."""


class Probe:
    """Each joint in turn goes to either side and back, so that the map's curvature cancels."""

    def __init__(self, time: float, joints: Array, max_speeds: Array, share: float = 1.0) -> None:
        self.began, self.share, self.amplitude = time, share, share * AMPLITUDE
        sides = np.kron(np.eye(len(joints)), [[1], [-1]])
        self._waypoints = [*(joints + self.amplitude * sides), joints]
        self._speeds = np.minimum(max_speeds, share * SPEED)
        self._time = self._arrived = time
        self._period = np.inf

    def velocity(self, time: float, joints: Array) -> Array | None:
        """None once it is over, and the last move has had time to show."""
        if time > self._time:  # The shorter of two intervals, so that a gap in the features does not slow it.
            period, self._period = min(time - self._time, 2 * self._period), time - self._time
        else:
            return np.zeros_like(joints)
        self._time = time
        blocked = time - self._arrived > 3 * (self.amplitude / self._speeds.min() + period)  # By a joint's limit.
        if self._waypoints and (blocked or np.abs(self._waypoints[0] - joints).max() < 0.2 * self.amplitude):
            self._waypoints.pop(0)
            self._arrived = time
        if self._waypoints:
            return ((self._waypoints[0] - joints) / period).clip(-self._speeds, self._speeds)
        return np.zeros_like(joints) if time - self._arrived < MAX_DELAY_S else None


class Track:
    """Recent joints and features."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._joints: list[Array] = []
        self._features: list[Array] = []

    def add(self, time: float, joints: Array, features: Array) -> None:
        self._times.append(time)
        self._joints.append(joints)
        self._features.append(features)

    def forget_before(self, time: float) -> None:
        old = max(bisect_left(self._times, time) - 1, 0)
        del self._times[:old], self._joints[:old], self._features[:old]

    def joints_at(self, time: float) -> Array:
        if (after := bisect_left(self._times, time)) == 0:
            return self._joints[0]
        share = (self._times[after] - time) / (self._times[after] - self._times[after - 1])
        return self._joints[after] + share * (self._joints[after - 1] - self._joints[after])

    def fit(self, since: float) -> Fit:
        """The least squares of s(t) = s0 + G q(t - delay), over s0, G and the delay."""
        times, first = np.array(self._times), bisect_left(self._times, since)
        fitted = slice(first, None, 1 + (len(times) - first) // _MAX_FITTED)
        earlier = times[fitted] - _DELAYS[:, None]
        joints = np.stack([np.interp(earlier, times, joint) for joint in np.transpose(self._joints)], axis=1)
        joints -= joints.mean(axis=2, keepdims=True)
        features = np.array(self._features[fitted])
        features -= features.mean(axis=0)
        maps = np.linalg.solve(joints @ joints.mT + 1e-14 * np.eye(joints.shape[1]), joints @ features)
        misses = joints.mT @ maps - features
        best = np.square(misses).sum(axis=(1, 2)).argmin()
        jitter = np.abs(np.diff(misses[best], axis=0)).mean()  # Differences leave out what the map's curvature adds.
        return Fit(maps[best].T, float(_DELAYS[best]), float(jitter * np.sqrt(np.pi) / 2), float(features.std()))
