"""What a misfit adds to the covariance, for fits that are made up."""

from types import SimpleNamespace

import numpy as np
import pytest

from armsight.perception.checks.misfit import Misfit
from armsight.simulation.spider import spider

ARM = spider()
LINKS = len(ARM.links)
JOINTS = len(ARM.joints)
FOREARM = ARM.chain[3]
USUAL_SUPPORT = 0.95
USUAL = np.eye(JOINTS) * 1e-7
PRIOR = SimpleNamespace(precision=np.eye(JOINTS), examples=np.eye(JOINTS))


def fits(support=USUAL_SUPPORT, move_px=0.0, points=50):
    """A chain fit and a free fit, in which only the forearm has this support, this move and so many points."""
    rng = np.random.default_rng(0)
    is_forearm = np.arange(LINKS) == FOREARM
    counts = np.where(is_forearm, points, 50)
    supports = np.where(is_forearm, support, USUAL_SUPPORT)
    outline = SimpleNamespace(links=np.arange(LINKS).repeat(counts))
    angles = rng.uniform(0, 2 * np.pi, counts.sum())
    fit = SimpleNamespace(
        outline=outline,
        link_support=(supports, counts),
        jacobian=rng.normal(0, 50, (counts.sum(), JOINTS)),
        lines=SimpleNamespace(has_say=slice(None)),
    )
    free = SimpleNamespace(
        outline=outline,
        counts=counts,
        support=supports,
        moves=np.outer(is_forearm, [move_px, 0.0, 0.0]),
        jacobian=np.array([np.cos(angles), np.sin(angles), 0 * angles]),
    )
    return fit, free


def added(*frames, doubt_px=0.0):
    """What is added after these frames, at 10 a second."""
    misfit = Misfit(ARM, SimpleNamespace(link_support=np.full(LINKS, USUAL_SUPPORT)), PRIOR)
    for index, (fit, free) in enumerate(frames):
        misfit.observe(fit, free, index / 10)
    return misfit.covariance(fit, USUAL, doubt_px)


def widening(covariance):
    """The deviation of each joint but the gripper's, as a multiple of the usual."""
    return np.delete(np.sqrt((USUAL + covariance).diagonal() / USUAL.diagonal()), ARM.gripper)


def test_a_fit_as_in_teaching_adds_nothing():
    assert not added(fits(move_px=3.0)).any()


@pytest.mark.parametrize("forearm", [{"support": 0.7}, {"support": 0.3, "move_px": 5.0, "points": 15}])
def test_a_link_that_stays_put_or_hardly_shows_less_than_doubles_the_deviations(forearm):
    covariance = added(*[fits(**forearm)] * 30)
    assert 1.2 < widening(covariance).min() <= widening(covariance).max() < 2
    assert np.linalg.eigvalsh(covariance).min() > 0


@pytest.mark.parametrize("forearm", [{"support": 0.7, "move_px": 2.0}, {"support": 0.3}])
def test_a_link_that_is_out_of_place_or_mostly_unseen_widens_them_in_full(forearm):
    assert widening(added(*[fits(**forearm)] * 30)).min() > 10


def test_the_opening_is_as_doubtful_with_no_strain():
    calm = added(fits(support=0.7))
    strained = added(fits(support=0.7, move_px=2.0))
    assert calm[ARM.gripper, ARM.gripper] == strained[ARM.gripper, ARM.gripper] > 10 * USUAL.max()


def test_a_strain_outlasts_its_frame_and_then_fades():
    calm = fits(support=0.7)
    strained = fits(support=0.7, move_px=2.0)
    assert widening(added(*[calm] * 20, strained, calm)).min() > 10
    assert widening(added(*[strained] * 20, *[calm] * 30)).max() < 2


def test_a_camera_that_has_moved_counts_in_full_with_no_strain():
    fit, free = fits(support=0.7)
    # Each link is one measurement in x and y, whose variance rises by 2 px squared.
    expected = 4 * np.linalg.inv(fit.jacobian.T @ fit.jacobian * 2 / 50)
    assert widening(added((fit, free), doubt_px=2.0)) == pytest.approx(widening(expected), rel=0.01)
