from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsight.calibration.lens import bent, in_plainest_model
from armsight.calibration.observations.clock import coarse_clock
from armsight.calibration.observations.joints_at_times import JointsAtTimes, LogTable
from armsight.calibration.observations.survey import take_survey
from armsight.calibration.observations.tracks import Follower
from armsight.calibration.parameters import FOCAL, POSE, Estimate, Hypothesis, Layout
from armsight.calibration.search.tracks import TrackSearch
from armsight.calibration.terms.outline import OutlineTerm
from armsight.calibration.terms.projection import project
from armsight.calibration.terms.tracks import TrackTerm
from armsight.geometry.transforms import apply
from armsight.recordings.joint_log.correction import Convention, Correction
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.synchronise import logged_speed
from armsight.values import no_progress
from tests.calibration.scenes import (
    ARM,
    CAMERA,
    FPS,
    SECONDS,
    lens_of,
    log_of,
    photographs,
    video,
    with_images,
)

COUNT = len(ARM.joints)
LAYOUT = Layout(COUNT, 1)
PLAIN = Convention(name="radians", correction=Correction.none(COUNT), is_scaled=np.ones(COUNT, bool))
TRUTH = Estimate(
    layout=LAYOUT,
    lens=CAMERA,
    finds_distortion=False,
    pose=CAMERA.pose,
    pivot=np.array([0.3, 0.1, 0.3]),
    hypothesis=Hypothesis(convention=PLAIN, correction=PLAIN.correction, anchors=np.zeros(COUNT)),
    values=np.zeros(LAYOUT.size),
)


def moments_of(log, times):
    return JointsAtTimes(LogTable([log.times], [log.joints]), np.zeros(len(times), int), times)


@given(st.lists(st.floats(-0.3, 0.3), min_size=4, max_size=4))
def test_turning_and_zooming_keep_the_pivot_in_its_place_in_the_picture(values):
    camera = TRUTH.stepped(np.array([0, 1, 2, FOCAL]), np.array(values)).camera
    assert camera.project_from_base(TRUTH.pivot) == pytest.approx(CAMERA.project_from_base(TRUTH.pivot))
    assert camera.pose[:3, :3] @ camera.pose[:3, :3].T == pytest.approx(np.eye(3))


def test_derivatives_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    times = np.arange(0, SECONDS, 0.02)
    moments = moments_of(JointLog(times, 0.4 * np.sin(times[:, None] / 2 + np.arange(COUNT))), rng.uniform(1, 12, 30))
    estimate = replace(TRUTH, finds_distortion=True).stepped(np.arange(LAYOUT.size), rng.normal(0, 0.02, LAYOUT.size))
    where = np.arange(30), rng.integers(1, len(ARM.links), 30), rng.normal(0, 0.02, (30, 3))
    free = np.arange(LAYOUT.size)
    derivatives = project(ARM, estimate, moments, *where, free).by_parameters
    for index in free:
        ends = [estimate.stepped(np.array([index]), np.array([step])) for step in (1e-5, -1e-5)]
        after, before = (project(ARM, end, moments, *where, free).pixels for end in ends)
        assert derivatives[..., index] == pytest.approx((after - before) / 2e-5, rel=0.02, abs=0.5), index


@given(st.floats(-0.3, 1.2))
def test_a_lens_of_the_family_is_written_as_opencv_reads_it(barrel):
    lens = bent(lens_of(CAMERA), barrel, 0.0)
    plain = in_plainest_model(lens)
    rays = lens.rays(np.array([[0.0, 0], [390, 150], [250, 100]]))
    opencv = cv2.fisheye.projectPoints if plain.model == "fisheye" else cv2.projectPoints
    pixels = opencv(rays[:, None], np.zeros(3), np.zeros(3), plain.matrix, np.array(plain.distortion))[0]
    assert pixels[:, 0] == pytest.approx(lens.project(rays), abs=0.15)


