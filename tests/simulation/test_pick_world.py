import numpy as np
import pytest

from armsight.geometry.cell import goal_joints
from armsight.geometry.transforms import apply, invert, transform
from armsight.simulation import gripper
from armsight.simulation.cell_pictures import CellPictures
from armsight.simulation.cells import block_cell
from armsight.simulation.gripper import Block
from armsight.simulation.pick_world import PickWorld

BLOCK = Block(np.array([0.1, 0.1, 0.05]), transform((0, 0, 0.3), (0.4, 0.1, 0.05)))


def tool_over(x=0.0, y=0.0, depth=0.03, turn=0.0):
    return BLOCK.base_from_block @ transform((0, 0, turn), (x, y, gripper.LENGTH - depth)) @ transform((np.pi, 0, 0))


def test_the_pads_slide_a_block_into_line_and_hold_it():
    tool = tool_over(y=0.005, turn=0.08)
    opening, held = gripper.squeeze(tool, BLOCK)
    assert opening == 0.1 and not gripper.collides(tool, gripper.WIDEST, BLOCK)
    assert np.abs(apply(invert(tool), held.triangles)[..., 1]) == pytest.approx(0.05)


@pytest.mark.parametrize("miss", [{"x": 0.06}, {"y": 0.2}, {"depth": 0.005}, {"turn": 0.4}])
def test_a_miss_closes_on_nothing(miss):
    assert gripper.squeeze(tool_over(**miss), BLOCK) == (0, None)


@pytest.mark.parametrize("miss", [{"y": 0.025}, {"depth": 0.06}, {"turn": 0.6}])
def test_a_finger_in_the_block_or_the_table_is_a_collision(miss):
    assert gripper.collides(tool_over(**miss), gripper.WIDEST, BLOCK)


def test_both_cameras_show_the_label_where_geometry_puts_it_and_late():
    cell, label = block_cell(), np.full((200, 200, 3), 10, np.uint8)
    label[30:50, 130:150] = 0, 255, 0
    placement = cell.placement(0.01, -0.01, 0.2)
    world = PickWorld(cell, CellPictures(cell, label), start := goal_joints(cell), placement)
    world.move(np.full(6, 0.2))
    spot = apply(placement, np.array([0.02, 0.03, 0]))
    hand = cell.hand_camera.posed(invert(cell.eye.tool_pose(start)))
    for camera, take in ((hand, world.pictures.hand), (cell.fixed_camera, world.pictures.fixed)):
        picture = take(world.filmed).astype(float)
        green = (picture[..., 1] - picture[..., [0, 2]].max(axis=2) - 60).clip(0)
        middle = np.average(np.indices(green.shape).reshape(2, -1), axis=1, weights=green.ravel())[::-1]
        assert middle == pytest.approx(camera.project_from_base(spot), abs=0.15)


def test_the_offset_is_measured_at_the_block():
    cell = block_cell()
    world = PickWorld(cell, None, goal_joints(cell), cell.placement(0.003, 0.004, 0.02))
    assert world.offset_from_goal() == pytest.approx((0.005, 0.02), abs=1e-5)
