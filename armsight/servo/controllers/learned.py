"""Controllers that know how far the joints are from the goal for a feature error."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from armsight.servo.controller import Controller, Observation
from armsight.servo.features import interaction_matrix
from armsight.servo.task import Task
from armsight.values import Array

_NOMINAL_FOCAL = 4
"""The focal length that is assumed for the unknown lens, in units of the goal's half width."""
_RANK_TOLERANCE = 1e-4
"""A slope under this share of the steepest is taken to be zero."""


class LearnedLaw(Controller):
    """Servoing by a learned map: q' = gain f(s* - s), where f turns feature errors into joint increments.

    The map is a trained network, or a constant pseudo-inverse.
    """

    def __init__(self, task: Task, increments: Callable[[Array], Array]) -> None:
        super().__init__(task)
        self._increments = increments

    def _jacobian(self, seen: Observation) -> Array:
        return self._at_goal

    @cached_property
    def _at_goal(self) -> Array:
        """The inverse of f's slope at zero, over the ways in which a camera's move can shift the features.

        Those ways hardly depend on the lens or the depth, so any will do.
        """
        offsets = self.task.goal_px - self.task.goal_px.mean(axis=0)
        rays = offsets / (_NOMINAL_FOCAL * np.abs(offsets).max())
        shifts = np.linalg.qr(interaction_matrix(rays, 1.0)).Q
        slopes = [self._increments(shift) - self._increments(-shift) for shift in shifts.T]
        return shifts @ np.linalg.pinv(np.transpose(slopes) / 2, rcond=_RANK_TOLERANCE)

    def _velocity(self, seen: Observation) -> Array:
        return self.task.gain * self._increments((self.task.goal_px - seen.features).ravel())
