"""The calibrated laws for a camera that stands still and watches a target that the hand carries."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply, invert, rotation_vector
from armsight.servo.controller import LEVER_M, Controller, Halt, Observation
from armsight.servo.features import target_pose
from armsight.servo.guards.trend import Trend
from armsight.servo.motion import least_squares
from armsight.servo.task import Task
from armsight.values import Array

DAMPING = 1e-3
"""A small target that faces the camera hardly shows its tilt, and the law must not chase the noise in that."""


class FixedCameraLaw(Controller):
    """The base of these laws. They move the task's arm or, with none, give the target's velocity in its own frame.

    They need the task's camera and its target's points. Where the target sits on the hand need not be known, since
    each picture shows where the target is.
    """

    follows = True

    def __init__(self, task: Task) -> None:
        if task.moved_arm is None and len(task.max_speeds) != 6:
            raise ArmsightError(f"There are {len(task.max_speeds)} speed limits. Give 6.")
        super().__init__(task, moves_camera=task.moved_arm is None)
        self.camera: Camera = task.need("camera")
        self.needs_joints = task.moved_arm is not None
        self._points = np.asarray(task.need("target_points"), float)
        self._base_from_camera = invert(self.camera.pose) if self.needs_joints else np.eye(4)
        self._camera_from_target = task.goal_pose
        self._twists: Array = np.zeros((6, len(task.max_speeds)))
        """The velocity of the target's origin and its turn, in the camera's axes, for each unit of the command."""

    def move_goal(self, goal_px: ArrayLike) -> None:
        """Give the features a new goal from the next step on, such as the place of something that the hand follows.

        Raises:
            ArmsightError: The goal has another number of points, or they lie on one line.
        """
        self.task = replace(self.task, goal_px=np.asarray(goal_px, float))
        self._arrival.goal_px = self.task.goal_px

    def _locate(self, seen: Observation) -> None:
        """Find the target's pose, and how the command moves it."""
        pose = target_pose(self.camera, self._points, seen.features)
        if pose is None:
            raise Halt("features lost", "No pose of the target gives these features.")
        self._camera_from_target = pose
        arm = self.task.moved_arm
        if arm is None or seen.joints is None:
            self._twists = np.kron(np.eye(2), pose[:3, :3])
            return
        linear, angular = arm.tool_jacobian(seen.joints).reshape(2, 3, -1)
        lever = apply(self._base_from_camera, pose[:3, 3]) - arm.tool_pose(seen.joints)[:3, 3]
        twists = np.array([linear + np.cross(angular, lever, axis=0), angular])
        self._twists = (self.camera.pose[:3, :3] @ twists).reshape(6, -1)

    def _jacobian(self, seen: Observation) -> Array:
        levers = self._points @ self._camera_from_target[:3, :3].T
        velocities = self._twists[:3] + np.cross(self._twists[None, 3:], levers[:, :, None], axis=1)
        projections = self.camera.projection_jacobians(levers + self._camera_from_target[:3, 3])
        return (projections @ velocities).reshape(2 * len(levers), -1)


class FixedIbvs(FixedCameraLaw):
    """Image-based servoing: -gain (L J)^+ e, where L takes the target's velocity to that of its features."""

    def _velocity(self, seen: Observation) -> Array:
        self._locate(seen)
        error = (self.task.goal_px - seen.features).ravel()
        return self.task.gain * least_squares(self._jacobian(seen), error, DAMPING)


class FixedPbvs(FixedCameraLaw):
    """Position-based servoing: the target's origin goes straight to its goal, and the target turns about it."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._error = np.zeros(6)
        self._pose_trend = Trend()

    def _velocity(self, seen: Observation) -> Array:
        self._locate(seen)
        pose = self._camera_from_target
        goal = self.task.goal_pose
        turn = rotation_vector(goal[:3, :3] @ pose[:3, :3].T)
        levers = np.repeat([1.0, LEVER_M], 3)
        self._error = levers * np.concatenate([goal[:3, 3] - pose[:3, 3], turn])
        return self.task.gain * least_squares(levers[:, None] * self._twists, self._error, DAMPING)

    def _runs_away(self, seen: Observation) -> bool:
        """The pose error must grow too: the image error alone may rightly do so on the way."""
        pose_error_px = self.camera.fx * float(np.linalg.norm(self._error)) / self._camera_from_target[2, 3]
        pose_runs_away = self._pose_trend.runs_away(seen.time, self._path, pose_error_px, self._strays.noise_px)
        return super()._runs_away(seen) and pose_runs_away
