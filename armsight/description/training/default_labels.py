"""The default predicates, worked out from a joint log. Only teach uses this rule, to name the units."""

import numpy as np

from armsight.description.features import OFFSETS_S, SAMPLE_S
from armsight.description.signals import CLOSURE, HEIGHT, TOOL
from armsight.values import Array

GRIP_RATE, REST_SPEED, STEEP, CLOSED = 0.15, 0.01, 0.6, 0.2
TOOL_SPAN_S, HAND_SPAN_S = 0.8, 0.6


def default_predicates(windows: Array) -> Array:
    """The word for the middle of each window of signals: the first of these tests that holds."""
    velocity, grip = _rate(windows[..., TOOL], TOOL_SPAN_S), _rate(windows[..., CLOSURE], HAND_SPAN_S)
    speed = np.linalg.norm(velocity, axis=1)
    usual_speed = np.median(np.linalg.norm(np.diff(windows[..., TOOL], axis=1), axis=2), axis=1) / SAMPLE_S
    tests = {
        "Grasping": grip > GRIP_RATE,
        "Releasing": grip < -GRIP_RATE,
        "Resting": np.minimum(speed, usual_speed) < REST_SPEED,
        "Stretching-up": velocity[:, HEIGHT] > STEEP * speed,
        "Stretching-down": velocity[:, HEIGHT] < -STEEP * speed,
        "Carrying": windows[..., CLOSURE].mean(axis=1) > CLOSED,
    }
    return np.select(list(tests.values()), list(tests), "Seizing")


def _rate(windows: Array, span_s: float) -> Array:
    first, last = np.flatnonzero(np.abs(OFFSETS_S) < span_s / 2)[[0, -1]]
    return (windows[:, last] - windows[:, first]) / (OFFSETS_S[last] - OFFSETS_S[first])
