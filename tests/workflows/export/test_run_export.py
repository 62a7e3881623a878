import io
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from numpy.testing import assert_allclose
from PIL import Image
from rosbags.rosbag2 import Reader
from scipy.spatial.transform import Rotation

from armsight.agent.run_reader import Run
from armsight.agent.run_writer import RunWriter
from armsight.agent.station_info import StationInfo
from armsight.errors import ArmsightError, OutputExistsError
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import from_quaternion, look_at, quaternion
from armsight.recordings.footage import open_footage
from armsight.recordings.options import ReadOptions
from armsight.values import Ending, Fault, Interpretation, Movement, Posture
from armsight.workflows.export.run_export import export
from tests.recordings.samples import NAMES, arm, index_of, motion, picture, write_video

STORED = Path(__file__).parents[2] / "stored/version_1"
TIMES = np.arange(10) / 10
EYES = {"front": (1.5, 0.2, 0.7), "side-2": (0, -2, 1)}
LOST = 4


@pytest.fixture
def run(tmp_path):
    """A run of two cameras, in which the arm is lost for one frame and an encoder is off from 0.6 to 0.8 s."""
    (tmp_path / "take").mkdir()
    cameras = {}
    for number, (name, eye) in enumerate(EYES.items()):
        write_video(tmp_path / f"take/{name}.mp4", TIMES, [picture(10 * number + frame) for frame in range(10)])
        cameras[name] = Camera(64, 48, 60, 61, 31, 23, "fisheye", (0.1, 0, 0, 0), look_at(eye, (0, 0, 0.4)))
    scene = StationInfo(arm(), cameras["front"], ("Seizing", "Grasping"), (1, 1), ("Seizing",), cameras)
    fault = Fault(1, "encoder", "offset", ("elbow",), 0.6, 0.7, 0.8, 0.2, "rad", "The elbow is off.")
    images = {name: name for name in EYES}
    with RunWriter(tmp_path / "run", scene, tmp_path / "take", with_encoders=True, images=images) as writer:
        for index, time in enumerate(TIMES.tolist()):
            posture = Posture(motion(time), 1e-4 * np.eye(5))
            seen = Interpretation(time, "tracking", posture=posture, encoders=motion(time) + 0.01)
            writer.add(Interpretation(time, "lost", "It is dark.") if index == LOST else seen)
        writer.finish(Ending((Movement("Seizing", 0, 0.25), Movement("Grasping", 0.25, 0.9)), (fault,)))
    return tmp_path / "run"


def read(path):
    """Decode every message by the schemas in the file alone, with a library that did not encode them."""
    topics = defaultdict(list)
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, _, message in reader.iter_decoded_messages():
            topics[channel.topic].append(message)
    return topics


def seconds(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def place_and_turn(stamped):
    place = stamped.transform.translation
    turn = stamped.transform.rotation
    return np.array([place.x, place.y, place.z]), Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])


def test_other_readers_find_all_that_the_run_holds(run, tmp_path):
    out = export(run, tmp_path / "run.mcap")
    topics = read(out)
    tracked = np.delete(TIMES, LOST)

    joints = topics["/armsight/joint_states"]
    assert joints[0].name == list(NAMES)
    assert_allclose([seconds(message) for message in joints], tracked)
    assert_allclose([message.position for message in joints], motion(tracked), atol=1e-6)
    assert_allclose(topics["/armsight/encoders"][0].position, motion(0) + 0.01, atol=1e-6)
    frames = {each.child_frame_id: each for each in topics["/tf"][-1].transforms}
    assert_allclose(place_and_turn(frames["seen_tool"])[0], arm().tool_pose(motion(0.9))[:3, 3], atol=1e-6)
    assert {marker.header.frame_id for marker in topics["/armsight/arm"][0].markers} < frames.keys()

    for number, (name, eye) in enumerate(zip(("front", "side_2"), EYES.values(), strict=True)):
        pictures = topics[f"/armsight/{name}/image/compressed"]
        shown = [index_of(np.array(Image.open(io.BytesIO(bytes(message.data))))) for message in pictures]
        assert shown == list(range(10 * number, 10 * number + 10))
        lens = topics[f"/armsight/{name}/camera_info"][0]
        assert (lens.distortion_model, list(lens.k[:5])) == ("equidistant", [60, 0, 31, 0, 61])
        transform = topics["/tf_static"][0].transforms[number]
        assert transform.child_frame_id == lens.header.frame_id == pictures[0].header.frame_id
        place, turn = place_and_turn(transform)
        assert_allclose(place, eye, atol=1e-9)
        assert_allclose(turn.inv().apply((0, 0, 0.4) - place)[:2], 0, atol=1e-9)

    predicates = [message.data for message in topics["/armsight/predicate"]]
    assert predicates == ["Seizing"] * 3 + ["Grasping", "Unknown"] + ["Grasping"] * 5
    assert [(seconds(each), each.status[0].name) for each in topics["/armsight/movements"]][1] == (0.25, "Grasping")
    encoder = [next(s for s in each.status if s.name == "armsight: encoder") for each in topics["/diagnostics"]]
    assert [status.level for status in encoder] == [0, 0, 0, 0, 3, 0, 2, 2, 2, 0]
    assert encoder[6].message == "The elbow is off."

    with Reader(out) as bag:
        assert bag.message_count == sum(map(len, topics.values()))
    assert open_footage(out, ReadOptions(image="/armsight/front/image/compressed")).camera().fy == 61


def test_a_run_whose_recording_is_gone_has_no_pictures(run, tmp_path, caplog):
    shutil.move(tmp_path / "take", tmp_path / "moved")
    assert "/armsight/front/image/compressed" not in read(export(run, tmp_path / "a.mcap"))
    assert "no pictures" in caplog.text
    assert read(export(run, tmp_path / "b.mcap", video=tmp_path / "moved"))["/armsight/front/image/compressed"]


def test_a_released_run_is_exported_but_over_no_other_file(tmp_path):
    out = export(Run(STORED / "run"), tmp_path / "run.mcap", video=STORED / "take.mp4")
    assert open_footage(out).count == 24
    with pytest.raises(OutputExistsError):
        export(STORED / "run", out)
    with pytest.raises(ArmsightError, match="one of the inputs"):
        export(STORED / "run", out, video=out, replace=True)
    with pytest.raises(ArmsightError, match=r"must end in \.mcap"):
        export(STORED / "run", tmp_path / "run.bag")
    assert list(tmp_path.iterdir()) == [out]


def test_quaternions_agree_with_scipy():
    turns = Rotation.concatenate([Rotation.random(200, 0), Rotation.from_rotvec(np.pi * np.eye(4, 3))])
    assert_allclose(np.abs(np.vecdot(quaternion(turns.as_matrix()), turns.as_quat())), 1)
    assert_allclose([from_quaternion(3 * each)[:3, :3] for each in turns.as_quat()], turns.as_matrix(), atol=1e-12)
