"""The scene without the arm, and how a frame's light and detail compare with it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from armsight.perception.frame.pyramid import Pyramid
from armsight.values import Array

_SIMILARITY_WIDTH = 160
"""Detail is compared in a copy about this wide, in which noise and a shift of a pixel do not count."""
_DETAIL_QUANTILE = 0.8
"""The background's detail is its steepest fifth of slopes."""
_SAME_DIRECTION_COS = 0.9
_BLANK_SLOPE = 4.0
"""In Sobel's units, which makes half a grey level a pixel. A gentler slope is lost in a frame's noise."""
_LEAST_DETAIL = 0.25
"""Of the steepest slopes. With fewer true ones, the background's own frames are barely more like it than any other."""
_FIRM_SLOPE = 30.0
"""A gentler slope may be the rim of a shadow, which moves with the thing that casts it."""
_PART_SHARE = 0.1
"""The size of one part of the picture, as a share of the width."""
_LEAST_CROWDING = 0.2
"""Of the mean. A speck that lies alone does not get a whole part's say."""
_WIDEST_ANGLE = 1.5
"""In radians from the axis. No pinhole view reaches so far."""
_TINY = 1e-6
_GAIN_PROBES = 401
_UNCLIPPED = (16, 244)
"""The grey levels between which a pixel still follows the light."""
_GAIN_FLOOR = 2.0
"""In grey levels. It is added to both sides of a ratio, so that a black pixel gives a finite one."""
_TONE_PROBES = 1000
_SMOOTH_RANGE = 16
"""In grey levels. Where neighbours differ by more, a small shift would pass for a change of tone."""
_MOST_CORNERS = 80
_CORNER_QUALITY = 0.01
_CORNER_REACH_PX = 5
_CORNERS_ACROSS = 30
"""Corners keep so far apart that at most this many fit across the picture."""


