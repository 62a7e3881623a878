"""The leash, which limits how far the arm may move on commands that the picture has not confirmed.

The features answer the commands when they move by more than their noise. The arm's position at that picture is the
anchor, and the arm may go `LEASH_M` from it. It slows as it nears the leash's end, which tells a frozen camera from a
target that is followed at a steady distance: live features then move, and renew the leash.
"""

import math
from collections import deque

import numpy as np
from numba import njit

from armsight.servo.motion import length
from armsight.values import Array

LEASH_M = 0.045
"""Under 50 mm by enough for a camera beside the tool, and over what a degree of backlash swallows."""
LEAST_LATENCY_S = 0.1
"""A picture is taken to be at least this old, since the arm went on moving while it was on its way."""
WAIT_S = 0.5
"""How long the arm waits at the leash's end for a picture that is only late."""
LATE_PICTURES = 4
"""It waits for so many more pictures too, which matters with a slow camera."""
LEAST_ANSWER = 0.1
"""The share of the expected movement that counts as an answer. Less is a tracker's drift, or a camera that shakes."""
NOISE_DEVIATIONS = 5.0
"""A shift of so many times the noise is no accident of it."""
AVERAGED = 64
"""Up to so many pictures are averaged, so that a slow movement shows through the noise."""
FAINT = 15.0
"""A move that should shift the features by under so many times their noise may not show, and a nudge decides."""
NUDGE_M_S2 = 0.15
"""The tool's acceleration during a nudge."""
REMEMBERED = 32
"""A picture equal to one of the last so many is no answer: a driver may cycle through its old buffers."""
TAUT = 0.9
"""The share of the leash at which the arm counts as at its end, which it nears ever more slowly."""


class Leash:
    """Keeps the anchor, and tells when the arm has waited too long at the leash's end.

    Positions are the sum of the commands so far, and a `metric` turns their differences into metres at the tool.
    """

    def __init__(self, joints: int, features: int) -> None:
        self.anchor = np.zeros(joints)
        """The position at which the last picture that answered was taken."""
        self.answers = 0
        self._positions: deque[tuple[float, Array]] = deque()
        self.pictured = self.anchor
        """The position at which the newest picture was taken."""
        self._pictures = np.empty((0, features, 2))
        self._taken_at: deque[Array] = deque(maxlen=AVERAGED)
        self._known: deque[bytes] = deque(maxlen=REMEMBERED)
        self._joints: Array | None = None
        self._nudge: Array | None = None
        self._taut_since = math.inf
        self._is_faint = False
        _change_point(np.zeros((2, 4, 2)))  # Compiles now, and not in the control loop.

    @property
    def is_in_doubt(self) -> bool:
        """Whether the arm has come to the leash's end by a move that even live features might not show."""
        return self._taut_since < math.inf and (self._is_faint or self._nudge is not None)

    def follow(self, time: float, position: Array, latency: float) -> None:
        """Notes where the commands have brought the arm, and so where it was for a picture that is `latency` old."""
        self._positions.append((time, position))
        while len(self._positions) > 1 and self._positions[1][0] <= time - latency + 1e-6:
            self._positions.popleft()
        self.pictured = self._positions[0][1]
        if len(self._positions) > 1:
            earlier_time, earlier = self._positions[0]
            later_time, later = self._positions[1]
            share = max(time - latency - earlier_time, 0) / (later_time - earlier_time)
            self.pictured = earlier + share * (later - earlier)

    def watch_features(self, features: Array, noise_px: float, expected_px: float) -> None:
        """Renews the leash if the features have moved beyond their noise, and by enough of what is expected."""
        self._is_faint = expected_px < FAINT * noise_px
        picture = features.tobytes()
        if picture in self._known:
            return
        self._known.append(picture)
        self._pictures = np.concatenate([self._pictures[1 - AVERAGED :], features[None]])
        self._taken_at.append(self.pictured)
        split, shift_px, weighted_px = _change_point(self._pictures)
        if weighted_px > NOISE_DEVIATIONS * noise_px and shift_px > LEAST_ANSWER * expected_px:
            self._pictures = self._pictures[split:]
            for _ in range(split):
                self._taken_at.popleft()
            self._renew(self._taken_at[0])

    def watch_joints(self, joints: Array, metric: Array) -> None:
        """Renews the leash if the joints have moved. This is for a law that steers by them and sees no features."""
        position = self._positions[-1][1]
        expected = length(metric, position - self.anchor)
        if self._joints is None or length(metric, joints - self._joints) > LEAST_ANSWER * expected:
            self._joints = joints
            self._renew(position)

    def has_run_out(self, time: float, travel: float, delay: float) -> bool:
        """Whether the arm, which is `travel` metres from the anchor, has waited in vain at the leash's end."""
        if travel > TAUT * LEASH_M:
            self._taut_since = min(self._taut_since, time)
        return time - self._taut_since > WAIT_S + delay

    def nudge(self, jacobian: Array, metric: Array) -> Array:
        """A gently rising velocity away from the leash's end, in the direction that live features show best."""
        time, position = self._positions[-1]
        if self._nudge is None:
            move = np.linalg.svd(jacobian, full_matrices=False).Vh[0]
            outward = (metric @ move) @ (metric @ (position - self.anchor))
            self._nudge = -np.copysign(1 / max(length(metric, move), 1e-9), outward) * move
        return NUDGE_M_S2 * (time - self._taut_since) * self._nudge

    def _renew(self, anchor: Array) -> None:
        self.anchor = anchor
        self.answers += 1
        self._taut_since = math.inf
        self._nudge = None


@njit(cache=True, nogil=True)
def _change_point(pictures: Array) -> tuple[int, float, float]:
    """The index that best splits the pictures into two views, and the features' mean shift between those.

    The third result is the shift that would be as telling between two single pictures. An answer is dated by the
    split, and not by when it was noticed, which may be long after a camera has frozen.
    """
    count, points, _ = pictures.shape
    later = np.zeros((points, 2))
    earlier = np.zeros((points, 2))
    for index in range(count):
        for i in range(points):
            later[i, 0] += pictures[index, i, 0]
            later[i, 1] += pictures[index, i, 1]
    best = (0, 0.0, 0.0)
    for split in range(1, count):
        shift_px = 0.0
        for i in range(points):
            squared = 0.0
            for axis in range(2):
                earlier[i, axis] += pictures[split - 1, i, axis]
                later[i, axis] -= pictures[split - 1, i, axis]
                squared += (later[i, axis] / (count - split) - earlier[i, axis] / split) ** 2
            shift_px += math.sqrt(squared) / points
        weighted_px = shift_px * math.sqrt(2 * split * (count - split) / count)
        if weighted_px > best[2]:
            best = (split, shift_px, weighted_px)
    return best
