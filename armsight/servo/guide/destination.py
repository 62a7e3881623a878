"""What a goal asks of the arm, and the posture near the present one that gives it.

A *miss* is a pair: the tool's distance from the goal, and the angle that is left. The angle is that of the tool's
rotation for a pose, that of all the joints together for a posture, and zero for a point.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import joint_units
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import invert, rotation_vector
from armsight.guidance import (
    Goal,
    PixelGoal,
    PointGoal,
    PoseGoal,
    PostureGoal,
    TargetGoal,
    checked_array,
    checked_pose,
)
from armsight.servo.guide.bounds import Bounds, nearest_within, point_and_normal
from armsight.servo.station_view import named_camera
from armsight.values import Array

TURN_WEIGHT = 0.03
"""In arm lengths for a radian. It is small, so that five joints give up the rotation and keep the place."""
TILT_COST = 4.0
"""On the way to a point, tilting the hand costs this many times as much as turning a joint as far."""
DAMPING = 0.3
"""As a share of the squared error, which shortens the first steps and leaves the last ones exact."""
LEAST_DAMPING = 1e-7
"""In arm lengths squared. It keeps the equations solvable where the goal leaves joints free."""
LONGEST_STEP = 0.4
"""In radians. The walls are linear only near a posture."""
SOLVED = 1e-5
"""The search ends with a step of under so many radians."""
MAX_STEPS = 60
FARTHEST = 100.0
"""In arm lengths. A goal beyond this is in other units."""


@dataclass(frozen=True, eq=False)
class Destination:
    """A point for the tool, with at most one of a rotation and a posture. `destination_of` makes one."""

    bounds: Bounds
    point: Array
    rotation: Array | None = None
    joints: Array | None = None

    def errors(self, joints: Array) -> tuple[Array, Array]:
        """Give the shift and the turn that lead from a posture to the destination."""
        arm = self.bounds.arm
        pose = arm.tool_pose(joints)
        turn = np.zeros(1)
        if self.rotation is not None:
            turn = rotation_vector(self.rotation @ pose[:3, :3].T)
        elif self.joints is not None:
            is_endless = np.isinf(arm.upper - arm.lower)
            moves = np.where(is_endless, arm.difference(self.joints, joints), self.joints - joints)
            turn = self.bounds.is_free * moves / joint_units(arm)
        return self.point - pose[:3, 3], turn

    def jacobians(self, joints: Array) -> tuple[Array, Array]:
        """Give how the shift and the turn shrink with each joint."""
        arm = self.bounds.arm
        linear, angular = arm.tool_jacobian(joints).reshape(2, 3, -1)
        if self.joints is not None:
            return linear, np.diag(self.bounds.is_free / joint_units(arm))
        return linear, np.zeros((1, len(joints))) if self.rotation is None else angular

    def miss(self, joints: Array) -> Array:
        """Measure a posture's miss."""
        return np.array([np.linalg.norm(error) for error in self.errors(joints)])

    def deviations(self, joints: Array, covariance: Array) -> Array:
        """Give the root mean square of the error with which a miss is seen."""
        return np.sqrt([np.abs(np.trace(part @ covariance @ part.T)) for part in self.jacobians(joints)])

    def distance_to(self, other: "Destination") -> Array:
        """Measure how far another destination is, like a miss. One of another kind is infinitely far."""
        angle = np.inf
        if self.rotation is not None and other.rotation is not None:
            angle = float(np.linalg.norm(rotation_vector(self.rotation @ other.rotation.T)))
        elif self.joints is not None and other.joints is not None:
            angle = float(np.linalg.norm(self.joints - other.joints))
        elif all(part is None for part in (self.rotation, self.joints, other.rotation, other.joints)):
            angle = 0.0
        return np.array([np.linalg.norm(self.point - other.point), angle])

    def nearest_posture(self, start: Array, covariance: Array) -> Array:
        """Go from a posture as near to the destination as the walls allow, by damped least squares."""
        bounds = self.bounds
        arm = bounds.arm
        units = joint_units(arm)
        turn_weight = arm.length * (TURN_WEIGHT if self.joints is None else 1.0)
        joints = start
        for _ in range(MAX_STEPS):
            shift, turn = self.errors(joints)
            linear, angular = self.jacobians(joints)
            error = np.concatenate([shift, turn_weight * turn])
            jacobian = np.vstack([linear, turn_weight * angular]) * bounds.is_free
            damping = DAMPING * error @ error + LEAST_DAMPING * arm.length**2
            # In the coordinates that make the cost a plain distance, the walls need only the nearest point.
            joints_from_plain = np.linalg.inv(
                np.linalg.cholesky(jacobian.T @ jacobian + damping * self._cost(joints))
            ).T
            rows, gaps = bounds.walls(joints, covariance)
            plain = nearest_within(error @ jacobian @ joints_from_plain, rows @ joints_from_plain, -gaps)
            if plain is None:
                break
            step = bounds.is_free * (joints_from_plain @ plain)
            size = np.abs(step / units).max()
            joints = joints + step / max(1.0, size / LONGEST_STEP)
            if size < SOLVED:
                break
        return joints

    def _cost(self, joints: Array) -> Array:
        """The cost of a move of the joints, which decides what the destination leaves open."""
        arm = self.bounds.arm
        cost = np.diag(1 / joint_units(arm) ** 2)
        if self.rotation is not None or self.joints is not None:
            return cost
        turns = arm.tool_jacobian(joints)[3:] * self.bounds.is_free
        tilts = turns - np.outer(arm.up, arm.up @ turns)
        return cost + TILT_COST * tilts.T @ tilts


