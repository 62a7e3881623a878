"""When to search for the arm, or to fit it again. Either costs as much as many frames, so failures space them out."""

from typing import NamedTuple

import numpy as np

SHORTEST_PAUSE_S = 0.1
LONGEST_PAUSE_S = 0.6
LONGEST_TRACKED_PAUSE_S = 1.0
"""A track that has withstood several searches is doubtful because a part of the arm is hidden."""
BACKOFF = 1.5
LONG_GAP_S = 0.9
"""Frames this far apart come from a slow source, and not from a camera that ran on during the search."""
BLIND_SEARCHES = 2
BLIND_EVERY_S = 5.0
"""The detector can be wrong. So many searches are made whatever it sees, and then one in so long."""
NEW_LANDMARKS = 3
"""So many more landmarks than at the last search are a link that has come into sight."""
HAND_LANDMARKS = 2
"""With so many in sight on the hand, which must confirm a new track, a search has a chance."""
RETRY_EVERY_S = 1.0
NEW_LOSS = 0.04
"""A doubtful fit is tried again that often, or when it has lost this much more of the usual support."""
_ROUNDING_S = 1e-3


class News(NamedTuple):
    """How many landmarks the detector sees that no track explains."""

    landmarks: int
    on_hand: int


class SearchSchedule:
    """Pauses after each search, for longer each time, on the frames' own clock."""

    def __init__(self) -> None:
        self._due_at = -np.inf
        self._pause_s = SHORTEST_PAUSE_S
        self._longer_s = 0.0
        self._has_just_searched = False
        self._searches = 0
        self._searched_at = -np.inf
        self._landmarks = 0

    def next_frame(self, time: float, interval: float) -> None:
        """Take a frame's time, and the seconds since the last.

        A pause starts with the frame after the search, since a live camera has run on meanwhile.
        """
        if not self._has_just_searched:
            return
        self._has_just_searched = False
        waited_s = interval if interval > LONG_GAP_S else min(interval, SHORTEST_PAUSE_S)
        self._due_at = time + min(self._pause_s, LONGEST_PAUSE_S) - waited_s - _ROUNDING_S
        self._longer_s = max(self._pause_s - LONGEST_PAUSE_S, 0.0)
        self._pause_s = min(BACKOFF * self._pause_s, LONGEST_TRACKED_PAUSE_S)

    def is_due(self, time: float, is_tracked: bool = False) -> bool:
        """Say whether the pause is over."""
        return time >= self._due_at + is_tracked * self._longer_s

    def searched(self) -> None:
        """Note that this frame was searched."""
        self._has_just_searched = True

    def is_worthwhile(self, time: float, news: News) -> bool:
        """Say whether to go on from the detector to the rest of a search, which costs ten times as much."""
        is_blind = self._searches < BLIND_SEARCHES or time - self._searched_at >= BLIND_EVERY_S
        if not (is_blind or news.on_hand >= HAND_LANDMARKS or news.landmarks >= self._landmarks + NEW_LANDMARKS):
            return False
        self._searches += 1
        self._searched_at = time
        self._landmarks = news.landmarks
        return True

    def shorten(self) -> None:
        """Make the next pause the shortest again, and begin a new series of searches."""
        self._searches = 0
        self._pause_s = SHORTEST_PAUSE_S
        self._longer_s = 0.0

    def reset(self) -> None:
        """End the pause, and make the next the shortest."""
        self._due_at = -np.inf
        self.shorten()


class RetrySchedule:
    """Spaces out second tries at a doubtful fit. A partly hidden arm stays doubtful, however often it is tried."""

    def __init__(self) -> None:
        self._tried_at = -np.inf
        self._best_support = 0.0

    def is_due(self, time: float, support: float, is_doubtful: bool) -> bool:
        """Take a fit's relative support, and say whether to try again."""
        if not is_doubtful:
            self._tried_at = -np.inf
            return False
        if support > self._best_support - NEW_LOSS and time - self._tried_at < RETRY_EVERY_S - _ROUNDING_S:
            self._best_support = max(self._best_support, support)
            return False
        self._tried_at = time
        self._best_support = support
        return True
