"""The supervisor of two cameras: the fixed one guides until the one in the hand can servo."""

import numpy as np

from armsight.geometry.cell import Cell
from armsight.geometry.transforms import invert
from armsight.servo.controller import Halt, Observation
from armsight.servo.controllers.ibvs import Ibvs
from armsight.servo.features import FARTHEST_PX
from armsight.servo.guards.strays import LONGEST_STRAY_S
from armsight.servo.motion import pose_error
from armsight.servo.task import Task
from armsight.values import Array

CONDITION_MARGIN = 2.0
WORST_MISS_PX = 8.0
"""Corners that miss the target's shape by more than this in the fixed camera are not believed."""


class Supervisor(Ibvs):
    """Guides the hand camera straight towards its goal pose, as the fixed camera locates the target.

    It switches to IBVS when the hand camera sees every feature and the interaction matrix's condition number is
    under `CONDITION_MARGIN` times that at the goal, and back when a feature is lost. Needs the task's cell.
    """

    needs_features = False

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._cell: Cell = task.need("cell")
        self._target_from_goal = invert(task.goal_pose)
        self._threshold = CONDITION_MARGIN * np.linalg.cond(self.goal_matrix)
        self._base_from_target = self._cell.base_from_target
        self._located_at = -np.inf
        self.mode = "guiding"

    def _velocity(self, seen: Observation) -> Array:
        if not seen.size:
            self.mode = "guiding"
        elif self.mode == "guiding" and np.linalg.cond(self.matrix(seen)) < self._threshold:
            self.mode = "servoing"
        return super()._velocity(seen) if self.mode == "servoing" else self._guide(seen)

    def _guide(self, seen: Observation) -> Array:
        pixels = np.empty(0) if seen.fixed_features is None else np.asarray(seen.fixed_features, float)
        if pixels.shape != (len(self._cell.corners), 2) or not (np.abs(pixels) < FARTHEST_PX).all():
            raise Halt("features lost", "The hand camera cannot servo yet, and the fixed camera's corners are missing.")
        base_from_target, miss_px = self._cell.locate(pixels)
        if miss_px < WORST_MISS_PX:
            self._base_from_target = base_from_target
            self._located_at = seen.time
        elif seen.time - self._located_at > LONGEST_STRAY_S:  # Until then it is a stray, and the last placement holds.
            raise Halt("features lost", f"The fixed camera's corners miss the target's shape by {miss_px:.0f} px.")
        assert seen.joints is not None
        camera_from_base = invert(self._cell.eye.tool_pose(seen.joints))
        camera_from_goal = camera_from_base @ self._base_from_target @ self._target_from_goal
        return self._solve(np.eye(6), pose_error(camera_from_goal), seen)
