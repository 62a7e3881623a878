"""One of several cameras: its tracker, its latest evidence, and how that is brought up to the present."""

from collections import deque
from dataclasses import replace

import numpy as np

from armsight.geometry.arm import joint_units
from armsight.perception.conditions import Conditions
from armsight.perception.evidence import Evidence, Testimony
from armsight.perception.model import PerceptionModel
from armsight.perception.tracker import NOT_FOUND, UNSURE, Tracker, TrackResult
from armsight.values import Array, Posture

MISSED_FRAMES = 2.5
"""A camera's evidence serves for this many of its usual intervals."""
FIRST_INTERVAL_S = 0.1
LONGEST_WAIT_S = 1.05
"""No evidence serves for longer. It allows one frame a second, as the describer does."""
VELOCITY_SPAN_S = 0.06
"""A velocity is taken over at least this long, since one step at a high rate is mostly noise."""
FIRST_SPEED_STD = 0.5
"""In radians a second: how fast the joints may move before their velocity is known."""
USUAL_ACCELERATION = 2.0
"""In radians a second squared: how fast any joint may start or stop with no warning."""
VELOCITY_MEMORY_S = 0.3
"""For how long the errors of the velocity are remembered."""
STEADY_DISSENT = 3
"""A camera disagrees once this many of its fits in a row were left out. One alone may be a search that went astray."""


class Witness:
    """Tracks in one camera's frames, and gives the latest evidence as it stands at any moment near them.

    Evidence is carried along the velocity that this camera itself has seen. The fused velocity would feed back.

    Args:
        model: What was learned for this camera.
        delay_s: How much later than the station's clock its frames are stamped.
        stills: Whether each frame stands alone.
        withheld: The indices of links that must not be looked at.
    """

    def __init__(self, model: PerceptionModel, delay_s: float, stills: bool, withheld: tuple[int, ...]) -> None:
        self.uncertainty = model.uncertainty
        self.result = TrackResult()
        self.stamp: float | None = None
        """The time of the latest frame, or since when one is expected."""
        self._arm = model.arm
        self._tracker = Tracker(model, stills=stills, withheld=withheld)
        self._conditions = Conditions()
        self._delay_s = delay_s
        self._stills = stills
        self._interval_s = FIRST_INTERVAL_S
        self._path: deque[tuple[float, Array]] = deque()
        self._units = joint_units(model.arm)
        self._forget_motion()
        self._dissents = 0
        self._is_judged = True

    def see(self, image: Array, stamp: float, now: float, expected: Posture | None) -> None:
        """Track in the next frame, starting from the posture that is expected at the station's time `now`."""
        shown = stamp - self._delay_s
        if expected and self._path:
            lag = now - shown
            expected = Posture(expected.joints - lag * self._velocity, expected.covariance + self._drift(lag))
        if self.stamp is not None and stamp > self.stamp:
            self._interval_s = max(stamp - self.stamp, (self._interval_s + stamp - self.stamp) / 2)
        self.stamp = stamp
        earlier = self.result.evidence
        self.result = self._tracker.see(image, stamp, expected)
        self._conditions = self._tracker.conditions
        if self._conditions.is_still or self.result.trouble not in ("", NOT_FOUND, UNSURE):
            self._dissents = 0  # Its trouble has a better name.
        evidence = self.result.evidence
        if evidence is None or self._stills:
            self._forget_motion()
        if evidence is not None and evidence is not earlier:
            self._follow(shown, evidence.likelihood.joints)
            self._is_judged = False

    def evidence(self, now: float) -> Evidence | None:
        """Return the latest evidence, if there is any that still serves."""
        return None if self._is_overdue(now) else self.result.evidence

    def testimony(self, evidence: Evidence, now: float) -> Testimony:
        """Weigh the evidence, and carry it to the station's time `now`."""
        age = 0.0 if self._stills else now - self._path[-1][0]
        likelihood, sharpness = evidence.weighed(self.uncertainty, self._drift(age))
        return Testimony(likelihood._replace(joints=likelihood.joints + age * self._velocity), sharpness)

    def judge(self, is_left_out: bool) -> None:
        """Note whether the latest evidence was left out for its conflict with the others. Each frame counts once."""
        if not self._is_judged:
            self._dissents = self._dissents + 1 if is_left_out else 0
            self._is_judged = True

    @property
    def has_dissented(self) -> bool:
        """Whether its last fit was left out."""
        return self._dissents > 0

    @property
    def is_still(self) -> bool:
        """Whether its picture has stopped changing."""
        return self._conditions.is_still

    @property
    def speed(self) -> float:
        """How fast it sees the joints move, as the norm of their velocities in radians a second."""
        return float(np.linalg.norm(self._velocity / self._units))

    @property
    def has_moved(self) -> bool:
        """Whether its view is known to differ from the taught one."""
        return self._tracker.has_moved

    def conditions(self, now: float, is_used: bool) -> Conditions:
        """Return the conditions of its latest frame, and how it stands among the other cameras."""
        if self._is_overdue(now):
            return Conditions(is_silent=True, is_used=False)
        return replace(self._conditions, disagrees=self._dissents >= STEADY_DISSENT, is_used=is_used)

    def _drift(self, seconds: float) -> Array:
        """Return the covariance of the error that comes of following the velocity for so long."""
        unwarned = USUAL_ACCELERATION * self._units * seconds**2 / 2
        return seconds**2 * self._velocity_covariance + np.diag(unwarned**2)

    def _is_overdue(self, now: float) -> bool:
        if self.stamp is None:
            return False
        patience_s = 0.0 if self._stills else min(MISSED_FRAMES * self._interval_s, LONGEST_WAIT_S)
        return now - self.stamp > patience_s

    def _forget_motion(self) -> None:
        self._path.clear()
        self._velocity = np.zeros(len(self._arm.joints))
        self._velocity_covariance = np.diag((FIRST_SPEED_STD * self._units) ** 2)

    def _follow(self, time: float, joints: Array) -> None:
        """Update the velocity, and the covariance of its errors."""
        if self._path and time - self._path[-1][0] > LONGEST_WAIT_S:
            self._forget_motion()
        path = self._path
        while len(path) > 1 and time - path[1][0] >= VELOCITY_SPAN_S:
            path.popleft()
        if path:
            step_s = time - path[-1][0]
            miss = self._arm.difference(joints, path[-1][1]) / step_s - self._velocity
            kept = np.exp(-step_s / VELOCITY_MEMORY_S)
            self._velocity_covariance = kept * self._velocity_covariance + (1 - kept) * np.outer(miss, miss)
            self._velocity = self._arm.difference(joints, path[0][1]) / (time - path[0][0])
        path.append((time, joints))
