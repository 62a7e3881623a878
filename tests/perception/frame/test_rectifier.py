import numpy as np
import pytest

from armsight.geometry.camera import Camera
from armsight.perception.frame.rectifier import Rectifier
from armsight.simulation.spider import demo_camera, spider


@pytest.mark.parametrize(
    ("model", "distortion", "grows"),
    [("plumb_bob", (-0.25, 0.05), True), ("fisheye", (0, 0, 0, 0), True), ("plumb_bob", (0.1,), False)],
)
def test_the_straightened_picture_is_as_wide_as_the_lens_fills(model, distortion, grows):
    camera = Camera(320, 240, 260, 260, 170, 115, model, distortion, demo_camera((320, 240)).pose)
    view = Rectifier.suiting(camera, spider(), np.zeros((1, 8)))
    width, height = view.pinhole.width, view.pinhole.height
    assert (width > 320) == grows
    assert view.rectify(np.zeros((240, 320, 3), np.uint8)).shape == (height, width, 3)
    sources = view.to_camera(np.dstack(np.meshgrid(np.arange(width), np.arange(height))).reshape(-1, 2))
    assert camera.contains(sources).all()
    assert sources.min(axis=0) == pytest.approx((0, 0), abs=1.5)
    assert sources.max(axis=0) == pytest.approx((319, 239), abs=1.5)
