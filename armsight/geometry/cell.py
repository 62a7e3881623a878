"""A work cell: an arm, a fixed camera, a camera in the hand and a flat marked target."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.ik import solve_ik
from armsight.geometry.transforms import apply, invert, transform
from armsight.values import Array

MAX_SLIDING_SPEED = 0.25
"""In m/s. It is the reduced speed at which industrial robots are taught."""
SLIDING_ACCELERATION = 1.0
"""In m/s^2."""
_ROUNDING_PX = 0.5
"""A goal this near to the computed one is taken to be that goal, rounded."""
_NEAREST_M = 0.02
"""A camera sees nothing that is nearer than this."""
_MAX_RAY_MISS = 0.01
"""A pixel whose ray misses its point by more, at a depth of 1, was folded into the picture by the lens's model."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Cell:
    """The arm, cameras and target of a servo task, real or simulated, in metres, radians and seconds.

    The target's frame has its origin in the middle of the marked face, and z out of that face. A placement is one
    `base_from_target` at which the target may lie.
    """

    name: str
    arm: Arm
    """Only the joints that move the tool: see `chain_of`."""
    fixed_camera: Camera
    hand_camera: Camera
    tool_from_camera: Array
    corners: Array
    """(4, 3) in the target's frame: top left, top right, bottom right and bottom left in the goal picture."""
    base_from_target: Array
    """The middle placement."""
    spread: tuple[float, float]
    """How far the target may lie to either side of that, along its x and y."""
    turn: float
    """How far it may be turned either way about its z."""
    goal_depth: float
    """At the goal the hand camera faces the target's middle from this distance, unless the goal was shown."""
    proximities: tuple[float, float]
    """The least and the greatest such distance for a hand-off."""
    home: Array
    """Joints near the goal. They choose among the arm's elbow and wrist configurations."""
    noise_px: float = 0.5
    """The standard deviation of a corner's coordinate."""
    latency: float = 0.05
    """How old a picture is when the controller gets it."""
    period: float = 0.05
    """The time between two control steps."""
    max_joint_speed: float = 1.0
    max_joint_acceleration: float = 4.0
    shown_px: Array | None = None
    """The corners as the real hand camera saw them at the goal. Without them, the goal is computed."""
    shown_pose: Array | None = None
    """The `camera_from_target` that best explains `shown_px`."""

    @cached_property
    def eye(self) -> Arm:
        """The arm with the hand camera as its tool."""
        return replace(self.arm, link_from_tool=self.arm.link_from_tool @ self.tool_from_camera)

    @cached_property
    def max_speeds(self) -> Array:
        """Each joint's speed limit: the lower of the cell's and the robot's own."""
        allowed = np.where(self.arm.slides, MAX_SLIDING_SPEED, self.max_joint_speed)
        return np.minimum(allowed, [joint.max_speed for joint in self.arm.joints])

    @cached_property
    def max_accelerations(self) -> Array:
        """Each joint's acceleration limit."""
        sliding = min(SLIDING_ACCELERATION, self.max_joint_acceleration)
        return np.where(self.arm.slides, sliding, self.max_joint_acceleration)

    @cached_property
    def goal_pose(self) -> Array:
        """`camera_from_target` at the goal."""
        return invert(_facing(self.goal_depth)) if self.shown_pose is None else self.shown_pose

    @cached_property
    def goal_px(self) -> Array:
        """The corners in the hand camera at the goal: as they were shown, or else computed."""
        return self._computed_px if self.shown_px is None else self.shown_px

    @cached_property
    def simulated(self) -> Self:
        """The cell with a goal that its simulation can reach. A shown one fits the camera's model only roughly."""
        return self if self.shown_px is None else replace(self, shown_px=self._computed_px)

    @cached_property
    def _computed_px(self) -> Array:
        return self.hand_camera.project(apply(self.goal_pose, self.corners))

    def goal_caveat(self, goal_px: Array) -> str:
        """Warn that a goal was computed and not shown, if it is this cell's computed goal. Else return ""."""
        if self.shown_px is not None or goal_px.shape != self.goal_px.shape:
            return ""
        if np.abs(goal_px - self.goal_px).max() > _ROUNDING_PX:
            return ""
        return (
            "The goal was computed from the hand camera's calibration and the target's size, not shown. Each 1% of "
            f"error in the focal length or the size puts the camera {10 * self.goal_depth:.1f} mm off. Show the "
            "goal with `armsight servo goal`, or give goal_px."
        )

    def placement(self, x: float, y: float, turn: float) -> Array:
        """Make the `base_from_target` that is shifted and turned by this much from the middle placement."""
        return self.base_from_target @ transform((0, 0, turn), (x, y, 0))

    def random_placement(self, rng: np.random.Generator, margin: float = 1.0) -> Array:
        """Draw a placement evenly from the cell's range, which `margin` scales."""
        return self.placement(*rng.uniform(-margin, margin, 3) * (*self.spread, self.turn))

    def tool_above(self, base_from_target: Array, distance: float) -> Array:
        """Compute the `base_from_tool` at which the hand camera faces the target squarely from this distance."""
        return base_from_target @ _facing(distance) @ invert(self.tool_from_camera)

    def joints_for(self, base_from_tool: Array) -> Array | None:
        """Find the joints near home that put the tool at this pose, or None if it is out of reach."""
        return solve_ik(self.arm, base_from_tool, self.home)

    def hand_view(self, joints: Array, base_from_target: Array) -> Array:
        """Project the corners into the hand camera: (4, 2), with NaN for those that it does not see."""
        return view(self.hand_camera, invert(self.eye.tool_pose(joints)) @ base_from_target, self.corners)

    def fixed_view(self, base_from_target: Array) -> Array:
        """Project the corners into the fixed camera: (4, 2), with NaN for those that it does not see."""
        return view(self.fixed_camera, self.fixed_camera.pose @ base_from_target, self.corners)

    def locate(self, fixed_px: Array) -> tuple[Array, float]:
        """Find the placement that best explains the first corners in the fixed camera, and its worst miss in px.

        Each corner's ray meets the plane that the target lies in. A rigid fit in that plane follows, with points as
        complex numbers.
        """
        plane_from_camera = invert(self.fixed_camera.pose @ self.base_from_target)
        origin = plane_from_camera[:3, 3]
        rays = self.fixed_camera.rays(fixed_px) @ plane_from_camera[:3, :3].T
        corners = self.corners[: len(fixed_px)]
        on_plane = origin - rays * origin[2] / rays[:, 2:]
        seen = on_plane @ (1, 1j, 0)
        marked = corners @ (1, 1j, 0)
        turn = np.angle(np.vdot(marked - marked.mean(), seen - seen.mean()))
        middle = seen.mean() - np.exp(1j * turn) * marked.mean()
        found = self.placement(middle.real, middle.imag, turn)
        misses = self.fixed_camera.project_from_base(apply(found, corners)) - fixed_px
        return found, float(np.linalg.norm(misses, axis=1).max())

    def to_dict(self) -> dict[str, Any]:
        """Convert to plain values and arrays, for storing."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {name: values[name].to_dict() for name in ("arm", "fixed_camera", "hand_camera")}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Rebuild a cell from what `to_dict` gave."""
        parts: dict[str, Any] = {name: Camera.from_dict(stored[name]) for name in ("fixed_camera", "hand_camera")}
        parts |= {name: tuple(stored[name]) for name in ("spread", "proximities")}
        return cls(**{**stored, **parts, "arm": Arm.from_dict(stored["arm"])})


