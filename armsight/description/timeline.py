"""Join decisions about spans of time into movements, which follow each other with no gap and no overlap."""

from collections import deque
from dataclasses import replace

from armsight.values import UNKNOWN, Movement

_SHORTEST_SPAN_S = 1e-6
"""A shorter span comes from rounding, and makes no movement."""


class MovementTimeline:
    """The movements from `start` on. Each is reported twice: when it begins, and again with its end."""

    def __init__(self, start: float) -> None:
        self.settled_until = start
        self._open: Movement | None = None
        self._confidence_integral = 0.0
        self._novelty_integral = 0.0
        self._scored_s = 0.0
        """For how much of the open movement the novelty is known."""
        self._updates: list[Movement] = []
        self._is_lost = False
        """Whether the arm is lost at `settled_until`."""
        self._later_changes: deque[tuple[float, bool]] = deque()

    def note_frame(self, time: float, is_lost: bool) -> None:
        """Note whether the arm is lost. From the frame that loses it to the frame that finds it, all is Unknown."""
        was_lost = self._later_changes[-1][1] if self._later_changes else self._is_lost
        if is_lost != was_lost:
            self._later_changes.append((time, is_lost))

    def is_found_before(self, time: float) -> bool:
        """Whether the arm is lost at `settled_until`, and is found again before this time."""
        return self._is_lost and bool(self._later_changes) and self._later_changes[0][0] < time

    def settle(self, until: float, predicate: str, confidence: float, novelty: float | None = None) -> None:
        """Give this predicate to the time from `settled_until` up to `until`, except where the arm was lost."""
        while self._later_changes and self._later_changes[0][0] < until:
            time, is_lost = self._later_changes.popleft()
            self._extend(time, predicate, confidence, novelty)
            self._is_lost = is_lost
        self._extend(until, predicate, confidence, novelty)

    def close(self) -> None:
        """End the open movement, with its mean confidence and novelty."""
        if self._open is not None:
            seconds = self.settled_until - self._open.start
            confidence = min(1.0, self._confidence_integral / seconds)
            novelty = self._novelty_integral / self._scored_s if self._scored_s else None
            self._updates.append(replace(self._open, end=self.settled_until, confidence=confidence, novelty=novelty))
        self._open = None
        self._confidence_integral = 0.0
        self._novelty_integral = 0.0
        self._scored_s = 0.0

    def take_updates(self) -> tuple[Movement, ...]:
        """Return the movements that have begun or ended since the last call."""
        updates = tuple(self._updates)
        self._updates.clear()
        return updates

    def _extend(self, until: float, predicate: str, confidence: float, novelty: float | None) -> None:
        if until <= self.settled_until + _SHORTEST_SPAN_S:
            return
        if self._is_lost:
            predicate = UNKNOWN
            confidence = 0.0
            novelty = None
        if self._open is None or self._open.predicate != predicate:
            self.close()
            self._open = Movement(predicate, self.settled_until, None, confidence, novelty)
            self._updates.append(self._open)
        self._confidence_integral += confidence * (until - self.settled_until)
        if novelty is not None:
            self._novelty_integral += novelty * (until - self.settled_until)
            self._scored_s += until - self.settled_until
        self.settled_until = until
