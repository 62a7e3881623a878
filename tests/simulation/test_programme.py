from itertools import pairwise

import numpy as np
import pytest

from armsight.errors import ArmsightError
from armsight.simulation.programme import pick_and_place
from armsight.simulation.spider import OPEN, demo_camera, spider
from armsight.values import DEFAULT_PREDICATES

TIMES = np.arange(0, 30, 0.05)


@pytest.fixture(scope="module", params=range(3))
def programme(request):
    return pick_and_place(request.param, 30)


def test_the_labels_fill_the_time_with_all_default_predicates(programme):
    labels = programme.labels
    assert (labels[0].start, labels[-1].end) == (0, 30)
    assert all(a.end == b.start for a, b in pairwise(labels))
    assert {label.predicate for label in labels} == set(DEFAULT_PREDICATES)


def test_each_label_says_what_the_arm_does(programme):
    for label in programme.labels:
        joints = programme.joints(np.array([label.start, label.end]))
        x, y, rise = np.diff(spider().tool_pose(joints)[:, :3, 3], axis=0)[0]
        across, opening, is_open = np.hypot(x, y) > 0.1, np.diff(joints[:, 7])[0], joints[0, 7] == pytest.approx(OPEN)
        truths = {
            "Resting": np.allclose(*joints),
            "Seizing": across and is_open,
            "Carrying": across and not is_open,
            "Stretching-up": rise > 0.1,
            "Stretching-down": rise < -0.1,
            "Grasping": opening < -0.01,
            "Releasing": opening > 0.01,
        }
        assert [word for word, holds in truths.items() if holds] == [label.predicate]


def test_the_arm_keeps_to_its_speed_limits_and_to_the_picture(programme):
    joints, camera = programme.joints(TIMES), demo_camera()
    assert (np.abs(np.diff(joints, axis=0)) / 0.05 <= [joint.max_speed for joint in spider().joints]).all()
    assert all(camera.contains(camera.project_from_base(spider().vertices(row))).all() for row in joints[::10])


def test_blocks_move_only_with_the_hand(programme):
    blocks = np.array([programme.blocks(time) for time in TIMES])
    tool = spider().tool_pose(programme.joints(TIMES))[:, :3, 3]
    moment, block = np.nonzero(np.abs(np.diff(blocks, axis=0)).max(axis=(2, 3)) > 1e-4)
    assert set(block) == {0, 1}
    np.testing.assert_allclose(blocks[moment, block, :3, 3], tool[moment], atol=1e-3)
    assert np.abs(np.diff(blocks, axis=0)).max() < 0.15


def test_the_seed_alone_chooses_the_moves():
    one, same, other = (pick_and_place(seed, 5).joints(4.0) for seed in (1, 1, 2))
    assert np.array_equal(one, same) and not np.allclose(one, other)


@pytest.mark.parametrize("seconds", [0, -1, np.nan, 1e9])
def test_an_impossible_length_is_refused(seconds):
    with pytest.raises(ArmsightError, match="cannot last"):
        pick_and_place(0, seconds)
