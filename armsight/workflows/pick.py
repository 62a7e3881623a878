"""The whole pick, in the simulated cell and from its pictures alone: find, approach, servo, grasp and lift."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from armsight.errors import ChoiceError
from armsight.geometry.ik import solve_ik
from armsight.geometry.transforms import invert, rotation_vector, transform
from armsight.servo.catalogue import make_controller
from armsight.servo.handoff.predictor import train_handoff
from armsight.servo.handoff.samples import random_start
from armsight.servo.reach.planner import NoPlan
from armsight.servo.reach.workspaces import cell_workspace
from armsight.servo.targets.finder import NotFound, Sighting, TargetFinder
from armsight.servo.targets.placement import place_by_depth
from armsight.servo.task import Task
from armsight.simulation import gripper
from armsight.simulation.cell_pictures import CellPictures
from armsight.simulation.cells import block_cell
from armsight.simulation.pick_world import Offset, PickWorld
from armsight.simulation.prints import random_print
from armsight.values import Array, Progress, no_progress

APPROACHES = ("handoff", "reach")
TOLERANCE_PX = 0.25
"""The servo must settle this closely, since the grasp that follows is blind."""
SERVO_LIMIT_S = 40.0
LOST_LIMIT_S = 1.0
"""The pick stops when the servo has been out of control for this long."""
LIFT = 0.1
"""How far the block is lifted, in metres. Half of that counts as a success."""
ASIDE = np.radians(60)
"""How far the base swings when the arm may be hiding the block."""


class Note(NamedTuple):
    """What the picker was doing from one period on, and the last that it had seen in each camera."""

    stage: str
    fixed: Sighting | None = None
    hand: Sighting | None = None


@dataclass
class Pick:
    """One attempt to pick the block.

    Attributes:
        world: The simulated cell, with the truth that the picker never reads.
        notes: What the picker was doing, by the control period in which that began.
        failure: Why the picker gave up, if it did.
        servo_s: How long the servo ran.
        settled: How far the tool truly was from its goal when the servo had converged.
    """

    world: PickWorld
    notes: dict[int, Note] = field(default_factory=dict)
    failure: str = ""
    servo_s: float = 0.0
    settled: Offset | None = None

    @property
    def succeeded(self) -> bool:
        """Whether the block was lifted, with no collision."""
        return not self.failure and not self.world.collided and self.world.lifted > LIFT / 2

    def report(self) -> dict[str, Any]:
        """Sum the attempt up, ready for JSON."""
        return {
            "succeeded": self.succeeded,
            "failure": self.failure or ("the gripper collided" if self.world.collided else ""),
            "settled_mm": self.settled and round(1000 * self.settled.distance, 3),
            "settled_deg": self.settled and round(math.degrees(self.settled.angle), 3),
            "lifted_mm": round(1000 * self.world.lifted, 1),
            "servo_s": round(self.servo_s, 2),
            "duration_s": round(self.world.time, 2),
        }

    def note(self, stage: str, fixed: Sighting | None = None, hand: Sighting | None = None) -> None:
        """Note the current stage, with what each camera sees."""
        self.notes[len(self.world.moments) - 1] = Note(stage, fixed, hand)


class _Stop(Exception):
    """The pick cannot go on, and the arm stays where it is."""


class Picker:
    """Picks a block in the built-in simulated cell. Making one trains its approach, which takes some seconds.

    Args:
        approach: `handoff` for the predicted hand-off, or `reach` for the learned reach.
        controller: The name of the servo's controller, such as `ibvs`.
        label: The RGB picture on the block's top. By default it is a random print.
        progress: Is told how far the training is.
    """

    def __init__(
        self,
        approach: str = "handoff",
        controller: str = "ibvs",
        *,
        label: Array | None = None,
        progress: Progress = no_progress,
    ) -> None:
        if approach not in APPROACHES:
            message = f"There is no approach named {approach!r}. Choose one of: {', '.join(APPROACHES)}."
            raise ChoiceError(message, "approach", APPROACHES)
        self.cell = block_cell()
        self._controller = controller
        self._task = Task.in_cell(self.cell, tolerance_px=TOLERANCE_PX)
        make_controller(controller, self._task)  # Refuses a wrong name before any learning.
        self._label = random_print() if label is None else label
        self._finder = TargetFinder(self._label)
        if approach == "handoff":
            self._handoff = train_handoff(self.cell, progress=progress)
            self._approach = self._hand_off
        else:
            from armsight.servo.reach.practice import learned_planner

            self._planner = learned_planner(cell_workspace(self.cell), progress=progress)
            self._approach = self._reach

    def random_world(self, seed: int) -> PickWorld:
        """Put the block anywhere in the cell, and the arm where its hand camera does not see the block."""
        random = np.random.default_rng(seed)
        placement = self.cell.random_placement(random)
        start = random_start(self.cell, random)
        while np.isfinite(self.cell.hand_view(start, placement)).any():
            start = random_start(self.cell, random)
        return PickWorld(self.cell, CellPictures(self.cell, self._label, seed), start, placement)

    def pick(self, world: PickWorld) -> Pick:
        """Find the block, approach it, servo, grasp and lift. A failure is told in the result."""
        pick = Pick(world)
        try:
            self._approach(pick, self._find(pick))
            self._servo(pick)
            pick.settled = world.offset_from_goal()
            self._grasp(pick)
        except _Stop as stop:
            pick.failure = str(stop)
            pick.note("stopped")
        return pick

    def _find(self, pick: Pick) -> Sighting:
        """Look and, if need be, swing the arm aside and look again."""
        world = pick.world
        reason = ""
        for swing in (None, ASIDE, -ASIDE):
            pick.note("finding")
            if swing is not None:
                side = np.copysign(1, world.path[0][0])
                world.move_to(np.r_[side * swing, world.joints[1:]])
            seen = self._finder.find(world.pictures.fixed(world.filmed), self.cell.fixed_camera)
            if isinstance(seen, Sighting):
                return seen
            reason = seen.reason
        raise _Stop(f"the fixed camera does not find the block: {reason}")

    def _hand_off(self, pick: Pick, seen: Sighting) -> None:
        handoff = self._handoff.predict(seen.corners_px, self.cell.arm.tool_pose(pick.world.joints))
        if handoff.joints is None:
            raise _Stop(f"the hand-off is refused: {handoff.refusal}")
        pick.note("handing off", fixed=seen)
        pick.world.move_to(handoff.joints)

    def _reach(self, pick: Pick, seen: Sighting) -> None:
        """Move the tool over the block by the learned policy, and then turn the camera with the last joint."""
        cell = self.cell
        world = pick.world
        placed = place_by_depth(seen, cell.fixed_camera, world.pictures.fixed_depth(world.filmed))
        if isinstance(placed, NotFound):
            raise _Stop(f"the block has no position: {placed.reason}")
        base_from_block = invert(cell.fixed_camera.pose) @ placed.camera_from_target
        upright = transform((0, 0, rotation_vector(base_from_block)[2]), base_from_block[:3, 3])
        above = cell.tool_above(upright, float(np.mean(cell.proximities)))
        plan = self._planner.plan(above[:3, 3], world.joints)
        if isinstance(plan, NoPlan):
            raise _Stop(f"there is no plan: {plan.reason}")
        pick.note("reaching", fixed=seen)
        for waypoint in plan.waypoints[1:]:
            world.move_to(waypoint)
        roll = rotation_vector(invert(cell.arm.tool_pose(world.joints)) @ above)[2]
        world.move_to(np.r_[world.joints[:-1], world.joints[-1] + roll])

    def _servo(self, pick: Pick) -> None:
        world = pick.world
        controller = make_controller(self._controller, self._task)
        seen: Sighting | NotFound | None = None
        began = world.time
        in_control = world.time
        while True:
            seen = self._finder.find(world.pictures.hand(world.filmed), self.cell.hand_camera, last=seen)
            sighting = seen if isinstance(seen, Sighting) else None
            command = controller.step(sighting.corners_px if sighting else None, world.time, world.joints)
            pick.note("servoing", hand=sighting)
            if command.state == "converged":
                return
            if command.state == "running":
                in_control = world.time
            elif world.time - in_control > LOST_LIMIT_S:
                raise _Stop(f"the servo stopped: {seen.reason if isinstance(seen, NotFound) else command.reason}")
            world.move(command.velocity)
            pick.servo_s = world.time - began
            if pick.servo_s > SERVO_LIMIT_S:
                raise _Stop(f"the servo has not settled in {SERVO_LIMIT_S:.0f} s")

    def _grasp(self, pick: Pick) -> None:
        """Grasp and lift without looking. At the servo's goal, the block's place from the tool is known."""
        cell = self.cell
        world = pick.world
        block_from_goal = cell.tool_above(np.eye(4), cell.goal_depth)
        base_from_block = cell.arm.tool_pose(world.joints) @ invert(block_from_goal)

        def go_over(height: float) -> None:
            block_from_tool = block_from_goal.copy()
            block_from_tool[:3, 3] = 0, 0, gripper.LENGTH + height
            joints = solve_ik(cell.arm, base_from_block @ block_from_tool, world.joints)
            if joints is None:
                raise _Stop("the grasp is out of the arm's reach")
            world.move_to(joints)

        pick.note("grasping")
        go_over(gripper.PAD)
        go_over(-gripper.PAD)
        world.close_gripper()
        if not world.opening:
            raise _Stop("the gripper closed on nothing")
        pick.note("lifting")
        go_over(LIFT - gripper.PAD)
