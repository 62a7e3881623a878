"""Join the snakes' opening with the readings of any number of cameras, and say how far the result is in doubt.

The snakes give a Gaussian, as wide as their errors in teaching and this frame's misfit make it. Each reading multiplies
it. A flat reading therefore changes nothing, and of a reading with two peaks the one near the snakes counts.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from armsight.geometry.arm import Arm
from armsight.geometry.jaws import Jaws
from armsight.perception.hand.reader import OpeningReading
from armsight.perception.tracker import TrackResult
from armsight.values import Array, Posture

UNSEEN_STD = 0.2
"""An opening is not seen if its standard deviation is over this share of the hand's travel."""
VAGUE_STD = 0.1
"""A reading is left out if it is wider than this share, and than the snakes' usual error.

Its own error hardly changes from frame to frame, and so would add up in the track.
"""
MISREAD_CHANCE = 0.02
"""However sure a reading is, it is given this chance of meaning nothing."""


class OpeningEstimate(NamedTuple):
    """The value of the gripper's joint, and its standard deviation."""

    value: float
    std: float

    def times(self, reading: OpeningReading) -> "OpeningEstimate":
        """Multiply by a reading, which is taken as a mixture with a narrow Gaussian at each of its openings."""
        return OpeningEstimate(*_times(self.value, self.std, *reading))


@njit(cache=True, nogil=True)
def _times(value: float, std: float, openings: Array, probabilities: Array) -> tuple[float, float]:
    width = (openings[1] - openings[0]) / 2
    variance = std**2 + width**2
    gain = std**2 / variance
    total = MISREAD_CHANCE / (openings[-1] - openings[0])
    step = 0.0
    square = total * std**2
    for n in range(len(openings)):
        miss = openings[n] - value
        density = np.exp(-0.5 * miss**2 / variance) / np.sqrt(2 * np.pi * variance)
        weight = (1 - MISREAD_CHANCE) * probabilities[n] * density
        total += weight
        step += weight * gain * miss
        square += weight * ((gain * miss) ** 2 + gain * width**2)
    return value + step / total, np.sqrt(square / total - (step / total) ** 2)


def with_read_opening(arm: Arm, jaws: Jaws, tracked: TrackResult) -> TrackResult:
    """Give a result the opening that its snakes and its readings make most probable, and the doubt that is left.

    The reported deviation is never below the snakes' usual one, since only that was measured against the log.
    """
    gripper = jaws.joint
    if tracked.posture is None or tracked.belief is None:
        return tracked
    snakes_std = float(tracked.posture.deviations[gripper])
    usual_std = max(snakes_std - tracked.grip_doubt / 2, 0.0)
    opening = OpeningEstimate(tracked.posture.joints[gripper], snakes_std)
    for sight in tracked.hands:
        if sight.reading and sight.reading.std < max(VAGUE_STD * abs(jaws.travel), usual_std):
            opening = opening.times(sight.reading)
    least, most = jaws.bounds
    step = np.zeros(len(arm.joints))
    step[gripper] = min(max(opening.value, least), most) - tracked.posture.joints[gripper]
    std = max(opening.std, usual_std)
    stretch = np.ones(len(arm.joints))
    stretch[gripper] = std / snakes_std
    return tracked._replace(
        belief=Posture(tracked.belief.joints + step, tracked.belief.covariance),
        posture=Posture(tracked.posture.joints + step, tracked.posture.covariance * stretch * stretch[:, None]),
        grip_doubt=np.inf if opening.std > UNSEEN_STD * abs(jaws.travel) else 2 * (std - usual_std),
    )
