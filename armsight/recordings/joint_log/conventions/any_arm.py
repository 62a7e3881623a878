"""The units in which any arm may be logged."""

from dataclasses import replace

import numpy as np

from armsight.geometry.joint_series import TURN
from armsight.recordings.joint_log import so_arm
from armsight.recordings.joint_log.conventions.logged_values import MOTOR_STEPS, LoggedValues, UnitGuess
from armsight.recordings.text.units import DEGREE

_NAMED_HINTS = 3
"""Named units, or the URDF's own names on values that fit radians, outweigh every other sign."""
_LAST_RESORT_HINTS = -5


def plain_guesses(values: LoggedValues) -> list[UnitGuess]:
    """List the units that the values' size allows."""
    if not values.unitless:
        return [UnitGuess(_named_units(values), values.in_unit(1.0), hints=_NAMED_HINTS)]
    ones = np.ones(len(values.given))
    if values.may_be_radians:
        guesses = [UnitGuess("radians", values.in_unit(1.0), hints=_NAMED_HINTS if values.has_own_names else 0)]
        if values.reach <= 1 and not values.has_own_names:
            guesses.append(UnitGuess("-1 to 1 over each joint's range", values.spread(-ones, ones), hints=-1))
        return guesses

    guesses = []
    turns_if_degrees = values.reach / 360
    if turns_if_degrees < 2 and not values.is_clipped:
        guesses.append(UnitGuess("degrees", values.in_unit(DEGREE)))
    if values.reach <= 100 and not so_arm.from_reference(values.arm):
        guesses.append(
            UnitGuess("-100 to 100 over each joint's range", values.spread(-100 * ones, 100 * ones), hints=-1)
        )
    if turns_if_degrees > 1 and values.lowest[values.unitless].min() >= 0 and values.reach <= MOTOR_STEPS:
        guesses.append(_in_motor_steps(values))
    if 2 <= turns_if_degrees < 1000 and not guesses:
        guesses.append(UnitGuess("thousandths of a degree", values.in_unit(DEGREE / 1000)))
    if turns_if_degrees >= 2:
        guesses.append(in_unknown_units(values))
    return guesses


def in_unknown_units(values: LoggedValues) -> UnitGuess:
    """Guess, as a last resort, that each joint has been through the middle half of its range."""
    return UnitGuess("unknown units", values.spread(values.lowest, values.highest, 0.5), hints=_LAST_RESORT_HINTS)


def _named_units(values: LoggedValues) -> str:
    if any(values.given[index].is_stated for index in values.logged):
        return "the mapping's units"
    return "degrees" if all(values.given[index].unit == DEGREE for index in values.turning) else "radians"


def _in_motor_steps(values: LoggedValues) -> UnitGuess:
    """Guess a hobby servo's raw steps, with the joint's zero at half a turn."""
    sources = list(values.in_unit(TURN / MOTOR_STEPS))
    for index in values.unitless:
        source = sources[index]
        sources[index] = replace(source, offset=source.offset - source.gain * MOTOR_STEPS / 2)
    return UnitGuess(f"{MOTOR_STEPS} steps a turn", tuple(sources))
