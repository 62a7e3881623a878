"""The rule that gives the default predicates from a joint log. Only training uses it, to label the units."""

import numpy as np

from armsight.description.features import OFFSETS_S, SAMPLE_S, WINDOW_SAMPLES
from armsight.description.signals import CLOSURE, HEIGHT, TOOL
from armsight.values import Array

GRIP_RATE = 0.15
"""Fingers that cover more than this share of their range in a second are grasping or releasing."""
GRIP_SPAN_S = 0.6
SPEED_SPAN_S = 1.0
"""The fingers' rate and the tool's velocity are their means over so long."""
REST_SPEED = 0.01
"""A tool that covers less than this share of the arm's length in a second is resting."""
STEEP = 0.6
"""A tool whose vertical speed is more than this share of its speed is stretching up or down."""
CLOSED = 0.2
"""A hand that is more closed than this is carrying."""
STILL_SHARE = 0.65
"""A programme pauses on purpose, so its tool also rests if it is slow for this share of a window."""

_MARGIN = 2
WIDE_OFFSETS_S = OFFSETS_S[0] + SAMPLE_S * np.arange(-_MARGIN, WINDOW_SAMPLES + _MARGIN)
"""The rule reads a *wide window*, which reaches a little further than the map's at both ends."""
NARROW = slice(_MARGIN, -_MARGIN)
"""The samples of a wide window that the map sees."""

_MOVING_SPEED = 2 * REST_SPEED
_PROGRAMMED_WOBBLE_S = 0.01
"""A programme's tool stays nearer to a cubic path than it travels in this time.

The median was 0.003 s on two programmed arms, and 0.024 and 0.031 s on two teleoperated ones.
"""
_CUBICS = np.vander(WIDE_OFFSETS_S, 4)
_OFF_CUBIC = np.eye(len(WIDE_OFFSETS_S)) - _CUBICS @ np.linalg.pinv(_CUBICS)


def looks_programmed(wide_windows: Array) -> bool:
    """Whether the tool moves as smoothly as under a programme, and not as under an operator's hand."""
    tool = wide_windows[..., TOOL]
    speed = np.linalg.norm(_rate_filter(SPEED_SPAN_S) @ tool, axis=1)
    wobble = np.linalg.norm(_OFF_CUBIC @ tool, axis=2).mean(axis=1)
    is_smooth = wobble < _PROGRAMMED_WOBBLE_S * speed
    is_moving = speed > _MOVING_SPEED
    return bool((is_smooth & is_moving).sum() > is_moving.sum() / 2)


def default_predicates(wide_windows: Array, is_programmed: bool) -> Array:
    """Label the middle of each wide window of signals, by the first test that holds."""
    velocity = _rate_filter(SPEED_SPAN_S) @ wide_windows[..., TOOL]
    grip_rate = wide_windows[..., CLOSURE] @ _rate_filter(GRIP_SPAN_S)
    speed = np.linalg.norm(velocity, axis=1)
    is_resting = speed < REST_SPEED
    if is_programmed:
        speeds = np.linalg.norm(np.diff(wide_windows[:, NARROW, TOOL], axis=1), axis=2) / SAMPLE_S
        is_resting |= (speeds < REST_SPEED).mean(axis=1) > STILL_SHARE
    tests = {
        "Grasping": grip_rate > GRIP_RATE,
        "Releasing": grip_rate < -GRIP_RATE,
        "Resting": is_resting,
        "Stretching-up": velocity[:, HEIGHT] > STEEP * speed,
        "Stretching-down": velocity[:, HEIGHT] < -STEEP * speed,
        "Carrying": wide_windows[..., CLOSURE].mean(axis=1) > CLOSED,
    }
    return np.select(list(tests.values()), list(tests), "Seizing")


def _rate_filter(span_s: float) -> Array:
    """The weights that give a wide window's mean rate over a span about its middle."""
    end = (1 - np.abs(WIDE_OFFSETS_S - span_s / 2) / SAMPLE_S).clip(0)
    return (end - end[::-1]) / span_s
