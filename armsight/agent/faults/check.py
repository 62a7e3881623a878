"""The interface of a check, and what it is given of each frame."""

from dataclasses import dataclass
from typing import Protocol

from armsight.perception.conditions import Conditions
from armsight.values import Array, Posture


@dataclass(frozen=True, eq=False, kw_only=True)
class CheckInput:
    """One frame, as a check sees it. Readings that are missing, or that another check has ruled out, are NaN."""

    time: float
    posture: Posture | None
    """None if the arm is lost."""
    conditions: Conditions
    log: Array
    """The log's reading at this time, shaped (joints,)."""
    log_rows: Array
    """The log's own rows since the last frame, shaped (rows, joints)."""
    step: float = 0.0
    """The seconds that this comparison counts for. It is 0 for the checks that take every frame."""


class Check(Protocol):
    """Looks for one kind of fault. It is given the registry, and any other check that it consults, when it is made."""

    def observe(self, frame: CheckInput) -> None:
        """Take the next frame, and raise, update or end faults in the registry."""
