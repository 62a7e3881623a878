import re

import numpy as np
import pytest

from tests.agent.faults.simulated import ARM, NAMES, confounded, episode, flipped, offset, stuck, summary


@pytest.mark.parametrize("seed", range(3))
def test_a_true_log_raises_nothing_and_is_checked(seed):
    run = episode(seed)
    assert run.replay(run.truth) == []
    assert np.mean([joints == () for joints in run.unchecked]) > 0.9


@pytest.mark.parametrize(("joint", "fps"), [(0, 5), (1, 15), (2, 30), (3, 120), (6, 15)])
def test_a_sudden_offset_is_named_once_and_soon_at_any_frame_rate(joint, fps):
    run = episode(fps=fps)
    (fault,) = run.replay(run.log(joint, offset(-6)))
    assert summary([fault]) == [("encoder", "offset", NAMES[joint])]
    assert fault.start == pytest.approx(8, abs=0.21) and 8 < fault.raised < 10
    assert (np.degrees(fault.size), fault.unit) == (pytest.approx(-6, abs=0.4), "rad")
    assert NAMES[joint] in fault.message and "less" in fault.message


@pytest.mark.parametrize(("fps", "log_hz"), [(5, 5), (30, 10)])
def test_a_jump_that_interpolation_has_spread_is_as_soon_named(fps, log_hz):
    run = episode(fps=fps)
    spread = 0.17 * np.interp(run.times, 8 + np.array([-0.5, 0.5]) / log_hz, [0, 1])
    (fault,) = run.replay(run.log(1, lambda values, since: values + spread, onset=0))
    assert summary([fault]) == [("encoder", "offset", NAMES[1])] and fault.raised < 10


def test_a_large_jump_on_a_resting_arm_is_not_taken_for_an_early_log():
    run = episode(seconds=12, truth=lambda times, joints: joints[0] + 0 * joints)
    (fault,) = run.replay(run.log(1, offset(20)))
    assert summary([fault]) == [("encoder", "offset", NAMES[1])]
    assert fault.raised < 10


def test_a_fault_is_told_when_raised_and_again_when_it_ends():
    run = episode()
    run.replay(run.log(1, offset(5), end=14))
    raised, cleared = run.news
    assert (raised.id, raised.end) == (1, None)
    assert (cleared.id, cleared.start, cleared.raised) == (1, raised.start, raised.raised)
    assert cleared.end == pytest.approx(14, abs=0.3)


def test_a_fault_that_comes_back_is_a_new_one():
    run = episode()
    log = run.log(1, offset(5), onset=4, end=9)
    log[run.times >= 16, 1] += 0.1
    assert [round(fault.start) for fault in run.replay(log)] == [4, 16]


def test_an_offset_that_was_always_there_is_found():
    run = episode()
    (fault,) = run.replay(run.log(3, offset(5), onset=0))
    assert summary([fault]) == [("encoder", "offset", NAMES[3])] and fault.start < 1 and fault.raised < 5


def test_a_drift_has_its_rate_and_onset():
    run = episode()
    (fault,) = run.replay(run.log(1, lambda values, since: values + 0.02 * since))
    assert summary([fault]) == [("encoder", "drift", NAMES[1])]
    assert (fault.size, fault.unit) == (pytest.approx(0.02, rel=0.2), "rad/s")
    assert fault.start == pytest.approx(8, abs=1.5)


@pytest.mark.parametrize("joint", [0, 3, ARM.gripper])
@pytest.mark.parametrize("change", [stuck, flipped])
def test_stuck_and_flipped_sensors_stay_one_fault_though_they_are_right_at_times(joint, change):
    run = episode(seconds=48)
    assert summary(run.replay(run.log(joint, change))) == [("encoder", change.__name__, NAMES[joint])]


@pytest.mark.parametrize("change", [stuck, flipped])
def test_stuck_and_flipped_sensors_clear_when_mended(change):
    run = episode()
    (fault,) = run.replay(run.log(3, change, onset=3, end=15))
    assert fault.nature == change.__name__ and fault.end == pytest.approx(15, abs=1)


@pytest.mark.parametrize(
    ("joint", "source", "gain", "nature", "ratio"),
    [(3, 1, 1.0, "coupled", 1.0), (5, 3, -0.3, "coupled", -0.3), (1, 1, 0.25, "scaled", 0.8)],
)
def test_an_error_that_follows_a_reading_is_named_with_its_ratio(joint, source, gain, nature, ratio):
    run = episode(fps=10)
    log = run.truth.copy()
    log[:, joint] += gain * run.truth[:, source]
    (fault,) = run.replay(log)
    assert summary([fault]) == [("encoder", nature, NAMES[joint])]
    assert NAMES[source] in fault.message
    assert float(re.findall(r"(\S+) times", fault.message)[0]) == pytest.approx(ratio, abs=0.03)


def test_one_joint_that_stands_while_its_reading_moves_has_stalled():
    def hold(times, joints):
        joints[times > 8, 1] = joints[times > 8, 1][0]
        return joints

    assert summary(episode(fps=10, truth=hold).replay(episode(fps=10).truth)) == [("encoder", "stalled", NAMES[1])]


