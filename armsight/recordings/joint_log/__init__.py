"""An arm's joints over time, read from any kind of log."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.recordings import kinds
from armsight.recordings.joint_log import clocks
from armsight.recordings.joint_log.formats.csv_file import read_joint_table
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping import Mapping, read_mapping
from armsight.recordings.joint_log.plausibility import TURN, check_plausible, within_limits, without_strays
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.recordings.joint_log.sources import Sources, at_rest, read_joints
from armsight.recordings.text.tables import as_text
from armsight.storage import write_atomically
from armsight.values import Array

GAP_S = 0.25
GAP_STEPS = 2.5
_HOLD_S = (1e-3, 0.02)


@dataclass(frozen=True, eq=False)
class JointLog:
    times: Array | None
    """Rising seconds from the video's first frame, or None if the rows have no times."""
    joints: Array
    """Shaped (rows, joints), in the order of `Arm.joint_names`. NaN where a joint is not known."""
    clock_start: float | None = None
    """For a log with a clock of its own, that clock's reading at time 0."""

    @cached_property
    def step(self) -> float:
        """The usual time between rows."""
        return float(np.median(np.diff(self.times))) if self.times is not None and len(self.times) > 1 else 0.0

    def shifted(self, seconds: float) -> Self:
        """The same rows, this much later."""
        if self.times is None:
            return self
        start = None if self.clock_start is None else self.clock_start - seconds
        return replace(self, times=self.times + seconds, clock_start=start)

    def at(self, times: ArrayLike) -> Array:
        """The joints at these times, shaped (times, joints), or (joints,) for one time.

        Values are interpolated linearly, the short way across an angle's wrap. They are NaN outside the log, and in a
        gap: a step longer than both `GAP_S` and `GAP_STEPS` usual ones. A row holds for half a step, up to 20 ms.
        """
        if self.times is None:
            raise ArmsightError("The joint log has no times. Add a `time` column, or give it a row for each frame.")
        wanted = np.asarray(times, float)
        after = np.searchsorted(self.times, wanted).clip(0, len(self.times) - 1)
        before = (after - 1).clip(0)
        is_early = wanted - self.times[before] < self.times[after] - wanted
        near = np.where(is_early, before, after)
        far = np.where(is_early, after, before)
        distance = np.abs(wanted - self.times[near])
        width = self.times[after] - self.times[before]
        inside = (wanted > self.times[0]) & (wanted < self.times[-1]) & (width <= max(GAP_S, GAP_STEPS * self.step))
        start = self.joints[near]
        change = self.joints[far] - self.joints[near]
        wraps = (np.abs(change) > np.pi) & (np.abs(change) < TURN + 1) & (np.abs(start) < TURN + 0.1)
        change = np.where(wraps, change - np.sign(change) * TURN, change)
        between = start + change * np.where(inside, distance / width.clip(1e-12), np.nan)[..., None]
        held = (distance <= np.clip(self.step / 2, *_HOLD_S))[..., None]
        return np.where(np.isnan(between) & held, start, between)

    def rows_between(self, start: float, end: float) -> Array:
        """The rows as they were logged after `start` and up to `end`, shaped (rows, joints)."""
        if self.times is None:
            return self.joints[:0]
        first, last = np.searchsorted(self.times, [start, end], side="right")
        return self.joints[first:last]


def read_joint_log(
    path: Path,
    arm: Arm,
    mapping: Path | Mapping | None = None,
    *,
    strict: bool = True,
    topic: str | None = None,
    episode: int | None = None,
    duration: float | None = None,
    reading: LogReading | None = None,
) -> JointLog:
    """Read a CSV file, a ROS bag or a LeRobot episode. A log with its own clock starts at time 0.

    With `strict` off, values that the arm cannot have had are kept as they are, for the fault monitor to name.
    Numbered columns are then taken in their order, and a joint that the log lacks is NaN.
    `reading` is a station's, whose correction is then applied.
    `duration` is the video's length, which tells the unit of stamps that name none.
    """
    mapping = read_mapping(mapping)
    raw = read_raw(Path(path), mapping, topic, episode, reading)
    return from_raw(raw, arm, mapping, strict=strict, duration=duration, reading=reading)


