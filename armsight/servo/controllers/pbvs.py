"""Position-based visual servoing."""

import math

import numpy as np

from armsight.geometry.transforms import invert
from armsight.servo.controller import LEVER_M, Halt, Observation
from armsight.servo.controllers.calibrated import Calibrated
from armsight.servo.features import target_pose
from armsight.servo.guards.trend import Trend
from armsight.servo.motion import pose_error
from armsight.servo.pursuit import FARTHEST_M
from armsight.servo.task import Task
from armsight.values import Array

TURN_WEIGHT = 0.2
"""In the test for divergence, a turn counts as it would move a feature this many focal lengths from the centre."""
STRETCH_M = 0.06
LEAST_APPROACH = 0.3
"""In each stretch of its way, a camera that is far from its goal must come nearer by this share of the stretch."""


class Pbvs(Calibrated):
    """Position-based visual servoing: v = gain (t, theta u), which is the goal's pose in the camera's frame.

    The camera goes straight, so the features may leave the picture. The law needs the task's camera and its target's
    points.
    """

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._target_from_goal = invert(task.goal_pose)
        distance = np.linalg.norm(task.goal_pose[:3, 3])
        self._px_per_unit = self.camera.fx * np.repeat([1 / distance, TURN_WEIGHT], 3)
        self._error = np.zeros(6)
        self._pose_trend = Trend()
        self._stretch_start: tuple[float, float] | None = None

    def _velocity(self, seen: Observation) -> Array:
        camera_from_target = target_pose(self.camera, self.task.need("target_points"), seen.features)
        if camera_from_target is None:
            raise Halt("features lost", "No pose of the target gives these features.")
        self._error = pose_error(camera_from_target @ self._target_from_goal)
        return self._solve(np.eye(6), self._error, seen)

    def _runs_away(self, seen: Observation) -> bool:
        """The pose error must grow too: the image error alone may rightly do so on the way."""
        pose_error_px = float(np.linalg.norm(self._error * self._px_per_unit))
        pose_runs_away = self._pose_trend.runs_away(seen.time, self._path, pose_error_px, self._strays.noise_px)
        return (super()._runs_away(seen) and pose_runs_away) or self._goes_astray()

    def _goes_astray(self) -> bool:
        """Whether the camera travels and comes no nearer, as when it is not the camera that the commands move.

        In a cell the camera's mounting is known. Near the goal, a target that moves looks the same.
        """
        if self.task.cell is not None:
            return False
        distance = math.hypot(np.linalg.norm(self._error[:3]), LEVER_M * np.linalg.norm(self._error[3:]))
        self._stretch_start = self._stretch_start or (self._path, distance)
        path, earlier = self._stretch_start
        if self._path - path < STRETCH_M:
            return False
        self._stretch_start = (self._path, distance)
        return distance > max(FARTHEST_M, earlier - LEAST_APPROACH * STRETCH_M)
