"""Decide that an encoder is wrong: soon after a jump in the log that the arm did not make, and otherwise with patience.

Without a jump, suspicion grows while one joint alone explains a large difference, and fades when it does not (a CUSUM).
The tracker's errors last for seconds, so it is time that counts, and never the number of frames.
"""

from collections import deque
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from armsight.agent.faults.alignment import Aligned
from armsight.agent.faults.comparison import FITS, Comparison, small_parts
from armsight.agent.faults.gripper import GripperSteps
from armsight.agent.faults.hand import is_lopsided
from armsight.agent.faults.jumps import SHARP, Jump, Jumps
from armsight.agent.faults.open_fault import Case
from armsight.agent.faults.registry import Ledger
from armsight.agent.faults.ring_buffer import Trace
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

SUSPECT, GLARING = 4.5, 9.0
"""Deviations at which suspicion begins to grow, and grows fastest."""
PROOF_S, SMALL_PART_PROOF_S = 2.5, 8.0
BIAS = np.radians(0.4)
"""The least deviation of an error that lasts: links sag, and a calibration is less true far from where it was made."""
WIDEST = np.radians(4)
"""A joint whose deviation is larger cannot be checked."""
WIDEST_OF_TRAVEL = 0.15
RIVAL = 6.0
"""A joint that leaves at most this much more misfit than the best fits too."""
ALIGNED = 0.8
UNMOVED_FADING = 0.25
HALF_TURN = np.radians(165)
"""A hand that is not lopsided looks the same after half a turn, so the tracker may be that far off."""
REMEMBERED = 600


class Verdict(NamedTuple):
    """What one frame says of the encoders."""

    unchecked: Array
    """The joints that are neither found faulty nor seen to be right."""
    is_troubled: bool
    """Whether there is a difference that no open fault explains."""
    leftover: float
    """The misfit for each joint that remains if one more joint is blamed. It is 0 if the log fits as it is."""


