"""Find an arm that is seen to stand still while its log moves on.

A log may be early, so the arm gets time to follow. A still picture is a still arm only if the picture is alive. Where
that cannot be told, the finding gives both causes.
"""

import numpy as np

from armsight.agent.faults.check import Check, CheckInput
from armsight.agent.faults.comparison import FITS, Comparison, small_parts
from armsight.agent.faults.delay_check import DelayCheck
from armsight.agent.faults.diagnosis import format_size
from armsight.agent.faults.log_check import LogCheck
from armsight.agent.faults.registry import FaultEntry, FaultRegistry, Finding
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array, Posture

SAME_MISFIT = FITS
"""The misfit for each joint up to which two postures are the same."""
APART_MISFIT = 4 * SAME_MISFIT
"""Twice as far. An arm that had followed its log so far would be seen to."""
FAR_SHARE = 0.03
"""How far the log must take the arm, as a share of its length. Backlash takes up less."""
BRISK_SPEED = np.radians(5)
"""One joint that creeps away more slowly is left to the encoder check, as a drift."""
MOVING_SPEED = np.radians(1)
"""A reading that changes more slowly is at rest."""
GRADUAL_S = 0.45
"""An encoder that loses counts jumps, whereas a log that moves on does so for at least this long."""
SLIP_S = 1.3
"""One joint that moves for a shorter time than this may be an encoder that slips."""
UNCHANGED_SHARE = 0.25
"""A picture that did not change at all for this share of the time may be frozen. Key frames stir it now and then."""
LEAVING_S = 0.15
"""For how long the arm must be seen elsewhere to have moved. One bad frame is not enough."""
RELEASED_S = 1.0
"""The same, once the arm has stalled."""
FIRM_S = 5.0
"""A shorter stall may turn out to be a pause that another recording's log does not make."""


