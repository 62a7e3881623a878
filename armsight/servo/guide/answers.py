"""The guards that stop a guided arm whose pictures do not answer its commands.

A frozen camera and an arm that does not obey look alike: the commands go on, and the posture stays. So the tool may go
only the stopping distance beyond the last picture that confirmed its move. A `metric` turns a small move of the joints
into a vector as long as the tool's way.
"""

import math

import numpy as np

from armsight.servo.backlash import PLAYS
from armsight.servo.controller import Halt
from armsight.servo.guide.bounds import DEVIATIONS
from armsight.servo.guide.response import Pictured
from armsight.servo.motion import length
from armsight.values import Array, Posture

LEAST_ANSWER = 0.5
"""A picture confirms a move if it shows this share of it."""
FAINTEST_ANSWER = 0.25
"""It must also show this share of the tool's deviation, since less may be the tracker's drift."""
SETBACK = 1.0
"""A tool that is seen this many deviations behind where it was has been pushed or misseen, and is judged from there."""
MOST_PLAY_M = 0.025
"""The joints' play may swallow this much of the tool's way: more than a degree in each joint of a Panda does."""
TAUT = 0.9
"""The share of the stopping distance at which the arm counts as at its end, which it nears ever more slowly."""
WAIT_S = 0.7
"""How long the arm waits there for a picture that is only late."""
LEAST_WINDOW = math.radians(1)
WINDOW_DEVIATIONS = 3.0
"""A joint is judged whenever it should have gone the least window and so many of its deviations."""
STRIKES = 2
"""It must fail in so many windows in a row, since one may hold a push or a mistake of the tracker."""
LEAST_JOINT_ANSWER = 0.25
_STALLED = (
    "The arm's picture does not answer the commands. Check that the camera is not frozen, and that the arm obeys and "
    "is not blocked."
)


class Confirmation:
    """Keeps the last picture that confirmed the tool's move, and so how far the tool has gone blind."""

    is_fresh: bool
    """Whether the newest picture confirmed the move, if there was one to confirm."""
    _judged_from: Array
    _shown: float
    """The way that the pictures have shown since, too little to confirm the move."""
    _doubt: float
    """How far the seen tool has wandered while the arm waited. Such a camera is live, but may have missed as much."""
    _last_joints: Array
    _waited: float
    _is_waiting: bool

    def __init__(self, joints: Array, pictured: Pictured) -> None:
        self._renew(joints, pictured)

    def observe(self, joints: Array, pictured: Pictured, metric: Array, deviation: float) -> None:
        """Take a new picture's posture, and the deviation with which it shows the tool."""
        if self._is_waiting:
            self._doubt = min(self._doubt + length(metric, joints - self._last_joints), DEVIATIONS * deviation)
        self._last_joints = joints
        commanded = metric @ (pictured.motors - self._judged_from)
        if not commanded.any():
            self._joints = joints
            return
        self.is_fresh = False
        shown = float(metric @ (joints - self._joints) @ commanded / np.linalg.norm(commanded))
        expected = float(np.linalg.norm(commanded)) - self._swallowed(pictured.motors - self._judged_from, metric)
        self._shown = max(shown - FAINTEST_ANSWER * deviation, 0.0)
        if shown > max(LEAST_ANSWER * expected, FAINTEST_ANSWER * deviation):
            self._renew(joints, pictured)
        elif shown < -SETBACK * deviation:
            self._joints = joints
            self._judged_from = pictured.motors

    def blind_move(self, motors: Array, metric: Array) -> Array:
        """Give how far the joints may have gone beyond what the pictures have shown."""
        move = motors - self._anchor.earliest_motors
        way = length(metric, self.gains * move)
        known = self._swallowed(move, metric) + self._shown + self._doubt
        return self.gains * move * (1 - known / way) if way > known else np.zeros_like(move)

    @property
    def gains(self) -> Array:
        """The joints' gains as they were believed to be then, since pictures that do not answer spoil that belief."""
        return self._anchor.gains

    def wait(self, elapsed: float, share: float, delay: float) -> bool:
        """Tell whether the arm waits, with this share of its stopping distance gone. Raise `Halt` if in vain."""
        self._waited = self._waited + elapsed if share > TAUT else 0.0
        if self._waited > WAIT_S + delay:
            raise Halt("stalled", _STALLED)
        self._is_waiting = self._waited > delay
        return self._is_waiting

    def _renew(self, joints: Array, pictured: Pictured) -> None:
        self.is_fresh = True
        self._anchor = pictured
        self._joints = joints
        self._judged_from = pictured.motors
        self._last_joints = joints
        self._shown = 0.0
        self._doubt = 0.0
        self._waited = 0.0
        self._is_waiting = False

    def _swallowed(self, move: Array, metric: Array) -> float:
        """The most of the tool's way in a move of the motors that the joints' play may have taken up."""
        down, up = self._anchor.slack
        way = metric @ move
        parts = (way @ metric) * move.clip(-down, up) / max(float(np.linalg.norm(way)), 1e-12)
        return min(float(parts.clip(0).sum()), MOST_PLAY_M)


class JointAnswers:
    """Names a joint that stands still or goes the wrong way, which the others' moves can hide at the tool."""

    def __init__(self, names: tuple[str, ...], units: Array, joints: Array, motors: Array) -> None:
        self._names = names
        self._units = units
        self._joints = joints
        self._motors = motors
        self._reversals = np.zeros(len(names))
        self._unanswered = np.zeros(len(names))

    def observe(self, posture: Posture, motors: Array) -> None:
        """Take a new picture's posture, with the motors' positions in it. Raise `Halt` if a joint has failed."""
        commanded = motors - self._motors
        windows = LEAST_WINDOW * self._units + WINDOW_DEVIATIONS * posture.deviations
        is_due = np.abs(commanded) > windows
        answers = (posture.joints - self._joints) / np.where(is_due, commanded, 1.0)
        reversals = np.where(answers < -LEAST_ANSWER, self._reversals + 1, 0)
        is_onward = self._unanswered * commanded >= 0
        unanswered = np.where(answers < LEAST_JOINT_ANSWER, is_onward * self._unanswered + commanded, 0)
        self._reversals = np.where(is_due, reversals, self._reversals)
        self._unanswered = np.where(is_due, unanswered, self._unanswered)
        self._joints = np.where(is_due, posture.joints, self._joints)
        self._motors = np.where(is_due, motors, self._motors)

        for joint in np.flatnonzero(self._reversals >= STRIKES):
            reason = f"{self._names[joint]} moves against its commands. Check its sign and the order of the joints."
            raise Halt("diverging", reason)
        for joint in np.flatnonzero(np.abs(self._unanswered) > PLAYS[-1] * self._units + STRIKES * windows):
            raise Halt("stalled", f"{self._names[joint]} does not answer the commands. {_STALLED.partition('. ')[2]}")
