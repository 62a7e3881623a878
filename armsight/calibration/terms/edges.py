"""Where the arm's outline really is, along short lines across the outline that a camera predicts.

A pixel is background if it matches the same pixel of other pictures, in which the arm is elsewhere; it is arm if its
colour is common inside the predicted silhouettes. Each place on a line is scored as a step from arm to background,
plus the strength of the picture's edge there.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from armsight.values import Array

REACH = 5
FLANK = 3
"""How many steps an edge is sought on either side, and over how many more each place is judged."""
OTHERS = 12
"""So many other pictures tell the background at a pixel."""
NOISE_LEVEL = 6.0
COLOUR_SHIFT = 4
"""Colours are counted in cells of 2 to this power levels a side."""
_COLOUR_PICTURES = 12
_CERTAINTY = 0.85
"""No one pixel is believed more than this to be arm or background."""
_EDGE_WIDTH = 1.2
"""In steps."""
_CONTRAST_WEIGHT = 2
_CONTRAST_FLOOR = 4
"""In grey levels. Below it, contrast is noise."""
_CLEAR_PEAK = 0.6
"""The probability that a line's best place and its two neighbours must have together."""
_UNCHANGED = 0.8
"""The probability that the background at a pixel is as in another picture."""
_STUDENT_PEAK = 0.0689
"""The density at zero of Student's t in three dimensions, with three degrees of freedom."""
_CHANNEL_WEIGHTS = (0.55, 0.77, 0.33)


class Edges(NamedTuple):
    """The edge that was found on each search line."""

    offsets: Array
    """In pixels, outwards along each line."""
    variances: Array
    found: Array
    """Whether a line has one clear edge."""
    agreement: Array
    """The probability that the edge is within a step of the line's middle."""


