"""Controllers that know how far the joints are from the goal for a feature error."""

from collections.abc import Callable

from armsight.servo.controller import Controller, Observation
from armsight.servo.task import Task
from armsight.values import Array


class Learned(Controller):
    """q' = gain f(s* - s), where f gives joint increments: a trained network, or a constant pseudo-inverse."""

    def __init__(self, task: Task, increments: Callable[[Array], Array]) -> None:
        super().__init__(task)
        self._increments = increments

    def _velocity(self, seen: Observation) -> Array:
        return self.task.gain * self._increments((self.task.goal_px - seen.features).ravel())
