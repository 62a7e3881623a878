"""From a rough outline to one that is right to a fraction of a pixel, or to none.

Keypoints place a target to about a pixel, and now and then agree on a wrong place. So the picture is unwarped onto
the reference, small patches all over the reference are followed into it (Lucas-Kanade, on local contrast, which
light does not change), and the homography is fitted again to those that agree. How many of the patches then
correlate tells whether this is the target at all.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from armsight.servo.targets.outline import HOMOGRAPHY_FREEDOMS, TargetOutline
from armsight.values import Array

MIN_SIDE_PX = 16
MAX_SIDE = 4
"""A side of the target may be this many times as long as the picture, since most of it can lie outside."""
MAX_TEMPLATE_PX = 256
TEMPLATE_STEP_PX = 4
"""A template's sides are rounded to this, so that the next picture can mostly use the same template."""
MIN_PATCHES = 10
"""A homography takes four, and the rest check it."""
MAX_PATCHES = 200
PATCHES_ACROSS = 18
LEAST_SPACING_PX = 3.0
"""Patches are spread so that about that many fit along a side, but they are no nearer together than this."""
LEAST_PATCH_QUALITY = 0.01
"""As a share of the best patch's corner strength."""
WINDOWS_ACROSS = 6
WINDOW_RANGE_PX = (7, 15)
"""A patch's window fits that many times into the template's shorter side, within this range."""
INLIER_PX = 0.7
"""A patch agrees with a homography if it is this near to it, in the template's pixels."""
RANSAC_TRIALS = 300
SETTLED_PX = 0.5
"""The alignment has converged once the patches move by less than this."""
MIN_CORRELATION = 0.6
"""A patch that correlates better than this looks like the reference."""
SEEN_CORRELATION = 0.75
"""A window that is half hidden stays below this."""
SEEN_ACROSS = 64
"""The places where the target is seen are thinned to at most this many along a side."""
PASSES = 4
BLURS_PX = (0.01, 1.0, 1.8, 2.8)
"""The reference is compared at whichever fits best: against a sharp one, a blurred picture's patches drift."""
MAX_OVERSAMPLING = 4
NOISE_BLUR_PX = 0.8
LIGHT_BLUR_PX = 3
"""Local contrast is what lies between these two scales. Finer detail is noise, and coarser detail is lighting."""
CONTRAST_GAIN = 45
"""Grey levels for one standard deviation of local contrast, so that nearly three fit a byte either way."""
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 0.003)


class Alignment(NamedTuple):
    """A refined outline, and how well the picture bears it out."""

    outline: TargetOutline
    agreement: float
    """The share of the reference's patches that look alike in the picture."""
    deviation_px: float
    seen: Array
    """Places of the unit square, where the picture looks like the reference."""


class _Template(NamedTuple):
    contrasts: list[Array]
    patches: Array
    window: int
    grid: Array
    """Each pixel's place in the unit square."""


