import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from armsight.cli import app
from armsight.errors import ArmsightError
from armsight.recordings.joint_log.mapping import Mapping, Rule
from armsight.recordings.live.joint_stream import JointStream
from armsight.recordings.live.source import LiveSource
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_cameras, load_recordings
from armsight.recordings.text.units import UNITS
from armsight.workflows import record as workflow
from tests.recordings.samples import NAMES, arm, motion, picture, write_urdf, write_video
from tests.service.scripted import eventually


@pytest.fixture
def film(tmp_path):
    return write_video(tmp_path / "film.mp4", np.arange(600) / 10)


def as_json(now, joints):
    return json.dumps({"time": now, "name": NAMES, "position": joints.tolist()}) + "\n"


def send(pipe, line, lasts=120.0):
    """The arm's true posture is `motion` of the seconds since the returned start."""
    start = time.monotonic()

    def run():
        try:
            while (now := time.monotonic() - start) < lasts:
                os.write(pipe, line(now, motion(now)).encode())
                time.sleep(0.02)
        except BrokenPipeError:
            pass
        os.close(pipe)

    threading.Thread(target=run, daemon=True).start()
    return start


class ClockCamera(LiveSource):
    """Notes when each frame was taken, and can be made to change its size."""

    def __init__(self, film, shrinks_at=None):
        super().__init__(str(film))
        self.taken, self.shrinks_at = [], shrinks_at

    def next(self, timeout):
        if frame := super().next(timeout):
            self.taken.append(frame.time)
            if len(self.taken) == self.shrinks_at:
                frame.__dict__["image"] = picture(0, (32, 32))
        return frame


def record(camera, line, out, mapping=None, seconds=1.5, lasts=120.0):
    theirs, ours = os.pipe()
    lines = open(theirs)  # noqa: SIM115
    joints, done = JointStream(lines), threading.Event()

    def until_done(now, posture):
        if done.is_set():
            raise BrokenPipeError
        return line(now, posture)

    start = send(ours, until_done, lasts)
    try:
        settings = {"mapping": mapping or Mapping(), "seconds": seconds, "stop": threading.Event()}
        return workflow.record(
            camera if isinstance(camera, dict) else {"": camera}, joints, arm(), out, **settings
        ), start
    finally:
        done.set()


def test_frames_and_mapped_joints_share_one_clock(film, tmp_path):
    def csv_in_degrees(now, joints):
        values = (1000 * now, *np.degrees(joints[:4]), 2500 * joints[4])
        return f"time_ms,{','.join(NAMES[:4])},grip\n" + ",".join(map(str, values)) + "\n[INFO] 3 noisy words\n"

    mapping = Mapping(units=(UNITS["deg"],), joints={"finger": Rule("grip", range=(0, 100))})
    tally, start = record(camera := ClockCamera(film), csv_in_degrees, tmp_path / "a.mp4", mapping)
    [recording] = load_recordings([tmp_path / "a.mp4"], arm())
    times, taken = recording.footage.times(), np.array(camera.taken[-tally.frames :]) - start
    assert_allclose(times, taken - taken[0], atol=1e-4)
    errors = np.abs(recording.log.at(times) - motion(taken)).max(axis=1)
    assert np.nanmedian(errors) < 0.05
    waist = tally.coverage[0]
    seen = (motion(np.linspace(taken[0], taken[-1], 99))[:, 0] + 3) / 6
    assert_allclose((waist.low, waist.high), (seen.min(), seen.max()), atol=0.08)
    assert "noisy words" in tally.warnings[0]


