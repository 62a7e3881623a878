"""Sharpen the units' vote by a linear read-out of the window.

A unit gives all its windows the same vote, so the border between two words can only run between units. The read-out
moves it within them. It adds a linear function of the window's *cues* to the logarithm of the vote.
"""

import numpy as np

from armsight.description.features import OFFSETS_S
from armsight.description.signals import CLOSURE, HEIGHT, TOOL
from armsight.values import Array

_TOOL_SPANS_S = ((-0.45, 0.45), (-0.45, -0.07), (0.07, 0.45))
_HAND_SPANS_S = ((-0.3, 0.3), (-0.45, -0.1), (0.1, 0.45))
"""From a window's middle. The first is the span of the default predicates, and the others tell when it moved."""
_BLUR_S = 0.03
"""The ends of a span are averaged over about so long."""

# Speeds are in arm lengths a second.
_NOISE_SPEED = 0.005
"""A slower tool has no direction."""
_SLOW_SPEED = 0.015
_SLOW_GRIP = 0.4
"""In closures a second."""
_HALF_CLOSED = 0.2
_LEAST_VOTE = 0.01
"""It is added to each vote, so that the cues can still win for a word that the units hardly know."""


def _rate_filters(spans_s: tuple[tuple[float, float], ...]) -> Array:
    """The weights that give a window's mean rate over each of these spans."""
    ends = np.exp(-0.5 * ((OFFSETS_S - np.array(spans_s)[..., None]) / _BLUR_S) ** 2)
    ends /= ends.sum(axis=-1, keepdims=True)
    weights = ends[:, 1] - ends[:, 0]
    return weights / (weights @ OFFSETS_S)[:, None]


_TOOL_FILTERS = _rate_filters(_TOOL_SPANS_S)
_HAND_FILTERS = _rate_filters(_HAND_SPANS_S).T
_MEAN_FILTER = np.full((len(OFFSETS_S), 1), 1 / len(OFFSETS_S))


def cues(windows: Array) -> Array:
    """Compute the cues: the tool's steepness and speed and the hand's rate in each span, the closure, and 1."""
    velocity = _TOOL_FILTERS @ windows[..., TOOL]
    speed = np.sqrt((velocity * velocity).sum(axis=-1))
    steepness = velocity[..., HEIGHT] / np.hypot(speed, _NOISE_SPEED)
    closures = windows[..., CLOSURE]
    grip = closures @ _HAND_FILTERS
    columns = [
        steepness,
        np.abs(steepness),
        speed / np.hypot(speed, _SLOW_SPEED),
        np.log1p(speed / _NOISE_SPEED) / 2,
        grip / np.hypot(grip, _SLOW_GRIP),
        np.tanh(closures @ _MEAN_FILTER / _HALF_CLOSED - 1),
        np.ones((len(windows), 1)),
    ]
    return np.concatenate(columns, axis=1)


def read_out(votes: Array, window_cues: Array, weights: Array) -> Array:
    """Give the predicates' probabilities from their votes (windows, predicates) and weights (cues, predicates)."""
    logits = window_cues @ weights
    odds = (votes + _LEAST_VOTE) * np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
