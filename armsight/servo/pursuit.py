"""Follow a target that moves, which a proportional law alone would trail by its speed over the gain.

The law's velocity over its gain is the way that is left. Added to where the commands had brought the arm when the
picture was taken, it tells where the goal is, in the commands' own terms. If that place recedes as fast as the arm
goes, either the target moves or the joints are taking up their backlash. A standstill tells which. A moving target's
velocity is then added to the law's.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from armsight.servo.guards.standstill import Standstill
from armsight.servo.motion import length
from armsight.values import Array

FIRST_PROOF_M = 0.02
"""The arm must trail the target for so far. This is doubled each time that the target turns out to be at rest."""
CHECKS = 4
"""How often that is judged on the way."""
RECEDING = (0.7, 1.5)
"""How far the goal then recedes, as a share of the arm's way. It is 0 for a still target, and 2 for a wrong sign."""
FARTHEST_M = 0.12
"""From farther than this, the law judges the way that is left too roughly."""
LEAST_LAG = 3.0
"""In tolerances. A target that is trailed by less is left to the law."""
ESCAPING_PX = 60.0
"""An error that has grown by more is no backlash, and a standstill might let such a target leave the picture."""
WINDOW_S = 0.9
"""The target's velocity is fitted over so long, or over `LEAST_PICTURES` if that is longer."""
LEAST_PICTURES = 6
FASTEST_GAIN = 3.0
"""With the latency allowed for, the gain is doubled up to this."""
SWAY_DEVIATIONS = 3.5
"""A target that is followed perfectly looks like a frozen picture. So the arm sways by this many times the noise."""
LEAST_SWAY_PX = 1.0
SWAY_RAD_S = 6.0
"""It is quick enough for the features to answer well before the leash ends."""


class PursuitStep(NamedTuple):
    """One step, with positions as the sum of the commands."""

    time: float
    pictured: Array
    """Where the arm was when the picture was taken."""
    wanted: Array
    """The law's velocity."""
    errors: Array
    """Each feature less its goal, in pixels."""
    error_px: float


class Pursuit:
    """Decides when a run follows a moving target, and gives the velocity while it does."""

    def __init__(self, gain: float, tolerance_px: float) -> None:
        self._gain = gain
        self._least_lag_px = LEAST_LAG * tolerance_px
        self._proof_m = FIRST_PROOF_M
        self.forget()

    def forget(self) -> None:
        """Begins anew, as after the features were lost."""
        self.is_active = False
        self._samples: deque[PursuitStep] = deque()
        self._checks: deque[PursuitStep] = deque(maxlen=CHECKS + 1)
        self._next_check_m = 0.0
        self._least_error_px = math.inf
        self._standstill: Standstill | None = None

    @property
    def stands_still(self) -> bool:
        """Whether the arm must stand, to show if the target moves."""
        return self._standstill is not None

    def watch(self, sample: PursuitStep, path: float, metric: Array, latency: float, noise_px: float) -> None:
        """Takes each step in which the run is servoing. `path` is the length of the arm's way so far, in metres."""
        samples = self._samples
        samples.append(sample)
        while len(samples) > LEAST_PICTURES and samples[0].time < sample.time - WINDOW_S:
            samples.popleft()
        self._least_error_px = min(self._least_error_px, sample.error_px)
        if self._standstill:
            self._conclude(self._standstill.target_moves(sample.time, sample.errors, noise_px))
        elif not self.is_active and path >= self._next_check_m:
            self._next_check_m = path + self._proof_m / CHECKS
            self._checks.append(sample)
            if not self._trails(metric):
                return
            if sample.error_px > self._least_error_px + ESCAPING_PX:
                self.is_active = True
            else:
                self._standstill = Standstill(sample.time, latency, self._gain * sample.error_px)

    def _conclude(self, target_moves: bool | None) -> None:
        if target_moves:
            self.is_active = True
            self._standstill = None
            self._proof_m = FIRST_PROOF_M
        elif target_moves is not None:
            self._proof_m *= 2
            self.forget()

    def _trails(self, metric: Array) -> bool:
        """Tell whether the goal has receded as fast as the arm went, over the last checks."""
        sample = self._checks[-1]
        if len(self._checks) <= CHECKS or sample.error_px < self._least_lag_px or len(self._samples) < LEAST_PICTURES:
            return False
        first = self._checks[0]
        travel = metric @ (sample.pictured - first.pictured)
        recession = travel + metric @ (sample.wanted - first.wanted) / self._gain
        is_straight = travel @ travel > (self._proof_m / 2) ** 2
        is_near = length(metric, sample.wanted) < self._gain * FARTHEST_M
        return is_straight and is_near and RECEDING[0] < recession @ travel / (travel @ travel) < RECEDING[1]

    def velocity(self, position: Array, latency: float, jacobian: Array, noise_px: float) -> Array:
        """Gives the velocity, and ends the pursuit if the target has stopped.

        Args:
            position: The sum of the commands so far.
            latency: How old the picture is.
            jacobian: From the velocity to that of the features, in pixels.
            noise_px: The standard deviation of a feature's coordinate.
        """
        times = np.array([sample.time for sample in self._samples])
        goals = np.array([sample.pictured + sample.wanted / self._gain for sample in self._samples])
        times -= times.mean()
        target_velocity = times @ goals / (times @ times)
        speed_px = length(jacobian, target_velocity) / math.sqrt(len(jacobian) / 2)
        if speed_px < self._gain * self._least_lag_px / 2:
            wanted = self._samples[-1].wanted
            self.forget()
            return wanted
        phase = SWAY_RAD_S * self._samples[-1].time
        sway_s = max(SWAY_DEVIATIONS * noise_px, LEAST_SWAY_PX) / speed_px
        way = goals[-1] + (latency + sway_s * math.sin(phase)) * target_velocity - position
        velocity = (1 + sway_s * SWAY_RAD_S * math.cos(phase)) * target_velocity
        return velocity + max(self._gain, min(2 * self._gain, FASTEST_GAIN)) * way
