"""Bring a log's columns to an arm's joints, as far as their names and the mapping say how."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self

import numpy as np

from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm, Joint
from armsight.recordings.joint_log.column_names import (
    CALIBRATED,
    find_columns,
    is_ignored,
    listed,
    names_joint,
    numbered_series,
    unknown_columns,
)
from armsight.recordings.joint_log.mapping import Mapping
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.recordings.text.units import split_unit
from armsight.values import Array


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where one joint comes from. It is at `gain * logged + offset`, with the logged value as the file has it."""

    column: str | None = None
    gain: float = 1.0
    offset: float = 0.0
    """Without a column, the joint's fixed position, or NaN if that is not known."""
    wrap: tuple[float, float] | None = None
    """Logged values are first brought between these two, by whole multiples of their distance."""
    unit: float | None = None
    """The radians or metres in one logged unit, where that is known."""
    is_stated: bool = False
    """The mapping gave a sign, scale, offset or range, or the column is marked as corrected."""
    is_renamed: bool = False
    """The mapping named the column."""
    is_share: bool = False
    """The logged value is a share of some range, and has no unit."""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Restore a source from its stored fields."""
        fields = dict(stored)
        fields["wrap"] = stored["wrap"] and tuple(stored["wrap"])
        return cls(**fields)

    @property
    def is_lacking(self) -> bool:
        """Whether nothing is known of the joint."""
        return math.isnan(self.offset)

    def apply(self, logged: Array) -> Array:
        """Bring logged values to radians or metres."""
        if self.wrap is not None:
            low, high = sorted(self.wrap)
            logged = (logged - low) % (high - low) + low
        return self.gain * logged + self.offset


Sources = tuple[Source, ...]
"""One for each of `Arm.joint_names`."""
LACKING = Source(offset=math.nan)


def needed_joints(arm: Arm) -> list[int]:
    """List the joints that a full log has: the chain to the tool, and the gripper."""
    return [*arm.chain_joints] if arm.gripper is None else [*arm.chain_joints, arm.gripper]


def mapped_joints(raw: RawLog, arm: Arm, mapping: Mapping) -> Array:
    """Read the joints as the names and the mapping say, shaped (rows, joints). Their values are not checked."""
    sources, _ = find_sources(raw, arm, mapping)
    return at_rest(read_joints(raw, sources), arm)


def saved_names(arm: Arm, mapping: Mapping) -> list[str]:
    """Name the columns of a log that went through `mapping`. True angles are marked, so no station corrects them."""
    return [name + CALIBRATED if mapping.calibrated else name for name in arm.joint_names]


def find_sources(
    raw: RawLog,
    arm: Arm,
    mapping: Mapping,
    *,
    taught: Sequence[str | None] = (),
    guess: bool = False,
    partial: bool = False,
) -> tuple[Sources, bool]:
    """Give each joint's source, and whether their order is known.

    `taught` and `guess` are those of `find_columns`. With `partial`, the log may lack joints of the chain too.
    """
    columns, is_ordered = find_columns(raw, arm, mapping, taught, guess)
    empty = {name for name, values in raw.columns.items() if not np.isfinite(values).any()}
    columns = {name: column for name, column in columns.items() if column not in empty or column in raw.unreadable}
    others = [column for column in raw.columns if column not in empty and not is_ignored(column, mapping)]
    _check_names(raw, arm, mapping, columns, unknown_columns(others, columns.values(), arm), partial)
    return tuple(_source(joint, columns.get(joint.name), mapping, raw) for joint in arm.joints), is_ordered


def read_joints(raw: RawLog, sources: Sources) -> Array:
    """Give the joints, shaped (rows, joints). They are NaN where the log has no value."""
    joints = np.empty((len(next(iter(raw.columns.values()), ())), len(sources)))
    for index, source in enumerate(sources):
        if source.column is None:
            joints[:, index] = source.offset
        else:
            logged = raw.columns[source.column]
            joints[:, index] = source.apply(np.where(np.isfinite(logged), logged, np.nan))
    return joints


def at_rest(joints: Array, arm: Arm) -> Array:
    """Put each joint that is never known at zero, or at its nearest limit."""
    lacking = np.isnan(joints).all(axis=0)
    return np.where(lacking, np.clip(0, arm.lower, arm.upper), joints) if lacking.any() else joints


def _check_names(
    raw: RawLog, arm: Arm, mapping: Mapping, columns: dict[str, str], unknown: list[str], partial: bool
) -> None:
    chain = [arm.joint_names[index] for index in arm.chain_joints]
    unmapped = [name for name in chain if not mapping.rule(name).column and mapping.rule(name).value is None]
    missing = [name for name in chain if name not in columns and mapping.rule(name).value is None]
    if missing and (unknown or not partial or not columns):
        others = f", and names {listed(unknown)}, which the URDF does not" if unknown else ""
        raise ArmsightError(
            f"{raw.source} lacks the joint{'s' * (len(missing) > 1)} {listed(missing)}{others}. "
            f"{_remedy(missing, unknown, arm)}"
        )
    has_own_names = bool(unmapped) and all(names_joint(columns.get(name, name), name) for name in unmapped)
    if unknown and has_own_names and not raw.carries_more and mapping.arm is None:
        raise ArmsightError(
            f"{raw.source} names {listed(unknown)}, unknown to the URDF, whose joints are {listed(arm.joint_names)}. "
            f"Check {option('robot')}, or pass a {option('mapping')} file with `ignore: [{unknown[0]}]`."
        )


def _remedy(missing: list[str], unknown: list[str], arm: Arm) -> str:
    """Suggest a mapping for the `missing` joints, with a column only where there is a reason to choose it."""
    series = numbered_series(unknown, arm)
    if len(series) == 1:
        names = [arm.joint_names[index] for index in needed_joints(arm)]
        return (
            "If those are its joints from the base on, `armsight teach` reads them as they are. Here, pass the "
            f"mapping.yaml that it finds, or a {option('mapping')} file with `joints: {_flow(names, series[0])}` and "
            "their units."
        )
    if not unknown and len(missing) == len(arm.chain_joints):
        return f"Give a log of the joints' positions. In a bag or a data set, {option('joint_topic')} chooses them."
    if not unknown:
        return (
            f"Log every joint, or fix one with a {option('mapping')} file such as `joints: "
            f"{{{missing[0]}: {{value: 0}}}}`."
        )
    column = unknown if len(unknown) == 1 else get_close_matches(missing[0], unknown, 1) or ["COLUMN"]
    return (
        f"Say which column holds each in a {option('mapping')} file, with lines such as `joints: "
        f"{_flow(missing, column)}`."
    )


def _flow(joints: list[str], columns: list[str]) -> str:
    """Write pairs as one line of YAML."""
    quoted = [column if column.isidentifier() else json.dumps(column, ensure_ascii=False) for column in columns]
    return "{" + ", ".join(f"{joint}: {column}" for joint, column in zip(joints, quoted, strict=False)) + "}"


def _source(joint: Joint, column: str | None, mapping: Mapping, raw: RawLog) -> Source:
    rule = mapping.rule(joint.name)
    if rule.value is not None:
        return Source(offset=rule.value, is_stated=True)
    if column is None:
        return LACKING
    if column in raw.unreadable:
        raise ArmsightError(raw.unreadable[column])
    if rule.range is not None:
        low, high = rule.to or (joint.lower, joint.upper)
        if not np.isfinite(high - low):
            raise ArmsightError(f"{mapping.source}: joint {joint.name!r} has no limits, so give its `range` a `to`.")
        gain = (high - low) / (rule.range[1] - rule.range[0])
        offset = low - gain * rule.range[0] + rule.offset
        return Source(column=column, gain=gain, offset=offset, wrap=rule.wrap, is_stated=True, is_share=True)
    measures = "length" if joint.slides else "angle"
    unit = rule.unit
    if unit is None and column != joint.name:
        _, unit = split_unit(column)
    if unit and unit.measures != measures and rule.gain == 1:
        raise ArmsightError(
            f"{raw.source}: the unit of {column!r} is no {measures}, but joint {joint.name!r} "
            f"{'slides' if joint.slides else 'turns'}. Give it a `range` in a {option('mapping')} file."
        )
    unit = unit or next((unit for unit in mapping.units if unit.measures == measures), None)
    return Source(
        column=column,
        gain=rule.gain * (unit.in_si if unit else 1),
        offset=rule.offset,
        wrap=rule.wrap,
        unit=unit.in_si if unit else None,
        is_stated=rule.is_stated or column.endswith(CALIBRATED),
        is_renamed=rule.column is not None,
    )
