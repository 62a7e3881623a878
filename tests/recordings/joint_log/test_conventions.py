"""Logs as they come: whatever their names and units, one of the offered conventions gives the true angles."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from numpy.testing import assert_allclose

from armsight.errors import ArmsightError
from armsight.geometry.urdf import load_arm
from armsight.recordings.episodes import find_episodes
from armsight.recordings.joint_log.correction import Correction
from armsight.recordings.joint_log.first_reading import read_first
from armsight.recordings.joint_log.mapping import Mapping, read_mapping
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import corrected_reading, load_log, load_recordings
from tests.recordings.samples import NAMES, arm, motion

SHARED = Path(__file__).parents[4] / "shared"
TIMES = np.arange(200) / 20
JOINTS = motion(TIMES)
DEGREES = np.degrees(JOINTS[:, :4])
MOTORS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
SO_DEGREES = np.array([0, -35, 35, 30, -20, 20]) + np.array([50, 60, 55, 45, 60, 30]) * np.sin(
    np.outer(TIMES, [0.7, 0.9, 1.1, 1.3, 0.8, 1.5])
)
"""A motion in the angles of so101_new_calib.urdf."""
SO_URDFS = {
    "so101_new_calib": ([1, 1, 1, 1, 1, 1], [0, 0, 0, 0, 0, 0]),
    "so101_old_calib": ([1, 1, 1, 1, 1, 1], [0, -90, 90, 0, -2.79, 0]),
    "so100": ([-1, 1, 1, 1, 1, 1], [0, 103.13, -90, -32.7, -2.79, 0]),
}
"""Each one's angles are those times these signs, plus these degrees."""
SPANS = np.array([190, 210, 195, 180, 360, 128])


