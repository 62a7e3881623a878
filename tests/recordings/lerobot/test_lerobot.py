import json
import shutil

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from armsight.errors import ArmsightError
from armsight.recordings.episodes import find_episodes
from armsight.recordings.footage import open_footage
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_recordings
from tests.recordings.samples import NAMES, arm, index_of, motion, picture, write_lerobot, write_video

FRAMES = [range(0, 9), range(9, 20), range(20, 33)]
EPISODES = [(motion(np.array(frames) / 10), [picture(index) for index in frames]) for frames in FRAMES]


@pytest.mark.parametrize("dtype", ["video", "image"])
@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_each_episode_has_its_own_frames_and_joints(tmp_path, version, dtype):
    names = {"motors": [f"{name}.pos" for name in NAMES]}
    recordings = load_recordings([write_lerobot(tmp_path, version, EPISODES, names=names, dtype=dtype)], arm())
    assert [recording.name for recording in recordings] == ["episode_000000", "episode_000001", "episode_000002"]
    for recording, frames, (joints, _) in zip(recordings, FRAMES, EPISODES, strict=True):
        assert [index_of(image) for _, image in recording.footage.frames()] == list(frames)
        assert [index_of(image) for _, image in recording.footage.frames(0.8)] == list(frames[8:])
        assert_allclose(recording.log.at(recording.footage.times()), joints, atol=1e-6)
        assert recording.footage.count == len(frames)


def test_cameras_and_episodes_are_chosen(tmp_path):
    write_lerobot(tmp_path, "v3.0", EPISODES, cameras=("front", "wrist"))
    chosen = load_recordings([tmp_path], arm(), ReadOptions(image="front", episodes="2, 0-0"))
    assert [recording.footage.count for recording in chosen] == [13, 9]
    wrist = open_footage(tmp_path, ReadOptions(image="wrist", episodes="1"))
    assert wrist.path == tmp_path and "images.wrist" in str(wrist.file)
    for options, cause in [
        (ReadOptions(episodes="0"), "several cameras.*`image` among: observation.images.front"),
        (ReadOptions(episodes="0", image="top"), "no camera 'top'"),
        (ReadOptions(episodes="1-7"), "no episode 1-7.*within 0-2"),
        (ReadOptions(episodes="first"), "such as 0,3,5-9"),
        (ReadOptions(), "3 episodes, but one is needed"),
    ]:
        with pytest.raises(ArmsightError, match=cause):
            open_footage(tmp_path, options)


def test_joints_without_names_are_taken_in_order_until_the_pictures_say_otherwise(tmp_path):
    first, *_ = load_recordings([write_lerobot(tmp_path, "v2.1", EPISODES, names=None)], arm())
    assert_allclose(first.log.joints, EPISODES[0][0], atol=1e-6)
    assert not first.conventions[0].is_ordered


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"codebase_version": "v4.0"}, "version v4.0"),
        ({"features": 3}, "damaged LeRobot"),
        ({"video_path": "../other.mp4"}, "leads out of the data set"),
        ({"data_path": "meta/info.json"}, "damaged LeRobot"),
        ({"data_path": "gone.parquet"}, "does not exist"),
    ],
)
def test_a_damaged_or_newer_data_set_is_refused(tmp_path, change, cause):
    info = write_lerobot(tmp_path, "v3.0", EPISODES) / "meta" / "info.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | change))
    with pytest.raises(ArmsightError, match=cause):
        load_recordings([tmp_path], arm())


def test_a_camera_without_files_and_an_episode_without_them_are_passed_over(tmp_path):
    write_lerobot(tmp_path, "v2.1", EPISODES, cameras=("top", "side"))
    for folder in tmp_path.glob("videos/*/*top"):
        shutil.rmtree(folder)
    next(tmp_path.glob("videos/*/*side/episode_000001.mp4")).unlink()
    recordings = load_recordings([tmp_path], arm())
    assert [recording.footage.count for recording in recordings] == [9, 13]
    assert recordings[0].reading.image == "observation.images.side"
    assert recordings[0].reading.sentences[0].startswith("Left out episode_000001.")
    assert open_footage(tmp_path, ReadOptions(episodes="2")).count == 13


@pytest.mark.parametrize("views", [("riding", "far", "near"), ("near", "riding", "far")])
def test_the_pictures_tell_the_fixed_camera_that_shows_the_most_and_watch_gets_it_too(tmp_path, views):
    times = np.arange(60) / 10
    joints = motion(times.clip(2))
    scenery = cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 16, 3), np.uint8), (160, 120))

    def filmed(view, waist):
        shift = round(50 * waist)
        if view == "riding":
            return np.roll(scenery, shift, axis=1)
        return cv2.circle(scenery.copy(), (80 + shift, 60), 20 if view == "near" else 6, (255, 255, 255), -1)

    write_lerobot(tmp_path, "v2.1", [(joints, [picture(0)] * len(times))], cameras=("cam0", "cam1", "cam2"))
    for view, file in zip(views, sorted(tmp_path.glob("videos/*/*/*.mp4")), strict=True):
        write_video(file, times, [filmed(view, waist) for waist in joints[:, 0]])
    (recording,) = load_recordings([tmp_path], arm())
    near = f"observation.images.cam{views.index('near')}"
    assert near in str(recording.footage.file)
    assert f"cam{views.index('riding')} rides on the arm" in recording.reading.sentences[0]
    (episode,) = find_episodes([tmp_path])
    assert episode.with_camera(ReadOptions(), recording.reading.image).image == near
    assert episode.with_camera(ReadOptions(image="cam1"), recording.reading.image).image == "cam1"
