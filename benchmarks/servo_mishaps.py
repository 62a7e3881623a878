"""Simulate calibrated IBVS and PBVS with a target that moves, with backlash, and with an undeclared fixed camera.

The fixed camera is not declared. Its user applies the velocity to the held target: in the target's axes, in the
camera's, or in random ones.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from armsight.geometry.cell import goal_joints
from armsight.geometry.transforms import invert, transform
from armsight.servo.catalogue import make_controller
from armsight.servo.motion import body_jacobian
from armsight.servo.task import DEFAULT_TWIST_LIMITS, Task
from armsight.servo.trials import near_starts
from armsight.simulation.cells import block_cell, square_cell
from armsight.simulation.simulator import Simulator

LAWS = ("ibvs", "pbvs")
TARGET_SPEED = 0.02
CAUGHT_UP_S = 4.5
FOLLOWED_S = 12.0
PATIENCE_S = 25.0


def following_px(name, cell):
    """The worst error, once the arm has caught up with a target that moves."""
    robot = Simulator(cell, goal_joints(cell))
    controller = make_controller(name, Task.in_cell(replace(cell, latency=0.0)))
    worst = 0.0
    while robot.time < FOLLOWED_S:
        robot.base_from_target = robot.base_from_target @ transform(translation=(0, TARGET_SPEED * cell.period, 0))
        robot.move(controller.step(robot.features(), robot.time, robot.joints).velocity)
        if robot.time > CAUGHT_UP_S:
            worst = np.maximum(worst, np.linalg.norm(robot.true_features - cell.goal_px, axis=1).mean())
    return worst


def seconds_with_backlash(name, cell, start, play):
    """When the run converges, or infinity."""
    robot = start.simulator(cell)
    controller = make_controller(name, Task.in_cell(cell))
    motors = robot.joints
    while robot.time < PATIENCE_S:
        command = controller.step(robot.features(), robot.time, motors)
        if command.state == "converged":
            return robot.time
        motors = motors + cell.period * command.velocity
        robot.move((robot.joints.clip(motors - play / 2, motors + play / 2) - robot.joints) / cell.period)
    return np.inf


def undeclared_mm(name, cell):
    """Yield, for each run, how far the tool went, and how much further from its goal it then was."""
    goal = goal_joints(cell)
    camera_from_tool = cell.fixed_camera.pose @ cell.arm.tool_pose(goal)
    held = invert(camera_from_tool) @ transform((np.radians(150), 0, 0), (0, 0, camera_from_tool[2, 3]))
    carrier = replace(cell.arm, link_from_tool=cell.arm.link_from_tool @ held)
    goal_px = Simulator(cell, goal, tool_from_target=held).true_features
    lens = replace(cell.fixed_camera, camera_from_base=None)
    task = Task(goal_px, np.array(DEFAULT_TWIST_LIMITS), camera=lens, target_points=cell.corners)
    for start in near_starts(cell, 10, 0, held):
        optical = (cell.fixed_camera.pose @ carrier.tool_pose(start.joints))[:3, :3].T
        for axes in (np.eye(3), optical, Rotation.random(random_state=start.seed).as_matrix()):
            robot = start.simulator(cell, held)
            controller = make_controller(name, task)
            while robot.time < PATIENCE_S:
                command = controller.step(robot.features(), robot.time)
                if command.state != "running":
                    break
                twist = np.kron(np.eye(2), axes) @ command.velocity
                robot.move(np.linalg.solve(body_jacobian(carrier, robot.joints), twist))
            first, last, aim = 1000 * cell.arm.tool_pose(np.array([start.joints, robot.joints, goal]))[:, :3, 3]
            yield np.linalg.norm(last - first), np.linalg.norm(last - aim) - np.linalg.norm(first - aim)


def main():
    """Print a line for each case."""
    cell = block_cell()
    for latency in (0.1, 0.2):
        worst = np.max([following_px(name, replace(cell, latency=latency)) for name in LAWS])
        print(f"A target at {1000 * TARGET_SPEED:g} mm/s, {1000 * latency:g} ms late: followed within {worst:.1f} px")
    for degrees in (1, 2):
        starts = near_starts(cell, 8, 1)
        seconds = [seconds_with_backlash(name, cell, start, np.radians(degrees)) for name in LAWS for start in starts]
        print(
            f"Backlash of {degrees} degrees: {np.isfinite(seconds).sum()} of {len(seconds)} converge within "
            f"{PATIENCE_S:g} s, after a median of {np.median(seconds):.1f} s"
        )
    ways, setbacks = np.transpose(
        [run for name in LAWS for run in undeclared_mm(name, replace(square_cell(), latency=0.1))]
    )
    for what, values in (("goes", ways), ("ends further from its goal by", setbacks)):
        median, most, worst = np.quantile(values, [0.5, 0.9, 1])
        print(
            f"An undeclared fixed camera: the tool {what} {median:.0f} mm (nine tenths {most:.0f}, worst {worst:.0f})"
        )


if __name__ == "__main__":
    main()
