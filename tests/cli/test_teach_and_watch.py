"""The commands as a user runs them."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time

import av
import cv2
import numpy as np
import pytest

from armsight import watch
from armsight.recordings.footage import open_footage
from armsight.recordings.labels import read_labels
from armsight.workflows.film import film_episode
from tests.test_examples import run_example


def command(*words):
    return [sys.executable, "-m", "armsight", *map(str, words)]


def armsight(*words):
    return subprocess.run(command(*words), capture_output=True, text=True, timeout=600)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def assert_refused(done, *words):
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert all(str(word) in done.stderr.splitlines()[-1] for word in words), done.stderr


def test_a_moved_station_watches_a_video_and_names_its_movements(taught, tmp_path):
    station, run = shutil.copytree(taught.station, tmp_path / "moved"), tmp_path / "run"
    done = armsight("watch", taught.video, "--station", station, "--out", run, "--video")
    assert done.returncode == 0, done.stderr
    said, labels = rows(run / "postures.csv"), read_labels(taught.video.with_suffix(".labels.csv"))
    assert [float(row["time"]) for row in said] == pytest.approx([float(row["time"]) for row in rows(taught.log)])
    for label in (label for label in labels if label.end - label.start > 0.8):
        assert said[int(5 * (label.start + label.end))]["predicate"] == label.predicate
        assert label.predicate in done.stdout
    with av.open(str(run / "annotated.mp4")) as video:
        assert (video.streams.video[0].codec.name, len(list(video.decode(video=0)))) == ("h264", len(said))
    assert_refused(armsight("watch", taught.video, "--station", station, "--out", run), run, "--replace")


def test_a_slipped_encoder_is_named_and_sets_the_exit_status(taught, tmp_path):
    names, log = taught.log.read_text().splitlines()[0], np.loadtxt(taught.log, delimiter=",", skiprows=1)
    options = "--station", taught.station, "--fail-on-fault", "--joints"
    assert armsight("watch", taught.video, *options, taught.log, "--out", tmp_path / "sound").returncode == 0
    log[log[:, 0] >= 6, 4] += 0.15
    np.savetxt(tmp_path / "log.csv", log, delimiter=",", header=names, comments="")
    assert armsight("watch", taught.video, *options, tmp_path / "log.csv", "--out", tmp_path / "run").returncode == 3
    [fault] = map(json.loads, (tmp_path / "run/faults.jsonl").read_text().splitlines())
    assert (fault["kind"], fault["joints"]) == ("encoder", [names.split(",")[4]])


def test_photographs_alone_make_a_station_for_stills(taught, tmp_path):
    for name, video, every in (("teach", taught.teaching, 50), ("test", taught.video, 60)):
        (tmp_path / name).mkdir()
        for index, frame in enumerate(list(open_footage(video).frames())[::every]):
            cv2.imwrite(str(tmp_path / name / f"{index}.png"), frame.image[..., ::-1])
        header, *lines = (line.partition(",")[2] for line in video.with_suffix(".csv").read_text().splitlines())
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *lines[::every]]))
    station = tmp_path / "station"
    # The example teaches here, so that no second station has to be taught to test it.
    done = run_example(8, tmp_path / "teach", taught.urdf, station, "--camera", taught.camera, "--effort", 0.13)
    assert done.returncode == 0, done.stderr
    assert "Photographs teach postures only" in done.stdout
    assert "data:image/jpeg" in (station / "report.html").read_text()
    assert (
        armsight("watch", tmp_path / "test", "--station", station, "--out", tmp_path / "run", "--stills").returncode
        == 0
    )
    for said, true in zip(rows(tmp_path / "run/postures.csv"), rows(tmp_path / "test.csv"), strict=True):
        assert [float(said[name]) for name in true] == pytest.approx([float(value) for value in true.values()], abs=0.2)
    assert_refused(armsight("watch", taught.video, "--station", station, "--out", tmp_path / "no"), "--stills")


@pytest.fixture(scope="module")
def old_run(taught, tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    watch(film_episode(folder, "good", 0, 0.4, 5, (400, 300)), station=taught.station, out=folder / "run")
    return folder / "run"


@pytest.mark.parametrize("kind", ["missing", "empty", "truncated", "text", "small"])
def test_a_bad_video_is_refused_and_the_old_run_stays(taught, old_run, tmp_path, kind):
    video, whole = tmp_path / "bad.mp4", taught.video.read_bytes()
    if kind == "small":
        film_episode(tmp_path, "bad", 0, 1, 5, (160, 120))
    elif kind != "missing":
        video.write_bytes({"empty": b"", "truncated": whole[: len(whole) // 2], "text": b"hello"}[kind])
    options = "--station", taught.station, "--out", tmp_path / "run", "--replace"
    shutil.copytree(old_run, tmp_path / "run")
    before = (tmp_path / "run/postures.csv").read_bytes()
    assert_refused(armsight("watch", video, *options), video)
    assert (tmp_path / "run/postures.csv").read_bytes() == before


def test_weights_that_are_no_resnet_are_refused(taught, tmp_path):
    (tmp_path / "model.safetensors").write_text("not weights")
    done = armsight("teach", taught.video, "--robot", taught.urdf, "--weights", tmp_path, "--out", tmp_path / "station")
    assert_refused(done, "model.safetensors", "ResNet-18")


def test_ctrl_c_during_teach_leaves_the_old_station_and_nothing_else(taught, tmp_path):
    station = shutil.copytree(taught.station, tmp_path / "station")
    words = command(
        "teach", taught.teaching, "--robot", taught.urdf, "--camera", taught.camera, "--out", station, "--replace"
    )
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Following the arm's motion"))
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["station"]
    assert (station / "station.npz").read_bytes() == (taught.station / "station.npz").read_bytes()


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("cli", "numpy"), ("workflows.watch", "torch"), ("workflows.watch", "vtk"), ("workflows.watch", "scipy.spatial")],
)
def test_light_commands_stay_light(module, heavy):
    check = f"import sys, armsight.{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
