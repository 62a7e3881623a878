import os
import socket
import subprocess
import sys

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from armsight.cli import app
from armsight.errors import ArmsightError
from armsight.recordings.footage import open_footage
from armsight.visualization.palette import ALARM_RED, predicate_colours
from armsight.visualization.viewer import display as probing

HEADLESS = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can be without a display.")


def view(*words):
    return CliRunner().invoke(app, ["view", *map(str, words)], catch_exceptions=False)


def command(*words):
    return [sys.executable, "-m", "armsight", "view", *map(str, words)]


def process(*words, env=None):
    return subprocess.run(command(*words), env=env, capture_output=True, text=True, timeout=300)


def header_colour(png):
    picture = cv2.imread(str(png))[..., ::-1]
    return picture.shape[1::-1], tuple(picture[12, 200])


def test_export_has_a_frame_for_each_of_the_runs(run, truth, tmp_path):
    view(run, "--export", tmp_path / "out.mp4")
    frames = list(open_footage(tmp_path / "out.mp4").frames())
    assert [frame.time for frame in frames] == pytest.approx(truth.times, abs=1e-4)
    filmed = list(open_footage(run.parent / "film.mp4").frames())
    left, right = np.split(frames[30].image.astype(int), 2, axis=1)
    assert np.abs(right - cv2.resize(filmed[30].image, (640, 480))).mean() < 8
    assert np.abs(left - frames[0].image[:, :640]).max(axis=2).mean() > 1
    assert frames[65].image[11, 652].tolist() == pytest.approx(ALARM_RED, abs=30)
    with pytest.raises(ArmsightError, match="--replace"):
        view(run, "--export", tmp_path / "out.mp4")
    with pytest.raises(ArmsightError, match="one of the inputs"):
        view(run, "--export", run.parent / "film.mp4", "--replace")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Name one thing"),
        ("RUN --connect 127.0.0.1:1", "Name one thing"),
        ("nowhere", "is not a run"),
        ("RUN --time 99", "lasts 13.90 s"),
        ("RUN --time nan", "lasts 13.90 s"),
        ("RUN --size 10x10", "is no size"),
        ("RUN --screenshot a.csv", "ends in .png"),
        ("RUN --video nothing.mp4", "nothing.mp4"),
        ("--connect nonsense", "is no address"),
        ("--connect 127.0.0.1:1 --export a.mp4", "are for a run"),
    ],
)
def test_bad_requests_are_explained(run, words, message):
    with pytest.raises(ArmsightError, match=message):
        view(*(run if word == "RUN" else word for word in words.split()))


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setattr(probing, "find_spec", lambda name: None)
    with pytest.raises(ArmsightError, match=r"install .\.\[viewer\]"):
        view(run)


@linux_only
def test_without_a_display_there_is_a_message_and_still_a_screenshot(run, qt, tmp_path):
    refused = process(run, env=HEADLESS)
    assert refused.returncode == 1 and refused.stderr.startswith("error: There is no display")
    assert process(run, "--screenshot", tmp_path / "a.png", "--time", 6.5, env=HEADLESS).returncode == 0
    assert header_colour(tmp_path / "a.png") == ((1280, 720), ALARM_RED)


def test_a_screenshot_has_the_size_and_the_time_asked_for(run, truth, display, tmp_path):
    done = process(run, "--screenshot", tmp_path / "a.png", "--time", 2, "--size", "1920x1080")
    assert (done.returncode, done.stderr) == (0, "")
    colour = predicate_colours(truth.scene.predicates)[truth.movement_at(2).predicate]
    assert header_colour(tmp_path / "a.png") == ((1920, 1080), colour)


@linux_only
def test_a_display_without_opengl_gives_the_reduced_view(run, display, tmp_path):
    done = process(run, "--screenshot", tmp_path / "a.png", env=os.environ | {"QT_XCB_GL_INTEGRATION": "none"})
    assert done.returncode == 0 and "drawn without it" in done.stderr and (tmp_path / "a.png").exists()


def test_a_screenshot_of_a_server_that_is_not_there_fails_clearly(display, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        done = process("--connect", f"127.0.0.1:{silent.getsockname()[1]}", "--screenshot", tmp_path / "a.png")
    assert done.returncode == 1 and "does not answer" in done.stderr and not list(tmp_path.iterdir())


PRESS_CTRL_C = """
import os, signal, sys
os.environ["QT_API"] = "pyside6"
from armsight.cli import main
from armsight.visualization.viewer.scene_3d import Scene3D

method, calls = sys.argv.pop(1), []
original = getattr(Scene3D, method)

def interrupted(*arguments):
    if not calls:
        calls.append(print("pressed"))
        signal.raise_signal(signal.SIGINT)
    return original(*arguments)

setattr(Scene3D, method, interrupted)
main()
"""


def interrupted_in(method, *words):
    words = [sys.executable, "-c", PRESS_CTRL_C, method, "view", *words]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("method", ["initializeGL", "_cb_frame"], ids=["while it opens", "while VTK draws"])
def test_ctrl_c_closes_the_window_quietly(run, display, method):
    assert interrupted_in(method, run) == (0, "pressed\n", "")


def test_ctrl_c_during_a_screenshot_saves_none(run, display, tmp_path):
    assert interrupted_in("_cb_frame", run, "--screenshot", tmp_path / "a.png") == (130, "pressed\n", "")
    assert not list(tmp_path.iterdir())


def test_a_screenshot_overwrites_nothing_unasked(run, tmp_path):
    (tmp_path / "a.png").write_text("mine")
    with pytest.raises(ArmsightError, match="--replace"):
        view(run, "--screenshot", tmp_path / "a.png")
    assert (tmp_path / "a.png").read_text() == "mine"
