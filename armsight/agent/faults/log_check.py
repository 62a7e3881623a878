"""Notice that the log as a whole is wrong, before its encoders are blamed one by one."""

from collections import deque

import numpy as np

from armsight.agent.faults.check import Check, CheckInput
from armsight.agent.faults.comparison import FITS
from armsight.agent.faults.encoder_check import EncoderCheck
from armsight.agent.faults.log_hypotheses import (
    LogExcerpt,
    explain,
    is_frozen,
    is_impossible,
    is_moving,
    log_finding,
    logged_joints,
    usual_misfit,
)
from armsight.agent.faults.registry import FaultEntry, FaultRegistry, Finding
from armsight.geometry.arm import Arm
from armsight.values import Array

EVERY_S = 1.0
"""The hypotheses are tested this often, which is sooner than an encoder is blamed without a jump."""
FEWEST_ROWS = 3
"""Each test needs this many new rows, for a median."""
MOST_ROWS = 150
"""The tests use about the last 15 s."""
FROZEN_S = 2.5
"""Until then a log that has stopped may yet turn out to be late, or the tracker to have strayed."""
MISMATCH_S = 6.0
"""For how long several joints must disagree, on balance, before a fault with no known cause is raised."""
MOST_COUNTED_S = MISMATCH_S + 1
"""It bounds the time that a disagreement takes to fade."""
MISMATCH_FADING = 0.25
"""Another episode of one task agrees for a while now and then, so its agreement counts for less."""
LEFTOVERS = (0.0, 1.0, 2.5)
"""The misfits for each joint, with one joint blamed, that count against a mismatch, for nothing, and in full for it."""
RECENT_S = 20.0
"""A mismatch also explains the faults of so long before, for another log may at first differ in one joint alone."""
TIMING_STD_S = 0.1
"""The delay of a misread log cannot be measured, so this much is allowed for."""
AGREEING_MISFIT = FITS / 2
"""A log must fit this well for its fault to end."""
REFUTED_UNITS_MISFIT = 2 * FITS
REFUTED_ORDER_MISFIT = 4 * FITS
"""It must also fit this badly in degrees, or in another order, or its agreement may be chance."""
_NAMED_JOINTS = 3


