"""The rule that gives the default predicates from a joint log. Only training uses it, to label the units."""

import numpy as np

from armsight.description.features import HAND_SPAN_S, OFFSETS_S, SAMPLE_S, TOOL_SPAN_S
from armsight.description.signals import CLOSURE, HEIGHT, TOOL
from armsight.values import Array

GRIP_RATE = 0.15
"""Fingers that cover more than this share of their range in a second are grasping or releasing."""
REST_SPEED = 0.01
"""A tool that covers less than this share of the arm's length in a second is resting."""
STEEP = 0.6
"""A tool whose vertical speed is more than this share of its speed is stretching up or down."""
CLOSED = 0.2
"""A hand that is more closed than this is carrying."""
STILL_SHARE = 0.65
"""A tool that is as slow as that for this share of a window is resting too, though it moves at the window's ends."""


def default_predicates(windows: Array) -> Array:
    """Label the middle of each window of signals, by the first test that holds."""
    velocity = _rate(windows[..., TOOL], TOOL_SPAN_S)
    grip_rate = _rate(windows[..., CLOSURE], HAND_SPAN_S)
    speed = np.linalg.norm(velocity, axis=1)
    step_lengths = np.linalg.norm(np.diff(windows[..., TOOL], axis=1), axis=2)
    usual_speed = np.quantile(step_lengths, STILL_SHARE, axis=1) / SAMPLE_S
    tests = {
        "Grasping": grip_rate > GRIP_RATE,
        "Releasing": grip_rate < -GRIP_RATE,
        "Resting": np.minimum(speed, usual_speed) < REST_SPEED,
        "Stretching-up": velocity[:, HEIGHT] > STEEP * speed,
        "Stretching-down": velocity[:, HEIGHT] < -STEEP * speed,
        "Carrying": windows[..., CLOSURE].mean(axis=1) > CLOSED,
    }
    return np.select(list(tests.values()), list(tests), "Seizing")


def _rate(windows: Array, span_s: float) -> Array:
    first, last = np.flatnonzero(np.abs(OFFSETS_S) < (span_s + SAMPLE_S / 2) / 2)[[0, -1]]
    return (windows[:, last] - windows[:, first]) / (OFFSETS_S[last] - OFFSETS_S[first])
