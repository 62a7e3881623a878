import numpy as np
import pytest
import yourdfpy

from armsight.geometry.fingers import finger_gap
from armsight.geometry.raster import link_image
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