def destination_of(goal: Goal, bounds: Bounds, cameras: Mapping[str, Camera]) -> Destination:
    """Check a goal, and bring it to the base frame."""
    destination = _unchecked_destination(goal, bounds, cameras)
    if np.abs(destination.point).max() > FARTHEST * bounds.arm.length:
        raise ArmsightError(f"The goal is at {destination.point.round(3)}. Give it in metres, in the arm's base frame.")
    return destination


def _unchecked_destination(goal: Goal, bounds: Bounds, cameras: Mapping[str, Camera]) -> Destination:
    match goal:
        case PointGoal():
            return Destination(bounds, checked_array(goal.point, (3,), "The goal's point"))
        case PoseGoal():
            pose = checked_pose(goal.base_from_tool, "The goal's pose")
            return Destination(bounds, pose[:3, 3], rotation=pose[:3, :3])
        case PixelGoal():
            return Destination(bounds, _point_at_pixel(goal, bounds, cameras))
        case PostureGoal():
            joints = _posture(goal.joints, bounds)
            return Destination(bounds, bounds.arm.tool_pose(joints)[:3, 3], joints=joints)
        case TargetGoal():
            pose = checked_pose(goal.base_from_target, "The target's pose")
            return Destination(bounds, pose[:3, 3] + _standoff(goal.standoff) * pose[:3, 2])
    raise ArmsightError(f"{goal!r} is no goal. Give a PointGoal, PoseGoal, PixelGoal, PostureGoal or TargetGoal.")


def _point_at_pixel(goal: PixelGoal, bounds: Bounds, cameras: Mapping[str, Camera]) -> Array:
    camera = named_camera(cameras, goal.camera)
    pixel = checked_array(goal.pixel, (2,), "The goal's pixel")
    if not camera.contains(pixel):
        raise ArmsightError(f"The goal's pixel {pixel} is not in the picture of {camera.width} x {camera.height}.")
    point, normal = point_and_normal(goal.plane or bounds.table)
    base_from_camera = invert(camera.pose)
    eye = base_from_camera[:3, 3]
    ray = base_from_camera[:3, :3] @ camera.rays(pixel)
    height = (eye - point) @ normal
    if height * (ray @ normal) >= 0:
        raise ArmsightError(f"The camera does not see the plane at the pixel {pixel}. Check the pixel and the plane.")
    return eye - ray * height / (ray @ normal) + _standoff(goal.standoff) * normal


def _posture(given: Mapping[str, float], bounds: Bounds) -> Array:
    names = bounds.arm.joint_names
    needed = [name for name, is_free in zip(names, bounds.is_free, strict=True) if is_free]
    if not set(needed) <= set(given) <= set(names):
        raise ArmsightError(f"The goal's posture has {', '.join(given) or 'no joint'}. Give {', '.join(needed)}.")
    return checked_array([given.get(name, 0.0) for name in names], (len(names),), "The goal's posture")


def _standoff(value: float) -> float:
    standoff = float(checked_array(value, (), "The standoff"))
    if standoff < 0:
        raise ArmsightError(f"The standoff is {standoff}, which lies behind the surface. Give zero or more metres.")
    return standoff
