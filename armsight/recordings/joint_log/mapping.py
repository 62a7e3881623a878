"""The mapping file, which says how a log's names, units, signs and zeros differ from the URDF's."""

import math
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

from armsight.errors import ArmsightError
from armsight.recordings.text.files import parse_yaml, read_text
from armsight.recordings.text.tables import number
from armsight.recordings.text.units import UNITS, Unit
from armsight.storage import check_format_version

FORMAT_VERSION = 1
_KEYS = ("version", "units", "time", "time_unit", "joints", "ignore", "arm", "calibrated")
_RULE_KEYS = ("from", "units", "sign", "scale", "offset", "offset_deg", "range", "to", "value", "wrap")
_STEPS_OF_A_TURN = 4095
"""LeRobot's own divisor, from a motor's steps to degrees."""


@dataclass(frozen=True)
class Rule:
    """How one joint is read: `gain * logged + offset`.

    The logged value is first brought from its `unit` to radians or metres, or else from `range` onto `to`.
    """

    column: str | None = None
    _: KW_ONLY
    unit: Unit | None = None
    gain: float = 1.0
    offset: float = 0.0
    range: tuple[float, float] | None = None
    to: tuple[float, float] | None = None
    """The joint's limits, unless given."""
    value: float | None = None
    """The fixed position of a joint that the log lacks."""
    wrap: tuple[float, float] | None = None
    """Logged values are first brought between these two, by whole multiples of their distance."""
    is_explicit: bool = False
    """The file gave a sign, scale or offset, even one that changes nothing."""

    @property
    def is_stated(self) -> bool:
        """Whether the rule says what the values mean, beyond their name and unit."""
        return self.is_explicit or self.gain != 1 or self.offset != 0 or self.range is not None


@dataclass(frozen=True, kw_only=True)
class Mapping:
    """How a log differs from the URDF, as a mapping file says. `Mapping()` changes nothing."""

    source: str = "the mapping"
    """Names the mapping in messages."""
    units: tuple[Unit, ...] = ()
    """Of the angles and the lengths in columns that name no unit of their own."""
    time: str | None = None
    """The time column."""
    time_unit: Unit | None = None
    joints: dict[str, Rule] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    """Names or shell patterns of columns that are no joints."""
    arm: str | None = None
    """In a log of several arms, the word in this one's columns, such as `left`."""
    calibrated: bool = False
    """The mapping gives the true angles, so a station adds no correction to it."""
    spans: dict[str, float] = field(default_factory=dict)
    """From LeRobot's calibration file: the radians that each motor was swept through, negative if it is reversed."""

    def rule(self, joint: str) -> Rule:
        """Give a joint's rule. Without one, the joint is read under its own name."""
        rule = self.joints.get(joint, Rule())
        return replace(rule, is_explicit=True) if self.calibrated else rule


def read_mapping(path: Path | Mapping | None, arm: str | None = None) -> Mapping:
    """Read a mapping file, or LeRobot's calibration file. `arm` takes the place of the file's own.

    A mapping that is made in Python passes through, and None is the one that changes nothing.
    """
    if path is None:
        return Mapping(arm=arm or None)
    mapping = path if isinstance(path, Mapping) else _read_file(Path(path))
    return replace(mapping, arm=arm or mapping.arm)


def _read_file(path: Path) -> Mapping:
    content = parse_yaml(read_text(path), path)
    try:
        if all(isinstance(motor, dict) and "range_max" in motor for motor in content.values()):
            return Mapping(source=str(path), spans={name: _span(name, motor) for name, motor in content.items()})
        if {"motor_names", "homing_offset"} <= content.keys():
            return Mapping(source=str(path))  # LeRobot's older calibration is in the logged values already.
        given = _settings(content, _KEYS, "the file")
        check_format_version(path, _number(given.get("version", "1"), "version"), FORMAT_VERSION)
        joints = given.get("joints") or {}
        if not isinstance(joints, dict):
            raise ValueError("`joints` must hold lines of the form `urdf_joint: column`")
        return Mapping(
            source=str(path),
            units=tuple(_unit(word, ("angle", "length")) for word in _words(given.get("units", []), "units")),
            time=_word(given["time"], "time") if "time" in given else None,
            time_unit=_unit(given["time_unit"], ("time",)) if "time_unit" in given else None,
            joints={name: _rule(name, rule) for name, rule in joints.items()},
            ignore=_words(given.get("ignore", []), "ignore"),
            arm=_word(given["arm"], "arm") if "arm" in given else None,
            calibrated=_truth(given.get("calibrated", "false"), "calibrated"),
        )
    except ValueError as error:
        raise ArmsightError(f"{path}: {error}. Correct the mapping file.") from error


