import cv2
import numpy as np
import pytest
import trimesh

from armsight.geometry.camera import Camera
from armsight.geometry.raster import rasterise
from armsight.geometry.transforms import apply, invert, look_at

LENSES = {
    "plumb_bob": (-0.28, 0.09, 0.001, -0.002, -0.01),
    "rational": (0.5, -0.1, 0.001, 0.0005, 0.01, 0.8, 0.02, 0.01),
    "fisheye": (-0.02, 0.03, -0.01, 0.002),
}
POINTS = np.random.default_rng(0).uniform((-0.5, -0.4, 0.9), (0.5, 0.4, 2), (200, 3))


@pytest.mark.parametrize("model", LENSES)
def test_a_lens_projects_as_opencv_does_and_its_rays_lead_back(model):
    camera = Camera(640, 480, 500, 510, 321, 238, model, LENSES[model])
    project = cv2.fisheye.projectPoints if model == "fisheye" else cv2.projectPoints
    expected = project(POINTS[:, None], np.zeros(3), np.zeros(3), camera.matrix, np.array(LENSES[model]))[0][:, 0]
    assert camera.project(POINTS) == pytest.approx(expected, abs=1e-6)
    assert camera.rays(expected) == pytest.approx(POINTS / POINTS[:, 2:], abs=1e-6)


@pytest.mark.parametrize("model", LENSES)
def test_coefficients_that_are_whole_numbers_work_like_any_others(model):
    distortion = (1, *[0] * (len(LENSES[model]) - 1))
    camera = Camera(640, 480, 500, 510, 321, 238, model, distortion)
    assert camera.rays(camera.project(POINTS)) == pytest.approx(POINTS / POINTS[:, 2:], abs=1e-6)


def test_a_resized_camera_keeps_the_pictures_edges():
    camera = Camera(640, 480, 500, 510, 300, 250)
    corners = camera.rays(np.array([[-0.5, -0.5], [639.5, 479.5]]))
    assert camera.resized(160, 240).project(corners) == pytest.approx(np.array([[-0.5, -0.5], [159.5, 239.5]]))


def test_a_camera_sees_its_target_in_the_middle_and_up_at_the_top():
    pose = look_at((1, 2, 1), (0, 0, 0.5))
    target, above = Camera(101, 101, 80, 80, 50, 50).posed(pose).project_from_base(np.array([[0, 0, 0.5], [0, 0, 1]]))
    assert target == pytest.approx((50, 50)) and above[1] < 40
    assert apply(invert(pose), np.zeros(3)) == pytest.approx((1, 2, 1))


@pytest.mark.parametrize("distortion", [(), LENSES["plumb_bob"]])
def test_two_balls_are_drawn_where_rays_meet_them(distortion):
    camera, centres = Camera(160, 120, 150, 150, 80, 60, distortion=distortion), [(0.45, 0.1, 1.2), (0.2, 0, 0.9)]
    balls = trimesh.util.concatenate([trimesh.creation.icosphere(4, 0.2).apply_translation(at) for at in centres])
    raster = rasterise(camera, np.array(balls.vertices), np.array(balls.faces))
    rays = camera.rays(np.dstack(np.meshgrid(np.arange(160.0), np.arange(120.0))))
    squares, nearness = (rays**2).sum(axis=2), np.zeros((120, 160))
    for centre in np.array(centres):
        inside = (rays @ centre) ** 2 - squares * (centre @ centre - 0.2**2)
        nearness = np.maximum(nearness, (inside > 0) * squares / (rays @ centre - np.sqrt(inside.clip(0))))
    assert (nearness > 0).sum() > 3000
    assert (np.abs(raster.inverse_depth - nearness) > 0.01).sum() < 15


@pytest.mark.parametrize("distortion", [(), (-0.25, 0.08, 0.002, -0.001, 0.0)])
def test_the_projections_jacobians_are_opencvs(distortion):
    camera = Camera(640, 480, 500.0, 510.0, 320.0, 240.0, distortion=distortion)
    points = np.random.default_rng(0).uniform((-0.4, -0.3, 0.8), (0.4, 0.3, 2), (50, 3))
    jacobian = cv2.projectPoints(points, np.zeros(3), np.zeros(3), camera.matrix, np.array(distortion))[1]
    assert np.abs(camera.projection_jacobians(points) - jacobian[:, 3:6].reshape(-1, 2, 3)).max() < 0.01


@pytest.mark.parametrize("model", ["plumb_bob", "fisheye"])
def test_rays_of_pixels_that_are_columns_of_a_larger_table(model):
    camera = Camera(640, 480, 400, 400, 320, 240, model, (-0.1, 0.01, 0, 0))
    pixels = np.random.default_rng(0).uniform(100, 400, (20, 3))[:, 1:]
    assert camera.project(camera.rays(pixels)) == pytest.approx(pixels, abs=1e-4)
