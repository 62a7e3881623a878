import sys

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from armsight.errors import ArmsightError
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log import read_joint_log
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_recordings
from tests.recordings.samples import NAMES, Ros, arm, index_of, motion, picture

CONTAINERS = ["ros1-bag", "ros2-sqlite", "ros2-folder", "ros1-mcap", "ros2-mcap"]
FRAME_TIMES = 0.7 + np.arange(30) / 10


def take(container="ros2-mcap", image_stamp=lambda time: None):
    """The joints start before the pictures, and the gripper has its own topic and rate."""
    ros = Ros(container)
    for time in np.arange(0, 4.5, 0.02):
        ros.joints(time, [*NAMES[3::-1], "wheel"], [*motion(time)[3::-1], 99])
    for time in np.arange(0.005, 4.5, 0.1):
        ros.joints(time, ["finger", "thumb"], motion(time)[[4, 4]], "/gripper/joint_states")
    for index, time in enumerate(FRAME_TIMES):
        ros.image(time, picture(index), stamp_ns=image_stamp(time))
    return ros


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_bag_is_a_whole_recording_on_the_clock_of_its_stamps(tmp_path, container):
    ros = take(container)
    ros.camera_info(50.0)
    ros.camera_info(99.0, "/depth/camera_info")
    ros.image(1, np.ones((48, 64), "<u2"), "16UC1", "/depth/image_raw")
    [recording] = load_recordings([ros.write(tmp_path)], arm())
    footage, frames = recording.footage, list(recording.footage.frames())
    assert_allclose([time for time, _ in frames], FRAME_TIMES - 0.7, atol=2e-6)
    assert all(np.array_equal(image, picture(index)) for index, (_, image) in enumerate(frames))
    assert_allclose(recording.log.at(footage.times()), motion(FRAME_TIMES), atol=2e-4)
    assert (recording.name, footage.count, round(footage.duration, 3)) == ("take", 30, 2.9)
    assert (recording.camera.fx, recording.camera.distortion[0]) == (50, -0.1)
    assert [index_of(image) for _, image in footage.frames(2.65)] == [27, 28, 29]


@pytest.mark.parametrize("stamp", [lambda time: 0, lambda time: round((time + 500) * 1e9)], ids=["zero", "uptime"])
def test_a_camera_without_the_common_clock_is_timed_by_reception(tmp_path, stamp):
    [recording] = load_recordings([take(image_stamp=stamp).write(tmp_path)], arm())
    assert_allclose(recording.log.at(recording.footage.times()), motion(FRAME_TIMES), atol=0.02)


def encoded(encoding, rgb):
    if encoding.startswith("bayer"):
        mosaic = np.zeros(rgb.shape[:2], np.uint8)
        for place, colour in enumerate(encoding[6:10]):
            mosaic[place // 2 :: 2, place % 2 :: 2] = rgb[place // 2 :: 2, place % 2 :: 2, "rgb".index(colour)]
        return mosaic
    return {
        "bgr8": rgb[..., ::-1].copy(),
        "bgra8": cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA),
        "rgb16": (rgb.astype("u2") << 8).astype(">u2"),
        "yuv422": cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_UYVY),
        "yuv422_yuy2": cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_YUY2),
        "mono16": rgb[..., 0].astype("<u2") << 4,
    }[encoding]


@pytest.mark.parametrize(
    "encoding", ["bgr8", "bgra8", "rgb16", "yuv422", "yuv422_yuy2", "mono16", "bayer_rggb8", "bayer_grbg8"]
)
def test_image_encodings_with_padded_rows(tmp_path, encoding):
    ros = Ros("ros2-mcap")
    ros.image(0, encoded(encoding, picture(5)), encoding, padding=6)
    image = next(open_footage(ros.write(tmp_path)).frames()).image
    assert_allclose(image[6, 6], (220,) * 3 if encoding == "mono16" else (220, 30, 30), atol=3)
    assert index_of(image) == 5


def test_several_cameras_or_joint_topics_name_their_option(tmp_path):
    ros = Ros("ros2-mcap")
    for index in range(2):
        ros.image(index, picture(1), topic="/left/image_raw")
        ros.compressed(index, picture(2), "/right/image_rect_color/compressed")
        ros.joints(index, NAMES, motion(0), "/leader/joint_states")
        ros.joints(index, NAMES, motion(1), "/follower/joint_states")
    ros.camera_info(0, "/left/camera_info")
    ros.camera_info(50.0, "/right/camera_info")
    path = ros.write(tmp_path)
    with pytest.raises(ArmsightError, match="`image` among: /left/image_raw, /right/"):
        open_footage(path)
    with pytest.raises(ArmsightError, match="`joint_topic` among: /follower/joint_states, /leader"):
        load_recordings([path], arm(), ReadOptions(image="/left/image_raw"))
    left, right = (
        load_recordings([path], arm(), ReadOptions(image=image, joint_topic="follower/joint_states"))[0]
        for image in ("/left/image_raw", "/right/image_rect_color/compressed")
    )
    assert np.array_equal(next(right.footage.frames()).image, picture(2))
    assert_allclose(right.log.at(0), motion(1))
    assert left.camera is None and right.camera.fx == 40 and right.camera.is_pinhole


def test_commands_beside_joint_states_are_left_aside(tmp_path):
    ros = Ros("ros2-mcap")
    ros.joints(0, NAMES, motion(0))
    ros.joints(0.1, NAMES, motion(1), "/commands")
    assert_allclose(read_joint_log(path := ros.write(tmp_path), arm()).joints, motion([0]))
    with pytest.raises(ArmsightError, match="no Image or CompressedImage"):
        open_footage(path)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_cut_bag_is_refused(tmp_path, container):
    path = take(container).write(tmp_path)
    file = next(path.glob("take*")) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(ArmsightError, match=r"take.* is damaged or cut off"):
        list(open_footage(path).frames())


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rosbags", None)
    with pytest.raises(ArmsightError, match=r"install .\.\[formats\]"):
        open_footage(tmp_path / "a.bag")
