from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.errors import ArmsightError
from armsight.servo.targets.finder import NotFound, Sighting, TargetFinder
from armsight.servo.targets.outline import UNIT_SQUARE, TargetOutline
from armsight.simulation.prints import random_print
from tests.servo.targets.scenes import CAMERA, FACE, facing, finder, picture_of, true_corners

POSE = facing((0.3, -0.2), 0.4)


def miss(seen, pose, camera=CAMERA):
    assert isinstance(seen, Sighting), seen
    return np.linalg.norm(seen.corners_px - true_corners(pose, camera), axis=1).max()


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(st.floats(-0.7, 0.7), st.floats(-0.7, 0.7), st.floats(-3.1, 3.1), st.floats(0.4, 0.8))
def test_corners_and_centre_are_right_at_any_turn(pitch, yaw, turn, distance):
    pose = facing((pitch, yaw), turn, (0.02, -0.01, distance))
    seen = finder().find(picture_of(pose))
    assert miss(seen, pose) < 0.4
    assert seen.centre_px == pytest.approx(CAMERA.project(pose[:3, 3]), abs=0.1)


def test_orb_finds_the_same_corners():
    assert miss(finder("orb").find(picture_of(POSE)), POSE) < 0.3


def test_a_target_seen_from_70_degrees_aside_is_found():
    pose = facing((0, np.radians(70)), at=(0, 0, 0.35))
    assert miss(finder().find(picture_of(pose)), pose) < 0.6


def test_blur_and_shade_move_no_corner():
    picture = picture_of(POSE)
    assert miss(finder().find(cv2.GaussianBlur(picture, (0, 0), 2)), POSE) < 0.5
    assert miss(finder().find(picture // 8), POSE) < 0.5


def test_a_distorting_lens_is_allowed_for():
    camera, pose = replace(CAMERA, distortion=(-0.3, 0.08)), facing((0.2, 0), 0.1, (0.06, 0.03, 0.4))
    assert miss(finder().find(picture_of(pose, camera), camera), pose, camera) < 0.3


def test_hidden_corners_are_still_placed():
    picture = picture_of(POSE)
    picture[:, 225:] = 60
    seen = finder().find(picture)
    assert miss(seen, POSE) < 1
    assert 0.4 < seen.agreement < 0.8
    assert (seen.seen_px[:, 0] < 230).all()


def test_one_of_two_copies_is_found():
    left, right = facing(at=(-0.15, 0, 0.7)), facing(at=(0.15, 0, 0.7))
    seen = finder().find(np.hstack([picture_of(left)[:, :200], picture_of(right)[:, 200:]]))
    assert min(miss(seen, left), miss(seen, right)) < 0.4


def sharing_a_logo():
    face = random_print(3, 320)[:240]
    face[:100, :130] = FACE[:100, :130]
    return face


@pytest.mark.parametrize("face", [random_print(3, 320), FACE[:, ::-1].copy(), sharing_a_logo(), 0 * FACE])
@pytest.mark.parametrize("detector", ["sift", "orb"])
def test_anything_else_is_not_found(face, detector):
    assert isinstance(finder(detector).find(picture_of(facing(at=(0, 0, 0.35)), face=face)), NotFound)


def test_following_needs_no_keypoints_and_ends_when_the_target_goes():
    moved, jumped = facing((0.31, -0.2), 0.42, (0.004, 0, 0.5)), facing(turn=2, at=(0.08, 0, 0.6))
    last = finder().find(picture_of(POSE))
    followed, found_anew = (finder().find(picture_of(pose), last=last) for pose in (moved, jumped))
    assert followed.matches == 0 < found_anew.matches
    assert max(miss(followed, moved), miss(found_anew, jumped)) < 0.3
    assert isinstance(finder().find(picture_of(POSE, face=random_print(3, 320)), last=last), NotFound)


def test_the_stated_deviation_is_the_scatter_of_repeated_fits():
    homography = cv2.getPerspectiveTransform(np.float32(UNIT_SQUARE), np.float32(true_corners(POSE)))
    outline, random = TargetOutline(homography, None), np.random.default_rng(0)
    places = random.uniform(0.1, 0.6, (40, 2))
    fits = [cv2.findHomography(places, outline.pixels(places) + random.normal(0, 0.1, (40, 2)))[0] for _ in range(400)]
    scatter = np.sqrt(np.var([TargetOutline(fit, None).pixels(UNIT_SQUARE) for fit in fits], axis=0).sum(axis=1)).max()
    assert outline.corner_deviation_px(places, 0.1) == pytest.approx(scatter, rel=0.12)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: TargetFinder(0 * FACE), "0 keypoints"),
        (lambda: TargetFinder(FACE, "surf"), "sift, orb"),
        (lambda: finder().find(FACE / 255), "uint8"),
        (lambda: finder().find(FACE[:5]), "320x5"),
        (lambda: finder().find(FACE, CAMERA), "its camera is 400x300"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ArmsightError, match=words):
        call()
