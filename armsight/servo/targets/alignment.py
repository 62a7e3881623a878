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

from armsight.servo.targets.outline import TargetOutline
from armsight.values import Array

MIN_SIDE_PX = 16
MAX_TEMPLATE_PX = 256
MIN_PATCHES = 10
MIN_CORRELATION = 0.6
SEEN_CORRELATION = 0.75
"""A window that is half hidden stays below this."""
PASSES = 4
BLURS_PX = (0.01, 1.0, 1.8, 2.8)
"""The reference is compared at whichever fits best: against a sharp one, a blurred picture's patches drift."""
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 0.003)


class Alignment(NamedTuple):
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
    def __init__(self, reference: Array) -> None:
        self._reference = reference
        self._template = lru_cache(maxsize=16)(self._make_template)

    def align(self, grey: Array, outline: TargetOutline) -> Alignment | None:
        for _ in range(PASSES):
            if not outline.is_possible(MIN_SIDE_PX, 4 * max(grey.shape)):
                return None
            seen_size = (outline.sides_px[:2] + outline.sides_px[2:]) / 2
            most = np.minimum(self._reference.shape[::-1], MAX_TEMPLATE_PX)
            size = 4 * np.round(np.minimum(seen_size, most) / 4).astype(int)
            template = self._template(*size.tolist())
            if len(template.patches) < MIN_PATCHES:
                return None
            unwarped = _contrast(_unwarp(grey, outline, template.grid, (seen_size / size).min()))
            expected = min(template.contrasts, key=partial(cv2.norm, unwarped))
            window = (template.window, template.window)
            moved, followed, _ = cv2.calcOpticalFlowPyrLK(
                expected, unwarped, template.patches, None, winSize=window, maxLevel=2, criteria=_UNTIL
            )
            followed = followed.ravel() > 0
            before = template.patches[followed]
            after = moved[followed]
            if len(before) < MIN_PATCHES:
                return None
            correction, agree = cv2.findHomography(before, after, cv2.RANSAC, 0.7, maxIters=300)
            if correction is None or agree.sum() < MIN_PATCHES:
                return None
            agree = agree.ravel() > 0
            places = (before[agree] + 0.5) / size
            found = outline.straight((after[agree] + 0.5) / size)
            homography = cv2.findHomography(places, found)[0]
            if homography is None:
                return None
            outline = TargetOutline(homography, outline.camera)
            if np.linalg.norm(after - before, axis=1)[agree].mean() < 0.5:
                correlation = _correlation(expected, unwarped, window)
                x, y = before[agree].round().astype(int).T
                agreement = (correlation[y, x] > MIN_CORRELATION).sum() / len(template.patches)
                noise = np.sqrt(np.square(outline.straight(places) - found).sum() / (2 * len(places) - 8))
                sparse = np.s_[:: 1 + size[1] // 64, :: 1 + size[0] // 64]
                seen = template.grid[sparse][correlation[sparse] > SEEN_CORRELATION]
                return Alignment(outline, float(agreement), outline.corner_deviation_px(places, noise), seen)
        return None

    def _make_template(self, width: int, height: int) -> _Template:
        """The reference at the size that it is seen, and its best patches, spread over it and clear of its edge."""
        grey = cv2.resize(self._reference, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)
        window = int(np.clip(min(width, height) // 6, 7, 15)) | 1
        inner = np.zeros(grey.shape, np.uint8)
        inner[(margin := window // 2 + 2) : -margin, margin:-margin] = 1
        spacing = max(3.0, np.sqrt(width * height) / 18)
        patches = cv2.goodFeaturesToTrack(grey, 200, 0.01, spacing, mask=inner, blockSize=5)
        patches = np.zeros((0, 2), np.float32) if patches is None else patches.reshape(-1, 2)
        contrasts = [_contrast(cv2.GaussianBlur(grey, (0, 0), blur)) for blur in BLURS_PX]
        return _Template(contrasts, patches, window, _grid(width, height))


def _grid(width: int, height: int) -> Array:
    return np.stack(np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height), axis=-1)


def _unwarp(grey: Array, outline: TargetOutline, grid: Array, magnification: float) -> Array:
    """The picture at the grid's places. A target seen larger is sampled finer and averaged, so as not to alias."""
    height, width = grid.shape[:2]
    if (finer := min(round(magnification), 4)) > 1:
        grid = _grid(finer * width, finer * height)
    sampled = cv2.remap(grey, outline.pixels(grid).astype(np.float32), None, cv2.INTER_LINEAR)
    return cv2.resize(sampled.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)


def _contrast(grey: Array) -> Array:
    detail = cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 3)
    strength = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 3) + 1)
    return (128.5 + 45 * detail / strength).clip(0, 255).astype(np.uint8)


def _correlation(expected: Array, unwarped: Array, window: tuple[int, int]) -> Array:
    one = expected.astype(np.float32) - 128
    other = unwarped.astype(np.float32) - 128
    both, first, second = (cv2.blur(product, window) for product in (one * other, one * one, other * other))
    return both / np.sqrt((first * second).clip(1))