class LogCheck(Check):
    """Raises one fault for a log that is misread, has stopped, or fits the pictures in no known way."""

    def __init__(self, arm: Arm, registry: FaultRegistry, encoders: EncoderCheck, stills: bool) -> None:
        self._arm = arm
        self._registry = registry
        self._encoders = encoders
        self._stills = stills
        self._entry: FaultEntry | None = None
        self._rows: deque[tuple[float, Array, Array, Array]] = deque(maxlen=MOST_ROWS)
        self._new_rows = 0
        self._agreeing_rows = 0
        self._waited_s = 0.0
        self._troubled_since = 0.0
        self._troubled_s = 0.0
        self._mismatched_since = 0.0
        self.mismatched_s = 0.0
        """For how long, on balance, several joints have disagreed at once."""
        self.ruled_out = np.zeros(len(arm.joints), bool)
        """A mask of the joints whose readings mean nothing while the fault lasts."""

    def observe(self, frame: CheckInput) -> None:
        """Take a frame that the encoder check has judged. Now and then, test the frames since the trouble began."""
        if frame.posture is None:
            return
        if self._entry and self._entry not in self._registry:
            self._clear()
        is_troubled = self._encoders.verdict.is_troubled or bool(is_impossible(self._arm, frame.log).any())
        self._count_trouble(frame, is_troubled)
        self._rows.append((frame.time, frame.log, frame.posture.joints, frame.posture.covariance))
        self._waited_s += frame.step
        self._new_rows += 1
        if self._waited_s < EVERY_S or self._new_rows < FEWEST_ROWS:
            return

        agrees = self._entry is not None and self._agrees(self._excerpt(self._new_rows))
        self._agreeing_rows = min(self._agreeing_rows + self._new_rows, len(self._rows)) if agrees else 0
        if agrees and (self._nature != "mismatch" or self._has_followed(frame.time)):
            self._registry.close(self._entry, self._agrees_since)
            self._clear()
        elif is_troubled or self.mismatched_s >= MISMATCH_S or self._nature == "mismatch":
            self._judge(frame.time)
        self._waited_s = 0.0
        self._new_rows = 0

    @property
    def _nature(self) -> str:
        return self._entry.finding.nature if self._entry else ""

    @property
    def _agrees_since(self) -> float:
        time, *_ = self._rows[-self._agreeing_rows]
        return time

    def _count_trouble(self, frame: CheckInput, is_troubled: bool) -> None:
        if not self._entry and self._troubled_s == 0:
            self._rows.clear()
            self._troubled_since = frame.time
            self._waited_s = 0.0
            self._new_rows = 0
        trouble_gain = 1 if is_troubled else -2
        self._troubled_s = float(np.clip(self._troubled_s + trouble_gain * frame.step, 0, MOST_COUNTED_S))
        if self.mismatched_s == 0:
            self._mismatched_since = frame.time
        mismatch_gain = float(np.interp(self._encoders.verdict.leftover, LEFTOVERS, (-MISMATCH_FADING, 0, 1)))
        self.mismatched_s = float(np.clip(self.mismatched_s + mismatch_gain * frame.step, 0, MOST_COUNTED_S))

    def _has_followed(self, time: float) -> bool:
        """Whether the log has agreed for long and through a movement, which another episode's does not."""
        return time - self._agrees_since >= MISMATCH_S and is_moving(self._arm, self._excerpt(self._agreeing_rows))

    def _clear(self) -> None:
        self._entry = None
        self._troubled_s = 0.0
        self.mismatched_s = 0.0
        self.ruled_out = np.zeros_like(self.ruled_out)

    def _judge(self, time: float) -> None:
        excerpt = self._excerpt(len(self._rows))
        finding = explain(self._arm, excerpt)
        if not finding and not self._entry:
            finding = self._mismatch(excerpt)
        if not finding or (finding.nature == "frozen" and self._troubled_s < FROZEN_S):
            return
        if self._nature != "mismatch" and len(finding.joints) < self.ruled_out.sum():
            return
        self.ruled_out = np.isin(self._arm.joint_names, finding.joints)
        self._entry = self._entry or self._raise(finding, time)
        self._entry.finding = finding
        self._entry.is_firm = finding.nature != "mismatch"

    def _raise(self, finding: Finding, time: float) -> FaultEntry:
        """The fault replaces those that it explains. One that affects a single joint explains no other."""
        if finding.nature == "mismatch":
            start = min(self._troubled_since, self._mismatched_since)
            return self._registry.open(finding, start, time, explains_since=start - RECENT_S)
        explains_since = np.inf if len(finding.joints) == 1 else self._troubled_since
        return self._registry.open(finding, self._troubled_since, time, explains_since=explains_since)

    def _mismatch(self, excerpt: LogExcerpt) -> Finding | None:
        arm = self._arm
        if self.mismatched_s < MISMATCH_S or not is_moving(arm, excerpt):
            return None
        scores = np.abs(arm.difference(excerpt.logs, excerpt.postures)) / np.sqrt(excerpt.variances)
        worst_first = np.argsort(-np.median(np.nan_to_num(scores), axis=0))
        worst = ", ".join(arm.joint_names[joint] for joint in worst_first[:_NAMED_JOINTS])
        message = (
            f"The joint log disagrees with the pictures in several joints, most in {worst}. The cause is unknown. "
            "Is it this recording's log, on the same clock, with the URDF's zeros and signs? Has the base moved?"
        )
        return log_finding(arm, "mismatch", logged_joints(excerpt), message)

    def _agrees(self, excerpt: LogExcerpt) -> bool:
        """Whether the log is right again, and not by chance: at zero, where two columns meet, or where it stopped."""
        arm = self._arm
        affected = np.where(self.ruled_out, excerpt.logs, np.nan)
        if is_impossible(arm, excerpt.logs).any() or np.isnan(affected).all():
            return False
        if usual_misfit(arm, excerpt, affected).plain > AGREEING_MISFIT:
            return False
        if self._nature == "units":
            return usual_misfit(arm, excerpt, np.radians(affected)).plain > REFUTED_UNITS_MISFIT
        if self._nature == "order":
            affected[:, self.ruled_out] = np.roll(affected[:, self.ruled_out], 1, axis=1)
            return usual_misfit(arm, excerpt, affected).plain > REFUTED_ORDER_MISFIT
        return self._nature != "frozen" or not is_frozen(excerpt.logs)

    def _excerpt(self, count: int) -> LogExcerpt:
        """The last rows, with covariances that are widened along the arm's movement for the unknown delay."""
        excerpt = LogExcerpt.of(list(self._rows)[-count:])
        if self._stills:
            return excerpt
        speeds = self._arm.difference(excerpt.postures[1:], excerpt.postures[:-1]) / np.diff(excerpt.times)[:, None]
        moves = TIMING_STD_S * np.vstack([speeds[:1], speeds])
        return excerpt._replace(covariances=excerpt.covariances + moves[:, None] * moves[:, :, None])
