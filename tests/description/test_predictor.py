import numpy as np
import pytest
from scipy.linalg import expm

from armsight.description.describer import Describer
from armsight.description.predictor import transition_over
from armsight.description.training import Demonstration, train_arsom
from armsight.simulation.spider import HOME, spider
from armsight.values import Posture
from tests.description.episodes import NOISE, noisy, programme


def follow(arsom, times, truth, hidden=lambda time: []):
    """The closed loop of watch: each posture is the measurement fused with the prediction."""
    describer = Describer(arsom, spider())
    predictions = []
    found = []
    for time, measured in zip(times, noisy(truth), strict=True):
        prior = describer.predict(time) or Posture(measured, np.eye(8))
        information = 1 / NOISE**2
        information[hidden(time)] = 0
        covariance = np.linalg.inv(np.diag(information) + np.linalg.inv(prior.covariance))
        posture = Posture(prior.joints + covariance @ (information * (measured - prior.joints)), covariance)
        describer.observe(time, posture)
        predictions.append(prior)
        found.append(posture.joints)
    return np.array([p.joints for p in predictions]), np.array([p.deviations for p in predictions]), np.array(found)


def tool_error(joints, truth):
    return np.linalg.norm((spider().tool_pose(joints) - spider().tool_pose(truth))[:, :3, 3], axis=1).mean()


@pytest.mark.parametrize("fps", [5, 15, 30])
def test_the_prediction_beats_the_last_posture_and_knows_its_error(arsom, fps):
    times = np.arange(0, 20, 1 / fps)
    truth = programme(7, 24).joints(times)
    predicted, deviations, found = follow(arsom, times, truth)
    assert tool_error(predicted[1:], truth[1:]) < 0.5 * tool_error(found[:-1], truth[1:])
    assert 0.93 < np.mean(np.abs(predicted - truth) < 2 * deviations) < 0.999


def test_the_jerks_of_a_teleoperated_arm_are_not_carried_forward(arsom):
    times = np.arange(0, 60, 0.2)
    pace = np.random.default_rng(0).uniform(0.1, 1.9, len(times))
    truth = programme(7, 24).joints(np.cumsum(pace) * 0.06)
    taught = train_arsom(spider(), [Demonstration(times[:180], truth[:180])])
    predicted, deviations, found = follow(taught, times[180:], truth[180:])
    assert taught.roughness > arsom.roughness
    assert tool_error(predicted[1:], truth[181:]) < 0.9 * tool_error(found[:-1], truth[181:])
    assert np.mean(np.abs(predicted - truth[180:]) < 2 * deviations) > 0.9


def test_a_hidden_elbow_is_carried_by_the_other_joints(arsom):
    times = np.arange(0, 24, 1 / 15)
    truth = programme(7, 24).joints(times)
    hidden = times % 4 > 2
    predicted, deviations, _ = follow(arsom, times, truth, lambda time: [3] if time % 4 > 2 else [])
    last_seen = truth[np.maximum.accumulate(np.where(hidden, 0, np.arange(len(times))))]
    miss = np.abs(predicted - truth)[hidden, 3]
    miss_if_held = np.abs(last_seen - truth)[hidden, 3]
    assert miss.mean() < 0.7 * miss_if_held.mean()
    assert np.mean(miss < 2 * deviations[hidden, 3]) > 0.95


def test_an_arm_that_only_gets_its_prediction_back_comes_to_rest_ever_less_sure(arsom):
    times = np.arange(0, 24, 1 / 15)
    predicted, deviations, _ = follow(arsom, times, programme(7, 24).joints(times), lambda t: slice(8 * (t > 2)))
    assert np.ptp(predicted[-100:], axis=0).max() < 0.01
    assert (deviations[-1] > 10 * deviations[29]).all() and deviations.max(axis=1)[1:].max() < 1


def test_a_joint_that_never_moved_in_this_way_is_still_followed(arsom):
    times = np.arange(0, 4, 1 / 30)
    truth = HOME + 0.4 * np.sin(5 * times[:, None]) * np.eye(8)[2]
    assert np.abs(follow(arsom, times, truth)[2] - truth).max() < 0.02


def test_a_leap_of_the_tracker_is_not_taken_for_speed(arsom):
    describer = Describer(arsom, spider())
    for frame in range(31):
        describer.observe(frame / 30, Posture(HOME + (frame == 30) * 0.5 * np.eye(8)[4], np.diag(NOISE**2)))
    assert describer.predict(31 / 30).joints[4] == pytest.approx(0.5, abs=0.05)


def test_the_doubt_grows_with_the_step_until_there_is_no_prediction(arsom):
    describer = Describer(arsom, spider())
    assert describer.predict(0.0) is None
    describer.observe(0.0, Posture(np.array(HOME), np.diag(NOISE**2)))
    assert (np.diff([describer.predict(time).deviations for time in (0.01, 0.1, 0.5)], axis=0) > 0).all()
    assert describer.predict(2.0) is None


@pytest.mark.parametrize("seconds", [0.01, 0.2, 1.0])
def test_the_transition_is_van_loans(seconds):
    change = np.array([[0, 1, 0], [0, 0, 1], [0, -9.0, -4.0]])
    blocks = expm(seconds * np.block([[-change, np.diag((0, 0, 1))], [np.zeros((3, 3)), change.T]]))
    transition, spread = transition_over(seconds, 9.0, 4.0)
    np.testing.assert_allclose(transition, blocks[3:, 3:].T, rtol=0.01)
    np.testing.assert_allclose(spread.diagonal(), (blocks[3:, 3:].T @ blocks[:3, 3:]).diagonal(), rtol=0.05)
