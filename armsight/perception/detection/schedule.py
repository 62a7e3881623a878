"""When to search for the arm again. A search costs as much as many frames, so failures space them out."""

import numpy as np

SHORTEST_PAUSE_S = 0.1
LONGEST_PAUSE_S = 0.6
BACKOFF = 1.5
LONG_GAP_S = 0.9
"""Frames this far apart come from a slow source, and not from a camera that ran on during the search."""
_ROUNDING_S = 1e-3


class SearchSchedule:
    """Pauses after each search, for longer each time, on the frames' own clock."""

    def __init__(self) -> None:
        self._due_at = -np.inf
        self._pause_s = SHORTEST_PAUSE_S
        self._has_just_searched = False

    def next_frame(self, time: float, interval: float) -> None:
        """Take a frame's time, and the seconds since the last.

        A pause starts with the frame after the search, since a live camera has run on meanwhile.
        """
        if not self._has_just_searched:
            return
        self._has_just_searched = False
        waited_s = interval if interval > LONG_GAP_S else min(interval, SHORTEST_PAUSE_S)
        self._due_at = time + self._pause_s - waited_s - _ROUNDING_S
        self._pause_s = min(BACKOFF * self._pause_s, LONGEST_PAUSE_S)

    def is_due(self, time: float) -> bool:
        """Say whether the pause is over."""
        return time >= self._due_at

    def searched(self) -> None:
        """Note that this frame was searched."""
        self._has_just_searched = True

    def shorten(self) -> None:
        """Make the next pause the shortest again."""
        self._pause_s = SHORTEST_PAUSE_S

    def reset(self) -> None:
        """End the pause, and make the next the shortest."""
        self._due_at = -np.inf
        self.shorten()
