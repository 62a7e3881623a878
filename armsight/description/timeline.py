"""Turns decisions about spans of time into movements that follow each other with no gap and no overlap."""

from collections import deque
from dataclasses import replace

from armsight.values import UNKNOWN, Movement


class Timeline:
    def __init__(self, start: float) -> None:
        self.settled_until = start
        self._open: Movement | None = None
        self._credit = 0.0
        """The open movement's confidence, integrated over its time."""
        self._told: list[Movement] = []
        self._lost = False
        self._sight: deque[tuple[float, bool]] = deque()

    def note_sight(self, time: float, lost: bool) -> None:
        """From the frame in which the arm is lost to that in which it is found, all is Unknown."""
        if lost != (self._sight[-1][1] if self._sight else self._lost):
            self._sight.append((time, lost))

    def settle(self, until: float, predicate: str, confidence: float) -> None:
        while self._sight and self._sight[0][0] < until:
            change, lost = self._sight.popleft()
            self._extend(change, predicate, confidence)
            self._lost = lost
        self._extend(until, predicate, confidence)

    def close(self) -> None:
        if self._open is not None:
            confidence = min(1.0, self._credit / (self.settled_until - self._open.start))
            self._told.append(replace(self._open, end=self.settled_until, confidence=confidence))
        self._open, self._credit = None, 0.0

    def news(self) -> tuple[Movement, ...]:
        """The movements that have begun or ended since the last call."""
        told, self._told = tuple(self._told), []
        return told

    def _extend(self, until: float, predicate: str, confidence: float) -> None:
        if until <= self.settled_until + 1e-6:
            return
        if self._lost:
            predicate, confidence = UNKNOWN, 0.0
        if self._open is None or self._open.predicate != predicate:
            self.close()
            self._open = Movement(predicate, self.settled_until, None, confidence)
            self._told.append(self._open)
        self._credit += confidence * (until - self.settled_until)
        self.settled_until = until
