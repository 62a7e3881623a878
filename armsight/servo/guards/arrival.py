"""Decides when the arm rests at its goal, and when the run has converged.

A law that goes on chasing noise makes an arm with backlash hunt: its joints take up their play one by one, and each
throws the features off again. So the arm rests, and the run has converged only if the error stays small at rest.
"""

import math

from armsight.servo.features import error_and_size
from armsight.values import Array

SMOOTHING_S = 0.15
"""For noise within half the tolerance. More noise is smoothed for longer."""
LONGEST_SMOOTHING_S = 1.0
AIM = 0.5
"""The arm rests at this share of the tolerance, since the last pixel may hide some millimetres of tilt and shift."""
AIMING_S = 4.0
"""Over so long within the tolerance, that share grows to the whole."""
WAKING = 1.5
"""A converged arm corrects an error of this many tolerances, plus half the noise."""
LEAVING = 2.0
"""The hysteresis: a run stays converged up to this many tolerances, plus the noise."""
CORRECTING_S = 3.0
"""It is no longer converged if a correction takes longer."""
NEAR = 4
"""Smoothing begins within this many times the tolerance plus the noise. Farther out it would only add lag."""


class Arrival:
    """Judges the smoothed features, since noise alone may exceed the tolerance."""

    def __init__(self, goal_px: Array, tolerance_px: float) -> None:
        self.error_px = math.inf
        """The mean distance to the goal, smoothed where it is small."""
        self.features = goal_px
        """The features, smoothed likewise."""
        self.smoothing = 0.0
        """Over how many seconds."""
        self.goal_px = goal_px
        self._tolerance_px = tolerance_px
        self.forget()

    def forget(self) -> None:
        """Begins anew, as after probing."""
        self.has_converged = False
        self.is_resting = False
        self._smoothed: Array | None = None
        self._within_s = 0.0
        self._phase_s = 0.0

    def update(self, features: Array, error_px: float, noise_px: float, elapsed: float, latency: float) -> None:
        """Takes one picture's features, and their mean distance to the goal."""
        tolerance_px = self._tolerance_px
        if error_px > NEAR * (tolerance_px + noise_px):
            self.forget()
            self.error_px = error_px
            self.features = features
            self.smoothing = 0.0
            return
        smoothing = min(SMOOTHING_S * max(2 * noise_px / tolerance_px, 1), LONGEST_SMOOTHING_S)
        if self._smoothed is not None:
            features = features + math.exp(-elapsed / smoothing) * (self._smoothed - features)
        self._smoothed = features
        self.features = features
        self.smoothing = smoothing
        self.error_px = error_and_size(features, self.goal_px)[0]
        self._phase_s += elapsed
        if self.error_px > LEAVING * tolerance_px + noise_px:
            self.has_converged = False
        if self.is_resting:
            self._rest(noise_px, latency + SMOOTHING_S)
        else:
            self._approach(elapsed)

    def _approach(self, elapsed: float) -> None:
        if self._phase_s > CORRECTING_S:
            self.has_converged = False
        if self.error_px < self._tolerance_px:
            self._within_s += elapsed
            aim = AIM + (1 - AIM) * self._within_s / AIMING_S
            if self.error_px < aim * self._tolerance_px or self.has_converged:
                self.is_resting = True
                self._phase_s = 0.0

    def _rest(self, noise_px: float, settling: float) -> None:
        allowed_px = WAKING * self._tolerance_px + noise_px / 2 if self.has_converged else self._tolerance_px
        if self.error_px > allowed_px:
            self.is_resting = False
            self._phase_s = 0.0
        elif self._phase_s >= settling:
            self.has_converged = True
