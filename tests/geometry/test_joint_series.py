import numpy as np
from numpy.testing import assert_allclose

from armsight.geometry.joint_series import JointSeries, resample

TIMES = np.r_[0:1:0.1, 2:3:0.1]


def test_a_joint_that_wraps_is_followed_the_short_way():
    wrapped = (4 * TIMES + np.pi) % (2 * np.pi) - np.pi
    wanted = np.random.default_rng(0).uniform(0, 0.9, 200)
    found = JointSeries(TIMES, wrapped[:, None]).at(wanted)[:, 0]
    assert_allclose(np.exp(1j * found), np.exp(4j * wanted))


def test_nothing_is_known_in_a_gap_or_beyond_the_ends():
    found = JointSeries(TIMES, TIMES[:, None]).at([-0.1, 0.0, 1.5, 2.05, 3.0])
    assert_allclose(found[:, 0], [np.nan, 0.0, np.nan, 2.05, np.nan])


def test_resampling_bridges_gaps_and_holds_the_ends():
    assert_allclose(resample(TIMES, TIMES[:, None], np.array([-1, 1.5, 9]))[:, 0], [0, 1.5, 2.9])
