"""Find a wrong encoder: soon after a jump in the log that the arm did not make, and otherwise with patience.

Without a jump, a joint's suspicion grows while it alone explains a large difference, and fades when it does not (a
CUSUM test). A fault is raised when the suspicion reaches 1.
"""

from collections import deque
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from armsight.agent.faults.alignment import AlignedPair, LogAligner
from armsight.agent.faults.check import Check, CheckInput
from armsight.agent.faults.comparison import FITS, Comparison, small_parts
from armsight.agent.faults.gripper import GripperMoves
from armsight.agent.faults.hand import is_lopsided
from armsight.agent.faults.jumps import SHARP, Jump, JumpTester
from armsight.agent.faults.open_fault import OpenEncoderFault
from armsight.agent.faults.registry import FaultRegistry
from armsight.agent.faults.ring_buffer import JointBuffer
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

SUSPECT_STDS = 4.5
"""Suspicion begins to grow at an error of this many stds."""
GLARING_STDS = 9.0
"""It grows fastest from here on."""
PROOF_S = 2.5
"""The least time in which suspicion reaches 1. Few of the tracker's own large errors last so long."""
SMALL_PART_PROOF_S = 8.0
"""The same for the last joint and the gripper, which are misjudged for longer."""
MOST_SUSPICION = 1.5
"""It bounds the time that suspicion takes to fade."""
LEAST_SUSPICION_TO_BLAME = 0.5
"""The joint that fits best may be another than the most suspected, but must have this much suspicion itself."""
UNMOVED_FADING = 0.25
"""A sensor that does not move may agree by chance, so its suspicion fades more slowly."""

LEAST_STD = np.radians(0.4)
"""The least std of an error that lasts: links sag, and a calibration is less true far from where it was made."""
WIDEST_STD = np.radians(4)
"""A joint whose std is larger cannot be checked."""
WIDEST_GRIPPER_STD = 0.15
"""The same for the gripper, as a share of its travel."""
GROSS_DIFFERENCE = 3
"""A difference of this many of the widest stds is a disagreement, whichever joint is to blame."""
RIVAL_MISFIT = 6.0
"""A joint that leaves at most this much more misfit than the best, on average, fits too."""
RIVAL_MISFIT_IN_A_FRAME = 3 * RIVAL_MISFIT
PARALLEL_COSINE = 0.8
"""Two axes that are this nearly parallel may be impossible to tell apart."""
HALF_TURN = np.radians(165)
"""A hand that is not lopsided looks the same after half a turn, so the tracker may be that far off."""
REMEMBERED = 600
"""The comparisons in which an onset is sought: about a minute's."""


class EncoderVerdict(NamedTuple):
    """What one frame says of the encoders."""

    unchecked: Array
    """A mask of the joints that are neither found faulty nor seen to be right."""
    is_troubled: bool = False
    """Whether there is a difference that no open fault explains."""
    leftover: float = 0.0
    """The misfit for each joint that remains if one more joint is blamed. It is 0 if the log fits as it is."""


