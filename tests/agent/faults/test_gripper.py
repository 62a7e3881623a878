"""A stuck gripper, where the fingers are so often misread that their deviation is wide."""

import numpy as np
import pytest

from tests.agent.faults.simulated import ARM, NAMES, episode, stuck, summary

GRIPPER = ARM.gripper
DEVIATION = 0.005


def seen_at(*openings):
    """An episode whose gripper has each of these openings for 2 s in turn. They are in deviations, and seen well."""
    run = episode(fps=10, seconds=2 * len(openings))
    run.covariance[GRIPPER, GRIPPER] = DEVIATION**2
    run.truth = run.truth.copy()
    run.truth[:, GRIPPER] = DEVIATION * np.repeat(openings, 20)
    run.seen[:, GRIPPER] = run.truth[:, GRIPPER] + np.random.default_rng(0).normal(0, DEVIATION / 20, len(run.times))
    return run


def test_a_reading_that_stays_while_the_fingers_work_is_stuck():
    run = seen_at(0, 4, 2, 3.5, 0)
    assert run.replay(run.truth) == []
    (fault,) = run.replay(run.log(GRIPPER, stuck, onset=0))
    assert summary([fault]) == [("encoder", "stuck", NAMES[GRIPPER])]
    assert fault.start == pytest.approx(2, abs=0.3)
    assert fault.raised < 5


@pytest.mark.parametrize("openings", [(0, 4, 4, 4, 0), (0, 4, 0, 4, 0), (0, 1.2, 2.4, 1.2, 0)])
def test_fingers_that_are_misread_in_one_way_or_a_little_blame_no_encoder(openings):
    run = seen_at(*openings)
    assert run.replay(run.log(GRIPPER, stuck, onset=0)) == []


def test_fingers_that_something_hides_blame_no_encoder():
    run = seen_at(0, 4, 2, 3.5, 0)
    assert run.replay(run.log(GRIPPER, stuck, onset=0), misfit=0.5) == []
