from types import SimpleNamespace

import numpy as np

from armsight.perception.checks.scenery import Scenery
from armsight.perception.frame.background import Background
from armsight.perception.frame.pyramid import FramePyramid, Pyramid

TAUGHT = Background(np.full((100, 200, 3), 100, np.uint8), np.ones((100, 200), bool), np.eye(3))
ARM = SimpleNamespace(links=np.ones((40, 20), np.uint8), surface=SimpleNamespace(corner=(150, 30)))


def test_what_stays_is_learned_but_not_what_passes_nor_the_arm_nor_the_light():
    scenery = Scenery(TAUGHT)
    for look in range(3):
        image = np.full((100, 200, 3), 50, np.uint8)
        image[:20, :20] = 110
        image[50:70, 20 * look : 20 * look + 20] = 10
        image[28:72, 148:172] = 0
        scenery.learn(FramePyramid(Pyramid(image), np.full(3, 2.0)), ARM)
    expected = np.full((100, 200, 3), 100)
    expected[:20, :20] = 220
    assert np.array_equal(scenery.background.image, expected)
    assert (TAUGHT.image == 100).all()