def _span(motor: str, content: dict[str, Any]) -> float:
    low, high = (_number(content.get(key), f"{key} of {motor}") for key in ("range_min", "range_max"))
    if high <= low:
        raise ValueError(f"`range_max` of {motor} must be above its `range_min`")
    is_reversed = _number(content.get("drive_mode", "0"), f"drive_mode of {motor}") != 0
    return (high - low) * math.tau / _STEPS_OF_A_TURN * (-1 if is_reversed else 1)


def _rule(joint: str, content: Any) -> Rule:
    given = _settings(content if isinstance(content, dict) else {"from": content}, _RULE_KEYS, f"joint {joint!r}")

    def scalar(key: str, default: float) -> float:
        return _number(given[key], f"{key} of {joint}") if key in given else default

    def pair(key: str) -> tuple[float, float] | None:
        if key not in given:
            return None
        ends = [_number(end, f"{key} of {joint}") for end in _words(given[key], key)]
        if len(ends) != 2 or ends[0] == ends[1]:
            raise ValueError(f"`{key}` of {joint} must be two different numbers, such as [0, 100]")
        return ends[0], ends[1]

    if abs(scalar("sign", 1)) != 1:
        raise ValueError(f"`sign` of {joint} must be 1 or -1")
    if abs(scalar("offset", 0)) > 2 * math.pi + 1e-3:
        raise ValueError(f"`offset` of {joint} is in radians or metres; for degrees write `offset_deg`")
    if "to" in given and "range" not in given:
        raise ValueError(f"`to` of {joint} needs a `range`")
    others = given.keys() & {"sign", "scale", "units"}
    if "range" in given and others:
        raise ValueError(f"{joint} has both `range` and `{min(others)}`; to reverse a range, swap its ends")
    return Rule(
        column=_word(given["from"], f"from of {joint}") if "from" in given else None,
        unit=_unit(given["units"], ("angle", "length")) if "units" in given else None,
        gain=scalar("sign", 1) * scalar("scale", 1),
        offset=scalar("offset", 0) + math.radians(scalar("offset_deg", 0)),
        range=pair("range"),
        to=pair("to"),
        value=scalar("value", 0) if "value" in given else None,
        wrap=pair("wrap"),
        is_explicit=bool(given.keys() & {"sign", "scale", "offset", "offset_deg"}),
    )


def _settings(content: dict[str, Any], keys: tuple[str, ...], owner: str) -> dict[str, Any]:
    given = {key.lower(): value for key, value in content.items()}
    unknown = [key for key in given if key not in keys]
    if unknown:
        raise ValueError(f"{owner} has the key {unknown[0]!r}; the keys are {', '.join(keys)}")
    return given


def _word(value: Any, key: str) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError(f"`{key}` must be one name or number")
    return value


def _truth(value: Any, key: str) -> bool:
    word = _word(value, key).lower()
    if word not in ("true", "false", "yes", "no"):
        raise ValueError(f"`{key}` must be true or false")
    return word in ("true", "yes")


def _words(value: Any, key: str) -> tuple[str, ...]:
    return tuple(_word(word, key) for word in (value if isinstance(value, list) else [value]))


def _number(value: Any, key: str) -> float:
    try:
        result = number(_word(value, key))
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        raise ValueError(f"`{key}` must be a number")
    return result


def _unit(value: Any, measures: tuple[str, ...]) -> Unit:
    unit = UNITS.get(_word(value, "units").lower())
    if unit is None or unit.measures not in measures:
        valid = "s, ms, us or ns" if "time" in measures else "radians, degrees, m, cm or mm"
        raise ValueError(f"{value!r} is no unit here; write {valid}")
    return unit