class EncoderCheck:
    """Raises a fault for each joint whose reading alone explains a difference from the picture."""

    def __init__(self, arm: Arm, ledger: Ledger) -> None:
        self._arm = arm
        self._ledger = ledger
        self._jumps = Jumps(arm)
        self._gripper_steps = GripperSteps()
        indices = np.arange(len(arm.joints))
        self._small_parts = small_parts(arm)
        self._proof_s = np.where(self._small_parts, SMALL_PART_PROOF_S, PROOF_S)
        self._widest = np.where(
            indices == arm.gripper, WIDEST_OF_TRAVEL * np.minimum(arm.upper - arm.lower, 1), WIDEST * joint_units(arm)
        )
        self._bias = BIAS * joint_units(arm)
        self._suspicion = np.zeros(len(indices))
        self._since = np.zeros(len(indices))
        self._past: deque[Comparison] = deque(maxlen=REMEMBERED)
        self._cases: list[Case] = []

    @property
    def doubted(self) -> Array:
        """The joints whose readings say nothing about the time."""
        return self.faulty | self._jumps.suspects()

    def read(self, log: Trace) -> list[Jump]:
        """Take the log's newest reading, and give the sharp jumps that it shows."""
        jumps = self._jumps.find(log)
        for jump in jumps:
            for case in self._cases:
                case.note_jump(jump)
            if jump.joint != self._arm.gripper and not self.faulty[jump.joint]:
                before = next((past for past in reversed(self._past) if past.time < jump.time), None)
                self._jumps.propose(jump, before.errors[jump.joint] if before else 0.0)
        return [jump for jump in jumps if jump.sharpness > SHARP and jump.joint != self._arm.gripper]

    def judge(self, time: float, pair: Aligned, model_misfit: float, step: float) -> Verdict:
        """Raise and clear faults. `model_misfit` runs from 0 to 1, where the arm's model does not fit the picture."""
        heeding = partial(self._compare, pair)
        now = heeding(())
        self._past.append(now)
        for case in self._open_cases:
            case.follow(heeding(case.joints), step)
        self._cases = self._open_cases
        for jump in self._jumps.weigh(now, heeding, step):
            if not self.faulty[jump.joint]:
                self._open((jump.joint,), (jump.time, jump.time), time)
                self._cases[-1].entry.is_firm = jump.sharpness > SHARP and now.leftovers[jump.joint] < FITS * now.count
        self._check_gripper(time, pair, model_misfit)
        deviations = now.tempered_deviations
        scores = np.nan_to_num(np.abs(now.errors) / np.maximum(deviations, self._bias))
        is_blurred = deviations > self._widest
        can_tell = np.isfinite(now.errors) & (~is_blurred | (scores > SUSPECT))
        self._suspect(time, now, scores, can_tell, 1 - model_misfit, step)
        disagrees = ~self.faulty & ((scores > SUSPECT) | (np.abs(now.difference) > 3 * self._widest))
        tolerated = FITS * max(now.count, 1)
        unsure = ~self.faulty & (is_blurred | (now.leftovers.min() > tolerated))
        return Verdict(
            unchecked=np.isnan(now.errors) | disagrees | unsure,
            is_troubled=now.misfit > tolerated or bool(disagrees.any()),
            leftover=(now.misfit > tolerated) * (1 - model_misfit) ** 2 * now.leftovers.min() / max(now.count, 1),
        )

    def diagnose(self) -> None:
        """Bring the findings of the open faults up to date."""
        for case in self._open_cases:
            case.diagnose()

    def forget(self) -> None:
        """Drop all suspicions, because something else explains them."""
        self._suspicion[:] = 0
        self._jumps.forget()
        self._past.clear()

    @property
    def faulty(self) -> Array:
        """A mask of the joints with an open fault."""
        faulty = np.zeros(len(self._suspicion), bool)
        for case in self._open_cases:
            faulty[list(case.joints)] = True
        return faulty

    @property
    def _open_cases(self) -> list[Case]:
        return [case for case in self._cases if case.entry in self._ledger]

    @cached_property
    def _has_even_hand(self) -> Array:
        """A mask with the last joint in it, if half a turn of that cannot be seen."""
        last = self._arm.chain_joints[-1]
        is_even = self._small_parts[last] and not self._arm.slides[last] and not is_lopsided(self._arm, last)
        return (np.arange(len(self._suspicion)) == last) & is_even

    def _compare(self, pair: Aligned, heeded: tuple[int, ...]) -> Comparison:
        """Faulty joints have no say about the others, and nor do the small parts, which are often misseen."""
        doubted = self.faulty | self._small_parts
        doubted[list(heeded)] = False
        return Comparison.of(*pair, doubted)

    def _check_gripper(self, time: float, pair: Aligned, model_misfit: float) -> None:
        gripper = self._arm.gripper
        if gripper is None or self.faulty[gripper]:
            return
        reading = pair.log[gripper]
        seen = reading - pair.difference[gripper]
        deviation = np.sqrt(pair.covariance[gripper, gripper])
        onset = self._gripper_steps.observe(pair.log_time, reading, seen, deviation, model_misfit)
        if onset is not None:
            self._cases.append(
                Case(self._arm, self._ledger, (gripper,), self._past, (onset, onset), time, is_stuck=True)
            )

    def _suspect(self, time: float, now: Comparison, scores: Array, can_tell: Array, trust: float, step: float) -> None:
        fits = now.leftovers < min(now.leftovers.min() + 3 * RIVAL, FITS * now.count)
        gains = ((scores * fits - SUSPECT) / (GLARING - SUSPECT)).clip(-1, 1)
        gains = np.where(gains > 0, trust * gains, gains)
        if len(self._past) > 1:  # A sensor that does not move may agree by chance.
            gains = np.where((gains < 0) & (now.log == self._past[-2].log), gains * UNMOVED_FADING, gains)
        is_half_turn = np.abs(now.errors) > HALF_TURN
        if is_half_turn.any():
            can_tell = can_tell & ~(is_half_turn & self._has_even_hand)
        self._since[self._suspicion == 0] = now.time
        self._suspicion = (self._suspicion + can_tell * gains * step / self._proof_s).clip(0, 1.5)
        self._suspicion[self.faulty] = 0
        if self._suspicion.max() >= 1 and gains[self._suspicion.argmax()] > 0:
            self._accuse(time, now)

    def _accuse(self, time: float, now: Comparison) -> None:
        """Name the joint that fits best, with its rival if their axes line up. With any other rival, wait."""
        suspect = int(self._suspicion.argmax())
        since = self._since[suspect]
        leftovers = np.mean([past.leftovers for past in self._past if past.time >= since] or [now.leftovers], axis=0)
        rivals = [int(joint) for joint in np.argsort(leftovers) if leftovers[joint] < leftovers.min() + RIVAL]
        rivals = [suspect] if self._small_parts[suspect] else rivals
        if self._suspicion[rivals[0]] < 0.5 or len(rivals) > 2 or (len(rivals) == 2 and not self._line_up(rivals, now)):
            return
        self._open(tuple(rivals), (min(self._past[0].time, since), since), time)

    def _line_up(self, joints: list[int], now: Comparison) -> bool:
        moves = self._arm.tool_jacobian(np.nan_to_num(now.log - now.difference))
        a, b = np.where(self._arm.slides, moves[:3], moves[3:]).T[joints]
        return bool(abs(a @ b) > ALIGNED * np.linalg.norm(a) * np.linalg.norm(b))

    def _open(self, joints: tuple[int, ...], onsets: tuple[float, float], time: float) -> None:
        self._cases.append(Case(self._arm, self._ledger, joints, self._past, onsets, time))
        self._suspicion[:] = 0
