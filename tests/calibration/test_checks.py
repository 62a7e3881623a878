from dataclasses import replace

import cv2
import numpy as np
import pytest

from armsight.calibration.calibrate import calibrate
from armsight.calibration.checks.objections import CalibrationRefused
from armsight.geometry.transforms import invert, transform
from tests.calibration.scenes import (
    ARM,
    CAMERA,
    FPS,
    errors,
    lens_of,
    log_of,
    photographs,
    video,
    with_images,
    with_joints,
)

LENS = lens_of(CAMERA)


def calibrate_as_logged(*arguments, **options):
    """Seeking no correction takes a third of the time."""
    return calibrate(*arguments, corrects_log=False, **options)


def frozen(recording, after):
    log = recording.log
    return with_joints(recording, log.at(log.times.clip(max=after)))


def resting():
    return frozen(with_images(video(), [video().footage.images[0]] * 3 * FPS), 0)


def test_an_arm_at_rest_is_too_little_motion_but_confirms_a_right_pose():
    with pytest.raises(CalibrationRefused, match="too little motion"):
        calibrate(ARM, [resting()], LENS)
    assert errors(calibrate(ARM, [resting()], CAMERA)) == pytest.approx((0, 0), abs=1e-4)


def test_two_photographs_are_too_few():
    with pytest.raises(CalibrationRefused, match="at least 4 photographs"):
        calibrate(ARM, [photographs(count=2)], LENS)


def test_an_arm_at_rest_is_not_called_a_stuck_log_when_someone_passes():
    images = [image.copy() for image in resting().footage.images * 4]
    for index, image in enumerate(images[20:30]):
        image[200:, 20 * index : 20 * index + 60] = video().footage.images[0][100:200, 170:230]
    with pytest.raises(CalibrationRefused, match="at rest") as refused:
        calibrate(ARM, [with_images(resting(), images)], LENS)
    assert refused.value.objection.cause == "too little motion"


def test_the_recording_with_another_ones_log_is_named_and_left_out():
    wrong = replace(with_images(video(), video().footage.images), name="odd", log=log_of(5))
    found = calibrate_as_logged(ARM, [video(), wrong], LENS)
    assert [recording.name for recording in found.recordings] == ["take0"]
    assert "Left out take0.mp4 (odd): the pictures do not show what the log says" in found.summary
    assert errors(found)[0] < 3


def test_the_photograph_with_another_posture_is_named_and_left_out():
    joints = photographs(count=6).log.joints.copy()
    joints[2] = joints[4]
    found = calibrate(ARM, [with_joints(photographs(count=6), joints)], LENS)
    assert "Left out photos.mp4, picture 3" in found.summary
    assert np.isnan(found.recordings[0].log.at(np.arange(6.0))).any(axis=1).tolist() == [n == 2 for n in range(6)]
    assert errors(found)[0] < 6


def test_photographs_with_their_rows_in_another_order_are_refused_unless_the_user_insists():
    shuffled = with_joints(photographs(), np.roll(photographs().log.joints, 1, axis=0))
    with pytest.raises(CalibrationRefused, match="do not show what the log says") as refused:
        calibrate(ARM, [shuffled], LENS)
    assert refused.value.overlay.camera is not None
    assert "at your insistence" in calibrate_as_logged(ARM, [shuffled], LENS, insist=True).summary


def test_a_log_that_runs_backwards_is_named():
    with pytest.raises(CalibrationRefused, match="runs backwards"):
        calibrate_as_logged(ARM, [with_joints(video(), video().log.joints[::-1])], LENS)


@pytest.mark.parametrize(("camera", "after"), [(LENS, 0), (CAMERA, 0), (CAMERA, 9)])
def test_a_log_that_freezes_is_refused(camera, after):
    with pytest.raises(CalibrationRefused, match="log stands still"):
        calibrate_as_logged(ARM, [frozen(video(), after)], camera)


def test_a_camera_on_the_wrist_is_named():
    joints = video().log.at(np.arange(0, 8, 1 / FPS))
    scene = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (150, 200, 3), np.uint8), (0, 0), 1)
    scene = cv2.resize(cv2.normalize(scene, None, 0, 255, cv2.NORM_MINMAX), None, fx=12, fy=12)
    corners = (ARM.tool_pose(joints)[:, :2, 3] * 800 + 700).astype(int)
    images = [scene[y : y + 300, x : x + 400].copy() for x, y in corners]
    with pytest.raises(CalibrationRefused) as refused:
        calibrate_as_logged(ARM, [with_images(video(), images)], LENS)
    assert refused.value.objection.cause == "camera moves"


def test_a_frozen_picture_is_refused():
    with pytest.raises(CalibrationRefused, match="nothing moves in the pictures"):
        calibrate(ARM, [with_images(video(), [video().footage.images[0]] * 8 * FPS)], LENS)


def test_a_knocked_camera_is_refused_but_a_wobble_is_not():
    def shifted(pixels):
        images = video().footage.images
        return with_images(video(), images[: 7 * FPS] + [np.roll(image, pixels, 1) for image in images[7 * FPS :]])

    with pytest.raises(CalibrationRefused, match=r"camera has moved by 8 px by 7\.\d s"):
        calibrate_as_logged(ARM, [shifted(8)], LENS)
    assert calibrate_as_logged(ARM, [shifted(2)], CAMERA).camera is CAMERA


@pytest.mark.parametrize(
    ("pose", "message"),
    [
        (invert(CAMERA.pose), "is inverted"),
        (np.diag([1.0, -1, -1, 1]) @ CAMERA.pose, "OpenGL"),
        (CAMERA.pose * np.where(np.eye(4)[3] * (1 - np.eye(4)[3, :, None]), 1000, 1), "millimetres"),
        (transform(translation=(0.04, 0, 0)) @ CAMERA.pose, r"put the arm (3[6-9]|4[0-4]) mm"),
        (CAMERA.pose @ transform((0, 0, np.pi / 2)), r"(89|90)\.\d degrees"),
    ],
    ids=["inverted", "opengl", "millimetres", "shifted", "turned"],
)
def test_a_wrong_pose_is_named(pose, message):
    with pytest.raises(CalibrationRefused, match=message):
        calibrate_as_logged(ARM, [photographs()], CAMERA.posed(pose))
