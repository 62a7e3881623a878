"""A plain bar stands for the arm. It moves 2 px in each of the first 10 frames, at 10 frames a second."""

import cv2
import numpy as np
import pytest

from armsight.perception.checks.freeze import Freeze, Pace
from armsight.perception.frame.change import NoiseMeter

SIZE = (320, 240)
FULL_SPEED = Pace(is_fast=True)
SLOWING = Pace(is_fast=True, is_slowing=True)
SLOW = Pace()
GRAINS = np.random.default_rng(0).integers(0, 4, (7, *SIZE[::-1], 3), np.uint8)
MOVE = list(range(0, 20, 2))


def corners(place):
    return np.add([[100, 60], [130, 60], [170, 200], [140, 200]], (place, 0))


def picture(place, grain=0):
    return cv2.fillPoly(np.full((*SIZE[::-1], 3), 60, np.uint8), [corners(place)], (200, 200, 200)) + GRAINS[grain % 7]


def with_clock(image, index, at):
    return cv2.putText(image.copy(), f"09:41:{index * 0.1007:06.3f}", at, 0, 0.4, (255, 255, 255))


def judged(places, images, pace, least_noise=0.0):
    freeze = Freeze(least_noise, SIZE)
    states = []
    for index, (place, image) in enumerate(zip(places, images, strict=True)):
        states.append(freeze.judge(image, index / 10, pace))
        ends = corners(place)
        freeze.aim([np.linspace(ends, np.roll(ends, 1, axis=0), 20).reshape(-1, 2)])
    return states


@pytest.mark.parametrize("clock_at", [(-200, 0), (8, 20), (110, 130)], ids=["no clock", "clock", "clock on the arm"])
@pytest.mark.parametrize(
    ("pace", "least_noise", "state", "within_frames"),
    [(FULL_SPEED, 0, "frozen", 3), (SLOW, 1, "frozen", 10), (SLOW, 0, "still", 11), (SLOWING, 0, "still", 11)],
)
def test_a_held_picture_is_frozen_where_no_resting_arm_explains_it(clock_at, pace, least_noise, state, within_frames):
    images = [picture(place, n) for n, place in enumerate(MOVE)]
    images += [images[-1]] * 30 + [picture(40)]
    places = MOVE + MOVE[-1:] * 30 + [40]
    states = judged(places, [with_clock(image, n, clock_at) for n, image in enumerate(images)], pace, least_noise)
    assert set(states[:10]) == {"live"}
    assert set(states[10 + within_frames : 40]) == {state}
    assert states[40] == "live"


def test_a_key_frame_does_not_end_a_freeze_but_lasting_noise_does():
    grains = [0] * 20 + [1] * 10 + list(range(2, 12))
    places = MOVE + MOVE[-1:] * 30
    states = judged(places, map(picture, places, grains), FULL_SPEED)
    assert set(states[13:31]) == {"frozen"}
    assert set(states[36:]) == {"live"}


def test_an_arm_that_stops_dead_before_a_noisy_camera_is_live():
    places = MOVE + MOVE[-1:] * 30
    states = judged(places, map(picture, places, range(40)), FULL_SPEED, least_noise=1)
    assert set(states[13:]) == {"live"}


@pytest.mark.parametrize(("rows_before", "rows_after"), [(0, 0), (56, 40)], ids=["nothing changes", "a part flickers"])
def test_a_resting_arm_that_the_tracker_takes_for_fast_is_not_frozen(rows_before, rows_after):
    rng = np.random.default_rng(0)
    freeze = Freeze(0.0, SIZE)
    states = set()
    for index in range(30):
        image = picture(0)
        rows = rows_before if index < 10 else rows_after
        image[:rows] = rng.integers(0, 256, image[:rows].shape)
        states.add(freeze.judge(image, index / 10, FULL_SPEED))
    assert states <= {"live", "still"}


@pytest.mark.parametrize("times_shown", [2, 3, 5])
def test_a_camera_that_shows_each_picture_several_times_is_not_frozen(times_shown):
    places = np.repeat(np.arange(0, 40, 4), times_shown).tolist()
    states = judged(places, map(picture, places, places), FULL_SPEED, least_noise=1)
    assert states[-6 * times_shown :] == 6 * ["live", *["repeat"] * (times_shown - 1)]


@pytest.mark.parametrize(("grains", "noise"), [([0] * 20, 0), (np.arange(20) // 2, 1.25)], ids=["none", "repeated"])
def test_a_cameras_noise_is_measured_apart_from_a_clock_and_from_repeated_frames(grains, noise):
    meter = NoiseMeter()
    for index, grain in enumerate(grains):
        meter.add(with_clock(picture(0, grain), index, (8, 20)), index / 10)
    assert meter.least == pytest.approx(noise, rel=0.05)
