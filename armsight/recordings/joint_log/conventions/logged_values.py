"""A log's values, and how well they fit the arm's limits under each guess at what they mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.column_names import names_joint
from armsight.recordings.joint_log.correction import Convention, Correction
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.joint_log.plausibility import excess, margins, not_radians, wrap_centre
from armsight.recordings.joint_log.sources import LACKING, Source, Sources
from armsight.values import Array

_MILLIMETRE = 1e-3
MOTOR_STEPS = 4096
"""In a turn of the usual hobby servo."""
SAME_WITHIN = np.radians(2)
"""Readings that differ by less lead calibration to the same answer."""
_STILL_SHARE = 0.02
"""A gripper whose values vary by less than this share of their size has not moved."""
_SLACK_OF_TRAVEL = 0.05
"""A gripper that is logged in the URDF's unit stays within its limits, to this share of its travel."""


@dataclass(frozen=True)
class UnitGuess:
    """One way to read a log: a name for the user, and each joint's source."""

    name: str
    sources: Sources
    hints: int = 0
    """How many signs speak for it, less those against."""


class LoggedValues:
    """The values of all recordings' logs, as the files have them.

    Attributes:
        given: What the names and the mapping say of each joint.
        logged: The joints that have a column.
        turning: Those of them that turn, without the gripper.
        unitless: Those of them whose unit nobody has named.
        reach: The largest size of any unitless value.
        has_own_names: The turning joints' columns have the URDF's names.
        may_be_radians: No unitless joint goes too far or too fast for radians.
    """

    def __init__(self, arm: Arm, given: Sources, logs: Sequence[JointLog]) -> None:
        self.arm = arm
        self.given = given
        self.rows = np.concatenate([log.joints for log in logs])
        self.logged = [index for index, source in enumerate(given) if source.column is not None]
        self.lowest = np.fmin.reduce(self.rows)
        self.highest = np.fmax.reduce(self.rows)
        self.turning = [index for index in self.logged if not arm.slides[index] and index != arm.gripper]
        self.unitless = [index for index in self.turning if _lacks_unit(given[index])]
        self.reach = max((max(-self.lowest[index], self.highest[index]) for index in self.unitless), default=0.0)
        self.has_own_names = all(names_joint(given[i].column or "", arm.joint_names[i]) for i in self.turning)
        in_doubt = np.isin(np.arange(len(given)), self.unitless)
        self.may_be_radians = not any(
            not_radians(log.times, log.joints, arm, in_doubt & np.isfinite(log.joints).any(axis=0)).any()
            for log in logs
        )

    @property
    def is_clipped(self) -> bool:
        """Whether a joint stops at exactly 100 and none goes beyond, as only a share of its range does."""
        rows_at_100 = (np.abs(self.rows[:, self.unitless]) == 100).sum(axis=0)
        return self.reach == 100 and bool((rows_at_100 > 1).any())

    def in_unit(self, unit: float) -> Sources:
        """Read the joints that turn in this unit, and those that slide in the one that fits, unless theirs is named."""
        sources = list(self.given)
        for index in self.logged:
            source = self.given[index]
            if _lacks_unit(source):
                own = self._length_unit(index) if self.arm.slides[index] else unit
                sources[index] = replace(source, gain=source.gain * own, unit=own)
        return tuple(sources)

    def spread(self, lowest: Array, highest: Array, share: float = 1.0) -> Sources:
        """Put the logged values from `lowest` to `highest` onto the middle `share` of each unitless joint's limits."""
        sources = list(self.in_unit(1.0))
        for index in self.unitless:
            if not self.given[index].is_stated:
                sources[index] = self._onto_limits(index, lowest[index], highest[index], share)
        return tuple(sources)

    def with_gripper(self, guess: UnitGuess) -> UnitGuess:
        """Put a gripper whose values do not fit its limits onto its travel, or leave it out if it never moves."""
        index = self.arm.gripper
        if index is None or index not in self.logged or self._fits(index, guess.sources[index]):
            return guess
        if self.given[index].is_stated:
            return guess
        low = self.lowest[index]
        high = self.highest[index]
        has_moved = high - low > _STILL_SHARE * max(-low, high)
        gripper = self._onto_limits(index, low, high) if has_moved else LACKING
        return replace(guess, sources=(*guess.sources[:index], gripper, *guess.sources[index + 1 :]))

    def wrapped(self, sources: Sources) -> Sources:
        """Take off the whole turns that keep joints from their limits."""
        result = list(sources)
        for index in self.turning:
            source = sources[index]
            if source.wrap is None and not source.is_share and source.gain:
                centre = wrap_centre(source.apply(self.rows[:, index]), self.arm.lower[index], self.arm.upper[index])
                if centre is not None:
                    low, high = sorted((centre + half - source.offset) / source.gain for half in (-np.pi, np.pi))
                    result[index] = replace(source, wrap=(float(low), float(high)))
        return tuple(result)

    def excess(self, sources: Sources) -> float:
        """Sum how far the joints that turn go beyond their limits, in radians."""
        wrapped = self.wrapped(sources)
        angles = {index: wrapped[index].apply(self.rows[:, index]) for index in self.turning}
        return sum(excess(angles[index], self.arm.lower[index], self.arm.upper[index]) for index in self.turning)

    def are_alike(self, one: UnitGuess, other: UnitGuess) -> bool:
        """Tell whether two guesses give the joints that turn the same angles."""
        differences = [self._ends(i, one.sources[i]) - self._ends(i, other.sources[i]) for i in self.turning]
        return bool(np.abs(differences).max(initial=0) < SAME_WITHIN)

    def convention(self, guess: UnitGuess, first: Sources, is_ordered: bool) -> Convention:
        """Express a guess as a correction from the `first` reading."""
        correction = Correction.none(len(first))
        is_scaled = np.ones(len(first), bool)
        for index in self.logged:
            source = guess.sources[index]
            loaded = first[index]
            if not source.is_lacking and not loaded.is_lacking and loaded.gain:
                correction.gains[index] = source.gain / loaded.gain
                correction.offsets[index] = source.offset - correction.gains[index] * loaded.offset
            is_scaled[index] = not source.is_share
        if self.arm.gripper is not None and self.arm.gripper in self.logged:
            is_scaled[self.arm.gripper] = self._is_gripper_scaled(self.arm.gripper, guess.sources[self.arm.gripper])
        return Convention(name=guess.name, correction=correction, is_scaled=is_scaled, is_ordered=is_ordered)

    def _is_gripper_scaled(self, index: int, source: Source) -> bool:
        """0 to 1 and 0 to 100 often fit a gripper's limits by chance, so only its own name and unit are believed."""
        given = self.given[index]
        if source.is_share or source.is_lacking or given.is_stated:
            return not source.is_share
        slack = _SLACK_OF_TRAVEL * (self.arm.upper[index] - self.arm.lower[index])
        column = given.column or ""
        without_arm = column.partition("_")[2]  # In a log of two arms, it is called `left_gripper`.
        is_own = any(names_joint(name, self.arm.joint_names[index]) for name in (column, without_arm))
        return source.unit == 1 and is_own and self._fits(index, source, slack)

    def _length_unit(self, index: int) -> float:
        """Take a sliding joint to be in metres, unless only millimetres fit. A gripper's is judged later."""
        source = self.given[index]
        if index == self.arm.gripper or self._fits(index, source):
            return 1
        in_millimetres = replace(source, gain=source.gain * _MILLIMETRE)
        return _MILLIMETRE if self._fits(index, in_millimetres) else 1

    def _onto_limits(self, index: int, low: float, high: float, share: float = 1.0) -> Source:
        lower = self.arm.lower[index]
        upper = self.arm.upper[index]
        if not np.isfinite(upper - lower):
            lower = -np.pi
            upper = np.pi
        gain = float(share * (upper - lower) / (high - low or 1))
        offset = float((lower + upper) / 2 - gain * (low + high) / 2)
        return replace(self.given[index], gain=gain, offset=offset, unit=None, is_share=True)

    def _ends(self, index: int, source: Source) -> Array:
        return source.gain * np.array([self.lowest[index], self.highest[index]]) + source.offset

    def _fits(self, index: int, source: Source, margin: float | None = None) -> bool:
        ends = self._ends(index, source)
        margin = margins(self.arm)[index] if margin is None else margin
        return bool(ends.min() >= self.arm.lower[index] - margin and ends.max() <= self.arm.upper[index] + margin)


def _lacks_unit(source: Source) -> bool:
    return source.unit is None and not source.is_share and abs(source.gain) == 1
