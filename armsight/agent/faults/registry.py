"""Number the faults, and collect what has to be told."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from armsight.values import Fault


class Finding(NamedTuple):
    """What is known of a fault so far. Its closing record may know better than its first."""

    kind: str
    nature: str
    joints: tuple[str, ...]
    size: float
    unit: str
    message: str


@dataclass(eq=False)
class Entry:
    """A fault that was raised, with the latest finding on it."""

    fault: Fault
    finding: Finding
    is_firm: bool
    """Whether its cause is beyond doubt, so that no other explanation may replace it."""


class Ledger:
    """The open faults of all checks."""

    def __init__(self) -> None:
        self._count = 0
        self._open: list[Entry] = []
        self._news: list[Fault] = []

    def __contains__(self, entry: Entry | None) -> bool:
        """Whether the entry has been neither closed nor replaced."""
        return entry in self._open

    def open(
        self, finding: Finding, start: float, now: float, *, is_firm: bool = False, explains_since: float = np.inf
    ) -> Entry:
        """Raise a fault.

        It replaces the open faults that were raised from `explains_since` on and are not firm. The first of them goes
        on as this fault, and the others end with its finding.
        """
        replaced = [entry for entry in self._open if not entry.is_firm and entry.fault.raised >= explains_since]
        for other in replaced[1:]:
            other.finding = finding
            self.close(other, now)
        if replaced:
            self._open.remove(replaced[0])
            first = replaced[0].fault
            fault = Fault(id=first.id, start=first.start, raised=first.raised, **_fields(finding))
        else:
            self._count += 1
            fault = Fault(id=self._count, start=float(start), raised=now, **_fields(finding))
        self._news.append(fault)
        self._open.append(Entry(fault, finding, is_firm))
        return self._open[-1]

    def close(self, entry: Entry | None, end: float) -> None:
        """End a fault with its latest finding, if it is open."""
        if entry is not None and entry in self._open:
            self._open.remove(entry)
            closed = replace(entry.fault, **_fields(entry.finding))
            self._news.append(replace(closed, end=max(float(end), closed.raised)))

    def close_all(self, end: float) -> None:
        for entry in list(self._open):
            self.close(entry, end)

    def take_news(self) -> tuple[Fault, ...]:
        news = tuple(self._news)
        self._news = []
        return news


def _fields(finding: Finding) -> dict[str, Any]:
    """Those of an open fault with this finding."""
    return finding._asdict() | {"size": float(finding.size), "end": None}
