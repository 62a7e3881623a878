"""The scene without the arm, and how a frame's light and framing differ from it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from armsight.values import Array

LEVELS = 4
STILL_PX = 0.25
_SIMILARITY_WIDTH = 160
_BLANK_SLOPE = 4.0
"""In Sobel's units, which makes half a grey level a pixel. A gentler slope is lost in a frame's noise."""
_LEAST_DETAIL = 0.25
"""Of the steepest slopes. With fewer true ones, the background's own frames are barely more like it than any other."""
_PROBES = 401
_TONE_PROBES = 1000
_CLEARLY_NEARER = 1.5
LEAST_ZOOM = 0.003
"""A smaller change of size is taken for the corners' own noise."""


class Pyramid:
    """Kass's scale space: each level is smoothed more, at half the size. Most frames need only the first."""

    def __init__(self, image: Array) -> None:
        self._levels = {0: image}

    def __getitem__(self, level: int) -> Array:
        if level not in self._levels:
            self._levels[level] = cv2.pyrDown(self[level - 1])
        return self._levels[level]


@dataclass(frozen=True)
class CameraShift:
    """How the background has moved in the picture since it was taught."""

    frame_from_background: Array
    shift_px: float
    """By the camera's turn alone."""
    zoom: float = 1.0

    @property
    def is_unmoved(self) -> bool:
        return self.shift_px < STILL_PX and self.zoom == 1

    def stabilise(self, image: Array) -> Array:
        if self.is_unmoved:
            return image
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, image.shape[1::-1]
        return cv2.warpPerspective(
            image, self.frame_from_background, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )

    def to_frame(self, pixels: Array) -> Array:
        """Where points of the stabilised picture lie in the frame."""
        if self is UNMOVED:
            return pixels
        moved = pixels @ self.frame_from_background[:, :2].T + self.frame_from_background[:, 2]
        return moved[:, :2] / moved[:, 2:]


UNMOVED = CameraShift(np.eye(3), 0.0)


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

    def similarity(self, image: Array) -> float:
        """The share of the background's detail that a stabilised frame still shows, in any light. 1 if it has none."""
        places, taught = self._detail
        if np.mean(np.abs(taught) > _BLANK_SLOPE) < _LEAST_DETAIL:
            return 1.0
        turns = _slopes(image).take(places) * taught.conj()
        return float(np.mean(turns.real > 0.9 * np.abs(turns)))

    def framing(self, image: Array) -> CameraShift | None:
        """Follow the background's corners into a frame, and fit a turn and a zoom. None if too few agree."""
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
            framing = self.fit_framing(before[agree], after[agree])
            misses = np.linalg.norm(framing.to_frame(before) - after, axis=1)
            agreed = agree
            agree = misses < np.clip(2.5 * np.median(misses[agree]), 0.3, 2.5)
            if np.array_equal(agree, agreed):
                break
        return self.confirmed(framing, image)

    def confirmed(self, framing: CameraShift, image: Array) -> CameraShift:
        """A framing, unless more of the background's detail has stayed in place than has moved with it.

        On a bare table, one box that is pushed aside takes most of the corners with it.
        """
        if framing.is_unmoved:
            return UNMOVED
        places, taught = self._detail
        gain = float(self.gain(image).mean())
        if_stayed, if_moved = (abs(gain * _slopes(x).take(places) - taught) for x in (image, framing.stabilise(image)))
        stayed = np.count_nonzero(_CLEARLY_NEARER * if_stayed < if_moved)
        moved = np.count_nonzero(_CLEARLY_NEARER * if_moved < if_stayed)
        return UNMOVED if stayed > moved else framing

    @cached_property
    def tone_probes(self) -> Array:
        """Flat indices into a picture, (RGB, probes), at smooth places and from dark to light in each channel."""
        is_smooth = cv2.morphologyEx(self._grey, cv2.MORPH_GRADIENT, np.ones((5, 5))) < 16
        probes = _probes(self.clear & is_smooth, _TONE_PROBES)
        return np.take_along_axis(probes, self.image.take(probes).argsort(axis=1, kind="stable"), axis=1)

    def fit_framing(self, before: Array, after: Array) -> CameraShift:
        """The turn and the zoom that best take points of the background to their places in a frame."""
        to_ray = np.linalg.inv(self.matrix)
        taught, seen = (pixels @ to_ray[:, :2].T + to_ray[:, 2] for pixels in (before, after))
        turn = _turn(taught, seen)
        zoom = _zoom(taught @ turn.T, seen)
        lens = np.diag([zoom, zoom, 1])
        if zoom != 1:
            turn = _turn(taught, seen / lens.diagonal())
        moves = CameraShift(self.matrix @ turn @ to_ray, 0.0).to_frame(before) - before
        return CameraShift(self.matrix @ lens @ turn @ to_ray, float(np.linalg.norm(moves, axis=1).mean()), zoom)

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
        return _probes(self.clear & (cv2.inRange(self.image, np.full(3, 16), np.full(3, 244)) > 0), _PROBES)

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


def _probes(usable: Array, count: int) -> Array:
    pixels = np.flatnonzero(usable if np.count_nonzero(usable) > count else np.ones_like(usable))
    return 3 * np.sort(np.random.default_rng(0).choice(pixels, count)) + np.arange(3)[:, None]


def _turn(before: Array, after: Array) -> Array:
    """The rotation that best takes one set of rays to the other."""
    a, b = (rays / np.linalg.norm(rays, axis=1, keepdims=True) for rays in (before, after))
    u, _, vt = np.linalg.svd(b.T @ a)
    return u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt


def _zoom(before: Array, after: Array) -> float:
    """The change of size between two sets of rays that differ by a small turn besides; 1 unless it is clear."""
    x, y = (before[:, :2] / before[:, 2:]).T
    across = np.column_stack([x, 1 + x * x, x * y, -y])
    down = np.column_stack([y, x * y, 1 + y * y, x])
    jacobian = np.vstack([across, down])
    moves = np.concatenate([after[:, 0] - x, after[:, 1] - y])
    covariance = np.linalg.inv(jacobian.T @ jacobian + 1e-9 * np.eye(4))
    step = covariance @ jacobian.T @ moves
    deviation = np.sqrt(covariance[0, 0] * np.mean((moves - jacobian @ step) ** 2))
    return 1 + float(step[0]) if abs(step[0]) > max(LEAST_ZOOM, 4 * deviation) else 1.0


def _slopes(image: Array) -> Array:
    """Of a small grey copy, as complex numbers."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    while grey.shape[1] > 1.5 * _SIMILARITY_WIDTH:
        grey = cv2.pyrDown(grey)
    return cv2.Sobel(grey, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(grey, cv2.CV_32F, 0, 1)
