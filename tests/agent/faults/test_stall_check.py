"""An arm that stands still while its log moves on."""

import numpy as np
import pytest

from tests.agent.faults.simulated import ARM, NAMES, episode, offset, summary


def stalled(start, end=np.inf, **settings):
    """An episode whose arm stands still between these times, and the log of the whole programme."""

    def hold(times, joints):
        during = (times >= start) & (times < end)
        joints[during] = joints[during][0]
        return joints

    return episode(truth=hold, **settings), episode(**settings).truth


def parting(run, log):
    """When the log first puts the tool a centimetre from the arm's."""
    gaps = np.linalg.norm(ARM.tool_pose(log)[:, :3, 3] - ARM.tool_pose(run.truth)[:, :3, 3], axis=1)
    return run.times[np.argmax(gaps > 0.01)]


@pytest.mark.parametrize(("start", "fps", "seed"), [(0, 15, 0), (3.3, 5, 1), (8, 30, 2), (12.6, 10, 3)])
def test_a_stall_is_one_fault_within_three_seconds(start, fps, seed):
    run, log = stalled(start, fps=fps, seed=seed)
    (fault,) = run.replay(log)
    assert summary([fault]) == [("arm", "stalled")]
    assert fault.start == pytest.approx(parting(run, log), abs=0.7)
    assert fault.raised < parting(run, log) + 3
    assert (fault.end, fault.unit) == (run.times[-1], "m")
    assert run.unchecked[-1] == NAMES
    farthest = np.linalg.norm(ARM.skeleton(log) - ARM.skeleton(run.truth), axis=2).max()
    assert fault.size == pytest.approx(farthest, rel=0.1)


def test_a_stall_ends_when_the_arm_catches_up_and_the_encoders_are_checked_again():
    run, log = stalled(3, 12, fps=10)
    log = log.copy()
    log[run.times >= 19, 1] += 0.1
    stall, encoder = run.replay(log)
    assert summary([stall, encoder]) == [("arm", "stalled"), ("encoder", "offset", NAMES[1])]
    assert stall.end == pytest.approx(12, abs=0.5)


def test_a_picture_without_noise_gets_both_causes():
    run, log = stalled(8, fps=10)
    (fault,) = run.replay(log, is_still=run.times > 8.5)
    assert summary([fault]) == [("arm", "still")]
    assert "stalled" in fault.message and "frozen" in fault.message


def test_a_still_picture_with_a_still_log_is_nothing():
    run, _ = stalled(8, fps=10)
    assert run.replay(run.truth, is_still=run.times > 8.5) == []


@pytest.mark.parametrize("delay", [-1.8, 1.8])
def test_an_arm_gets_time_to_follow_a_log_that_is_off_in_time(delay):
    run = episode(fps=10, truth=lambda times, joints: joints[(np.arange(len(times)) - 40).clip(0, 140)])
    assert {fault.kind for fault in run.replay(run.late(delay))} == {"delay"}


@pytest.mark.parametrize(
    ("change", "nature"),
    [
        (offset(20), "offset"),
        (lambda values, since: values + 0.3 * since.clip(0, 1), "offset"),
        (lambda values, since: values + 0.03 * since, "drift"),
    ],
)
def test_a_faulty_encoder_on_a_resting_arm_is_no_stall(change, nature):
    run, _ = stalled(0, fps=10)
    assert summary(run.replay(run.log(1, change))) == [("encoder", nature, NAMES[1])]
