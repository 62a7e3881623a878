import cv2
import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from armsight.recordings.footage.shrink import shrink


@given(st.integers(16, 40), st.integers(16, 40), st.integers(0, 100), st.integers(0, 100))
@example(213, 160, 427, 320)
def test_it_gives_what_opencv_does(width, height, wider, higher):
    image = np.random.default_rng(0).integers(0, 256, (height + higher, width + wider, 3), np.uint8)
    expected = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    assert np.abs(shrink(image, width, height) - expected.astype(int)).max() <= 3
    assert (shrink(np.full_like(image, 255), width, height) == 255).all()