class EdgeFinder:
    """What the arm and its background look like, given rough silhouettes in pictures (pictures, h, w, 3)."""

    def __init__(self, images: Array, recording_indices: Array, masks: Array, reaches: Array, slack_px: int) -> None:
        """`masks` are where the arm probably is, and `reaches` where it may be, to within `slack_px`."""
        self.images = images
        kernel = np.ones((2 * slack_px + 1,) * 2, np.uint8)
        self._near = np.array([cv2.dilate(reach, kernel) for reach in reaches])
        every = slice(None, None, max(1, len(images) // _COLOUR_PICTURES))
        around = [cv2.dilate(near, np.ones((25, 25), np.uint8)) - near for near in self._near[every]]
        self._arm = _densities(images[every], [cv2.erode(mask, np.ones((3, 3), np.uint8)) for mask in masks[every]])
        self._background = _densities(images[every], around)
        # Pictures of the same recording come first, as objects and light change between recordings.
        rank = np.random.default_rng(0).random((len(images),) * 2) + (recording_indices != recording_indices[:, None])
        np.fill_diagonal(rank, np.inf)
        self._others = np.ascontiguousarray(rank.argsort(axis=1)[:, : len(images) - 1])

    def find(self, views: Array, pixels: Array, normals: Array, step_px: float) -> Edges:
        """Search along each point's normal in its own view, in steps of `step_px`."""
        places = np.arange(-REACH - FLANK, REACH + FLANK + 1) * step_px
        lines = pixels[:, None] + places[:, None] * normals[:, None]
        arm = _arm_probabilities(self.images, self._near, views, self._others, lines, self._arm, self._background)
        windows = np.lib.stride_tricks.sliding_window_view(arm - 0.5, 2 * FLANK + 1, axis=1)
        step = -np.tanh(np.arange(-FLANK, FLANK + 1) / _EDGE_WIDTH)
        region = np.log((0.5 + _CERTAINTY * windows * step).prod(axis=2))

        contrast = _contrasts(self.images, views, lines[:, FLANK:-FLANK], 0.5 * max(step_px, 1.5) * normals)
        scores = region + _CONTRAST_WEIGHT * np.log(contrast + _CONTRAST_FLOOR)
        belief = np.exp(scores - scores.max(axis=1, keepdims=True))
        belief /= belief.sum(axis=1, keepdims=True)

        candidates = places[FLANK:-FLANK]
        rows = np.arange(len(pixels))[:, None]
        peaks = belief.argmax(axis=1)
        beside = (peaks[:, None] + (-1, 0, 1)).clip(0, 2 * REACH)
        if step_px <= 1:  # Colours mixed at the edge look like neither side, so the last word is the contrast's.
            peaks = beside[rows[:, 0], contrast[rows, beside].argmax(axis=1)]
            beside = (peaks[:, None] + (-1, 0, 1)).clip(0, 2 * REACH)
            scores = np.log(contrast + 1)
        before, at, after = scores[rows, beside].T
        between = (0.5 * (after - before) / (2 * at - before - after).clip(1e-6)).clip(-0.5, 0.5)
        offsets = candidates[peaks] + between * step_px
        variances = (belief * (candidates - offsets[:, None]) ** 2).sum(axis=1) + (0.5 * step_px) ** 2
        inside = (peaks > 0) & (peaks < 2 * REACH)
        agreement = belief[:, REACH - 1 : REACH + 2] @ (0.5, 1, 0.5)
        return Edges(offsets, variances, inside & (belief[rows, beside].sum(axis=1) > _CLEAR_PEAK), agreement)


def _densities(images: Array, masks: list[Array]) -> Array:
    """The probability density of colours under the masks, per cubed level."""
    bins = 256 >> COLOUR_SHIFT
    counts = sum(
        cv2.calcHist([image], [0, 1, 2], mask, [bins] * 3, [0, 256] * 3)
        for image, mask in zip(images, masks, strict=True)
    )
    return (0.98 * np.asarray(counts, float) / (np.sum(counts) + 1) + 0.02 / bins**3) / 8**COLOUR_SHIFT


@njit(cache=True, nogil=True, fastmath=True)
def _arm_probabilities(
    images: Array, near: Array, views: Array, others: Array, lines: Array, arm: Array, background: Array
) -> Array:
    result = np.full(lines.shape[:2], 0.5)
    for line, view in enumerate(views):
        for place in range(lines.shape[1]):
            x = round(lines[line, place, 0])
            y = round(lines[line, place, 1])
            if not (0 <= x < images.shape[2] and 0 <= y < images.shape[1]):
                continue
            likeness = 0.0
            count = 0
            for other in others[view]:
                if count == OTHERS:
                    break
                if not near[other, y, x]:
                    distance = 0.0
                    for channel in range(3):
                        distance += (float(images[view, y, x, channel]) - float(images[other, y, x, channel])) ** 2
                    likeness += _STUDENT_PEAK / NOISE_LEVEL**3 / (1 + distance / (3 * NOISE_LEVEL**2)) ** 3
                    count += 1
            r = images[view, y, x, 0]
            g = images[view, y, x, 1]
            b = images[view, y, x, 2]
            cell = r >> COLOUR_SHIFT, g >> COLOUR_SHIFT, b >> COLOUR_SHIFT
            behind = background[cell]
            if count:
                behind += _UNCHANGED * (likeness / count - behind)
            result[line, place] = arm[cell] / (arm[cell] + behind)
    return result


@njit(cache=True, nogil=True, fastmath=True)
def _contrasts(images: Array, views: Array, lines: Array, halves: Array) -> Array:
    """At each place of each line, how much the colour differs between half a step before it and half a step after."""
    result = np.zeros(lines.shape[:2])
    for line, view in enumerate(views):
        dx, dy = halves[line]
        for place in range(lines.shape[1]):
            x, y = lines[line, place]
            for channel in range(3):
                change = _bilinear(images, view, x + dx, y + dy, channel) - _bilinear(
                    images, view, x - dx, y - dy, channel
                )
                result[line, place] += (change * _CHANNEL_WEIGHTS[channel]) ** 2
    return np.sqrt(result)


@njit(cache=True, inline="always")
def _bilinear(images: Array, view: int, x: float, y: float, channel: int) -> float:
    x = min(max(x, 0.0), images.shape[2] - 1.001)
    y = min(max(y, 0.0), images.shape[1] - 1.001)
    left = int(x)
    top = int(y)
    upper = (left + 1 - x) * images[view, top, left, channel] + (x - left) * images[view, top, left + 1, channel]
    lower = (left + 1 - x) * images[view, top + 1, left, channel] + (x - left) * images[
        view, top + 1, left + 1, channel
    ]
    return (top + 1 - y) * upper + (y - top) * lower
