"""A copy of a LeRobot data set with its delay and zeros mended, and with the seen joints and the predicates added.

The arm's joints keep their names and their unit, and get the URDF's zeros and signs. The gripper's values stay as they
are, since a policy commands an opening and no angle. `meta/armsight.json` records each change.
"""

import json
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from armsight.agent.run_text import pop_predicate_at
from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.joint_series import JointSeries
from armsight.recordings.joint_log.formats.lerobot import read_episode_joints
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping import Mapping
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.recordings.joint_log.sources import Source
from armsight.recordings.lerobot.copy_writer import CopyWriter, column, with_column
from armsight.recordings.lerobot.data_set import DataSet, explain_damage
from armsight.recordings.lerobot.parquet import read_episode, times_of
from armsight.storage import new_folder
from armsight.values import Array, Movement, Progress, no_progress

FORMAT_VERSION = 1
RECORD = "meta/armsight.json"
SEEN_JOINTS = "armsight.seen_joints"
PREDICATE = "armsight.predicate"
"""LeRobot feeds a policy every feature whose key begins with `observation`, so these two do not."""
_STATE = "observation.state"
_ACTION = "action"
_ROUNDING_S = 1e-3
"""A movement's end may have been rounded down by this much."""
_LARGEST_LEAD = 0.5
"""Goals for the joints differ from the joints by less than this share of their size. Steps differ by all of it."""


@dataclass(frozen=True)
class CorrectedEpisode:
    """What was found of one episode.

    Attributes:
        index: Its number in the original.
        reading: How its log becomes the URDF's angles.
        delay_s: The frame at time t shows the log's row at `t + delay_s`.
        times: The times of the frames that were watched, in seconds.
        seen: The joints seen in them, in the URDF's angles, shaped (times, joints). They are NaN where lost.
        movements: What the arm did, in order.
    """

    index: int
    reading: LogReading
    delay_s: float
    times: Array
    seen: Array
    movements: tuple[Movement, ...]