class EncoderCheck(Check):
    """Raises a fault for each joint whose reading alone explains a difference from the picture."""

    def __init__(self, arm: Arm, registry: FaultRegistry, aligner: LogAligner) -> None:
        self._arm = arm
        self._registry = registry
        self._aligner = aligner
        self._jumps = JumpTester(arm)
        self._gripper_moves = GripperMoves()
        count = len(arm.joints)
        self._small_parts = small_parts(arm)
        self._proof_s = np.where(self._small_parts, SMALL_PART_PROOF_S, PROOF_S)
        self._least_stds = LEAST_STD * joint_units(arm)
        travels = np.minimum(arm.upper - arm.lower, 1)
        is_gripper = np.arange(count) == arm.gripper
        self._widest_stds = np.where(is_gripper, WIDEST_GRIPPER_STD * travels, WIDEST_STD * joint_units(arm))
        self._suspicion = np.zeros(count)
        self._suspected_since = np.zeros(count)
        self._past: deque[Comparison] = deque(maxlen=REMEMBERED)
        self._faults: list[OpenEncoderFault] = []
        self.verdict = EncoderVerdict(np.ones(count, bool))
        """That of the last frame."""

    @property
    def faulty(self) -> Array:
        """A mask of the joints with an open fault."""
        faulty = np.zeros(len(self._suspicion), bool)
        for fault in self._open_faults:
            faulty[list(fault.joints)] = True
        return faulty

    @property
    def doubted(self) -> Array:
        """A mask of the joints that are faulty, or probably so after a jump."""
        return self.faulty | self._jumps.suspects()

    def find_jumps(self, log: JointBuffer) -> list[Jump]:
        """Take the log's newest reading, and give the sharp jumps that it shows in the arm's joints."""
        jumps = self._jumps.find(log)
        for jump in jumps:
            for fault in self._faults:
                fault.note_jump(jump)
            if jump.joint != self._arm.gripper and not self.faulty[jump.joint]:
                errors_before = (past.errors[jump.joint] for past in reversed(self._past) if past.time < jump.time)
                self._jumps.propose(jump, next(errors_before, 0.0))
        return [jump for jump in jumps if jump.sharpness > SHARP and jump.joint != self._arm.gripper]

    def observe(self, frame: CheckInput) -> None:
        """Judge the aligner's newest pair: raise and end faults, and set `verdict`."""
        pair = self._aligner.pair
        if pair is None:
            self.verdict = EncoderVerdict(np.ones(len(self._suspicion), bool))
            return
        now = self._compare(pair, ())
        self._past.append(now)
        for fault in self._open_faults:
            fault.follow(self._compare(pair, fault.joints), frame.step)
        self._faults = self._open_faults
        self._test_jumps(frame, pair, now)
        self._test_gripper(frame, pair)

        stds = now.tempered_stds
        scores = np.nan_to_num(np.abs(now.errors) / np.maximum(stds, self._least_stds))
        is_blurred = stds > self._widest_stds
        self._weigh_suspicion(frame, now, scores, is_blurred)
        self.verdict = self._conclude(frame, now, scores, is_blurred)

    def update_diagnoses(self) -> None:
        """Bring the findings of the open faults up to date."""
        for fault in self._open_faults:
            fault.update_diagnosis()

    def forget(self) -> None:
        """Drop all suspicions, because something else explains them."""
        self._suspicion[:] = 0
        self._jumps.forget()
        self._past.clear()

    @property
    def _open_faults(self) -> list[OpenEncoderFault]:
        return [fault for fault in self._faults if fault.entry in self._registry]

    @cached_property
    def _hides_half_turn(self) -> Array:
        """A mask with the last joint in it, if half a turn of that cannot be seen."""
        last = self._arm.chain_joints[-1]
        is_symmetric = self._small_parts[last] and not self._arm.slides[last] and not is_lopsided(self._arm, last)
        return (np.arange(len(self._suspicion)) == last) & is_symmetric

    def _compare(self, pair: AlignedPair, included: tuple[int, ...]) -> Comparison:
        """Faulty joints are ignored unless they are `included`, and so are the small parts."""
        ignored = self.faulty | self._small_parts
        ignored[list(included)] = False
        return Comparison.of(pair.log_time, pair.log, pair.difference, pair.covariance, ignored)

    def _test_jumps(self, frame: CheckInput, pair: AlignedPair, now: Comparison) -> None:
        for jump in self._jumps.test(now, partial(self._compare, pair), frame.step):
            if not self.faulty[jump.joint]:
                fault = self._raise((jump.joint,), (jump.time, jump.time), frame.time)
                fault.entry.is_firm = jump.sharpness > SHARP and now.leftovers[jump.joint] < FITS * now.count

    def _test_gripper(self, frame: CheckInput, pair: AlignedPair) -> None:
        gripper = self._arm.gripper
        if gripper is None or self.faulty[gripper]:
            return
        reading = pair.log[gripper]
        seen = reading - pair.difference[gripper]
        std = np.sqrt(pair.covariance[gripper, gripper])
        onset = self._gripper_moves.observe(pair.log_time, reading, seen, std, frame.conditions.misfit)
        if onset is not None:
            onsets = (onset, onset)
            self._faults.append(
                OpenEncoderFault(self._arm, self._registry, (gripper,), self._past, onsets, frame.time, is_stuck=True)
            )

    def _weigh_suspicion(self, frame: CheckInput, now: Comparison, scores: Array, is_blurred: Array) -> None:
        """The worse the arm's model fits the picture, the less a frame counts against any encoder."""
        explains = now.leftovers < min(now.leftovers.min() + RIVAL_MISFIT_IN_A_FRAME, FITS * now.count)
        gains = ((scores * explains - SUSPECT_STDS) / (GLARING_STDS - SUSPECT_STDS)).clip(-1, 1)
        gains = np.where(gains > 0, (1 - frame.conditions.misfit) * gains, gains)
        if len(self._past) > 1:
            is_unmoved = now.log == self._past[-2].log
            gains = np.where((gains < 0) & is_unmoved, gains * UNMOVED_FADING, gains)

        can_tell = np.isfinite(now.errors) & (~is_blurred | (scores > SUSPECT_STDS))
        is_half_turn = np.abs(now.errors) > HALF_TURN
        if is_half_turn.any():  # The hand's shape is slow to examine, and seldom needed.
            can_tell &= ~(is_half_turn & self._hides_half_turn)

        self._suspected_since[self._suspicion == 0] = now.time
        self._suspicion = (self._suspicion + can_tell * gains * frame.step / self._proof_s).clip(0, MOST_SUSPICION)
        self._suspicion[self.faulty] = 0
        suspect = int(self._suspicion.argmax())
        if self._suspicion[suspect] >= 1 and gains[suspect] > 0:
            self._blame(suspect, now, frame.time)

    def _blame(self, suspect: int, now: Comparison, time: float) -> None:
        """Name the joint that fits best, with its rival if their axes are parallel. With any other rival, wait."""
        since = self._suspected_since[suspect]
        joints = (suspect,) if self._small_parts[suspect] else self._best_fitting(since, now)
        is_clear = len(joints) == 1 or (len(joints) == 2 and self._are_parallel(joints, now))
        if is_clear and self._suspicion[joints[0]] >= LEAST_SUSPICION_TO_BLAME:
            self._raise(joints, (min(self._past[0].time, since), since), time)

    def _best_fitting(self, since: float, now: Comparison) -> tuple[int, ...]:
        recent = [past for past in self._past if past.time >= since] or [now]
        leftovers = np.mean([past.leftovers for past in recent], axis=0)
        return tuple(int(joint) for joint in np.argsort(leftovers) if leftovers[joint] < leftovers.min() + RIVAL_MISFIT)

    def _are_parallel(self, joints: tuple[int, ...], now: Comparison) -> bool:
        jacobian = self._arm.tool_jacobian(np.nan_to_num(now.log - now.difference))
        axes = np.where(self._arm.slides, jacobian[:3], jacobian[3:]).T
        one, other = axes[list(joints)]
        return bool(abs(one @ other) > PARALLEL_COSINE * np.linalg.norm(one) * np.linalg.norm(other))

    def _raise(self, joints: tuple[int, ...], onsets: tuple[float, float], time: float) -> OpenEncoderFault:
        fault = OpenEncoderFault(self._arm, self._registry, joints, self._past, onsets, time)
        self._faults.append(fault)
        self._suspicion[:] = 0
        return fault

    def _conclude(self, frame: CheckInput, now: Comparison, scores: Array, is_blurred: Array) -> EncoderVerdict:
        is_sound = ~self.faulty
        is_gross = np.abs(now.difference) > GROSS_DIFFERENCE * self._widest_stds
        disagrees = is_sound & ((scores > SUSPECT_STDS) | is_gross)
        count = max(now.count, 1)
        is_unsure = is_sound & (is_blurred | (now.leftovers.min() > FITS * count))
        fits = now.is_within(FITS)
        trust = 1 - frame.conditions.misfit
        return EncoderVerdict(
            unchecked=np.isnan(now.errors) | disagrees | is_unsure,
            is_troubled=not fits or bool(disagrees.any()),
            leftover=0.0 if fits else trust**2 * now.leftovers.min() / count,
        )
