"""The joints of one episode of a LeRobot data set."""

from pathlib import Path
from typing import Any

import numpy as np

from armsight.errors import ChoiceError, option
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.recordings.lerobot.data_set import DataSet, explain_damage
from armsight.recordings.lerobot.parquet import read_episode, times_of
from armsight.values import Array

_STATE = "observation.state"


def read_episode_joints(path: Path, episode: int | None = None, feature: str | None = None) -> RawLog:
    """Read an episode's joints. Values that have no names are called `state_0`, `state_1` and so on.

    Args:
        path: The data set.
        episode: Its number, which a data set of one episode does not need.
        feature: The feature that holds the joints, or several with commas. By default it is `observation.state`.
    """
    data_set = DataSet.open(path)
    if episode is None:
        episode = data_set.only(None)
    with explain_damage(path):
        keys = (feature or _STATE).split(",")
        numeric = [key for key, about in data_set.features.items() if about["dtype"].startswith("float")]
        missing = [key for key in keys if key not in numeric]
        if missing:
            raise ChoiceError(
                f"{path} has no {missing[0]!r}. Choose with {option('joint_topic')} among: {', '.join(numeric)}.",
                "joint_topic",
                numeric,
            )
        table = read_episode(data_set.table_file(episode), episode, ["timestamp", *keys])
        columns: dict[str, Array] = {}
        for key in keys:
            values = np.array(table[key].to_pylist(), float).reshape(len(table), -1)
            names = _names(data_set.features[key].get("names"), key, values.shape[1])
            columns |= zip(names, values.T, strict=True)
        return RawLog(source=f"{path} (episode {episode})", stamps=times_of(table), columns=columns, carries_more=True)


def _names(listed: Any, key: str, count: int) -> list[str]:
    """Name a feature's values. Data sets give a list, a list in a list, lists under words like `motors`, or nothing."""
    groups = listed.values() if isinstance(listed, dict) else listed or ()
    names = []
    for group in groups:
        names += group if isinstance(group, list) else [group]
    is_named = len(set(names)) == count and all(isinstance(name, str) for name in names)
    return names if is_named else [f"{key.rpartition('.')[2]}_{index}" for index in range(count)]
