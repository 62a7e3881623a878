"""A stream that the tracker finds frozen."""

import numpy as np
import pytest

from tests.agent.faults.simulated import episode, summary


def replay(run, log, is_frozen):
    """The tracker reports no posture while the stream is frozen."""
    run.seen[is_frozen] = np.nan
    return run.replay(log, is_frozen=is_frozen)


@pytest.mark.parametrize("log", ["none", "still", "moving"])
def test_a_frozen_stream_is_one_camera_fault_whatever_the_log_does(log):
    run = episode(fps=10, truth=lambda times, joints: joints if log == "moving" else 0 * joints)
    (fault,) = replay(run, None if log == "none" else run.truth, run.during(8, 16))
    assert summary([fault]) == [("camera", "frozen")]
    assert (fault.start, fault.raised, fault.end, fault.size) == pytest.approx((8, 9.5, 16, 8), abs=0.11)


def test_a_hiccup_is_nothing():
    run = episode(fps=10)
    assert replay(run, run.truth, run.during(8, 9)) == []


def test_a_stream_that_stutters_is_one_fault():
    run = episode(fps=10)
    (fault,) = replay(run, None, run.during(4, 8) | run.during(8.5, 12))
    assert (fault.start, fault.end) == pytest.approx((4, 12), abs=0.11)
