"""Small frozen values that the parts of Armsight hand to each other. Units are SI unless a name says otherwise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Status = Literal["tracking", "lost"]
Progress = Callable[[str, float], None]
"""Told the name of the current stage and the share of it that is done."""

UNKNOWN = "Unknown"
DEFAULT_PREDICATES = ("Resting", "Seizing", "Stretching-up", "Stretching-down", "Grasping", "Carrying", "Releasing")
PREDICATE_LAG_S = 1.0


def no_progress(stage: str, share: float) -> None:
    """The `Progress` of callers that show none."""


@dataclass(frozen=True)
class Posture:
    """Joint values in the order of `Arm.joint_names`, with their full covariance."""

    joints: Array
    covariance: Array

    @property
    def deviations(self) -> Array:
        return np.sqrt(np.diag(self.covariance))


@dataclass(frozen=True)
class LinkEstimate:
    """Where one link is in the camera's own picture. A link that is not seen has no estimate."""

    link: str
    centre_px: tuple[float, float]
    confidence: float
    contour_px: Array
    """The link's snake: (points, 2) as (x, y), in order, closed. A row of NaN breaks it where it is not seen."""


@dataclass(frozen=True)
class Movement:
    """A span of time with one predicate. `end` is None while it goes on."""

    predicate: str
    start: float
    end: float | None
    confidence: float = 1.0


@dataclass(frozen=True)
class Fault:
    """A disagreement between the picture and the encoders, or a camera that has moved."""

    id: int
    """Counts from 1 for each agent. A fault is told when raised, if a better cause replaces it, and when it ends."""
    kind: str
    """`encoder`, `arm`, `camera`, `delay` or `log`."""
    nature: str
    """Such as `offset`, `stuck` or `stalled`. docs/faults.md lists them for each kind."""
    joints: tuple[str, ...]
    start: float
    raised: float
    end: float | None
    size: float
    unit: str
    message: str

    @property
    def is_alarm(self) -> bool:
        """Whether it calls for action. A late log does not, for it is allowed for."""
        return self.kind != "delay"


@dataclass(frozen=True)
class Interpretation:
    """All that the agent makes of one frame."""

    time: float
    status: Status
    reason: str = ""
    """Why the arm is lost, for the operator."""
    posture: Posture | None = None
    links: tuple[LinkEstimate, ...] = ()
    prediction: Array | None = None
    """The joints that the ARSOM expects in the next frame."""
    predicate: str = UNKNOWN
    """The best guess now. `movements` has the last word, up to `PREDICATE_LAG_S` later."""
    confidence: float = 0.0
    unit: int | None = None
    """The winning unit, counted row by row."""
    movements: tuple[Movement, ...] = ()
    """What this frame settled, in order: each movement once when it has begun, and once more with its end."""
    settled_until: float = 0.0
    """No movement will be told later that begins before this time."""
    encoders: Array | None = None
    unchecked: tuple[str, ...] = ()
    """Joints whose encoders this frame cannot check."""
    faults: tuple[Fault, ...] = ()
    """Faults that this frame raised or cleared."""


@dataclass(frozen=True)
class Ending:
    """The movement and the faults that were still open when the frames ended."""

    movements: tuple[Movement, ...] = ()
    faults: tuple[Fault, ...] = ()
