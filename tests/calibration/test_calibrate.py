from dataclasses import replace

import numpy as np
import pytest

from armsight.calibration.calibrate import calibrate
from armsight.geometry.transforms import transform
from tests.calibration.scenes import (
    ARM,
    CAMERA,
    errors,
    lens_of,
    log_of,
    photographs,
    video,
    with_joints,
)


def test_motion_gives_the_pose_and_a_late_log_its_delay():
    found = calibrate(ARM, [replace(video(), log=log_of(0, delay=0.12))], lens_of(CAMERA))
    millimetres, degrees = errors(found)
    assert millimetres < 3 and degrees < 0.3
    assert found.delays[0] == pytest.approx(0.12, abs=0.015)
    assert "behind the video" in found.summary
    assert found.camera.fx == CAMERA.fx
    assert millimetres / 3 < 1000 * found.uncertainty.position < 15
    assert (found.correction.gains == 1).all() and not found.correction.offsets.any()


def test_no_camera_file_gives_the_focal_lengths_of_pixels_that_are_not_square():
    true = replace(CAMERA, fy=0.9 * CAMERA.fx)
    found = calibrate(ARM, [video(true)], None, corrects_log=False)
    assert found.camera.fx == pytest.approx(true.fx, rel=0.03)
    assert found.camera.fy / found.camera.fx == pytest.approx(0.9, abs=0.005)
    assert errors(found, true)[1] < 0.5
    assert found.delays == (0,) and found.camera.is_pinhole


def test_photographs_give_the_pose_of_a_camera_on_its_side_with_a_fisheye_lens():
    lens = replace(CAMERA, width=300, height=400, cx=152.0, cy=195.0, model="fisheye", distortion=(-0.1, 0.02, 0, 0))
    true = lens.posed(transform((0, 0, np.pi / 2), (0, 0, 0.2)) @ CAMERA.pose)
    found = calibrate(ARM, [photographs(true)], lens_of(true))
    millimetres, degrees = errors(found, true)
    assert millimetres < 6 and degrees < 0.6
    assert found.camera.distortion == true.distortion and found.delays == (0,)


def test_a_supplied_pose_is_kept_and_each_recording_gets_its_own_delay():
    recordings = [video(), replace(video(), log=log_of(0, delay=-0.9)), photographs()]
    found = calibrate(ARM, recordings, CAMERA, corrects_log=False)
    assert found.camera is CAMERA and found.uncertainty is None
    assert found.delays[0] == found.delays[2] == 0
    assert found.delays[1] == pytest.approx(-0.9, abs=0.015)


def test_a_log_zeroed_by_hand_is_corrected_through_a_wide_lens_that_nobody_named():
    true = replace(CAMERA, distortion=(-0.25, 0.06, 0, 0, 0))
    log = video(true).log
    gains = np.array([1.05, 0.95, 1, -1.04, 1, 0.96, 1, 1])
    zeros = np.radians([0, 12, 0, -15, 0, 9, 0, 0])
    found = calibrate(ARM, [with_joints(video(true), log.joints * gains + zeros)], None)
    corrected = found.recordings[0].log.joints
    misses = ARM.tool_pose(corrected)[:, :3, 3] - ARM.tool_pose(log.joints)[:, :3, 3]
    assert np.linalg.norm(misses, axis=1).mean() < 0.008
    errors_of_zeros = (corrected - log.joints).mean(axis=0)[[1, 3, 5]]
    assert (np.abs(errors_of_zeros) < np.minimum(3 * found.uncertainty.zeros[[1, 3, 5]], np.radians(1.5))).all()
    points = ARM.tool_pose(log.joints)[::20, :3, 3]
    assert found.camera.project_from_base(points) == pytest.approx(true.project_from_base(points), abs=2.5)
    assert "barrel distortion" in found.summary


def test_a_supplied_pose_is_kept_while_swapped_columns_and_a_fast_clock_are_found():
    log = video().log
    order = [0, 1, 3, 2, 4, 5, 6, 7]
    recording = replace(video(), log=replace(log, times=1.08 * log.times, joints=log.joints[:, order]))
    found = calibrate(ARM, [recording], CAMERA)
    assert found.camera is CAMERA and found.correction.sources.tolist() == order
    assert found.clocks[0].rate == pytest.approx(0.08, abs=0.003)
    times = np.arange(1.0, 13)
    assert found.recordings[0].log.at(times) == pytest.approx(log.at(times), abs=0.02)


def test_photographs_tell_a_sign():
    joints = photographs().log.joints * (-1, 1, 1, 1, 1, 1, 1, 1)
    found = calibrate(ARM, [with_joints(photographs(), joints)], CAMERA)
    assert found.correction.apply(joints) == pytest.approx(photographs().log.joints, abs=0.03)


def test_the_same_recording_gives_the_same_answer():
    one, other = (calibrate(ARM, [photographs()], None) for _ in range(2))
    assert np.array_equal(one.camera.pose, other.camera.pose)
    assert one.camera.fx == one.camera.fy == pytest.approx(CAMERA.fx, rel=0.05)
