from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage.measure import regionprops

from armsight.agent.station import Station
from armsight.geometry.raster import link_image
from armsight.perception.frame.camera_shift import UNMOVED, CameraShift
from armsight.perception.frame.pyramid import FramePyramid, Pyramid
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.link_estimates import link_estimates
from armsight.perception.snakes.free_fit import settle_freely
from armsight.perception.snakes.update import Prior
from armsight.simulation.pictures import Studio
from armsight.simulation.programme import pick_and_place

POSTURES = pick_and_place(7, 30).joints(np.linspace(2, 28, 3))
FOREARM = "forearm"


@pytest.fixture(scope="module")
def station(taught):
    return Station.open(taught.station)


@pytest.fixture(scope="module")
def pictures(station):
    studio = Studio(station.arm, station.camera)
    return [(joints, studio.picture(joints)) for joints in POSTURES]


def silhouette(station, joints, name):
    names = [link.name for link in station.arm.links]
    return (link_image(station.arm, station.camera, joints) == names.index(name)).astype(np.uint8)


def true_centres(station, joints):
    pixels = station.camera.project_from_base(station.arm.moving_link_centres(joints))
    return {link.name: pixel for link, pixel in zip(station.arm.links[1:], pixels, strict=True)}


def with_link_moved(station, image, mask, shift=(0, 0), degrees=0, about=(0, 0)):
    """The turn is from x towards y, which is against OpenCV's."""
    warp = cv2.getRotationMatrix2D(tuple(about), -degrees, 1)
    warp[:, 2] += shift
    size = image.shape[1::-1]
    bare = np.where(mask[..., None], station.perception.camera_model.background.image, image)
    return np.where(cv2.warpAffine(mask, warp, size)[..., None], cv2.warpAffine(image, warp, size), bare)


def free_fit(station, image, chain_joints):
    """The chain is held at its joints, so that only the links' own snakes can move."""
    model = station.perception.camera_model
    snakes = model.snakes(station.arm)
    frame = FramePyramid(Pyramid(image), model.background.gain(image))
    fit = snakes.settle(frame, chain_joints, Prior(chain_joints, 1e12 * np.eye(len(chain_joints))), (0,))
    return settle_freely(snakes, frame, fit, model.baseline.link_support)


def estimates(station, image, chain_joints):
    free = free_fit(station, image, chain_joints)
    return {one.link: one for one in link_estimates(station.arm, station.perception.camera_model, free, UNMOVED)}


def deviations_off(estimate, truth):
    miss = estimate.centre_px - truth
    return np.sqrt(miss @ np.linalg.solve(estimate.covariance_px, miss))


@pytest.mark.parametrize("shift", [(0, 0), (2, -1), (-3, -5), (4, 8), (0, -10)])
def test_a_displaced_link_shows_as_displaced_and_the_others_do_not(station, pictures, shift):
    for joints, image in pictures:
        found = estimates(station, with_link_moved(station, image, silhouette(station, joints, FOREARM), shift), joints)
        truth = true_centres(station, joints)
        truth[FOREARM] += shift
        assert found[FOREARM].centre_px == pytest.approx(truth[FOREARM], abs=1)
        assert len(found) >= 7
        assert np.median([np.hypot(*(one.centre_px - truth[name])) for name, one in found.items()]) < 0.5
        assert max(deviations_off(one, truth[name]) for name, one in found.items()) < 4


def test_the_links_are_where_the_picture_has_them_even_if_the_chain_is_wrong(station, pictures):
    for joints, image in pictures:
        wrong = joints + 0.03 * (np.arange(len(joints)) == 1)
        truth = true_centres(station, joints)[FOREARM]
        assert np.hypot(*(true_centres(station, wrong)[FOREARM] - truth)) > 2
        assert estimates(station, image, wrong)[FOREARM].centre_px == pytest.approx(truth, abs=0.7)


@pytest.mark.parametrize("degrees", [-4, 0, 4])
def test_a_link_runs_along_its_silhouette_and_shows_a_turn(station, pictures, degrees):
    for joints, image in pictures:
        mask = silhouette(station, joints, FOREARM)
        turned = with_link_moved(station, image, mask, degrees=degrees, about=true_centres(station, joints)[FOREARM])
        straight = estimates(station, image, joints)[FOREARM].direction_rad
        along = np.pi / 2 - regionprops(mask)[0].orientation
        assert abs(np.sin(straight - along)) < 0.15
        turn = estimates(station, turned, joints)[FOREARM].direction_rad - straight
        assert np.degrees(np.arcsin(np.sin(turn))) == pytest.approx(degrees, abs=1)


def test_a_link_whose_ends_are_hidden_is_less_sure_along_itself_than_across(station, pictures):
    joints, image = pictures[0]
    model = station.perception.camera_model
    snakes = model.snakes(station.arm)
    whole = estimates(station, image, joints)[FOREARM]
    along = np.array([np.cos(whole.direction_rad), np.sin(whole.direction_rad)])
    rendered = snakes.render(joints)
    sides = rendered._replace(outline=rendered.outline.subset(np.abs(rendered.outline.normals @ along) < 0.25))
    frame = FramePyramid(Pyramid(image), np.ones(3))
    fit = snakes.settle(frame, joints, Prior(joints, 1e12 * np.eye(len(joints))), (0,), sides)
    free = settle_freely(snakes, frame, fit, model.baseline.link_support)
    (found,) = [one for one in link_estimates(station.arm, model, free, UNMOVED) if one.link == FOREARM]
    variances, axes = np.linalg.eigh(found.covariance_px)
    assert variances[1] > 4 * variances[0]
    assert abs(axes[:, 1] @ along) > 0.98


def test_a_hidden_link_has_no_estimate(station, pictures):
    joints, image = pictures[0]
    covered = image.copy()
    covered[cv2.dilate(silhouette(station, joints, FOREARM), np.ones((15, 15))) > 0] = (40, 120, 40)
    assert FOREARM not in estimates(station, covered, joints)


def test_estimates_are_in_the_cameras_own_picture(station, pictures):
    joints, image = pictures[0]
    model = station.perception.camera_model
    free = free_fit(station, image, joints)
    camera = station.camera.resized(2 * station.camera.width, 2 * station.camera.height)
    quarter_turn = CameraShift(np.array([[0.0, -1, 300], [1, 0, 0], [0, 0, 1]]), 1.0)
    plain = link_estimates(station.arm, model, free, UNMOVED)
    warped = link_estimates(station.arm, replace(model, rectifier=Rectifier(camera, 0.5)), free, quarter_turn)
    for before, after in zip(plain, warped, strict=True):
        x, y = before.centre_px
        assert after.centre_px == pytest.approx((2 * (300 - y) + 0.5, 2 * x + 0.5))
        assert np.sin(after.direction_rad - before.direction_rad) == pytest.approx(1)
        assert after.covariance_px.diagonal() == pytest.approx(4 * before.covariance_px.diagonal()[::-1])
