"""An operator's corrections to a run's movements. The run itself is never changed."""

import math
from dataclasses import replace
from typing import Literal

from armsight.values import Movement
from armsight.visualization.feeds.feed import Feed

Side = Literal["start", "end"]
SHORTEST_S = 0.05


class Corrections:
    def __init__(self, feed: Feed) -> None:
        self._feed, self._saved = feed, feed.movements
        self._earlier: list[list[Movement]] = []

    @property
    def unsaved(self) -> bool:
        return self._feed.movements != self._saved

    def mark_saved(self) -> None:
        self._saved = self._feed.movements

    def rename(self, index: int, word: str) -> None:
        movement, word = self._feed.movements[index], " ".join(word.split())
        word = next((known for known in self._feed.colours if known.casefold() == word.casefold()), word)
        if word and word != movement.predicate:
            self._change({index: replace(movement, predicate=word, confidence=1.0)}, anew=True)

    def move(self, index: int, side: Side, time: float, *, anew: bool = True) -> None:
        """Move one end. A neighbour that touches it, or that it runs into, gives way, but is never swallowed.

        Without `anew`, this goes on with the last correction, as a drag does.
        """
        if not math.isfinite(time):
            return
        feed, late = self._feed, side == "end"
        other = index + 1 if late else index - 1
        before, after = (index, other) if late else (other, index)
        earliest = feed.starts[before] + SHORTEST_S if before >= 0 else 0.0
        latest = feed.ends[after] - SHORTEST_S if after < len(feed.ends) else max(feed.duration, feed.ends[-1])
        if earliest > latest:
            return
        time = round(float(min(max(time, earliest), latest)), 3)
        moved = {index}
        if 0 <= other < len(feed.movements):
            touching = feed.starts[after] - feed.ends[before] < 1e-3
            if touching or (time > feed.starts[after] if late else time < feed.ends[before]):
                moved.add(other)
        old = feed.movements
        self._change(
            {i: replace(old[i], end=time) if i == before else replace(old[i], start=time) for i in moved}, anew
        )

    def undo(self) -> None:
        if self._earlier:
            self._feed.set_spans(self._earlier.pop(), self._feed.faults)

    def _change(self, changed: dict[int, Movement], anew: bool) -> None:
        if anew:
            self._earlier.append(self._feed.movements)
        movements = [changed.get(index, movement) for index, movement in enumerate(self._feed.movements)]
        self._feed.set_spans(movements, self._feed.faults)
