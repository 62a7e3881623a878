from dataclasses import replace

import numpy as np
import pytest

from armsight.geometry.camera import Camera
from armsight.geometry.raster import link_image
from armsight.geometry.transforms import look_at
from armsight.visualization.render.scene_layout import VIEWS, SceneLayout
from armsight.visualization.render.scene_style import LinkStyle, link_styles
from armsight.visualization.render.software_render import SoftwareRenderer


@pytest.mark.parametrize("aspect", [0.7, 2.5])
@pytest.mark.parametrize("view", [view for view in VIEWS if view != "Camera"])
@pytest.mark.parametrize("up", [(0, 0, 1), (1, 0, 0), (0, 0, -1)])
def test_each_preset_holds_the_whole_arm_throughout(replay, truth, view, aspect, up):
    scene = replace(replay.scene, arm=replace(replay.scene.arm, up=np.array(up, float)))
    eye, target, up, half_height = SceneLayout(scene, replay.frames).viewpoint(view, aspect)
    camera = Camera(round(100 * aspect), 100, 50 / half_height, 50 / half_height, 50 * aspect, 50)
    points = np.concatenate([scene.arm.vertices(joints) for joints in truth.joints[::5]])
    assert camera.contains(camera.posed(look_at(eye, target, up)).project_from_base(points)).all()


def test_the_cameras_preset_shows_the_arm_where_the_camera_does(replay, truth):
    scene, moment = replay.scene, replay.moment(0)
    renderer = SoftwareRenderer(SceneLayout(scene, replay.frames), "Camera", scene.camera.width, scene.camera.height)
    drawn = (renderer.draw(moment) != renderer.draw(replace(moment, joints=None))).any(axis=2)
    true = link_image(scene.arm, scene.camera, truth.joints[0]) >= 0
    assert (drawn & true).sum() / (drawn | true).sum() > 0.85


def test_hidden_uncertain_and_faulty_links_have_their_own_looks(replay):
    arm, moment = replay.scene.arm, replay.moment(replay.index_at(10))
    seen = replace(moment.seen, links=tuple(link for link in moment.seen.links if link.link != "forearm"))
    looks = dict(zip((link.name for link in arm.links), link_styles(arm, replace(moment, seen=seen)), strict=True))
    wanted = {
        "upper_arm": LinkStyle.SEEN,
        "forearm": LinkStyle.HIDDEN,
        "hand": LinkStyle.UNCERTAIN,
        "shoulder": LinkStyle.FAULT,
    }
    assert wanted.items() <= looks.items()
    assert set(link_styles(arm, replay.moment(replay.index_at(6.5)))) == {LinkStyle.HIDDEN}
