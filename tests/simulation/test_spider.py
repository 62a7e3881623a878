import numpy as np
import pytest
import yourdfpy
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.geometry.fingers import finger_gap
from armsight.geometry.ik import solve_ik
from armsight.geometry.raster import link_image
from armsight.geometry.transforms import transform
from armsight.simulation.spider import HOME, demo_camera, spider, write_spider


def test_it_has_seven_joints_and_a_gripper_that_need_no_naming():
    arm = spider()
    assert (len(arm.chain_joints), arm.tool, arm.joint_names[arm.gripper]) == (7, "tool", "gripper")
    closed = np.array([*HOME[:7], 0.0])
    assert finger_gap(arm, np.array(HOME)) - finger_gap(arm, closed) == pytest.approx(0.14)


def test_another_urdf_reader_finds_the_hand_pointing_down_at_home(tmp_path):
    robot = yourdfpy.URDF.load(str(write_spider(tmp_path)))
    robot.update_cfg(dict(zip(spider().joint_names, HOME, strict=True)))
    assert robot.validate()
    np.testing.assert_allclose(robot.get_transform("tool")[:3, 2], (0, 0, -1), atol=1e-6)


@pytest.mark.parametrize("joint", range(1, 8))
def test_each_link_shows_its_own_turn_in_its_outline(joint):
    turned = np.array(HOME) + 0.3 * np.eye(8)[joint - 1]
    before, after = (link_image(spider(), demo_camera(), joints) == joint for joints in (np.array(HOME), turned))
    assert (before != after).sum() > 50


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
