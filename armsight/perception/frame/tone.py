"""Undo a tone curve that differs from the taught one: lifted blacks, another gamma, more or less contrast."""

import numpy as np

from armsight.perception.frame.background import Background
from armsight.perception.frame.quantile import size_quantile
from armsight.values import Array

BANDS = np.array([0, 2, 6, 15, 30, 50, 70, 85, 94, 98, 100]) / 100
"""The shares of the background, from dark to light, between which the curve has its knots."""
LEAST_MISS = 2.5
"""In grey levels. A gain that leaves less than this needs no curve."""
LEAST_IMPROVEMENT = 2.0
"""Uneven light and things that were moved also defeat a gain, but a curve explains them no better."""
_MISS_QUANTILE = 0.75
"""A quarter of the probes may be covered by the arm or by new things."""
_FEWEST_KNOTS = 4
_LEVELS = np.arange(256)


def tone_curve(background: Background, image: Array) -> Array | None:
    """Return a table for `cv2.LUT` that gives a stabilised frame the background's tones, or None if a gain will do."""
    taught = background.image.take(background.tone_probes).astype(float)
    seen = image.take(background.tone_probes)
    by_gain = _miss(seen * np.median(taught / seen.clip(1), axis=1, keepdims=True), taught)
    if by_gain < LEAST_MISS:
        return None
    curves = np.array([_curve(*channel) for channel in zip(seen, taught, strict=True)])
    if LEAST_IMPROVEMENT * _miss(np.take_along_axis(curves, seen, axis=1), taught) > by_gain:
        return None
    return np.ascontiguousarray(curves.T[None].round(), np.uint8)


def _miss(restored: Array, taught: Array) -> float:
    return size_quantile(restored - taught, _MISS_QUANTILE)


def _curve(seen: Array, taught: Array) -> Array:
    """Return the taught level for each seen level of one channel, whose probes are in order of their taught tone."""
    ends = (BANDS * len(seen)).astype(int)
    middles = (ends[:-1] + ends[1:]) // 2
    bands = np.searchsorted(ends, np.arange(len(seen)), side="right")
    inputs = seen[np.lexsort((seen, bands))][middles].astype(float)
    outputs = taught[middles]
    is_rising = (inputs == np.maximum.accumulate(inputs)) & (np.diff(inputs, prepend=-1) > 0)
    if is_rising.sum() < _FEWEST_KNOTS:
        return _LEVELS.astype(float)
    inputs = inputs[is_rising]
    outputs = outputs[is_rising]
    dark_slope = (outputs[2] - outputs[0]) / (inputs[2] - inputs[0])
    light_slope = (outputs[-1] - outputs[-3]) / (inputs[-1] - inputs[-3])
    beyond = dark_slope * np.minimum(_LEVELS - inputs[0], 0) + light_slope * np.maximum(_LEVELS - inputs[-1], 0)
    return (np.interp(_LEVELS, inputs, outputs) + beyond).clip(0, 255)
