"""What a guide is asked and what it answers: goals, settings and commands. The library and the client share them.

Points are in the arm's base frame, and units are SI.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from armsight.errors import ArmsightError
from armsight.values import Array, Interpretation

State = Literal["running", "converged", "features lost", "diverging", "stalled", "unreachable"]

_ROTATION_TOLERANCE = 0.02
"""How far from a rotation a pose's matrix may be: enough for one that was typed with two decimals."""


@dataclass(frozen=True)
class Plane:
    """A plane, such as a table's top.

    Attributes:
        point: Any point of it, as (x, y, z).
        normal: The direction that points away from it, to the arm's side. It may have any length but zero.
    """

    point: ArrayLike = (0.0, 0.0, 0.0)
    normal: ArrayLike = (0.0, 0.0, 1.0)


@dataclass(frozen=True)
class PointGoal:
    """A point for the tool. The hand keeps its tilt as far as it easily can.

    Attributes:
        point: (x, y, z).
    """

    point: ArrayLike


@dataclass(frozen=True)
class PoseGoal:
    """A place and a rotation for the tool. An arm of five joints can take only some rotations at each place.

    Attributes:
        base_from_tool: The pose, shaped (4, 4).
    """

    base_from_tool: ArrayLike


@dataclass(frozen=True)
class PixelGoal:
    """The point of a plane that a camera sees at a pixel.

    Attributes:
        pixel: (x, y) in the station's camera.
        standoff: How far from the plane the tool shall stop, along its normal.
        plane: The plane. The default is the table.
        camera: The camera's name. The default is the station's first.
    """

    pixel: ArrayLike
    standoff: float
    plane: Plane | None = None
    camera: str = ""


@dataclass(frozen=True)
class PostureGoal:
    """A posture. One that the agent saw is reached most exactly, since the camera then makes the same errors twice.

    Attributes:
        joints: By URDF joint name. It needs every joint that moves the tool.
    """

    joints: Mapping[str, float]


@dataclass(frozen=True)
class TargetGoal:
    """A point in front of the middle of a flat target's face.

    Attributes:
        base_from_target: The target's pose as `locate_target` gives it, shaped (4, 4).
        standoff: How far from the face the tool shall stop.
    """

    base_from_target: ArrayLike
    standoff: float


Goal = PointGoal | PoseGoal | PixelGoal | PostureGoal | TargetGoal


@dataclass(frozen=True, kw_only=True)
class GuideSettings:
    """The limits of a guided move. Nothing can widen the URDF's limits.

    Attributes:
        tolerance: How near the tool must surely be to count as converged. The default is 1% of the arm's length.
        angle_tolerance: The same for a pose's rotation and a posture's joints. The default is 5 degrees.
        max_tool_speed: The tool's greatest speed.
        stopping_distance: How far the tool may go beyond the last picture that confirmed its move. With late or
            rare pictures, this limits the speed too.
        max_age: A picture is stale after this many seconds.
        max_speeds: By joint name. The default is 0.6 rad/s, or 0.1 m/s for a joint that slides.
        max_accelerations: By joint name. The default is 4 rad/s^2, or 1 m/s^2.
        joint_limits: (lower, upper) by joint name. The default is the URDF's.
        table: Every link stays on this plane's upper side. The default is the level plane through the base's origin.
    """

    tolerance: float | None = None
    angle_tolerance: float = math.radians(5)
    max_tool_speed: float = 0.15
    stopping_distance: float = 0.02
    max_age: float = 0.5
    max_speeds: Mapping[str, float] = field(default_factory=dict)
    max_accelerations: Mapping[str, float] = field(default_factory=dict)
    joint_limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    table: Plane | None = None


@dataclass(frozen=True, kw_only=True)
class Guidance:
    """A guide's command. Hold it until the next one, but for no longer than `valid_for`.

    Attributes:
        state: `running`, `converged`, `features lost` (the arm is lost, or the picture is stale), `unreachable`,
            `stalled` or `diverging`.
        reason: Why the arm stands still or is slowed, in words for the operator.
        joint_velocities: For every joint by its URDF name, in the URDF's angles. The gripper's is always zero.
        set_points: The same move as positions, for the joints that move the tool, in the names and the units of the
            encoders. It is empty until a step has had those, and while there is no goal.
        valid_for: Stop the arm if no new command has come after this many seconds.
        base_from_tool: The tool's pose as the cameras see it, shaped (4, 4), or None if they do not.
        error: The tool's distance from the goal as the cameras see it, or NaN if that is not known.
        angle_error: The angle that is left to a pose or a posture. It is zero for a point, and NaN if it is not known.
        deviation: The root mean square of the error with which the cameras see the tool, or NaN if they do not.
        goal: The goal's point, shaped (3,), or None if there is no goal.
        path: The way that the tool is expected to take from where it is, shaped (points, 3). It may be empty.
        seen: The newest frame's interpretation, if there is one.
    """

    state: State
    reason: str = ""
    joint_velocities: Mapping[str, float]
    set_points: Mapping[str, float]
    valid_for: float
    base_from_tool: Array | None = None
    error: float = math.nan
    angle_error: float = math.nan
    deviation: float = math.nan
    goal: Array | None = None
    path: Array = field(default_factory=lambda: np.empty((0, 3)))
    seen: Interpretation | None = None

    @property
    def has_ended(self) -> bool:
        """Whether this move is over, for good or ill. It is not while the guide waits to see the arm."""
        return self.state not in ("running", "features lost")


def checked_array(values: ArrayLike, shape: tuple[int, ...], what: str) -> Array:
    """Convert to floats, and refuse another shape or a value that is not finite. `what` names them in the error."""
    try:
        array = np.array(values, float)
    except (TypeError, ValueError):
        array = np.array(math.nan)
    if array.shape != shape or not np.isfinite(array).all():
        wanted = f"finite numbers, shaped {shape}" if shape else "a finite number"
        raise ArmsightError(f"{what} is {values!s}. Give {wanted}.")
    return array


def checked_pose(values: ArrayLike, what: str) -> Array:
    """Convert to a rigid transform shaped (4, 4), and refuse any other matrix. `what` names it in the error."""
    pose = checked_array(values, (4, 4), what)
    left, scales, right = np.linalg.svd(pose[:3, :3])
    is_rotation = np.abs(scales - 1).max() < _ROTATION_TOLERANCE and np.linalg.det(pose[:3, :3]) > 0
    if not (is_rotation and np.allclose(pose[3], (0, 0, 0, 1))):
        raise ArmsightError(f"{what} is no rigid transform. Give a rotation with the position in its last column.")
    pose[:3, :3] = left @ right
    return pose
