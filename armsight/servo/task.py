"""What a controller is asked to do, and what it may know."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.servo.features import MAX_FEATURES, survey, target_pose
from armsight.simulation.cell import Cell
from armsight.values import Array

DEFAULT_TWIST_LIMITS = (0.1, 0.1, 0.1, 0.5, 0.5, 0.5)
DEFAULT_JOINT_SPEED = 0.25
MAX_JOINTS = 16
MAX_GAIN = 20.0


@dataclass(frozen=True, eq=False)
class Task:
    """Bring the features to `goal_px`. Each controller says which of the optional parts it needs."""

    goal_px: Array
    """(features, 2) as (x, y)."""
    max_speeds: Array
    """One for each joint. With no `cell`, a calibrated law moves the camera: vx, vy, vz, wx, wy, wz in its frame."""
    gain: float = 1.5
    tolerance_px: float = 1.0
    picture_px: tuple[int, int] | None = None
    """The picture's width and height, so that probing keeps the features inside it."""
    camera: Camera | None = None
    depth: float | None = None
    """Of the features at the goal."""
    target_points: Array | None = None
    """(features, 3) in the target's own frame."""
    cell: Cell | None = None

    def __post_init__(self) -> None:
        goal = np.ascontiguousarray(self.goal_px, float)
        speeds = np.ascontiguousarray(self.max_speeds, float)
        if goal.ndim != 2 or goal.shape[1] != 2 or not 4 <= len(goal) <= MAX_FEATURES:
            raise ArmsightError(f"The goal is shaped {goal.shape}. Give 4 to {MAX_FEATURES} points as (x, y).")
        if not survey(goal, goal)[1] > 0:
            raise ArmsightError("The goal's points are not finite, or lie on one line. Give points that span an area.")
        if speeds.ndim != 1 or not 0 < len(speeds) <= MAX_JOINTS:
            raise ArmsightError(f"There are {speeds.size} speed limits. Give one for each of 1 to {MAX_JOINTS} joints.")
        positive: dict[str, Any] = {"max_speeds": speeds, "tolerance_px": self.tolerance_px, "gain": self.gain}
        for name, value in (positive | {"depth": self.depth, "picture_px": self.picture_px}).items():
            if value is not None and not (np.isfinite(value) & np.greater(value, 0)).all():
                raise ArmsightError(f"{name} is {value}. Give positive, finite values.")
        if self.gain > MAX_GAIN:
            raise ArmsightError(f"The gain is {self.gain:g} a second. Give at most {MAX_GAIN:g}.")
        points = self.target_points
        if points is not None and (np.shape(points) != (len(goal), 3) or not np.isfinite(points).all()):
            raise ArmsightError(f"The goal has {len(goal)} points. Give a finite (x, y, z) on the target for each.")
        object.__setattr__(self, "goal_px", goal)
        object.__setattr__(self, "max_speeds", speeds)

    @classmethod
    def in_cell(cls, cell: Cell, goal_px: Array | None = None, **settings: Any) -> Self:
        """The task of a cell's hand camera: by default, to face the target from `goal_depth`."""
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

    @cached_property
    def goal_pose(self) -> Array:
        """`camera_from_target` at the goal."""
        pose = target_pose(self.need("camera"), self.need("target_points"), self.goal_px)
        if pose is None:
            raise ArmsightError("No pose of the target gives the goal's pixels. Check the order of the points.")
        return pose

    def need(self, part: str) -> Any:
        if (value := getattr(self, part)) is None:
            raise ArmsightError(f"This controller needs the task's {part}. Give it, or choose another controller.")
        return value
