"""Group episodes by where their cameras stand, from the scene behind the arm.

Two backdrops are correlated by the directions of their slopes. Faint and strong edges then count alike, so one box that
is moved about does not outweigh the room, and the light does not matter.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from armsight.values import Array
from armsight.workflows.audit.glance import BACKDROP_PX, Backdrop

MOVED_SHARE = 0.012
"""A camera stands elsewhere if its picture has shifted by this share of its width. Tripods creep by less."""
_FAINT_SLOPE = 1.5
"""In grey levels a pixel. Fainter slopes are mostly noise, and count for less."""
_LEAST_DETAIL = 0.002
"""The mean square of the slopes of a picture that shows a scene at all."""
_RELATED = 0.3
"""The correlation from which two backdrops show one scene."""
_AS_GOOD = 0.75
"""A camera has not moved if no shift fits much better than none."""
_REMEMBERED = 12
"""An episode is compared with so many of the latest placements, and as many of the largest."""
_FEW = 3
_FEW_SHARE = 0.05

Backdrops = Mapping[str, Backdrop]


class Member(NamedTuple):
    """One episode of a placement."""

    number: int
    """Its place among all episodes."""
    seconds: float
    digest: str
    shift: complex
    """Of its first camera's picture against the placement's first, in shares of the width, as x + iy."""


@dataclass(eq=False)
class CameraPlacement:
    """Episodes whose fixed cameras all stand in the same places."""

    number: int
    members: list[Member] = field(default_factory=list)
    backdrops: Backdrops = field(default_factory=dict)
    """Those of its first episode. They are dropped once the placement is no longer compared with."""
    latest: Backdrops = field(default_factory=dict)
    """Those of its latest episode, for a scene that changes bit by bit."""

    @property
    def seconds(self) -> float:
        """The length of all its episodes."""
        return sum(member.seconds for member in self.members)


class PlacementSorter:
    """Takes episodes in order, and puts each into the first placement that it fits, or into a new one."""

    def __init__(self) -> None:
        self.placements: list[CameraPlacement] = []
        self._compared: list[CameraPlacement] = []

    def add(self, number: int, seconds: float, digest: str, backdrops: Backdrops) -> CameraPlacement:
        """Place the next episode."""
        placement, shift = self._find(backdrops)
        placement.members.append(Member(number, seconds, digest, shift))
        placement.latest = backdrops
        recent = [placement, *(other for other in self._compared if other is not placement)]
        largest = sorted(recent, key=lambda other: -len(other.members))[:_REMEMBERED]
        self._compared = [*largest, *(other for other in recent[:_REMEMBERED] if other not in largest)]
        for forgotten in set(recent) - set(self._compared):
            forgotten.backdrops = forgotten.latest = {}
        return placement

    def _find(self, backdrops: Backdrops) -> tuple[CameraPlacement, complex]:
        for placement in self._compared:
            shifts = _shifts(placement.backdrops, backdrops)
            if None in shifts:
                so_far = placement.members[-1].shift
                shifts = [None if shift is None else shift + so_far for shift in _shifts(placement.latest, backdrops)]
            if shifts and not any(map(has_moved, shifts)):
                return placement, shifts[0] or 0j
        self.placements.append(CameraPlacement(len(self.placements) + 1, backdrops=backdrops))
        return self.placements[-1], 0j


def strays_among(placements: list[CameraPlacement]) -> list[CameraPlacement]:
    """Find the placements of the few episodes whose cameras stand elsewhere than in the rest."""
    counts = [len(placement.members) for placement in placements]
    total = sum(counts)
    small = [one for one, count in zip(placements, counts, strict=True) if is_few(count, total, max(counts))]
    return small if 2 * sum(len(one.members) for one in small) < total else []


def is_few(count: int, total: int, largest: int) -> bool:
    """Tell whether some episodes are an exception among all, rather than a part of the data set in their own right."""
    return count <= max(_FEW, _FEW_SHARE * total) and 2 * count <= largest


def has_moved(shift: complex | None) -> bool:
    """Tell whether a result of `shift_between` is that of another placement."""
    return shift is None or abs(shift) > MOVED_SHARE


def shift_between(before: Backdrop, after: Backdrop) -> complex | None:
    """Find how far the picture has shifted, in shares of its width, as x + iy. None if it is another view."""
    if before.size != after.size:
        return None
    ours = _slopes(before.picture)
    theirs = _slopes(after.picture)
    details = [float(np.mean(np.abs(slopes) ** 2)) for slopes in (ours, theirs)]
    if min(details) < _LEAST_DETAIL:
        return 0j if max(details) < _LEAST_DETAIL else None
    shape = [fft.next_fast_len(round(1.3 * side)) for side in ours.shape]
    correlations = fft.ifft2(fft.fft2(theirs, shape) * fft.fft2(ours, shape).conj()).real
    correlations /= ours.size * np.sqrt(np.prod(details))
    shifts = (fft.fftfreq(shape[1], 1 / shape[1]) + 1j * fft.fftfreq(shape[0], 1 / shape[0])[:, None]) / BACKDROP_PX
    if correlations.max() < _RELATED:
        return None
    is_near = np.abs(shifts) <= MOVED_SHARE / 2
    if correlations[is_near].max() > _AS_GOOD * correlations.max():
        correlations[np.abs(shifts) > MOVED_SHARE] = 0
    return complex(shifts.flat[correlations.argmax()])


def _shifts(before: Backdrops, after: Backdrops) -> list[complex | None]:
    return [shift_between(backdrop, after[name]) for name, backdrop in before.items() if name in after]


def _slopes(picture: Array) -> Array:
    """Give each pixel's slope as a complex number, with a length under 1."""
    down, across = np.gradient(cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.8))
    slopes = across + 1j * down
    lengths = np.abs(slopes)
    return slopes * lengths / (lengths**2 + _FAINT_SLOPE**2)
