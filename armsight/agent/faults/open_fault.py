"""Follow one encoder fault, from the moment that it is raised until the encoder agrees with the picture again."""

from collections.abc import Iterable

import numpy as np

from armsight.agent.faults.comparison import FITS, Comparison, wrap_angles
from armsight.agent.faults.diagnosis import AGREEING_STDS, CLEAR_STDS, Diagnosis, ErrorHistory, describe, diagnose
from armsight.agent.faults.jumps import Jump
from armsight.agent.faults.registry import FaultRegistry, Finding
from armsight.geometry.arm import Arm
from armsight.values import Array

RECOVERY_S = 3.0
"""For how long the encoder must agree again. Disagreement takes that back twice as fast."""
RECOVERY_AFTER_JUMP_S = 0.7
"""Less is needed once the reading has jumped back."""
CLEAR_AFTER_JUMP_STDS = 2
"""Agreement counts only where the fault would have been clear. After a jump back, this many stds are enough."""
MOST_ROWS = 1000
"""A longer history is thinned out, so that memory stays flat."""
DECISIVE_LEAD = 20.0
"""The difference in misfit, summed over seconds, that tells two suspects apart. It takes 2 s at the least."""


class OpenEncoderFault:
    """Raises a fault, and keeps its diagnosis up to date.

    Args:
        arm: The arm.
        registry: Where the fault is raised.
        joints: The faulty joint, or two that cannot be told apart yet.
        past: The comparisons so far.
        onsets: The earliest and the latest time at which the fault may have begun.
        now: The time at which it is raised.
        is_stuck: Whether the sensor is already known to be stuck.
    """

    def __init__(
        self,
        arm: Arm,
        registry: FaultRegistry,
        joints: tuple[int, ...],
        past: Iterable[Comparison],
        onsets: tuple[float, float],
        now: float,
        *,
        is_stuck: bool = False,
    ) -> None:
        self.joints = joints
        self._arm = arm
        self._registry = registry
        self._onsets = onsets
        self._is_stuck = is_stuck
        self._rows: list[list[Array]] = [[] for _ in joints]
        """For each suspect, rows of the time, its error, that error's std and the log."""
        self._spacing_s = 0.0
        self._first_suspect_lead = 0.0
        self._recovery = 0.0
        """From 0 to 1, at which the fault ends."""
        self._agrees_since = np.inf
        self._jumped_at = -np.inf
        for comparison in past:
            self._note(comparison)

        history = self._history(np.inf)
        self._first_error = float(np.median(np.abs(history.errors[history.is_from(onsets[1])])))
        self._first_reading = history.logs[-1, joints[0]]
        self._diagnosis = self._diagnose(history)
        self.entry = registry.open(self._finding(), min(self._diagnosis.onset, now), now)

    def note_jump(self, jump: Jump) -> None:
        """Take a jump in the log, which may be the fault's end."""
        if jump.joint in self.joints and abs(jump.size) > self._first_error / 2:
            self._jumped_at = jump.time

    def follow(self, now: Comparison, step: float) -> None:
        """Take a comparison that does not ignore this fault's joints, and end the fault if it is over."""
        self._note(now)
        if len(self.joints) == 2:
            self._weigh_suspects(now, step)
        std = now.tempered_stds[self.joints[0]]
        has_just_jumped = now.time - self._jumped_at < RECOVERY_S
        self._weigh_recovery(now, std, has_just_jumped, step)
        if self._recovery < 1:
            return
        self._recovery = 0.0
        end = self._jumped_at if has_just_jumped else self._agrees_since
        nature = self._diagnosis.nature
        self.update_diagnosis(end)
        if self._diagnosis.nature == nature or not self._is_masked(now.log, std):
            self._registry.close(self.entry, end)

    def update_diagnosis(self, until: float = np.inf) -> None:
        """Bring the finding up to date with all that was seen until then."""
        self._diagnosis = self._diagnose(self._history(until))
        self.entry.finding = self._finding()

    def _weigh_recovery(self, now: Comparison, std: float, has_just_jumped: bool, step: float) -> None:
        joint = self.joints[0]
        error = abs(now.errors[joint])
        halfway = self._first_error / 2
        clear_stds = CLEAR_AFTER_JUMP_STDS if has_just_jumped else CLEAR_STDS
        if error > max(halfway, AGREEING_STDS * std) or error > CLEAR_STDS * std:
            self._recovery = max(self._recovery - 2 * step / RECOVERY_S, 0.0)
        elif error < halfway and self._first_error > clear_stds * std:
            if self._recovery == 0:
                self._agrees_since = now.time
            is_well_tracked = now.leftovers[joint] < 2 * FITS * now.count
            if is_well_tracked and not self._is_masked(now.log, std):
                self._recovery += step / (RECOVERY_AFTER_JUMP_S if has_just_jumped else RECOVERY_S)

    def _is_masked(self, log: Array, std: float) -> bool:
        """Whether the fault would not show now: a flipped sign is right at zero, and a stuck sensor where it stuck."""
        joint = self.joints[0]
        unmistakable = 2 * CLEAR_STDS * std
        if self._diagnosis.dependence:
            return bool(abs(self._diagnosis.dependence.at(log)) < max(unmistakable, self._first_error / 2))
        if self._diagnosis.nature == "flipped":
            error = 2 * log[joint] if self._arm.slides[joint] else wrap_angles(2 * log[joint])
            return bool(abs(error) < unmistakable)
        return self._diagnosis.nature == "stuck" and abs(log[joint] - self._first_reading) < std

    def _weigh_suspects(self, now: Comparison, step: float) -> None:
        first, second = now.leftovers[list(self.joints)]
        lead = second - first
        if abs(lead) > CLEAR_STDS**2 / 2:
            self._first_suspect_lead += step * np.clip(lead, -DECISIVE_LEAD / 2, DECISIVE_LEAD / 2)
        if abs(self._first_suspect_lead) > DECISIVE_LEAD:
            kept = 0 if self._first_suspect_lead > 0 else 1
            self.joints = (self.joints[kept],)
            self._rows = [self._rows[kept]]

    def _note(self, now: Comparison) -> None:
        for joint, rows in zip(self.joints, self._rows, strict=True):
            is_due = not rows or now.time - rows[-1][0] >= self._spacing_s
            if is_due and np.isfinite(now.errors[joint]):
                rows.append(np.hstack([now.time, now.errors[joint], now.tempered_stds[joint], now.log]))
            if len(rows) > MOST_ROWS:
                del rows[1::2]
                self._spacing_s = (rows[-1][0] - rows[0][0]) / len(rows)

    def _history(self, until: float) -> ErrorHistory:
        rows = np.array(self._rows[0])
        count = max(int((rows[:, 0] < until).sum()), 1)
        rows = rows[:count]
        return ErrorHistory(times=rows[:, 0], errors=rows[:, 1], stds=rows[:, 2], logs=rows[:, 3:])

    def _diagnose(self, history: ErrorHistory) -> Diagnosis:
        joint = self.joints[0]
        earliest, latest = self._onsets
        if self._is_stuck:
            errors = history.errors[history.is_from(earliest)]
            return Diagnosis("stuck", earliest, float(max(errors, key=abs)))
        return diagnose(history, joint, self._arm.slides[joint], earliest, latest)

    def _finding(self) -> Finding:
        return describe(self._arm, self.joints, self._diagnosis)
