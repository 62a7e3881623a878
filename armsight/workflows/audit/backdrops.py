"""The scene behind the arm, and how far it has shifted from one episode to another.

Two backdrops are correlated by the directions of their slopes. Faint and strong edges then count alike, so one box that
is moved about does not outweigh the room, and the light does not matter.
"""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy import fft

from armsight.recordings.footage.base import Footage
from armsight.values import Array
from armsight.workflows.audit.pictures import grey_thumbnail

BACKDROP_PX = 256
_SAMPLED_AT = (0.0, 0.25, 0.5, 0.7, 0.9)
"""Shares of the episode. The arm is seldom in one place in most of these frames."""
MOVED_SHARE = 0.012
"""A camera stands elsewhere if its picture has shifted by this share of its width. Tripods creep by less."""
_FAINT_SLOPE = 1.5
"""In grey levels a pixel. Fainter slopes are mostly noise, and count for less."""
_LEAST_DETAIL = 0.002
"""The mean square of the slopes of a picture that shows a scene at all."""
_RELATED = 0.3
"""The correlation from which two backdrops show one scene."""
_AS_GOOD = 0.75
"""A camera has not moved if no shift fits much better than none."""


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What one fixed camera shows of the scene, mostly without the arm."""

    size: tuple[int, int]
    """That of the camera's own pictures."""
    picture: Array
    """Grey, and `BACKDROP_PX` wide."""

    @classmethod
    def of(cls, footage: Footage) -> Self:
        """Take the median of a few frames."""
        pictures = []
        for share in _SAMPLED_AT:
            with closing(footage.frames(share * (footage.duration or 0))) as frames:
                frame = next(frames, None)
            if frame is not None:
                pictures.append(grey_thumbnail(frame.image, BACKDROP_PX))
        return cls((footage.width, footage.height), np.median(pictures, axis=0).astype(np.uint8))


Backdrops = Mapping[str, Backdrop]
"""By the camera's name."""


def has_moved(shift: complex | None) -> bool:
    """Tell whether a result of `shift_between` is that of another placement."""
    return shift is None or abs(shift) > MOVED_SHARE


def shift_between(before: Backdrop, after: Backdrop) -> complex | None:
    """Find how far the picture has shifted, in shares of its width, as x + iy. None if it is another view."""
    if before.size != after.size:
        return None
    ours = _slopes(before.picture)
    theirs = _slopes(after.picture)
    details = [float(np.mean(np.abs(slopes) ** 2)) for slopes in (ours, theirs)]
    if min(details) < _LEAST_DETAIL:
        return 0j if max(details) < _LEAST_DETAIL else None
    shape = [fft.next_fast_len(round(1.3 * side)) for side in ours.shape]
    correlations = fft.ifft2(fft.fft2(theirs, shape) * fft.fft2(ours, shape).conj()).real
    correlations /= ours.size * np.sqrt(np.prod(details))
    shifts = (fft.fftfreq(shape[1], 1 / shape[1]) + 1j * fft.fftfreq(shape[0], 1 / shape[0])[:, None]) / BACKDROP_PX
    if correlations.max() < _RELATED:
        return None
    is_near = np.abs(shifts) <= MOVED_SHARE / 2
    if correlations[is_near].max() > _AS_GOOD * correlations.max():
        correlations[np.abs(shifts) > MOVED_SHARE] = 0
    return complex(shifts.flat[correlations.argmax()])


def _slopes(picture: Array) -> Array:
    """Give each pixel's slope as a complex number, with a length under 1."""
    down, across = np.gradient(cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.8))
    slopes = across + 1j * down
    lengths = np.abs(slopes)
    return slopes * lengths / (lengths**2 + _FAINT_SLOPE**2)
