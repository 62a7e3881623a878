from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsight.geometry.cell import Cell, chain_of, goal_joints, view
from armsight.geometry.transforms import transform
from armsight.simulation.cells import block_cell, square_cell
from armsight.simulation.spider import HOME, spider
from armsight.storage import pack, unpack

shares = st.floats(-1, 1)


@given(shares, shares, shares, st.sampled_from([0.25, 0.3, 0.55]))
def test_every_placement_can_be_faced_from_every_proximity(x, y, turn, distance):
    cell = block_cell()
    placement = cell.placement(x * cell.spread[0], y * cell.spread[1], turn * cell.turn)
    pixels = cell.hand_view(cell.joints_for(cell.tool_above(placement, distance)), placement)
    half = cell.hand_camera.fx * 0.05 / distance
    assert pixels == pytest.approx((639.5, 479.5) + half * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]), abs=0.01)
    found, miss_px = cell.locate(cell.fixed_view(placement)[:3])
    assert found == pytest.approx(placement, abs=1e-9) and miss_px < 1e-6


def test_a_camera_sees_no_target_behind_it_beside_it_or_facing_away():
    cell = block_cell()
    barrel = replace(cell.hand_camera, distortion=(-0.3,))
    for camera, pose in [
        (cell.hand_camera, transform((0, 0, 0), (0, 0, -0.4))),
        (cell.hand_camera, transform((np.pi, 0, 0), (0.5, 0, 0.4))),
        (cell.hand_camera, transform((0, 0, 0), (0, 0, 0.4))),
        (barrel, transform((np.pi, 0, 0), (1.8, 0, 1))),
    ]:
        assert np.isnan(view(camera, pose, cell.corners)).all()


def test_an_arm_without_its_fingers_has_the_same_tool():
    chain = chain_of(spider())
    assert len(chain.joints) < len(spider().joints)
    assert chain.tool_pose(np.array(HOME)[: len(chain.joints)]) == pytest.approx(spider().tool_pose(np.array(HOME)))


def test_a_stored_cell_sees_the_same():
    cell = square_cell()
    again = Cell.from_dict(unpack(pack("cell", 1, cell.to_dict()), "cell", 1, "test"))
    assert again.hand_view(goal_joints(again), again.base_from_target) == pytest.approx(cell.goal_px, abs=0.01)
