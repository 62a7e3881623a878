"""A joint log as its file has it: the file's own names, units and clock."""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from armsight.errors import ArmsightError
from armsight.values import Array

MAX_JOINTS = 500

Reading = tuple[float, Sequence[str], Sequence[float]]
"""Like a JointState message: a time in seconds, names, and their positions."""


@dataclass(frozen=True)
class RawLog:
    source: str
    """Names the log in messages."""
    stamps: Array | None
    columns: dict[str, Array]
    """NaN where a row has no value."""
    stamp_unit: float | None = 1.0
    """The seconds in one unit of `stamps`, where the file tells it."""
    own_clock: bool = False
    """The stamps are known not to count from the video's first frame."""
    carries_more: bool = False
    """The format holds whatever else the cell publishes, so a name that the arm lacks is no mistake."""
    chain: tuple[str, ...] = ()
    """Columns that the format defines as the joints from the base to the tool."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """For each column that holds text, what to say if it is needed."""


def gather(source: str, readings: Iterable[Reading]) -> RawLog:
    """Readings may name their joints in any order, and each may hold only some."""
    stamps = array("d")
    found: dict[str, tuple[array[int], array[float]]] = {}
    for row, (stamp, names, positions) in enumerate(readings):
        stamps.append(stamp)
        for name, position in zip(names, positions, strict=False):
            if name not in found:
                found[name] = array("q"), array("d")
            found[name][0].append(row)
            found[name][1].append(position)
        if len(found) > MAX_JOINTS:
            raise ArmsightError(f"{source} names more than {MAX_JOINTS} joints. Keep only the arm's.")
    columns = {name: np.full(len(stamps), math.nan) for name in found}
    for name, (rows, values) in found.items():
        columns[name][np.asarray(rows)] = values
    return RawLog(source, np.asarray(stamps), columns, own_clock=True, carries_more=True)
