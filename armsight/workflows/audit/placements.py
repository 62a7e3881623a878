"""Group episodes by where their cameras stand."""

from dataclasses import dataclass, field
from typing import NamedTuple

from armsight.workflows.audit.backdrops import Backdrops, has_moved, shift_between

_REMEMBERED = 12
"""An episode is compared with so many of the latest placements, and as many of the largest."""
_FEW = 3
_FEW_SHARE = 0.05
"""So many episodes, or this share of them all, are few."""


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


def _shifts(before: Backdrops, after: Backdrops) -> list[complex | None]:
    return [shift_between(backdrop, after[name]) for name, backdrop in before.items() if name in after]
