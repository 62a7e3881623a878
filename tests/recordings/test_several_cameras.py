import numpy as np
import pytest
from numpy.testing import assert_allclose

from armsight.errors import ArmsightError, ChoiceError
from armsight.geometry.camera import Camera
from armsight.recordings.camera_file import write_camera
from armsight.recordings.camera_names import camera_name
from armsight.recordings.episodes import find_episodes
from armsight.recordings.footage.moments import moments
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_cameras, load_log
from tests.recordings.samples import NAMES, Ros, arm, index_of, motion, picture, write_csv, write_lerobot, write_video

TIMES = np.arange(30) / 10
FAST_TIMES = np.arange(45) / 15
TIMED = ("time", *NAMES)


@pytest.fixture
def take(tmp_path):
    folder = tmp_path / "take"
    folder.mkdir()
    write_video(folder / "front.mp4", TIMES)
    write_video(folder / "side.mkv", FAST_TIMES, [picture(index, (96, 64)) for index in range(45)])
    write_video(folder / "front_depth.mp4", TIMES)
    write_csv(tmp_path / "take.csv", TIMED, TIMES, motion(TIMES))
    return folder


def names_found(path, *cameras, **options):
    return [episode.name for episode in find_episodes([path], ReadOptions(**options), cameras)]


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("observation.images.front", "front"),
        ("observation.image", "image"),
        ("/front/image_raw/compressed", "front"),
        ("/cam_2/cam_2/color/image_raw", "cam_2_cam_2"),
        ("/camera/camera/color/image_raw", "camera"),
        ("/left/image_rect_color", "left_rect"),
        ("/image_raw", "camera"),
        ("../Über Tisch", "Über_Tisch"),
    ],
)
def test_a_name_is_short_and_safe_and_names_itself(key, name):
    assert camera_name(key) == camera_name(name) == name


def test_a_folder_with_a_log_beside_it_is_one_recording_by_cameras_of_their_own_sizes_and_rates(take):
    take.with_suffix(".labels.csv").write_text("start,end,predicate\n0,2,Waving")
    cameras = load_cameras([take.parent], arm())
    assert {name: (one.footage.width, one.footage.count) for name, (one,) in cameras.items()} == {
        "front": (64, 30),
        "side": (96, 45),
    }
    for (recording,) in cameras.values():
        assert recording.name == "take" and recording.labels[0].predicate == "Waving"
        assert_allclose(recording.log.at(TIMES), motion(TIMES), atol=1e-6)
    assert list(load_cameras([take], arm(), ReadOptions(image="side, front"))) == ["side", "front"]
    with pytest.raises(ChoiceError, match="no camera 'top'"):
        load_cameras([take], arm(), ReadOptions(image="front,top"))


def test_camera_files_go_to_the_cameras_that_the_user_or_the_file_names(take, tmp_path):
    def focals(**options):
        cameras = load_cameras([take], arm(), ReadOptions(**options))
        return {name: one.camera and one.camera.fx for name, (one,) in cameras.items()}

    plain, named, chain = (tmp_path / f"{name}.yaml" for name in ("plain", "named", "chain"))
    write_camera(plain, Camera(64, 48, 50, 50, 31.5, 23.5))
    write_camera(named, Camera(96, 64, 70, 70, 47.5, 31.5), camera_name="side")
    lens = "camera_model: pinhole, distortion_model: radtan, distortion_coeffs: [0, 0, 0, 0]"
    chain.write_text(
        f"cam0: {{{lens}, intrinsics: [80, 80, 48, 32], resolution: [96, 64], rostopic: /side/image_raw}}\n"
        f"cam1: {{{lens}, intrinsics: [60, 60, 32, 24], resolution: [64, 48], rostopic: /front/image_raw}}\n"
    )
    assert focals(camera={"front": plain, "side": named}) == {"front": 50, "side": 70}
    assert focals(camera=named) == {"front": None, "side": 70}
    assert focals(camera=chain) == {"front": 60, "side": 80}
    assert focals(camera=chain, image="side") == {"side": 80}
    assert focals(camera=plain, image="front") == {"front": 50}
    assert len(focals(camera=plain, scale_camera=True)) == 1
    with pytest.raises(ArmsightError, match="does not say which camera"):
        focals(camera=plain, image="front,side")
    with pytest.raises(ChoiceError, match=r"a file for 'top'.*front, side"):
        focals(camera={"top": plain})


def test_the_gripper_of_one_of_two_arms_is_believed_to_be_in_metres(take):
    columns = ["time", *(f"{side}_{name}" for side in ("left", "right") for name in NAMES)]
    write_csv(take.with_suffix(".csv"), columns, TIMES, motion(TIMES + 1), motion(TIMES))
    [recording] = load_cameras([take], arm(), ReadOptions(arm="right", image="side"))["side"]
    assert_allclose(recording.log.at(TIMES), motion(TIMES), atol=1e-6)
    assert recording.conventions[0].is_scaled.all()


