"""Find a gripper that is seen to open and close while its reading does not change.

Fingers are few pixels, and are at times misread for seconds, so their std is too wide for one opening to prove a fault
soon. But a misreading holds one wrong opening, or wanders. A gripper at work moves from one steady opening to the next,
so those moves are what is counted.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

STEADY_S = 0.6
STEADY_STDS = 0.4
"""An opening is steady if it stays within this many stds for `STEADY_S`."""
MOVE_S = 2.0
MOVE_STDS = 1.0
"""A move leads to a steady opening that is this many stds away, within `MOVE_S`."""
FAR_STDS = 3.0
"""The openings must span this many stds, and one must be that far from the reading."""
FEWEST_MOVES = 2
UNCHANGED_STDS = 0.05
"""A stuck reading may still flicker by this much."""
REMEMBERED_S = 15.0
"""Moves that are further apart are not counted together."""
WORST_MISFIT = 0.3
"""Beyond this misfit of the arm's model, something may be hiding the fingers."""
_ROUNDING_S = 1e-6


class _Opening(NamedTuple):
    time: float
    value: float
    std: float


class _Move(NamedTuple):
    start: _Opening
    end: _Opening


class GripperMoves:
    """The moves that the gripper has been seen to make since its reading last changed."""

    def __init__(self) -> None:
        self._reading = np.nan
        self._recent: deque[_Opening] = deque()
        self._steady: _Opening | None = None
        self._moves: deque[_Move] = deque()

    def observe(self, time: float, reading: float, seen: float, std: float, model_misfit: float) -> float | None:
        """Take a frame, and give the time of the first move if the reading has now been shown to be stuck."""
        is_unchanged = abs(reading - self._reading) <= UNCHANGED_STDS * std
        if not is_unchanged:
            self._reading = reading
            self._recent.clear()
            self._steady = None
            self._moves.clear()
        if model_misfit > WORST_MISFIT or np.isnan(seen):
            self._recent.clear()
            return None
        self._note(_Opening(time, seen, std))
        while self._moves and self._moves[0].end.time < time - REMEMBERED_S:
            self._moves.popleft()
        if not self._is_at_work():
            return None
        onset = self._moves[0].start.time
        self._moves.clear()
        return onset

    def _note(self, now: _Opening) -> None:
        recent = self._recent
        if recent and now.time - recent[-1].time > STEADY_S:
            recent.clear()
        recent.append(now)
        while len(recent) > 1 and now.time - recent[1].time >= STEADY_S - _ROUNDING_S:
            recent.popleft()
        values = [opening.value for opening in recent]
        if now.time - recent[0].time < STEADY_S - _ROUNDING_S or max(values) - min(values) > STEADY_STDS * now.std:
            return
        last = self._steady
        self._steady = now._replace(value=sum(values) / len(values))
        if last and recent[0].time - last.time <= MOVE_S and _stds_apart(last, self._steady) > MOVE_STDS:
            self._moves.append(_Move(last, self._steady))

    def _is_at_work(self) -> bool:
        """Whether the moves join three openings. A tracker that wavers between two readings of a picture gives two."""
        if len(self._moves) < FEWEST_MOVES:
            return False
        openings = [opening for move in self._moves for opening in move]
        least, *others, most = sorted(openings, key=lambda opening: opening.value)
        has_middle = any(min(_stds_apart(least, other), _stds_apart(other, most)) > MOVE_STDS for other in others)
        is_off = any(abs(end.value - self._reading) > FAR_STDS * end.std for end in (least, most))
        return has_middle and is_off and _stds_apart(least, most) > FAR_STDS


def _stds_apart(one: _Opening, other: _Opening) -> float:
    return abs(one.value - other.value) / max(one.std, other.std)
