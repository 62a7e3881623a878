"""The ways in which a log may be meant, ranked by its names, its values and the URDF's limits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.joint_series import TURN
from armsight.recordings.joint_log import so_arm
from armsight.recordings.joint_log.column_names import names_joint
from armsight.recordings.joint_log.correction import Convention, Correction
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.joint_log.mapping import Mapping
from armsight.recordings.joint_log.plausibility import excess, margins, not_radians, wrap_centre
from armsight.recordings.joint_log.sources import LACKING, Source, Sources
from armsight.recordings.text.units import DEGREE
from armsight.values import Array

MOST_CONVENTIONS = 6
_MILLIMETRE = 1e-3
_MOTOR_STEPS = 4096
"""In a turn of the usual hobby servo."""
_USUAL_SPANS = np.radians([216, 207, 194, 202, 339, 130])
"""The medians of the ranges that six users swept their SO arms' motors through."""
_JAW_CLOSED = np.radians(-10)
_OLD_GAINS = DEGREE * np.array([1, -1, 1, 1, -1, 0.9])
_OLD_ZEROS = np.radians([0, 90, -90, 0, 0, -10])
"""LeRobot's first convention. Its wrist roll has the sign of its calibration photographs, which users may not copy."""
_SAME_WITHIN = np.radians(2)
"""Readings that differ by less lead calibration to the same answer."""
_HINT = 0.3
"""What a hint from the names or the values is worth, in radians beyond the limits."""
_HOPELESS = 2.5
"""A reading that goes this many radians further beyond the limits than the best is not offered."""
_STILL_SHARE = 0.02
"""A gripper whose values vary by less than this share of their size has not moved."""
_SLACK_OF_TRAVEL = 0.05


@dataclass(frozen=True)
class _Guess:
    name: str
    sources: Sources
    hints: int = 0
    """How many signs speak for it, less those against."""


def guess_conventions(
    arm: Arm, given: Sources, logs: Sequence[JointLog], mapping: Mapping, is_ordered: bool = True
) -> tuple[Sources, tuple[Convention, ...]]:
    """Choose a first reading for all `logs`, and list the conventions as corrections from it, the likeliest first.

    `given` is what the names and the mapping say, and `logs` have the values of its columns as the files do.
    """
    values = _Values(arm, given, logs)
    guesses = [*_lerobot_guesses(values, mapping), *_plain_guesses(values)] or [_in_unknown_units(values)]
    guesses = [values.with_gripper(guess) for guess in guesses]
    costs = [values.excess(guess.sources) - _HINT * guess.hints for guess in guesses]
    kept: list[_Guess] = []
    for index in np.argsort(costs, kind="stable"):
        guess = guesses[index]
        if costs[index] < min(costs) + _HOPELESS and not any(values.are_alike(guess, other) for other in kept):
            kept.append(guess)
    first = values.wrapped(kept[0].sources)
    return first, tuple(values.convention(guess, first, is_ordered) for guess in kept[:MOST_CONVENTIONS])


