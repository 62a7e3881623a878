from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsight.geometry.transforms import apply
from armsight.perception.calibration.estimate import FOCAL, POSE, Estimate
from armsight.perception.calibration.moments import Moments
from armsight.perception.calibration.outline_fit import OutlineFit
from armsight.perception.calibration.survey import take_survey
from armsight.perception.calibration.track_fit import TrackFit
from armsight.perception.calibration.tracks import Follower
from armsight.recordings.joint_log import JointLog
from armsight.values import no_progress
from tests.perception.calibration.scenes import (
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

TRUTH = Estimate(CAMERA, np.zeros(1), np.array([0.3, 0.1, 0.3]))


@given(st.lists(st.floats(-0.4, 0.4), min_size=4, max_size=4))
def test_turning_and_zooming_keep_the_pivot_in_its_place_in_the_picture(values):
    step = np.zeros(TRUTH.size)
    step[[0, 1, 2, FOCAL]] = values
    camera = TRUTH.stepped(step).camera
    assert camera.project_from_base(TRUTH.pivot) == pytest.approx(CAMERA.project_from_base(TRUTH.pivot))
    assert camera.pose[:3, :3] @ camera.pose[:3, :3].T == pytest.approx(np.eye(3))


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
    fit = TrackFit(ARM, lens_of(CAMERA), pixels, Moments([log.at], np.zeros(len(times), int), times))
    found = fit.refine(fit.search(np.zeros(1), POSE, rng)[0], POSE, 0.05, 20)
    assert found.camera.pose == pytest.approx(CAMERA.pose, abs=3e-3)
    assert fit.explained(found)[40:].all() and fit.explained(found)[:40].mean() < 0.1


@pytest.mark.parametrize("shift_px", [0.0, 0.4, -1.7])
def test_edges_are_found_to_a_fraction_of_a_pixel(shift_px):
    recording = photographs()
    moments = Moments([recording.log.at], np.zeros(5, int), recording.log.times)
    shifted = replace(TRUTH, camera=replace(CAMERA, cx=CAMERA.cx - shift_px))
    matches = OutlineFit(ARM, np.array(recording.footage.images), moments).match(shifted, 1.0)
    across, offsets = matches.outline.normals[:, 0], matches.edges.offsets
    right, left = (np.median(offsets[matches.edges.found & (side * across > 0.95)]) for side in (1, -1))
    assert (right - left) / 2 == pytest.approx(shift_px, abs=0.15)


def test_an_hour_of_video_is_read_only_in_parts():
    repeats, log = 3600 // SECONDS, log_of(0)
    long = with_images(video(), video().footage.images * repeats)
    long = replace(long, log=JointLog(np.arange(len(log.times) * repeats) * 0.02, np.tile(log.joints, (repeats, 1))))
    survey = take_survey(ARM, [long], 40, no_progress)
    assert long.footage.decoded < 70 * FPS
    assert np.ptp(survey.views.times) > 2000 and len(survey.images) < 60
