from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.description.describer import Describer
from armsight.description.hindsight import movements_in_hindsight
from armsight.errors import ArmsightError
from armsight.simulation.spider import HOME, spider
from armsight.values import PREDICATE_LAG_S, UNKNOWN, Posture
from tests.description.episodes import movements, postures, programme, recognised, share_of, words

TIMES = np.arange(0, 24, 1 / 15)
JOINT = np.eye(8)


@pytest.fixture(scope="module")
def unseen():
    return programme(7, 24)


@pytest.mark.parametrize("fps", [5, 10, 15, 30, 60])
def test_every_frame_rate_gives_the_programme(arsom, unseen, fps):
    times = np.arange(0, 24, 1 / fps)
    told = movements(arsom, times, unseen.joints(times))
    assert words(told) == words(unseen.labels)
    np.testing.assert_allclose([m.end for m in told], [label.end for label in unseen.labels], atol=0.3)


@pytest.mark.parametrize("pace", [0.6, 1.6])
def test_another_pace_is_recognised(arsom, unseen, pace):
    told = movements(arsom, TIMES / pace, unseen.joints(TIMES))
    assert all(share_of(m.predicate, m.start / pace, m.end / pace, told) > 0.5 for m in unseen.labels)


def test_dropped_frames_and_a_clock_since_1970_change_nothing(arsom, unseen):
    times = TIMES[np.random.default_rng(1).random(len(TIMES)) < 0.6]
    assert words(movements(arsom, times + 1.8e9, unseen.joints(times))) == words(unseen.labels)


def test_angles_that_wrap_change_nothing(arsom, unseen):
    joints = unseen.joints(TIMES)
    joints[:, :7] %= 2 * np.pi
    assert words(movements(arsom, TIMES, joints)) == words(unseen.labels)


@pytest.mark.parametrize("gripper", [0.0, 0.03, 0.07])
def test_a_still_arm_gives_one_resting(arsom, gripper):
    assert words(movements(arsom, TIMES, np.tile([*HOME[:7], gripper], (len(TIMES), 1)))) == ["Resting"]


@pytest.mark.parametrize(
    "stray",
    [
        pytest.param(lambda t: 0.1 * np.sin(13 * t) * JOINT[1], id="shaking"),
        pytest.param(lambda t: (t - 2) * JOINT[6], id="spinning the hand"),
        pytest.param(lambda t: 0.02 * (np.sin(12 * t) - 1) * JOINT[7], id="snapping the fingers"),
        pytest.param(lambda t: 4 * t * JOINT[0], id="whirling"),
    ],
)
def test_a_movement_unlike_any_taught_is_unknown(arsom, stray):
    times = TIMES[:60]
    assert share_of(UNKNOWN, 0.5, 3.5, movements(arsom, times, HOME + stray(times[:, None]))) > 0.99


@pytest.mark.parametrize("frames", [1, 6, 40])
def test_lost_frames_alone_are_unknown(arsom, unseen, frames):
    joints = unseen.joints(TIMES)
    joints[100 : 100 + frames] = np.nan
    told = movements(arsom, TIMES, joints)
    found = TIMES[100 + frames]
    assert [(m.start, m.end) for m in told if m.predicate == UNKNOWN] == [(TIMES[100], found)]
    assert recognised([label for label in unseen.labels if label.start >= found or label.end <= TIMES[100]], told) == 1


def test_the_last_moment_of_a_movement_is_not_reported_alone_after_a_loss(arsom, unseen):
    change = next(m.end for m in movements(arsom, TIMES, unseen.joints(TIMES)) if m.predicate == "Carrying")
    joints = unseen.joints(TIMES)
    joints[np.abs(TIMES - change + 0.3) < 0.15] = np.nan
    told = words(movements(arsom, TIMES, joints))
    assert told[told.index(UNKNOWN) - 1 :][:3] == ["Carrying", UNKNOWN, "Stretching-down"]


def test_the_guess_is_the_name_of_a_recent_winner(arsom, unseen):
    describer = Describer(arsom, spider())
    guesses = [describer.observe(*frame) for frame in zip(TIMES, postures(unseen.joints(TIMES)), strict=True)]
    names = [arsom.unit_predicates[guess.unit] for guess in guesses]
    assert all(guess.predicate in names[max(0, i - 5) : i + 1] for i, guess in enumerate(guesses))
    assert describer.observe(24.0, None)[:3] == (UNKNOWN, 0.0, None)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([1e-3, 0.033, 0.2, 0.2, 0.7, 1.05, 3, 1e6]), st.integers(0, 3)), max_size=40))