@dataclass(frozen=True, eq=False)
class Background:
    """The working view with the arm taken out."""

    image: Array
    clear: Array
    """True where the arm seldom covered the picture."""
    matrix: Array
    """The working view's camera matrix."""

    def gain(self, image: Array) -> Array:
        """Return the factor on each channel that brings a frame's light back to the background's."""
        ratios = np.sort(self._taught_light / (image.take(self._gain_probes) + _GAIN_FLOOR))
        return ratios[:, _GAIN_PROBES // 2]

    def similarity(self, image: Array) -> float:
        """Return the share of the background's detail that a stabilised frame shows, in any light; 1 if it has none."""
        places, taught = self._detail
        if np.mean(np.abs(taught) > _BLANK_SLOPE) < _LEAST_DETAIL:
            return 1.0
        turns = _slopes(image).take(places) * taught.conj()
        return float(np.mean(turns.real > _SAME_DIRECTION_COS * np.abs(turns)))

    def detail_misses(self, image: Array, gain: float) -> Array:
        """Return how far a frame's slopes, times `gain`, are from the background's at each place that has detail."""
        places, taught = self._detail
        return abs(gain * _slopes(image).take(places) - taught)

    def detail_agreements(self, image: Array, reach_share: float) -> tuple[Array, float]:
        """Correlate the directions of the detail with a frame's, at every turn within a share of the width.

        Returns:
            Each turn's agreement, which is 1 at best, with no turn in the middle; and the radians between two turns.
        """
        template = self._detail_template
        reach = round(reach_share * template.shape[1])
        seen = np.pad(_directions(self._slopes_by_angle(image)), reach)
        planes = [one[..., None].view(np.float32) for one in (seen, template)]
        return cv2.matchTemplate(*planes, cv2.TM_CCORR), self._detail_step(template) / self.matrix[0, 0]

    def still_share(self, image: Array, within_px: float) -> float:
        """Return the share of corners that a frame shows within a fraction of a pixel of their places, in any light."""
        places, solvers = self._corner_windows
        contrast, across, down = (solvers @ image.take(places).astype(np.float32))[..., 0].T
        return np.count_nonzero(np.hypot(across, down) < within_px * contrast) / max(len(places), 1)

    @cached_property
    def levels(self) -> Pyramid:
        """The image's pyramid."""
        return Pyramid(self.image)

    @cached_property
    def grey(self) -> Array:
        """The image in grey."""
        return cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY)

    @cached_property
    def corners(self) -> Array:
        """Corners that optical flow can follow and the arm seldom hides, shaped (corners, 1, 2)."""
        mask = cv2.erode(self.clear.astype(np.uint8), np.ones((9, 9)), borderValue=0)
        spacing = self.image.shape[1] / _CORNERS_ACROSS
        corners = cv2.goodFeaturesToTrack(self.grey, _MOST_CORNERS, _CORNER_QUALITY, spacing, mask=mask, blockSize=7)
        return np.zeros((0, 1, 2), np.float32) if corners is None else corners

    @cached_property
    def tone_probes(self) -> Array:
        """Flat indices into a frame, shaped (RGB, probes), at smooth places and from dark to light in each channel."""
        is_smooth = cv2.morphologyEx(self.grey, cv2.MORPH_GRADIENT, np.ones((5, 5))) < _SMOOTH_RANGE
        probes = _choose_probes(self.clear & is_smooth, _TONE_PROBES)
        return np.take_along_axis(probes, self.image.take(probes).argsort(axis=1, kind="stable"), axis=1)

    @cached_property
    def _corner_windows(self) -> tuple[Array, Array]:
        """Flat indices of the green about each corner, and matrices that fit a contrast and a slight shift to it."""
        height, width = self.grey.shape
        steps = np.arange(-_CORNER_REACH_PX - 1, _CORNER_REACH_PX + 2)
        columns, rows = self.corners[:, 0].T.astype(np.intp)[..., None, None]
        places = 3 * (width * (rows + steps[:, None]).clip(0, height - 1) + (columns + steps).clip(0, width - 1)) + 1
        taught = self.image.take(places).astype(float)
        terms = np.stack([taught, *np.gradient(taught, axis=(2, 1)), np.ones_like(taught)], axis=1)[..., 1:-1, 1:-1]
        size = (2 * _CORNER_REACH_PX + 1) ** 2
        terms = terms.reshape(-1, 4, size)
        solvers = np.linalg.solve(terms @ terms.transpose(0, 2, 1) + 1e-6 * np.eye(4), terms)
        return places[:, 1:-1, 1:-1].reshape(-1, size, 1), solvers[:, :3].astype(np.float32)

    @cached_property
    def _gain_probes(self) -> Array:
        darkest, lightest = _UNCLIPPED
        is_unclipped = cv2.inRange(self.image, np.full(3, darkest), np.full(3, lightest)) > 0
        return _choose_probes(self.clear & is_unclipped, _GAIN_PROBES)

    @cached_property
    def _taught_light(self) -> Array:
        return self.image.take(self._gain_probes) + _GAIN_FLOOR

    @cached_property
    def _detail(self) -> tuple[Array, Array]:
        """Where the clear background has its steepest slopes, and those slopes."""
        slopes = _slopes(self.image)
        step = self._detail_step(slopes)
        clear = np.flatnonzero(self.clear[::step, ::step])
        strengths = np.abs(slopes.take(clear))
        steepest = clear[strengths >= np.quantile(strengths, _DETAIL_QUANTILE)]
        return steepest, slopes.take(steepest)

    @cached_property
    def _detail_template(self) -> Array:
        """The detail's directions by angle, each with its say in a turn.

        A turn moves the whole picture, and a box only a part. So each part of the picture has about the same say,
        however much detail it has, or else one printed box would outvote the edges of a bare room.
        """
        slopes = self._slopes_by_angle(self.image)
        step = self._detail_step(slopes)
        is_clear = cv2.remap(self.clear[::step, ::step].astype(np.uint8), *self._angle_sources, cv2.INTER_NEAREST) > 0
        strengths = np.abs(slopes) * is_clear
        is_detail = strengths > np.quantile(strengths[is_clear], _DETAIL_QUANTILE)
        detail = is_detail * _directions(slopes, _FIRM_SLOPE)
        crowding = cv2.GaussianBlur(
            np.abs(detail) ** 2, (0, 0), _PART_SHARE * slopes.shape[1], borderType=cv2.BORDER_CONSTANT
        )
        template = detail / (crowding + _LEAST_CROWDING * crowding.mean() + _TINY)
        own = is_detail * _directions(slopes)
        # A few faint slopes agree with any edge, so as much is asked as one edge across the picture would give.
        trust = min(np.vdot(own, own).real / len(slopes), 1)
        return (trust * template / (np.vdot(template, own).real + _TINY)).astype(np.complex64)

    @cached_property
    def _angle_sources(self) -> tuple[Array, Array]:
        """The maps that resample the small copy by angle, as a fisheye would show it.

        A turn shifts that view about equally everywhere. In a wide pinhole view it moves the rim twice as far.
        """
        small = _small_grey(self.image)
        step = self._detail_step(small)
        focal = self.matrix[0, 0] / step
        centre = complex(*self.matrix[:2, 2]) / step
        rows, columns = np.indices(small.shape)
        offsets = columns + 1j * rows - centre
        angles = (np.abs(offsets) / focal).clip(_TINY, _WIDEST_ANGLE)
        sources = (centre + offsets * np.tan(angles) / angles).astype(np.complex64)
        return sources.real.copy(), sources.imag.copy()

    def _slopes_by_angle(self, image: Array) -> Array:
        small = _small_grey(image).astype(np.float32)
        return _gradients(cv2.remap(small, *self._angle_sources, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    def _detail_step(self, slopes: Array) -> int:
        return 2 ** round(np.log2(self.image.shape[1] / slopes.shape[1]))


def _directions(slopes: Array, half_at: float = _BLANK_SLOPE) -> Array:
    """Scale slopes to a length of about 1, or less where they are faint: to a half at this steepness."""
    return slopes / (np.abs(slopes) + half_at)


def _choose_probes(usable: Array, count: int) -> Array:
    """Choose pixels at random, among the usable if there are enough. Return flat indices, shaped (RGB, count)."""
    pixels = np.flatnonzero(usable if np.count_nonzero(usable) > count else np.ones_like(usable))
    return 3 * np.sort(np.random.default_rng(0).choice(pixels, count)) + np.arange(3)[:, None]


def _slopes(image: Array) -> Array:
    """Return the gradients of a small grey copy, as complex numbers."""
    return _gradients(_small_grey(image))


def _small_grey(image: Array) -> Array:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    while grey.shape[1] > 1.5 * _SIMILARITY_WIDTH:
        grey = cv2.pyrDown(grey)
    return grey


def _gradients(grey: Array) -> Array:
    return cv2.Sobel(grey, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(grey, cv2.CV_32F, 0, 1)
