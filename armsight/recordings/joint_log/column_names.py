"""Find which of a log's columns holds each joint: by its name, under a prefix or suffix, or by its number."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import numpy as np

from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.recordings.joint_log import so_arm
from armsight.recordings.joint_log.mapping import Mapping
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.recordings.text.units import plain, split_unit

CALIBRATED = ".calibrated"
"""Ends the name of a column that a station's mapping has corrected already."""
_POSITION = re.compile(r"^(position|pos|q)[._ ]|[._/ ](position|pos|angle|calibrated)$", re.IGNORECASE)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NO_POSITION = re.compile(
    r"(vel|velocity|velocitie|speed|acc|accel|acceleration|effort|torque|tau|force|current|temp|temperature|voltage"
    r"|load|cmd|command|commanded|target|desired|goal|setpoint|leader|action|time|timestamp|stamp|date|frame|index|idx"
    r"|id|seq|row|step|sample|episode|status|mode|unnamed|tcp|tool|ee|eef|cartesian|pose|sigma|confidence|d|dq|qd"
    r"|[xyz]|q[xyzw]|r[xyz]|roll|pitch|yaw)s?"
)
_GRIPPER = re.compile(r"grip|jaw|finger|claw", re.IGNORECASE)
_MOST_FINGERS = 2
"""Numbered columns beyond the arm's own joints."""

Words = tuple[str, ...]


def find_columns(
    raw: RawLog, arm: Arm, mapping: Mapping, taught: Sequence[str | None] = (), guess: bool = False
) -> tuple[dict[str, str], bool]:
    """Find the column of each joint that has one.

    A column that the mapping chooses comes first, then a taught one, then one with the joint's name, bare or under a
    prefix or suffix that all the joints share.

    Args:
        raw: The log.
        arm: The arm.
        mapping: The mapping.
        taught: A column for each joint, which is taken where the log has it.
        guess: Take numbered columns in their order, and for the gripper any name that sounds like one.

    Returns:
        The columns by joint name, and whether their order is known. That of numbered columns is not.
    """
    chosen = _chosen_columns(raw, arm, mapping)
    free = [column for column in _of_arm(raw, mapping) if not is_ignored(column, mapping)]
    free = [column for column in free if column not in chosen.values()]
    known = {name: column for name, column in zip(arm.joint_names, taught, strict=False) if column in free and column}
    free = [column for column in free if column not in known.values()]

    chain = [arm.joint_names[index] for index in arm.chain_joints]
    found = dict(zip(chain, raw.chain, strict=True)) if len(chain) == len(raw.chain) else {}
    for name in arm.joint_names:
        if name not in chosen and name not in known:
            found |= _only_match(name, name, free, raw.source)
    found = {name: column for name, column in found.items() if column in free} | known
    wanted = [name for name in chain if name not in chosen and mapping.rule(name).value is None]
    if not set(wanted) <= found.keys():
        found = (_under_affix(free, arm, wanted, raw.source) or found) | known
    if not guess or known:
        return found | chosen, True

    is_ordered = True
    if wanted == chain:
        numbered = _numbered(free, arm, found, raw.source)
        is_ordered = all(found.get(name) == numbered[name] for name in chain if name in numbered)
        found = {name: column for name, column in found.items() if column not in numbered.values()} | numbered
    return found | _gripper_by_sound(free, arm, found, raw) | chosen, is_ordered


def names_joint(column: str, joint: str) -> bool:
    """Tell whether a column has a joint's own name, as `Elbow [deg]`, `elbow.pos` and `/elbow/position` do."""
    name = split_unit(column)[0]
    return plain(joint) in (plain(column), plain(name), plain(_POSITION.sub("", name).rpartition("/")[2]))


def is_same_column(one: str, other: str) -> bool:
    """Tell whether two names differ in no more than their case, their spaces and a unit."""
    return plain(split_unit(one)[0]) == plain(split_unit(other)[0])


def is_ignored(column: str, mapping: Mapping) -> bool:
    """Tell whether the mapping says that a column is no joint."""
    return any(column == pattern or fnmatchcase(column.lower(), pattern.lower()) for pattern in mapping.ignore)


def unknown_columns(columns: Iterable[str], used: Iterable[str], arm: Arm) -> list[str]:
    """List the columns that may hold positions, but of no joint of this arm."""
    taken = set(used)
    return [
        column
        for column in columns
        if column not in taken and _may_be_position(_words(column))
        if not any(names_joint(column, name) for name in (*arm.joint_names, *arm.passive_joints))
    ]


def numbered_series(columns: Iterable[str], arm: Arm) -> list[list[str]]:
    """List each series of columns, such as `q0`, `q1`..., that is about as long as the arm has joints."""
    series: dict[Words, list[tuple[int, str]]] = defaultdict(list)
    for column in columns:
        words = _words(column)
        numbers = [index for index, word in enumerate(words) if word.isdecimal() and len(word) < 4]
        if numbers and _may_be_position(words) and column not in arm.passive_joints:
            last = numbers[-1]
            pattern = (*words[:last], "#", *words[last + 1 :])
            series[pattern].append((int(words[last]), column))
    return [
        [column for _, column in sorted(members)]
        for members in series.values()
        if 0 <= len(members) - len(arm.chain_joints) <= _MOST_FINGERS
    ]


def listed(names: Sequence[str], most: int = 12) -> str:
    """Quote some names for a message."""
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def _chosen_columns(raw: RawLog, arm: Arm, mapping: Mapping) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for name, rule in mapping.joints.items():
        if name not in arm.joint_names:
            raise ArmsightError(
                f"{mapping.source} maps {name!r}, which is no actuated joint of the URDF. Write the URDF's name "
                f"on the left, one of: {listed(arm.joint_names)}."
            )
        if rule.column:
            chosen |= _only_match(name, rule.column, list(raw.columns), raw.source)
            if name not in chosen:
                raise ArmsightError(
                    f"{raw.source} has no {rule.column!r}, from which {mapping.source} takes {name!r}. "
                    f"It has: {listed(list(raw.columns))}."
                )
    return chosen


