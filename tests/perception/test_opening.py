import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from armsight.geometry.jaws import Jaws
from armsight.perception.hand.reader import OpeningReading
from armsight.perception.hand.sight import HandSight
from armsight.perception.opening import MISREAD_CHANCE, OpeningEstimate, with_read_opening
from armsight.perception.tracker import TrackResult
from armsight.simulation.spider import HOME, OPEN, spider
from armsight.values import Posture

SHARES = np.linspace(-0.2, 1.2, 29)


def peaks(*shares, std=0.05):
    weights = sum(norm.pdf(SHARES, share, std) for share in shares)
    return OpeningReading(OPEN * SHARES, weights / weights.sum())


def joined(share, usual_std, std, *readings):
    """Give the opening, its deviation and its doubt, as shares of the travel."""
    arm = spider()
    joints = np.array([*HOME[:-1], share * OPEN])
    posture = Posture(joints, np.eye(len(joints)) * (std * OPEN) ** 2)
    hands = tuple(map(HandSight, readings))
    tracked = TrackResult(belief=posture, posture=posture, grip_doubt=2 * (std - usual_std) * OPEN, hands=hands)
    result = with_read_opening(arm, Jaws.of(arm, np.array([HOME])), tracked)
    assert result.posture.joints[:-1] == pytest.approx(joints[:-1])
    assert result.belief.joints == pytest.approx(result.posture.joints)
    return np.array([result.posture.joints[-1], result.posture.deviations[-1], result.grip_doubt]) / OPEN


@given(st.floats(0, 1), st.floats(0.005, 0.5), st.floats(0, 1), st.floats(0, 1))
def test_the_product_has_the_moments_that_integration_gives(share, std, first, second):
    reading = peaks(first, second)
    grid = OPEN * np.linspace(share - 7 * std, share + 7 * std, 2001)
    density = norm.pdf(grid[:, None], reading.openings, OPEN * 0.025) @ reading.probabilities
    weights = norm.pdf(grid, OPEN * share, OPEN * std) * (
        (1 - MISREAD_CHANCE) * density + MISREAD_CHANCE / (1.4 * OPEN)
    )
    mean = np.average(grid, weights=weights)
    expected = mean, np.sqrt(np.average((grid - mean) ** 2, weights=weights))
    assert OpeningEstimate(OPEN * share, OPEN * std).times(reading) == pytest.approx(expected, abs=1e-5)


def test_a_clear_reading_corrects_snakes_that_do_not_fit_and_lifts_their_doubt():
    assert joined(0.8, 0.15, 0.4, peaks(0.3)) == pytest.approx((0.3, 0.15, 0), abs=0.04)


def test_exact_snakes_are_not_moved_by_a_wrong_reading():
    assert joined(0.8, 0.02, 0.02, peaks(0.3)) == pytest.approx((0.8, 0.02, 0), abs=1e-3)


@pytest.mark.parametrize("readings", [(), (None,), (peaks(0.2, std=0.4),)])
def test_an_opening_that_nothing_shows_is_not_seen(readings):
    assert joined(0.8, 0.1, 0.4, *readings) == pytest.approx((0.8, 0.4, np.inf))


def test_a_second_camera_reads_what_the_first_cannot():
    opening, _, doubt = joined(0.8, 0.1, 0.4, peaks(0.5, std=0.4), peaks(0.3))
    assert opening == pytest.approx(0.3, abs=0.05)
    assert doubt < 0.15
