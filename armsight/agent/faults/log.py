"""Notice that the log as a whole is wrong, before its encoders are blamed one by one."""

from collections import deque

import numpy as np

from armsight.agent.faults.comparison import FITS
from armsight.agent.faults.ledger import Finding, Ledger
from armsight.agent.faults.misreading import Stretch, explain, impossible, is_frozen, is_moving, misfits
from armsight.geometry.arm import Arm
from armsight.values import Array, Fault, Posture

EVERY_S, FROZEN_S, MISMATCH_S = 1.0, 2.5, 8.0
TIMING_DOUBT_S = 0.1
GROSS = 20.0
"""The misfit for each joint that, when no single joint explains it for long, means another log or another arm."""
_KEPT, _FEWEST = 150, 3


class LogCheck:
    def __init__(self, arm: Arm, ledger: Ledger, stills: bool) -> None:
        self._arm, self._ledger, self._stills = arm, ledger, stills
        self._rows: deque[tuple[float, Array, Array, Array]] = deque(maxlen=_KEPT)
        self._since = self._troubled_s = self._waited_s = 0.0
        self._fresh = 0
        self._fault: Fault | None = None
        self._finding = Finding("", (), 0.0, "", "")
        self.condemned = np.zeros(len(arm.joints), bool)
        """The joints whose readings mean nothing while the fault lasts."""

    def observe(self, time: float, log: Array, posture: Posture, is_troubled: bool, step: float) -> None:
        is_troubled = is_troubled or bool(impossible(self._arm, log).any())
        if not self._fault and self._troubled_s == 0:
            self._rows.clear()
            self._since, self._waited_s, self._fresh = time, 0.0, 0
        self._troubled_s = float(np.clip(self._troubled_s + (step if is_troubled else -2 * step), 0, MISMATCH_S + 1))
        self._rows.append((time, log, posture.joints, posture.covariance))
        self._waited_s, self._fresh = self._waited_s + step, self._fresh + 1
        if self._waited_s < EVERY_S or self._fresh < _FEWEST:
            return
        if self._fault and self._has_healed(self._stretch(self._fresh)):
            self.finish(self._rows[-self._fresh][0])
        elif is_troubled or self._finding.nature == "mismatch":
            self._judge(time)
        self._waited_s, self._fresh = 0.0, 0

    def finish(self, time: float) -> None:
        if self._fault:
            self._ledger.close(self._fault, self._finding, time)
        self._fault, self._troubled_s, self.condemned = None, 0.0, np.zeros_like(self.condemned)
        self._finding = self._finding._replace(nature="")

    def _judge(self, time: float) -> None:
        stretch = self._stretch(len(self._rows))
        finding = explain(self._arm, stretch) or (None if self._fault else self._mismatch(stretch))
        if finding and finding.nature == "frozen" and self._troubled_s < FROZEN_S:
            return  # It may yet turn out to be late, or the tracker to have strayed.
        if finding and len(finding.joints) >= self.condemned.sum() * (self._finding.nature != "mismatch"):
            self._finding, self.condemned = finding, np.isin(self._arm.joint_names, finding.joints)
            self._fault = self._fault or self._ledger.open("log", finding, self._since, time)

    def _mismatch(self, stretch: Stretch) -> Finding | None:
        arm = self._arm
        if (
            self._troubled_s < MISMATCH_S
            or misfits(arm, stretch, stretch.logs)[1] < GROSS
            or not is_moving(arm, stretch)
        ):
            return None
        scores = np.abs(arm.difference(stretch.logs, stretch.postures)) / np.sqrt(stretch.covariances.diagonal(0, 1, 2))
        names = np.array(arm.joint_names)
        worst = ", ".join(names[np.argsort(-np.median(np.nan_to_num(scores), axis=0))[:3]])
        present = tuple(names[np.isfinite(stretch.logs).any(axis=0)].tolist())
        message = (
            f"The joint log disagrees with the pictures in several joints, most in {worst}. "
            "Is it this recording's log, on the same clock, with the URDF's zeros and signs?"
        )
        return Finding("mismatch", present, len(present), "joints", message)

    def _has_healed(self, stretch: Stretch) -> bool:
        """A wrong log is right by chance at times: at zero, where two columns meet, or where it stopped."""
        arm, logs, nature = self._arm, stretch.logs, self._finding.nature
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
