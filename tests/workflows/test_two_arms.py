"""Two arms of one kind in one view and one log. The second moves, and crosses in front of the first."""

import numpy as np
import pytest

import armsight
from armsight.geometry.transforms import transform
from armsight.simulation.programme import pick_and_place
from armsight.simulation.spider import spider
from armsight.workflows.film import SecondArm, SimulatedCamera, film_cameras, placed_camera

SECONDS = 16
HIDDEN_UNTIL_S = 4
"""From the front, the other arm covers part of ours at first."""
OTHER = SecondArm(transform((0, 0, np.pi / 2 + 0.3), (0.55, -0.6, 0)), seed=6)


def filmed(folder, camera):
    return film_cameras(folder, "take", 1, SECONDS, {"only": SimulatedCamera(camera, fps=10)}, OTHER)


def test_the_other_arm_is_never_taken_for_ours_and_raises_no_fault(taught, tmp_path):
    station = armsight.Station.open(taught.station)
    video = filmed(tmp_path, station.camera) / "only.mp4"
    run = armsight.watch(video, station=station, joints=tmp_path / "take.csv", arm="left", out=tmp_path / "run")
    tracked = run.frames["tracking"]
    truth = pick_and_place(1, SECONDS).joints(run.times[tracked])
    seen, true = (station.arm.tool_pose(joints)[:, :3, 3] for joints in (run.frames["joints"][tracked], truth))
    assert tracked[run.times > HIDDEN_UNTIL_S].mean() > 0.8 and not run.alarms
    assert np.linalg.norm(seen - true, axis=1).max() < 0.02


def test_the_other_arm_does_not_draw_the_calibration_away(taught, tmp_path):
    camera = placed_camera("side", (400, 300))
    found = armsight.calibrate(filmed(tmp_path, camera), robot=taught.urdf, arm="left", out=tmp_path / "camera.yaml")
    points = spider().skeleton(pick_and_place(1, SECONDS).joints(np.arange(SECONDS)))
    assert found.camera.project_from_base(points) == pytest.approx(camera.project_from_base(points), abs=2)
