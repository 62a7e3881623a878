import numpy as np
import pytest

from armsight.description.signals import SignalScaler
from armsight.description.training.default_labels import WIDE_OFFSETS_S, default_predicates
from armsight.description.training.sequences import resample_logs, split_log
from armsight.simulation.spider import spider
from tests.description.episodes import programme


@pytest.mark.parametrize(
    ("rates", "closure", "word"),
    [
        ((0.2, 0, 0, 0.16), 0.5, "Grasping"),
        ((0, 0, 0, -0.16), 0.5, "Releasing"),
        ((0.009, 0, 0, 0.14), 0.5, "Resting"),
        ((0.079, 0, 0.061, 0), 0.5, "Stretching-up"),
        ((0, 0, -0.011, 0), 0, "Stretching-down"),
        ((0.081, 0, 0.059, 0), 0.21, "Carrying"),
        ((0, 0.011, 0, 0), 0.19, "Seizing"),
    ],
)
def test_the_rule_has_the_documented_thresholds(rates, closure, word):
    window = np.outer(WIDE_OFFSETS_S, rates) + closure * np.eye(4)[3]
    assert default_predicates(window[None], is_programmed=False) == [word]


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("is_programmed", [True, False])
def test_a_programme_is_told_from_a_hand_that_moves_in_fits_and_starts(fps, is_programmed):
    times = np.arange(0, 23, 1 / fps)
    joints = programme(7, 24).joints(times if is_programmed else times + 0.1 * np.sin(10 * times))
    scaler = SignalScaler.from_log(spider(), joints)
    assert resample_logs(spider(), scaler, split_log(times, joints, ()), False).is_programmed == is_programmed