def test_movements_tile_any_footage_and_are_never_told_late(arsom, unseen, frames):
    times = np.cumsum([0, *(step for step, _ in frames)])
    joints = unseen.joints(times % 24)
    joints[1:][[luck == 0 for _, luck in frames]] = np.nan
    describer = Describer(arsom, spider())
    told = []
    settled = 0.0
    for time, posture in zip(times, postures(joints), strict=True):
        description = describer.observe(time, posture)
        assert all(m.start >= settled for m in description.movements if m.end is None)
        assert max(settled, time - PREDICATE_LAG_S) <= description.settled_until <= time
        told = [*told, *description.movements]
        settled = description.settled_until
    told += describer.finish()
    begun = told[::2]
    ended = told[1::2]
    assert [(m.predicate, m.start, m.end) for m in begun] == [(m.predicate, m.start, None) for m in ended]
    assert ended[0].start == 0 and ended[-1].end > times[-1]
    assert all(a.end == b.start and a.predicate != b.predicate for a, b in pairwise(ended))
    assert all(m.start < m.end and 0 <= m.confidence <= 1 for m in ended)


@pytest.mark.parametrize("time", [0.5, np.nan])
def test_a_time_that_falls_is_refused(arsom, time):
    describer = Describer(arsom, spider())
    describer.observe(1.0, None)
    with pytest.raises(ArmsightError, match="must rise"):
        describer.observe(time, None)


@pytest.mark.parametrize("later_s", [0.0, 0.001])
def test_a_second_cameras_posture_replaces_the_first(arsom, unseen, later_s):
    one = Describer(arsom, spider())
    two = Describer(arsom, spider())
    told = []
    random = np.random.default_rng(0)
    for frame, (time, posture) in enumerate(zip(TIMES, postures(unseen.joints(TIMES)), strict=True)):
        one.observe(time, posture)
        rough = Posture(random.normal(posture.joints, posture.deviations), 2 * posture.covariance)
        told += two.observe(time, rough if frame % 5 else None).movements
        told += two.observe(time + later_s, posture).movements
        told += two.observe(time + later_s, None).movements
        np.testing.assert_allclose(two.predict(time + later_s).joints, posture.joints, atol=1e-9)
        np.testing.assert_allclose(two.predict(time + 0.05).joints, one.predict(time + 0.05).joints, atol=0.02)
    ended = [m for m in (*told, *two.finish()) if m.end is not None]
    assert recognised(unseen.labels, ended) == 1
    assert later_s or words(ended) == words(unseen.labels)


@pytest.mark.parametrize("is_lost", [False, True])
def test_what_the_hand_did_out_of_sight_is_no_movement_but_sets_what_follows(arsom, unseen, is_lost):
    grasp = next(label for label in unseen.labels if label.predicate == "Grasping")
    times = TIMES[:180]
    joints = unseen.joints(times)
    joints[:, 7] = np.interp(times, np.add(grasp.start, [0.1, 0.6]), unseen.joints([grasp.start, grasp.end])[:, 7])
    since = times - grasp.start
    doubts = np.where(since < 0, 0, np.interp(since, [0.7, 1.7], [0.02, 0]))
    doubts[(since >= 0) & (since < 0.7)] = np.inf
    joints[np.isinf(doubts) & is_lost] = np.nan
    told = words(movements_in_hindsight(arsom, spider(), times, joints, doubts))
    assert "Carrying" in told and "Grasping" not in told
    assert "Grasping" in words(movements_in_hindsight(arsom, spider(), times, unseen.joints(times)))


def test_hindsight_gives_the_programme_and_leaves_a_long_loss_unknown(arsom, unseen):
    joints = unseen.joints(TIMES)
    assert words(movements_in_hindsight(arsom, spider(), TIMES, joints)) == words(unseen.labels)
    joints[100:140] = np.nan
    told = movements_in_hindsight(arsom, spider(), TIMES, joints)
    np.testing.assert_allclose([(m.start, m.end) for m in told if m.predicate == UNKNOWN], [TIMES[[100, 140]]])
    assert all(a.end == b.start for a, b in pairwise(told))
    assert movements_in_hindsight(arsom, spider(), TIMES[:0], joints[:0]) == ()


@pytest.mark.parametrize("fps", [5, 7, 29.97])
def test_a_word_is_final_within_a_second_of_its_frame(arsom, unseen, fps):
    times = np.arange(0, 5, 1 / fps)
    describer = Describer(arsom, spider())
    for time, posture in zip(times, postures(unseen.joints(times)), strict=True):
        assert describer.observe(time, posture).settled_until > time + 1 / fps - PREDICATE_LAG_S - 1e-3
