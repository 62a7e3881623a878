"""The scene without the arm, and how a frame's light and framing differ from it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from armsight.values import Array

LEVELS = 4
STILL_PX = 0.25
_LIKENESS_WIDTH = 160
_BLANK_SLOPE = 4.0
"""In Sobel's units, which makes half a grey level a pixel. A gentler slope is lost in a frame's noise."""
_LEAST_DETAIL = 0.25
"""Of the steepest slopes. With fewer true ones, the background's own frames are barely more like it than any other."""
_PROBES = 401


class Pyramid:
    """Kass's scale space: each level is smoothed more, at half the size. Most frames need only the first."""

    def __init__(self, image: Array) -> None:
        self._levels = {0: image}

    def __getitem__(self, level: int) -> Array:
        if level not in self._levels:
            self._levels[level] = cv2.pyrDown(self[level - 1])
        return self._levels[level]


@dataclass(frozen=True)
class Framing:
    """How the background has moved in the picture since it was taught."""

    frame_from_background: Array
    shift_px: float

    def steady(self, image: Array) -> Array:
        if self.shift_px < STILL_PX:
            return image
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, image.shape[1::-1]
        return cv2.warpPerspective(
            image, self.frame_from_background, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )

    def unsteady(self, pixels: Array) -> Array:
        """Where points of the steadied picture lie in the frame."""
        if self is UNMOVED:
            return pixels
        moved = pixels @ self.frame_from_background[:, :2].T + self.frame_from_background[:, 2]
        return moved[:, :2] / moved[:, 2:]


UNMOVED = Framing(np.eye(3), 0.0)


@dataclass(frozen=True, eq=False)
class Background:
    image: Array
    clear: Array
    """True where the arm seldom covered the picture."""
    matrix: Array
    """The working view's camera matrix."""

    @cached_property
    def levels(self) -> Pyramid:
        return Pyramid(self.image)

    def gain(self, image: Array) -> Array:
        """The factor on each channel that brings a frame's light back to the background's."""
        ratios = np.sort(self._taught_light / (image.take(self._probes) + 2.0))
        return ratios[:, _PROBES // 2]

    def likeness(self, image: Array) -> float:
        """The share of the background's detail that a steadied frame still shows, in any light. 1 if it has none."""
        places, taught = self._detail
        if np.mean(np.abs(taught) > _BLANK_SLOPE) < _LEAST_DETAIL:
            return 1.0
        turns = _slopes(image).take(places) * taught.conj()
        return float(np.mean(turns.real > 0.9 * np.abs(turns)))

    def framing(self, image: Array) -> Framing | None:
        """Follow the background's corners into a frame, and fit a turn of the camera. None if too few agree."""
        if len(self._corners) < 8:
            return None
        grey = cv2.convertScaleAbs(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), alpha=float(self.gain(image).mean()))
        found, followed, _ = cv2.calcOpticalFlowPyrLK(self._grey, grey, self._corners, None, winSize=(15, 15))
        before, after = self._corners[followed[:, 0] > 0, 0], found[followed[:, 0] > 0, 0]
        if len(before) < 8:
            return None
        _, agree = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=2.0, maxIters=100)
        agree = agree[:, 0] > 0
        for _ in range(3):
            if agree.sum() < max(8, len(self._corners) / 4):
                return None
            framing = self._turn(before[agree], after[agree])
            misses = np.linalg.norm(framing.unsteady(before) - after, axis=1)
            agree = misses < np.clip(2.5 * np.median(misses[agree]), 0.3, 2.5)
        return framing if framing.shift_px >= STILL_PX else UNMOVED

    def _turn(self, before: Array, after: Array) -> Framing:
        to_ray = np.linalg.inv(self.matrix)
        rays = [pixels @ to_ray[:, :2].T + to_ray[:, 2] for pixels in (before, after)]
        a, b = (ray / np.linalg.norm(ray, axis=1, keepdims=True) for ray in rays)
        u, _, vt = np.linalg.svd(b.T @ a)
        homography = self.matrix @ u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt @ to_ray
        moves = Framing(homography, 0.0).unsteady(before) - before
        return Framing(homography, float(np.linalg.norm(moves, axis=1).mean()))

    @cached_property
    def _grey(self) -> Array:
        return cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY)

    @cached_property
    def _corners(self) -> Array:
        mask = cv2.erode(self.clear.astype(np.uint8), np.ones((9, 9)), borderValue=0)
        corners = cv2.goodFeaturesToTrack(self._grey, 80, 0.01, self.image.shape[1] / 30, mask=mask, blockSize=7)
        return np.zeros((0, 1, 2), np.float32) if corners is None else corners

    @cached_property
    def _probes(self) -> Array:
        """Flat indices into a picture, (RGB, probes)."""
        usable = self.clear & (self.image.min(axis=2) > 15) & (self.image.max(axis=2) < 245)
        pixels = np.flatnonzero(usable if usable.sum() > _PROBES else np.ones_like(usable))
        return 3 * np.sort(np.random.default_rng(0).choice(pixels, _PROBES)) + np.arange(3)[:, None]

    @cached_property
    def _taught_light(self) -> Array:
        return self.image.take(self._probes) + 2.0

    @cached_property
    def _detail(self) -> tuple[Array, Array]:
        """Where the clear background has its steepest fifth of slopes, and those slopes."""
        slopes = _slopes(self.image)
        step = 2 ** round(np.log2(self.image.shape[1] / slopes.shape[1]))
        clear = np.flatnonzero(self.clear[::step, ::step])
        strengths = np.abs(slopes.take(clear))
        steepest = clear[strengths >= np.quantile(strengths, 0.8)]
        return steepest, slopes.take(steepest)


def _slopes(image: Array) -> Array:
    """Of a small grey copy, as complex numbers."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    while grey.shape[1] > 1.5 * _LIKENESS_WIDTH:
        grey = cv2.pyrDown(grey)
    return cv2.Sobel(grey, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(grey, cv2.CV_32F, 0, 1)
