"""Decide whether the hand holds an object, from where its fingers stop and from what shows between them.

Neither is enough alone. An operator may stop an empty hand half shut, and a sheet lets the fingers shut fully. What
shows between the fingers may lie behind them, and what they hold may be part of the taught background. So the hand

- holds something if its fingers closed and stopped apart with something untaught between them while it stood still,
  or if something foreign stayed between them while it moved;
- is empty if the scene shows between its fingers, and they are shut, or have opened, or have left where they closed;
  or if they have opened wide.

Otherwise the answer is unknown. A verdict reaches back to when the fingers began to move.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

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

_Look = Literal["filled", "clear"] | None


@dataclass(frozen=True)
class _Span:
    """The verdict from `start` on."""

    start: float
    holding: Holding
    is_tentative: bool = False
    """Whether it is taken back if the hand leaves the object behind."""


@dataclass(frozen=True)
class _Streak:
    """How the gap has looked since a time, at which the hand was at `place`."""

    look: _Look
    start: float
    place: Array


class HoldingJudge:
    """Follows one stream's hand, and says for each movement whether it holds an object at its end."""

    def __init__(self, arm: Arm, jaws: Jaws) -> None:
        self._arm = arm
        self._jaws = jaws
        self._spans = deque([_Span(-np.inf, "unknown")])
        self._seen_at = -np.inf
        self._fingers = FingerMoves(-np.inf, 0.0, np.zeros(3))
        self._streak = _Streak(None, -np.inf, np.zeros(3))

    def observe(self, time: float, tracked: TrackResult) -> None:
        """Take the next frame's result."""
        while len(self._spans) > 1 and self._spans[1].start < time - _REMEMBERED_S:
            self._spans.popleft()
        elapsed_s = time - self._seen_at
        if elapsed_s > BLIND_S and self._spans[-1].holding != "unknown":
            self._spans.append(_Span(self._seen_at, "unknown"))
        if tracked.posture is None or np.isinf(tracked.grip_doubt):
            return
        self._seen_at = time
        gripper = self._jaws.joint
        openness = self._jaws.openness(tracked.posture.joints[gripper])
        place = self._arm.tool_pose(tracked.posture.joints)[:3, 3]
        if elapsed_s > BLIND_S:
            self._spans.append(_Span(time, "unknown"))
            self._fingers = FingerMoves(time, openness, place)
            self._streak = _Streak(None, time, place)

        is_read = any(sight.reading for sight in tracked.hands)
        doubt = tracked.grip_doubt + (0.0 if is_read else tracked.posture.deviations[gripper])
        last_move = self._fingers.last_move
        if self._fingers.follow(time, openness, doubt / abs(self._jaws.travel), place):
            self._begin_move(time, place, goes_on=self._fingers.last_move == last_move)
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
        """Put the verdict in doubt, unless an empty hand opens further. A move that `goes_on` keeps its span."""
        holding = self._spans[-1].holding
        stays_empty = holding == "no" and self._fingers.last_move == "opened"
        if not (stays_empty or (goes_on and holding == "unknown")):
            self._spans.append(_Span(self._fingers.began, "unknown"))
        self._streak = _Streak(None, time, place)

    def _follow_gap(self, time: float, place: Array, gaps: Sequence[GapSight]) -> None:
        """Judge by the cameras that see the gap. One that sees through it outweighs those that see something there."""
        filled = [gap for gap in gaps if self._filling(gap, place) >= FILLED]
        look: _Look = "clear" if any(self._is_clear(gap, place) for gap in gaps) else "filled" if filled else None
        if look != self._streak.look:
            self._streak = _Streak(look, time, place)
        if self._fingers.has_let_go:
            self._decide("no")
        elif time - self._streak.start < STEADY_S:
            return
        elif look == "clear":
            self._decide("no")
        elif any(self._was_carried(gap, place) for gap in filled):
            self._decide("yes")
        elif any(self._stopped_on_it(gap) for gap in filled):
            self._decide("yes", is_tentative=True)
        elif gaps and self._is_contradicted(is_filled=bool(filled)):
            self._decide("unknown")

    def _is_contradicted(self, is_filled: bool) -> bool:
        """Whether the gap speaks against the verdict, though it is not enough for the other."""
        last = self._spans[-1]
        if is_filled:
            return last.holding == "no" and self._fingers.last_move == "closed"
        return last.is_tentative

    def _is_clear(self, gap: GapSight, place: Array) -> bool:
        """Whether the gap shows the scene, where that cannot be an object which the background has in it."""
        fingers = self._fingers
        if gap.scene < SCENE or gap.foreign > CLEAR:
            return False
        if fingers.last_move != "closed" or self._distance(gap, place, fingers.stopped_at) > CARRIED:
            return True
        return fingers.is_shut and gap.untaught is not None and gap.untaught <= CLEAR

    def _filling(self, gap: GapSight, place: Array) -> float:
        """Return the share of the gap that an object may fill. Until it is moved, a recent background has it too."""
        is_in_place = self._distance(gap, place, self._fingers.stopped_at) < STILL
        return gap.untaught if is_in_place and gap.untaught is not None else gap.foreign

    def _was_carried(self, gap: GapSight, place: Array) -> bool:
        is_known_empty = self._fingers.last_move != "closed" and self._spans[-1].holding == "no"
        return not is_known_empty and self._distance(gap, place, self._streak.place) > CARRIED

    def _stopped_on_it(self, gap: GapSight) -> bool:
        fingers = self._fingers
        was_there = self._distance(gap, self._streak.place, fingers.stopped_at) < STILL
        return fingers.has_stopped_apart and was_there

    def _distance(self, gap: GapSight, place: Array, other: Array) -> float:
        """Measure how far apart two places of the hand look to a camera, in finger lengths."""
        move = place - other
        return float(np.linalg.norm(move - move @ gap.line_of_sight * gap.line_of_sight)) / self._jaws.length

    def _decide(self, holding: Holding, is_tentative: bool = False) -> None:
        last = self._spans[-1]
        if last.holding == "unknown" or last.is_tentative:
            self._spans[-1] = _Span(last.start, holding, is_tentative)
        elif last.holding != holding and not (is_tentative and last.holding == "yes"):
            self._spans.append(_Span(self._streak.start, holding, is_tentative))
