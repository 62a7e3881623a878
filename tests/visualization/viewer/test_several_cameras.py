"""A run with two cameras at different rates and a forecast, and a guide's goal."""

from dataclasses import replace

import numpy as np
import pytest

import armsight
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.visualization.feeds.replay import Replay
from armsight.visualization.render.scene_layout import SceneLayout
from armsight.visualization.render.scene_style import GOAL
from armsight.visualization.render.software_render import SoftwareRenderer
from armsight.workflows.export_video import export_video
from armsight.workflows.film import placed_camera
from tests.visualization.simulated_run import outlines
from tests.visualization.viewer.test_replay_window import click_at, on_screen, share

FRAMES = 12
COLOURS = {"front": (40, 90, 160), "side": (150, 60, 40)}


@pytest.fixture(scope="module")
def two(truth, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    cameras = {"front": truth.scene.camera, "side": placed_camera("side", (200, 200))}
    scene = replace(truth.scene, named_cameras=cameras)
    for (name, camera), every in zip(cameras.items(), (1, 3), strict=True):
        with VideoWriter(folder / f"take/{name}.mp4", camera.width, camera.height, truth.fps / every, crf=1) as video:
            for _ in range(0, FRAMES, every):
                video.write(np.full((camera.height, camera.width, 3), COLOURS[name], np.uint8))
    with armsight.RunWriter(folder / "run", scene, folder / "take", forecast=0.5) as writer:
        for index, seen in zip(range(FRAMES), truth.interpretations(), strict=False):
            names = ("front",) if index % 3 else ("front", "side")
            views = {name: outlines(replace(scene, camera=cameras[name]), seen.posture.joints) for name in names}
            links = tuple(replace(link, camera=name) for name in names for link in views[name])
            forecast = armsight.Forecast(0.5, replace(seen.posture, joints=truth.joints[30]), "Grasping", 0.8)
            writer.add(replace(seen, links=links, cameras=names, forecast=forecast))
        writer.finish(armsight.Ending())
    return folder / "run"


def test_each_camera_shows_its_latest_frame_and_the_forecast_is_a_ghost(show, two, truth, until):
    window = show(Replay(two))
    click_at(window, 0.52)
    until(lambda: window.is_up_to_date)
    assert [window.feed.frame_of(5, name) for name in COLOURS] == [5, 3]
    assert {link.camera for link in window.moment.seen.links} == set(COLOURS)
    panel = on_screen(window.panels.camera)
    assert all(share(panel, colour) > 0.08 for colour in COLOURS.values())
    ghost = window.panels.reconstruction.view.ghosts["forecast"][7]
    assert ghost.visibility
    assert ghost.user_matrix == pytest.approx(truth.scene.arm.link_poses(truth.joints[30])[7], abs=1e-5)


def test_an_exported_video_has_every_camera(two, tmp_path):
    export_video(Replay(two), tmp_path / "out.mp4")
    last = list(armsight.read_frames(tmp_path / "out.mp4"))[-1].image.astype(int)
    assert all((np.abs(last - colour).max(axis=2) < 8).mean() > 0.15 for colour in COLOURS.values())


def test_a_guides_goal_and_path_are_drawn(replay):
    moment = replay.moment(5)
    tool = replay.scene.arm.tool_pose(moment.joints)[:3, 3]
    path = np.linspace(tool, tool + 0.15, 12)
    guidance = armsight.Guidance(
        state="running", joint_velocities={}, set_points={}, valid_for=0.1, goal=path[-1], path=path
    )
    renderer = SoftwareRenderer(SceneLayout(replay.scene, replay.frames), "Side", 400, 300)
    without, guided = (renderer.draw(each).astype(int) for each in (moment, replace(moment, guidance=guidance)))
    assert share(without, GOAL) == 0 < share(guided, GOAL)
