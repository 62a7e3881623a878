from dataclasses import replace

import cv2
import numpy as np
import pytest

from armsight.geometry.raster import link_image
from armsight.geometry.transforms import look_at, transform
from armsight.simulation.pictures import Studio
from armsight.simulation.spider import HOME, demo_camera, spider

CAMERA = demo_camera((320, 240))


@pytest.mark.parametrize("distortion", [(), (-0.3, 0.1, 0, 0)])
def test_a_block_is_drawn_where_opencv_projects_it(distortion):
    camera, centre = replace(CAMERA, distortion=distortion), np.array([0.6, 0.35, 0.5])
    studio = Studio(spider(), camera, noise=0)
    without, shown = (studio.picture(np.array(HOME), blocks) for blocks in ([], [transform(translation=centre)]))
    rotation, shift = cv2.Rodrigues(camera.pose[:3, :3])[0], camera.pose[:3, 3]
    expected = cv2.projectPoints(centre, rotation, shift, camera.matrix, np.array(distortion or (0.0,) * 4))[0].ravel()
    rows, columns = np.nonzero((shown != without).any(axis=2))
    near = np.hypot(columns - expected[0], rows - expected[1]) < 25
    np.testing.assert_allclose((columns[near].mean(), rows[near].mean()), expected, atol=0.7)


def test_the_arm_fills_its_silhouette_and_shades_the_table():
    studio, aside = Studio(spider(), CAMERA, noise=0), np.array([2.6, *HOME[1:]])
    change = studio.picture(np.array(HOME)).astype(int) - studio.picture(aside)
    here, there = (link_image(spider(), CAMERA, joints) >= 0 for joints in (np.array(HOME), aside))
    assert (np.abs(change).max(axis=2) > 8)[here & ~there].mean() > 0.95
    elsewhere = cv2.dilate((here | there).astype(np.uint8), np.ones((5, 5))) == 0
    assert 100 < (change.max(axis=2) < -10)[elsewhere].sum() < 0.05 * elsewhere.sum()


def test_each_picture_has_new_noise_of_the_size_asked_for():
    studio = Studio(spider(), CAMERA, noise=3)
    difference = studio.picture(np.array(HOME)).astype(int) - studio.picture(np.array(HOME))
    assert difference.std() == pytest.approx(3 * 2**0.5, rel=0.1)


def test_a_camera_that_looks_away_sees_the_room_alone():
    studio = Studio(spider(), CAMERA.posed(look_at((-0.7, 0.7, 0.8), (-2, 2, 0.8))), noise=0)
    assert np.array_equal(studio.picture(np.array(HOME)), studio.picture(np.zeros(8)))