def _of_arm(raw: RawLog, mapping: Mapping) -> list[str]:
    if mapping.arm is None:
        return list(raw.columns)
    columns = [column for column in raw.columns if _affixes(_words(column), _words(mapping.arm))]
    if not columns:
        raise ArmsightError(
            f"{raw.source} has no arm {mapping.arm!r}. "
            f"Give {option('arm')} a word from this arm's columns, or leave it out. "
            f"It has: {listed(list(raw.columns))}."
        )
    return columns


def _only_match(joint: str, name: str, columns: list[str], source: str) -> dict[str, str]:
    matches = (
        [column for column in columns if column == name]
        or [column for column in columns if plain(column) == plain(name)]
        or [column for column in columns if names_joint(column, name)]
    )
    if len(matches) > 1:
        raise _several(matches, source, f"{listed(matches)} could each be joint {joint!r}")
    return {joint: matches[0]} if matches else {}


def _under_affix(columns: list[str], arm: Arm, wanted: list[str], source: str) -> dict[str, str]:
    """Find the one prefix and suffix under which the log has all the `wanted` joints."""
    words = {column: _words(column) for column in columns}
    for names in _spellings(arm):
        groups: dict[tuple[Words, Words], dict[str, str]] = defaultdict(dict)
        for joint, name in zip(arm.joint_names, names, strict=True):
            for column in columns:
                for affix in _affixes(words[column], name):
                    groups[affix][joint] = column
        whole = [
            group
            for (prefix, suffix), group in groups.items()
            if set(wanted) <= group.keys() and _may_be_position(prefix + suffix)
        ]
        if len(whole) > 1:
            firsts = [group[wanted[0]] for group in whole]
            raise _several(firsts, source, f"it has {len(whole)} arms, which begin with {listed(firsts)}")
        if whole:
            return whole[0]
    return {}


def _spellings(arm: Arm) -> list[list[Words]]:
    """The joints' names in the URDF, then without the prefix that it gives them all, and then in LeRobot."""
    own = [_words(name) for name in arm.joint_names]
    spellings = [own, [name[1:] if name[:1] == own[0][:1] else name for name in own]]
    if so_arm.from_reference(arm):
        spellings.append([_words(motor) for motor in so_arm.MOTORS])
    return [names for names in spellings if all(any(map(str.isalpha, name)) for name in names)]


def _numbered(columns: list[str], arm: Arm, found: dict[str, str], source: str) -> dict[str, str]:
    """Take a series of numbered columns for the joints from the base on, unless the names say more.

    Columns whose names mean nothing to the URDF count as such a series, if there is one for each joint.
    """
    chain = [arm.joint_names[index] for index in arm.chain_joints]
    fitting = numbered_series(columns, arm)
    strange = unknown_columns(columns, found.values(), arm)
    if not fitting and found.keys().isdisjoint(chain) and 0 <= len(strange) - len(chain) <= 1:
        fitting = [strange]
    if set(chain) <= found.keys():
        # Names such as joint1 mislead where the log counts from joint0.
        fitting = [ordered for ordered in fitting if found[chain[0]] in ordered and set(ordered) - {*found.values()}]
    if len(fitting) > 1:
        firsts = [ordered[0] for ordered in fitting]
        raise _several(firsts, source, f"it has {len(fitting)} series of columns, which begin with {listed(firsts)}")
    if not fitting:
        return {}
    [series] = fitting
    names = list(chain)
    if arm.gripper is not None:
        gripper = arm.joint_names[arm.gripper]
        if gripper not in found or found[gripper] in series:
            names.append(gripper)
    return dict(zip(names, series, strict=False))


def _gripper_by_sound(columns: list[str], arm: Arm, found: dict[str, str], raw: RawLog) -> dict[str, str]:
    """Give a gripper that has no column yet one whose name sounds like a gripper's."""
    if arm.gripper is None or arm.joint_names[arm.gripper] in found:
        return {}
    candidates = [column for column in unknown_columns(columns, found.values(), arm) if _GRIPPER.search(column)]
    if not candidates:
        return {}
    # A width takes more values than a flag beside it.
    return {arm.joint_names[arm.gripper]: max(candidates, key=lambda column: len(np.unique(raw.columns[column])))}


def _several(columns: list[str], source: str, cause: str) -> ArmsightError:
    """Make the error for columns that could each be the arm's, with the words that tell them apart."""
    shared = set.intersection(*(set(_words(column)) for column in columns))
    marks = ["_".join(word for word in _words(column) if word not in shared) for column in columns]
    choices = " or ".join(option("arm", mark) for mark in marks if mark)
    remedy = (
        f"Choose one with {choices}, or in a {option('mapping')} file."
        if choices
        else f"Choose one in a {option('mapping')} file."
    )
    return ArmsightError(f"{source}: {cause}. {remedy}")


def _words(name: str) -> Words:
    """Split a name, without its unit, into words and numbers in lower case."""
    return tuple(re.findall(r"[^\W\d_]+|\d+", split_unit(_HUMP.sub("_", name))[0].casefold()))


def _affixes(words: Words, name: Words) -> list[tuple[Words, Words]]:
    """What comes before and after each place at which `name` is among `words`."""
    starts = [start for start in range(len(words)) if words[start : start + len(name)] == name]
    return [(words[:start], words[start + len(name) :]) for start in starts]


def _may_be_position(words: Words) -> bool:
    return not any(map(_NO_POSITION.fullmatch, words))
