"""Interpret a recording with hindsight: track backwards into gaps, smooth the postures, and name the movements anew."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from armsight.agent.agent import Agent
from armsight.agent.station import Station
from armsight.description.describer import Describer
from armsight.description.smoother import smoothed
from armsight.perception.tracker import TrackResult
from armsight.values import Array, Ending, Interpretation, Movement, Posture

PIECE_S = 60.0
OVERLAP_S = 10.0
"""A long recording is smoothed in pieces, which keeps the memory flat. No frame bears on another this far away."""
MOST_KEPT_BYTES = 100e6
"""Of the frames in which the arm is lost, the latest are kept to be tracked backwards."""


@dataclass
class _Moment:
    seen: Interpretation
    tracked: TrackResult


class Hindsight:
    """Stands behind an agent, and gives its interpretations again once later frames have improved them.

    Faults and forecasts stay as the agent gave them.

    Args:
        agent: An agent that has seen no frame yet, and is not for stills.
        station: Its station.
    """

    def __init__(self, agent: Agent, station: Station) -> None:
        assert station.arsom
        self._agent = agent
        self._arm = station.arm
        self._backwards = replace(station, cameras=tuple(replace(one, delay_s=-one.delay_s) for one in station.cameras))
        self._scale = min(camera.perception.uncertainty.scale for camera in station.cameras)
        self._describer = Describer(station.arsom, station.arm)
        self._given: list[_Moment] = []
        """The last moments that have been given out, which still bear on the next."""
        self._held: list[_Moment] = []
        self._lost: deque[tuple[_Moment, Mapping[str, Array]]] = deque()
        self._causal_movements: dict[float, Movement] = {}

    def add(self, seen: Interpretation, images: Mapping[str, Array]) -> list[Interpretation]:
        """Take what the agent has just made of these frames, and return any earlier interpretations that are final."""
        moment = _Moment(seen, self._agent.tracked)
        self._held.append(moment)
        self._note(seen.movements)
        if seen.posture is None:
            self._keep(moment, images)
        elif self._lost:
            self._track_backwards(moment)
        is_due = seen.time - self._held[0].seen.time > PIECE_S + OVERLAP_S
        return self._give(until=seen.time - OVERLAP_S) if is_due else []

    def finish(self) -> tuple[list[Interpretation], Ending]:
        """End the stream, and return the remaining interpretations and what is still open."""
        ending = self._agent.finish()
        self._note(ending.movements)
        rest = self._give(until=np.inf)
        return rest, Ending(tuple(map(self._with_holding, self._describer.finish())), ending.faults)

    def _note(self, movements: Iterable[Movement]) -> None:
        self._causal_movements.update((movement.start, movement) for movement in movements)

    def _keep(self, moment: _Moment, images: Mapping[str, Array]) -> None:
        self._lost.append((moment, images))
        most = MOST_KEPT_BYTES / sum(image.nbytes for image in images.values())
        while len(self._lost) > most or moment.seen.time - self._lost[0][0].seen.time > OVERLAP_S:
            self._lost.popleft()

    def _track_backwards(self, found: _Moment) -> None:
        """Follow the arm from where it was found, back through the frames before, until it is lost in them too."""
        assert found.tracked.belief
        agent = self._backwards.agent()
        agent.begin_at(found.tracked.belief, -found.seen.time)
        while self._lost:
            moment, images = self._lost.pop()
            seen = agent.interpret(images, -moment.seen.time)
            if seen.posture is None:
                break
            moment.seen = replace(moment.seen, status="tracking", reason="", posture=seen.posture, links=seen.links)
            moment.tracked = agent.tracked
        self._lost.clear()

    def _give(self, until: float) -> list[Interpretation]:
        count = sum(moment.seen.time < until for moment in self._held)
        joints = self._smoothed([*self._given, *self._held])[len(self._given) :]
        final = [self._described(moment, row) for moment, row in zip(self._held[:count], joints, strict=False)]
        self._given = [moment for moment in self._held[:count] if moment.seen.time > until - OVERLAP_S]
        del self._held[:count]
        return final

    def _smoothed(self, moments: list[_Moment]) -> list[Array | None]:
        """Smooth each unbroken track by itself. Where the arm was not seen, it stays lost."""
        joints: list[Array | None] = []
        for is_tracked, group in groupby(moments, key=lambda moment: moment.tracked.belief is not None):
            track = list(group)
            if not is_tracked:
                joints += [None] * len(track)
                continue
            beliefs = [moment.tracked.belief for moment in track if moment.tracked.belief]
            times = np.array([moment.seen.time for moment in track])
            covariances = self._scale * np.array([belief.covariance for belief in beliefs])
            joints += list(smoothed(self._arm, times, np.array([belief.joints for belief in beliefs]), covariances))
        return joints

    def _described(self, moment: _Moment, joints: Array | None) -> Interpretation:
        seen = moment.seen
        belief = None
        if joints is not None and moment.tracked.belief and seen.posture:
            belief = Posture(joints, moment.tracked.belief.covariance)
            seen = replace(seen, posture=Posture(joints, seen.posture.covariance))
        description = self._describer.observe(seen.time, belief, moment.tracked.grip_doubt)
        movements = tuple(map(self._with_holding, description.movements))
        return replace(seen, **description._replace(movements=movements)._asdict())

    def _with_holding(self, movement: Movement) -> Movement:
        """Take `holding` from the agent's own movement of that name at that time, or else from the one at its end."""
        end = movement.end
        if end is None:
            return movement
        during = [
            one for one in self._causal_movements.values() if one.start < end and (one.end or end) > movement.start
        ]
        for one in during[:-1]:
            del self._causal_movements[one.start]
        namesakes = [one for one in during if one.predicate == movement.predicate]
        return replace(movement, holding=(namesakes or during)[-1].holding) if during else movement
