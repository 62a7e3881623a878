"""Image-based visual servoing."""

from armsight.geometry.transforms import apply
from armsight.servo.controller import Observation
from armsight.servo.controllers.calibrated import Calibrated
from armsight.servo.features import interaction_matrix
from armsight.servo.task import Task
from armsight.values import Array


class Ibvs(Calibrated):
    """v = -gain L^+ (s - s*). The depth in L is the goal's, divided by the features' size as a share of the goal's.

    Needs the task's camera, and its depth or its target's points.
    """

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        if task.depth is None and task.target_points is not None:
            self._depth = float(apply(task.goal_pose, task.target_points)[:, 2].mean())
        else:
            self._depth = float(task.need("depth"))
        self._goal = self.camera.rays(task.goal_px)
        self.goal_matrix = interaction_matrix(self._goal, self._depth)

    def matrix(self, seen: Observation) -> Array:
        return interaction_matrix(self.camera.rays(seen.features), self._depth / seen.size)

    def _velocity(self, seen: Observation) -> Array:
        rays = self.camera.rays(seen.features)
        matrix = interaction_matrix(rays, self._depth / seen.size)
        return self._solve(matrix, (self._goal - rays)[:, :2].ravel(), seen)
