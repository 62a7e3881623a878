"""A servo stops when it should, and only then. Distances are the simulated tool's own."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from armsight.geometry.cell import goal_joints
from armsight.geometry.transforms import apply, transform
from armsight.servo.catalogue import NAMES, make_controller
from armsight.servo.task import DEFAULT_TWIST_LIMITS, Task
from armsight.servo.trials import far_starts, near_starts
from armsight.simulation.cells import square_cell
from armsight.simulation.simulator import Simulator
from tests.servo.trained import CELL, network

LAWS = ["ibvs", "pbvs", "supervisor", "neural", "uncalibrated"]
ENDS = ("stalled", "unreachable", "diverging")
GOAL = goal_joints(CELL)
NEAR = GOAL + np.array([0.05, -0.04, 0.03, 0.06, -0.05, 0.1])


def make(name, cell=CELL, **settings):
    """The uncalibrated controllers are told nothing of the cell."""
    if name in LAWS[:4]:
        return make_controller(name, Task.in_cell(cell, **settings), network=network() if name == "neural" else None)
    return make_controller(name, Task(cell.goal_px, cell.max_speeds, picture_px=(1280, 960), **settings))


def drive(controller, robot, steps, camera=lambda step, pixels: pixels, play=0.0):
    """The commands, up to one that ends the run. The links follow their motors with `play` between them."""
    motors = robot.joints
    commands = []
    for step in range(steps):
        command = controller.step(camera(step, robot.features()), robot.time, motors, robot.fixed_features())
        commands.append(command)
        if command.state in ENDS:
            break
        motors = (motors + robot.cell.period * command.velocity).clip(robot.cell.arm.lower, robot.cell.arm.upper)
        robot.move((robot.joints.clip(motors - play / 2, motors + play / 2) - robot.joints) / robot.cell.period)
    return commands


def frozen(since, noise_px=0.0, drift_px=0.0):
    """A camera that repeats one picture, and a detector that may still jitter or drift on it."""
    rng = np.random.default_rng(0)
    pictures = []

    def camera(step, pixels):
        pictures.append(pixels)
        if step <= since:
            return pixels
        return pictures[since] + rng.normal(0, noise_px, pixels.shape) + drift_px * (step - since)

    return camera


def farthest_mm(robot, since=0):
    places = np.array([robot.cell.arm.tool_pose(joints)[:3, 3] for joints in robot.path[since:]])
    return 1000 * np.linalg.norm(places - places[0], axis=1).max()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("since", "noise_px", "drift_px"), [(0, 0, 0), (0, 2, 0), (0, 0.3, 0.1), (5, 0.5, 0)])
def test_a_frozen_camera_stops_the_arm_within_50_mm_for_good(name, since, noise_px, drift_px):
    for start in near_starts(CELL, 2, seed=4):
        controller = make(name)
        robot = start.simulator(CELL)
        last = drive(controller, robot, 200, frozen(since, noise_px, drift_px))[-1]
        assert last.state == "stalled" and "frozen" in last.reason
        assert farthest_mm(robot, since) < 50
        later = controller.step(robot.features(), robot.time + 1, robot.joints)
        assert later.state == "stalled" and not later.velocity.any()


def test_a_camera_that_freezes_after_probing_stops_the_arm_within_50_mm():
    cell = square_cell()
    for start in near_starts(cell, 4, seed=0):
        robot = start.simulator(cell)
        commands = drive(make("uncalibrated", cell), robot, 300, frozen(42, 0.5))
        assert commands[42].mode == "servoing" and commands[-1].state == "stalled"
        assert farthest_mm(robot, 42) < 50


@pytest.mark.parametrize("name", ["ibvs", "pbvs"])
def test_a_frozen_camera_that_is_moved_with_no_cell_stops_within_50_mm(name):
    task = Task(CELL.goal_px, np.array(DEFAULT_TWIST_LIMITS), camera=CELL.hand_camera, target_points=CELL.corners)
    controller = make_controller(name, task)
    commands = [controller.step(CELL.goal_px + 150, step / 20) for step in range(100)]
    assert commands[-1].state == "stalled"
    assert 0.01 < sum(np.linalg.norm(command.velocity[:3]) for command in commands) / 20 < 0.05


def test_guiding_by_joints_that_are_stale_stops_within_50_mm():
    robot = far_starts(CELL, 1, seed=0)[0].simulator(CELL)
    supervisor = make("supervisor")
    for _ in range(60):
        command = supervisor.step(None, robot.time, robot.path[0], robot.fixed_features())
        robot.move(command.velocity)
    assert command.state == "stalled" and farthest_mm(robot) < 50


@pytest.mark.parametrize("name", ["ibvs", "uncalibrated"])
@pytest.mark.parametrize("conditions", [{"period": 0.5}, {"latency": 0.25}, {"max_joint_speed": 0.05}, {"noise_px": 0}])
def test_a_slow_or_late_camera_is_not_taken_for_a_frozen_one(name, conditions):
    cell = replace(square_cell(), **conditions)
    robot = near_starts(cell, 1, seed=5)[0].simulator(cell)
    assert drive(make(name, cell), robot, 300)[-1].state == "converged"


def test_a_target_that_is_followed_at_a_steady_distance_is_no_stall():
    robot = Simulator(CELL, GOAL)

    def glide(step, pixels):
        robot.base_from_target = robot.base_from_target @ transform(translation=(0, 0.001, 0))
        return pixels

    assert drive(make("ibvs"), robot, 200, glide)[-1].state == "running"
    assert farthest_mm(robot) > 150


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize(("at", "jump_px"), [(55, 40), (55, 400), (150, 15), (150, 150)])
def test_a_stray_feature_does_not_jerk_the_arm(name, at, jump_px):
    def stray(step, pixels):
        pixels[at % 4] += jump_px * (step == at) * np.array([0.6, 0.8])
        return pixels

    clean = drive(make(name), Simulator(CELL, NEAR), at + 3)[at:]
    spoilt = drive(make(name), Simulator(CELL, NEAR), at + 3, stray)[at:]
    assert "jumped" in spoilt[0].reason
    assert [command.state for command in spoilt] == [command.state for command in clean]
    assert max(np.abs(a.velocity - b.velocity).max() for a, b in zip(clean, spoilt, strict=True)) < 0.05


def test_a_stray_that_stays_away_is_a_lost_feature():
    def stray(step, pixels):
        pixels[2] += 80 * (step >= 100)
        return pixels

    robot = Simulator(CELL, NEAR)
    last = drive(make("ibvs"), robot, 120, stray)[-1]
    assert last.state == "features lost" and "Feature 3" in last.reason and farthest_mm(robot, 100) < 1


def test_a_stray_in_the_fixed_camera_does_not_jerk_the_guided_arm():
    robot = far_starts(CELL, 1, seed=0)[0].simulator(CELL)
    supervisor = make("supervisor")
    before = drive(supervisor, robot, 8)[-1]
    corners = robot.fixed_features()
    corners[0] += 100
    command = supervisor.step(None, robot.time, robot.joints, corners)
    assert (command.state, command.mode) == ("running", "guiding")
    assert np.linalg.norm(command.velocity) > 0.8 * np.linalg.norm(before.velocity) > 0


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize("limit", [None, 0.5])
def test_commands_keep_the_acceleration_limit_from_rest_on(name, limit):
    controller = make(name, max_accelerations=limit and np.full(6, limit))
    commands = drive(controller, Simulator(CELL, NEAR), 250)
    changes = np.diff([np.zeros(6), *(command.velocity for command in commands)], axis=0)
    assert np.abs(changes).max() / CELL.period <= (limit or 4)
    assert commands[-1].state == "converged"


@pytest.mark.parametrize("name", LAWS)
def test_a_goal_beyond_a_joints_limit_is_unreachable_and_the_limit_holds(name):
    limits = np.tile([-np.inf, np.inf], (6, 1))
    limits[0, 0] = GOAL[0] + 0.04
    limits[5, 0] = GOAL[5] + 0.08
    robot = Simulator(CELL, NEAR)
    last = drive(make(name, joint_limits=limits), robot, 600)[-1]
    assert last.state == "unreachable" and "limit" in last.reason and not last.velocity.any()
    assert (np.array(robot.path) >= limits[:, 0]).all()


@pytest.mark.parametrize("name", ["ibvs", "pbvs", "uncalibrated"])
def test_a_goal_that_is_no_view_of_the_target_is_unreachable(name):
    def stretched(step, pixels):
        return pixels + (pixels - pixels.mean(axis=0)) * [0.1, -0.1]

    cell = square_cell()
    last = drive(make(name, cell), Simulator(cell, goal_joints(cell) + 0.03), 600, stretched)[-1]
    assert last.state == "unreachable" and not last.velocity.any()


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize(("noise_px", "play"), [(2.0, 0.0), (0.5, np.radians(1))])
def test_converged_does_not_flicker(name, noise_px, play):
    cell = replace(CELL, noise_px=noise_px)
    robot = Simulator(cell, NEAR)
    states = [command.state for command in drive(make(name, cell), robot, 700, play=play)]
    assert [pair for pair in pairwise(states) if pair[0] != pair[1]] == [("running", "converged")]
    assert np.linalg.norm(robot.true_features - cell.goal_px, axis=1).mean() < 2


@pytest.mark.parametrize("name", ["ibvs", "pbvs"])
def test_2_degrees_of_backlash_are_not_taken_for_a_moving_target(name):
    ends = []
    for start in near_starts(CELL, 8, seed=1)[4:]:
        commands = drive(make(name), start.simulator(CELL), 500, play=np.radians(2))
        assert not any("followed" in command.reason for command in commands)
        ends.append(commands[-1].state)
    assert ends.count("converged") >= 3
    assert not set(ends) & set(ENDS)


def test_converged_ends_when_the_target_moves():
    robot = Simulator(CELL, NEAR)
    controller = make("ibvs")
    assert drive(controller, robot, 100)[-1].state == "converged"
    robot.base_from_target = robot.base_from_target @ transform(translation=(0.003, 0, 0))
    states = [command.state for command in drive(controller, robot, 100)]
    assert states[5] == "running" and states[-1] == "converged"


@pytest.mark.parametrize("name", ["ibvs", "pbvs"])
def test_with_a_wrong_focal_length_a_computed_goal_is_told_of_and_a_shown_one_is_right(name):
    lens = CELL.hand_camera
    believed = replace(CELL, hand_camera=replace(lens, fx=1.1 * lens.fx, fy=1.1 * lens.fy))
    shown = replace(believed, shown_px=lens.project(apply(CELL.goal_pose, CELL.corners)))
    for cell, miss_mm, is_told in [(believed, 23, True), (shown, 0, False)]:
        robot = Simulator(CELL, NEAR)
        last = drive(make(name, cell), robot, 200)[-1]
        miss = CELL.eye.tool_pose(robot.joints)[:3, 3] - CELL.eye.tool_pose(GOAL)[:3, 3]
        assert last.state == "converged" and 1000 * np.linalg.norm(miss) == pytest.approx(miss_mm, abs=1)
        assert ("focal length" in last.reason) == is_told


def test_a_network_that_was_trained_for_a_computed_goal_tells_so_with_no_cell(tmp_path):
    network().save(tmp_path / "model")
    loaded = type(network()).load(tmp_path / "model")
    controller = make_controller("neural", Task(loaded.goal_px, CELL.max_speeds), network=loaded)
    last = drive(controller, Simulator(CELL, NEAR), 150)[-1]
    assert last.state == "converged" and "focal length" in last.reason