def test_frames_with_one_time_share_a_moment_even_if_a_container_rounds_it(take):
    (episode,) = find_episodes([take])
    seen = list(moments(episode.footages()))
    assert_allclose([moment.time for moment in seen], np.union1d(TIMES.round(6), FAST_TIMES.round(6)), atol=1e-3)
    assert [index_of(moment.images["front"]) for moment in seen if "front" in moment.images] == list(range(30))
    assert sum(len(moment.images) == 2 for moment in seen) == 15


def test_a_log_without_times_goes_with_the_camera_that_has_a_frame_for_each_row(take):
    write_csv(take.with_suffix(".csv"), NAMES, motion(FAST_TIMES))
    (episode,) = find_episodes([take])
    assert_allclose(load_log(episode, episode.footages().values(), arm()).at(TIMES), motion(TIMES), atol=3e-3)


def test_what_tells_cameras_from_episodes(take):
    separate = ["front", "front_depth", "side"]
    log = take.with_suffix(".csv").rename(take.parent / "other.csv")
    assert names_found(take) == names_found(take, "top", "", None) == separate
    assert names_found(take, "top", "side") == names_found(take, image="side") == ["take"]
    assert names_found(take, joints=[log]) == names_found(take.parent, "side") == ["take"]
    log.rename(take.with_suffix(".csv"))
    (take / "front.csv").touch()
    with pytest.raises(ArmsightError, match=r"may be one recording.*or several.*front\.mp4 has a log"):
        names_found(take)
    (take / "side.csv").touch()
    (take / "front_depth.csv").touch()
    assert names_found(take) == separate


def test_a_station_gets_those_of_its_cameras_that_a_recording_has(take):
    def widths(path, names, usual=None, **options):
        (episode,) = find_episodes([path], ReadOptions(**options), [*names, usual])
        return {name: one.width for name, one in episode.footages(ReadOptions(**options), names, usual).items()}

    assert widths(take, ["side", "top", "front"]) == {"side": 96, "front": 64}
    assert widths(take, ["side", "front"], image="front") == {"front": 64}
    assert widths(take, [""], "observation.images.side") == {"": 96}
    assert widths(take / "side.mkv", ["side", "front"]) == {"side": 96}
    assert widths(take / "side.mkv", ["top", "front"], image="top") == {"top": 96}
    for path, names, image, cause in [
        (take, [""], None, "several cameras"),
        (take, ["left", "right"], None, "has the cameras front, side, but left or right is needed"),
        (take, ["top", "front"], "side", "The station has no camera 'side'"),
        (take / "side.mkv", ["top", "front"], None, "Say which it is with `image`"),
    ]:
        with pytest.raises(ChoiceError, match=cause):
            widths(path, names, image=image)


def test_a_bags_cameras_share_its_clock_and_copies_and_depth_are_passed_over(tmp_path):
    ros = Ros("ros2-mcap")
    for index, time in enumerate(TIMES):
        ros.joints(time, NAMES, motion(time))
        ros.image(time + 0.25, picture(index), topic="/front/image_raw")
        ros.image(time + 0.25, picture(0), topic="/front/image_rect_color")
        ros.compressed(time + 0.25, picture(0), "/front/image_raw/compressed")
        ros.image(time, np.ones((48, 64), "<u2"), "16UC1", "/front/aligned/image_raw")
        ros.compressed(time + 0.1, picture(index, (96, 64)), "/side/color/image_raw/compressed")
    cameras = load_cameras([ros.write(tmp_path)], arm())
    assert sorted(cameras) == ["front", "side"]
    for name, lag in (("front", 0.25), ("side", 0.1)):
        (recording,) = cameras[name]
        frames = list(recording.footage.frames(1.0))
        assert_allclose(recording.footage.times(), TIMES + lag - 0.1, atol=1e-5)
        assert_allclose(recording.log.at(frames[0].time), motion(index_of(frames[0].image) / 10 + lag), atol=5e-3)


def test_a_data_sets_episode_keeps_the_cameras_that_it_has_files_of(tmp_path):
    episode = motion(TIMES), [picture(index) for index in range(30)]
    write_lerobot(tmp_path, "v2.1", [episode] * 3, cameras=("top", "side", "wrist", "top_depth"))
    next(tmp_path.glob("videos/*/*side/episode_000001.mp4")).unlink()
    cameras = load_cameras([tmp_path], arm())
    assert {name: len(recordings) for name, recordings in cameras.items()} == {"top": 3, "side": 2}
    assert cameras["side"][0].reading.sentences[0] == "Camera wrist is left out, since it rides on the arm."
    next(tmp_path.glob("videos/*/*side/episode_000002.mp4")).unlink()
    (recordings,) = load_cameras([tmp_path], arm()).values()
    assert "Camera side is left out, since at most half of the episodes have it." in recordings[0].reading.sentences
