from functools import cache

import av
import numpy as np
import pytest

from armsight.simulation.cell_pictures import CellPictures
from armsight.simulation.pick_world import PickWorld
from armsight.simulation.prints import random_print
from armsight.workflows.pick import Picker
from armsight.workflows.pick_video import write_video

picker = cache(Picker)


def world_with(label, joints=None):
    cell = picker().cell
    return PickWorld(cell, CellPictures(cell, label), cell.home if joints is None else joints, cell.base_from_target)


def assert_picked(pick):
    report = pick.report()
    assert report["succeeded"], report
    assert report["settled_mm"] < 2 and report["settled_deg"] < 1
    assert report["lifted_mm"] == pytest.approx(100, abs=2)


def test_an_arm_that_hides_the_block_swings_aside_and_then_picks_it():
    cell = picker().cell
    hiding = cell.tool_above(cell.placement(0.24, 0, 0), 0.2)
    pick = picker().pick(world_with(random_print(), cell.joints_for(hiding)))
    assert_picked(pick)
    stages = list(dict.fromkeys(note.stage for note in pick.notes.values()))
    assert stages == ["finding", "handing off", "servoing", "grasping", "lifting"]


def test_the_learned_reach_brings_the_block_into_view():
    reaching = Picker("reach")
    assert_picked(reaching.pick(reaching.random_world(1)))


def test_another_block_is_left_alone():
    pick = picker().pick(world_with(random_print(5)))
    assert not pick.succeeded and "does not find the block" in pick.failure
    assert pick.world.lifted == 0


def test_a_covered_hand_camera_stops_the_arm_and_the_video_shows_both_cameras(tmp_path):
    cell = picker().cell
    world = world_with(random_print(), cell.joints_for(cell.tool_above(cell.base_from_target, 0.4)))
    world.pictures.hand = lambda moment: np.zeros((960, 1280, 3), np.uint8)
    pick = picker().pick(world)
    assert "the servo stopped" in pick.failure
    assert np.array_equal(world.path[-1], world.path[-20])

    write_video(pick, tmp_path / "pick.mp4")
    with av.open(str(tmp_path / "pick.mp4")) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert len(frames) >= len(world.moments)
    assert frames[-1][:, :640].mean() > 80 and frames[-1][:, 640:].mean() < 15