def write_corrected_copy(
    data_set: Path,
    out: Path,
    episodes: Iterable[CorrectedEpisode],
    *,
    arm: Arm,
    feature: str | None = None,
    replace: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Write the copy, which appears only when it is whole. The original is only read.

    Args:
        data_set: The original, of version 2 or 3.
        out: The copy's folder.
        episodes: Those to keep, in rising order. They are numbered anew from 0.
        arm: The arm.
        feature: The feature that holds the joints, or several with commas. By default it is `observation.state`.
        replace: Replace an earlier copy in `out`.
        progress: Is told how far the work is.
    """
    check_apart(data_set, out)
    original = DataSet.open(data_set)
    features = {
        SEEN_JOINTS: {"dtype": "float32", "shape": [len(arm.joints)], "names": list(arm.joint_names)},
        PREDICATE: {"dtype": "string", "shape": [1], "names": None},
    }
    mender = _Mender(original, arm, (feature or _STATE).split(","))
    records = []
    with new_folder(out, RECORD, replace) as draft:
        with explain_damage(data_set):
            writer = CopyWriter(original, draft, features)
        with writer:
            for episode in episodes:
                with explain_damage(data_set):
                    table, record = mender.mend(episode)
                    table = _with_labels(table, episode)
                records.append({"episode_index": writer.add(episode.index, table), **record})
                progress("Writing the corrected copy", (episode.index + 1) / (max(original.episodes) + 1))
        stored = {"kind": "corrected copy", "version": FORMAT_VERSION, "episodes": records}
        (draft / RECORD).write_text(json.dumps(stored))


def check_apart(data_set: Path, out: Path) -> None:
    """Refuse a folder for the copy that is the original, lies in it, or holds it."""
    original = data_set.resolve()
    copy = out.resolve()
    if copy.is_relative_to(original) or original.is_relative_to(copy):
        raise ArmsightError(
            f"The copy at {out} would overlap {data_set}, which is never changed. Choose a folder beside it."
        )


class _Mender:
    """Mends each episode's table. `keys` are the features that hold the joints."""

    def __init__(self, data_set: DataSet, arm: Arm, keys: list[str]) -> None:
        self._data_set = data_set
        self._arm = arm
        self._keys = keys
        self._goal_names: list[str] | None = None

    def mend(self, episode: CorrectedEpisode) -> tuple[pa.Table, dict[str, Any]]:
        """Return the episode's mended table, and the record of what was changed."""
        file = self._data_set.table_file(episode.index)
        table = read_episode(file, episode.index, parquet.read_schema(file).names)
        times = times_of(table)
        shown = np.clip(times + episode.delay_s, times[0], times[-1])
        logs = {key: self._log(episode, key) for key in self._keys}
        state = self._log(episode, ",".join(self._keys))
        conversions = self._conversions(state, episode.reading)
        if self._goal_names is None:
            self._goal_names = self._find_goal_names(episode, state)
        names = {key: list(log.columns) for key, log in logs.items()}
        if self._goal_names:
            names[_ACTION] = self._goal_names

        nearest = np.interp(shown, times, np.arange(len(times))).round().astype(int)
        for key, about in self._data_set.features.items():
            if key in names:
                logged = column(table, key).astype(float)
                values = logged.reshape(len(times), -1).copy()
                for place, name in enumerate(names[key]):
                    values[:, place] = conversions.get(name, Source()).apply(values[:, place])
                table = with_column(table, key, _at(times, values, shown, nearest).reshape(logged.shape))
            elif key.startswith(("observation", _ACTION)) and about["dtype"] not in ("video", "image"):
                # These may be switches or counts, which have no values in between.
                table = table.set_column(table.column_names.index(key), table.field(key), table[key].take(nearest))
        record = {
            "original_index": episode.index,
            "delay_s": float(episode.delay_s),
            "converted_features": list(names),
            "conversions": {name: {"gain": each.gain, "offset": each.offset} for name, each in conversions.items()},
        }
        return table, record

    def _log(self, episode: CorrectedEpisode, feature: str) -> RawLog:
        return read_episode_joints(self._data_set.path, episode.index, feature)

    def _conversions(self, state: RawLog, reading: LogReading) -> dict[str, Source]:
        """Find, by column, what takes its values to the URDF's angle in the column's own unit."""
        sources, _ = reading.sources(state, self._arm, Mapping())
        conversions = {}
        for joint, source in enumerate(sources):
            if source.column is None or joint == self._arm.gripper:
                continue
            unit = abs(source.gain)  # A share of some range has no unit, and keeps its scale.
            taught_unit = reading.units[joint] if reading.units else None
            if taught_unit:
                unit *= taught_unit / abs(reading.found[joint].gain)
            conversions[source.column] = replace(source, gain=source.gain / unit, offset=source.offset / unit)
        return conversions

    def _find_goal_names(self, episode: CorrectedEpisode, state: RawLog) -> list[str]:
        """Name the action's values after the joints that they are goals for. Steps and tool poses give no names."""
        if not self._data_set.features.get(_ACTION, {}).get("dtype", "").startswith("float") or _ACTION in self._keys:
            return []
        action = self._log(episode, _ACTION).columns
        names = list(action)
        if not action.keys() & state.columns.keys() and len(action) == len(state.columns):
            names = list(state.columns)
        shared = [name for name in names if name in state.columns]
        goals = np.nan_to_num([list(action.values())[names.index(name)] for name in shared])
        positions = np.nan_to_num([state.columns[name] for name in shared])
        return names if np.linalg.norm(goals - positions) < _LARGEST_LEAD * np.linalg.norm(positions) else []


def _at(times: Array, values: Array, wanted: Array, nearest: Array) -> Array:
    """Interpolate rows. Across a gap the nearest row holds, since a policy cannot be trained on NaN."""
    between = JointSeries(times, values).at(wanted)
    return np.where(np.isnan(between), values[nearest], between)


def _with_labels(table: pa.Table, episode: CorrectedEpisode) -> pa.Table:
    """Add the seen joints and the predicates, in place of any that an earlier correction added."""
    times = times_of(table)
    seen = JointSeries(episode.times, episode.seen).at(times).astype(np.float32)
    movements = deque(episode.movements)
    last_watched = episode.times[-1] - _ROUNDING_S
    predicates = [pop_predicate_at(movements, min(time, last_watched)) for time in times.tolist()]
    table = table.drop_columns([key for key in (SEEN_JOINTS, PREDICATE) if key in table.column_names])
    table = table.append_column(SEEN_JOINTS, pa.FixedSizeListArray.from_arrays(seen.ravel(), seen.shape[1]))
    return table.append_column(PREDICATE, pa.array(predicates, pa.string()))
