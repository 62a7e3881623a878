"""Tell in sentences how a log differs from the URDF, as teaching found it."""

import math

from armsight.geometry.arm import Arm, Joint
from armsight.recordings.joint_log.correction import Convention
from armsight.recordings.joint_log.sources import Source, Sources, needed_joints
from armsight.recordings.text.units import DEGREE
from armsight.values import Array

_LEAST_TOLD = 0.5
"""In degrees, millimetres or percent. Less would be rounded to zero."""


def say_findings(
    arm: Arm, convention: Convention | None, expected: Sources, found: Sources, slots: Array, logged: Array
) -> list[str]:
    """Say how what was `found` differs from what the convention `expected` of each column.

    Joint i comes from the column of `slots[i]`. `logged` has each column's least and greatest value.
    """
    sentences = []
    for index, (joint, source, slot) in enumerate(zip(arm.joints, found, slots, strict=True)):
        if source.is_lacking and index in needed_joints(arm):
            sentences.append(f"The log does not tell where {joint.name} is, so it will not be checked.")
        if source.column is None:
            continue
        if slot != index:
            sentences.append(f"The column {source.column} holds {joint.name}.")
        if convention is not None and not convention.is_scaled[slot]:
            sentences += _say_range(joint, source, logged[:, slot])
        else:
            sentences += _say_difference(joint, expected[slot], source, logged[:, slot].mean())
    name = convention.name if convention else "radians"
    return [f"The joint log is read in {name}{'.' if sentences else ', and needs no correction.'}", *sentences]


def _say_range(joint: Joint, source: Source, logged: Array) -> list[str]:
    if logged[0] == logged[1]:
        return []
    size, word = spoken_unit(joint)
    low, high = (source.gain * logged + source.offset) / size
    return [f"{joint.name} reads {logged[0]:z.4g} at {low:z.0f} {word}, and {logged[1]:z.4g} at {high:z.0f} {word}."]


def _say_difference(joint: Joint, expected: Source, found: Source, middle: float) -> list[str]:
    size, word = spoken_unit(joint)
    sign = math.copysign(1, found.gain * expected.gain)
    error = sign * (expected.gain * middle + expected.offset) - (found.gain * middle + found.offset)
    error = (error if joint.slides else math.remainder(error, math.tau)) / size
    excess_pct = 100 * (abs(expected.gain / found.gain) - 1) if found.gain else 0
    is_misscaled = abs(excess_pct) > _LEAST_TOLD
    parts = ["has the opposite sign"] if sign < 0 else []
    if is_misscaled:
        parts.append(f"counts {abs(excess_pct):.0f}% too {'much' if excess_pct > 0 else 'little'}")
    if abs(error) > _LEAST_TOLD:
        where = " in the middle of its taught range" if is_misscaled else ""
        amount = f"{abs(error):.0f} {word.removesuffix('s') if round(abs(error)) == 1 else word}"
        verb = "once reversed reads" if sign < 0 else "reads"
        parts.append(f"{verb} {amount} {'high' if error > 0 else 'low'}{where}")
    if len(parts) > 1:
        parts[-1] = f"and {parts[-1]}"
    return [f"{joint.name} {', '.join(parts)}."] if parts else []


def spoken_unit(joint: Joint) -> tuple[float, str]:
    """Give the unit in which people speak of a joint: its size in radians or metres, and its name."""
    return (1e-3, "mm") if joint.slides else (DEGREE, "degrees")