class _Values:
    """The logged values of all recordings, and what they say of each guess."""

    def __init__(self, arm: Arm, given: Sources, logs: Sequence[JointLog]) -> None:
        self.arm = arm
        self.given = given
        self.rows = np.concatenate([log.joints for log in logs])
        self.logged = [index for index, source in enumerate(given) if source.column is not None]
        self.lowest = np.fmin.reduce(self.rows)
        self.highest = np.fmax.reduce(self.rows)
        self.turning = [index for index in self.logged if not arm.slides[index] and index != arm.gripper]
        self.open = [index for index in self.turning if _lacks_unit(given[index])]
        """The joints that turn, in a unit that nobody has named."""
        self.reach = max((max(-self.lowest[index], self.highest[index]) for index in self.open), default=0.0)
        self.has_own_names = all(names_joint(given[i].column or "", arm.joint_names[i]) for i in self.turning)
        in_doubt = np.isin(np.arange(len(given)), self.open)
        self.may_be_radians = not any(
            not_radians(log.times, log.joints, arm, in_doubt & np.isfinite(log.joints).any(axis=0)).any()
            for log in logs
        )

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
        """Put the logged values from `lowest` to `highest` onto the middle `share` of each open joint's limits."""
        sources = list(self.in_unit(1.0))
        for index in self.open:
            if not self.given[index].is_stated:
                sources[index] = self._onto_limits(index, lowest[index], highest[index], share)
        return tuple(sources)

    def with_gripper(self, guess: _Guess) -> _Guess:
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

    def are_alike(self, one: _Guess, other: _Guess) -> bool:
        """Tell whether two guesses give the joints that turn the same angles."""
        differences = [self._ends(i, one.sources[i]) - self._ends(i, other.sources[i]) for i in self.turning]
        return bool(np.abs(differences).max(initial=0) < _SAME_WITHIN)

    def convention(self, guess: _Guess, first: Sources, is_ordered: bool) -> Convention:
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
        is_own = source.unit == 1 and names_joint(given.column or "", self.arm.joint_names[index])
        return is_own and self._fits(index, source, slack)

    def _length_unit(self, index: int) -> float:
        source = self.given[index]
        in_millimetres = replace(source, gain=source.gain * _MILLIMETRE)
        is_gripper = index == self.arm.gripper
        return (
            _MILLIMETRE if not is_gripper and not self._fits(index, source) and self._fits(index, in_millimetres) else 1
        )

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


def _plain_guesses(values: _Values) -> list[_Guess]:
    """Units in which any arm may be logged."""
    ones = np.ones(len(values.given))
    if not values.open:
        is_mapped = any(values.given[index].is_stated for index in values.logged)
        in_degrees = all(values.given[index].unit == DEGREE for index in values.turning)
        name = "the mapping's units" if is_mapped else "degrees" if in_degrees else "radians"
        return [_Guess(name, values.in_unit(1.0), hints=3)]
    if values.may_be_radians:
        guesses = [_Guess("radians", values.in_unit(1.0), hints=3 * values.has_own_names)]
        if values.reach <= 1 and not values.has_own_names:
            guesses.append(_Guess("-1 to 1 over each joint's range", values.spread(-ones, ones), hints=-1))
        return guesses
    guesses = []
    if values.reach * DEGREE < 2 * TURN and not _is_clipped(values):
        guesses.append(_Guess("degrees", values.in_unit(DEGREE)))
    if values.reach <= 100 and not so_arm.from_reference(values.arm):
        guesses.append(_Guess("-100 to 100 over each joint's range", values.spread(-100 * ones, 100 * ones), hints=-1))
    if values.reach * DEGREE > TURN and values.lowest[values.open].min() >= 0 and values.reach <= _MOTOR_STEPS:
        steps = list(values.in_unit(TURN / _MOTOR_STEPS))
        for index in values.open:
            steps[index] = replace(steps[index], offset=steps[index].offset - steps[index].gain * _MOTOR_STEPS / 2)
        guesses.append(_Guess(f"{_MOTOR_STEPS} steps a turn", tuple(steps)))
    if values.reach * DEGREE >= 2 * TURN and values.reach * DEGREE < 1000 * TURN and not guesses:
        guesses.append(_Guess("thousandths of a degree", values.in_unit(DEGREE / 1000)))
    if values.reach * DEGREE >= 2 * TURN:
        guesses.append(_in_unknown_units(values))
    return guesses


def _in_unknown_units(values: _Values) -> _Guess:
    """The last resort: each joint has been through the middle half of its range."""
    return _Guess("unknown units", values.spread(values.lowest, values.highest, 0.5), hints=-5)


