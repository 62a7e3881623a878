"""Decide when a guided arm rests, when it has converged, and when it gets no nearer.

The arm aims far nearer than the tolerance, since the tolerance must also hold the camera's uncertainty. It then rests,
and only pictures of the resting arm can show that it has converged. An arm that chased noise would hunt through its
backlash. All sizes are pairs of a distance and an angle, like a `Destination`'s miss.
"""

import math

import numpy as np

from armsight.servo.controller import Halt
from armsight.servo.guide.bounds import DEVIATIONS
from armsight.values import Array

AIM_DEVIATIONS = 0.15
"""The arm rests within this share of the camera's deviation, where what is left adds little to the true miss."""
LEAST_AIM = 0.02
"""As a share of the tolerance, for a camera that claims to be exact."""
RELAXING_S = 0.5
"""The aim grows by its first size in so many seconds near the goal, so that noise and backlash cannot hold it off."""
NEAR = 12.0
"""In aims."""
CONFIRMING = 1.5
"""The resting arm must be seen within so many aims."""
WAKING = 3.0
"""A converged arm moves again beyond so many."""
LOOKING_S = 0.2
"""The resting arm is looked at for so long, and the pictures are smoothed over twice that."""
UNSURE_S = 2.0
"""For so long the arm waits at its goal for a better view."""
HEADWAY_S = 5.0
HEADWAY_SHARE = 0.1
"""In `HEADWAY_S`, the way that is left must shrink by this share of itself or of the tolerance, whichever is less."""


class Settling:
    """Follows one approach to a goal."""

    def __init__(self, tolerances: Array) -> None:
        self._tolerances = tolerances
        self._near_s = 0.0
        self._idle_s = 0.0
        self._least_left = math.inf
        self.wake()

    def wake(self) -> None:
        """End a rest."""
        self.is_resting = False
        self.has_converged = False
        self.rest_posture: Array | None = None
        """The mean of the pictures of the resting arm, once there are any."""
        self._rested_s = 0.0
        self._looked_s = 0.0
        self._unsure_s = 0.0

    def look(self, joints: Array, interval: float, delay: float) -> None:
        """Take a new picture's posture, `interval` seconds after the last."""
        if not self.is_resting or self._rested_s < delay:
            return
        if self.rest_posture is None:
            self.rest_posture = joints
            return
        self._looked_s += interval
        share = interval / (min(self._looked_s, 2 * LOOKING_S) + interval)
        self.rest_posture = self.rest_posture + share * (joints - self.rest_posture)

    def aim(self, deviations: Array) -> Array:
        """Give how near the arm must come to rest."""
        first = np.maximum(AIM_DEVIATIONS * deviations, LEAST_AIM * self._tolerances)
        return first * (1 + self._near_s / RELAXING_S)

    def update(self, elapsed: float, left: Array, miss: Array, deviations: Array) -> None:
        """Begin or end a rest. `left` is the part of the `miss` that a move can mend."""
        room = self._tolerances - DEVIATIONS * deviations - (miss - left)
        aim = self.aim(deviations)
        is_near = (left < NEAR * aim).all()
        aim = np.where(room > 0, np.minimum(aim, room / CONFIRMING), aim)
        if not self.is_resting:
            self._near_s = self._near_s + elapsed if is_near else 0.0
            self.is_resting = bool((left <= aim).all())
            return
        self._rested_s += elapsed
        allowed = CONFIRMING if self._is_looked_at and not self.has_converged else WAKING
        if (left > allowed * aim).any():
            self._near_s += 0.0 if self.has_converged else self._rested_s
            self.wake()

    def judge(self, elapsed: float, miss: Array, deviations: Array) -> None:
        """Decide whether the arm has converged. Raise `Halt` if it rests and the camera will not vouch for it."""
        bounds = miss + DEVIATIONS * deviations
        self.has_converged = self._is_looked_at and bool((bounds <= self._tolerances).all())
        self._unsure_s = self._unsure_s + elapsed if self._is_looked_at and not self.has_converged else 0.0
        if self._unsure_s > UNSURE_S:
            raise Halt("unreachable", self._unsure_reason(bounds))

    def makes_headway(self, elapsed: float, left: float) -> bool:
        """Tell whether the way that is left, in metres, has shrunk lately."""
        least_gain = HEADWAY_SHARE * min(self._least_left, self._tolerances[0])
        if self.has_converged or left < self._least_left - least_gain:
            self._least_left = math.inf if self.has_converged else left
            self._idle_s = 0.0
        self._idle_s += elapsed
        return self._idle_s < HEADWAY_S

    @property
    def _is_looked_at(self) -> bool:
        return self._looked_s >= LOOKING_S - 1e-6

    def _unsure_reason(self, bounds: Array) -> str:
        distance, angle = bounds
        if distance > self._tolerances[0]:
            within = f"{1000 * distance:.1f} mm"
            setting = "tolerance"
        else:
            within = f"{math.degrees(angle):.1f} degrees"
            setting = "angle_tolerance"
        return (
            f"The tool is as near to the goal as the cameras can bring it, but they vouch only for {within}. "
            f"Raise `{setting}`, or give them a better view of the arm."
        )
