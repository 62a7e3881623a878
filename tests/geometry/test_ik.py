import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.geometry.ik import solve_ik
from armsight.geometry.transforms import transform
from armsight.simulation.spider import HOME, spider


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.floats(-0.5, 0.5), min_size=7, max_size=7))
def test_inverse_kinematics_reach_a_reachable_pose_and_leave_the_gripper(change):
    arm = spider()
    goal = arm.tool_pose(np.array(HOME) + np.append(change, -0.02))
    joints = solve_ik(arm, goal, np.array(HOME))
    np.testing.assert_allclose(arm.tool_pose(joints), goal, atol=1e-5)
    assert joints[7] == HOME[7]


def test_a_pose_out_of_reach_has_no_solution():
    assert solve_ik(spider(), transform(translation=(2, 0, 0)), np.array(HOME)) is None
