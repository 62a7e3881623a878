from dataclasses import replace

import numpy as np
import pytest

from armsight.geometry.cell import goal_joints
from armsight.simulation.cells import block_cell, irb1200, square_cell
from armsight.simulation.simulator import Simulator
from armsight.simulation.trajectory import Quintic

# tool0 of ROS-Industrial's model of the arm, by yourdfpy.
MAKERS_POSES = {
    (0.3, -0.5, 0.7, 1.1, -1.3, 2.0): [
        [-0.30462, -0.74995, 0.58718, 0.22445],
        [0.23366, -0.65648, -0.71724, -0.00428],
        [0.92337, -0.08128, 0.37521, 0.70845],
    ],
    (-2, 1, -2.5, -3, 0.6, -4): [
        [-0.88894, 0.43758, 0.13529, -0.10437],
        [-0.32492, -0.81066, 0.48709, -0.21234],
        [0.32282, 0.38904, 0.86281, 1.01205],
    ],
}


@pytest.mark.parametrize("joints", MAKERS_POSES)
def test_the_built_in_arm_is_an_irb_1200(joints):
    assert irb1200().tool_pose(np.array(joints))[:3] == pytest.approx(np.array(MAKERS_POSES[joints]), abs=1e-5)


def test_joints_obey_their_speed_limits_and_their_ranges():
    cell = block_cell()
    simulator = Simulator(cell, cell.home)
    for _ in range(30):
        simulator.move(np.full(6, 100.0))
    assert np.diff(simulator.path, axis=0).max() == pytest.approx(cell.max_joint_speed * cell.period)
    assert simulator.joints[2] == cell.arm.upper[2]


def test_features_are_late_and_noisy():
    cell = replace(square_cell(), latency=0.1)
    simulator = Simulator(cell, goal_joints(cell))
    for _ in range(5):
        simulator.move(np.array([0.3, 0, 0, 0, 0, 0]))
    misses = np.array([simulator.features() for _ in range(500)]) - simulator.views[-3]
    assert np.abs(misses.mean(axis=0)).max() < 0.1
    assert misses.std() == pytest.approx(0.5, rel=0.05)


def test_a_quintic_goes_from_rest_to_rest_at_the_speed_limit():
    move = Quintic.fastest(np.array([0.0, 1]), np.array([2.0, 0.5]), np.array([1.0, 1]))
    times = np.linspace(0, move.duration, 2001)
    assert move.sampled(0.07)[-1] == pytest.approx(move.end)
    assert np.abs(move.at(times, 1)).max() == pytest.approx(1)
    for order in (1, 2):
        assert move.at([0, move.duration], order) == pytest.approx(0)
        assert np.gradient(move.at(times, order - 1), times, axis=0) == pytest.approx(move.at(times, order), abs=0.01)
