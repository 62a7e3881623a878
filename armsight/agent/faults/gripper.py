"""A gripper that is seen to open and close while its reading does not change.

Fingers are few pixels, and are at times misread for seconds, so their deviation is too wide for one opening to prove a
fault soon. But a misreading holds one wrong opening, or wanders. A gripper at work steps from one steady opening to the
next, so those steps are what is counted.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

STEADY_S = 0.6
STEADY = 0.4
"""An opening is steady if it stays within this many deviations for `STEADY_S`."""
STEP, STEP_S = 1.0, 2.0
"""A step leads to an opening that is so many deviations away, within this time."""
FAR = 3.0
"""The openings must span so many deviations, and one must be that far from the reading."""
FEWEST_STEPS = 2
UNCHANGED = 0.05
"""The deviations by which a stuck reading may still flicker."""
REMEMBERED_S = 15.0
WORST_MISFIT = 0.3
"""Beyond this misfit of the arm's model, something may be hiding the fingers."""


class _Opening(NamedTuple):
    time: float
    value: float
    deviation: float


class GripperSteps:
    """The steps that the gripper has been seen to make since its reading last changed."""

    def __init__(self) -> None:
        self._reading = np.nan
        self._recent: deque[_Opening] = deque()
        self._steady: _Opening | None = None
        self._steps: deque[tuple[_Opening, _Opening]] = deque()

    def observe(self, time: float, reading: float, seen: float, deviation: float, model_misfit: float) -> float | None:
        """Take a frame, and give the time of the first step if the reading has now been shown to be stuck."""
        if not abs(reading - self._reading) <= UNCHANGED * deviation:
            self._reading = reading
            self._recent.clear()
            self._steady = None
            self._steps.clear()
        if model_misfit > WORST_MISFIT or np.isnan(seen):
            self._recent.clear()
            return None
        self._note(_Opening(time, seen, deviation))
        while self._steps and self._steps[0][1].time < time - REMEMBERED_S:
            self._steps.popleft()
        if not self._is_at_work():
            return None
        onset = self._steps[0][0].time
        self._steps.clear()
        return onset

    def _note(self, now: _Opening) -> None:
        recent = self._recent
        if recent and now.time - recent[-1].time > STEADY_S:
            recent.clear()
        recent.append(now)
        while len(recent) > 1 and now.time - recent[1].time >= STEADY_S - 1e-6:
            recent.popleft()
        values = [opening.value for opening in recent]
        if now.time - recent[0].time < STEADY_S - 1e-6 or max(values) - min(values) > STEADY * now.deviation:
            return
        last = self._steady
        self._steady = now._replace(value=sum(values) / len(values))
        if last and recent[0].time - last.time <= STEP_S and _apart(last, self._steady) > STEP:
            self._steps.append((last, self._steady))

    def _is_at_work(self) -> bool:
        """Whether the steps join three openings. A tracker that wavers between two readings of a picture gives two."""
        if len(self._steps) < FEWEST_STEPS:
            return False
        openings = sorted((opening for step in self._steps for opening in step), key=lambda opening: opening.value)
        least, *others, most = openings
        has_middle = any(min(_apart(least, other), _apart(other, most)) > STEP for other in others)
        is_off = any(abs(end.value - self._reading) > FAR * end.deviation for end in (least, most))
        return has_middle and is_off and _apart(least, most) > FAR


def _apart(one: _Opening, other: _Opening) -> float:
    """In deviations."""
    return abs(one.value - other.value) / max(one.deviation, other.deviation)
