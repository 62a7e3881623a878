"""Rows that do not belong in the log, such as those of a second publisher on the same topic.

Such a row leaps away from the log's course and back, much further than the arm is seen to move. Jitter cannot do that,
for a row that is only early or late still lies on the arm's path.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from armsight.agent.faults.registry import Entry, Finding, Ledger
from armsight.agent.faults.ring_buffer import Trace
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

LEAP = np.radians(8)
"""Beyond all that the joint was seen to move in `NEAR_S`."""
NEAR_S = 1.0
BACK_S = 0.65
"""A leap that is undone within this time was a stray reading. It spans two stray frames at 5 frames a second."""
COUNTED_S = 10.0
FEWEST = 6
"""Fewer frames with strays than this in `COUNTED_S` are glitches, and no fault."""


class _Stray(NamedTuple):
    time: float
    joints: Array
    is_zero: bool


class StrayCheck:
    """Raises one fault for as long as strays keep coming."""

    def __init__(self, arm: Arm, ledger: Ledger) -> None:
        self._arm = arm
        self._ledger = ledger
        self._least_leap = LEAP * joint_units(arm)
        self._last_row = np.full(len(arm.joints), np.nan)
        self._last_leap = np.zeros(len(arm.joints))
        self._leapt_at = self._leaps_until = -np.inf
        self._strays: deque[_Stray] = deque(maxlen=FEWEST)
        self._entry: Entry | None = None
        self.condemned = np.zeros(len(arm.joints), bool)
        """The joints whose readings cannot be trusted while the fault lasts."""

    def observe(self, time: float, rows: Array, seen: Trace) -> None:
        """Take the log's rows since the last frame, shaped (rows, joints)."""
        rows = np.vstack([self._last_row, rows[~np.isnan(rows).all(axis=1)]])
        self._last_row = rows[-1]
        leaps = self._arm.difference(rows[1:], rows[:-1])
        if (np.abs(leaps) > self._least_leap).any():
            self._leaps_until = time
            stray = self._find(time, rows, np.nan_to_num(leaps), seen)
            if stray:
                self._note(stray)
        if self._entry and time - self._strays[-1].time > COUNTED_S and time - self._leaps_until > NEAR_S:
            self._ledger.close(self._entry, self._strays[-1].time)
            self._entry = None
            self.condemned = np.zeros_like(self.condemned)

    def _find(self, time: float, rows: Array, leaps: Array, seen: Trace) -> _Stray | None:
        """The last of these rows whose leap was undone, if there is one."""
        postures = seen.values[seen.times >= time - NEAR_S]
        postures = postures[~np.isnan(postures).any(axis=1)]
        if not len(postures):
            return None
        leaps *= np.abs(leaps) > self._least_leap + np.ptp(self._arm.difference(postures, postures[-1]), axis=0)
        stray = None
        for row in np.flatnonzero(leaps.any(axis=1)):
            undone = leaps[row] * self._last_leap < 0
            if undone.any() and time - self._leapt_at <= BACK_S:
                stray = _Stray(time, undone, any(not np.nan_to_num(each).any() for each in rows[row : row + 2]))
                self._leapt_at = -np.inf
            else:
                self._last_leap = leaps[row]
                self._leapt_at = time
        return stray

    def _note(self, stray: _Stray) -> None:
        self._strays.append(stray)
        first = self._strays[0].time
        if not self._entry and (len(self._strays) < FEWEST or stray.time - first > COUNTED_S):
            return
        self.condemned = self.condemned | np.any([each.joints for each in self._strays], axis=0)
        if self.condemned.sum() > 1:  # The whole row is then another's, also where it happens to lie near.
            self.condemned = self.condemned | np.isfinite(self._last_row)
        names = tuple(np.array(self._arm.joint_names)[self.condemned].tolist())
        where = "to all zeros" if any(each.is_zero for each in self._strays) else "away"
        message = (
            f"The joint log has stray rows: it leaps {where} and back again and again, which the arm is not seen to "
            "do. Does a second publisher write to the same topic or file? Log one alone."
        )
        finding = Finding("log", "strays", names, len(names), "joints", message)
        if not self._entry:
            self._entry = self._ledger.open(finding, first, stray.time, is_firm=True, explains_since=first - COUNTED_S)
        self._entry.finding = finding
