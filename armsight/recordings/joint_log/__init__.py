"""Read an arm's joints over time from any kind of log.

A log goes through three forms:

1. `formats` reads the file into a `RawLog`, which has the file's own names, units and clock.
2. Each joint gets a `Source`: its column (`column_names`), with the gain and the offset that a `mapping` file states
   (`sources`). A station's `LogReading` adds the correction that teaching found.
3. The values are put in order of time (`clocks`) and checked (`plausibility`), which gives a `JointLog`.

Teach is not told a log's units. It starts from `first_reading`, which ranks the likely `conventions`.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from armsight.geometry.arm import Arm
from armsight.recordings import kinds
from armsight.recordings.joint_log.clocks import on_clock
from armsight.recordings.joint_log.formats.bag import read_bag_joints
from armsight.recordings.joint_log.formats.csv_file import read_joint_table
from armsight.recordings.joint_log.formats.lerobot import read_episode_joints
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping import Mapping, read_mapping
from armsight.recordings.joint_log.plausibility import check_plausible, within_limits, without_strays
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.recordings.joint_log.sources import Sources, at_rest, read_joints
from armsight.values import Array


def read_joint_log(
    path: Path | str,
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

    Args:
        path: The file or folder.
        arm: The arm whose joints it holds.
        mapping: A mapping file, for a log whose names, units, signs or zeros are not the URDF's.
        strict: Refuse values that the arm cannot have had. If off, they are kept for the fault monitor to name,
            numbered columns are taken in their order, and a joint that the log lacks is NaN.
        topic: A bag's JointState topic, or a data set's feature.
        episode: A data set's episode.
        duration: The video's length in seconds, which tells the unit of stamps that name none.
        reading: A station's reading, whose correction is then applied.

    Raises:
        ArmsightError: The log cannot be read, or is not this arm's.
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
    """Read a log's own columns and stamps. The arguments are those of `read_joint_log`."""
    if kinds.is_bag(path):
        return read_bag_joints(path, topic)
    if kinds.is_lerobot(path):
        return read_episode_joints(path, episode, topic)
    taught_time = (reading.time, reading.time_unit) if reading and reading.time else None
    return read_joint_table(path, mapping.time, taught_time)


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
    joints = without_strays(read_joints(raw, sources), arm)
    log = on_clock(raw, at_rest(joints, arm), mapping, duration)
    check_plausible(raw.source, log.times, log.joints, arm, _has_unit(sources))
    return replace(log, joints=within_limits(log.joints, arm))


def _has_unit(sources: Sources) -> Array:
    return np.array([source.unit is not None or source.column is None or source.is_share for source in sources])
