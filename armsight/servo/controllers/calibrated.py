"""What the laws that know the camera share: they move a cell's joints or, with no cell, the camera itself."""

from functools import cached_property

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply
from armsight.servo.controller import Controller, Halt, Observation
from armsight.servo.features import error_and_size, interaction_matrix
from armsight.servo.guards.mounting import Mounting, Picture
from armsight.servo.motion import body_jacobian, least_squares
from armsight.servo.task import Task
from armsight.values import Array

_MOUNTED_OTHERWISE = (
    "The features move another way than the commands should take them. A camera that stands still needs "
    "`fixed_camera`. For one on the hand, check the features' order, and apply the velocity in its optical frame."
)


class Calibrated(Controller):
    """The base of the laws that need the task's camera, on the hand."""

    follows = True

    def __init__(self, task: Task) -> None:
        if task.cell is None and len(task.max_speeds) != 6:
            raise ArmsightError(f"There are {len(task.max_speeds)} speed limits. Give 6.")
        super().__init__(task, moves_camera=task.cell is None)
        self.camera: Camera = task.need("camera")
        self.needs_joints = task.cell is not None
        self._mounting = None if task.cell else Mounting(self._blind_metric, self._px_per_twist_at)
        """A cell knows how its camera is mounted."""
        if task.cell is not None:
            body_jacobian(task.cell.eye, task.cell.home)  # Compiles now, and not in the control loop.

    @cached_property
    def goal_depth(self) -> float:
        """The features' mean depth at the goal."""
        if self.task.depth is None and self.task.target_points is not None:
            return float(apply(self.task.goal_pose, self.task.target_points)[:, 2].mean())
        return float(self.task.need("depth"))

    @cached_property
    def _px_per_twist(self) -> Array:
        """The interaction matrix at the goal, in pixels."""
        return self._px_per_twist_at(self.task.goal_px)

    def _px_per_twist_at(self, features: Array) -> Array:
        depth = self.goal_depth / error_and_size(features, self.task.goal_px)[1]
        focal_px = np.tile([self.camera.fx, self.camera.fy], len(features))
        return focal_px[:, None] * interaction_matrix(self.camera.rays(features), depth)

    def _near_goal(self, wanted: Array, seen: Observation, metric: Array) -> Array:
        """As for every law, but slowly while the camera's mounting is in doubt."""
        velocity = super()._near_goal(wanted, seen, metric)
        mounting = self._mounting
        if mounting is None:
            return velocity
        mounting.watch(Picture(seen.time, seen.features, self._leash.pictured), self._strays.noise_px, self.latency)
        if mounting.is_wrong:
            raise Halt("diverging", _MOUNTED_OTHERWISE)
        if mounting.stands_still:
            self._trend.forget()
        return mounting.slowed(velocity)

    def _jacobian(self, seen: Observation) -> Array:
        return self._compound(self._px_per_twist, seen)

    def _solve(self, per_twist: Array, wanted: Array, seen: Observation) -> Array:
        """gain (L J)^+ wanted, where L is `per_twist`, J the arm's Jacobian and L J the compound Jacobian."""
        return self.task.gain * least_squares(self._compound(per_twist, seen), wanted)

    def _compound(self, per_twist: Array, seen: Observation) -> Array:
        if self.task.cell is None or seen.joints is None:
            return per_twist
        if seen.eye_jacobian is None:
            seen.eye_jacobian = body_jacobian(self.task.cell.eye, seen.joints)
        return per_twist @ seen.eye_jacobian
