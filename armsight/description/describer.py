"""The ARSOM at work: postures in; predicates, movements and the next posture out."""

from collections import deque
from typing import NamedTuple

import numpy as np

from armsight.description.arsom import Arsom
from armsight.description.decoder import Decoder
from armsight.description.features import OFFSETS_S, TICK_S
from armsight.description.predictor import Predictor
from armsight.description.signals import resample
from armsight.description.timeline import Timeline
from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.values import UNKNOWN, Array, Movement, Posture

MEMORY_S = 1.05
"""A track is taken up again after a gap up to this long. After a longer one, all begins anew."""


class Description(NamedTuple):
    """These mean the same as in `Interpretation`."""

    predicate: str
    confidence: float
    unit: int | None
    movements: tuple[Movement, ...]
    settled_until: float


class Describer:
    def __init__(self, arsom: Arsom, arm: Arm) -> None:
        self.arsom, self.arm = arsom, arm
        self._timeline = Timeline(0.0)
        self._track: _Track | None = None
        self._time: float | None = None
        self._frame_s = TICK_S

    def predict(self, time: float) -> Posture | None:
        """The posture expected at a coming time; None unless the arm was seen shortly before it."""
        track = self._track
        return track.predictor.predict(time, track.unit) if track and track.lasts_until(time) else None

    def observe(self, time: float, posture: Posture | None, grip_doubt: float = 0.0) -> Description:
        """Take a frame's posture, or None if the arm is lost in it.

        The gripper's joint is described as moving only when it moves by more than `grip_doubt`.
        """
        if not np.isfinite(time) or (self._time is not None and time <= self._time):
            raise ArmsightError(f"A frame's time is {time} s, and the last was {self._time} s. Times must rise.")
        time = float(time)
        if self._time is None:
            self._timeline = Timeline(time)
        else:
            self._frame_s = min(time - self._time, MEMORY_S)
        self._time, timeline = time, self._timeline
        if self._track and not self._track.lasts_until(time):
            self._track.flush(self._track.predictor.time + self._track.frame_s)
            self._track = None
        timeline.note_sight(time, lost=posture is None)
        if self._track is None:
            timeline.settle(time, UNKNOWN, 0.0)
            self._track = _Track(self.arsom, self.arm, timeline, time, posture) if posture else None
        else:
            self._track.advance(time, posture, grip_doubt)
        word, chance, unit = self._track.guess() if self._track and posture else (UNKNOWN, 0.0, None)
        return Description(word, chance, unit, timeline.news(), timeline.settled_until)

    def finish(self) -> tuple[Movement, ...]:
        """Settle the rest. The last frame lasts as long as the one before it."""
        if self._time is not None:
            end = self._time + self._frame_s
            if self._track:
                self._track.flush(end)
            self._timeline.settle(end, UNKNOWN, 0.0)
            self._timeline.close()
        self._track = self._time = None
        return self._timeline.news()


class _Track:
    """The postures since the arm was found. Tick k lasts from `start + k * TICK_S` until the next."""

    def __init__(self, arsom: Arsom, arm: Arm, timeline: Timeline, time: float, posture: Posture) -> None:
        self._arsom, self._arm, self._timeline, self._start = arsom, arm, timeline, time
        self.predictor, self._decoder = Predictor(arsom, arm, time, posture), Decoder(len(arsom.words))
        self._times, self._signals = deque([time]), deque([arsom.gauge.read(arm, posture.joints)])
        self._joints = posture.joints
        self._shown = self._decided = 0
        self.frame_s = TICK_S
        self.unit, self._chances = self._respond(time)

    def lasts_until(self, time: float) -> bool:
        return time - self.predictor.time <= MEMORY_S

    def guess(self) -> tuple[str, float, int]:
        chances = self._decoder.belief if self._shown else self._chances
        return self._arsom.words[chances.argmax()], float(chances.max()), self.unit

    def advance(self, time: float, posture: Posture | None, grip_doubt: float) -> None:
        if posture is not None:
            self.frame_s = time - self.predictor.time
            self._times.append(time)
            joints = self.predictor.correct(time, self.unit, posture)
            if grip_doubt:
                grip = joints[self._arm.gripper]
                joints[self._arm.gripper] = np.clip(
                    self._joints[self._arm.gripper], grip - grip_doubt, grip + grip_doubt
                )
            self._joints = joints
            self._signals.append(self._arsom.gauge.read(self._arm, joints))
        while self._middle() + OFFSETS_S[-1] <= time + 1e-4:
            self._tick(np.inf)
        while len(self._times) > 1 and self._times[1] < self._middle() + OFFSETS_S[0]:
            self._times.popleft()
            self._signals.popleft()

    def flush(self, end: float) -> None:
        while self._start + self._decided * TICK_S < end:
            self._tick(end)

    def _middle(self) -> float:
        return self._start + (self._shown + 0.5) * TICK_S

    def _respond(self, middle: float) -> tuple[int, Array]:
        return self._arsom.respond(resample(np.array(self._times), np.array(self._signals), middle + OFFSETS_S))

    def _tick(self, end: float) -> None:
        """Show the units the next window. Beyond the last posture there is no evidence for any word."""
        if seen := self._middle() <= self.predictor.time:
            self.unit, self._chances = self._respond(self._middle())
        decision = self._decoder.push(self._chances if seen else None)
        self._shown += 1
        if decision is not None:
            self._decided += 1
            until = min(self._start + self._decided * TICK_S, end)
            self._timeline.settle(until, self._arsom.words[decision[0]], decision[1])
