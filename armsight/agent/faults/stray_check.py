"""Find rows that do not belong in the log, such as those of a second publisher on the same topic.

Such a row leaps away from the log's course and back, much further than the arm is seen to move. Jitter cannot do that,
for a row that is only early or late still lies on the arm's path.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from armsight.agent.faults.check import Check, CheckInput
from armsight.agent.faults.log_hypotheses import log_finding
from armsight.agent.faults.registry import FaultEntry, FaultRegistry
from armsight.agent.faults.ring_buffer import JointBuffer
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

NEAR_S = 1.0
LEAP = np.radians(8)
"""A leap exceeds by this much all that the joint was seen to move in the last `NEAR_S`."""
BACK_S = 0.65
"""A leap that is undone within this time was a stray reading. It spans two stray frames at 5 frames a second."""
COUNTED_S = 10.0
FEWEST = 6
"""Fewer frames with strays than this in `COUNTED_S` are glitches, and no fault."""


class _Stray(NamedTuple):
    time: float
    joints: Array
    is_zero: bool


class StrayCheck(Check):
    """Raises one fault for as long as strays keep coming. `seen` holds the postures of the frames before."""

    def __init__(self, arm: Arm, registry: FaultRegistry, seen: JointBuffer) -> None:
        self._arm = arm
        self._registry = registry
        self._seen = seen
        self._least_leap = LEAP * joint_units(arm)
        self._last_row = np.full(len(arm.joints), np.nan)
        self._open_leap = np.zeros(len(arm.joints))
        """The last leap that has not been undone."""
        self._open_leap_at = -np.inf
        self._last_large_change_at = -np.inf
        self._strays: deque[_Stray] = deque(maxlen=FEWEST)
        self._entry: FaultEntry | None = None
        self.ruled_out = np.zeros(len(arm.joints), bool)
        """A mask of the joints whose readings cannot be trusted while the fault lasts."""

    def observe(self, frame: CheckInput) -> None:
        """Look for a stray among the log's rows since the last frame."""
        time = frame.time
        is_empty = np.isnan(frame.log_rows).all(axis=1)
        rows = np.vstack([self._last_row, frame.log_rows[~is_empty]])
        self._last_row = rows[-1]
        changes = self._arm.difference(rows[1:], rows[:-1])
        if (np.abs(changes) > self._least_leap).any():
            self._last_large_change_at = time
            stray = self._find(time, rows, np.nan_to_num(changes))
            if stray:
                self._note(stray)
        if self._entry and time - self._strays[-1].time > COUNTED_S and time - self._last_large_change_at > NEAR_S:
            self._registry.close(self._entry, self._strays[-1].time)
            self._entry = None
            self.ruled_out = np.zeros_like(self.ruled_out)

    def _find(self, time: float, rows: Array, changes: Array) -> _Stray | None:
        """The last of these rows whose leap was undone, if there is one."""
        postures = self._seen.values[self._seen.times >= time - NEAR_S]
        postures = postures[~np.isnan(postures).any(axis=1)]
        if not len(postures):
            return None
        seen_ranges = np.ptp(self._arm.difference(postures, postures[-1]), axis=0)
        leaps = changes * (np.abs(changes) > self._least_leap + seen_ranges)
        stray = None
        for row in np.flatnonzero(leaps.any(axis=1)):
            is_undone = leaps[row] * self._open_leap < 0
            if is_undone.any() and time - self._open_leap_at <= BACK_S:
                both_ends = np.nan_to_num(rows[row : row + 2])
                stray = _Stray(time, is_undone, is_zero=bool((both_ends == 0).all(axis=1).any()))
                self._open_leap_at = -np.inf
            else:
                self._open_leap = leaps[row]
                self._open_leap_at = time
        return stray

    def _note(self, stray: _Stray) -> None:
        self._strays.append(stray)
        first = self._strays[0].time
        if not self._entry and (len(self._strays) < FEWEST or stray.time - first > COUNTED_S):
            return
        self.ruled_out = self.ruled_out | np.any([each.joints for each in self._strays], axis=0)
        if self.ruled_out.sum() > 1:  # The whole row is then another's, also where it happens to lie near.
            self.ruled_out = self.ruled_out | np.isfinite(self._last_row)
        where = "to all zeros" if any(each.is_zero for each in self._strays) else "away"
        message = (
            f"The joint log has stray rows: it leaps {where} and back again and again, which the arm is not seen to "
            "do. Does a second publisher write to the same topic or file? Log one alone."
        )
        finding = log_finding(self._arm, "strays", self.ruled_out, message)
        if not self._entry:
            explains_since = first - COUNTED_S
            self._entry = self._registry.open(finding, first, stray.time, is_firm=True, explains_since=explains_since)
        self._entry.finding = finding
