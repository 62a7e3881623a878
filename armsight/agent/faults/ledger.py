"""Number the faults, and collect what has to be told."""

from dataclasses import replace
from typing import NamedTuple

from armsight.values import Fault


class Finding(NamedTuple):
    """What is known of a fault so far. Its closing record may know better than its first."""

    nature: str
    joints: tuple[str, ...]
    size: float
    unit: str
    message: str


class Ledger:
    def __init__(self) -> None:
        self._count = 0
        self._news: list[Fault] = []

    def open(self, kind: str, finding: Finding, start: float, now: float) -> Fault:
        self._count += 1
        nature, joints, size, unit, message = finding
        self._news.append(Fault(self._count, kind, nature, joints, float(start), now, None, float(size), unit, message))
        return self._news[-1]

    def close(self, fault: Fault, finding: Finding, end: float) -> None:
        final = finding._replace(size=float(finding.size))._asdict()
        self._news.append(replace(fault, end=max(float(end), fault.raised), **final))

    def take_news(self) -> tuple[Fault, ...]:
        news, self._news = tuple(self._news), []
        return news
