"""The hand's opening as the words are to have it. Only a change that was seen is a movement."""

import numpy as np

from armsight.description.arsom import Arsom
from armsight.values import Array

UNSEEN_S = 0.45
"""What the hand did while it was out of sight for longer than this is no movement. It allows one frame at 5 fps."""
_PAUSE_TICKS = 4
"""A shorter stop may be only the turn from one movement into the next."""
_PAUSE_PROBABILITY = 0.2
"""A pause need not be the likeliest word: it is brief, and with the hand out of sight the posture wanders."""
_MEMORY = 0.8
"""The weight of a tick's expectation after one more tick."""
_CLOSURES = {"Grasping": 0.7, "Releasing": 0.0}
"""What each leaves behind."""


class Opening:
    """Follows the gripper's joint along one track.

    A hand that is out of sight stays as it was last seen, or open if it never was. But if the arm pauses just where
    teaching had a grasp or a release, the hand is presumed to have closed or opened.
    """

    def __init__(self, arsom: Arsom, time: float, seen: float, doubt: float) -> None:
        self._arsom = arsom
        self._is_seen = bool(np.isfinite(doubt))
        self.value = seen if self._is_seen else arsom.scaler.widest
        self._seen_at = time if self._is_seen else -np.inf
        self._expected = np.zeros(len(arsom.labels))
        self._paused_ticks = 0

    def follow(self, time: float, seen: float, doubt: float, was_lost: bool) -> float:
        """Move as far as the joint surely moved. Return how much of that happened out of sight."""
        was_seen = self._is_seen and not was_lost
        self._is_seen = bool(np.isfinite(doubt))
        if not self._is_seen:
            return 0.0
        was_unseen = not was_seen and time - self._seen_at > UNSEEN_S
        self._seen_at = time
        if was_unseen:
            return self._move_to(seen)
        self._move_to(min(max(self.value, seen - doubt), seen + doubt))
        return 0.0

    def presume(self, time: float, unit: int, probabilities: Array) -> float:
        """Take a tick's winner and its labels' probabilities. Return the change that is presumed, which is mostly 0."""
        arsom = self._arsom
        if arsom.successors is None:
            return 0.0
        if "Resting" not in arsom.labels or probabilities[arsom.labels.index("Resting")] < _PAUSE_PROBABILITY:
            self._expected = _MEMORY * self._expected + arsom.successors[unit]
            self._paused_ticks = 0
            return 0.0
        self._paused_ticks += 1
        closure = _CLOSURES.get(arsom.labels[self._expected.argmax()])
        if closure is None or self._paused_ticks != _PAUSE_TICKS or time - self._seen_at <= UNSEEN_S:
            return 0.0
        return self._move_to(arsom.scaler.widest + closure * arsom.scaler.closing)

    def _move_to(self, value: float) -> float:
        change = value - self.value
        self.value = value
        return change
