from itertools import islice

import numpy as np
import pytest

from armsight.agent.station import Station
from armsight.geometry.raster import link_image
from armsight.perception.camera_tracker import CameraTracker
from armsight.perception.snakes.update import Prior
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log import read_joint_log

PREDICTION_STD = 0.02


@pytest.fixture(scope="module")
def station(taught):
    return Station.open(taught.station)


@pytest.fixture(scope="module")
def frames(taught, station):
    log = read_joint_log(taught.log, station.arm)
    return [(time, image, log.at(time)) for time, image in islice(open_footage(taught.video).frames(), 10, 34)]


def displaced(station, image, joints, link, shift):
    mask = (link_image(station.arm, station.camera, joints) == link)[..., None]
    bare = np.where(mask, station.perception.camera_model.background.image, image)
    return np.where(np.roll(mask, shift, (0, 1)), np.roll(image, shift, (0, 1)), bare)


def follow(station, frames, error=0.0):
    """Return each frame's outvoted link, and the tool's error as a share of the arm's length."""
    model = station.perception
    arm = model.arm
    camera = CameraTracker(arm, model.camera_model, model.posture_prior, ())
    outvoted = []
    errors = []
    for time, image, truth in frames:
        start = truth + error * ~arm.slides
        prior = Prior.independent(start, np.where(arm.slides, 0.1, 1) * PREDICTION_STD)
        fit = camera.follow(camera.check(image, time, closely=False).frame, start, prior)
        outvoted.append(fit.lines.outvoted and fit.lines.outvoted.link)
        errors.append(np.linalg.norm(arm.tool_pose(fit.joints)[:3, 3] - arm.tool_pose(truth)[:3, 3]) / arm.length)
    return outvoted, np.array(errors)


@pytest.mark.parametrize("place", [-4, -3])
def test_a_link_that_jumps_about_loses_its_say_and_regains_it_when_it_is_back(station, frames, place):
    link = station.arm.chain[place]
    rng = np.random.default_rng(0)
    spoiled = [
        (time, displaced(station, image, joints, link, rng.choice([-6, -4, 4, 6], 2)), joints)
        for time, image, joints in frames[:10]
    ]
    outvoted, errors = follow(station, spoiled + frames[10:])
    assert outvoted[3:10] == [link] * 7
    assert set(outvoted) == {link, None} and outvoted[-1] is None
    assert errors[3:].max() < 0.005


def test_no_link_is_outvoted_for_a_poor_prediction(station, frames):
    outvoted, errors = follow(station, frames[:8], error=PREDICTION_STD)
    assert outvoted == [None] * 8
    assert np.median(errors) < 0.005
