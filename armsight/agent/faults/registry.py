"""Number the faults of all checks, and collect the records that are to be reported."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from armsight.values import Fault


class Finding(NamedTuple):
    """What is known of a fault so far. The fields are those of `Fault`."""

    kind: str
    nature: str
    joints: tuple[str, ...]
    size: float
    unit: str
    message: str
    camera: str = ""


@dataclass(eq=False)
class FaultEntry:
    """A fault as it was raised, with the latest finding on it. Its closing record takes that finding."""

    fault: Fault
    finding: Finding
    is_firm: bool
    """Whether its cause is beyond doubt, so that no other explanation may replace it."""


class FaultRegistry:
    """The open faults of all checks."""

    def __init__(self) -> None:
        self._count = 0
        self._open: list[FaultEntry] = []
        self._updates: list[Fault] = []

    def __contains__(self, entry: FaultEntry | None) -> bool:
        """Whether the entry has been neither closed nor replaced."""
        return entry in self._open

    def open(
        self, finding: Finding, start: float, now: float, *, is_firm: bool = False, explains_since: float = np.inf
    ) -> FaultEntry:
        """Raise a fault whose onset was at `start`.

        It replaces the open faults that were raised from `explains_since` on and are not firm. The first of them goes
        on as this fault, and the others end with its finding.
        """
        replaced = [entry for entry in self._open if not entry.is_firm and entry.fault.raised >= explains_since]
        for other in replaced[1:]:
            other.finding = finding
            self.close(other, now)
        if replaced:
            self._open.remove(replaced[0])
            fault = replace(replaced[0].fault, **_fields(finding))
        else:
            self._count += 1
            fault = Fault(id=self._count, start=float(start), raised=now, end=None, **_fields(finding))
        entry = FaultEntry(fault, finding, is_firm)
        self._updates.append(fault)
        self._open.append(entry)
        return entry

    def close(self, entry: FaultEntry | None, end: float) -> None:
        """End a fault with its latest finding, if it is open."""
        if entry is not None and entry in self._open:
            self._open.remove(entry)
            end = max(float(end), entry.fault.raised)
            self._updates.append(replace(entry.fault, end=end, **_fields(entry.finding)))

    def close_all(self, end: float) -> None:
        """End every open fault."""
        for entry in list(self._open):
            self.close(entry, end)

    def take_updates(self) -> tuple[Fault, ...]:
        """Return the faults that were raised or ended since the last call."""
        updates = tuple(self._updates)
        self._updates.clear()
        return updates


def _fields(finding: Finding) -> dict[str, Any]:
    return finding._asdict() | {"size": float(finding.size)}
