"""Run an ARSOM on a stream of postures, which gives predicates, movements and the next posture."""

from collections import deque
from typing import NamedTuple

import numpy as np

from armsight.description.arsom import Arsom
from armsight.description.decoder import StickyDecoder
from armsight.description.features import OFFSETS_S, TICK_S
from armsight.description.predictor import Predictor
from armsight.description.timeline import MovementTimeline
from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.joint_series import resample
from armsight.values import UNKNOWN, Array, Movement, Posture

LONGEST_GAP_S = 1.05
"""A track goes on after a gap up to this long, which allows one frame a second. After a longer one, it starts anew."""
_ROUNDING_S = 1e-4
"""A window that ends this little after a frame is complete with that frame."""


class Description(NamedTuple):
    """What one frame tells of the movement. The fields mean the same as in `Interpretation`."""

    predicate: str
    confidence: float
    unit: int | None
    movements: tuple[Movement, ...]
    settled_until: float


class Describer:
    """Names the movements in one stream of postures, and predicts the next posture.

    Args:
        arsom: The map, from `train_arsom` or from a station.
        arm: The arm that the map was trained for.
    """

    def __init__(self, arsom: Arsom, arm: Arm) -> None:
        self.arsom = arsom
        self.arm = arm
        self._timeline = MovementTimeline(0.0)
        self._track: _Track | None = None
        self._time: float | None = None
        self._frame_s = TICK_S

    def predict(self, time: float) -> Posture | None:
        """Predict the posture at a coming time, in seconds. It is None unless the arm was seen shortly before.

        At the time of the last posture, it is that posture.
        """
        if self._track is None or not self._track.lasts_until(time):
            return None
        return self._track.predictor.predict(time, self._track.unit)

    def observe(self, time: float, posture: Posture | None, grip_doubt: float = 0.0) -> Description:
        """Take the next frame's posture.

        Another camera's frame may have the same time as the last. Its posture, if it has one, replaces the last.

        Args:
            time: The frame's time, in seconds.
            posture: The posture, or None if the arm is lost.
            grip_doubt: The gripper's joint counts as moving only when it moves by more than this.

        Raises:
            ArmsightError: The time is earlier than the last.
        """
        time = float(time)
        self._advance_clock(time)
        is_seen = posture is not None or (self._track is not None and self._track.predictor.time == time)
        if self._track and not self._track.lasts_until(time):
            self._track.flush(self._track.predictor.time + self._track.frame_s)
            self._track = None
        timeline = self._timeline
        timeline.note_frame(time, is_lost=not is_seen)
        if self._track is None:
            timeline.settle(time, UNKNOWN, 0.0)
            self._track = _Track(self.arsom, self.arm, timeline, time, posture) if posture else None
        else:
            self._track.advance(time, posture, grip_doubt)
        predicate, confidence, unit = self._track.guess() if self._track and is_seen else (UNKNOWN, 0.0, None)
        return Description(predicate, confidence, unit, timeline.take_updates(), timeline.settled_until)

    def finish(self) -> tuple[Movement, ...]:
        """End the stream, and return the remaining movements. The last frame lasts as long as the one before it."""
        if self._time is not None:
            end = self._time + self._frame_s
            if self._track:
                self._track.flush(end)
            self._timeline.settle(end, UNKNOWN, 0.0)
            self._timeline.close()
        self._track = None
        self._time = None
        return self._timeline.take_updates()

    def _advance_clock(self, time: float) -> None:
        if not np.isfinite(time) or (self._time is not None and time < self._time):
            raise ArmsightError(f"A frame's time is {time} s, and the last was {self._time} s. Times must rise.")
        if self._time is None:
            self._timeline = MovementTimeline(time)
        elif time > self._time:
            self._frame_s = min(time - self._time, LONGEST_GAP_S)
        self._time = time


class _Track:
    """The postures since the arm was found. Tick k lasts from `start + k * TICK_S` until the next."""

    def __init__(self, arsom: Arsom, arm: Arm, timeline: MovementTimeline, time: float, posture: Posture) -> None:
        self._arsom = arsom
        self._arm = arm
        self._timeline = timeline
        self._start = time
        self.predictor = Predictor(arsom, arm, time, posture)
        self._decoder = StickyDecoder(len(arsom.labels))
        self._joints = posture.joints
        self._times = deque([time])
        self._signals = deque([arsom.scaler.signals(arm, posture.joints)])
        self._classified_ticks = 0
        self._decided_ticks = 0
        self.frame_s = TICK_S
        self.unit, self._probabilities = self._classify(time)

    def lasts_until(self, time: float) -> bool:
        """Whether a posture at this time would still belong to the track."""
        return time - self.predictor.time <= LONGEST_GAP_S

    def guess(self) -> tuple[str, float, int]:
        """Return the most probable label so far, its probability, and the winning unit."""
        probabilities = self._decoder.belief if self._classified_ticks else self._probabilities
        return self._arsom.labels[probabilities.argmax()], float(probabilities.max()), self.unit

    def advance(self, time: float, posture: Posture | None, grip_doubt: float) -> None:
        """Take a frame, and classify each window that it completes."""
        if posture is not None:
            self._add(time, posture, grip_doubt)
        while self._next_middle + OFFSETS_S[-1] <= time + _ROUNDING_S:
            self._tick(np.inf)
        while len(self._times) > 1 and self._times[1] < self._next_middle + OFFSETS_S[0]:
            self._times.popleft()
            self._signals.popleft()

    def flush(self, end: float) -> None:
        """Decide all ticks up to the track's end."""
        while self._decided_until < end:
            self._tick(end)

    @property
    def _next_middle(self) -> float:
        return self._start + (self._classified_ticks + 0.5) * TICK_S

    @property
    def _decided_until(self) -> float:
        return self._start + self._decided_ticks * TICK_S

    def _add(self, time: float, posture: Posture, grip_doubt: float) -> None:
        if time > self.predictor.time:
            self.frame_s = time - self.predictor.time
        else:
            self._times.pop()
            self._signals.pop()
        joints = self.predictor.correct(time, self.unit, posture)
        if grip_doubt:
            gripper = self._arm.gripper
            seen = joints[gripper]
            joints[gripper] = np.clip(self._joints[gripper], seen - grip_doubt, seen + grip_doubt)
        self._joints = joints
        self._times.append(time)
        self._signals.append(self._arsom.scaler.signals(self._arm, joints))

    def _classify(self, middle: float) -> tuple[int, Array]:
        window = resample(np.array(self._times), np.array(self._signals), middle + OFFSETS_S)
        return self._arsom.classify(window)

    def _tick(self, end: float) -> None:
        """Classify the next window. Beyond the last posture there is no evidence for any label."""
        is_seen = self._next_middle <= self.predictor.time
        if is_seen:
            self.unit, self._probabilities = self._classify(self._next_middle)
        decision = self._decoder.push(self._probabilities if is_seen else None)
        self._classified_ticks += 1
        if decision is not None:
            label, confidence = decision
            self._decided_ticks += 1
            self._timeline.settle(min(self._decided_until, end), self._arsom.labels[label], confidence)
