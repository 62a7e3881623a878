from dataclasses import replace

import numpy as np
import pytest

from armsight.geometry.transforms import transform
from armsight.perception.calibration.calibrate import calibrate
from tests.perception.calibration.scenes import ARM, CAMERA, errors, lens_of, log_of, photographs, video


def test_motion_gives_the_pose_and_a_late_log_its_delay():
    found = calibrate(ARM, [replace(video(), log=log_of(0, delay=0.12))], lens_of(CAMERA))
    millimetres, degrees = errors(found)
    assert millimetres < 3 and degrees < 0.3
    assert found.delays[0] == pytest.approx(0.12, abs=0.015)
    assert "behind the video" in found.summary
    assert found.camera.fx == CAMERA.fx
    assert millimetres / 5 < 1000 * found.uncertainty.position < 10


def test_no_camera_file_gives_the_focal_lengths_of_pixels_that_are_not_square():
    true = replace(CAMERA, fy=0.9 * CAMERA.fx)
    found = calibrate(ARM, [video(true)], None)
    assert found.camera.fx == pytest.approx(true.fx, rel=0.03)
    assert found.camera.fy / found.camera.fx == pytest.approx(0.9, abs=0.005)
    assert errors(found, true)[1] < 0.5
    assert found.delays == (0,)


def test_photographs_give_the_pose_of_a_camera_on_its_side_with_a_fisheye_lens():
    lens = replace(CAMERA, width=300, height=400, cx=152.0, cy=195.0, model="fisheye", distortion=(-0.1, 0.02, 0, 0))
    true = lens.posed(transform((0, 0, np.pi / 2), (0, 0, 0.2)) @ CAMERA.pose)
    found = calibrate(ARM, [photographs(true)], lens_of(true))
    millimetres, degrees = errors(found, true)
    assert millimetres < 6 and degrees < 0.6
    assert found.camera.distortion == true.distortion and found.delays == (0,)


def test_a_supplied_pose_is_kept_and_each_recording_gets_its_own_delay():
    recordings = [video(), replace(video(), log=log_of(0, delay=-0.9)), photographs()]
    found = calibrate(ARM, recordings, CAMERA)
    assert found.camera is CAMERA and found.uncertainty is None
    assert found.delays[0] == found.delays[2] == 0
    assert found.delays[1] == pytest.approx(-0.9, abs=0.015)


def test_the_same_recording_gives_the_same_answer():
    one, other = (calibrate(ARM, [photographs()], None) for _ in range(2))
    assert np.array_equal(one.camera.pose, other.camera.pose)
    assert one.camera.fx == one.camera.fy == pytest.approx(CAMERA.fx, rel=0.05)
