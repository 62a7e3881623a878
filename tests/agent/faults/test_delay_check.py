import numpy as np
import pytest

from tests.agent.faults.simulated import NAMES, episode, summary


@pytest.mark.parametrize(("delay", "nature"), [(0.1, "late"), (0.4, "late"), (1.5, "late"), (-0.25, "early")])
def test_a_late_or_early_log_is_a_delay_and_nothing_else(delay, nature):
    run = episode()
    (fault,) = run.replay(run.late(delay))
    assert summary([fault]) == [("delay", nature)]
    assert (fault.size, fault.unit) == (pytest.approx(delay, rel=0.04, abs=0.015), "s")


@pytest.mark.parametrize("delay", [0.3, -0.3])
def test_an_offset_is_found_in_a_log_that_is_off_in_time(delay):
    run = episode()
    log = run.late(delay)
    log[run.times >= 10, 1] += 0.07
    _, fault = run.replay(log)
    assert summary([fault]) == [("encoder", "offset", NAMES[1])] and fault.size == pytest.approx(0.07, abs=0.01)


def test_one_joint_that_moves_steadily_under_a_late_log_is_not_taken_for_an_offset():
    def sweep(times, joints):
        return joints[0] + 0.2 * np.outer(times.clip(6, 18) - 12, np.eye(len(NAMES))[0])

    run = episode(truth=sweep)
    assert summary(run.replay(run.late(0.5))) == [("delay", "late")]


def test_a_delay_that_comes_and_goes_is_followed():
    run = episode(seconds=48)
    (fault,) = run.replay(run.late(0.3 * run.during(10, 30)))
    assert fault.kind == "delay" and fault.size == pytest.approx(0.3, abs=0.03)
    assert 10 <= fault.start < 13 and 30 <= fault.end < 33


def test_a_jittery_log_is_a_delay_and_nothing_else():
    run = episode(fps=30)
    (fault,) = run.replay(run.late(np.random.default_rng(0).normal(0, 0.04, len(run.times))))
    assert summary([fault]) == [("delay", "jitter")] and fault.size == pytest.approx(0.04, rel=0.4)


def test_a_log_that_holds_each_reading_blames_no_encoder():
    run = episode(fps=30)
    assert {fault.kind for fault in run.replay(run.truth[np.arange(len(run.times)) // 8 * 8])} == {"delay"}


def test_a_still_arm_says_nothing_about_time_even_if_the_tracker_stumbles():
    run = episode(seconds=48, truth=lambda times, joints: joints[0] + 0 * joints)
    run.seen[run.during(10, 11.5)] += 0.1
    assert run.replay(run.truth) == []


@pytest.mark.parametrize("factor", [1.03, 1.1, 25 / 30, 2, 0.5])
def test_a_log_at_the_wrong_rate_is_one_fault_and_no_delay(factor):
    run = episode(fps=10)
    log = run.late(run.times - run.times / factor)
    log[run.times / factor > run.times[-1]] = np.nan
    (fault,) = run.replay(log)
    assert summary([fault]) == [("log", "rate")]
    assert (fault.size, fault.unit) == (pytest.approx(100 * (factor - 1), rel=0.15), "%")


def test_a_wrong_rate_ends_when_the_log_is_back_in_time():
    run = episode(fps=10)
    (fault,) = run.replay(run.late(0.08 * run.times * (run.times < 12)))
    assert summary([fault]) == [("log", "rate")]
    assert 12 <= fault.end < 16
