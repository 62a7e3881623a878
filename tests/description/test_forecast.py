from dataclasses import replace

import numpy as np
import pytest

from armsight.description.describer import Describer
from armsight.errors import ArmsightError
from armsight.simulation.spider import spider
from tests.description.episodes import movements, postures, programme

TIMES = np.arange(0, 23, 0.1)
UNSEEN = programme(7, 24)


def tool(joints):
    return spider().tool_pose(np.array(joints))[..., :3, 3]


def misses(joints, times):
    return np.linalg.norm(tool(joints) - tool(UNSEEN.joints(times)), axis=1)


def forecasts(arsom, joints, seconds):
    describer = Describer(arsom, spider())
    made = []
    for time, posture in zip(TIMES, postures(joints), strict=False):
        describer.observe(time, posture)
        made.append(describer.forecast(seconds))
    return made


@pytest.mark.parametrize("seconds", [0.3, 0.5, 1.0])
def test_the_forecast_beats_constant_velocity_and_knows_its_error(arsom, seconds):
    truth = UNSEEN.joints(TIMES)
    made = forecasts(arsom, truth, seconds)
    assert made[:2] == [None, None]
    joints = np.array([forecast.posture.joints for forecast in made[2:]])
    deviations = np.array([forecast.posture.deviations for forecast in made[2:]])
    then = TIMES[2:] + seconds
    extended = truth[2:] + (truth[2:] - truth[:-2]) * seconds / 0.2
    assert misses(joints, then).mean() < 0.75 * misses(extended, then).mean()
    assert 0.88 < np.mean(np.abs(joints - UNSEEN.joints(then)) < 2 * deviations) < 0.995


def test_the_next_movement_is_foretold(arsom):
    made = forecasts(arsom, UNSEEN.joints(TIMES), 0.5)
    pairs = zip(UNSEEN.labels, UNSEEN.labels[1:], strict=False)
    hits = [made[int(10 * now.end) - 1].predicate == later.predicate for now, later in pairs if now.end < TIMES[-1]]
    assert np.mean(hits) > 0.75


def test_the_next_movements_confidence_is_how_often_it_is_right(arsom):
    describer = Describer(arsom, spider())
    outcomes = []
    for time, posture in zip(TIMES[:-10], postures(UNSEEN.joints(TIMES)), strict=False):
        guess = describer.observe(time, posture).predicate
        forecast = describer.forecast(0.5)
        coming = [label.predicate for label in UNSEEN.labels if label.end > time - 0.45 and label.predicate != guess]
        if forecast:
            outcomes.append((forecast.predicate == coming[0], forecast.confidence))
    right, confidence = np.mean(outcomes, axis=0)
    assert confidence == pytest.approx(right, abs=0.1)


def test_a_lost_arm_is_carried_better_than_by_its_last_velocity_but_its_hand_is_not(arsom):
    truth = UNSEEN.joints(TIMES)
    is_lost = np.arange(len(TIMES)) % 14 >= 10
    describer = Describer(arsom, spider())
    predicted = []
    for time, posture in zip(TIMES, postures(np.where(is_lost[:, None], np.nan, truth)), strict=True):
        predicted.append(describer.predict(time))
        describer.observe(time, posture)
        assert posture or describer.forecast(0.5) is None
    found = np.arange(14, len(TIMES), 14)
    carried = np.array([predicted[frame].joints for frame in found])
    extended = truth[found - 5] + 2.5 * (truth[found - 5] - truth[found - 7])
    assert misses(carried, TIMES[found]).mean() < 0.75 * misses(extended, TIMES[found]).mean()
    was_still = np.abs(truth[found - 5, 7] - truth[found - 9, 7]) < 1e-6
    assert np.abs(carried - truth[found - 5])[was_still, 7].max() < 0.01


@pytest.mark.parametrize(
    "unusual",
    [
        pytest.param(lambda times: UNSEEN.joints(times) + 1.5 * np.eye(8)[2], id="another posture"),
        pytest.param(lambda times: UNSEEN.joints(3 * times), id="three times as fast"),
        pytest.param(
            lambda times: UNSEEN.joints(times) + 0.1 * np.sin(13 * times)[:, None] * np.eye(8)[1], id="shaking"
        ),
    ],
)
def test_novelty_tells_the_routine_from_other_motion(arsom, unusual):
    times = TIMES[:80]
    usual = [movement.novelty for movement in movements(arsom, times, UNSEEN.joints(times))]
    other = [movement.novelty for movement in movements(arsom, times, unusual(times))]
    assert np.median(usual) < 1 < np.median(other)


@pytest.mark.parametrize("seconds", [0, -1, 1.01, np.nan])
def test_a_forecast_out_of_range_is_refused(arsom, seconds):
    with pytest.raises(ArmsightError, match="up to 1 s"):
        Describer(arsom, spider()).forecast(seconds)


def test_an_older_map_asks_to_be_taught_again_and_scores_no_novelty(arsom):
    older = replace(arsom, forecaster=None, successors=None)
    with pytest.raises(ArmsightError, match="Teach it again"):
        Describer(older, spider()).forecast(0.5)
    assert {movement.novelty for movement in movements(older, TIMES[:40], UNSEEN.joints(TIMES[:40]))} == {None}
