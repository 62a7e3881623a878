"""The conventions in which LeRobot has logged the SO-100 and SO-101 over the years."""

from dataclasses import replace

import numpy as np

from armsight.geometry.joint_series import TURN
from armsight.recordings.joint_log import so_arm
from armsight.recordings.joint_log.conventions.logged_values import MOTOR_STEPS, SAME_WITHIN, LoggedValues, UnitGuess
from armsight.recordings.joint_log.correction import Correction
from armsight.recordings.joint_log.mapping import Mapping
from armsight.recordings.joint_log.sources import Sources
from armsight.recordings.text.units import DEGREE
from armsight.values import Array

_USUAL_SPANS = np.radians([216, 207, 194, 202, 339, 130])
"""The medians of the ranges that six users swept their SO arms' motors through."""
_JAW_CLOSED = np.radians(-10)
_OLD_GAINS = DEGREE * np.array([1, -1, 1, 1, -1, 0.9])
_OLD_ZEROS = np.radians([0, 90, -90, 0, 0, -10])
"""LeRobot's first convention. Its wrist roll has the sign of its calibration photographs, which users may not copy."""


def lerobot_guesses(values: LoggedValues, mapping: Mapping) -> list[UnitGuess]:
    """List the conventions that fit the values. There are none for another arm, or for a mapped log."""
    to_urdf = so_arm.from_reference(values.arm)
    if to_urdf is None or not values.turning or any(values.given[index].is_stated for index in values.turning):
        return []
    is_reference = (to_urdf.gains == 1).all() and np.abs(to_urdf.offsets).max() < SAME_WITHIN
    units = {values.given[index].unit for index in values.turning}
    if units <= {None, 1.0} and values.may_be_radians:
        sources = _through_reference(values, to_urdf, np.ones(6), np.zeros(6), 1.0)
        return [] if is_reference else [UnitGuess("radians from the middle of each joint's range", sources, hints=-1)]
    if not units <= {None, DEGREE} or values.reach * DEGREE > TURN:
        return []

    columns = [values.given[index].column or "" for index in values.turning]
    is_new = bool(mapping.spans) or all(column.endswith(".pos") for column in columns)
    spans = np.array([mapping.spans.get(*usual) for usual in zip(so_arm.MOTORS, _USUAL_SPANS, strict=True)])
    jaw_gain = spans[so_arm.JAW] / 100
    zeros = np.array([0, 0, 0, 0, 0, _JAW_CLOSED - min(spans[so_arm.JAW], 0)])
    may_be_degrees = not values.is_clipped
    guesses = []
    if may_be_degrees and (is_new or not is_reference):
        sources = _through_reference(values, to_urdf, np.array([*[DEGREE] * 5, jaw_gain]), zeros, DEGREE)
        name = "LeRobot's degrees from the middle of each range" if is_new else "degrees from the middle of each range"
        guesses.append(UnitGuess(name, sources, hints=is_new + _has_motor_steps(values)))
    if may_be_degrees and not is_new:
        sources = _with_reversed_jaw(values, _through_reference(values, to_urdf, _OLD_GAINS, _OLD_ZEROS, DEGREE))
        has_old_names = all(column.startswith(("main_", "left_", "right_")) for column in columns)
        guesses.append(UnitGuess("LeRobot's degrees of before June 2025", sources, hints=2 if has_old_names else -1))
    if units == {None} and values.reach <= 100:
        sources = _through_reference(values, to_urdf, np.array([*spans[:5] / 200, jaw_gain]), zeros, None)
        if set(so_arm.MOTORS) <= mapping.spans.keys():
            sources = tuple(replace(source, is_share=index == so_arm.JAW) for index, source in enumerate(sources))
        guesses.append(UnitGuess("LeRobot's -100 to 100", sources, hints=2 * is_new - 2 * _has_motor_steps(values)))
    return guesses


def _through_reference(
    values: LoggedValues, to_urdf: Correction, gains: Array, zeros: Array, unit: float | None
) -> Sources:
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


def _with_reversed_jaw(values: LoggedValues, sources: Sources) -> Sources:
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


def _has_motor_steps(values: LoggedValues) -> bool:
    """Whether most joints move in the steps, in degrees, of the SO arms' motors."""
    steps = [np.diff(np.unique(values.rows[:, index])) for index in values.turning]
    least = np.array([np.fmin.reduce(step, initial=np.inf) for step in steps])
    return bool(np.isclose(least, 360 / MOTOR_STEPS, rtol=0.002).mean() > 0.5)
