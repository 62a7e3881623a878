"""An operator's corrections to a run's movements. The run itself is never changed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from armsight.values import UNKNOWN, Movement
from armsight.visualization.feeds.feed import Feed

Side = Literal["start", "end"]
SHORTEST_S = 0.05
INSERTED_S = 0.5
_TOUCHING_S = 1e-3
"""Corrected times are rounded to this."""


class Corrections:
    """Edits a feed's movements, and keeps their earlier states for undoing.

    `uncorrected` are the movements from before any saved corrections. Undoing leads back to them.
    """

    def __init__(self, feed: Feed, uncorrected: Sequence[Movement] = ()) -> None:
        self._feed = feed
        self._saved = feed.movements
        self._earlier: list[list[Movement]] = []
        if uncorrected and list(uncorrected) != feed.movements:
            self._earlier.append(list(uncorrected))

    @property
    def unsaved(self) -> bool:
        """Whether the movements differ from those that were last saved."""
        return self._feed.movements != self._saved

    def mark_saved(self) -> None:
        """Note that the movements were saved as they are now."""
        self._saved = self._feed.movements

    def rename(self, index: int, word: str) -> None:
        """Give a movement another predicate. One that differs from a known one only in case becomes that one."""
        word = " ".join(word.split())
        word = next((known for known in self._feed.colours if known.casefold() == word.casefold()), word)
        movement = self._feed.movements[index]
        if word and word != movement.predicate:
            self._change({index: replace(movement, predicate=word, confidence=1.0)}, anew=True)

    def move(self, index: int, side: Side, time: float, *, anew: bool = True) -> None:
        """Move a movement's start or end to a time.

        A neighbour that touches it, or that it runs into, gives way, but never becomes shorter than `SHORTEST_S`.
        Without `anew`, this continues the last correction, as a drag does, and is undone with it.
        """
        feed = self._feed
        before = index if side == "end" else index - 1
        after = before + 1
        has_before = before >= 0
        has_after = after < len(feed.movements)
        earliest = feed.starts[before] + SHORTEST_S if has_before else 0.0
        latest = feed.ends[after] - SHORTEST_S if has_after else max(feed.duration, feed.ends[-1])
        if not math.isfinite(time) or earliest > latest:
            return
        time = round(float(min(max(time, earliest), latest)), 3)

        moves_both = False
        if has_before and has_after:
            touching = feed.starts[after] - feed.ends[before] < _TOUCHING_S
            overruns = time > feed.starts[after] if side == "end" else time < feed.ends[before]
            moves_both = touching or overruns
        changed = {}
        if side == "end" or moves_both:
            changed[before] = replace(feed.movements[before], end=time)
        if side == "start" or moves_both:
            changed[after] = replace(feed.movements[after], start=time)
        self._change(changed, anew)

    def split(self, time: float) -> int | None:
        """Cut the movement at a time in two. Return the later part's index, or None if there is nothing to cut."""
        time = round(time, 3)
        index = int(self._feed.movement_at(time))
        if index < 0 or not self._feed.starts[index] + SHORTEST_S <= time <= self._feed.ends[index] - SHORTEST_S:
            return None
        movements = list(self._feed.movements)
        movements[index : index + 1] = [replace(movements[index], end=time), replace(movements[index], start=time)]
        self._set(movements)
        return index + 1

    def insert(self, time: float) -> int:
        """Put a short `Unknown` movement at a time, in place of whatever is there, and return its index."""
        start = round(max(min(time, self._feed.duration - SHORTEST_S), 0.0), 3)
        end = round(min(start + INSERTED_S, max(self._feed.duration, start + SHORTEST_S)), 3)
        spans = list(zip(self._feed.movements, self._feed.ends.tolist(), strict=True))
        before = [replace(one, end=min(last, start)) for one, last in spans if one.start < start - _TOUCHING_S]
        after = [replace(one, start=max(one.start, end)) for one, last in spans if last > end + _TOUCHING_S]
        self._set([*before, Movement(UNKNOWN, start, end), *after])
        return len(before)

    def join(self, time: float) -> None:
        """Give the movement at a time to the one before it."""
        index = int(self._feed.movement_at(time))
        if index > 0:
            movements = list(self._feed.movements)
            movements[index - 1 : index + 1] = [replace(movements[index - 1], end=movements[index].end)]
            self._set(movements)

    def undo(self) -> None:
        """Take back the last correction, if there is one."""
        if self._earlier:
            self._feed.set_spans(self._earlier.pop(), self._feed.faults)

    def _change(self, changed: dict[int, Movement], anew: bool) -> None:
        self._set([changed.get(index, movement) for index, movement in enumerate(self._feed.movements)], anew)

    def _set(self, movements: list[Movement], anew: bool = True) -> None:
        if anew:
            self._earlier.append(self._feed.movements)
        self._feed.set_spans(movements, self._feed.faults)
