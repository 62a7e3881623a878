"""Calibrated servoing with a camera that stands still, and of targets that move. Errors are the simulation's own."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from armsight.errors import ArmsightError
from armsight.geometry.cell import goal_joints
from armsight.geometry.transforms import invert, transform
from armsight.servo.catalogue import make_controller
from armsight.servo.loop import close_loop
from armsight.servo.motion import body_jacobian
from armsight.servo.task import DEFAULT_TWIST_LIMITS, Task
from armsight.servo.trials import near_starts
from armsight.simulation.cells import block_cell, square_cell
from armsight.simulation.simulator import Simulator

CELL = replace(square_cell(), latency=0.1)
GOAL = goal_joints(CELL)
CAMERA_FROM_TOOL = CELL.fixed_camera.pose @ CELL.arm.tool_pose(GOAL)
HELD = invert(CAMERA_FROM_TOOL) @ transform((np.radians(150), 0, 0), (0, 0, CAMERA_FROM_TOOL[2, 3]))
GOAL_PX = Simulator(CELL, GOAL, tool_from_target=HELD).true_features
STATION = SimpleNamespace(scene=SimpleNamespace(arm=CELL.arm, cameras={"": CELL.fixed_camera}))
STARTS = near_starts(CELL, 3, 0, HELD)
LAWS = ["ibvs", "pbvs"]


def tool_miss_mm(robot, joints):
    return 1000 * np.linalg.norm(CELL.arm.tool_pose(robot.joints)[:3, 3] - CELL.arm.tool_pose(joints)[:3, 3])


def move_target(robot, twist):
    """Turn the target's velocity in its own frame into the joints'."""
    carrier = replace(CELL.arm, link_from_tool=CELL.arm.link_from_tool @ HELD)
    robot.move(np.linalg.solve(body_jacobian(carrier, robot.joints), twist))


@pytest.mark.parametrize("name", LAWS)
def test_a_stations_camera_brings_the_held_target_to_its_goal(name):
    for start in STARTS:
        robot = start.simulator(CELL, HELD)
        run = close_loop(make_controller(name, Task.at_station(STATION, GOAL_PX, CELL.corners)), robot)
        assert run.commands[-1].state == "converged"
        assert tool_miss_mm(robot, GOAL) < 4


@pytest.mark.parametrize("name", LAWS)
def test_with_no_arm_the_velocity_is_the_targets_and_a_wrong_focal_length_does_no_harm(name):
    lens = CELL.fixed_camera
    camera = replace(lens, fx=1.1 * lens.fx, fy=1.1 * lens.fy, camera_from_base=None)
    task = Task(GOAL_PX, np.array(DEFAULT_TWIST_LIMITS), camera=camera, target_points=CELL.corners, fixed_camera=True)
    controller = make_controller(name, task)
    robot = STARTS[0].simulator(CELL, HELD)
    for _ in range(140):
        command = controller.step(robot.features(), robot.time)
        move_target(robot, command.velocity)
    assert command.state == "converged"
    assert tool_miss_mm(robot, GOAL) < 4


@pytest.mark.parametrize("name", LAWS)
def test_a_frozen_fixed_camera_stops_the_arm_within_50_mm(name):
    controller = make_controller(name, Task.at_station(STATION, GOAL_PX, CELL.corners))
    robot = STARTS[0].simulator(CELL, HELD)
    picture = robot.features()
    for _ in range(100):
        command = controller.step(picture, robot.time, robot.joints)
        robot.move(command.velocity)
    assert command.state == "stalled"
    assert tool_miss_mm(robot, robot.path[0]) < 50


@pytest.mark.parametrize("name", LAWS)
def test_a_fixed_camera_that_is_taken_for_one_on_the_hand_is_stopped_soon(name):
    camera = replace(CELL.fixed_camera, camera_from_base=None)
    task = Task(GOAL_PX, np.array(DEFAULT_TWIST_LIMITS), camera=camera, target_points=CELL.corners)
    ways_mm = []
    for start in STARTS:
        controller = make_controller(name, task)
        robot = start.simulator(CELL, HELD)
        for _ in range(100):
            command = controller.step(robot.features(), robot.time)
            move_target(robot, command.velocity)
        assert command.state == "diverging"
        assert "fixed_camera" in command.reason
        ways_mm.append(tool_miss_mm(robot, start.joints))
    assert np.median(ways_mm) < 35
    assert max(ways_mm) < 50


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize(("play_deg", "turn_deg", "step_m"), [(2, 0, 0), (0, 40, 0), (0, 0, 0.003)])
def test_backlash_a_turned_camera_and_a_fast_target_are_not_taken_for_a_fixed_camera(name, play_deg, turn_deg, step_m):
    task = Task(CELL.goal_px, np.array(DEFAULT_TWIST_LIMITS), camera=CELL.hand_camera, target_points=CELL.corners)
    turn = np.kron(np.eye(2), transform((0, 0, np.radians(turn_deg)))[:3, :3])
    half_play = np.radians(play_deg) / 2
    for start in near_starts(CELL, 4, seed=0):
        controller = make_controller(name, task)
        robot = start.simulator(CELL)
        motors = robot.joints
        for _ in range(40):
            robot.base_from_target = robot.base_from_target @ transform(translation=(0, step_m, 0))
            command = controller.step(robot.features(), robot.time)
            motors = motors + CELL.period * np.linalg.solve(body_jacobian(CELL.eye, motors), turn @ command.velocity)
            robot.move((robot.joints.clip(motors - half_play, motors + half_play) - robot.joints) / CELL.period)
        assert command.state != "diverging"
        assert tool_miss_mm(robot, start.joints) > 20


@pytest.mark.parametrize("name", LAWS)
def test_a_goal_that_moves_at_20_mm_a_second_is_followed_within_5_px(name):
    controller = make_controller(name, Task.at_station(STATION, GOAL_PX, CELL.corners))
    robot = Simulator(CELL, GOAL, tool_from_target=HELD)
    base_from_target = CELL.arm.tool_pose(GOAL) @ HELD
    errors_px = []
    for step in range(160):
        goal_px = CELL.fixed_view(transform(translation=(0, 0.001 * step, 0)) @ base_from_target)
        errors_px.append(np.linalg.norm(robot.true_features - goal_px, axis=1).mean())
        controller.move_goal(goal_px)
        robot.move(controller.step(robot.features(), robot.time, robot.joints).velocity)
    assert max(errors_px[70:]) < 5 < max(errors_px)


@pytest.mark.parametrize("name", LAWS)
def test_a_hand_camera_follows_20_mm_a_second_within_5_px_and_converges_when_the_target_stops(name):
    cell = replace(block_cell(), latency=0.1)
    robot = Simulator(cell, goal_joints(cell))
    controller = make_controller(name, Task.in_cell(cell))
    errors_px = []
    for step in range(280):
        robot.base_from_target = robot.base_from_target @ transform(translation=(0, 0.001 * (step < 200), 0))
        command = controller.step(robot.features(), robot.time, robot.joints)
        robot.move(command.velocity)
        errors_px.append(np.linalg.norm(robot.true_features - cell.goal_px, axis=1).mean())
    assert max(errors_px[70:200]) < 5
    assert command.state == "converged"


def test_a_target_that_would_soon_leave_the_picture_is_followed():
    cell = replace(block_cell(), latency=0.1)
    robot = Simulator(cell, goal_joints(cell))
    controller = make_controller("ibvs", Task.in_cell(cell))
    for _ in range(80):
        robot.base_from_target = robot.base_from_target @ transform(translation=(0, 0.0025, 0))
        robot.move(controller.step(robot.features(), robot.time, robot.joints).velocity)
    assert np.linalg.norm(robot.true_features - cell.goal_px, axis=1).mean() < 15


def test_a_camera_that_freezes_during_a_pursuit_stops_the_arm_within_50_mm():
    robot = Simulator(CELL, GOAL)
    controller = make_controller("ibvs", Task.in_cell(CELL))
    rng = np.random.default_rng(0)
    for step in range(220):
        robot.base_from_target = robot.base_from_target @ transform(translation=(0, 0.001, 0))
        if step <= 90:
            picture = robot.features()
        command = controller.step(picture + rng.normal(0, 0.3, (4, 2)), robot.time, robot.joints)
        robot.move(command.velocity)
        assert step != 90 or "followed" in command.reason
    assert command.state != "running"
    assert tool_miss_mm(robot, robot.path[90]) < 50


def test_a_fixed_camera_needs_the_targets_points():
    with pytest.raises(ArmsightError, match="target_points"):
        make_controller("ibvs", Task(GOAL_PX, np.ones(6), camera=CELL.fixed_camera, depth=1.0))


def test_a_camera_on_the_hand_with_late_pictures_is_not_stopped_on_a_long_way():
    cell = replace(CELL, latency=0.25)
    task = Task(cell.goal_px, np.array(DEFAULT_TWIST_LIMITS), camera=cell.hand_camera, target_points=cell.corners)
    for start in near_starts(cell, 4, seed=0):
        controller = make_controller("pbvs", task)
        robot = start.simulator(cell)
        for _ in range(160):
            command = controller.step(robot.features(), robot.time)
            robot.move(np.linalg.solve(body_jacobian(cell.eye, robot.joints), 0.8 * command.velocity))
        assert command.state == "converged"
