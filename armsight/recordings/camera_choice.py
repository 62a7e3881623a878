"""Choose, among a data set's cameras, the fixed one that shows the most of the arm's motion."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from armsight.errors import option
from armsight.geometry.arm import Arm
from armsight.recordings.footage.base import Footage
from armsight.recordings.joint_log.log import JointLog
from armsight.values import Array

COMPARED_EPISODES = 2
"""With the next two, enough to see the arm move, and quick to decode for each camera."""
_COMPARED_S = 20.0
_INTERVAL_S = 0.4
_SIZE = (160, 120)
"""Pictures are compared at this size, in square cells."""
_CELL_PX = 10
_CHANGE = 12
"""Grey levels. Noise and compression change a shrunken picture by less."""
_CHANGED_PIXELS = 0.05
"""The share of a cell that changes when an edge moves in it."""
_TEXTURE = 5.0
"""The deviation of grey levels below which a cell would look the same after it has moved."""
_MOST_SCENERY = 0.6
"""If more of the textured cells than this change at once, it is the camera that moves."""
_WIDESPREAD = 0.3
"""An arm before a blank wall is all the texture that there is, but it covers less of the picture than this."""
_RIDING_NAME = re.compile(r"wrist|gripper|hand(?!held)|eef")


@dataclass(frozen=True)
class _Motion:
    rides: bool
    """The camera is on the arm."""
    shown: float
    """The share of the picture that changes with the arm's motion."""


class _Change(NamedTuple):
    share: float
    """Of the pixels."""
    is_sweep: bool
    """The whole scene has moved."""


def choose_camera(cameras: dict[str, Sequence[Footage]], logs: Sequence[JointLog], arm: Arm) -> tuple[str, str]:
    """Give the best of several cameras, and a sentence that says why. Each has a footage for each of the logs."""
    motions = {name: _measure(footages, logs, arm) for name, footages in cameras.items()}
    riding = [name for name, motion in motions.items() if motion.rides or _RIDING_NAME.search(name.lower())]
    fixed = [name for name in cameras if name not in riding]
    if not fixed:
        best = min(cameras, key=lambda name: (motions[name].rides, motions[name].shown))
        remedy = f"{option('image')} chooses another."
        return best, f"Every camera seems to ride on the arm. The steadiest is {best}; {remedy}"
    best = max(fixed, key=lambda name: motions[name].shown)
    reasons = ["it shows the most of the arm's motion"] if len(fixed) > 1 else []
    reasons += [f"{name} rides on the arm" for name in riding]
    return best, f"The camera is {best}, since {' and '.join(reasons)}. {option('image')} chooses another."


def is_swept(before: Array, after: Array) -> bool:
    """Tell whether the whole scene has moved between two pictures, as it does for a camera on the arm."""
    return _change(_thumbnail(before), _thumbnail(after)).is_sweep


def _measure(footages: Sequence[Footage], logs: Sequence[JointLog], arm: Arm) -> _Motion:
    """Compare how the pictures change in the third of the time when the arm is fastest, and when it is slowest."""
    speeds: list[float] = []
    changes: list[_Change] = []
    for footage, log in zip(footages, logs, strict=True):
        times, pictures = _thumbnails(footage)
        joints = np.nan_to_num(log.at(times)) if log.times is not None else np.zeros((len(times), len(arm.joints)))
        speeds.extend(np.linalg.norm(np.diff(arm.skeleton(joints), axis=0), axis=2).mean(axis=1))
        changes.extend(_change(before, after) for before, after in pairwise(pictures))
    if not changes:
        return _Motion(rides=False, shown=0.0)
    shares, sweeps = np.array(changes)[np.argsort(speeds, kind="stable")].T
    third = max(len(changes) // 3, 1)
    mostly_sweeps = sweeps[-third:].mean() > 0.5
    return _Motion(rides=bool(mostly_sweeps), shown=float(shares[-third:].mean() - shares[:third].mean()))


def _thumbnails(footage: Footage) -> tuple[list[float], list[Array]]:
    times = []
    pictures = []
    with closing(footage.frames(0, _INTERVAL_S)) as frames:
        for time, image in frames:
            if time > _COMPARED_S:
                break
            times.append(time)
            pictures.append(_thumbnail(image))
    return times, pictures


def _thumbnail(image: Array) -> Array:
    return cv2.cvtColor(cv2.resize(image, _SIZE, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY).astype(np.float32)


def _change(before: Array, after: Array) -> _Change:
    """Measure how two thumbnails differ, apart from their exposure."""
    exposure = np.median((after + 1) / (before + 1))
    changed = np.abs(after - exposure * before) > _CHANGE
    moved = _cells(changed).mean(axis=(1, 3)) > _CHANGED_PIXELS
    textured = _cells(before).std(axis=(1, 3)) > _TEXTURE
    moved_scenery = (moved & textured).sum() / max(textured.sum(), 1)
    return _Change(float(changed.mean()), bool(moved_scenery > _MOST_SCENERY and moved.mean() > _WIDESPREAD))


def _cells(picture: Array) -> Array:
    return picture.reshape(-1, _CELL_PX, _SIZE[0] // _CELL_PX, _CELL_PX)
