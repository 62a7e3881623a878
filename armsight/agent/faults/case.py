"""One encoder fault, from the moment that it is raised until the encoder agrees with the picture again."""

from collections.abc import Iterable

import numpy as np

from armsight.agent.faults.comparison import Comparison
from armsight.agent.faults.diagnosis import CLEAR, Course, Diagnosis, describe, diagnose
from armsight.agent.faults.jumps import Jump
from armsight.agent.faults.ledger import Finding, Ledger
from armsight.geometry.arm import Arm

HEALED_S, HEALED_AFTER_JUMP_S = 3.0, 0.7
KEPT = 1000
TELLING = 20.0
"""The misfit, summed over seconds, that tells two suspects apart."""


class Case:
    def __init__(
        self, arm: Arm, ledger: Ledger, joints: tuple[int, ...], past: Iterable[Comparison], onsets: tuple[float, float]
    ) -> None:
        self.joints, self._arm, self._ledger, self._onsets = joints, arm, ledger, onsets
        self._rows: list[list[tuple[float, ...]]] = [[] for _ in joints]
        self._spacing = self._lead = self._healed = 0.0
        self._jumped: float | None = None
        for comparison in past:
            self._note(comparison)
        self._agrees_since = np.inf
        self._diagnosis = self._diagnose(np.inf)
        course = self._course(np.inf)
        self._error = float(np.median(np.abs(course.errors[course.times >= min(onsets[1], course.times[-1])])))
        self._reading = course.readings[-1]

    def open(self, now: float) -> None:
        self._fault = self._ledger.open("encoder", self._finding(), min(self._diagnosis.onset, now), now)

    def note_jump(self, jump: Jump) -> None:
        if jump.joint in self.joints and abs(jump.size) > self._error / 2:
            self._jumped = jump.time

    def follow(self, now: Comparison, step: float) -> bool:
        """Whether the fault is over. This case's joints must have their say in `now`."""
        self._note(now)
        if len(self.joints) == 2:
            self._weigh_suspects(now, step)
        joint = self.joints[0]
        error, deviation = abs(now.errors[joint]), now.tempered_deviations[joint]
        just_jumped = self._jumped is not None and now.time - self._jumped < HEALED_S
        if error > max(self._error / 2, 1.5 * deviation) or error > CLEAR * deviation:
            self._healed = max(self._healed - 2 * step / HEALED_S, 0.0)
        elif error < self._error / 2 and self._error > (2 if just_jumped else CLEAR) * deviation:
            if self._healed == 0:
                self._agrees_since = now.time
            if not self._is_masked(now.log[joint], deviation):
                self._healed += step / (HEALED_AFTER_JUMP_S if just_jumped else HEALED_S)
        if self._healed < 1:
            return False
        end = self._jumped if self._jumped is not None and just_jumped else self._agrees_since
        nature, self._diagnosis, self._healed = self._diagnosis.nature, self._diagnose(end), 0.0
        if self._diagnosis.nature != nature and self._is_masked(now.log[joint], deviation):
            return False
        self._ledger.close(self._fault, self._finding(), end)
        return True

    def finish(self, time: float) -> None:
        self._diagnosis = self._diagnose(np.inf)
        self._ledger.close(self._fault, self._finding(), time)

    def _is_masked(self, reading: float, deviation: float) -> bool:
        """A flipped sign is right at zero, and a stuck sensor where it stuck."""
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
            self.joints, self._rows = (self.joints[kept],), [self._rows[kept]]

    def _note(self, now: Comparison) -> None:
        for joint, rows in zip(self.joints, self._rows, strict=True):
            if np.isfinite(now.errors[joint]) and (not rows or now.time - rows[-1][0] >= self._spacing):
                rows.append((now.time, now.log[joint], now.errors[joint], now.tempered_deviations[joint]))
            if len(rows) > KEPT:
                del rows[1::2]
                self._spacing = (rows[-1][0] - rows[0][0]) / len(rows)

    def _course(self, until: float) -> Course:
        rows = np.array(self._rows[0])
        return Course(*rows[: max(int((rows[:, 0] < until).sum()), 1)].T)

    def _diagnose(self, until: float) -> Diagnosis:
        return diagnose(self._course(until), self._arm.slides[self.joints[0]], *self._onsets)

    def _finding(self) -> Finding:
        return describe(self._arm, self.joints, self._diagnosis)