def test_cameras_of_other_sizes_and_rates_share_the_clock_and_replace_an_earlier_recording(film, tmp_path):
    slow = write_video(tmp_path / "slow.mp4", np.arange(200) / 4, [picture(0, (96, 64))] * 200)
    (folder := tmp_path / "take.1").mkdir()
    for earlier in (folder / "front.mp4", folder / "top.mp4", tmp_path / "take.1.csv"):
        earlier.write_text("earlier")
    with pytest.raises(ArmsightError, match=r"top\.mp4 would be taken to go with the new joint log"):
        workflow.vacant_path(folder, ["front", "side"], replace=True)
    (folder / "top.mp4").unlink()
    cameras = {"front": ClockCamera(film), "side": ClockCamera(slow)}
    _, start = record(cameras, as_json, workflow.vacant_path(folder, list(cameras), replace=True))
    assert {path.name for path in tmp_path.glob("take*")} == {"take.1", "take.1.csv"}
    for name, [recording] in load_cameras([folder], arm(), ReadOptions(image="front,side")).items():
        times = recording.footage.times()[1:]
        taken = np.array(cameras[name].taken[-len(times) :]) - start
        assert_allclose(np.diff(times), np.diff(taken), atol=1e-3)
        assert np.nanmedian(np.abs(recording.log.at(times) - motion(taken)).max(axis=1)) < 0.05


def test_joints_that_a_stations_mapping_has_corrected_are_marked(film, tmp_path):
    record(ClockCamera(film), as_json, tmp_path / "a.mp4", Mapping(calibrated=True), seconds=0.5)
    assert (tmp_path / "a.csv").read_text().startswith("time,waist.calibrated,shoulder.calibrated,")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (lambda now, joints: as_json(now, joints).replace("elbow", "knee"), "lacks the joint 'elbow'"),
        (lambda now, joints: as_json(now, np.degrees(joints)), "seems to be in degrees"),
        (lambda now, joints: "0.1,0.2\n", "brought no joints. The last line was '0.1,0.2'"),
    ],
)
def test_wrong_joints_are_refused_before_anything_is_recorded(film, tmp_path, line, cause):
    with pytest.raises(ArmsightError, match=cause):
        record(ClockCamera(film), line, tmp_path / "a.mp4", lasts=0.5)
    assert list(tmp_path.iterdir()) == [film]


def test_lines_that_are_buffered_and_have_no_time_are_refused(film, tmp_path):
    def bursts(now, joints):
        time.sleep(0.5)
        return 60 * (json.dumps(dict(zip(NAMES, joints, strict=True))) + "\n")

    with pytest.raises(ArmsightError, match="Flush after each line"):
        record(ClockCamera(film), bursts, tmp_path / "a.mp4", seconds=15)


def test_trouble_half_way_keeps_what_was_recorded(film, tmp_path):
    def goes_astray(now, joints):
        return as_json(now, joints * (1, 1, -1 if len(camera.taken) > 6 else 1, 1, 1))

    camera = ClockCamera(film, shrinks_at=15)
    tally, _ = record(camera, goes_astray, tmp_path / "a.mp4", seconds=50)
    assert "changed its picture size" in tally.warnings[0] and "'elbow' runs from" in tally.warnings[1]
    assert (tmp_path / "a.mp4").exists() and len((tmp_path / "a.csv").read_text().splitlines()) > 10


def test_nothing_that_exists_is_replaced_unasked(tmp_path):
    (tmp_path / "a.csv").touch()
    with pytest.raises(ArmsightError, match="replace=True"):
        workflow.vacant_path(tmp_path / "a", [""], replace=False)
    assert workflow.vacant_path(tmp_path / "a", [""], replace=True) == tmp_path / "a.mp4"
    (tmp_path / "a.labels.csv").touch()
    with pytest.raises(ArmsightError, match="labels"):
        workflow.vacant_path(tmp_path / "a.mp4", [""], replace=True)


@contextmanager
def recording(film, out, *options):
    """The command, from when it has begun to record."""
    theirs, ours = os.pipe()
    words = ["record", "--robot", write_urdf(film.parent), "--out", out, *options]
    pipes = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"ARMSIGHT_SOURCE": str(film)}
    with subprocess.Popen([sys.executable, "-m", "armsight", *words], text=True, env=environment, **pipes) as process:
        os.close(theirs)
        send(ours, as_json)
        try:
            next(line for line in process.stderr if "Range covered" in line)
            yield process
        finally:
            process.kill()


