"""Notice that the log as a whole is wrong, before its encoders are blamed one by one."""

from collections import deque

import numpy as np

from armsight.agent.faults.comparison import FITS
from armsight.agent.faults.encoder_check import Verdict
from armsight.agent.faults.log_hypotheses import Stretch, explain, impossible, is_frozen, is_moving, misfits
from armsight.agent.faults.registry import Entry, Finding, Ledger
from armsight.geometry.arm import Arm
from armsight.values import Array, Posture

EVERY_S, FROZEN_S, MISMATCH_S = 1.0, 2.5, 6.0
MISMATCH_FADING = 0.25
"""Another episode of one task agrees for a while now and then, so its agreement counts for less."""
TIMING_DOUBT_S = 0.1
LEFTOVERS = (0.0, 1.0, 2.5)
"""The misfits for each joint, with one joint blamed, that count against a mismatch, for nothing, and in full for it."""
RECENT_S = 20.0
"""A mismatch also explains the faults of so long before, for another log may at first differ in one joint alone."""
_KEPT, _FEWEST = 150, 3


class LogCheck:
    """Raises one fault for a log that is misread, has stopped, or fits the pictures in no known way."""

    def __init__(self, arm: Arm, ledger: Ledger, stills: bool) -> None:
        self._arm = arm
        self._ledger = ledger
        self._stills = stills
        self._rows: deque[tuple[float, Array, Array, Array]] = deque(maxlen=_KEPT)
        self._since = self._troubled_s = self._waited_s = 0.0
        self._mismatched_since = 0.0
        self.mismatched_s = 0.0
        """For how long, on balance, several joints have disagreed at once."""
        self._fresh = self._agreeing = 0
        self._entry: Entry | None = None
        self.condemned = np.zeros(len(arm.joints), bool)
        """The joints whose readings mean nothing while the fault lasts."""

    def observe(self, time: float, log: Array, posture: Posture, verdict: Verdict, step: float) -> None:
        """Take a frame, with what it said of the single encoders."""
        if self._entry and self._entry not in self._ledger:
            self._clear()
        is_troubled = verdict.is_troubled or bool(impossible(self._arm, log).any())
        if not self._entry and self._troubled_s == 0:
            self._rows.clear()
            self._since = time
            self._waited_s = 0.0
            self._fresh = 0
        self._troubled_s = float(np.clip(self._troubled_s + (step if is_troubled else -2 * step), 0, MISMATCH_S + 1))
        if self.mismatched_s == 0:
            self._mismatched_since = time
        gain = float(np.interp(verdict.leftover, LEFTOVERS, (-MISMATCH_FADING, 0, 1)))
        self.mismatched_s = float(np.clip(self.mismatched_s + gain * step, 0, MISMATCH_S + 1))
        self._rows.append((time, log, posture.joints, posture.covariance))
        self._waited_s += step
        self._fresh += 1
        if self._waited_s < EVERY_S or self._fresh < _FEWEST:
            return
        agrees = self._entry is not None and self._agrees(self._stretch(self._fresh))
        self._agreeing = min(self._agreeing + self._fresh, len(self._rows)) if agrees else 0
        if agrees and (self._nature != "mismatch" or self._has_followed(time)):
            self._ledger.close(self._entry, self._rows[-self._agreeing][0])
            self._clear()
        elif is_troubled or self.mismatched_s >= MISMATCH_S or self._nature == "mismatch":
            self._judge(time)
        self._waited_s = 0.0
        self._fresh = 0

    @property
    def _nature(self) -> str:
        return self._entry.finding.nature if self._entry else ""

    def _has_followed(self, time: float) -> bool:
        """Whether the log has agreed for long and through a movement, which another episode's does not."""
        is_long = time - self._rows[-self._agreeing][0] >= MISMATCH_S
        return is_long and is_moving(self._arm, self._stretch(self._agreeing))

    def _clear(self) -> None:
        self._entry = None
        self._troubled_s = self.mismatched_s = 0.0
        self.condemned = np.zeros_like(self.condemned)

    def _judge(self, time: float) -> None:
        stretch = self._stretch(len(self._rows))
        finding = explain(self._arm, stretch) or (None if self._entry else self._mismatch(stretch))
        if not finding or (finding.nature == "frozen" and self._troubled_s < FROZEN_S):
            return  # A log that has stopped may yet turn out to be late, or the tracker to have strayed.
        if self._nature != "mismatch" and len(finding.joints) < self.condemned.sum():
            return
        self.condemned = np.isin(self._arm.joint_names, finding.joints)
        if not self._entry:
            since = explains_since = self._since
            if finding.nature == "mismatch":
                since = min(since, self._mismatched_since)
                explains_since = since - RECENT_S
            elif self.condemned.sum() == 1:
                explains_since = np.inf
            self._entry = self._ledger.open(finding, since, time, explains_since=explains_since)
        self._entry.finding = finding
        self._entry.is_firm = finding.nature != "mismatch"

    def _mismatch(self, stretch: Stretch) -> Finding | None:
        arm = self._arm
        if self.mismatched_s < MISMATCH_S or not is_moving(arm, stretch):
            return None
        scores = np.abs(arm.difference(stretch.logs, stretch.postures)) / np.sqrt(stretch.covariances.diagonal(0, 1, 2))
        names = np.array(arm.joint_names)
        worst = ", ".join(names[np.argsort(-np.median(np.nan_to_num(scores), axis=0))[:3]])
        present = tuple(names[np.isfinite(stretch.logs).any(axis=0)].tolist())
        message = (
            f"The joint log disagrees with the pictures in several joints, most in {worst}. The cause is unknown. "
            "Is it this recording's log, on the same clock, with the URDF's zeros and signs? Has the base moved?"
        )
        return Finding("log", "mismatch", present, len(present), "joints", message)

    def _agrees(self, stretch: Stretch) -> bool:
        """A wrong log is right by chance at times: at zero, where two columns meet, or where it stopped."""
        arm = self._arm
        logs = stretch.logs
        nature = self._nature
        named = np.where(self.condemned, logs, np.nan)
        if impossible(arm, logs).any() or np.isnan(named).all() or misfits(arm, stretch, named)[0] > FITS / 2:
            return False
        if nature == "units":
            return misfits(arm, stretch, np.radians(named))[0] > 2 * FITS
        if nature == "order":
            named[:, self.condemned] = np.roll(named[:, self.condemned], 1, axis=1)
            return misfits(arm, stretch, named)[0] > 4 * FITS
        return nature != "frozen" or not is_frozen(logs)

    def _stretch(self, count: int) -> Stretch:
        """The delay of a misread log is unknown, so the covariance widens along the arm's movement."""
        times, logs, postures, covariances = map(np.array, zip(*list(self._rows)[-count:], strict=True))
        if not self._stills:
            speeds = self._arm.difference(postures[1:], postures[:-1]) / np.diff(times)[:, None]
            moves = TIMING_DOUBT_S * np.vstack([speeds[:1], speeds])
            covariances = covariances + moves[:, None] * moves[:, :, None]
        return Stretch(logs, postures, covariances)