def goal_joints(cell: Cell) -> Array:
    """Find the joints at the goal, for the target's middle placement."""
    joints = cell.joints_for(cell.base_from_target @ invert(cell.tool_from_camera @ cell.goal_pose))
    if joints is None:
        raise ArmsightError(
            f"In the cell {cell.name!r} the arm cannot hold the hand camera {cell.goal_depth:g} m above the target. "
            "Move the target, lower goal_depth, or give a home nearer to that pose."
        )
    return joints


def joints_around(cell: Cell, joints: Array, angle: float, rng: np.random.Generator) -> Array:
    """Draw joints up to `angle` from these. A sliding joint goes as far as that angle does at goal depth."""
    reach = angle * np.where(cell.arm.slides, cell.goal_depth, 1)
    return rng.uniform(np.maximum(joints - reach, cell.arm.lower), np.minimum(joints + reach, cell.arm.upper))


def view(camera: Camera, camera_from_target: Array, corners: Array) -> Array:
    """Project a flat target's corners: NaN outside the picture, behind the camera, or if the target faces away."""
    points = apply(camera_from_target, corners)
    if points[:, 2].min() < _NEAREST_M or faces_away(camera_from_target):
        return np.full((len(corners), 2), np.nan)
    pixels = camera.project(points)
    pixels[~camera.contains(pixels)] = np.nan
    if not camera.is_pinhole:  # Far outside its picture, a lens's polynomial folds points back into it.
        ray_misses = np.abs(camera.rays(np.nan_to_num(pixels)) - points / points[:, 2:])
        pixels[ray_misses.max(axis=1) > _MAX_RAY_MISS] = np.nan
    return pixels


def faces_away(camera_from_target: Array) -> bool:
    """Tell whether a camera looks at the back of a flat target."""
    return bool(camera_from_target[:3, 2] @ camera_from_target[:3, 3] >= 0)


def rectangle(width: float, height: float) -> Array:
    """Make the four corners of a rectangular target, in the order of `Cell.corners`."""
    return np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]) * (width / 2, height / 2, 0)


def chain_of(arm: Arm) -> Arm:
    """Strip an arm of the joints and links that do not move its tool, such as fingers."""
    moving = [replace(arm.links[link], parent=index) for index, link in enumerate(arm.chain)]
    links = (arm.links[0], *moving)
    return replace(arm, joints=arm.joints[: len(arm.chain_joints)], links=links, tool_link=len(links) - 1, gripper=None)


def _facing(distance: float) -> Array:
    """`target_from_camera` of a camera that faces the target squarely."""
    return transform((np.pi, 0, 0), (0, 0, distance))
