"""Tell how a log is read: in sentences, and as a mapping file."""

import glob
import math
from typing import TYPE_CHECKING, Any

import yaml

from armsight.geometry.arm import Arm, Joint
from armsight.recordings.joint_log.correction import Convention
from armsight.recordings.joint_log.mapping import FORMAT_VERSION
from armsight.recordings.joint_log.sources import Source, Sources, needed_joints
from armsight.recordings.text.units import DEGREE, UNITS
from armsight.values import Array

if TYPE_CHECKING:
    from armsight.recordings.joint_log.log_reading import LogReading

_LEAST_TOLD = 0.5
"""In degrees, millimetres or percent. Less would be rounded to zero."""
_HEADING = "# How this station's joint log differs from the URDF, as `armsight teach` found it. Give it as --mapping.\n"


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


def mapping_text(reading: "LogReading", arm: Arm) -> str:
    """Write the mapping file that brings the taught log to the URDF's angles."""
    content: dict[str, Any] = {"version": FORMAT_VERSION, "calibrated": True}
    if reading.time:
        content["time"] = reading.time
    if reading.time_unit:
        content["time_unit"] = _unit_name(reading.time_unit, "time")
    pairs = zip(arm.joints, reading.found, strict=True)
    content["joints"] = {joint.name: _rule(joint, source) for joint, source in pairs if not source.is_lacking}
    unused = {source.column for source in reading.given} - {source.column for source in reading.found}
    ignored = [*reading.ignore, *sorted(map(glob.escape, filter(None, unused)))]
    if ignored:
        content["ignore"] = ignored
    return _HEADING + yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True, width=200)


def _say_range(joint: Joint, source: Source, logged: Array) -> list[str]:
    if logged[0] == logged[1]:
        return []
    size, word = _spoken_unit(joint)
    low, high = (source.gain * logged + source.offset) / size
    return [f"{joint.name} reads {logged[0]:z.4g} at {low:z.0f} {word}, and {logged[1]:z.4g} at {high:z.0f} {word}."]


def _say_difference(joint: Joint, expected: Source, found: Source, middle: float) -> list[str]:
    size, word = _spoken_unit(joint)
    sign = math.copysign(1, found.gain * expected.gain)
    error = sign * (expected.gain * middle + expected.offset) - (found.gain * middle + found.offset)
    error = (error if joint.slides else math.remainder(error, math.tau)) / size
    excess_pct = 100 * (abs(expected.gain / found.gain) - 1) if found.gain else 0
    parts = ["has the opposite sign"] if sign < 0 else []
    if abs(excess_pct) > _LEAST_TOLD:
        parts.append(f"counts {abs(excess_pct):.0f}% too {'much' if excess_pct > 0 else 'little'}")
    if abs(error) > _LEAST_TOLD:
        where = " in the middle of its taught range" if abs(excess_pct) > _LEAST_TOLD else ""
        amount = f"{abs(error):.0f} {word.removesuffix('s') if round(abs(error)) == 1 else word}"
        parts.append(f"{'once reversed ' * (sign < 0)}reads {amount} {'high' if error > 0 else 'low'}{where}")
    if not parts:
        return []
    return [f"{joint.name} {', '.join(parts[:-1])}{', and ' * (len(parts) > 1)}{parts[-1]}."]


def _spoken_unit(joint: Joint) -> tuple[float, str]:
    return (1e-3, "mm") if joint.slides else (DEGREE, "degrees")


def _rule(joint: Joint, source: Source) -> dict[str, Any]:
    if source.column is None:
        return {"value": _rounded(source.offset)}
    is_si = 0.5 < abs(source.gain) < 2
    unit = (1.0, "m" if joint.slides else "radians") if is_si else _spoken_unit(joint)
    rule: dict[str, Any] = {"from": source.column, "units": unit[1]}
    if source.wrap is not None:
        rule["wrap"] = [_rounded(end) for end in source.wrap]
    if source.gain < 0:
        rule["sign"] = -1
    scale = _rounded(abs(source.gain) / unit[0])
    if scale != 1:
        rule["scale"] = scale
    if source.offset and joint.slides:
        rule["offset"] = _rounded(source.offset)
    elif round(source.offset / DEGREE, 5):
        rule["offset_deg"] = round(source.offset / DEGREE, 5)
    return rule


def _unit_name(in_si: float, measures: str) -> str:
    return next(name for name, unit in UNITS.items() if unit == (measures, in_si))


def _rounded(value: float) -> float:
    return float(f"{value:.8g}")
