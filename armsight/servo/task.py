"""What a controller is asked to do, and what it may know."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.cell import SLIDING_ACCELERATION, Cell, chain_of
from armsight.servo.features import MAX_FEATURES, MIN_FEATURES, error_and_size, target_pose
from armsight.servo.station_view import StationView, named_camera
from armsight.values import Array

DEFAULT_TWIST_LIMITS = (0.1, 0.1, 0.1, 0.5, 0.5, 0.5)
"""For a camera's velocity: three speeds in m/s, and three in rad/s."""
DEFAULT_JOINT_SPEED = 0.25
MAX_JOINTS = 16
MAX_GAIN = 20.0


@dataclass(frozen=True, eq=False)
class Task:
    """A goal for the features, the limits of the motion, and what is known of the camera and the arm.

    Each controller says which of the optional parts it needs. Units are metres, radians, seconds and pixels.

    Raises:
        ArmsightError: A part has the wrong shape, or a value is out of range.
    """

    goal_px: Array
    """(features, 2) as (x, y)."""
    max_speeds: Array
    """One for each joint. With no `cell`, a calibrated law moves the camera: vx, vy, vz, wx, wy, wz in its frame."""
    gain: float = 1.5
    """The rate, per second, at which the error should decay."""
    tolerance_px: float = 1.0
    """The features' mean distance to the goal at which a run has converged."""
    picture_px: tuple[int, int] | None = None
    """The picture's width and height, so that probing keeps the features inside it."""
    camera: Camera | None = None
    depth: float | None = None
    """Of the features at the goal."""
    target_points: Array | None = None
    """(features, 3) in the target's own frame."""
    cell: Cell | None = None
    max_accelerations: Array | None = None
    """Like `max_speeds`. By default the cell's, or else 4 rad/s^2 for a joint or a turn, and 1 m/s^2 for the camera."""
    joint_limits: Array | None = None
    """(joints, 2) as (lower, upper), within the cell's if there is one. Each step then needs the joints."""
    joint_names: tuple[str, ...] = ()
    """For messages. By default the cell's."""
    reach: float = 0.8
    """Without a cell and its joints: the most that the tool moves for one radian, in metres."""
    goal_caveat: str = ""
    """What the goal rests on, if it was not shown. Every `converged` command repeats it."""
    fixed_camera: bool = False
    """For `ibvs` and `pbvs`: `camera` stands still, and the hand carries the target. One with a pose always does."""
    arm: Arm | None = None
    """With a fixed camera that has a pose: the arm whose joints to move. Without one, the velocity is the target's."""

    def __post_init__(self) -> None:
        goal = np.ascontiguousarray(self.goal_px, float)
        speeds = np.ascontiguousarray(self.max_speeds, float)
        if goal.ndim != 2 or goal.shape[1] != 2 or not MIN_FEATURES <= len(goal) <= MAX_FEATURES:
            raise ArmsightError(
                f"The goal is shaped {goal.shape}. Give {MIN_FEATURES} to {MAX_FEATURES} points as (x, y)."
            )
        if not error_and_size(goal, goal)[1] > 0:
            raise ArmsightError("The goal's points are not finite, or lie on one line. Give points that span an area.")
        if speeds.ndim != 1 or not 0 < len(speeds) <= MAX_JOINTS:
            raise ArmsightError(f"There are {speeds.size} speed limits. Give one for each of 1 to {MAX_JOINTS} joints.")
        object.__setattr__(self, "goal_px", goal)
        object.__setattr__(self, "max_speeds", speeds)
        for name in ("max_speeds", "tolerance_px", "gain", "depth", "picture_px", "reach", "max_accelerations"):
            value = getattr(self, name)
            if value is not None and not (np.isfinite(value) & np.greater(value, 0)).all():
                raise ArmsightError(f"{name} is {value}. Give positive, finite values.")
        if self.gain > MAX_GAIN:
            raise ArmsightError(f"The gain is {self.gain:g} a second. Give at most {MAX_GAIN:g}.")
        points = self.target_points
        if points is not None and (np.shape(points) != (len(goal), 3) or not np.isfinite(points).all()):
            raise ArmsightError(f"The goal has {len(goal)} points. Give a finite (x, y, z) on the target for each.")
        self._check_limits(len(speeds))
        if self.camera is not None and self.camera.camera_from_base is not None and self.cell is None:
            object.__setattr__(self, "fixed_camera", True)
        if self.arm is not None and not self.fixed_camera:
            raise ArmsightError("An arm needs a fixed camera with its pose. For a camera on the hand, give a cell.")
        if self.cell is not None and not self.goal_caveat:
            object.__setattr__(self, "goal_caveat", self.cell.goal_caveat(goal))

    @classmethod
    def in_cell(cls, cell: Cell, goal_px: Array | None = None, **settings: Any) -> Self:
        """Make the task of a cell's hand camera, by default to reach the cell's goal. `settings` set fields."""
        camera = cell.hand_camera
        known: dict[str, Any] = {
            "goal_px": cell.goal_px if goal_px is None else goal_px,
            "max_speeds": cell.max_speeds,
            "picture_px": (camera.width, camera.height),
            "camera": camera,
            "target_points": cell.corners,
            "cell": cell,
        }
        return cls(**known | settings)

    @classmethod
    def at_station(
        cls, station: StationView, goal_px: Array, target_points: Array, camera: str = "", **settings: Any
    ) -> Self:
        """Make the task of a station's fixed camera and its arm, whose hand carries the target.

        Args:
            station: The station.
            goal_px: Where the features shall come, shaped (features, 2).
            target_points: The features in the target's own frame, shaped (features, 3).
            camera: The camera's name. The default is the station's first.
            settings: Other fields. The speeds and the steps' joints are those of the joints that move the tool.
        """
        arm = chain_of(station.scene.arm)
        lens = named_camera(station.scene.cameras, camera)
        known: dict[str, Any] = {
            "max_speeds": np.full(len(arm.joints), DEFAULT_JOINT_SPEED),
            "picture_px": (lens.width, lens.height),
            "camera": lens,
            "target_points": target_points,
            "arm": arm,
        }
        return cls(goal_px, **known | settings)

    @property
    def moved_arm(self) -> Arm | None:
        """The arm whose joints are commanded, if its kinematics are known."""
        return self.arm or (self.cell.arm if self.cell else None)

    @cached_property
    def goal_pose(self) -> Array:
        """`camera_from_target` at the goal."""
        pose = target_pose(self.need("camera"), self.need("target_points"), self.goal_px)
        if pose is None:
            raise ArmsightError("No pose of the target gives the goal's pixels. Check the order of the points.")
        return pose

    def limits(self, moves_camera: bool) -> Array:
        """Gather the limits in four rows: speed, acceleration, lower position and upper position."""
        count = len(self.max_speeds)
        accelerations = np.full(count, Cell.max_joint_acceleration)
        lower = np.full(count, -np.inf)
        upper = np.full(count, np.inf)
        if moves_camera:
            if self.joint_limits is not None:
                raise ArmsightError("This controller moves the camera, and knows no joints. Leave out joint_limits.")
            accelerations[:3] = SLIDING_ACCELERATION
        if self.cell is not None:
            accelerations = self.cell.max_accelerations
        speeds = self.max_speeds
        if self.arm is not None:
            speeds = np.minimum(speeds, [joint.max_speed for joint in self.arm.joints])
        if self.moved_arm is not None:
            lower = self.moved_arm.lower
            upper = self.moved_arm.upper
        if self.max_accelerations is not None:
            accelerations = self.max_accelerations
        if self.joint_limits is not None:
            lower = np.maximum(lower, np.transpose(self.joint_limits)[0])
            upper = np.minimum(upper, np.transpose(self.joint_limits)[1])
        return np.array([speeds, accelerations, lower, upper], float)

    def joint_name(self, index: int) -> str:
        """Name a joint, or else give its number, in a form that can begin a sentence."""
        names = self.joint_names or (self.moved_arm.joint_names if self.moved_arm else ())
        return names[index] if names else f"Joint {index + 1}"

    def _check_limits(self, count: int) -> None:
        if self.moved_arm is not None and len(self.moved_arm.joints) != count:
            raise ArmsightError(f"There are {count} speed limits. Give {len(self.moved_arm.joints)}.")
        if self.max_accelerations is not None and np.shape(self.max_accelerations) != (count,):
            raise ArmsightError(f"max_accelerations has {np.size(self.max_accelerations)} entries. Give {count}.")
        if self.joint_names and len(self.joint_names) != count:
            raise ArmsightError(f"joint_names has {len(self.joint_names)} entries. Give {count}.")
        limits = self.joint_limits
        if limits is not None and (np.shape(limits) != (count, 2) or not np.less(*np.transpose(limits)).all()):
            raise ArmsightError(f"joint_limits needs a lower and a greater upper limit for each of {count} joints.")

    def need(self, part: str) -> Any:
        """Return an optional part of the task, or raise an `ArmsightError` if it was not given."""
        value = getattr(self, part)
        if value is None:
            raise ArmsightError(f"This controller needs the task's {part}. Give it, or choose another controller.")
        return value
