"""Whatever clocks stamp a bag, each frame gets the joints of the moment that it shows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from armsight.recordings.footage import open_footage
from armsight.recordings.recording import load_recordings
from armsight.recordings.ros.clock import Stamps, time_topic
from tests.recordings.samples import EPOCH_NS, NAMES, Ros, arm, index_of, motion, picture

EPOCH = EPOCH_NS / 1e9
FRAMES = 3.0 + np.arange(35) / 10
READINGS = np.arange(0, 7, 0.04)
EXACT = 1e-3
BY_RECEPTION = 0.025


def wall(moment):
    return EPOCH + moment


def uptime(moment):
    return 500 + moment


def unset(moment):
    return 0


def slow(moment):
    return moment / 0.7


def pausing(moment):
    return moment / 0.7 + 5 * (moment > 1.5) + 3 * (moment > 4.55)


def stalling(moment):
    return max(moment, 5.2 + (moment - 3.5) / 4) if moment > 3.5 else moment


def old_first(first):
    return lambda moment: wall(moment) - 2 * (moment == first)


def check(tmp_path, tolerance, *, camera=wall, joints=wall, gripper=None, received=float, container="ros2-mcap"):
    """Each clock gives a moment's stamp, and `received` the recorder's time. The gripper shares the arm's topic."""
    ros = Ros(container)
    for moment in READINGS:
        publishers = {joints: slice(5)} if gripper is None else {joints: slice(4), gripper: slice(4, 5)}
        for clock, own in publishers.items():
            ros.joints(received(moment), NAMES[own], motion(moment)[own], stamp_ns=round(clock(moment) * 1e9))
    for index, moment in enumerate(FRAMES):
        ros.image(received(moment), picture(index), stamp_ns=round(camera(moment) * 1e9))
    [recording] = load_recordings([ros.write(tmp_path)], arm())
    times = recording.footage.times()
    scale = np.array([1, 1, 1, 1, 50])
    assert_allclose(recording.log.at(times) * scale, motion(FRAMES) * scale, atol=tolerance)
    assert [(time, index_of(image)) for time, image in recording.footage.frames(times[-2])] == [
        (times[-2], 33),
        (times[-1], 34),
    ]
    return recording


CASES = {
    "old first joints": (EXACT, {"joints": old_first(READINGS[0])}),
    "old first picture": (BY_RECEPTION, {"camera": old_first(FRAMES[0])}),
    "one stamp far ahead": (BY_RECEPTION, {"camera": lambda moment: wall(moment) + 900 * (moment == FRAMES[9])}),
    "first stamp unset": (BY_RECEPTION, {"camera": lambda moment: uptime(moment) * (moment > FRAMES[0])}),
    "slow simulation": (EXACT, {"camera": uptime, "joints": uptime, "received": slow}),
    "slow simulation from now": (EXACT, {"received": slow}),
    "fast simulation": (EXACT, {"camera": uptime, "joints": uptime, "received": lambda moment: moment / 2}),
    "pausing simulation": (EXACT, {"camera": uptime, "joints": uptime, "received": pausing}),
    "pausing beside a third clock": (
        BY_RECEPTION,
        {"camera": uptime, "joints": uptime, "gripper": lambda moment: wall(pausing(moment)), "received": pausing},
    ),
    "simulated camera, real joints": (
        BY_RECEPTION,
        {"camera": uptime, "joints": lambda moment: wall(slow(moment)), "received": slow},
    ),
    "simulated camera, unset joints": (BY_RECEPTION, {"camera": uptime, "joints": unset, "received": slow}),
    "gripper on uptime": (BY_RECEPTION, {"gripper": uptime}),
    "gripper 3 s ahead": (BY_RECEPTION, {"gripper": lambda moment: wall(moment) + 3}),
    "gripper unset": (BY_RECEPTION, {"gripper": unset}),
    "camera's stamp stands still": (BY_RECEPTION, {"camera": lambda moment: EPOCH}),
    "camera restarts": (BY_RECEPTION, {"camera": lambda moment: uptime(moment) - 400 * (moment > 5)}),
    "recorder stalls": (EXACT, {"received": stalling}),
}


@pytest.mark.parametrize("name", CASES)
def test_each_frame_gets_its_own_joints(tmp_path, name):
    tolerance, clocks = CASES[name]
    check(tmp_path, tolerance, **clocks)


@pytest.mark.parametrize("container", ["ros1-bag", "ros2-sqlite"])
def test_a_simulation_keeps_its_own_seconds(tmp_path, container):
    recording = check(tmp_path, EXACT, camera=uptime, joints=uptime, received=slow, container=container)
    assert_allclose(recording.footage.times(), FRAMES - FRAMES[0], atol=1e-5)


def test_an_old_message_is_not_taken_for_the_present(tmp_path):
    ros = Ros("ros2-mcap")
    ros.joints(0, NAMES, motion(-2), stamp_ns=EPOCH_NS - 2 * 10**9)
    for index, moment in enumerate(np.arange(20) / 10):
        ros.joints(moment + 0.05, NAMES, motion(moment + 0.05))
        ros.image(moment, picture(index))
    [recording] = load_recordings([ros.write(tmp_path)], arm())
    joints = recording.log.at(recording.footage.times())
    assert np.isnan(joints[0]).all()
    assert_allclose(joints[1:], motion(np.arange(1, 20) / 10), atol=0.01)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(rate=st.floats(0.1, 4), origin=st.floats(1, 1e6), late=st.floats(0, 20), delay=st.floats(0, 0.2))
def test_what_one_clock_stamped_together_stays_together(rate, origin, late, delay):
    moments = np.arange(0, 30, 0.05)
    shown = moments >= late
    joints = Stamps(EPOCH + moments / rate, origin + moments)
    camera = Stamps(joints.received[shown] + delay, joints.stamped[shown])
    joint_times, frame_times = (time_topic(own, lambda: [camera, joints]).times for own in (joints, camera))
    assert_allclose(frame_times, joint_times[shown], rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("form", "is_swapped"),
    [
        ("jpeg", False),
        ("rgb8; jpeg compressed bgr8", False),
        ("bgr8; jpeg compressed", False),
        ("rgb8; jpeg compressed rgb8", True),
        ("bgr8; png compressed rgb8", True),
        ("rgb8; jpeg compressed ", True),
    ],
)
def test_a_compressed_picture_has_the_colours_that_its_format_says(tmp_path, form, is_swapped):
    ros = Ros("ros2-mcap")
    ros.compressed(0, picture(1)[..., ::-1] if is_swapped else picture(1), form=form)
    assert np.array_equal(next(open_footage(ros.write(tmp_path)).frames()).image, picture(1))
