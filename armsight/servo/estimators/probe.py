"""Probing: small swings of each joint, and the image Jacobian, delay and backlash that they reveal."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from armsight.servo.backlash import fit_backlash
from armsight.values import Array

AMPLITUDE = np.radians(2)
"""How far a joint swings to either side: well above the noise, and within the range where the map is linear."""
SHORTEST_SWING_S = 0.5
LEAST_PICTURES = 8
"""A swing lasts for at least so many, however slow the camera."""
STAGGER = 0.25
"""The share of a swing after which the next joint begins."""
WAIT_S = 0.04
"""How long to wait for late pictures after the last swing."""
MAX_DELAY_S = 0.25
CURVATURE = 0.04
"""The share of the features' motion that a linear map may miss. Past it, backlash is looked for."""
BACKLASH_EVIDENCE = 0.75
"""Backlash is believed if it leaves under this share of the miss."""
_DELAYS = np.linspace(0, MAX_DELAY_S, 11)
_MAX_FITTED = 200
_SWING_PEAK = 0.77
_SWING_SPEED = 2 * np.pi
_SWING_ACCELERATION = 48.0
"""The greatest value of sin(pi x) sin(2 pi x), and of its first two derivatives."""
ANSWER_DEVIATIONS = 1.5
LEAST_ANSWER_PX = 0.05
"""The features must move that many times as far as their noise or their miss, and this much more."""
NOISE_MISS = 1.2
"""A miss under this many times the noise needs no backlash to explain it."""


class ProbeFit(NamedTuple):
    """What a probing found."""

    jacobian: Array
    delay: float
    noise_px: float
    motion_px: float
    """How far the features strayed from their mean, noise included."""
    miss_px: float
    """How far they strayed from the map."""
    plays: Array
    """Each joint's backlash."""
    links: Array
    """Where the joints' links were at the last picture."""

    @property
    def is_answer(self) -> bool:
        """Whether the features moved, and more with the joints than by noise or by themselves."""
        return self.motion_px > ANSWER_DEVIATIONS * max(self.noise_px, self.miss_px) + LEAST_ANSWER_PX


class Probe:
    """Each joint swings to either side and back, so that the map's curvature cancels.

    A swing is sin(pi x) sin(2 pi x), for x from 0 to 1, so it begins and ends at rest. The swings overlap to save time.
    """

    def __init__(self, time: float, joints: Array, max_speeds: Array, max_accelerations: Array, share: float) -> None:
        """Plan swings about these joints, as fast as the limits allow. `share` scales them down."""
        self.began = time
        self.share = share
        self._middle = joints
        self._size = share * AMPLITUDE / _SWING_PEAK
        self._accelerations = max_accelerations
        by_speed = _SWING_SPEED * self._size / max_speeds.min()
        by_acceleration = np.sqrt(_SWING_ACCELERATION * self._size / max_accelerations.min())
        self._swing_s = max(SHORTEST_SWING_S, by_speed, by_acceleration)
        self._phases = -STAGGER * np.arange(len(joints))
        self._time = time
        self._period = np.inf
        self._ended = np.inf

    def velocity(self, time: float, joints: Array) -> Array | None:
        """Give the joints' next velocity, or None once the swings are over and their pictures have arrived."""
        if time == self._time:
            return np.zeros_like(joints)
        period = min(time - self._time, 2 * self._period)  # A pause is not the loop's period.
        self._period = period
        self._time = time
        if self._phases[-1] >= 1:
            self._ended = min(self._ended, time)
        if time - self._ended > WAIT_S:
            return None
        self._phases += min(period / self._swing_s, 1 / LEAST_PICTURES)
        angles = np.pi * self._phases.clip(0, 1)
        way = self._middle + self._size * np.sin(angles) * np.sin(2 * angles) - joints
        speeds = np.sqrt(2 * self._accelerations * np.abs(way))  # A joint that was held back must not overshoot.
        return (way / period).clip(-speeds, speeds)


class ProbeHistory:
    """The recent joints and features, to which a map is fitted."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._joints: list[Array] = []
        self._features: list[Array] = []

    def add(self, time: float, joints: Array, features: Array) -> None:
        """Append one step, with its features flat."""
        self._times.append(time)
        self._joints.append(joints)
        self._features.append(features)

    def forget_before(self, time: float) -> None:
        """Drop the steps that are not needed to interpolate from this time on."""
        old = max(bisect_left(self._times, time) - 1, 0)
        del self._times[:old], self._joints[:old], self._features[:old]

    def joints_at(self, time: float) -> Array:
        """Interpolate the joints at a time that is no later than the last step."""
        after = bisect_left(self._times, time)
        if after == 0:
            return self._joints[0]
        share = (self._times[after] - time) / (self._times[after] - self._times[after - 1])
        return self._joints[after] + share * (self._joints[after - 1] - self._joints[after])

    def fit(self, since: float) -> ProbeFit:
        """Fit s(t) = s0 + G q(t - delay) by least squares, with backlash too if it shows."""
        times = np.array(self._times)
        first = bisect_left(self._times, since)
        stride = 1 + (len(times) - first) // _MAX_FITTED
        fitted = slice(first, None, stride)
        earlier = times[fitted] - _DELAYS[:, None]
        motors = np.stack([np.interp(earlier, times, joint) for joint in np.transpose(self._joints)], axis=1)
        features = np.array(self._features[fitted])
        features -= features.mean(axis=0)
        rigid = _fit_map(motors, np.zeros(motors.shape[:2]), features)
        if not rigid.is_answer or rigid.miss_px < max(CURVATURE * rigid.motion_px, NOISE_MISS * rigid.noise_px):
            return rigid
        slack = _fit_map(*fit_backlash(motors, features), features)
        return slack if slack.miss_px < BACKLASH_EVIDENCE * rigid.miss_px else rigid


def _fit_map(links: Array, plays: Array, features: Array) -> ProbeFit:
    """The best of the delays, for `links` shaped (delays, joints, times) and features less their mean."""
    centred = links - links.mean(axis=2, keepdims=True)
    maps = np.linalg.solve(centred @ centred.mT + 1e-14 * np.eye(centred.shape[1]), centred @ features)
    misses = centred.mT @ maps - features
    best = np.square(misses).sum(axis=(1, 2)).argmin()
    jitter = np.abs(np.diff(misses[best], axis=0)).mean()  # Differences leave out what the map's curvature adds.
    return ProbeFit(
        jacobian=maps[best].T,
        delay=float(_DELAYS[best]),
        noise_px=float(jitter * np.sqrt(np.pi) / 2),
        motion_px=float(features.std()),
        miss_px=float(misses[best].std()),
        plays=plays[best],
        links=links[best, :, -1],
    )
