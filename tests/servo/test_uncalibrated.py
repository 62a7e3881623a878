from dataclasses import replace

import numpy as np
import pytest

from armsight.geometry.cell import goal_joints
from armsight.servo.catalogue import ESTIMATORS, make_controller
from armsight.servo.loop import close_loop
from armsight.servo.task import Task
from armsight.servo.trials import near_starts
from armsight.simulation.cells import square_cell
from armsight.simulation.simulator import Simulator

CELL = square_cell()
BLIND = Task(CELL.goal_px, CELL.max_speeds, picture_px=(1280, 960))


def true_map(joints):
    views = [CELL.hand_view(joints + step, CELL.base_from_target).ravel() for step in (*1e-6 * np.eye(6), 0)]
    return np.transpose(np.array(views[:6]) - views[6]) / 1e-6


def drive(controller, simulator, steps, joints=True, motors=1):
    for _ in range(steps):
        command = controller.step(simulator.features(), simulator.time, simulator.joints if joints else None)
        simulator.move(motors * command.velocity)
    return command


@pytest.mark.parametrize("latency", [0, 0.075, 0.2])
def test_probing_finds_the_map_and_the_latency_within_two_degrees(latency):
    start = goal_joints(CELL) + 0.01
    controller, simulator = make_controller("frozen", BLIND), Simulator(replace(CELL, latency=latency), start)
    assert drive(controller, simulator, 45).mode == "servoing"
    assert controller.delay == pytest.approx(latency)
    assert np.linalg.norm(controller.estimator.jacobian - true_map(start)) < 0.035 * np.linalg.norm(true_map(start))
    assert np.degrees(np.abs(np.array(simulator.path) - start)).max() == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("name", ["broyden", "kalman", "sampling", "remedied"])
def test_an_estimator_follows_the_map_along_the_path(name):
    goal, rng, misses = goal_joints(CELL), np.random.default_rng(0), []
    for start in near_starts(CELL, 8, seed=1):
        estimator, path = ESTIMATORS[name](50, 0), np.linspace(start.joints, goal, 20)
        estimator.start(true_map(path[0]), path[0], 0.5)
        pixels = [CELL.hand_view(joints, CELL.base_from_target).ravel() + rng.normal(0, 0.5, 8) for joints in path]
        for step, change in zip(np.diff(path, axis=0), np.diff(pixels, axis=0), strict=True):
            estimator.update(step, change)
        misses.append([np.linalg.norm((g - true_map(goal)) @ step) for g in (estimator.jacobian, true_map(path[0]))])
    updated, frozen = np.mean(misses, axis=0)
    assert updated < 0.6 * frozen


@pytest.mark.parametrize("rate_hz", [8, 100])
def test_it_converges_at_other_rates_without_the_joints(rate_hz):
    cell = replace(CELL, period=1 / rate_hz)
    simulator = near_starts(cell, 1, seed=0)[0].simulator(cell)
    assert drive(make_controller("uncalibrated", BLIND), simulator, 15 * rate_hz, joints=False).state == "converged"


def test_noise_at_the_goal_teaches_nothing():
    controller, simulator = make_controller("broyden", BLIND), Simulator(CELL, goal_joints(CELL))
    drive(controller, simulator, 60)
    before = controller.estimator.jacobian.copy()
    assert drive(controller, simulator, 200).state == "converged"
    assert (controller.estimator.jacobian == before).all()


def test_it_probes_again_after_the_camera_is_turned_round():
    controller, simulator = make_controller("remedied", BLIND), Simulator(CELL, goal_joints(CELL))
    drive(controller, simulator, 60)
    simulator.knock(np.array([0, 0, np.radians(100)]))
    run = close_loop(controller, simulator)
    assert run.steps is not None and "probing" in run.modes


def test_probing_at_the_pictures_edge_keeps_the_features_in_it():
    def margin(start):
        pixels = start.simulator(CELL).true_features
        return min(pixels.min(), ((1279, 959) - pixels).min())

    start = min(near_starts(CELL, 100, seed=0), key=margin)
    run = close_loop(make_controller("kalman", BLIND), start.simulator(CELL))
    assert margin(start) < 10 and run.steps is not None and np.isfinite(run.errors_px).all()


@pytest.mark.parametrize("joints", [True, False])
def test_an_arm_that_does_not_obey_is_given_up(joints):
    command = drive(make_controller("kalman", BLIND), Simulator(CELL, goal_joints(CELL) + 0.02), 60, joints, motors=0)
    assert command.state == "stalled" and "obeys" in command.reason
