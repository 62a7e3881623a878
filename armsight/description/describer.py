"""Run an ARSOM on a stream of postures, which gives predicates, movements and the next posture."""

import math
from typing import NamedTuple

from armsight.description.arsom import Arsom
from armsight.description.features import TICK_S
from armsight.description.forecaster import HORIZONS_S
from armsight.description.timeline import MovementTimeline
from armsight.description.track import LONGEST_GAP_S, PostureTrack
from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.values import UNKNOWN, Forecast, Movement, Posture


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
        self._track: PostureTrack | None = None
        self._time: float | None = None
        self._frame_s = TICK_S

    def predict(self, time: float) -> Posture | None:
        """Predict the posture at a coming time, in seconds. It is None unless the arm was seen shortly before.

        At the time of the last posture, it is that posture.
        """
        if self._track is None or not self._track.lasts_until(time):
            return None
        return self._track.predict(time)

    def check_forecast(self, seconds: float) -> None:
        """Refuse a forecast that cannot be made.

        Raises:
            ArmsightError: It is too far ahead, or an older Armsight trained the map.
        """
        if not 0 < seconds <= HORIZONS_S[-1]:
            raise ArmsightError(
                f"A forecast cannot look {seconds:g} s ahead. Give {option('forecast')} above 0 and up to "
                f"{HORIZONS_S[-1]:g} s."
            )
        if not self.arsom.can_forecast:
            raise ArmsightError(
                "An older Armsight taught this station, so it cannot forecast. "
                f"Teach it again, or leave out {option('forecast')}."
            )

    def forecast(self, seconds: float) -> Forecast | None:
        """Forecast the posture so many seconds after the last frame, and the next movement.

        It is None if that frame had no posture, or if the arm has only just been found.

        Raises:
            ArmsightError: See `check_forecast`.
        """
        self.check_forecast(seconds)
        if self._track is None or self._track.predictor.time != self._time:
            return None
        return self._track.forecast(seconds)

    def observe(self, time: float, posture: Posture | None, grip_doubt: float = 0.0) -> Description:
        """Take the next frame's posture.

        Another camera's frame may have the same time as the last. Its posture, if it has one, replaces the last.

        Args:
            time: The frame's time, in seconds.
            posture: The posture, or None if the arm is lost.
            grip_doubt: The gripper's joint counts as moving only when it moves by more than this. It is infinite if
                the opening is not seen. What the hand turns out to have done meanwhile is no movement.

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
            if posture:
                self._track = PostureTrack(self.arsom, self.arm, timeline, time, posture, grip_doubt)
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
        if not math.isfinite(time) or (self._time is not None and time < self._time):
            raise ArmsightError(f"A frame's time is {time} s, and the last was {self._time} s. Times must rise.")
        if self._time is None:
            self._timeline = MovementTimeline(time)
        elif time > self._time:
            self._frame_s = min(time - self._time, LONGEST_GAP_S)
        self._time = time
