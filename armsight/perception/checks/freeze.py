"""Tell a frozen stream from a resting arm and from a repeated frame, by what the picture does where the arm is."""

from collections import deque
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numba import njit

from armsight.perception.frame.change import NOISELESS_S, TILES, Change, Changes
from armsight.values import Array

Liveness = Literal["live", "repeat", "still", "frozen"]
"""A `repeat` shows a moving arm as the frame before did. A `still` picture may be a resting arm or a frozen stream."""

SAME = 0.06
"""Tiles whose mean difference in grey levels is under this may be one picture, encoded twice."""
STOP_SHARE = 0.15
"""A frame that changes the arm by less than this share of what its last step did may be the same, encoded anew."""
STOPPED_TILES = 0.5
"""In a stop, more than this share of the arm's changing tiles come to rest at once."""
REPEAT_SHARE = 0.05
"""It surely is under this share. At a low frame rate, an arm can slow down to more than that within a frame."""
OVERLAY_SHARE = 0.2
"""A clock or a caption covers less than this share of the picture, and of the arm's outline."""
DEAD_STOP_S = 0.25
"""Frames are repeated for longer than this only by a camera that does so all the time."""
LONGEST_HOLD_S = 0.5
"""A longer stop is no habit of the camera's, and is not counted among its holds."""
HOLD_MARGIN = 1.5
"""A camera that holds its frames may hold one this many times as long as usual."""
NOISELESS_SHARE = 0.25
"""A picture with less than this share of the least noise of teaching has none."""
SETTLING_S = 0.5
"""An encoder goes on refining a picture for this long, after a stop and after a key frame."""


class Pace(NamedTuple):
    """How the arm moved in the last frames that were no repeats."""

    is_fast: bool = False
    is_slowing: bool = False


class Freeze:
    """Judges whether a stream is live.

    No arm goes from full speed to a dead stop within a frame, and no noisy camera repeats itself for long.

    `least_noise` is the least that the camera showed in teaching. Where that is zero, as behind a strong encoder,
    a stream that freezes while the arm rests cannot be told from the rest, and is only called still.
    """

    def __init__(self, least_noise: float, size: tuple[int, int]) -> None:
        self._noiseless = min(SAME, NOISELESS_SHARE * least_noise)
        self._tiles_per_px = np.array(TILES[::-1]) / size
        self._changes = Changes()
        self._at_arm = np.arange(np.prod(TILES))
        self._holds: deque[float] = deque(maxlen=5)
        self._last_step = 0.0
        self._last_levels = np.zeros(1)
        self._pace_at_stop = Pace()
        self._life_s = SETTLING_S
        self._time = np.inf
        self._stopped_since = np.inf
        self._noiseless_since = np.inf
        self._state: Liveness = "live"

    def aim(self, contours: Sequence[Array]) -> None:
        """Judge the next frames on these contours, which NaN may break. Until then they are judged all over."""
        if contours:
            at_arm = _tiles_under(np.concatenate(contours), self._tiles_per_px)
            self._at_arm = at_arm if len(at_arm) else self._at_arm

    def judge(self, image: Array, time: float, pace: Pace) -> Liveness:
        """Take the next frame, with the arm's pace before it, and say whether the frame is new."""
        change = self._changes.measure(image)
        elapsed = time - self._time
        self._time = time
        if change is None:
            return "live"
        levels = change.levels.take(self._at_arm)
        levels.sort()
        step = float(levels[int((1 - OVERLAY_SHARE) * len(levels))])
        self._weigh_life(change, step, elapsed)

        overdue_s = self._time_stop(levels, step, pace) - self._patience_s
        is_dead_stop = step < SAME and not self._pace_at_stop.is_slowing and 0 <= overdue_s <= SETTLING_S
        if self._time_without_noise(change, step) >= NOISELESS_S - 1e-6 or is_dead_stop:
            self._state = "frozen"
            self._life_s = 0.0
        is_repeat = -np.inf < overdue_s < 0 and step < max(SAME, REPEAT_SHARE * self._last_step)
        return "repeat" if is_repeat and self._state != "frozen" else self._state

    @property
    def _patience_s(self) -> float:
        """For how long a repeated frame is ordinary."""
        usual_hold = sorted(self._holds)[len(self._holds) // 2] if self._holds else 0.0
        return max(DEAD_STOP_S, HOLD_MARGIN * usual_hold)

    def _weigh_life(self, change: Change, step: float, elapsed: float) -> None:
        """A picture is live once the arm clearly moves, or once over a third of its frames change at the arm."""
        has_moved = np.count_nonzero(change.is_clear.take(self._at_arm)) > OVERLAY_SHARE * len(self._at_arm)
        if has_moved:
            self._life_s += SETTLING_S
        elif step >= SAME:
            self._life_s += elapsed
        else:
            self._life_s -= elapsed / 2
        self._life_s = min(max(self._life_s, 0.0), SETTLING_S)
        if self._life_s == SETTLING_S:
            self._state = "live"
        elif self._life_s == 0 and self._state == "live":
            self._state = "still"

    def _time_stop(self, levels: Array, step: float, pace: Pace) -> float:
        """Return for how long the picture of a fast arm has stood, or -inf if it has not.

        The pace alone begins no stop, since the tracker's jitter can make a resting arm look fast.
        """
        quiet = max(SAME, STOP_SHARE * self._last_step)
        if self._stopped_since == np.inf and pace.is_fast and step < quiet and self._has_stopped(levels, quiet):
            self._stopped_since = self._time
            self._pace_at_stop = pace
        if self._stopped_since < np.inf and step < quiet:
            return self._time - self._stopped_since
        if 0 < self._time - self._stopped_since <= LONGEST_HOLD_S:
            self._holds.append(self._time - self._stopped_since)
        self._stopped_since = np.inf
        self._last_step = step
        self._last_levels = levels
        return -np.inf

    def _has_stopped(self, levels: Array, quiet: float) -> bool:
        """Say whether the arm's tiles were changing by `quiet` or more, and most of those no longer are."""
        return bool(np.mean(levels >= quiet) < (1 - STOPPED_TILES) * np.mean(self._last_levels >= quiet))

    def _time_without_noise(self, change: Change, step: float) -> float:
        """Return for how long all but an overlay has had less noise than ever in teaching, or -inf if it has not."""
        if step < SAME and change.is_clear.mean() < OVERLAY_SHARE and change.noise < self._noiseless:
            self._noiseless_since = min(self._noiseless_since, self._time)
            return self._time - self._noiseless_since
        self._noiseless_since = np.inf
        return -np.inf


@njit(cache=True, nogil=True)
def _tiles_under(pixels: Array, tiles_per_px: Array) -> Array:
    """Return the flat indices of the tiles in which any of the pixels lie."""
    is_under = np.zeros(TILES[0] * TILES[1], np.bool_)
    for n in range(len(pixels)):
        column = pixels[n, 0] * tiles_per_px[0]
        row = pixels[n, 1] * tiles_per_px[1]
        if 0 <= row < TILES[0] and 0 <= column < TILES[1]:
            is_under[int(row) * TILES[1] + int(column)] = True
    return np.nonzero(is_under)[0]
