"""Read an episode's frames at the audit's rate, and note on the way how each differs from the one before."""

import math
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from armsight.geometry.camera import Camera
from armsight.recordings.footage.base import Footage, Pictures
from armsight.values import Array

FRAME_STEP_S = 0.1
"""The tracker's errors last longer than this, so more frames would add cost and little knowledge."""
_EARLY_S = 0.005
"""A frame that is stamped this much too early still counts for its step."""
_THUMBNAIL_PX = 160
_CHANGE = 12
"""Grey levels. Noise and compression change a shrunken picture by less."""
_HELD_SHARE = 0.0005
"""Two pictures are the same if no more than this share of them has changed."""


class PictureTrace(NamedTuple):
    """One camera's frames in a few numbers each. Those of a damaged frame are NaN."""

    times: Array
    changes: Array
    """The share of the picture that has changed since the frame before."""
    holds: Array
    """For how many seconds the picture has been the same."""
    brightness: Array
    """The grey level that a tenth of the picture exceeds."""


class SampledFootage(Footage):
    """Some footage with at most one frame in each `FRAME_STEP_S`. Cameras on one clock keep the same moments."""

    def __init__(self, footage: Footage) -> None:
        self._footage = footage
        self._notes: dict[float, tuple[float, float, float]] = {}
        self._all_times: set[float] = set()
        self.path = footage.path
        self.name = footage.name
        self.width = footage.width
        self.height = footage.height
        self.duration = footage.duration
        self.clock_start = footage.clock_start
        self.count = footage.count and min(footage.count, round((footage.duration or 0) / FRAME_STEP_S) + 1)

    def camera(self, lens: str | None = None) -> Camera | None:
        return self._footage.camera(lens)

    @property
    def all_times(self) -> Array:
        """The times of all frames that were passed so far, sampled or not."""
        return np.array(sorted(self._all_times))

    def trace(self, until: float = math.inf) -> PictureTrace:
        """Give the notes on the frames that were read. If none were, they are read now, up to a time."""
        if not self._notes:
            with closing(self.frames_and_gaps()) as frames:
                next((time for time, _ in frames if time > until), None)
        times = sorted(time for time in self._notes if time <= until)
        return PictureTrace(np.array(times), *np.array([self._notes[time] for time in times]).T)

    def _pictures(self, start: float) -> Pictures:
        meter = _ChangeMeter()
        taken = None
        with closing(self._footage._pictures(start)) as pictures:
            for time, picture in pictures:
                time = round(time, 6)
                self._all_times.add(time)
                step = math.floor((time + _EARLY_S) / FRAME_STEP_S)
                if step == taken:
                    continue
                taken = step
                self._notes.setdefault(time, (np.nan, np.nan, np.nan))
                yield time, picture and cache(partial(self._noted, time, picture, meter if start <= 0 else None))

    def _noted(self, time: float, picture: Callable[[], Array], meter: "_ChangeMeter | None") -> Array:
        image = picture()
        if meter is not None:
            self._notes[time] = meter.measure(time, image)
        return image


class _ChangeMeter:
    def __init__(self) -> None:
        self._last: Array | None = None
        self._held: Array | None = None
        self._held_since = 0.0

    def measure(self, time: float, image: Array) -> tuple[float, float, float]:
        """Give the fields of a `PictureTrace` for the next frame."""
        picture = grey_thumbnail(image, _THUMBNAIL_PX)
        change = 0.0 if self._last is None else _changed_share(picture, self._last)
        self._last = picture
        if self._held is None or _changed_share(picture, self._held) > _HELD_SHARE:
            self._held = picture
            self._held_since = time
        return change, time - self._held_since, float(np.quantile(picture[::4, ::4], 0.9))


def grey_thumbnail(image: Array, width: int) -> Array:
    """Shrink an RGB picture to this width, in grey."""
    size = width, max(round(width * image.shape[0] / image.shape[1]), 1)
    return cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)


def _changed_share(picture: Array, other: Array) -> float:
    return np.count_nonzero(cv2.absdiff(picture, other) > _CHANGE) / picture.size
