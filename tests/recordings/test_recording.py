import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.recordings.camera_file import write_camera
from armsight.recordings.episodes import find_episodes
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_recordings
from tests.recordings.samples import NAMES, Ros, arm, motion, picture, write_csv, write_lerobot, write_video

TIMES = np.arange(30) / 10
TIMED = ("time", *NAMES)


@pytest.fixture
def video(tmp_path):
    write_csv(tmp_path / "take.1.csv", TIMED, TIMES, motion(TIMES))
    return write_video(tmp_path / "take.1.mp4", TIMES)


def load(path, **options):
    return load_recordings([path], arm(), ReadOptions(**options))[0]


def test_one_recording_as_csv_mcap_and_lerobot_reads_back_the_same(tmp_path):
    write_csv(tmp_path / "a.csv", TIMED, TIMES, motion(TIMES))
    plain = load(write_video(tmp_path / "a.mp4", TIMES, options={"crf": "0"}))
    frames, ros = list(plain.footage.frames()), Ros("ros2-mcap")
    for time, image in frames:
        ros.compressed(time, image)
        ros.joints(time, NAMES[::-1], motion(time)[::-1])
    episode = motion(TIMES), [picture(index) for index in range(30)]
    data_sets = [write_lerobot(tmp_path / v, v, [episode], options={"crf": "0"}) for v in ("v2.1", "v3.0")]
    for other in map(load, [ros.write(tmp_path), *data_sets]):
        assert_allclose(other.footage.times(), plain.footage.times(), atol=2e-6)
        assert_allclose(other.log.at(TIMES), plain.log.at(TIMES), atol=5e-6)
        assert np.array_equal([image for _, image in other.footage.frames()], [image for _, image in frames])


def test_sidecars_are_found_in_any_case_and_options_name_others(video, tmp_path):
    assert load(video).labels is None
    (tmp_path / "TAKE.1.Labels.CSV").write_text("start,end,predicate\n0,2,Waving")
    assert load(video).labels[0].predicate == "Waving"
    other = write_csv(tmp_path / "other.csv", TIMED, TIMES, motion(TIMES + 1))
    assert_allclose(load(video, joints=[other]).log.at(0), motion(1))
    with pytest.raises(ArmsightError, match="1 recordings, but 2 of `joints`"):
        load(video, joints=[other, other])
    (tmp_path / "take.1.csv").unlink()
    with pytest.raises(ArmsightError, match=r"no joint log. Put it at .*take\.1\.csv"):
        load(video)


@pytest.mark.parametrize(
    "times", [TIMES[:15], TIMES[12:], TIMES + 60, np.r_[TIMES[:6], TIMES[-5:]], TIMES[:15] + 1.7e9]
)
def test_a_log_that_does_not_span_its_video_is_refused(video, times):
    write_csv(video.with_suffix(".csv"), TIMED, times, motion(times - times[0]))
    with pytest.raises(ArmsightError, match=r"take\.1\.csv does not span .*take\.1\.mp4"):
        load(video)


def test_an_epoch_log_at_its_own_rate_with_jitter_and_a_gap(video):
    times = np.arange(0, 3, 0.008) + np.r_[0, np.random.default_rng(0).uniform(-0.002, 0.002, 374)]
    times = times[(times < 1.05) | (times > 1.55)]
    write_csv(video.with_suffix(".csv"), TIMED, 1.7e18 + 1e9 * times, motion(times))
    in_gap = (TIMES > 1.05) & (TIMES < 1.55)
    assert_allclose(load(video).log.at(TIMES), np.where(in_gap[:, None], np.nan, motion(TIMES)), atol=1e-4)


def fitful(times):
    """Moves of uneven lengths, with pauses between."""
    knots = np.cumsum(np.random.default_rng(3).uniform(0.3, 1.5, 40)) - 10
    return motion(np.interp(times, knots, np.repeat(np.random.default_rng(4).uniform(-1, 1, 20), 2)))


def test_a_log_that_started_long_before_its_video_is_placed_by_the_motion(tmp_path):
    times, logged, images = np.arange(120) / 10, np.arange(-4.3, 15, 0.02), []
    for links in arm().link_poses(fitful(times))[:, :, :3, 3]:
        points = np.int32((80, 115) + links[:, [0, 2]] * (90, -90))
        images.append(cv2.polylines(np.zeros((120, 160, 3), np.uint8), [points], False, (255, 255, 255), 9))
    write_csv(tmp_path / "a.csv", TIMED, 1.7e9 + logged, fitful(logged))
    assert load(write_video(tmp_path / "a.mp4", times, images)).log.times[0] == pytest.approx(-4.3, abs=0.06)
    with pytest.raises(ArmsightError, match=r"does not show where the video starts\. Pass `time_offset`"):
        load(write_video(tmp_path / "a.mp4", times, images[::-1]))
    assert_allclose(load(tmp_path / "a.mp4", time_offset=-4.3).log.at(times), fitful(times), atol=0.02)


def test_an_untimed_log_needs_a_row_for_each_frame(tmp_path):
    times = np.array([0, 0.1, 0.2, 0.7, 0.8])
    write_csv(tmp_path / "a.csv", NAMES, motion(times))
    assert_allclose(load(write_video(tmp_path / "a.mp4", times)).log.at(times), motion(times), atol=1e-8)
    with pytest.raises(ArmsightError, match=r"5 rows, but .* 30 frames"):
        load(write_video(tmp_path / "a.mp4", TIMES))


def test_pictures_are_photographs_unless_their_rows_have_the_times_of_a_video(tmp_path):
    (folder := tmp_path / "set.2").mkdir()
    for index in range(4):
        cv2.imwrite(str(folder / f"{index}.png"), picture(index))
    far_apart = motion([0, 2, 4, 6]) * (3, 1, 1, 1, 1)
    write_csv(tmp_path / "set.2.csv", NAMES, far_apart)
    assert load(folder).footage.is_stills
    assert_allclose(load(folder).log.at([0, 1, 2, 3]), far_apart, atol=1e-8)
    write_csv(tmp_path / "set.2.csv", TIMED, TIMES[:4] + 7, far_apart)
    assert not load(folder).footage.is_stills
    assert_allclose(load(folder).footage.times(), TIMES[:4])


def test_labels_from_a_longer_recording_are_refused(video):
    video.with_suffix(".labels.csv").write_text("start,end,predicate\n0,1000,Resting\n1000,2500,Seizing")
    with pytest.raises(ArmsightError, match=r"movement from 1000\.0 s"):
        load(video)


def test_a_camera_of_another_size_is_scaled_only_on_request(video, tmp_path):
    write_camera(tmp_path / "camera.yaml", Camera(128, 96, 100, 100, 63.5, 47.5))
    with pytest.raises(ArmsightError, match=r"128x96, but the pictures are 64x48.*scale_camera=True"):
        load(video, camera=tmp_path / "camera.yaml")
    camera = load(video, camera=tmp_path / "camera.yaml", scale_camera=True).camera
    assert (camera.width, camera.fx, camera.cx) == (64, 50, 31.5)


def test_a_folder_stands_for_its_recordings_and_each_gets_its_own_name(tmp_path):
    for name in ("mon/t10.mp4", "mon/t2.mp4", "mon/t2.csv", "mon/cover.png", "mon/photos/1.jpg", "tue/T2.mkv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    episodes = find_episodes([tmp_path / "mon", tmp_path / "tue", tmp_path / "mon/t2.mp4"])
    assert [episode.name for episode in episodes] == ["photos", "mon-t2", "t10", "tue-T2", "mon-t2-2"]
