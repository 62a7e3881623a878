"""Follow corners that move, by Lucas-Kanade flow that is checked backwards."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from armsight.values import Array

TRACK_POINTS = 8
MIN_FRAMES = 5
MAX_FRAMES = 30
MIN_TRAVEL_PX = 5.0
ENOUGH_TRAVEL_PX = 40.0
MAX_LIVE = 60
CHANGED_LEVEL = 12
"""Grey levels. Noise and compression change a pixel by less."""
LONGEST_REPEAT_S = 0.3
"""A picture that stays for longer shows an arm at rest."""
_RETURN_PX = 0.7
"""A corner that is followed back must come this near to where it started."""
_REPEAT_SHARE = 0.05
"""A frame repeats the one before if it has less than this share of the change since the last kept one."""
_FLOW = {"winSize": (11, 11), "maxLevel": 3}


class Follower:
    """Takes the grey frames of one unbroken stretch of video, and collects tracks of rows (time, x, y)."""

    def __init__(self) -> None:
        self.changes: list[tuple[float, float, float]] = []
        """For each pair of frames: their times, and the share of pixels that changed."""
        self._last: tuple[Array, float] | None = None
        self._live: list[list[tuple[float, float, float]]] = []
        self._done: list[Array] = []

    def add(self, grey: Array, time: float) -> None:
        """Follow the live tracks into the next frame, and start new ones where it has changed."""
        if self._last is not None:
            before, then = self._last
            changed = (cv2.blur(cv2.absdiff(grey, before), (3, 3)) > CHANGED_LEVEL).view(np.uint8)
            self.changes.append((then, time, cv2.countNonZero(changed) / changed.size))
            if len(self.changes) % 2:
                self._seed(before, then, changed)
            self._follow(before, grey, time)
        self._last = grey, time

    def finish(self) -> Array:
        """The tracks that went somewhere, shaped (tracks, TRACK_POINTS, 3)."""
        for track in self._live:
            self._close(track)
        self._live = []
        return np.array(self._done).reshape(-1, TRACK_POINTS, 3)

    def _seed(self, grey: Array, time: float, changed: Array) -> None:
        for track in self._live:
            cv2.circle(changed, (round(track[-1][1]), round(track[-1][2])), 4, 0, -1)
        x, y, width, height = cv2.boundingRect(changed)
        if len(self._live) < MAX_LIVE and min(width, height) > 5:
            box = np.s_[y : y + height, x : x + width]
            corners = cv2.goodFeaturesToTrack(grey[box], MAX_LIVE - len(self._live), 0.01, 5, mask=changed[box])
            if corners is not None:
                self._live += [[(time, u + x, v + y)] for u, v in corners.reshape(-1, 2).tolist()]

    def _follow(self, before: Array, after: Array, time: float) -> None:
        if not self._live:
            return
        starts = np.array([track[-1][1:] for track in self._live], np.float32)
        ends, found, _ = cv2.calcOpticalFlowPyrLK(before, after, starts, None, **_FLOW)
        returns, found_back, _ = cv2.calcOpticalFlowPyrLK(after, before, ends, None, **_FLOW)
        sound = (found & found_back).ravel().astype(bool) & (np.linalg.norm(returns - starts, axis=1) < _RETURN_PX)
        sound &= ((ends > 2) & (ends < np.subtract(after.shape[::-1], 3))).all(axis=1)
        tracks = self._live
        self._live = []
        for track, end, goes_on in zip(tracks, ends.tolist(), sound, strict=True):
            if goes_on:
                track.append((time, end[0], end[1]))
                travel = np.hypot(end[0] - track[0][1], end[1] - track[0][2])
                ripe = len(track) >= TRACK_POINTS and not 1 < travel < ENOUGH_TRAVEL_PX
                goes_on = len(track) < MAX_FRAMES and not ripe
            if goes_on:
                self._live.append(track)
            else:
                self._close(track)

    def _close(self, track: list[tuple[float, float, float]]) -> None:
        rows = np.array(track)
        if len(rows) >= MIN_FRAMES and travels(rows[:, 1:]) >= MIN_TRAVEL_PX:
            self._done.append(rows[np.linspace(0, len(rows) - 1, TRACK_POINTS).round().astype(int)])


def travels(pixels: Array) -> Array:
    """The diagonal of the box around each track (..., points, 2)."""
    return np.linalg.norm(np.ptp(pixels, axis=-2), axis=-1)


def without_repeats(frames: Iterable[tuple[float, Array]], step_s: float) -> Iterator[tuple[float, Array]]:
    """Frames at least `step_s` apart. One that repeats the frame before it shows an earlier time, and is left out."""
    kept_time = -np.inf
    kept = previous = None
    for time, image in frames:
        thumbnail = cv2.resize(image, (160, 120), interpolation=cv2.INTER_LINEAR)
        is_due = time - kept_time >= max(step_s, LONGEST_REPEAT_S)
        if kept is not None and not is_due and time - kept_time >= step_s:
            change = _changed_pixels(thumbnail, kept)
            is_due = change > 0 and _changed_pixels(thumbnail, previous) > _REPEAT_SHARE * change
        if is_due:
            kept_time = time
            kept = thumbnail
            yield time, image
        previous = thumbnail


def _changed_pixels(image: Array, other: Array | None) -> int:
    return int(np.count_nonzero(cv2.absdiff(image, other) > CHANGED_LEVEL))
