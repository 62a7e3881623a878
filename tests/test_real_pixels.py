"""Calibration on other people's footage, which is not part of this repository. These skip without it."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from armsight.agent.station import Station
from armsight.calibration.calibrate import calibrate
from armsight.geometry.transforms import apply
from armsight.geometry.urdf import load_arm
from armsight.recordings.camera_file import read_camera
from armsight.recordings.episodes import find_episodes
from armsight.recordings.joint_log import read_joint_log
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_log, load_recordings
from armsight.workflows.teaching.teach import teach_station

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the real recordings are not here")


@cache
def arm_of(name):
    about = json.loads((DATA / name / "set.json").read_text())
    return load_arm(SHARED / "robots" / about["robot"], about["tool"])


def recordings_of(name):
    return load_recordings(sorted((DATA / name).glob("teach/*.mp4")), arm_of(name))


def test_a_lerobot_data_set_is_taught_as_its_owner_saved_it_and_watched_without_a_fault(tmp_path):
    arm = arm_of("real-so101")
    data_set = DATA / "real-so101/lerobot"
    recordings = load_recordings([data_set], arm, ReadOptions(episodes="0-2"))
    findings = teach_station(recordings, arm, tmp_path / "station", effort=0.15)
    assert any(sentence.startswith("elbow_flex") and "degrees low" in sentence for sentence in findings.sentences)

    station = Station.open(tmp_path / "station")
    options = ReadOptions(episodes="7")
    (episode,) = find_episodes([data_set], options)
    footage = episode.footage(options)
    log = load_log(episode, footage, arm, options, strict=False, reading=station.reading)
    agent = station.agent()
    seen = [agent.interpret(image, time, log.at(time)) for time, image in footage.frames(0, 0.06)]
    tracked = [one for one in seen if one.posture]
    assert len(tracked) > 0.9 * len(seen)
    assert not [fault for one in seen for fault in one.faults if fault.kind != "delay"]
    reference = read_joint_log(DATA / "real-so101/test/e07.csv", arm, strict=False)
    errors = np.array([one.posture.joints - reference.at(one.time) for one in tracked])[:, :5]
    assert np.degrees(np.abs(np.nanmedian(errors, axis=0))).max() < 8


def test_a_slack_arm_with_zeros_far_off_and_a_rolled_hand_is_calibrated():
    arm = arm_of("real-so101")
    zeros = np.radians([0, 17, 26, -18, -77, 0])
    recordings = []
    for index, recording in enumerate(load_recordings([DATA / "real-so101/lerobot"], arm, ReadOptions(episodes="0-2"))):
        log = recording.log
        sag = np.radians([0, 3, 1.5, 0, 0, 0]) * np.sin(log.times + index)[:, None]
        recordings.append(replace(recording, log=replace(log, joints=log.joints - zeros + sag)))
    found = calibrate(arm, recordings, None)
    times = np.arange(1.0, 12)
    reference = read_joint_log(DATA / "real-so101/teach/e00.csv", arm, strict=False)
    errors = found.recordings[0].log.at(times) - reference.at(times)
    assert np.degrees(np.abs(errors.mean(axis=0)[:5])).max() < 8


def test_a_whole_panda_gives_its_authors_pose_and_its_good_log_is_left_alone():
    arm = arm_of("real-panda-whole")
    found = calibrate(arm, recordings_of("real-panda-whole"), None)
    points = arm.skeleton(found.overlay.joints).reshape(-1, 3)
    theirs = read_camera(DATA / "real-panda-whole/camera.yaml")
    assert np.linalg.norm(apply(found.camera.pose, points) - apply(theirs.pose, points), axis=1).mean() < 0.015
    assert (found.correction.gains[:7] == 1).all() and not found.correction.offsets[:7].any()


def test_the_pose_of_its_authors_is_accepted_and_the_flaws_of_their_lens_bend_no_joint():
    theirs = read_camera(DATA / "real-panda-whole/camera.yaml")
    found = calibrate(arm_of("real-panda-whole"), recordings_of("real-panda-whole"), theirs)
    assert found.camera is theirs
    assert (found.correction.gains[:7] == 1).all() and not found.correction.offsets[:7].any()


def test_a_franka_episode_with_another_ones_log_is_left_out_and_bends_nothing():
    first, second, third = recordings_of("real-franka-right")
    found = calibrate(arm_of("real-franka-right"), [first, replace(second, log=first.log), third], None)
    assert [recording.name for recording in found.recordings] == [first.name, third.name]
    assert (found.correction.gains == 1).all() and not found.correction.offsets.any()
