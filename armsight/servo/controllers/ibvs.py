"""Image-based visual servoing."""

import numpy as np

from armsight.servo.controller import Observation
from armsight.servo.controllers.calibrated import Calibrated
from armsight.servo.features import interaction_matrix
from armsight.servo.task import Task
from armsight.values import Array


class Ibvs(Calibrated):
    """Image-based visual servoing: v = -gain L^+ (s - s*), for the features s and their interaction matrix L.

    The depth in L is the goal's, divided by the features' size as a share of the goal's. The law needs the task's
    camera, and its depth or its target's points.
    """

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        camera = self.camera
        self._is_pinhole = camera.is_pinhole
        self._centre_px = np.array([camera.cx, camera.cy])
        self._focal_px = np.array([camera.fx, camera.fy])
        self._goal = self._normalised(task.goal_px)
        self.goal_matrix = interaction_matrix(self._goal, self.goal_depth)

    def matrix(self, seen: Observation) -> Array:
        """Compute the interaction matrix at the features that are seen."""
        return interaction_matrix(self._normalised(seen.features), self.goal_depth / seen.size)

    def _velocity(self, seen: Observation) -> Array:
        points = self._normalised(seen.features)
        matrix = interaction_matrix(points, self.goal_depth / seen.size)
        return self._solve(matrix, (self._goal - points).ravel(), seen)

    def _normalised(self, pixels: Array) -> Array:
        if self._is_pinhole:
            return (pixels - self._centre_px) / self._focal_px  # As `rays` gives, in a fraction of the time.
        return self.camera.rays(pixels)[:, :2].copy()
