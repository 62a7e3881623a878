from dataclasses import replace

import numpy as np
import pytest

from armsight.errors import ArmsightError
from armsight.geometry.transforms import invert, transform
from armsight.perception.calibration.calibrate import calibrate
from tests.perception.calibration.scenes import (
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


def frozen(recording, after):
    log = recording.log
    return with_joints(recording, log.at(log.times.clip(max=after)))


def resting():
    return frozen(with_images(video(), [video().footage.images[0]] * 3 * FPS), 0)


def test_an_arm_at_rest_is_too_little_motion_but_confirms_a_right_pose():
    with pytest.raises(ArmsightError, match="too little motion"):
        calibrate(ARM, [resting()], LENS)
    assert errors(calibrate(ARM, [resting()], CAMERA)) == pytest.approx((0, 0), abs=1e-4)


def test_two_photographs_are_too_few():
    with pytest.raises(ArmsightError, match="at least 4 photographs"):
        calibrate(ARM, [photographs(count=2)], LENS)


@pytest.mark.parametrize("camera", [LENS, CAMERA], ids=["found", "supplied"])
def test_the_recording_with_another_ones_log_is_named(camera):
    wrong = replace(video(), name="odd", log=log_of(5))
    with pytest.raises(ArmsightError, match=r"^take0.mp4 \(odd\): .* log is from this recording"):
        calibrate(ARM, [video(), wrong], camera)


def test_photographs_with_their_rows_in_another_order_are_refused():
    with pytest.raises(ArmsightError, match="do not show what the log says"):
        calibrate(ARM, [with_joints(photographs(), np.roll(photographs().log.joints, 1, axis=0))], LENS)


@pytest.mark.parametrize(("camera", "after"), [(LENS, 0), (CAMERA, 0), (CAMERA, 9)])
def test_a_log_that_freezes_is_refused(camera, after):
    with pytest.raises(ArmsightError, match="log stands still"):
        calibrate(ARM, [frozen(video(), after)], camera)


@pytest.mark.parametrize(
    ("recording", "camera", "sign", "offset_deg", "message"),
    [
        (video, LENS, -1, 0, "joint1 moves the other way"),
        (photographs, CAMERA, -1, 0, "joint1 moves the other way"),
        (video, CAMERA, 1, 10, r"joint4 is about -(9|10|11) degrees"),
    ],
)
def test_a_joint_with_a_wrong_sign_or_zero_is_named(recording, camera, sign, offset_deg, message):
    joints = recording().log.joints.copy()
    joints[:, 0] *= sign
    joints[:, 3] += np.radians(offset_deg)
    with pytest.raises(ArmsightError, match=message):
        calibrate(ARM, [with_joints(recording(), joints)], camera)


def test_a_frozen_picture_is_refused():
    with pytest.raises(ArmsightError, match="nothing moves in the pictures"):
        calibrate(ARM, [with_images(video(), [video().footage.images[0]] * 8 * FPS)], LENS)


def test_a_knocked_camera_is_refused_but_a_wobble_is_not():
    def shifted(pixels):
        images = video().footage.images
        return with_images(video(), images[: 7 * FPS] + [np.roll(image, pixels, 1) for image in images[7 * FPS :]])

    with pytest.raises(ArmsightError, match=r"camera has moved by 8 px by 7\.\d s"):
        calibrate(ARM, [shifted(8)], LENS)
    assert calibrate(ARM, [shifted(2)], CAMERA).camera is CAMERA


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
    with pytest.raises(ArmsightError, match=message):
        calibrate(ARM, [photographs()], CAMERA.posed(pose))