def read_raw(
    path: Path,
    mapping: Mapping,
    topic: str | None = None,
    episode: int | None = None,
    reading: LogReading | None = None,
) -> RawLog:
    """Read a log's own columns and stamps."""
    if kinds.is_bag(path):
        from armsight.recordings.joint_log.formats.bag import read_bag_joints

        return read_bag_joints(path, topic)
    if kinds.is_lerobot(path):
        from armsight.recordings.lerobot.data_set import DataSet

        data_set = DataSet.open(path)
        return data_set.joints(data_set.only(None) if episode is None else episode, topic)
    return read_joint_table(path, mapping.time, (reading.time, reading.time_unit) if reading and reading.time else None)


def from_raw(
    raw: RawLog,
    arm: Arm,
    mapping: Mapping,
    *,
    strict: bool,
    duration: float | None = None,
    reading: LogReading | None = None,
) -> JointLog:
    """Bring a log's columns to the arm's joints. The options are those of `read_joint_log`."""
    sources, _ = (reading or LogReading()).sources(raw, arm, mapping, guess=not strict, partial=not strict)
    if not strict:
        return on_clock(raw, read_joints(raw, sources), mapping, duration)
    log = on_clock(raw, at_rest(without_strays(read_joints(raw, sources), arm), arm), mapping, duration)
    check_plausible(raw.source, log.times, log.joints, arm, _has_unit(sources))
    return replace(log, joints=within_limits(log.joints, arm))


def on_clock(raw: RawLog, joints: Array, mapping: Mapping, duration: float | None = None) -> JointLog:
    """Put `joints`, which has a row for each of the raw log's, in order of time."""
    if raw.stamps is None:
        return JointLog(None, joints)
    stamped = clocks.are_set(raw.stamps)
    if not stamped.any():
        raise ArmsightError(f"{raw.source}: its time column is empty. Fill it in, or remove it.")
    stamps = raw.stamps[stamped]
    if not stamped.all():
        joints = joints[stamped]
    unit = mapping.time_unit.in_si if mapping.time_unit else raw.stamp_unit or clocks.stamp_unit(stamps, duration)
    clocks.check_order(raw.source, stamps * unit)
    clocks.check_resolution(raw.source, stamps * unit, joints)
    origin = stamps.min() if raw.own_clock or stamps.min() * unit > clocks.OWN_CLOCK_FROM_S else None
    times = ((stamps - (origin or 0)) * unit).round(6)
    return JointLog(*_merged(times, joints), None if origin is None else float(origin * unit))


def _has_unit(sources: Sources) -> Array:
    return np.array([source.unit is not None or source.column is None or source.is_share for source in sources])


def _merged(times: Array, joints: Array) -> tuple[Array, Array]:
    """One row for each time, in order. A joint that is logged at times of its own is interpolated to the others'."""
    known_rows = np.isfinite(joints)
    if (np.diff(times) > 0).all() and (known_rows.all(axis=0) | ~known_rows.any(axis=0)).all():
        return times, joints
    merged_times = np.unique(times)
    columns = []
    for values in joints.T:
        known = np.flatnonzero(np.isfinite(values))[::-1]
        own_times, latest = np.unique(times[known], return_index=True)
        column = values[known[latest], None] if len(known) else np.full((len(merged_times), 1), np.nan)
        columns.append(JointLog(own_times, column).at(merged_times) if len(column) < len(merged_times) else column)
    return merged_times, np.hstack(columns)


def write_joint_log(path: Path, names: Sequence[str], times: ArrayLike | None, joints: ArrayLike) -> None:
    """Write Armsight's own layout: `time`, unless there is none, and then a column for each joint."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow([*([] if times is None else ["time"]), *map(as_text, names)])
    write_atomically(Path(path), header.getvalue() + joint_rows(times, joints))


def joint_rows(times: ArrayLike | None, joints: ArrayLike) -> str:
    """The lines of `write_joint_log` that follow its header."""
    rows = np.asarray(joints, float) if times is None else np.column_stack([np.asarray(times), np.asarray(joints)])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(["" if np.isnan(value) else f"{value:.6f}" for value in row] for row in rows.tolist())
    return text.getvalue()