class Aligner:
    """Aligns pictures with one grey reference."""

    def __init__(self, reference: Array) -> None:
        self._reference = reference
        self._template = lru_cache(maxsize=16)(self._make_template)

    def align(self, grey: Array, outline: TargetOutline) -> Alignment | None:
        """Refine a rough outline in a grey picture. Return None if it does not converge."""
        for _ in range(PASSES):
            if not outline.is_possible(MIN_SIDE_PX, MAX_SIDE * max(grey.shape)):
                return None
            seen_size = (outline.sides_px[:2] + outline.sides_px[2:]) / 2
            size = self._template_size(seen_size)
            template = self._template(*size.tolist())
            unwarped = _contrast(_unwarp(grey, outline, template.grid, (seen_size / size).min()))
            expected = min(template.contrasts, key=partial(cv2.norm, unwarped))
            followed = _follow_patches(template, expected, unwarped)
            if followed is None:
                return None
            before, after = followed
            places = (before + 0.5) / size
            found = outline.straight((after + 0.5) / size)
            homography, _ = cv2.findHomography(places, found)
            if homography is None:
                return None
            outline = TargetOutline(homography, outline.camera)
            if np.linalg.norm(after - before, axis=1).mean() < SETTLED_PX:
                correlation = _correlation(expected, unwarped, template.window)
                return Alignment(
                    outline=outline,
                    agreement=_agreement(correlation, before, template),
                    deviation_px=outline.corner_deviation_px(places, _scatter_px(outline, places, found)),
                    seen=_seen_places(correlation, template),
                )
        return None

    def _template_size(self, seen_size: Array) -> Array:
        """The width and height at which the target is seen, but no more than the reference has."""
        most = np.minimum(self._reference.shape[::-1], MAX_TEMPLATE_PX)
        return TEMPLATE_STEP_PX * np.round(np.minimum(seen_size, most) / TEMPLATE_STEP_PX).astype(int)

    def _make_template(self, width: int, height: int) -> _Template:
        """The reference at the size that it is seen, and its best patches, spread over it and clear of its edge."""
        grey = cv2.resize(self._reference, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)
        window = int(np.clip(min(width, height) // WINDOWS_ACROSS, *WINDOW_RANGE_PX)) | 1
        margin = window // 2 + 2
        inner = np.zeros(grey.shape, np.uint8)
        inner[margin:-margin, margin:-margin] = 1
        spacing = max(LEAST_SPACING_PX, np.sqrt(width * height) / PATCHES_ACROSS)
        patches = cv2.goodFeaturesToTrack(grey, MAX_PATCHES, LEAST_PATCH_QUALITY, spacing, mask=inner, blockSize=5)
        patches = np.zeros((0, 2), np.float32) if patches is None else patches.reshape(-1, 2)
        contrasts = [_contrast(cv2.GaussianBlur(grey, (0, 0), blur)) for blur in BLURS_PX]
        return _Template(contrasts, patches, window, _grid(width, height))


def _follow_patches(template: _Template, expected: Array, unwarped: Array) -> tuple[Array, Array] | None:
    """Where the patches that agree on one homography were and where they went, or None if too few do."""
    if len(template.patches) < MIN_PATCHES:
        return None
    window = (template.window, template.window)
    moved, status, _ = cv2.calcOpticalFlowPyrLK(
        expected, unwarped, template.patches, None, winSize=window, maxLevel=2, criteria=_UNTIL
    )
    followed = status.ravel() > 0
    before = template.patches[followed]
    after = moved[followed]
    if len(before) < MIN_PATCHES:
        return None
    correction, inliers = cv2.findHomography(before, after, cv2.RANSAC, INLIER_PX, maxIters=RANSAC_TRIALS)
    if correction is None or inliers.sum() < MIN_PATCHES:
        return None
    agree = inliers.ravel() > 0
    return before[agree], after[agree]


def _agreement(correlation: Array, patches: Array, template: _Template) -> float:
    """The share of all the template's patches that are among these and correlate."""
    x, y = patches.round().astype(int).T
    return float((correlation[y, x] > MIN_CORRELATION).sum() / len(template.patches))


def _scatter_px(outline: TargetOutline, places: Array, found: Array) -> float:
    """The standard deviation of a coordinate about the homography that was fitted to them."""
    freedoms = found.size - HOMOGRAPHY_FREEDOMS
    return np.sqrt(np.square(outline.straight(places) - found).sum() / freedoms)


def _seen_places(correlation: Array, template: _Template) -> Array:
    height, width = correlation.shape
    sparse = np.s_[:: 1 + height // SEEN_ACROSS, :: 1 + width // SEEN_ACROSS]
    return template.grid[sparse][correlation[sparse] > SEEN_CORRELATION]


def _grid(width: int, height: int) -> Array:
    return np.stack(np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height), axis=-1)


def _unwarp(grey: Array, outline: TargetOutline, grid: Array, magnification: float) -> Array:
    """The picture at the grid's places. A target seen larger is sampled finer and averaged, so as not to alias."""
    height, width = grid.shape[:2]
    finer = min(round(magnification), MAX_OVERSAMPLING)
    if finer > 1:
        grid = _grid(finer * width, finer * height)
    sampled = cv2.remap(grey, outline.pixels(grid).astype(np.float32), None, cv2.INTER_LINEAR)
    return cv2.resize(sampled.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)


def _contrast(grey: Array) -> Array:
    detail = cv2.GaussianBlur(grey, (0, 0), NOISE_BLUR_PX) - cv2.GaussianBlur(grey, (0, 0), LIGHT_BLUR_PX)
    strength = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), LIGHT_BLUR_PX) + 1)
    return (128.5 + CONTRAST_GAIN * detail / strength).clip(0, 255).astype(np.uint8)


def _correlation(expected: Array, unwarped: Array, window: int) -> Array:
    """The normalised correlation of two contrast images in a window about each pixel."""
    first = expected.astype(np.float32) - 128
    second = unwarped.astype(np.float32) - 128
    local_mean = partial(cv2.blur, ksize=(window, window))
    variances = local_mean(first * first) * local_mean(second * second)
    return local_mean(first * second) / np.sqrt(variances.clip(1))