def test_an_error_that_nothing_explains_is_not_called_an_offset():
    run = episode(fps=10)
    (fault,) = run.replay(run.log(1, lambda values, since: values + 0.2 + 0.15 * np.sin(since)))
    assert summary([fault]) == [("encoder", "unknown", NAMES[1])]
    assert "cause is unknown" in fault.message


def test_no_encoder_is_accused_while_the_model_does_not_fit_the_picture():
    run = episode(fps=10)
    run.seen[run.times >= 8, 3] += np.radians(8)
    assert run.replay(run.truth, misfit=1.0 * (run.times >= 8)) == []
    assert NAMES[3] in run.unchecked[-1]
    assert summary(run.replay(run.truth)) == [("encoder", "offset", NAMES[3])]


def test_a_sliding_joint_is_measured_in_metres():
    run = episode()
    (fault,) = run.replay(run.log(ARM.gripper, lambda values, since: values + 0.02, onset=2))
    assert (fault.size, fault.unit) == (pytest.approx(0.02, abs=0.002), "m") and " mm" in fault.message


@pytest.mark.parametrize("second_onset", [8, 14])
def test_two_faults_are_both_named(second_onset):
    run = episode()
    log = run.log(0, offset(8))
    log[run.times >= second_onset, 3] -= 0.1
    assert sorted(summary(run.replay(log))) == [("encoder", "offset", NAMES[0]), ("encoder", "offset", NAMES[3])]


def test_an_offset_far_below_the_joint_s_own_deviation_is_found_where_another_cannot_make_up_for_it():
    run = episode(covariance=confounded(1, 3, degrees=8))
    assert summary(run.replay(run.log(3, offset(5)))) == [("encoder", "offset", NAMES[3])]


def test_two_joints_are_named_where_both_fit_and_their_axes_line_up():
    run = episode(covariance=confounded(1, 3, degrees=20))
    run.replay(run.log(3, offset(8), onset=0))
    assert set(run.news[0].joints) == {NAMES[1], NAMES[3]} and "cannot tell" in run.news[0].message


def test_a_fault_outlasts_a_lost_track_and_a_gap():
    run = episode()
    log = run.log(2, offset(5), onset=4)
    run.seen[run.during(8, 13)] = log[run.during(16, 20)] = np.nan
    (fault,) = run.replay(log)
    assert fault.end == run.times[-1]


def test_a_jump_made_while_the_arm_is_hidden_is_checked_when_it_is_seen_again():
    run = episode()
    run.seen[run.during(6, 16)] = np.nan
    (fault,) = run.replay(run.log(1, offset(5)))
    assert fault.start == pytest.approx(8, abs=0.1) and 16 < fault.raised < 17.5


@pytest.mark.parametrize(
    ("errors_deg", "seconds"), [({2: 20}, 1.5), ({6: 90}, 5), ({6: 180}, 14), ({1: 15, 3: -25, 5: 30}, 5)]
)
def test_a_tracker_that_goes_astray_for_a_while_blames_no_encoder(errors_deg, seconds):
    run = episode()
    for joint, error in errors_deg.items():
        run.seen[run.during(8, 8 + seconds), joint] += np.radians(error)
    assert run.replay(run.truth) == []
    astray = {NAMES[joint] for joint in errors_deg}
    assert np.mean([astray <= set(joints) for joints in run.unchecked[8 * 15 : int((8 + seconds) * 15)]]) > 0.75


def test_stray_readings_and_jumps_that_the_arm_really_makes_are_no_faults():
    run = episode(truth=lambda times, joints: joints + 0.1 * np.outer(times > 6, np.eye(len(NAMES))[1]))
    log = run.truth.copy()
    log[20::37, 2] += 0.5
    assert run.replay(log) == []


def test_what_cannot_be_checked_is_called_unchecked():
    covariance = episode().covariance
    covariance[6, 6] = 1.0
    run = episode(covariance=covariance)
    log = run.log(6, offset(10))
    log[:, ARM.gripper] = run.seen[run.during(4, 5)] = np.nan
    assert run.replay(log) == []
    assert run.unchecked[10 * 15] == (NAMES[6], NAMES[ARM.gripper])
    assert run.unchecked[4 * 15 + 1] == NAMES


def test_without_encoders_nothing_is_unchecked():
    run = episode()
    assert run.replay(None) == [] and set(run.unchecked) == {()}


def test_photographs_need_to_agree_on_a_fault():
    run = episode(fps=1)
    order = np.random.default_rng(0).permutation(len(run.times))
    run.truth = run.truth[order]
    run.seen = run.seen[order]
    assert run.replay(run.log(1, offset(20), onset=8, end=9), stills=True) == []
    (fault,) = run.replay(run.log(1, offset(10), onset=0), stills=True)
    assert summary([fault]) == [("encoder", "offset", NAMES[1])] and fault.raised <= 3