class StallCheck(Check):
    """Raises one fault for as long as the arm stands, however often the log comes back to it."""

    def __init__(self, arm: Arm, registry: FaultRegistry, delay: DelayCheck, log_check: LogCheck) -> None:
        self._arm = arm
        self._registry = registry
        self._delay = delay
        self._log_check = log_check
        self._small_parts = small_parts(arm)
        self._units = joint_units(arm)
        self.is_stalled = False
        self._entry: FaultEntry | None = None
        self._nature = ""
        self._largest_gap = 0.0
        self._released_at = 0.0
        self._rest: Posture | None = None
        """Where the arm was last seen to arrive."""
        self._has_seen_motion = False
        self._away_s = 0.0
        self._allowed_lag_s = 0.0

        # The log's travel since it last agreed with the resting arm.
        self._since = 0.0
        self._first_log = np.full(len(arm.joints), np.nan)
        self._last_log = self._first_log
        self._waited_s = 0.0
        self._unchanged_s = 0.0
        self._moving_s = np.zeros(len(arm.joints))

    @property
    def is_suspected(self) -> bool:
        """Whether the log has moved since the arm last did."""
        return self._waited_s > 0

    def observe(self, frame: CheckInput) -> None:
        """Measure how far the log has gone since the arm came to rest, and raise the fault once that is far."""
        log = frame.log
        posture = frame.posture
        if posture is None:
            return
        if not self.is_suspected:
            # An arm whose log has not been fitting its movements gets longer: the log may be another episode's.
            self._allowed_lag_s = self._delay.longest_lag_s + self._has_seen_motion * self._log_check.mismatched_s
        if self._rest is None or self._has_moved(posture, self._rest, frame.step):
            self._come_to_rest(frame.time, log, posture)
        apart = self._compare(log, posture.joints, posture)
        if apart.is_within(SAME_MISFIT) or np.isnan(self._first_log + log)[~self._small_parts].all():
            self._restart(frame.time, log)
            return

        travel = self._compare(log, self._first_log, posture)
        strides = self._distances(self._arm.difference(log, self._last_log))
        self._moving_s += frame.step * (strides > MOVING_SPEED * frame.step)
        self._last_log = log
        if not self.is_suspected and travel.is_within(SAME_MISFIT):
            return
        self._waited_s += frame.step
        self._unchanged_s += frame.step * frame.conditions.is_still
        is_due = self._waited_s > self._allowed_lag_s and self._moving_s.max() >= GRADUAL_S
        if self.is_stalled or (is_due and self._has_left(apart, travel, posture)):
            self._report(frame, self._gap(apart, posture))

    def release(self) -> None:
        """End the fault, because the arm has moved and its log fits again. Until then another cause may explain it."""
        self._registry.close(self._entry, self._released_at)

    def _come_to_rest(self, time: float, log: Array, posture: Posture) -> None:
        if self.is_stalled:
            self._released_at = time - self._away_s
        self.is_stalled = False
        self._has_seen_motion = self._rest is not None
        self._rest = posture
        self._away_s = 0.0
        self._restart(time, log)

    def _restart(self, time: float, log: Array) -> None:
        """Measure the log's travel from here."""
        self._since = time
        self._first_log = log
        self._last_log = log
        self._waited_s = 0.0
        self._unchanged_s = 0.0
        self._moving_s = np.zeros(len(self._units))

    def _has_moved(self, posture: Posture, rest: Posture, step: float) -> bool:
        is_away = not self._compare(posture.joints, rest.joints, posture).is_within(SAME_MISFIT)
        self._away_s = self._away_s + step if is_away else 0.0
        return self._away_s > (RELEASED_S if self.is_stalled else LEAVING_S)

    def _has_left(self, apart: Comparison, travel: Comparison, posture: Posture) -> bool:
        """Whether the log has gone far from the arm and from where it was, in a way that no one encoder would."""
        if not (self._is_far(apart, posture) and self._is_far(travel, posture)):
            return False
        is_several_joints = travel.leftovers.min() > SAME_MISFIT * travel.count
        distances = self._distances(travel.difference)
        moving_s = self._moving_s[distances.argmax()]
        is_long_and_brisk = moving_s > SLIP_S and distances.max() > BRISK_SPEED * moving_s
        return bool(is_several_joints or is_long_and_brisk)

    def _is_far(self, comparison: Comparison, posture: Posture) -> bool:
        return not comparison.is_within(APART_MISFIT) and self._gap(comparison, posture) >= FAR_SHARE * self._arm.length

    def _distances(self, difference: Array) -> Array:
        """Each joint's distance, in radians or their like. It is zero for the small parts."""
        return np.abs(difference / self._units) * ~self._small_parts

    def _gap(self, comparison: Comparison, posture: Posture) -> float:
        """How far this difference of the joints moves any part of the arm, in metres."""
        moved = posture.joints + comparison.difference * ~self._small_parts
        before, after = self._arm.skeleton(np.array([posture.joints, moved]))
        return float(np.linalg.norm(after - before, axis=1).max())

    def _compare(self, joints: Array, others: Array, posture: Posture) -> Comparison:
        return Comparison.of(0.0, joints, self._arm.difference(joints, others), posture.covariance, self._small_parts)

    def _report(self, frame: CheckInput, gap: float) -> None:
        self.is_stalled = True
        if self._entry is None or self._entry not in self._registry:
            self._largest_gap = gap
            self._nature = "still" if self._unchanged_s > UNCHANGED_SHARE * self._waited_s else "stalled"
            self._entry = self._registry.open(self._finding(), self._since, frame.time, explains_since=self._since)
        self._largest_gap = max(self._largest_gap, gap)
        self._entry.finding = self._finding()
        self._entry.is_firm = self._entry.is_firm or frame.time - self._entry.fault.start > FIRM_S

    def _finding(self) -> Finding:
        gap = format_size(self._largest_gap, slides=True)
        message = {
            "stalled": f"The arm has stalled: it is seen to stand still while its joint log moves on, by up to {gap}. "
            "Is it blocked, braked or off? If not, the log is not measured on this arm, or the picture is frozen.",
            "still": f"The arm is seen to stand still while its joint log moves on, by up to {gap}. Either the arm "
            "has stalled or the picture is frozen: it has no noise to tell them apart by.",
        }[self._nature]
        return Finding("arm", self._nature, (), self._largest_gap, "m", message)
