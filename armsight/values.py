"""Small frozen values that Armsight returns. Units are SI unless a name says otherwise."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
PathLike = str | os.PathLike[str]
Status = Literal["tracking", "lost"]
Holding = Literal["yes", "no", "unknown"]
Progress = Callable[[str, float], None]
"""A function that is told the name of the current stage, and the share of it that is done, from 0 to 1."""

UNKNOWN = "Unknown"
"""The predicate of a frame in which no movement is recognised."""
DEFAULT_PREDICATES = ("Resting", "Seizing", "Stretching-up", "Stretching-down", "Grasping", "Carrying", "Releasing")
PREDICATE_LAG_S = 1.0
"""A frame's predicate is final at most this long after the frame."""


def no_progress(stage: str, share: float) -> None:
    """Show no progress. This is the default `Progress`."""


@dataclass(frozen=True)
class Posture:
    """The arm's joint values as the camera sees them, with their uncertainty.

    Attributes:
        joints: Radians or metres, shaped (joints,), in the order of `Arm.joint_names`.
        covariance: The covariance of their errors, shaped (joints, joints).
    """

    joints: Array
    covariance: Array

    @property
    def deviations(self) -> Array:
        """Each joint's standard deviation, in radians or metres, shaped (joints,)."""
        return np.sqrt(self.covariance.diagonal())


@dataclass(frozen=True)
class LinkEstimate:
    """Where one link is in a camera's own picture. A link that is not seen has no estimate.

    Attributes:
        link: The link's name in the URDF.
        centre_px: Its centre, as (x, y).
        confidence: How well the picture supports the estimate, from 0 to 1.
        contour_px: Its snake, which is a closed outline shaped (points, 2) as (x, y). A row of NaN breaks the outline
            where it is not seen.
        direction_rad: The direction in which it runs, turning from x towards y, or NaN if that is not known.
        covariance_px: The covariance of the centre's error in square pixels, shaped (2, 2), if it is known.
        camera: The camera's name. It is empty if the station has only one.
    """

    link: str
    centre_px: tuple[float, float]
    confidence: float
    contour_px: Array
    direction_rad: float = math.nan
    covariance_px: Array | None = None
    camera: str = ""


@dataclass(frozen=True)
class Forecast:
    """Where the arm will be, and what it will probably do next.

    Attributes:
        seconds: How long after the frame the posture is expected.
        posture: The posture then, with its uncertainty.
        predicate: The movement that is most likely to come next.
        confidence: The probability of that movement, from 0 to 1.
    """

    seconds: float
    posture: Posture
    predicate: str
    confidence: float


@dataclass(frozen=True)
class Movement:
    """A span of time in which the arm does one thing.

    Attributes:
        predicate: The name of what it does, such as `Grasping`.
        start: When it began, in seconds.
        end: When it ended, in seconds, or None while it goes on.
        confidence: How sure the name is, from 0 to 1.
        novelty: How unlike the taught routine it is, or None if that is not known. docs/arsom.md gives the scale.
        holding: Whether the hand holds an object: `yes`, `no` or `unknown`.
    """

    predicate: str
    start: float
    end: float | None
    confidence: float = 1.0
    novelty: float | None = None
    holding: Holding = "unknown"


@dataclass(frozen=True)
class Fault:
    """A disagreement between the picture and the encoders, or a camera that has moved.

    An agent reports a fault when it is raised, again if a better cause is found, and when it ends.

    Attributes:
        id: The same in each report of one fault. It counts from 1 for each agent.
        kind: What is at fault: `encoder`, `arm`, `camera`, `delay` or `log`.
        nature: What is wrong with it, such as `offset`, `stuck` or `stalled`. docs/faults.md lists them.
        joints: The names of the joints that it concerns, if any.
        start: When it began, in seconds.
        raised: When it was first reported, in seconds.
        end: When it ended, in seconds, or None while it lasts.
        size: How large it is, in `unit`, or NaN if it has no size.
        unit: The unit of `size`, such as `rad`.
        message: What happened, in words for the operator.
        camera: The name of the camera that it concerns, if the station has several.
    """

    id: int
    kind: str
    nature: str
    joints: tuple[str, ...]
    start: float
    raised: float
    end: float | None
    size: float
    unit: str
    message: str
    camera: str = ""

    @property
    def is_alarm(self) -> bool:
        """Whether it calls for action. A late log does not, since the delay is allowed for."""
        return self.kind != "delay"


@dataclass(frozen=True)
class Interpretation:
    """All that an agent makes of one frame, or of several cameras' frames of one moment.

    Attributes:
        time: The frame's time, in seconds.
        status: `tracking` or `lost`.
        reason: Why the arm is lost, in words for the operator.
        posture: The arm's posture, or None if it is lost.
        links: Where each visible link is in the picture.
        prediction: The joint values that are expected in the next frame, shaped (joints,).
        predicate: The best guess now at what the arm does. `movements` gives the final answer up to 1 s later.
        confidence: How sure that guess is, from 0 to 1.
        unit: The winning unit of the ARSOM, which is the map that names movements. Units are counted row by row.
        movements: The movements that became final with this frame, in order. Each is reported once when it has
            begun, and once more with its end.
        settled_until: No movement that is reported later begins before this time, in seconds.
        encoders: The encoder values that were compared with this frame, shaped (joints,).
        unchecked: The names of the joints whose encoders this frame cannot check.
        faults: The faults that this frame raised, changed or ended.
        forecast: Where the arm will be, if the agent was asked for that.
        cameras: The names of the cameras whose frames these are, if the station has several.
    """

    time: float
    status: Status
    reason: str = ""
    posture: Posture | None = None
    links: tuple[LinkEstimate, ...] = ()
    prediction: Array | None = None
    predicate: str = UNKNOWN
    confidence: float = 0.0
    unit: int | None = None
    movements: tuple[Movement, ...] = ()
    settled_until: float = 0.0
    encoders: Array | None = None
    unchecked: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()
    forecast: Forecast | None = None
    cameras: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ending:
    """What an agent still had to report when the frames ended.

    Attributes:
        movements: The last movements, with their ends.
        faults: The faults that were still open.
    """

    movements: tuple[Movement, ...] = ()
    faults: tuple[Fault, ...] = ()
