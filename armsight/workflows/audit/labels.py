"""Name an episode's movements from its log and its pictures together, and sum up what they tell of it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

import numpy as np

from armsight.agent.station import Station
from armsight.description.hindsight import movements_in_hindsight
from armsight.values import UNKNOWN, Array, Movement
from armsight.workflows.audit.checks.pairing import Pairing

_REACHING = ("Stretching-down", "Seizing")


def movements_from_both(station: Station, pairing: Pairing, logged: Array, seen: Sequence[Movement]) -> list[Movement]:
    """Name the movements from a log that was found good, given for each frame.

    The pictures supply the joints that the log lacks, and tell whether the hand holds anything.
    """
    assert station.arsom is not None
    joints = np.where(np.isfinite(logged), logged, pairing.seen)
    movements = movements_in_hindsight(station.arsom, station.arm, pairing.times, joints)
    return [_with_holding(movement, seen) for movement in movements]


def empty_picks(movements: Sequence[Movement]) -> tuple[float, ...]:
    """List when the hand reached, closed and lifted nothing. A hand that merely closes on its way makes no pick."""
    moves = [movement for movement in movements if movement.predicate not in ("Resting", UNKNOWN)]
    empty = []
    for index, (before, pick) in enumerate(pairwise(moves), 1):
        lifts = any(after.predicate == "Stretching-up" for after in moves[index + 1 : index + 2])
        if pick.predicate == "Grasping" and before.predicate in _REACHING and lifts:
            # The hand may show that it is empty only once it has lifted.
            carried = takewhile(lambda movement: movement.predicate != "Releasing", moves[index:])
            if next((one.holding for one in carried if one.holding != "unknown"), None) == "no":
                empty.append(round(pick.start, 2))
    return tuple(empty)


def mean_novelty(movements: Sequence[Movement]) -> float | None:
    """Average the movements' novelty over time."""
    known = [one for one in movements if one.novelty is not None and _overlap(one, one) > 0]
    if not known:
        return None
    return float(np.average([one.novelty or 0 for one in known], weights=[_overlap(one, one) for one in known]))


def _with_holding(movement: Movement, seen: Sequence[Movement]) -> Movement:
    """Take `holding` from the seen movement that shares the most time with it, one of its own name first."""
    overlapping = [other for other in seen if _overlap(movement, other) > 0]
    if not overlapping:
        return movement
    nearest = max(overlapping, key=lambda other: (other.predicate == movement.predicate, _overlap(movement, other)))
    return replace(movement, holding=nearest.holding)


def _overlap(one: Movement, other: Movement) -> float:
    return min(one.end or one.start, other.end or other.start) - max(one.start, other.start)
