"""All that one camera makes of the hand in one frame."""

from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.fingers import moved_links
from armsight.geometry.jaws import Jaws
from armsight.perception.frame.background import Background
from armsight.perception.frame.pyramid import FramePyramid
from armsight.perception.hand.gap import GapSight, look_between_fingers
from armsight.perception.hand.reader import OpeningReader, OpeningReading
from armsight.perception.snakes.fit import SnakeFit
from armsight.perception.snakes.snakes import Snakes

GAP_EVERY_S = 0.19
"""What lies between the fingers changes slowly, so one look serves for this long."""
READ_EVERY_S = 0.06
"""In this time fingers move less than a reading is off, and the snakes follow them meanwhile."""


class HandSight(NamedTuple):
    """One frame's view of the hand."""

    reading: OpeningReading | None = None
    gap: GapSight | None = None


class HandWatcher:
    """Looks at the hand in one camera's frames.

    Args:
        jaws: The hand's fingers, if the arm has any.
        reader: The camera's reader of the opening, if it has one.
        taught: The camera's taught background.
    """

    def __init__(self, jaws: Jaws | None, reader: OpeningReader | None, taught: Background) -> None:
        self._jaws = jaws
        self._reader = reader
        self._taught = taught
        self._gap: GapSight | None = None
        self._next_gap = -np.inf
        self._reading: OpeningReading | None = None
        self._next_reading = -np.inf

    def look(self, frame: FramePyramid, snakes: Snakes, fit: SnakeFit, time: float) -> HandSight:
        """Look at the place where the snakes have found the hand, unless one of its links is withheld from them."""
        if self._jaws is None or (snakes.withheld and _is_hand_among(snakes.arm, snakes.withheld)):
            return HandSight()
        if time >= self._next_gap:
            self._next_gap = time + GAP_EVERY_S
            self._gap = look_between_fingers(self._jaws, self._taught, frame, snakes, fit)
        if self._reader and time >= self._next_reading:
            self._next_reading = time + READ_EVERY_S
            self._reading = self._reader.read(frame, snakes.arm, snakes.camera, fit.joints)
        return HandSight(self._reading, self._gap)


def _is_hand_among(arm: Arm, links: tuple[int, ...]) -> bool:
    return not {arm.tool_link, *moved_links(arm, arm.gripper)}.isdisjoint(links)
