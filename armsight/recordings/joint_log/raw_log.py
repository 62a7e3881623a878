"""A joint log as its file has it: the file's own names, units and clock."""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from armsight.errors import ArmsightError
from armsight.values import Array

MAX_JOINTS = 500

Reading = tuple[float, Sequence[str], Sequence[float]]
"""Like a JointState message: a time in seconds, names, and their positions."""


@dataclass(frozen=True)
class RawLog:
    """A log's columns by name, and a stamp for each row, unless it has no times."""

    source: str
    """Names the log in messages."""
    stamps: Array | None
    columns: dict[str, Array]
    """NaN where a row has no value."""
    _: KW_ONLY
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


class Readings:
    """Grows by a row for each reading. Readings may name their joints in any order, and each may hold only some."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._stamps = array("d")
        self._joints: dict[str, tuple[array[int], array[float]]] = {}

    def add(self, stamp: float, names: Sequence[str], positions: Sequence[float]) -> None:
        """Add a row, at a time in seconds."""
        for name, position in zip(map(str.strip, names), positions, strict=False):
            if name not in self._joints:
                if len(self._joints) == MAX_JOINTS:
                    raise ArmsightError(f"{self.source} names more than {MAX_JOINTS} joints. Keep only the arm's.")
                self._joints[name] = array("q"), array("d")
            rows, values = self._joints[name]
            rows.append(len(self._stamps))
            values.append(position)
        self._stamps.append(stamp)

    def log(self) -> RawLog:
        """Make a log of the rows so far."""
        columns = {name: np.full(len(self._stamps), math.nan) for name in self._joints}
        for name, (rows, values) in self._joints.items():
            columns[name][np.array(rows)] = values
        return RawLog(self.source, np.array(self._stamps), columns, own_clock=True, carries_more=True)


def gather(source: str, readings: Iterable[Reading]) -> RawLog:
    """Make a log with a row for each reading. `source` names it in messages."""
    gathered = Readings(source)
    for reading in readings:
        gathered.add(*reading)
    return gathered.log()
