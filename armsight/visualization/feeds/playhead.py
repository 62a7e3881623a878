"""Where in a feed the viewer is, how it moves on, and which stretch of time the plots show."""

import numpy as np

from armsight.visualization.feeds.feed import Feed

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
WHOLE_UP_TO_S = 150.0
USUAL_SPAN_S = 60.0


class Playhead:
    def __init__(self, feed: Feed) -> None:
        self.feed, self.time, self.speed = feed, 0.0, 1.0
        self.playing = self.following = feed.live
        """`following` keeps to the newest frame of a live feed."""
        self.left = 0.0
        self.span = USUAL_SPAN_S if feed.live or feed.duration > WHOLE_UP_TO_S else max(feed.duration, 0.1)
        self.unit: int | None = None
        """The unit of the map whose wins are marked."""

    @property
    def index(self) -> int:
        return self.feed.index_at(self.time)

    @property
    def settings(self) -> tuple[object, ...]:
        """All but the time."""
        return self.playing, self.following, self.speed, self.left, self.span, self.unit

    @property
    def extent(self) -> tuple[float, float]:
        """All the time that the plots can show."""
        first = float(self.feed.times[0]) if len(self.feed.times) else 0.0
        ahead = self.span / 4 if self.feed.live else 0.0
        return first, max(self.feed.duration + ahead, first + self.span)

    def advance(self, seconds: float) -> None:
        self.time = max(self.time, self.extent[0])  # A live feed forgets its oldest frames.
        if self.following:
            self._move(self.feed.duration)
        elif self.playing:
            self._move(self.time + seconds * self.speed)
            if self.time >= self.feed.duration:
                self.playing = self.following = self.feed.live

    def toggle(self) -> None:
        self.playing, self.following = not self.playing, False
        if self.playing and not self.feed.live and self.time >= self.feed.duration:
            self._move(0.0)

    def seek(self, time: float) -> None:
        self.following = False
        self._move(time)

    def to_end(self) -> None:
        self._move(self.feed.duration)
        self.playing = self.following = self.feed.live

    def step(self, frames: int) -> None:
        self.playing = False
        if len(self.feed.times):
            self.seek(self.feed.times[np.clip(self.index + frames, 0, len(self.feed.times) - 1)])

    def seek_start(self, start: float) -> None:
        """Go to the first frame of something that starts at this time."""
        if len(times := self.feed.times):
            self.seek(times[min(int(np.searchsorted(times, start - 1e-6)), len(times) - 1)])

    def skip_movement(self, direction: int) -> None:
        starts, times = self.feed.starts, self.feed.times
        if direction > 0:
            self.seek_start(starts[starts > self.time + 1e-6].min(initial=np.inf))
        elif self.index:
            self.seek_start(starts[starts <= times[self.index - 1] + 1e-6].max(initial=0.0))

    def change_speed(self, notches: int) -> None:
        self.speed = SPEEDS[np.clip(SPEEDS.index(self.speed) + notches, 0, len(SPEEDS) - 1)]

    def choose_unit(self, unit: int) -> None:
        """Mark a unit's wins, and go to the next time that it takes over."""
        self.unit = unit
        if len(self.feed.times):
            wins = self.feed.frames["unit"] == unit
            visits = np.flatnonzero(np.diff(wins.astype(np.int8), prepend=0) > 0)
            if len(visits):
                self.playing = False
                self.seek(self.feed.times[visits[np.searchsorted(visits, self.index, "right") % len(visits)]])

    def zoom(self, factor: float, around: float) -> None:
        whole = max(self.feed.duration - self.extent[0], USUAL_SPAN_S if self.feed.live else 0.1)
        span = float(np.clip(self.span * factor, min(1.0, whole), whole))
        left, self.span = around - (around - self.left) * span / self.span, span
        self.scroll_to(left)

    def scroll_to(self, left: float) -> None:
        first, last = self.extent
        self.left = max(first, min(left, last - self.span))

    def _move(self, time: float) -> None:
        self.time = float(np.clip(time, self.extent[0], self.feed.duration))
        if not self.left <= self.time <= self.left + self.span:
            self.scroll_to(self.time - self.span * (0.75 if self.following else 0.1))
