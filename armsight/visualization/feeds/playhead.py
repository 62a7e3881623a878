"""Where in a feed the viewer is, how it moves on, and which stretch of time the plots show."""

import numpy as np

from armsight.visualization.feeds.feed import ROUNDING_S, Feed

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
WHOLE_UP_TO_S = 150.0
"""The plots show all of a run that is no longer than this, and otherwise the usual span."""
USUAL_SPAN_S = 60.0
_SHORTEST_SPAN_S = 0.1


class Playhead:
    """The viewer's position in a feed. Times are the feed's, in seconds.

    Attributes:
        time: The time on show.
        speed: How fast it plays, one of `SPEEDS`.
        playing: Whether the time moves on.
        following: Whether it keeps to the newest frame of a live feed.
        left: The time at the plots' left edge.
        span: How many seconds the plots show.
        unit: The map's unit whose wins are marked, if one is chosen.
    """

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self.time = 0.0
        self.speed = 1.0
        self.playing = feed.live
        self.following = feed.live
        self.left = 0.0
        self.span = USUAL_SPAN_S if feed.live or feed.duration > WHOLE_UP_TO_S else max(feed.duration, _SHORTEST_SPAN_S)
        self.unit: int | None = None

    @property
    def index(self) -> int:
        """The frame on show."""
        return self.feed.index_at(self.time)

    @property
    def settings(self) -> tuple[object, ...]:
        """All of its state but the time, to tell when something has changed."""
        return self.playing, self.following, self.speed, self.left, self.span, self.unit

    @property
    def extent(self) -> tuple[float, float]:
        """The earliest and the latest time that the plots can show."""
        first = float(self.feed.times[0]) if len(self.feed.times) else 0.0
        ahead = self.span / 4 if self.feed.live else 0.0
        return first, max(self.feed.duration + ahead, first + self.span)

    def advance(self, seconds: float) -> None:
        """Let so many seconds of real time pass."""
        self.time = max(self.time, self.extent[0])  # A live feed forgets its oldest frames.
        if self.following:
            self._move(self.feed.duration)
        elif self.playing:
            self._move(self.time + seconds * self.speed)
            if self.time >= self.feed.duration:
                self.playing = self.following = self.feed.live

    def toggle(self) -> None:
        """Play or pause. At the end of a run, play it from the start."""
        self.playing = not self.playing
        self.following = False
        if self.playing and not self.feed.live and self.time >= self.feed.duration:
            self._move(0.0)

    def seek(self, time: float) -> None:
        """Go to a time, and stop following."""
        self.following = False
        self._move(time)

    def to_end(self) -> None:
        """Go to the last frame, and follow a live feed from there."""
        self._move(self.feed.duration)
        self.playing = self.following = self.feed.live

    def step(self, frames: int) -> None:
        """Pause, and go so many frames on, or back if negative."""
        self.playing = False
        if len(self.feed.times):
            self.seek(self.feed.times[np.clip(self.index + frames, 0, len(self.feed.times) - 1)])

    def seek_start(self, start: float) -> None:
        """Go to the first frame of something that starts at this time."""
        times = self.feed.times
        if len(times):
            first = int(np.searchsorted(times, start - ROUNDING_S))
            self.seek(times[min(first, len(times) - 1)])

    def skip_movement(self, direction: int) -> None:
        """Go to the start of the next movement, or of the previous one if `direction` is negative."""
        starts = self.feed.starts
        times = self.feed.times
        if direction > 0:
            self.seek_start(starts[starts > self.time + ROUNDING_S].min(initial=np.inf))
        elif self.index:
            self.seek_start(starts[starts <= times[self.index - 1] + ROUNDING_S].max(initial=0.0))

    def change_speed(self, notches: int) -> None:
        """Go up or down the list of `SPEEDS`."""
        self.speed = SPEEDS[np.clip(SPEEDS.index(self.speed) + notches, 0, len(SPEEDS) - 1)]

    def choose_unit(self, unit: int) -> None:
        """Mark a unit's wins, and go to the next time that it takes over."""
        self.unit = unit
        if len(self.feed.times):
            wins = self.feed.frames["unit"] == unit
            visits = np.flatnonzero(np.diff(wins.astype(np.int8), prepend=0) > 0)
            if len(visits):
                self.playing = False
                upcoming = np.searchsorted(visits, self.index, "right") % len(visits)
                self.seek(self.feed.times[visits[upcoming]])

    def zoom(self, factor: float, around: float) -> None:
        """Multiply the plots' span by a factor, and keep the time `around` where it is."""
        whole = max(self.feed.duration - self.extent[0], USUAL_SPAN_S if self.feed.live else _SHORTEST_SPAN_S)
        span = float(np.clip(self.span * factor, min(1.0, whole), whole))
        left = around - (around - self.left) * span / self.span
        self.span = span
        self.scroll_to(left)

    def scroll_to(self, left: float) -> None:
        """Put a time at the plots' left edge, as far as the feed allows."""
        first, last = self.extent
        self.left = max(first, min(left, last - self.span))

    def _move(self, time: float) -> None:
        self.time = float(np.clip(time, self.extent[0], self.feed.duration))
        if not self.left <= self.time <= self.left + self.span:
            share_behind = 0.75 if self.following else 0.1
            self.scroll_to(self.time - share_behind * self.span)
