import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from armsight.cli.pick import NOT_FOUND_STATUS, app
from armsight.errors import ArmsightError
from armsight.recordings.camera_file import write_camera
from armsight.servo.reach.planner import ReachPlanner
from armsight.simulation.prints import random_print
from armsight.simulation.spider import HOME, spider, write_spider
from armsight.visualization.render.targets import FOUND
from tests.servo.targets.scenes import CAMERA, FACE, depth_of, facing, picture_of, true_corners

POSE = facing((0.3, 0.1), 1.0)


def run(line, *more):
    return CliRunner().invoke(app, [*line.split(), *map(str, more)], catch_exceptions=False)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, picture in (("face", FACE), ("scene", picture_of(POSE)), ("other", random_print(4, 200))):
        cv2.imwrite(f"{name}.png", picture[..., ::-1])
    cv2.imwrite("depth.png", np.round(1000 * depth_of(POSE)).astype(np.uint16))
    cv2.imwrite("depth.tiff", depth_of(POSE).astype(np.float32))
    np.save("depth.npy", depth_of(POSE)[..., None])
    write_camera(tmp_path / "camera.yaml", CAMERA)


@pytest.mark.parametrize("how", ["--depth depth.png", "--depth depth.tiff", "--depth depth.npy", "--size 0.2 0.15"])
def test_locate_prints_and_draws(how):
    report = json.loads(run(f"locate face.png scene.png --camera camera.yaml --out drawn.png {how}").stdout)
    assert report["corners_px"] == pytest.approx(true_corners(POSE), abs=0.3)
    assert report["position_in_camera"] == pytest.approx(POSE[:3, 3], abs=1e-3)
    x, y = true_corners(POSE)[1:3].mean(axis=0).round().astype(int)
    assert np.linalg.norm(cv2.imread("drawn.png")[y - 1 : y + 2, x - 1 : x + 2, ::-1] - FOUND, axis=2).min() < 40


def test_not_found_is_an_answer_with_its_own_status():
    result = run("locate face.png other.png")
    assert result.exit_code == NOT_FOUND_STATUS and json.loads(result.stdout).keys() == {"found", "reason"}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("locate face.png scene.png --out scene.png", "is one of the inputs"),
        ("locate face.png scene.png --camera camera.yaml --depth scene.png", "scene.png: .*picture of depth"),
        ("locate face.png scene.png --camera camera.yaml --depth camera.yaml", "camera.yaml is damaged"),
        ("learn-reach scene.png", "cannot be used as a reach memory"),
        ("learn-reach new.sqlite --box 3,3,3,4,4,4", "hardly any of the box"),
        ("learn-reach new.sqlite --learner dqn", "q-learning, sarsa, monte-carlo"),
        ("pick --out .", "never replaced"),
        ("pick --approach fly", "handoff, reach"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(line, words, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ArmsightError, match=words):
        run(line)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_learn_reach_resumes_for_an_arm_of_ones_own(tmp_path, monkeypatch):
    monkeypatch.setattr("armsight.workflows.servo.learn_reach.TRIALS", 2)
    arm = spider()
    tool, home = arm.tool_pose(HOME)[:3, 3], ",".join(map(str, HOME))
    box = ",".join(map(str, [*tool - 0.1, *tool + 0.1]))
    run(
        f"learn-reach own.sqlite --episodes 5 --tool {arm.tool} --home {home} --box {box} --robot",
        write_spider(tmp_path),
    )
    assert "8 episodes, 5 of them before" in run("learn-reach own.sqlite --episodes 8").stdout
    assert ReachPlanner.open(tmp_path / "own.sqlite").workspace.arm.joint_names == arm.joint_names
    with pytest.raises(ArmsightError, match="another workspace"):
        run("learn-reach own.sqlite --tolerance 0.02")
