"""Decide whether the hand holds an object, from where its fingers stop and from what shows between them.

Neither is enough alone. An operator may stop an empty hand half shut, and a sheet lets the fingers shut fully. What
shows between the fingers may lie behind them, and what they hold may be part of the taught background. So the hand

- holds something if its fingers closed and stopped apart with something untaught between them while it stood still,
  or if something foreign stayed between them while it moved;
- is empty if the scene shows between its fingers, and no object in the background could pass for that; or if the
  fingers have opened wide.

Otherwise the answer is unknown. A verdict reaches back to when the fingers began to move.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from armsight.agent.finger_moves import FingerMoves
from armsight.geometry.arm import Arm
from armsight.geometry.jaws import Jaws
from armsight.perception.hand.gap import GapSight
from armsight.perception.tracker import TrackResult
from armsight.values import UNKNOWN, Array, Holding, Movement

FILLED = 0.3
"""The share of the gap that an object must fill."""
CLEAR = 0.1
"""The share that may be something else when the gap counts as clear."""
SCENE = 0.5
"""The share that must then show the scene."""
STEADY_S = 0.3
"""The gap must look the same for this long."""
PAUSE_S = 0.7
"""Fingers that go on after this long make a new move, unless they had surely closed: the first may have been drift."""
BLIND_S = 1.0
"""A verdict lapses if the opening is not seen for this long."""

# The hand's moves across the line of sight, in finger lengths.
STILL = 0.5
CARRIED = 1.0
"""So far from a place, the gap no longer shows what lies there."""

BEFORE_END_S = 0.1
"""A movement takes the verdict from this long before its end, since the next one may already have begun."""
_REMEMBERED_S = 5.0
"""Movements are reported well within this time."""

_Look = Literal["clear", "bare", "gripped", "filled"]
"""A gap that shows the scene is `clear`, or `bare` while the hand is still where it closed.

