"""What the laws that know the camera share: they move a cell's joints or, with no cell, the camera itself."""

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.servo.controller import Controller, Observation
from armsight.servo.motion import body_jacobian, least_squares
from armsight.servo.task import Task
from armsight.values import Array


class Calibrated(Controller):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.camera: Camera = task.need("camera")
        self.needs_joints = task.cell is not None
        count = 6 if task.cell is None else len(task.cell.arm.joints)
        if len(task.max_speeds) != count:
            raise ArmsightError(f"There are {len(task.max_speeds)} speed limits. Give {count}.")
        if task.cell is not None:
            body_jacobian(task.cell.eye, task.cell.home)  # Compiles now, and not in the control loop.

    def _solve(self, per_twist: Array, wanted: Array, seen: Observation) -> Array:
        """gain (L J)^+ wanted, where L is `per_twist`, J the arm's Jacobian and L J the compound Jacobian."""
        if self.task.cell is not None and seen.joints is not None:
            per_twist = per_twist @ body_jacobian(self.task.cell.eye, seen.joints)
        return self.task.gain * least_squares(per_twist, wanted)
