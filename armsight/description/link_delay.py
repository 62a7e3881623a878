"""Bring a delayed camera's 2D links to the station's clock."""

from collections import deque
from dataclasses import replace

import numpy as np

from armsight.values import LinkEstimate

_SHORTEST_SPAN_S = 0.06
"""A link's velocity is taken over at least this long, since one step at a high rate is mostly noise."""
_LONGEST_SPAN_S = 0.5


class LinkDelay:
    """Carries each link along its own velocity in the picture, for as long as its camera is late."""

    def __init__(self, delay_s: float) -> None:
        self._delay_s = delay_s
        self._paths: dict[str, deque[tuple[float, tuple[float, float]]]] = {}

    def undone(self, link: LinkEstimate, time: float) -> LinkEstimate:
        """Take a link's next estimate, and give it as a camera with no delay would have."""
        if not self._delay_s or not np.isfinite(link.centre_px).all():
            return link
        path = self._paths.setdefault(link.link, deque())
        path.append((time, link.centre_px))
        while time - path[0][0] > _LONGEST_SPAN_S or (len(path) > 1 and time - path[1][0] >= _SHORTEST_SPAN_S):
            path.popleft()
        earlier, earlier_px = path[0]
        if earlier == time:
            return link
        x, y = link.centre_px + np.subtract(link.centre_px, earlier_px) * self._delay_s / (time - earlier)
        return replace(link, centre_px=(float(x), float(y)))
