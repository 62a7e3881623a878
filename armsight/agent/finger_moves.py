"""Tell which way a hand's fingers last moved, from an openness that runs from 0, when shut, to 1, at the widest."""

from typing import Literal

import numpy as np

from armsight.values import Array

MOVE = 0.15
"""The fingers have moved if their openness changes by this much. Less may be an error of the reading."""
FAR = 0.35
"""No error of the reading is as large. Fingers that open by this much have let go, even of something soft."""
SHUT = 0.15
"""Fingers that are less open may be touching."""
SMOOTHING_S = 0.1
"""The openness is averaged over about this long."""
_ONSET = MOVE / 3
"""A move began when the fingers were last this near to where it started."""
_LONGEST_ONSET_S = 0.3
"""It began no longer ago than this. A slower drift is the reading's."""


class FingerMoves:
    """Follows the fingers from a first time, openness and place of the hand."""

    def __init__(self, time: float, openness: float, place: Array) -> None:
        self.last_move: Literal["closed", "opened"] | None = None
        self.began = time
        """When that move began, or last went on."""
        self.stopped_at = place
        """Where the hand was when it was noticed."""
        self._time = time
        self._rested = time
        self._openness = openness
        self._doubt = 0.0
        self._moved_to = openness
        self._narrowest = openness
        """Since the fingers last closed."""
        self._widest = openness
        """Since they last opened."""

    @property
    def is_shut(self) -> bool:
        """Whether the fingers may be touching."""
        return self._openness < SHUT

    @property
    def has_closed(self) -> bool:
        """Whether they have surely closed, as a drifting reading does not."""
        return self.last_move == "closed" and self._widest - self._openness > FAR + self._doubt

    @property
    def has_let_go(self) -> bool:
        """Whether they have surely opened too far to hold what they held."""
        return self.last_move == "opened" and self._openness - self._narrowest > FAR + self._doubt

    def follow(self, time: float, openness: float, doubt: float, place: Array) -> bool:
        """Take the next openness with its doubt, and say whether the fingers have moved, or have moved on."""
        self._openness = openness + (self._openness - openness) * float(np.exp((self._time - time) / SMOOTHING_S))
        self._time = time
        self._doubt = doubt
        self._narrowest = min(self._narrowest, self._openness)
        self._widest = max(self._widest, self._openness)
        closing = (self._moved_to if self.last_move == "closed" else self._widest) - self._openness
        opening = self._openness - (self._moved_to if self.last_move == "opened" else self._narrowest)
        if max(closing, opening) < _ONSET:
            self._rested = time
        if max(closing, opening) < MOVE:
            return False
        if closing > opening:
            self.last_move = "closed"
            self._narrowest = self._openness
        else:
            self.last_move = "opened"
            self._widest = self._openness
        self.began = max(self._rested, time - _LONGEST_ONSET_S)
        self.stopped_at = place
        self._moved_to = self._openness
        self._rested = time
        return True
