"""Read logs that may be in any convention, as well as can be done before a picture is seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.clocks import on_clock
from armsight.recordings.joint_log.conventions.guess import guess_conventions
from armsight.recordings.joint_log.correction import Convention
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping import Mapping
from armsight.recordings.joint_log.plausibility import without_strays
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.recordings.joint_log.sources import Source, Sources, at_rest, read_joints


@dataclass(frozen=True, kw_only=True)
class FirstReading:
    """Some logs as they are first read, and the other ways in which they may be meant. See `Recording`."""

    logs: list[JointLog]
    """In the likeliest convention. A joint that they lack rests at zero, or at its nearest limit."""
    conventions: tuple[Convention, ...]
    unlogged: tuple[int, ...]
    reading: LogReading


def read_first(
    raws: Sequence[RawLog],
    arm: Arm,
    mapping: Mapping,
    durations: Sequence[float | None] | None = None,
    taught: LogReading | None = None,
) -> FirstReading:
    """Read logs of one arm, all in the same way. `durations` are their videos', and `taught` is a station's reading."""
    found = [(taught or LogReading()).sources(raw, arm, mapping, guess=True) for raw in raws]
    given, _ = found[0]
    durations = durations or [None] * len(raws)
    columns = []
    logs = []
    for raw, (sources, _), duration in zip(raws, found, durations, strict=True):
        _check_same_joints(arm, raws[0], given, raw, sources)
        columns.append(without_strays(read_joints(raw, _as_first(sources, given)), arm))
        logs.append(on_clock(raw, columns[-1], mapping, duration))
    is_ordered = all(is_ordered for _, is_ordered in found)
    first, conventions = guess_conventions(arm, given, logs, mapping, is_ordered)
    for index, (raw, values) in enumerate(zip(raws, columns, strict=True)):
        joints = np.column_stack([source.apply(column) for source, column in zip(first, values.T, strict=True)])
        logs[index] = on_clock(raw, at_rest(joints, arm), mapping, durations[index])
    reading = LogReading(
        given=given,
        units=tuple(source.unit for source in first),
        found=first,
        time=mapping.time,
        time_unit=mapping.time_unit.in_si if mapping.time_unit else None,
        ignore=mapping.ignore,
        sentences=(f"The arm is {mapping.arm!r}. The log's other arms are passed over.",) if mapping.arm else (),
    )
    unlogged = tuple(index for index, source in enumerate(first) if source.is_lacking)
    return FirstReading(logs=logs, conventions=conventions, unlogged=unlogged, reading=reading)


def _as_first(sources: Sources, first: Sources) -> Sources:
    """Bring a log's columns to the units that the first log's have, which differ where their headers do."""
    converted = []
    for source, model in zip(sources, first, strict=True):
        if model.column:
            gain = source.gain / (model.gain or 1)
            offset = (source.offset - model.offset) / (model.gain or 1)
            converted.append(Source(column=source.column, gain=gain, offset=offset, wrap=source.wrap))
        else:
            converted.append(Source())
    return tuple(converted)


def _check_same_joints(arm: Arm, first: RawLog, expected: Sources, raw: RawLog, sources: Sources) -> None:
    for name, model, source in zip(arm.joint_names, expected, sources, strict=True):
        if model.is_lacking != source.is_lacking:
            having, lacking = (raw, first) if model.is_lacking else (first, raw)
            raise ArmsightError(
                f"{lacking.source} lacks the joint {name!r}, which {having.source} has. Give recordings that were "
                f"logged alike, or pass a {option('mapping')} file with `joints: {{{name}: {{value: 0}}}}`."
            )
