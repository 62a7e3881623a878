"""Find each of an arm's joints among a log's columns, and bring it to the URDF's unit, sign and zero."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm, Joint
from armsight.recordings.mapping import Mapping, Rule
from armsight.recordings.raw_log import RawLog
from armsight.recordings.units import Unit, plain, split_unit
from armsight.values import Array

_POSITION = re.compile(r"^(position|pos|q)[._ ]|[._/ ](position|pos|angle)$", re.IGNORECASE)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NO_POSITION = re.compile(
    r"(^|[^a-z])(vel|velocity|speed|acc|accel|acceleration|effort|torque|tau|force|current|temp|temperature|voltage"
    r"|cmd|command|target|desired|action|time|timestamp|stamp|date|frame|index|idx|id|seq|row|step|sample|episode"
    r"|status|mode|unnamed|tcp|tool|ee|eef|sigma|confidence|dq|qd|[xyz]|q[xyzw]|r[xyz]|roll|pitch|yaw)s?($|[^a-z])"
)


class Columns(NamedTuple):
    values: Array
    """Shaped (rows, joints), in the order of `Arm.joint_names`."""
    unit_told: Array
    """For each joint, whether the file or the mapping named its unit."""


def needed_joints(arm: Arm) -> list[int]:
    """Those that a log must have: the chain to the tool, and the gripper."""
    return [*arm.chain_joints, *([] if arm.gripper is None else [arm.gripper])]


def joint_columns(raw: RawLog, arm: Arm, mapping: Mapping) -> Columns:
    if strangers := [name for name in mapping.joints if name not in arm.joint_names]:
        raise ArmsightError(
            f"{mapping.source} maps {strangers[0]!r}, which is no actuated joint of the URDF. Write the URDF's name "
            f"on the left, one of: {_listed(arm.joint_names)}."
        )
    sources = find_columns(raw, arm, mapping)
    _check_names(raw, arm, mapping, sources)
    rows = len(next(iter(raw.columns.values()), ()))
    values = np.tile(np.clip(0, arm.lower, arm.upper), (rows, 1))
    unit_told = np.ones(len(arm.joints), bool)
    for index, joint in enumerate(arm.joints):
        rule = mapping.joints.get(joint.name, Rule())
        if rule.value is not None:
            values[:, index] = rule.value
        elif (column := sources.get(joint.name)) is not None:
            if column in raw.unreadable:
                raise ArmsightError(raw.unreadable[column])
            logged = np.where(np.isfinite(raw.columns[column]), raw.columns[column], np.nan)
            unit = _unit(joint, column, rule, mapping, raw.source)
            values[:, index] = rule.gain * _in_si(logged, joint, rule, unit, mapping) + rule.offset
            unit_told[index] = unit is not None or rule.range is not None
    return Columns(values, unit_told)


def find_columns(raw: RawLog, arm: Arm, mapping: Mapping) -> dict[str, str]:
    """The column of each joint that has one."""
    free = [column for column in raw.columns if not _ignored(column, mapping)]
    chain = [arm.joint_names[index] for index in arm.chain_joints]
    sources = dict(zip(chain, raw.chain, strict=True)) if len(chain) == len(raw.chain) else {}
    for name in arm.joint_names:
        wanted = mapping.joints.get(name, Rule()).column
        if found := _matches(wanted, list(raw.columns)) if wanted else _matches(name, free):
            if len(found) > 1:
                raise ArmsightError(
                    f"{raw.source}: {_listed(found)} could each be joint {name!r}. Choose one in a --mapping file."
                )
            sources[name] = found[0]
        elif wanted:
            raise ArmsightError(
                f"{raw.source} has no {wanted!r}, from which {mapping.source} takes {name!r}. "
                f"It has: {_listed(list(raw.columns))}."
            )
    taken = {sources[name] for name, rule in mapping.joints.items() if rule.column}
    return {n: column for n, column in sources.items() if column not in taken or mapping.joints.get(n, Rule()).column}


def _matches(name: str, columns: list[str]) -> list[str]:
    if name in columns:
        return [name]
    same = [column for column in columns if plain(column) == plain(name)]
    return same or [column for column in columns if plain(name) in _bare_names(column)]


def _bare_names(column: str) -> set[str]:
    """`Elbow [deg]`, `elbow.pos` and `/joint_states/elbow/position` all name `elbow`."""
    name = split_unit(column)[0]
    return {plain(name), plain(_POSITION.sub("", name).rpartition("/")[2])}


def _ignored(column: str, mapping: Mapping) -> bool:
    return any(column == pattern or fnmatchcase(column.lower(), pattern.lower()) for pattern in mapping.ignore)


def _check_names(raw: RawLog, arm: Arm, mapping: Mapping, sources: dict[str, str]) -> None:
    needed = [arm.joint_names[index] for index in needed_joints(arm)]
    rules = {name: mapping.joints.get(name, Rule()) for name in needed}
    empty = {column for column, values in raw.columns.items() if not np.isfinite(values).any()}
    logged = {name for name, column in sources.items() if column not in empty or column in raw.unreadable}
    missing = [name for name in needed if name not in logged and rules[name].value is None]
    known = {plain(name) for name in (*arm.joint_names, *arm.passive_joints)}
    unknown = [
        column
        for column in raw.columns
        if column not in (*sources.values(), *empty) and not known & _bare_names(column)
        if not _ignored(column, mapping) and not _NO_POSITION.search(_HUMP.sub("_", column).lower())
    ]
    if missing:
        others = f", and names {_listed(unknown)}, which the URDF does not" if unknown else ""
        remedy = f"{missing[0]}: {unknown[0]}" if unknown else f"{missing[0]}: {{value: 0}}"
        raise ArmsightError(
            f"{raw.source} lacks the joint{'s' * (len(missing) > 1)} {_listed(missing)}{others}. Log "
            f"{'them' if len(missing) > 1 else 'it'}, or pass a --mapping file with lines such as "
            f"`joints: {{{remedy}}}`."
        )
    if unknown and not raw.carries_more and not all(rule.column or rule.value is not None for rule in rules.values()):
        raise ArmsightError(
            f"{raw.source} names {_listed(unknown)}, unknown to the URDF, whose joints are {_listed(arm.joint_names)}. "
            f"Check --robot, or pass a --mapping file with `ignore: [{unknown[0]}]`."
        )


def _unit(joint: Joint, column: str, rule: Rule, mapping: Mapping, source: str) -> Unit | None:
    measures = "length" if joint.slides else "angle"
    unit = rule.unit or (None if column == joint.name else split_unit(column)[1])
    if unit and unit.measures != measures and rule.range is None and rule.gain == 1:
        raise ArmsightError(
            f"{source}: the unit of {column!r} is no {measures}, but joint {joint.name!r} "
            f"{'slides' if joint.slides else 'turns'}. Give it a `range` in a --mapping file."
        )
    return unit or next((unit for unit in mapping.units if unit.measures == measures), None)


def _in_si(logged: Array, joint: Joint, rule: Rule, unit: Unit | None, mapping: Mapping) -> Array:
    if rule.range is None:
        return logged * (unit.in_si if unit else 1)
    low, high = rule.to or (joint.lower, joint.upper)
    if not np.isfinite(high - low):
        raise ArmsightError(f"{mapping.source}: joint {joint.name!r} has no limits, so give its `range` a `to`.")
    return low + (high - low) * (logged - rule.range[0]) / (rule.range[1] - rule.range[0])


def _listed(names: list[str] | tuple[str, ...], most: int = 12) -> str:
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")
