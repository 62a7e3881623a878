import numpy as np
import pytest
import torch

from armsight.agent.station import Station
from armsight.perception.acquisition import Acquisition
from armsight.perception.frame.pyramid import FramePyramid, Pyramid
from armsight.perception.snakes.outline import project
from armsight.perception.snakes.profiles import REACH, LinePictures, compare, read_profiles
from armsight.perception.snakes.snakes import CameraFrame, settle
from armsight.perception.snakes.update import Prior, update
from armsight.perception.training.line_scorer import LineNetwork
from armsight.simulation.pictures import Studio
from armsight.simulation.programme import pick_and_place


@pytest.fixture(scope="module")
def model(taught):
    return Station.open(taught.station).perception


def picture(model, joints):
    image = model.camera_model.rectifier.rectify(Studio(model.arm, model.camera_model.rectifier.camera).picture(joints))
    return FramePyramid(Pyramid(image), model.camera_model.background.gain(image))


def tool_error(model, joints, truth):
    return np.linalg.norm(model.arm.tool_pose(joints)[:3, 3] - model.arm.tool_pose(truth)[:3, 3])


POSTURES = pick_and_place(7, 30).joints(np.linspace(2, 28, 4))


def test_points_move_along_their_normals_as_finite_differences_say(model):
    arm, camera, joints = model.arm, model.camera_model.rectifier.pinhole, POSTURES[0]
    rendering, outline, _ = model.camera_model.snakes(model.arm).render(joints)
    pixels, jacobian = project(arm, camera, outline, joints)
    assert pixels == pytest.approx(outline.pixels + rendering.surface.corner, abs=1e-3)
    for index, step in enumerate(1e-6 * np.eye(len(joints))):
        moved = (project(arm, camera, outline, joints + step)[0] - pixels) / 1e-6
        assert jacobian[:, index] == pytest.approx((moved * outline.normals).sum(axis=1), abs=1e-2)


@pytest.mark.parametrize("truth", POSTURES)
def test_snakes_started_beside_the_arm_settle_on_it(model, truth):
    start = truth + np.where(model.arm.slides, 0, 0.04)
    fit = model.camera_model.snakes(model.arm).settle(
        picture(model, truth), start, Prior(start, 10 * np.eye(len(truth))), (3, 2, 2, 1, 0)
    )
    assert tool_error(model, fit.joints, truth) < tool_error(model, start, truth) / 4


@pytest.mark.parametrize("truth", POSTURES)
def test_the_arm_is_found_with_no_start(model, truth):
    fit = Acquisition(
        model.camera_model, model.camera_model.snakes(model.arm), model.posture_prior, picture(model, truth)
    ).find()
    assert tool_error(model, fit.joints, truth) < 0.02 * model.arm.length


def test_the_evidence_is_the_network_that_was_trained():
    rng, network = np.random.default_rng(0), LineNetwork(5)
    torch.nn.init.normal_(network.link_biases)
    links = rng.integers(0, 5, 45)
    frame, background, rendering = (rng.integers(0, 256, (30, 40, channels), np.uint8) for channels in (3, 3, 4))
    pixels, normals = rng.uniform(0, 60, (45, 2)), rng.normal(0, 0.7, (45, 2))
    lines = LinePictures(frame, np.ones(3), background, pixels, rendering, pixels + 1, normals, 1)
    profiles = read_profiles(lines, np.arange(45), REACH)
    with torch.no_grad():
        shares, offsets, std = network(torch.from_numpy(compare(*profiles).T), torch.from_numpy(links))
    mixture = network.export().score(lines, links, np.arange(45), (REACH,))
    for ours, theirs in zip(mixture, (shares[:, :-1].exp(), offsets, std), strict=True):
        assert ours == pytest.approx(theirs.numpy(), abs=1e-4)


def test_a_line_is_scored_further_out_unless_its_point_is_surely_near_its_middle(model):
    snakes = model.camera_model.snakes(model.arm)
    rendered = snakes.render(POSTURES[0])
    outline = rendered.outline
    is_displaced = np.arange(len(outline.links)) % 2 == 0
    pixels = outline.pixels + rendered.rendering.surface.corner + 3 * outline.normals * is_displaced[:, None]
    lines = LinePictures.of(picture(model, POSTURES[0]), snakes.background, rendered, pixels, 0)
    quick = snakes.line_scorer.score(lines, outline.links, np.arange(len(pixels)), (1, REACH))
    full = snakes.line_scorer.score(lines, outline.links, np.arange(len(pixels)), (REACH,))
    assert (quick.shares[~is_displaced, 0] == 0).mean() > 0.6
    assert (abs(quick.shares - full.shares).sum(axis=1) < 0.2).mean() > 0.8
    assert np.median((quick.shares * quick.offsets).sum(axis=1)[is_displaced]) == pytest.approx(-3, abs=0.5)


def test_two_measurements_of_one_picture_count_as_one_under_half_the_prior(model):
    snakes = model.camera_model.snakes(model.arm)
    frame = picture(model, POSTURES[1])
    start = POSTURES[1] + np.where(model.arm.slides, 0, 0.01)
    prior = Prior(start, 1e5 * np.eye(len(start)))
    half = Prior(start, prior.precision / 2)
    measurement = snakes.measure(frame, start)
    assert update(prior, start, [measurement] * 2) == pytest.approx(update(half, start, [measurement]))

    first, second = settle([CameraFrame(snakes, frame)] * 2, start, prior, (1, 0))
    alone = snakes.settle(frame, start, half, (1, 0))
    assert first.joints == pytest.approx(alone.joints) and second.support == pytest.approx(alone.support)
    assert first.joints != pytest.approx(snakes.settle(frame, start, prior, (1, 0)).joints, abs=1e-4)
