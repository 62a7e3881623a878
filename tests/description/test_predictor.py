from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm

from armsight.description.describer import Describer
from armsight.description.features import SAMPLE_S, SAMPLES_A_TICK, WINDOW_SAMPLES
from armsight.description.predictor import Predictor, transition_over
from armsight.description.signals import JOINTS
from armsight.description.training import Demonstration, train_arsom
from armsight.simulation.spider import HOME, spider
from armsight.values import Posture
from tests.description.episodes import NOISE, noisy, postures, programme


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


FILTERS = ((-0.7, 1.55), (-0.3, 1.25))
"""One that swings back, and one that slowly comes to rest."""


@pytest.mark.parametrize("unit", [0, 1])
def test_each_unit_continues_a_movement_by_its_own_filter(arsom, unit):
    weights = arsom.weights.copy()
    weights[:2, -2:] = FILTERS
    steps = [0.0, 0.02]
    while len(steps) < 11:
        steps.append(np.dot(FILTERS[unit], steps[-2:]))
    truth = HOME + np.cumsum(steps)[:, None] * np.eye(8)[0]
    exact = 1e-12 * np.eye(8)
    predictor = Predictor(replace(arsom, weights=weights), spider(), 0.0, Posture(truth[0], exact))
    for tick in range(1, 6):
        predictor.correct(tick / 10, unit, Posture(truth[tick], exact))
    miss = abs(predictor.predict(1.0, unit).joints[0] - truth[10, 0])
    miss_at_constant_velocity = abs(truth[5, 0] + 5 * steps[5] - truth[10, 0])
    assert miss < 0.1 * miss_at_constant_velocity


def test_the_prediction_is_that_of_the_winning_unit(arsom):
    times = np.arange(0, 6, 0.1)
    seen = postures(programme(7, 24).joints(times))
    describer = Describer(arsom, spider())
    predictor = Predictor(arsom, spider(), times[0], seen[0])
    winners = [describer.observe(times[0], seen[0]).unit]
    for time, posture in zip(times[1:], seen[1:], strict=True):
        np.testing.assert_allclose(describer.predict(time).joints, predictor.predict(time, winners[-1]).joints)
        predictor.correct(time, winners[-1], posture)
        winners.append(describer.observe(time, posture).unit)
    assert len(set(winners)) > 5


def test_the_winners_filters_predict_unseen_steps_better_than_constant_velocity(arsom):
    times = np.arange(0, 24, SAMPLE_S)
    signals = arsom.scaler.signals(spider(), programme(7, 24).joints(times))
    ends = np.arange(WINDOW_SAMPLES, len(times) - SAMPLES_A_TICK)
    winners = arsom.classify(signals[ends[:, None] + np.arange(1 - WINDOW_SAMPLES, 1)])[0]
    ticks = ends[:, None] + SAMPLES_A_TICK * np.arange(-2, 2)
    steps = np.diff(signals[ticks, JOINTS], axis=1).swapaxes(1, 2)
    past = steps[..., :2]
    coming = steps[..., 2]
    error = np.sum((np.einsum("njk,nk->nj", past, arsom.weights[winners, -2:]) - coming) ** 2)
    error_at_constant_velocity = np.sum((past[..., -1] - coming) ** 2)
    assert error < 0.5 * error_at_constant_velocity