One that shows something else is `filled`, or `gripped` if it has been so since the fingers stopped apart.
"""
_PRECEDENCE = get_args(_Look)
"""A camera that sees through the gap outweighs one that sees something there, which may lie behind the hand."""


@dataclass(frozen=True)
class _Span:
    """The verdict from `start` on."""

    start: float
    holding: Holding
    is_tentative: bool = False
    """Whether it was reached before the hand moved on."""

    @property
    def is_open(self) -> bool:
        """Whether a later verdict replaces it from its start."""
        return self.is_tentative or self.holding == "unknown"


@dataclass(frozen=True)
class _Streak:
    """How the gap has looked since a time, at which the hand was at `place`."""

    look: _Look | None
    start: float
    place: Array


class HoldingJudge:
    """Follows one stream's hand, and says for each movement whether it holds an object at its end."""

    def __init__(self, arm: Arm, jaws: Jaws) -> None:
        self._arm = arm
        self._jaws = jaws
        self._spans = deque([_Span(-np.inf, "unknown")])
        self._seen_at = -np.inf
        self._is_blind = False
        self._fingers = FingerMoves(-np.inf, 0.0, np.zeros(3))
        self._streak = _Streak(None, -np.inf, np.zeros(3))

    def observe(self, time: float, tracked: TrackResult) -> None:
        """Take the next frame's result."""
        while len(self._spans) > 1 and self._spans[1].start < time - _REMEMBERED_S:
            self._spans.popleft()
        elapsed_s = time - self._seen_at
        if elapsed_s > BLIND_S and self._spans[-1].holding != "unknown":
            self._spans.append(_Span(self._seen_at, "unknown"))
        was_blind = self._is_blind
        self._is_blind = tracked.posture is None or tracked.grip_doubt == np.inf
        if tracked.posture is None or self._is_blind:
            return
        self._seen_at = time
        gripper = self._jaws.joint
        openness = self._jaws.openness(tracked.posture.joints[gripper])
        place = self._arm.tool_point(tracked.posture.joints)
        if elapsed_s > BLIND_S:
            self._spans.append(_Span(time, "unknown"))
            self._fingers = FingerMoves(time, openness, place)
            self._streak = _Streak(None, time, place)

        is_read = any(sight.reading for sight in tracked.hands)
        doubt = tracked.grip_doubt + (0.0 if is_read else tracked.posture.deviations[gripper])
        last_move = self._fingers.last_move
        paused_s = time - self._fingers.began - (elapsed_s if was_blind else 0.0)  # Unseen, they may have gone on.
        may_go_on = self._fingers.has_closed or paused_s < PAUSE_S
        if self._fingers.follow(time, openness, doubt / abs(self._jaws.travel), place):
            self._begin_move(time, place, goes_on=may_go_on and self._fingers.last_move == last_move)
        self._follow_gap(time, place, [sight.gap for sight in tracked.hands if sight.gap])

    def judged(self, movements: Sequence[Movement]) -> tuple[Movement, ...]:
        """Give movements their `holding`. One that goes on gets the latest verdict."""
        return tuple(one if one.predicate == UNKNOWN else replace(one, holding=self._at_end(one)) for one in movements)

    def _at_end(self, movement: Movement) -> Holding:
        if movement.end is None:
            return self._spans[-1].holding
        time = max(movement.end - BEFORE_END_S, movement.start)
        return next((span.holding for span in reversed(self._spans) if span.start <= time), "unknown")

    def _begin_move(self, time: float, place: Array, goes_on: bool) -> None:
        """Put the verdict in doubt, unless an empty hand opens further. A move that `goes_on` keeps an open span."""
        last = self._spans[-1]
        if goes_on and last.is_open:
            has_missed = last.holding == "yes" and self._fingers.is_shut
            self._spans[-1] = _Span(last.start, "unknown") if has_missed else last
        elif last.holding != "no" or self._fingers.last_move == "closed":
            self._spans.append(_Span(self._fingers.began, "unknown"))
        self._streak = _Streak(None, time, place)

    def _follow_gap(self, time: float, place: Array, gaps: Sequence[GapSight]) -> None:
        fingers = self._fingers
        looks = [self._look(gap, place) for gap in gaps]
        look = next((one for one in _PRECEDENCE if one in looks), None)
        if look != self._streak.look:
            self._streak = _Streak(look, time, place)
        last = self._spans[-1]
        is_known_empty = last.holding == "no" and fingers.last_move != "closed"
        if fingers.has_let_go:
            self._decide("no")
        elif is_known_empty or not gaps or time - self._streak.start < STEADY_S:
            return
        elif look in ("clear", "bare"):
            self._decide("no", is_tentative=look == "bare")
        elif look and self._distance(gaps[looks.index(look)], place, self._streak.place) > CARRIED:
            self._decide("yes")
        elif look == "gripped":
            self._decide("yes", is_tentative=True)
        elif (last.holding == "no" and look == "filled") or (last.is_tentative and look is None):
            self._decide("unknown")

    def _look(self, gap: GapSight, place: Array) -> _Look | None:
        """Name what one camera sees. Where the fingers closed, either background may have the object in it."""
        fingers = self._fingers
        gone = self._distance(gap, place, fingers.stopped_at) if fingers.last_move == "closed" else np.inf
        if gap.scene >= SCENE and gap.foreign <= CLEAR:
            if gone > CARRIED:
                return "clear"
            if gap.untaught is not None and gap.untaught <= CLEAR and (fingers.is_shut or gap.unlike_ring <= CLEAR):
                return "bare"
        has_stopped_apart = gone < STILL and fingers.has_closed and not fingers.is_shut
        if has_stopped_apart and gap.untaught is not None and gap.untaught >= FILLED:
            return "gripped"
        if gap.foreign < FILLED:
            return None
        return "gripped" if self._streak.look == "gripped" else "filled"

    def _distance(self, gap: GapSight, place: Array, other: Array) -> float:
        """Measure how far apart two places of the hand look to a camera, in finger lengths."""
        move = place - other
        return math.hypot(*(move - move @ gap.line_of_sight * gap.line_of_sight)) / self._jaws.length

    def _decide(self, holding: Holding, is_tentative: bool = False) -> None:
        last = self._spans[-1]
        if last.is_open:
            self._spans[-1] = _Span(last.start, holding, is_tentative)
        elif last.holding != holding:
            self._spans.append(_Span(self._streak.start, holding, is_tentative))
