"""`armsight inspect` tells the truth about files whose content the test chose."""

import json

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from armsight.cli import app
from armsight.errors import ArmsightError
from armsight.workflows.inspection.identify import identify
from tests.recordings.samples import NAMES, Ros, motion, picture, write_csv, write_lerobot, write_urdf, write_video

TIMES = np.arange(20) / 10


def invoke(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


def said(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.exception
    return result.stdout


def facts(*arguments):
    return json.loads(said(*arguments, "--json"), parse_constant=pytest.fail)


def assert_rows(rows, times=TIMES):
    assert_allclose([row["time"] for row in rows], times, atol=1e-3)
    assert_allclose([[row[name] for name in NAMES] for row in rows], motion(times), atol=1e-3)


@pytest.fixture
def robot(tmp_path):
    return "--robot", write_urdf(tmp_path), "--tool", "flange_link"


def test_a_description_is_measured(robot):
    found = facts(*robot[1:])
    assert (found["joints"], found["gripper"]) == (list(NAMES), "finger")
    assert found["size_m"] == pytest.approx([0.02, 0.02, 1.3])
    assert found["link_sizes_m"]["elbow_link"] == pytest.approx(0.1)
    assert found["link_sizes_m"]["wrist_link"] == pytest.approx(0.3), "with the flange that is fixed to it"
    assert "0.0 to 143.2 degrees" in said(*robot[1:])


def test_a_description_is_drawn_upright_and_no_file_is_replaced_unasked(robot, tmp_path):
    drawing = tmp_path / "arm.png"
    said(*robot[1:], "--draw", drawing)
    side_view = cv2.imread(str(drawing))[:520, :500].astype(int)
    blue, green, red = np.moveaxis(side_view, 2, 0)
    base_rows = np.nonzero((blue > green + 20) & (green > red + 40))[0]
    shoulder_rows = np.nonzero((green > red + 60) & (green > blue + 60))[0]
    assert base_rows.min() > shoulder_rows.max()
    assert (base_rows.mean() - shoulder_rows.mean()) / np.ptp(base_rows) == pytest.approx(0.4 / 0.1, rel=0.15)
    assert "--replace" in str(invoke(*robot[1:], "--draw", drawing).exception)


def test_a_camera_file_is_read_with_or_without_a_size(tmp_path):
    content = {"fx": 500, "fy": 510, "cx": 320, "cy": 240, "model": "equidistant", "D": [0.1, 0.2, 0, 0]}
    (tmp_path / "camera.json").write_text(json.dumps(content))
    assert facts(tmp_path / "camera.json")["width"] is None
    pose = [[1, 0, 0, 0.5], [0, 1, 0, 0], [0, 0, 1, -2], [0, 0, 0, 1]]
    (tmp_path / "camera.json").write_text(json.dumps(content | {"resolution": [640, 480], "camera_from_base": pose}))
    found = facts(tmp_path / "camera.json")
    assert [found[key] for key in ("width", "height", "model", "distortion")] == [640, 480, "fisheye", content["D"]]
    assert "(-0.500, 0.000, 2.000) m in the base frame. The base is 2.06 m behind" in said(tmp_path / "camera.json")


def test_a_log_comes_in_radians_or_as_it_is(robot, tmp_path):
    logged = motion(TIMES) * [*np.degrees([1, 1, 1, 1]), 1]
    log = write_csv(tmp_path / "log.csv", ("time", *NAMES), TIMES, logged)
    assert_rows(facts(log, *robot)["rows"])
    assert "taken to be in degrees" in said(log, *robot)
    assert_allclose([row["elbow"] for row in facts(log)["rows"]], logged[:, 2])


def test_what_a_log_lacks_is_null(robot, tmp_path):
    log = write_csv(tmp_path / "log.csv", NAMES[:4], motion(TIMES)[:, :4])
    assert {(row["time"], row["finger"]) for row in facts(log, *robot)["rows"]} == {(None, None)}


def test_a_video_has_a_row_for_each_frame(robot, tmp_path):
    video = write_video(tmp_path / "take.mp4", TIMES)
    assert "20 frames of 64x48 pixels in 1.90 s, 10 a second.\nThere is no joint log" in said(video)
    assert {row["waist"] for row in facts(video, *robot)["rows"]} == {None}
    logged = np.arange(0, 2, 0.02)
    write_csv(tmp_path / "take.csv", ("time", *NAMES), logged, motion(logged))
    assert_rows(facts(video, *robot, "--draw", tmp_path / "first.png")["rows"])
    assert np.abs(cv2.imread(str(tmp_path / "first.png"))[..., ::-1] - picture(0).astype(int)).mean() < 5


def test_a_bag_lists_its_topics_even_when_it_is_refused(robot, tmp_path):
    ros = Ros("ros2-mcap")
    ros.camera_info(50)
    for index, time in enumerate(TIMES):
        ros.joints(time, NAMES, motion(time))
        ros.image(time, picture(index))
        ros.image(time, picture(index), topic="/side/image_raw")
    bag = ros.write(tmp_path)
    refused = invoke(bag, *robot, "--image", "top")
    assert "/joint_states" in refused.stdout and "--image" in str(refused.exception)
    found = facts(bag, *robot, "--image", "/camera/image_raw")
    assert_rows(found["rows"])
    assert found["camera"]["fx"] == 50


def test_a_data_set_has_the_rows_of_each_episode(robot, tmp_path):
    episode = motion(TIMES), [picture(index) for index in range(len(TIMES))]
    data_set = write_lerobot(tmp_path / "set", "v3.0", [episode, episode], cameras=("front", "side"))
    assert "with 2 episodes" in said(data_set)
    rows = facts(data_set, *robot, "--image", "side")["rows"]
    assert_rows(rows, np.tile(TIMES, 2))
    assert rows[-1]["recording"] == "episode_000001"
    assert "Inspect the folder" in str(invoke(data_set / "meta" / "info.json").exception)


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("ost.txt", b"# oST version 5.0\n[image]\nwidth\n640\n", "camera"),
        ("left.xml", b'<?xml version="1.0"?>\n<opencv_storage></opencv_storage>', "camera"),
        ("arm.xml", '<robot name="a"/>'.encode("utf-16"), "description"),
        ("joints.txt", "time\twaist\n0\t1\n".encode("utf-16"), "log"),
        ("take.labels.csv", b"start,end,predicate\n", "labels"),
        ("clip", b"\0\0\0\x20ftypisom", "recording"),
    ],
)
def test_a_file_is_known_by_its_content(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content)
    assert identify(tmp_path / name) == kind


@pytest.mark.parametrize(
    "name", ["a.urdf", "a.yaml", "a.csv", "a.labels.csv", "a.mp4", "a.png", "a.mcap", "a.stl", "a"]
)
@pytest.mark.parametrize("content", [b"", b"time\n0\n1\n", np.random.default_rng(0).bytes(300)], ids=len)
def test_any_bad_file_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    error = invoke(tmp_path / name).exception
    assert isinstance(error, ArmsightError) and name in str(error)
