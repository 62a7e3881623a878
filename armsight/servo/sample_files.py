"""Recorded samples for the two networks, as CSV. A column may name its unit, as in `tool_x [mm]`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from armsight.errors import ArmsightError
from armsight.recordings.text.tables import is_number, number, read_table
from armsight.recordings.text.units import plain, split_unit
from armsight.servo.features import MIN_FEATURES
from armsight.servo.handoff.samples import HandoffSamples
from armsight.servo.networks.training import MAX_SAMPLES, MIN_SAMPLES
from armsight.servo.neural import Moves
from armsight.servo.task import MAX_JOINTS
from armsight.values import Array

_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_NO_JOINT = re.compile(r"[uv]\d+|time|timestamp|index|frame|sample|id|unnamed:0|")
_FARTHEST_M = 20.0
"""No arm reaches so far, so a larger value is in another unit."""
_WIDEST_SWING = np.pi
_FARTHEST_JOINT = 4 * np.pi
"""A joint that swings wider or stands farther out than these is not in radians or metres."""
_QUATERNION_TOLERANCE = 0.02
"""Allows for quaternions that were rounded to two decimals."""
_LARGEST_NUMBER = 1e9
_PIXEL_UNIT = re.compile(r"(?i)[\s_\[(]+px[\])]?$")


def read_handoff_samples(path: Path) -> HandoffSamples:
    """Read recorded hand-offs.

    The columns are u1, v1 ... v3; tool_x, _y, _z, _qx, _qy, _qz, _qw; proximity; and handoff_x ... handoff_qw.
    """
    columns = _Columns(path)
    proximities = columns.take(["proximity"])[:, 0]
    if not ((proximities > 0) & (proximities < _FARTHEST_M)).all():
        raise ArmsightError(f"{path}: a proximity is no distance in metres. Name the unit, as in `proximity [mm]`.")
    return HandoffSamples(columns.pixels(3), columns.poses("tool"), proximities, columns.poses("handoff"))


def read_moves(path: Path, joint_names: Sequence[str] | None = None) -> Moves:
    """Read recorded moves about a goal, which is the first row.

    The columns are u1, v1 ... for four features or more, and one for each joint.
    """
    columns = _Columns(path)
    if not joint_names:
        joint_names = [name for name in columns.numeric() if not _NO_JOINT.fullmatch(plain(name))]
    names = tuple(joint_names)
    if not 0 < len(names) <= MAX_JOINTS:
        raise ArmsightError(f"{path} has {len(names)} columns of joints. Give 1 to {MAX_JOINTS}.")
    features = MIN_FEATURES
    while columns.has(f"u{features + 1}"):
        features += 1
    pixels = columns.pixels(features)
    joints = columns.take(names)
    wide = (np.ptp(joints, axis=0) > _WIDEST_SWING) | (np.abs(joints[0]) > _FARTHEST_JOINT)
    if wide.any():
        name = names[wide.argmax()]
        raise ArmsightError(f"{path}: {name} is too large for radians or metres. Name the unit, as in `{name} [deg]`.")
    return Moves(names, joints, pixels)


class _Columns:
    """A table of samples, whose columns are taken by name and in SI units."""

    def __init__(self, path: Path) -> None:
        table = read_table(path)
        self._path = path
        self._rows = list(islice(table.rows, MAX_SAMPLES + 1))
        if not MIN_SAMPLES < len(self._rows) <= MAX_SAMPLES:
            raise ArmsightError(f"{path} must have more than {MIN_SAMPLES} samples, and at most {MAX_SAMPLES:,}.")
        split = [split_unit(_PIXEL_UNIT.sub("", column)) for column in table.header]
        self.names = [column[: len(name)] for column, (name, _) in zip(table.header, split, strict=True)]
        self._scales = [unit.in_si if unit else 1.0 for _, unit in split]
        self._keys = [plain(name) for name in self.names]

    def has(self, name: str) -> bool:
        return plain(name) in self._keys

    def numeric(self) -> list[str]:
        """All columns but those of remarks, which have words and no number."""
        filled = set()
        numeric = set()
        for _, cells in self._rows[:MIN_SAMPLES]:
            filled |= {place for place, cell in enumerate(cells) if cell.strip()}
            numeric |= {place for place, cell in enumerate(cells) if is_number(cell)}
        remarks = filled - numeric
        return [name for place, name in enumerate(self.names) if place not in remarks]

    def take(self, names: Sequence[str]) -> Array:
        for name in names:
            if self._keys.count(plain(name)) != 1:
                raise ArmsightError(f"{self._path} must have one column {name!r}. It has: {', '.join(self.names)}.")
        places = [self._keys.index(plain(name)) for name in names]
        return np.array([[self._value(line, cells, place) for place in places] for line, cells in self._rows])

    def pixels(self, points: int) -> Array:
        return self.take([f"{axis}{index + 1}" for index in range(points) for axis in "uv"]).reshape(-1, points, 2)

    def poses(self, thing: str) -> Array:
        values = self.take([f"{thing}_{part}" for part in _POSE])
        if np.abs(values[:, :3]).max() > _FARTHEST_M:
            raise ArmsightError(f"{self._path}: {thing} is not in metres. Name the unit, as in `{thing}_x [mm]`.")
        wrong = np.abs(np.linalg.norm(values[:, 3:], axis=1) - 1) > _QUATERNION_TOLERANCE
        if wrong.any():
            line = self._rows[wrong.argmax()][0]
            raise ArmsightError(f"{self._path}, line {line}: {thing}'s quaternion is not of length 1. Correct it.")
        poses = np.tile(np.eye(4), (len(values), 1, 1))
        poses[:, :3, :3] = Rotation.from_quat(values[:, 3:]).as_matrix()
        poses[:, :3, 3] = values[:, :3]
        return poses

    def _value(self, line: int, cells: list[str], place: int) -> float:
        cell = cells[place] if place < len(cells) else ""
        overflows = any(extra.strip() for extra in cells[len(self.names) :])
        with suppress(ValueError):
            value = number(cell)
            if abs(value) < _LARGEST_NUMBER and not overflows:
                return value * self._scales[place]
        raise ArmsightError(
            f"{self._path}, line {line}: {self.names[place]} is {cell[:40]!r}, or the row does not fit the header. "
            "Give one plain number in each column, and any unit in the header."
        )
