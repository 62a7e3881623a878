"""One encoder fault, from the moment that it is raised until the encoder agrees with the picture again."""

from collections.abc import Iterable

import numpy as np

from armsight.agent.faults.comparison import FITS, Comparison
from armsight.agent.faults.diagnosis import CLEAR, Course, Diagnosis, describe, diagnose
from armsight.agent.faults.jumps import Jump
from armsight.agent.faults.registry import Finding, Ledger
from armsight.geometry.arm import Arm
from armsight.values import Array

HEALED_S, HEALED_AFTER_JUMP_S = 3.0, 0.7
KEPT = 1000
TELLING = 20.0
"""The misfit, summed over seconds, that tells two suspects apart."""


class Case:
    """Raises a fault on `joints`, whose onset lies between the two `onsets`, and follows it.

    With `is_stuck`, the fault's nature is known already.
    """

    def __init__(
        self,
        arm: Arm,
        ledger: Ledger,
        joints: tuple[int, ...],
        past: Iterable[Comparison],
        onsets: tuple[float, float],
        now: float,
        *,
        is_stuck: bool = False,
    ) -> None:
        self.joints = joints
        self._arm = arm
        self._ledger = ledger
        self._onsets = onsets
        self._is_stuck = is_stuck
        self._rows: list[list[Array]] = [[] for _ in joints]
        self._spacing = self._lead = self._healed = 0.0
        self._jumped: float | None = None
        for comparison in past:
            self._note(comparison)
        self._agrees_since = np.inf
        self._diagnosis = self._diagnose(np.inf)
        course = self._course(np.inf)
        self._error = float(np.median(np.abs(course.errors[course.times >= min(onsets[1], course.times[-1])])))
        self._reading = course.logs[-1, joints[0]]
        self.entry = ledger.open(self._finding(), min(self._diagnosis.onset, now), now)

    def note_jump(self, jump: Jump) -> None:
        if jump.joint in self.joints and abs(jump.size) > self._error / 2:
            self._jumped = jump.time

    def follow(self, now: Comparison, step: float) -> None:
        """Close the fault if it is over. This case's joints must have their say in `now`."""
        self._note(now)
        if len(self.joints) == 2:
            self._weigh_suspects(now, step)
        joint = self.joints[0]
        error = abs(now.errors[joint])
        deviation = now.tempered_deviations[joint]
        just_jumped = self._jumped is not None and now.time - self._jumped < HEALED_S
        if error > max(self._error / 2, 1.5 * deviation) or error > CLEAR * deviation:
            self._healed = max(self._healed - 2 * step / HEALED_S, 0.0)
        elif error < self._error / 2 and self._error > (2 if just_jumped else CLEAR) * deviation:
            if self._healed == 0:
                self._agrees_since = now.time
            if now.leftovers[joint] < 2 * FITS * now.count and not self._is_masked(now.log, deviation):
                self._healed += step / (HEALED_AFTER_JUMP_S if just_jumped else HEALED_S)
        if self._healed < 1:
            return
        self._healed = 0.0
        end = self._jumped if self._jumped is not None and just_jumped else self._agrees_since
        nature = self._diagnosis.nature
        self.diagnose(end)
        if self._diagnosis.nature == nature or not self._is_masked(now.log, deviation):
            self._ledger.close(self.entry, end)

    def diagnose(self, until: float = np.inf) -> None:
        """Bring the finding up to date with all that was seen until then."""
        self._diagnosis = self._diagnose(until)
        self.entry.finding = self._finding()

    def _is_masked(self, log: Array, deviation: float) -> bool:
        """Whether the fault would not show now: a flipped sign is right at zero, and a stuck sensor where it stuck."""
        reading = log[self.joints[0]]
        if self._diagnosis.dependence:
            return bool(abs(self._diagnosis.dependence.at(log)) < max(2 * CLEAR * deviation, self._error / 2))
        if self._diagnosis.nature == "flipped":
            twice = self._arm.difference(np.full(len(self._arm.joints), 2 * reading), np.zeros(1))[self.joints[0]]
            return abs(twice) < 2 * CLEAR * deviation
        return self._diagnosis.nature == "stuck" and abs(reading - self._reading) < deviation

    def _weigh_suspects(self, now: Comparison, step: float) -> None:
        first, second = now.leftovers[list(self.joints)]
        if abs(second - first) > CLEAR**2 / 2:
            self._lead += step * np.clip(second - first, -TELLING / 2, TELLING / 2)
        if abs(self._lead) > TELLING:
            kept = int(self._lead < 0)
            self.joints = (self.joints[kept],)
            self._rows = [self._rows[kept]]

    def _note(self, now: Comparison) -> None:
        for joint, rows in zip(self.joints, self._rows, strict=True):
            if np.isfinite(now.errors[joint]) and (not rows or now.time - rows[-1][0] >= self._spacing):
                rows.append(np.hstack([now.time, now.errors[joint], now.tempered_deviations[joint], now.log]))
            if len(rows) > KEPT:
                del rows[1::2]
                self._spacing = (rows[-1][0] - rows[0][0]) / len(rows)

    def _course(self, until: float) -> Course:
        rows = np.array(self._rows[0])
        rows = rows[: max(int((rows[:, 0] < until).sum()), 1)]
        return Course(times=rows[:, 0], errors=rows[:, 1], deviations=rows[:, 2], logs=rows[:, 3:])

    def _diagnose(self, until: float) -> Diagnosis:
        joint = self.joints[0]
        course = self._course(until)
        if self._is_stuck:
            errors = course.errors[course.times >= min(self._onsets[0], course.times[-1])]
            return Diagnosis("stuck", self._onsets[0], float(max(errors, key=abs)))
        return diagnose(course, joint, self._arm.slides[joint], *self._onsets)

    def _finding(self) -> Finding:
        return describe(self._arm, self.joints, self._diagnosis)
