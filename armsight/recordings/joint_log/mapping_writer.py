"""Write what teaching found as a mapping file."""

import glob
from typing import Any

import yaml

from armsight.geometry.arm import Arm, Joint
from armsight.recordings.joint_log.findings import spoken_unit
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping import FORMAT_VERSION
from armsight.recordings.joint_log.sources import Source
from armsight.recordings.text.units import DEGREE, UNITS

_HEADING = "# How this station's joint log differs from the URDF, as `armsight teach` found it. Give it as --mapping.\n"


def mapping_text(reading: LogReading, arm: Arm) -> str:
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


def _rule(joint: Joint, source: Source) -> dict[str, Any]:
    if source.column is None:
        return {"value": _rounded(source.offset)}
    if 0.5 < abs(source.gain) < 2:  # The log is in SI units, with a scale that is somewhat off.
        unit_size = 1.0
        unit_name = "m" if joint.slides else "radians"
    else:
        unit_size, unit_name = spoken_unit(joint)
    rule: dict[str, Any] = {"from": source.column, "units": unit_name}
    if source.wrap is not None:
        rule["wrap"] = [_rounded(end) for end in source.wrap]
    if source.gain < 0:
        rule["sign"] = -1
    scale = _rounded(abs(source.gain) / unit_size)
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