@cache
def so_arm(urdf, names=MOTORS):
    """Boxes on an SO arm's axes, with the zeros and signs of one of its URDFs."""
    signs, zeros = map(np.array, SO_URDFS[urdf])
    links = ("base", "shoulder", "upper_arm", "lower_arm", "wrist", "gripper", "jaw")
    places = ("0 0 0.06", "0.0304 0 0.054", "0.028 0 0.1126", "0.1349 0 0.0052", "0.061 0 0", "0.023 0 0.02")
    axes = np.array([[0, 0, -1], [0, 1, 0], [0, 1, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])
    turns = np.radians(-signs * zeros - [0, 0, 0, 0, 2.79, 0])
    limits = np.radians(np.add([[-110, -100, -97, -95, -160, -10], [110, 100, 97, 95, 160, 100]], zeros))
    shape = '<visual><geometry><box size="0.06 0.02 0.02"/></geometry></visual>'
    parts = [f'<link name="{link}">{shape}</link>' for link in links]
    for index, name in enumerate(names):
        rpy = " ".join(map(str, turns[index] * axes[index]))
        axis = " ".join(map(str, signs[index] * axes[index]))
        parts.append(
            f'<joint name="{name}" type="revolute"><parent link="{links[index]}"/><child link="{links[index + 1]}"/>'
            f'<origin xyz="{places[index]}" rpy="{rpy}"/><axis xyz="{axis}"/>'
            f'<limit lower="{limits[0, index]}" upper="{limits[1, index]}" effort="1" velocity="1"/></joint>'
        )
    with TemporaryDirectory() as folder:
        path = Path(folder) / "arm.urdf"
        path.write_text(f'<robot name="so">{"".join(parts)}</robot>')
        return load_arm(path)


def first_reading(names, values, robot=None, mapping=None):
    raw = RawLog("log.csv", TIMES, dict(zip(names, np.asarray(values).T, strict=True)))
    return read_first([raw], robot or arm(), mapping or Mapping())


def offered(first):
    return [convention.correction.apply(first.logs[0].joints) for convention in first.conventions]


def so_truth(urdf):
    signs, zeros = SO_URDFS[urdf]
    return np.radians(SO_DEGREES * signs + zeros)


def lerobot_log(convention):
    jaw = (SO_DEGREES[:, 5] + 10) * 100 / SPANS[5]
    if convention == "old degrees":
        values = SO_DEGREES * [1, -1, 1, 1, -1, 1 / 0.9] + [0, 90, 90, 0, 0, 10 / 0.9]
        return [f"main_{motor}" for motor in MOTORS], values
    joints = SO_DEGREES[:, :5]
    joints = joints * 200 / SPANS[:5] if convention == "percent" else np.round(joints * 4095 / 360) * 360 / 4095
    return [f"{motor}.pos" for motor in MOTORS], np.column_stack([joints, jaw])


@pytest.mark.parametrize(
    "form",
    ["main_{}", "{}.pos", "robot/{}/position", "observation.state.{}", "arm_{}_joint", " {} "],
)
def test_names_may_have_a_prefix_or_a_suffix(form):
    first = first_reading([form.format(name) for name in NAMES[::-1]], JOINTS[:, ::-1])
    assert_allclose(first.logs[0].joints, JOINTS)
    assert first.conventions[0].is_ordered


@pytest.mark.parametrize("form", ["q{}", "joint_{}", "{}", "AxisPos_act{}", "q[{}]"])
@pytest.mark.parametrize("start", [0, 1, 8])
def test_numbered_columns_are_the_joints_from_the_base_on(form, start):
    names = [form.format(start + index) for index in range(5)]
    speeds = [f"velocity_{index}" for index in range(5)]
    first = first_reading([*speeds, *names[::-1]], np.hstack([JOINTS + 1, JOINTS[:, ::-1]]))
    assert_allclose(first.logs[0].joints, JOINTS)
    assert not first.conventions[0].is_ordered


def test_a_column_for_each_joint_under_strange_names_is_taken_in_order():
    first = first_reading(["pan", "lift", "bend", "twist", "claw", "frame"], np.column_stack([JOINTS, TIMES]))
    assert_allclose(first.logs[0].joints, JOINTS)
    assert not first.conventions[0].is_ordered
    with pytest.raises(ArmsightError, match="lacks the joints 'waist', 'shoulder', 'wrist'"):
        first_reading(["pan", "lift", "elbow", "twist", "claw"], JOINTS)


@pytest.mark.parametrize("top", [1, 100, 255])
def test_degrees_are_found_and_a_grippers_share_goes_onto_its_travel(top):
    first = first_reading([*NAMES[:4], "gripper"], np.column_stack([DEGREES, JOINTS[:, 4] / 0.04 * top]))
    assert first.conventions[0].name == "degrees"
    assert_allclose(first.logs[0].joints, JOINTS, atol=1e-4)
    assert first.conventions[0].is_scaled.tolist() == [True] * 4 + [False]


def test_a_share_of_each_joints_range_is_offered_for_any_arm():
    shares = 100 * (JOINTS[:, :4] - [0, 0, 1.25, 0]) / [3, 2, 1.25, np.pi]
    first = first_reading(NAMES[:4], shares)
    assert any(np.allclose(joints[:, :4], JOINTS[:, :4]) for joints in offered(first))


def test_a_grippers_width_is_preferred_to_a_flag():
    values = np.column_stack([JOINTS[:, :4], JOINTS[:, 4] < 0.01, 2 * JOINTS[:, 4]])
    first = first_reading(["q0", "q1", "q2", "q3", "gripper_is_closed", "gripper_width"], values)
    assert_allclose(first.logs[0].joints, JOINTS, atol=1e-4)


def test_a_log_may_lack_its_gripper():
    first = first_reading(NAMES[:4], JOINTS[:, :4])
    assert first.unlogged == (4,)
    assert_allclose(first.logs[0].joints, JOINTS * [1, 1, 1, 1, 0])


def test_a_reversed_joint_is_left_for_the_pictures_and_one_that_is_a_turn_on_comes_back():
    logged = JOINTS * [1, 1, -1, 1, 1] - [0, 0, 1, 0, 0]
    assert_allclose(first_reading(NAMES, logged + 2 * np.pi * np.eye(5)[0]).logs[0].joints, logged, atol=1e-9)


def test_of_two_arms_the_user_names_one():
    names = [f"{side}_{name}.pos" for side in ("left", "right") for name in NAMES]
    values = np.hstack([JOINTS[::-1], JOINTS])
    with pytest.raises(ArmsightError, match=r"has 2 arms.*`arm='left'` or `arm='right'`"):
        first_reading(names, values)
    with pytest.raises(ArmsightError, match="has no arm 'top'"):
        first_reading(names, values, mapping=Mapping(arm="top"))
    assert_allclose(first_reading(names, values, mapping=Mapping(arm="right")).logs[0].joints, JOINTS)


@pytest.mark.parametrize("names", [MOTORS, tuple("123456")], ids=["named", "numbered"])
@pytest.mark.parametrize("urdf", SO_URDFS)
@pytest.mark.parametrize(("convention", "within_deg"), [("old degrees", 0.1), ("degrees", 1), ("percent", 10)])
def test_each_lerobot_convention_comes_first_on_each_so_urdf(urdf, names, convention, within_deg):
    first = first_reading(*lerobot_log(convention), so_arm(urdf, names))
    assert np.degrees(np.abs(first.logs[0].joints - so_truth(urdf))).max() < within_deg
    assert first.conventions[0].is_scaled[:5].all() == (convention != "percent")


def test_where_percent_and_degrees_look_alike_both_are_offered():
    names, values = lerobot_log("degrees")
    values[:, :5] = SO_DEGREES[:, :5]
    readings = offered(first_reading(names, values, so_arm("so101_new_calib")))
    assert any(np.allclose(np.degrees(joints[:, :5]), SO_DEGREES[:, :5], atol=0.1) for joints in readings)
    assert len(readings) > 1


@pytest.mark.parametrize("urdf", SO_URDFS)
def test_lerobots_calibration_file_gives_the_scales(tmp_path, urdf):
    motors = {
        motor: {"id": 1, "drive_mode": 0, "homing_offset": -900, "range_min": 0, "range_max": round(span * 4095 / 360)}
        for motor, span in zip(MOTORS, SPANS, strict=True)
    }
    (tmp_path / "follower.json").write_text(json.dumps(motors))
    first = first_reading(*lerobot_log("percent"), so_arm(urdf), read_mapping(tmp_path / "follower.json"))
    assert_allclose(first.logs[0].joints, so_truth(urdf), atol=2e-3)
    assert first.conventions[0].is_scaled[:5].all()


def test_an_old_jaw_that_opens_below_zero_is_reversed():
    names, values = lerobot_log("old degrees")
    values[:, 5] *= -0.1
    jaw = first_reading(names, values, so_arm("so101_new_calib")).logs[0].joints[:, 5]
    assert_allclose(np.degrees(jaw), SO_DEGREES[:, 5], atol=20)


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared data")
def test_a_real_lerobot_data_set_starts_near_its_true_angles_and_later_episodes_are_corrected():
    data = SHARED / "data/real-so101"
    robot = load_arm(SHARED / "robots/so101/so101_new_calib.urdf")
    recordings = load_recordings([data / "lerobot"], robot, ReadOptions(episodes="0-5"))
    assert recordings[0].reading.image == "observation.images.laptop"
    for index, recording in enumerate(recordings):
        truth = np.loadtxt(data / f"teach/e{index:02d}.csv", delimiter=",", skiprows=1)
        error = np.degrees(np.abs(recording.log.at(truth[:, 0]) - truth[:, 1:])).max(axis=0)
        assert (error < [1, 5, 10, 5, 2, 15]).all()

    lines = [np.polyfit(*pair, 1) for pair in zip(recordings[-1].log.joints.T, truth[:, 1:].T, strict=True)]
    reading = corrected_reading(robot, recordings, Correction(np.arange(6), *np.transpose(lines)))
    assert "elbow_flex reads 9 degrees low." in reading.sentences
    truth = np.loadtxt(data / "test/e07.csv", delimiter=",", skiprows=1)
    for joints in (None, [data / "test/e07.csv"]):
        (episode,) = find_episodes([data / "lerobot"], ReadOptions(episodes="7", joints=joints))
        log = load_log(episode, episode.footage(), robot, strict=False, reading=reading)
        assert_allclose(log.at(truth[:, 0]), truth[:, 1:], atol=1e-3)