def _lerobot_guesses(values: _Values, mapping: Mapping) -> list[_Guess]:
    """What LeRobot has logged for an SO arm over the years."""
    to_urdf = so_arm.from_reference(values.arm)
    if to_urdf is None or not values.turning or any(values.given[index].is_stated for index in values.turning):
        return []
    is_reference = (to_urdf.gains == 1).all() and np.abs(to_urdf.offsets).max() < _SAME_WITHIN
    units = {values.given[index].unit for index in values.turning}
    if units <= {None, 1.0} and values.may_be_radians:
        sources = _through_reference(values, to_urdf, np.ones(6), np.zeros(6), 1.0)
        return [] if is_reference else [_Guess("radians from the middle of each joint's range", sources, hints=-1)]
    if not units <= {None, DEGREE} or values.reach * DEGREE > TURN:
        return []

    columns = [values.given[index].column or "" for index in values.turning]
    is_new = bool(mapping.spans) or all(column.endswith(".pos") for column in columns)
    spans = np.array([mapping.spans.get(*usual) for usual in zip(so_arm.MOTORS, _USUAL_SPANS, strict=True)])
    jaw_gain = spans[so_arm.JAW] / 100
    zeros = np.array([0, 0, 0, 0, 0, _JAW_CLOSED - min(spans[so_arm.JAW], 0)])
    may_be_degrees = not _is_clipped(values)
    guesses = []
    if may_be_degrees and (is_new or not is_reference):
        sources = _through_reference(values, to_urdf, np.array([*[DEGREE] * 5, jaw_gain]), zeros, DEGREE)
        name = "LeRobot's degrees from the middle of each range" if is_new else "degrees from the middle of each range"
        guesses.append(_Guess(name, sources, hints=is_new + _has_motor_steps(values)))
    if may_be_degrees and not is_new:
        sources = _with_reversed_jaw(values, _through_reference(values, to_urdf, _OLD_GAINS, _OLD_ZEROS, DEGREE))
        has_old_names = all(column.startswith(("main_", "left_", "right_")) for column in columns)
        guesses.append(_Guess("LeRobot's degrees of before June 2025", sources, hints=2 if has_old_names else -1))
    if units == {None} and values.reach <= 100:
        sources = _through_reference(values, to_urdf, np.array([*spans[:5] / 200, jaw_gain]), zeros, None)
        if set(so_arm.MOTORS) <= mapping.spans.keys():
            sources = tuple(replace(source, is_share=index == so_arm.JAW) for index, source in enumerate(sources))
        guesses.append(_Guess("LeRobot's -100 to 100", sources, hints=2 * is_new - 2 * _has_motor_steps(values)))
    return guesses


def _through_reference(values: _Values, to_urdf: Correction, gains: Array, zeros: Array, unit: float | None) -> Sources:
    """Read each column by the gain and the zero that give the reference's angles. With no `unit`, all are shares."""
    sources = list(values.given)
    for index in values.logged:
        if not sources[index].is_stated:
            is_share = unit is None or (index == so_arm.JAW and unit != 1)
            sources[index] = replace(
                sources[index],
                gain=float(to_urdf.gains[index] * gains[index]),
                offset=float(to_urdf.gains[index] * zeros[index] + to_urdf.offsets[index]),
                unit=None if is_share else unit,
                is_share=is_share,
            )
    return tuple(sources)


def _with_reversed_jaw(values: _Values, sources: Sources) -> Sources:
    """The old calibration took the jaw's sign and scale from how the user had moved it, so both may be far off.

    It is still closed near zero. One that opens below zero is taken to have been up to half open.
    """
    jaw = sources[so_arm.JAW]
    low = values.lowest[so_arm.JAW]
    high = values.highest[so_arm.JAW]
    if jaw.column is None or jaw.is_stated or high >= -low or high == low:
        return sources
    gain = float(jaw.gain * 50 / (low - high))
    return (*sources[: so_arm.JAW], replace(jaw, gain=gain, offset=float(jaw.offset - gain * high)))


def _is_clipped(values: _Values) -> bool:
    """Whether a joint stops at exactly 100 and none goes beyond, as only a share of its range does."""
    return values.reach == 100 and bool(((np.abs(values.rows[:, values.open]) == 100).sum(axis=0) > 1).any())


def _has_motor_steps(values: _Values) -> bool:
    """Whether most joints move in the steps, in degrees, of the SO arms' motors."""
    steps = [np.diff(np.unique(values.rows[:, index])) for index in values.turning]
    least = np.array([np.fmin.reduce(step, initial=np.inf) for step in steps])
    return bool(np.isclose(least, 360 / _MOTOR_STEPS, rtol=0.002).mean() > 0.5)