def logged_until(log):
    rows = log.read_text().splitlines()[1:]
    return float(rows[-1].split(",")[0]) if rows else 0.0


def assert_teachable(video, seconds):
    [take] = load_recordings([video], arm())
    times = np.array([frame.time for frame in take.footage.frames()])
    assert times[-1] > seconds
    assert np.isfinite(take.log.at(times[times < seconds])).all(axis=1).mean() > 0.8


def test_ctrl_c_saves_the_recording_though_nobody_reads_its_progress(film, tmp_path):
    with recording(film, tmp_path / "new/a.mp4") as process:
        process.stderr.close()
        eventually(lambda: logged_until(tmp_path / "new/a.csv") > 1.5)
        process.send_signal(signal.SIGINT)
        output = process.stdout.read()
        assert process.wait() == 0 and "shoulder" in output and "Saved" in output
    assert_teachable(tmp_path / "new", 1)


def test_kill_9_keeps_the_take_and_the_one_that_it_was_to_replace(film, tmp_path):
    (tmp_path / "a.mp4").write_text("earlier")
    with recording(film, tmp_path / "a.mp4", "--replace"):
        eventually(lambda: logged_until(tmp_path / "a.new.csv") > 3)
    assert_teachable(tmp_path / "a.new.mp4", 1.5)
    assert (tmp_path / "a.mp4").read_text() == "earlier"


@pytest.mark.skipif(sys.platform != "linux", reason="A limit on the process's file size stands for a full disk.")
def test_a_full_disk_keeps_the_take(tmp_path):
    import resource

    noise = np.random.default_rng(0).integers(0, 255, (10, 48, 64, 3), np.uint8)
    film = write_video(tmp_path / "film.mp4", np.arange(300) / 10, 30 * list(noise))
    with recording(film, tmp_path / "a.mp4") as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (60_000, 60_000))
        assert "is kept there" in process.stderr.read() and process.wait() == 1
    assert_teachable(tmp_path / "a.mp4", max(logged_until(tmp_path / "a.csv") - 2, 0.5))


def test_any_error_keeps_the_take(film, tmp_path):
    class Failing(ClockCamera):
        def next(self, timeout):
            return 1 / 0 if len(self.taken) > 12 else super().next(timeout)

    with pytest.raises(ZeroDivisionError):
        record(Failing(film), as_json, tmp_path / "a.mp4", seconds=50)
    assert_teachable(tmp_path / "a.mp4", 0.5)


def test_a_finished_take_replaces_the_earlier_one_but_never_its_source(film, tmp_path):
    (tmp_path / "a.csv").write_text("earlier")
    record(ClockCamera(film), as_json, tmp_path / "a.mp4", seconds=0.8)
    assert_teachable(tmp_path / "a.mp4", 0.3)
    assert {path.name for path in tmp_path.iterdir()} == {"a.mp4", "a.csv", "film.mp4"}
    with pytest.raises(ArmsightError, match="one of the inputs"):
        workflow.vacant_path(film, [""], replace=True, inputs=[film])


def test_without_ros_a_topic_is_refused_with_the_remedy(film, tmp_path, monkeypatch):
    (tmp_path / "ros2").write_text(f"#!{sys.executable}\n")
    (tmp_path / "ros2").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("ARMSIGHT_ROS_PYTHON", raising=False)
    words = ["record", "--source", film, "--robot", write_urdf(tmp_path), "--out", tmp_path / "a.mp4"]
    done = CliRunner().invoke(app, [*map(str, words), "--joint-topic", "/joint_states"])
    assert "No module named 'rclpy'" in str(done.exception)
    assert "setup.bash" in str(done.exception)
