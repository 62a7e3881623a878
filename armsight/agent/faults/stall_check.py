"""An arm that is seen to stand still while its log moves on.

A log may be early, so the arm gets time to follow. A still picture is a still arm only if the picture is alive. Where
that cannot be told, the finding gives both causes.
"""

import numpy as np

from armsight.agent.faults.comparison import FITS, Comparison, small_parts
from armsight.agent.faults.diagnosis import spell
from armsight.agent.faults.registry import Entry, Finding, Ledger
from armsight.geometry.arm import Arm, joint_units
from armsight.perception.conditions import Conditions
from armsight.values import Array, Posture

SAME = FITS
"""The misfit for each joint up to which two postures are the same."""
APART = 4 * SAME
"""Twice as far. An arm that had followed its log so far would be seen to."""
FAR = 0.03
"""How far the log must take the arm, as a share of its length. Backlash takes up less."""
BRISK = np.radians(5)
"""In a second. One joint that creeps away more slowly is left to the encoder check, as a drift."""
MOVING = np.radians(1)
"""In a second."""
GRADUAL_S = 0.45
"""An encoder that loses counts jumps, whereas a log that moves on does so for at least this long."""
SLIP_S = 1.3
"""One joint that moves for a shorter time than this may be an encoder that slips."""
DEAD_SHARE = 0.25
"""A picture that did not change at all for this share of the time may be frozen. Key frames stir it now and then."""
LEAVING_S, RELEASED_S = 0.15, 1.0
"""For how long the arm must be seen elsewhere to have moved: as a rule, and once it has stalled."""
FIRM_S = 5.0
"""A shorter stall may turn out to be a pause that another recording's log does not make."""


class StallCheck:
    """Raises one fault for as long as the arm stands, however often the log comes back to it."""

    def __init__(self, arm: Arm, ledger: Ledger) -> None:
        self._arm = arm
        self._ledger = ledger
        self._small_parts = small_parts(arm)
        self._units = joint_units(arm)
        self._entry: Entry | None = None
        self._rest: Posture | None = None
        self._released_at = 0.0
        self._away_s = 0.0
        self._gap = 0.0
        self._nature = ""
        self._lag_s = 0.0
        self.has_seen_motion = False
        self.is_stalled = False
        self._since = 0.0
        self._first_log = self._last_log = np.full(len(arm.joints), np.nan)
        self._waited_s = self._dead_s = 0.0
        self._moving_s = np.zeros(len(self._units))

    @property
    def is_suspected(self) -> bool:
        """Whether the log has moved since the arm last did."""
        return self._waited_s > 0

    def observe(
        self, time: float, log: Array, posture: Posture | None, conditions: Conditions, lag_s: float, step: float
    ) -> None:
        """Take a frame. The arm gets `lag_s` to follow its log, and joints that are NaN have no say."""
        if conditions.is_frozen:
            posture = self._rest
        if posture is None:
            return
        if not self.is_suspected:
            self._lag_s = lag_s
        if self._rest is None or self._has_moved(posture, self._rest, step):
            self.has_seen_motion = self._rest is not None
            self._come_to_rest(time, log, posture)
        apart = self._compare(log, posture.joints, posture)
        if _is_within(apart, SAME) or np.isnan(self._first_log + log)[~self._small_parts].all():
            self._restart(time, log)
            return
        travel = self._compare(log, self._first_log, posture)
        strides = np.abs(self._arm.difference(log, self._last_log) / self._units) * ~self._small_parts
        self._moving_s += step * (strides > MOVING * step)
        self._last_log = log
        if not self.is_suspected and _is_within(travel, SAME):
            return
        self._waited_s += step
        self._dead_s += step * (conditions.is_still or conditions.is_frozen)
        is_due = self._waited_s > self._lag_s and self._moving_s.max() >= GRADUAL_S
        if self.is_stalled or (is_due and self._has_left(apart, travel, posture)):
            self._report(time, self._reach(apart, posture), conditions)

    def settle(self, is_troubled: bool) -> None:
        """End the fault once the arm has moved and its log fits again. Until then another cause may explain it."""
        if not is_troubled:
            self._ledger.close(self._entry, self._released_at)

    def _come_to_rest(self, time: float, log: Array, posture: Posture) -> None:
        if self.is_stalled:
            self._released_at = time - self._away_s
        self.is_stalled = False
        self._rest = posture
        self._away_s = 0.0
        self._restart(time, log)

    def _restart(self, time: float, log: Array) -> None:
        """Measure the log's travel from here."""
        self._since = time
        self._first_log = self._last_log = log
        self._waited_s = self._dead_s = 0.0
        self._moving_s = np.zeros(len(self._units))

    def _has_moved(self, posture: Posture, rest: Posture, step: float) -> bool:
        is_away = not _is_within(self._compare(posture.joints, rest.joints, posture), SAME)
        self._away_s = self._away_s + step if is_away else 0.0
        return self._away_s > (RELEASED_S if self.is_stalled else LEAVING_S)

    def _has_left(self, apart: Comparison, travel: Comparison, posture: Posture) -> bool:
        """Whether the log has gone far from where it was and from the arm, in a way that no one encoder would."""
        if any(_is_within(way, APART) or self._reach(way, posture) < FAR * self._arm.length for way in (apart, travel)):
            return False
        is_several = travel.leftovers.min() > SAME * travel.count
        distances = np.abs(travel.difference / self._units) * ~self._small_parts
        moving_s = self._moving_s[distances.argmax()]
        return bool(is_several or (moving_s > SLIP_S and distances.max() > BRISK * moving_s))

    def _reach(self, way: Comparison, posture: Posture) -> float:
        """How far this difference of the joints moves any part of the arm, in metres."""
        moved = posture.joints + way.difference * ~self._small_parts
        before, after = self._arm.skeleton(np.array([posture.joints, moved]))
        return float(np.linalg.norm(after - before, axis=1).max())

    def _compare(self, joints: Array, others: Array, posture: Posture) -> Comparison:
        return Comparison.of(0.0, joints, self._arm.difference(joints, others), posture.covariance, self._small_parts)

    def _report(self, time: float, gap: float, conditions: Conditions) -> None:
        self.is_stalled = True
        if self._entry is None or self._entry not in self._ledger:
            self._gap = gap
            self._nature = "stalled"
            if self._dead_s > DEAD_SHARE * self._waited_s:
                self._nature = "frozen" if conditions.is_frozen else "still"
            self._entry = self._ledger.open(self._finding(), self._since, time, explains_since=self._since)
        self._gap = max(self._gap, gap)
        self._entry.finding = self._finding()
        self._entry.is_firm = self._entry.is_firm or time - self._entry.fault.start > FIRM_S

    def _finding(self) -> Finding:
        gap = spell(self._gap, slides=True)
        message = {
            "stalled": f"The arm has stalled: it is seen to stand still while its joint log moves on, by up to {gap}. "
            "Is it blocked, braked or off? If not, the log is not measured on this arm, or the picture is frozen.",
            "still": f"The arm is seen to stand still while its joint log moves on, by up to {gap}. Either the arm "
            "has stalled or the picture is frozen: it has no noise to tell them apart by.",
            "frozen": f"The picture has stopped changing while the joint log moves on, by up to {gap}. Most likely "
            "the stream is frozen. If it is not, the arm has stalled.",
        }[self._nature]
        kind = "camera" if self._nature == "frozen" else "arm"
        return Finding(kind, self._nature, (), self._gap, "m", message)


def _is_within(comparison: Comparison, limit: float) -> bool:
    return comparison.misfit <= limit * max(comparison.count, 1)
