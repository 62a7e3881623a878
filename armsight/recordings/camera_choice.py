"""Choose the fixed cameras of a recording, and rank them by how much of the arm's motion they show."""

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


def choose_cameras(
    cameras: dict[str, list[tuple[Footage, JointLog]]], arm: Arm, only_best: bool
) -> tuple[list[str], list[str]]:
    """Give the fixed cameras, the best first, and sentences on those that were left out."""
    motions = {name: _measure(episodes, arm) for name, episodes in cameras.items()}
    riding = [name for name, motion in motions.items() if motion.rides or _RIDING_NAME.search(name.lower())]
    fixed = sorted((name for name in cameras if name not in riding), key=lambda name: -motions[name].shown)
    remedy = f"{option('image')} chooses another."
    if not fixed:
        best = min(cameras, key=lambda name: (motions[name].rides, motions[name].shown))
        return [best], [f"Every camera seems to ride on the arm. The steadiest is {best}; {remedy}"]
    if len(fixed) > 1 and not only_best:
        return fixed, [f"Camera {name} is left out, since it rides on the arm." for name in riding]
    reasons = ["it shows the most of the arm's motion"] if len(fixed) > 1 else []
    reasons += [f"{name} rides on the arm" for name in riding]
    return fixed[:1], [f"The camera is {fixed[0]}, since {' and '.join(reasons)}. {remedy}"]


def is_swept(before: Array, after: Array) -> bool:
    """Tell whether the whole scene has moved between two pictures, as it does for a camera on the arm."""
    return _change(_thumbnail(before), _thumbnail(after)).is_sweep


def _measure(episodes: Sequence[tuple[Footage, JointLog]], arm: Arm) -> _Motion:
    """Compare how the pictures change in the third of the time when the arm is fastest, and when it is slowest."""
    speeds: list[float] = []
    changes: list[_Change] = []
    for footage, log in episodes:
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
