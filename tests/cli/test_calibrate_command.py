import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

from armsight.agent.station import Station
from armsight.calibration import first_estimate
from armsight.cli import app
from armsight.errors import ArmsightError
from armsight.geometry.transforms import transform
from armsight.recordings.camera_file import read_camera, write_camera
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.recordings.joint_log.writer import write_joint_log
from armsight.simulation.spider import write_spider
from tests.calibration.scenes import ARM, CAMERA, FPS, photographs, video


def run(*arguments):
    return CliRunner().invoke(app, ["calibrate", *map(str, arguments)], catch_exceptions=False)


def test_a_camera_file_and_an_overlay_are_written_and_never_overwritten_unasked(tmp_path):
    recording, out = photographs(), tmp_path / "found.yaml"
    (tmp_path / "photos").mkdir()
    for index, image in enumerate(recording.footage.images):
        cv2.imwrite(str(tmp_path / "photos" / f"{index}.png"), image[..., ::-1])
    write_joint_log(tmp_path / "photos.csv", ARM.joint_names, None, recording.log.joints)
    write_camera(tmp_path / "stale.yaml", CAMERA.posed(np.eye(4)))
    common = tmp_path / "photos", "--robot", write_spider(tmp_path), "--out", out

    assert "Found the camera's pose" in run(*common, "--camera", tmp_path / "stale.yaml").stdout
    assert read_camera(out).pose == pytest.approx(CAMERA.pose, abs=0.01)
    notes = yaml.safe_load(out.read_text())
    assert notes["base_frame"] == "base" and notes["residual_px"] < 1 and notes["uncertainty"]["position_mm"] > 0
    assert (cv2.imread(str(out.with_suffix(".png"))) == (90, 255, 40)).all(axis=2).sum() > 1000

    before = read_camera(out).pose
    with pytest.raises(ArmsightError, match="--replace"):
        run(*common)
    assert "agrees with the pictures" in run(*common, "--camera", out, "--check", "--replace").stdout
    assert read_camera(out).pose == pytest.approx(before)


def test_a_refusal_writes_its_overlay_and_a_user_can_insist(tmp_path, monkeypatch):
    # One search for the camera serves here. The checks' own tests let all of them fail.
    monkeypatch.setattr(first_estimate, "_silhouette_starts", lambda solver: solver.starts[:1])
    (tmp_path / "photos").mkdir()
    for index, image in enumerate(photographs().footage.images):
        cv2.imwrite(str(tmp_path / "photos" / f"{index}.png"), image[..., ::-1])
    write_joint_log(tmp_path / "photos.csv", ARM.joint_names, None, np.roll(photographs().log.joints, 1, axis=0))
    out = tmp_path / "found.yaml"
    common = tmp_path / "photos", "--robot", write_spider(tmp_path), "--out", out

    with pytest.raises(ArmsightError, match=r"found\.refused\.png shows the best fit.*--insist"):
        run(*common)
    assert (cv2.imread(str(tmp_path / "found.refused.png")) == (90, 255, 40)).all(axis=2).any() and not out.exists()
    run(*common, "--insist")
    assert "do not show what the log says" in yaml.safe_load(out.read_text())["insisted_despite"]


@pytest.mark.parametrize("options", [(), ("--station", "s", "--robot", "r.urdf")])
def test_options_that_do_not_go_together_are_explained(options):
    with pytest.raises(ArmsightError, match="--station"):
        run("video.mp4", *options)


def test_a_station_tracks_again_after_its_knocked_camera_is_renewed(taught, tmp_path):
    folder = shutil.copytree(taught.station, tmp_path / "station")
    knocked = replace(CAMERA, camera_from_base=transform((0.02, 0.05, 0.03), (0.02, 0, 0)) @ CAMERA.pose)
    recording = video(knocked, 2)
    with VideoWriter(tmp_path / "knocked.mp4", CAMERA.width, CAMERA.height, FPS, crf=20) as writer:
        for image in recording.footage.images:
            writer.write(image)
    write_joint_log(tmp_path / "knocked.csv", ARM.joint_names, recording.log.times, recording.log.joints)

    run(tmp_path / "knocked.mp4", "--station", folder)
    station = Station.open(folder)
    assert station.camera.pose == pytest.approx(knocked.pose, abs=0.005)
    agent = station.agent()
    for time, image in list(recording.footage.frames())[:10]:
        seen = agent.interpret(image, time)
    assert seen.status == "tracking"
    assert ARM.tool_pose(seen.posture.joints)[:3, 3] == pytest.approx(
        ARM.tool_pose(recording.log.at(time))[:3, 3], abs=0.02
    )
