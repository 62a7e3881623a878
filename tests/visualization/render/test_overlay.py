from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.values import DEFAULT_PREDICATES, UNKNOWN, Interpretation, LinkEstimate
from armsight.visualization.palette import ALARM_RED, predicate_colours
from armsight.visualization.render.overlay import draw_interpretation

COLOURS = predicate_colours(DEFAULT_PREDICATES)
# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
EYES = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("eye", EYES)
@pytest.mark.parametrize("words", [DEFAULT_PREDICATES, "abcdefghijkl"])
def test_colours_stay_apart_for_colour_blind_eyes(eye, words):
    linear = (np.array(list(predicate_colours(words).values())) / 255) ** 2.2 @ np.transpose(EYES[eye])
    lab = cv2.cvtColor(linear.clip(0, 1).astype(np.float32)[None], cv2.COLOR_LRGB2Lab)[0]
    assert min(np.linalg.norm(a - b) for a, b in combinations(lab, 2)) > 12


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=3) | st.sampled_from([*DEFAULT_PREDICATES, UNKNOWN]), max_size=60))
def test_any_words_get_different_colours_and_the_defaults_keep_theirs(words):
    colours = predicate_colours(words)
    assert colours.keys() == {*words, UNKNOWN} and len(set(colours.values())) == len(colours)
    assert all(colours[word] == COLOURS[word] for word in colours.keys() & COLOURS.keys())


@pytest.mark.parametrize("zoom", [1, 2, 12])
def test_a_snake_lies_on_its_points_and_is_open_where_it_is_broken(zoom):
    square = np.array([[100, 50], [200, 50], [np.nan, np.nan], [200, 150], [100, 150]])
    seen = Interpretation(0, "tracking", links=(LinkEstimate("a", (150, 100), 1, square),), predicate="Seizing")
    image = np.zeros((192 * zoom, 320 * zoom, 3), np.uint8)
    picture = draw_interpretation(image, seen, COLOURS, banner=False, zoom=zoom)

    def drawn(x, y):
        return picture[y * zoom + zoom // 2, x * zoom + zoom // 2].max() > 100

    assert drawn(150, 50) and drawn(150, 150) and drawn(100, 100) and drawn(150, 100)
    assert not drawn(200, 100) and not drawn(150, 55) and not image.any()


@pytest.mark.parametrize("size", [(192, 320), (2160, 3840)])
def test_the_banner_tells_lost_from_a_predicate(size):
    def has(colour, seen):
        picture = draw_interpretation(np.zeros((*size, 3), np.uint8), seen, COLOURS)
        return (picture[:300, :600] == colour).all(axis=2).any()

    tracked, lost = Interpretation(0, "tracking", predicate="Grasping"), Interpretation(0, "lost", "Dunkel ü " * 99)
    assert has(ALARM_RED, lost) and has(COLOURS["Grasping"], tracked)
    assert not has(ALARM_RED, tracked)
