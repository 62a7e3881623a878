"""Tells when a run has stopped getting anywhere, though its features are alive."""

import math

from armsight.servo.motion import length
from armsight.values import Array

SPAN_S = 1.0
"""The shortest time over which headway is judged, at the default gain. Two spans with none end the run."""
BACKLASH_PX_S = 30.0
"""A small error commands little speed. Taking up a degree of backlash lasts about this, divided by the error."""
LONGEST_SPAN_S = 8.0
LEAST_FALL = 0.05
LEAST_FALL_PX = 5.0
"""The error makes headway if it falls below its best by either that share or this much."""
LEAST_TRAVEL_M = 0.005
"""The least way in one span that counts as travel."""
STRAIGHTNESS = 1 / 3
"""The arm makes headway too if it gets this share of its path's length away, as when it follows a moving target."""
MAX_IDLE_SPANS = 2


class Headway:
    """Ends a run in which the error does not fall and the arm does not travel.

    Positions are the sum of the commands so far, and a `metric` turns their differences into metres at the tool.
    """

    def __init__(self, slowness: float) -> None:
        """`slowness` stretches all times, for a gain below the default."""
        self._slowness = slowness
        self.forget()

    def forget(self) -> None:
        """Begins anew, as at the goal or with another law."""
        self._start: Array | None = None
        self._ends = 0.0
        self._path = 0.0
        self._best_px = math.inf
        self._idle_spans = 0

    def pause(self, seconds: float) -> None:
        """Leaves out a time in which the arm had to wait."""
        self._ends += seconds

    def has_ended(self, time: float, error_px: float, position: Array, step: float, metric: Array) -> bool:
        """Tell whether the run has made no headway for too long.

        `error_px` may be NaN. `step` is the metres that the arm has gone since the last call.
        """
        self._path += step
        if self._start is not None:
            if time < self._ends:
                return False
            travel = length(metric, position - self._start)
            is_travelling = travel > max(LEAST_TRAVEL_M, STRAIGHTNESS * self._path)
            is_nearer = error_px < self._best_px - min(LEAST_FALL * self._best_px, LEAST_FALL_PX)
            self._idle_spans = 0 if is_travelling or is_nearer else self._idle_spans + 1
        if not self._idle_spans and error_px >= 0:
            self._best_px = error_px
        span = min(SPAN_S + BACKLASH_PX_S / error_px, LONGEST_SPAN_S) if error_px > 0 else SPAN_S
        self._ends = time + self._slowness * span
        self._start = position
        self._path = 0.0
        return self._idle_spans >= MAX_IDLE_SPANS
