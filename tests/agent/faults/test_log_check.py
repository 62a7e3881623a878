import numpy as np
import pytest

from armsight.agent.faults.log_hypotheses import LogExcerpt, explain
from armsight.simulation.programme import pick_and_place
from tests.agent.faults.simulated import ARM, NAMES, episode, offset, summary


def test_wraps_and_gaps_are_nothing():
    run = episode()
    log = np.where(ARM.slides, run.truth, run.truth % (2 * np.pi))
    log[run.during(5, 9)] = log[run.during(12, 15), 2] = np.nan
    assert run.replay(log) == []


@pytest.mark.parametrize("delay", [0.0, 0.15])
def test_degrees_are_named_and_leave_the_joints_unchecked(delay):
    run = episode()
    (fault,) = run.replay(np.where(ARM.slides, run.truth, np.degrees(run.late(delay))))
    assert (fault.kind, fault.nature) == ("log", "units") and "degrees" in fault.message and fault.raised < 2
    assert set(run.unchecked[2 * 15 :]) == {NAMES}


def test_a_gripper_in_millimetres_spoils_only_its_own_check():
    run = episode()
    log = run.log(ARM.gripper, lambda values, since: 1000 * values, onset=0)
    log[run.times >= 8, 1] += 0.1
    assert summary(run.replay(log)) == [("log", "units", NAMES[ARM.gripper]), ("encoder", "offset", NAMES[1])]


@pytest.mark.parametrize(
    "order", [(1, 0, 2, 3, 4, 5, 6), (0, 1, 4, 3, 2, 5, 6), (2, 1, 0, 3, 4, 5, 6), (1, 2, 3, 4, 5, 6, 0)]
)
def test_another_order_is_one_fault_that_says_what_is_where(order):
    run = episode()
    (fault,) = run.replay(run.truth[:, [*order, 7]])
    moved = [column for column, joint in enumerate(order) if column != joint]
    assert summary([fault]) == [("log", "order", *(NAMES[column] for column in moved))]
    assert all(f"{NAMES[column]} holds {NAMES[order[column]]}" in fault.message for column in moved)


def test_a_log_that_stops_is_not_a_stuck_encoder_and_clears_when_it_goes_on():
    run = episode()
    log = run.truth.copy()
    log[run.during(6, 16)] = log[6 * 15]
    (fault,) = [fault for fault in run.replay(log) if fault.kind != "delay"]
    assert (fault.kind, fault.nature) == ("log", "frozen") and fault.end == pytest.approx(16, abs=1.5)


def test_another_recording_s_log_is_a_mismatch():
    run = episode()
    alarms = [fault for fault in run.replay(run.truth[::-1]) if fault.kind != "delay"]
    assert [(fault.kind, fault.nature) for fault in alarms] == [("log", "mismatch")]


def test_a_mended_log_is_checked_again():
    run = episode()
    log = np.where(run.during(0, 8)[:, None] & ~ARM.slides, np.degrees(run.truth), run.truth)
    (fault,) = run.replay(log)
    assert fault.end == pytest.approx(8, abs=1.2) and run.unchecked[-1] == ()


def test_a_stuck_joint_is_not_taken_for_a_swap_with_a_blurred_one_that_it_comes_to_equal():
    covariance = episode().covariance
    postures = np.zeros((30, len(NAMES)))
    covariance[6, 6] = 0.1
    postures[:, 0] = np.linspace(0.05, 0.5, 30).clip(0, 0.2)
    postures[:, 6] = 0.2
    logs = postures.copy()
    logs[:, 0] = 0.0
    assert explain(ARM, LogExcerpt(np.arange(30) / 10, logs, postures, np.array([covariance] * 30))) is None


def test_an_offset_on_an_arm_at_zero_is_taken_for_neither_degrees_nor_another_order():
    covariance = episode().covariance
    covariance[6, 6] = 0.1
    run = episode(covariance=covariance, truth=lambda times, joints: 0 * joints)
    assert summary(run.replay(run.log(0, offset(10), onset=0))) == [("encoder", "offset", NAMES[0])]


@pytest.mark.parametrize("seed", [1, 2])
def test_another_episode_s_log_is_one_fault_of_unknown_cause(seed):
    run = episode(fps=10)
    (fault,) = run.replay(pick_and_place(seed, 24).joints(run.times))
    assert (fault.kind, fault.nature) == ("log", "mismatch")
    assert "cause is unknown" in fault.message


def test_a_like_episode_s_log_is_a_mismatch_though_it_is_near_and_agrees_now_and_then():
    run = episode(fps=10)
    wander = np.radians(2.5) * np.sin(0.5 * run.times[:, None] + 2.0 * np.arange(len(NAMES))) * ~ARM.slides
    faults = run.replay(run.truth + wander * (run.times % 6 < 4)[:, None])
    assert [(fault.kind, fault.nature) for fault in faults] == [("log", "mismatch")]


def test_a_mismatch_replaces_the_offset_that_it_first_seemed_to_be():
    run = episode(fps=10)
    other = pick_and_place(1, 24).joints(run.times)
    log = np.where(run.during(0, 6)[:, None], run.log(0, offset(6), onset=0), other)
    (fault,) = run.replay(log)
    assert [(told.id, told.nature, told.end) for told in run.news] == [
        (1, "offset", None),
        (1, "mismatch", None),
        (1, "mismatch", fault.end),
    ]


def test_a_second_publisher_s_zeros_are_named_though_they_fall_between_the_frames():
    run = episode(fps=10)
    rows = [
        [joints, 0 * joints, joints] if time < 8 else [joints]
        for time, joints in zip(run.times, run.truth, strict=True)
    ]
    (fault,) = run.replay(run.truth, rows=rows)
    assert (fault.kind, fault.nature) == ("log", "strays")
    assert "zeros" in fault.message and "second publisher" in fault.message
    assert fault.raised < 2
    assert fault.end == pytest.approx(8, abs=0.2)
    assert run.unchecked[-1] == ()


def test_another_arm_s_rows_among_the_frames_readings_are_strays_and_no_jitter():
    run = episode(fps=10)
    log = run.truth.copy()
    log[::6, :4] = [1.5, -1.2, 0.7, 0.1]
    (fault,) = run.replay(log)
    assert (fault.kind, fault.nature) == ("log", "strays")
    assert "zeros" not in fault.message


def test_a_mismatch_ends_when_the_right_log_is_back():
    run = episode(fps=10)
    (fault,) = run.replay(np.where(run.during(0, 12)[:, None], pick_and_place(1, 24).joints(run.times), run.truth))
    assert (fault.nature, fault.end) == ("mismatch", pytest.approx(12, abs=1.2))
    assert run.unchecked[-1] == ()