@pytest.mark.parametrize(("delay", "rate"), [(0, 0), (0.6, 0), (-1.2, 0), (0.2, 0.1), (0, -1 / 6)])
def test_the_coarse_clock_is_found_from_the_speed_alone(delay, rate):
    log = log_of(0, seconds=40)
    starts = np.arange(2, 38, 0.1)
    changes = np.column_stack([starts, starts + 0.1, logged_speed(ARM, log, starts, starts + 0.1)])
    clock = coarse_clock(ARM, replace(log, times=delay + (1 + rate) * log.times), changes)
    assert [clock.delay_at(2), clock.delay_at(38)] == pytest.approx([delay + 2 * rate, delay + 38 * rate], abs=0.1)


def test_tracks_follow_a_sliding_patch_and_not_the_scenery():
    rng, follower = np.random.default_rng(0), Follower()
    scenery, patch = (cv2.GaussianBlur(rng.integers(0, 255, (n, n), np.uint8), (0, 0), 1.2) for n in (200, 70))
    for frame in range(12):
        picture = scenery // 4
        picture[60:130, 20 + 3 * frame : 90 + 3 * frame] = patch
        follower.add(picture, frame / 10)
    moves = np.ptp(follower.finish(), axis=1)
    assert len(moves) > 20
    assert np.median(moves[:, 1:] / moves[:, :1], axis=0) == pytest.approx((30, 0), abs=0.3)


def test_exact_tracks_give_the_camera_despite_strays():
    rng, log = np.random.default_rng(0), log_of(0)
    times = rng.uniform(0, SECONDS - 2, (200, 1)) + np.linspace(0, 1.5, 8)
    links = rng.integers(3, 8, len(times))
    points = ARM.link_centres[links] + rng.uniform(-0.02, 0.02, (len(times), 3))
    poses = ARM.link_poses(log.at(times))[np.arange(len(times)), :, links]
    places = np.einsum("tnij,tj->tni", poses[..., :3, :3], points) + poses[..., :3, 3]
    pixels = cv2.projectPoints(
        apply(CAMERA.pose, places).reshape(-1, 3), np.zeros(3), np.zeros(3), CAMERA.matrix, None
    )[0]
    pixels = pixels.reshape(*times.shape, 2)
    pixels[:40] += rng.normal(0, 4, (40, 8, 2)).cumsum(axis=1)
    fit = TrackTerm(ARM, pixels, moments_of(log, times))
    search = TrackSearch(fit, np.array(POSE))
    found = search.run([replace(TRUTH, pose=np.eye(4))], is_posed=False, may_change=False)[0].estimate
    found = fit.refine(found, np.array(POSE), 0.05, 20)
    assert found.camera.pose == pytest.approx(CAMERA.pose, abs=3e-3)
    assert fit.explained(found)[40:].all() and fit.explained(found)[:40].mean() < 0.1


@pytest.mark.parametrize("shift_px", [0.0, 0.4, -1.7])
def test_edges_are_found_to_a_fraction_of_a_pixel(shift_px):
    recording = photographs()
    moments = moments_of(recording.log, recording.log.times)
    shifted = replace(TRUTH, lens=replace(CAMERA, cx=CAMERA.cx - shift_px))
    matches = OutlineTerm(ARM, np.array(recording.footage.images), moments).match(shifted, 1.0)
    across, offsets = matches.rim.normals[:, 0], matches.edges.offsets
    right, left = (np.median(offsets[matches.edges.found & (side * across > 0.95)]) for side in (1, -1))
    assert (right - left) / 2 == pytest.approx(shift_px, abs=0.15)


def test_an_hour_of_video_is_read_only_in_parts():
    repeats, log = 3600 // SECONDS, log_of(0)
    long = with_images(video(), video().footage.images * repeats)
    long = replace(long, log=JointLog(np.arange(len(log.times) * repeats) * 0.02, np.tile(log.joints, (repeats, 1))))
    survey = take_survey(ARM, [long], 40, no_progress)
    assert long.footage.decoded < 70 * FPS
    assert np.ptp(survey.views.times) > 2000 and len(survey.images) < 75
