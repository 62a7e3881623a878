import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from armsight.perception.training.augmentation import blur_motion, obstruct

ARM = np.zeros((120, 160), np.uint8)
ARM[40:70, 50:110] = 255


def picture():
    return np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8)


def test_cables_and_hands_touch_the_arm_and_are_marked_where_they_hide_it():
    masks = []
    for seed in range(40):
        image = picture()
        mask = obstruct(image, np.random.default_rng(seed), ARM, 30)
        assert (image != picture()).any(axis=2)[mask > 0].sum() >= 0.95 * mask.sum()
        masks += [mask] if mask.any() else []
    assert 10 < len(masks) < 35
    assert all((mask & ARM).any() for mask in masks)


@given(st.integers(0, 1000))
def test_motion_blur_leaves_the_scenery_sharp(seed):
    blurred = blur_motion(picture(), np.random.default_rng(seed), ARM, 8)
    changed = (blurred != picture()).any(axis=2)
    assert not changed[:35].any() and not changed[:, 115:].any()
    assert not changed.any() or blurred[ARM > 0].std() < 0.8 * picture().std()
