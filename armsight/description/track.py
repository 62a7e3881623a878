"""One unbroken track of postures: its recent signals, its ticks and their labels, and its prediction."""

from collections import deque

import numpy as np

from armsight.description.arsom import Arsom
from armsight.description.features import OFFSETS_S, SAMPLES_A_TICK, TICK_S
from armsight.description.forecaster import HISTORY_S
from armsight.description.opening import Opening
from armsight.description.predictor import Predictor
from armsight.description.signals import CLOSURE, JOINTS
from armsight.description.timeline import MovementTimeline
from armsight.geometry.arm import Arm
from armsight.geometry.joint_series import resample
from armsight.values import PREDICATE_LAG_S, Array, Forecast, Posture

LONGEST_GAP_S = 1.05
"""A track goes on after a gap up to this long, which allows one frame a second. After a longer one, it starts anew."""
_FIRST_FORECAST_S = 0.2
"""A younger track has not shown how the arm moves."""
_SETTLING_S = 0.15
"""The snakes take a few frames to settle on a newly found arm. That is no movement."""
_SLOWEST_FRAME_S = 0.2
"""With slower frames, words come late rather than from the wrong moment."""
_ROUNDING_S = 1e-4
"""A window that ends this little after a frame is complete with that frame."""


class PostureTrack:
    """The postures since the arm was found. Tick k lasts from `start + k * TICK_S` until the next."""

    def __init__(
        self,
        arsom: Arsom,
        arm: Arm,
        timeline: MovementTimeline,
        time: float,
        posture: Posture,
        grip_doubt: float,
    ) -> None:
        self._arsom = arsom
        self._arm = arm
        self._timeline = timeline
        self._start = time
        self._is_older_map = arsom.shortest_ticks is None
        self._settled = time if self._is_older_map else time + _SETTLING_S
        self.predictor = Predictor(arsom, arm, time, posture)
        self._decoder = arsom.decoder()
        self._posture = posture
        gripper = arm.gripper
        self._opening = None if gripper is None else Opening(arsom, time, posture.joints[gripper], grip_doubt)
        self._times = deque([time])
        self._signals = deque([self._signals_of(posture.joints)])
        self._was_lost = False
        self._novelties: deque[float | None] = deque()
        """Those of the ticks that are not decided yet."""
        self._classified_ticks = 0
        self._decided_ticks = 0
        self.frame_s = TICK_S
        self.unit, self._probabilities, self._novelty = self._classify(time)

    def lasts_until(self, time: float) -> bool:
        """Whether a posture at this time would still belong to the track."""
        return time - self.predictor.time <= LONGEST_GAP_S

    def guess(self) -> tuple[str, float, int]:
        """Return the most probable label so far, its probability, and the winning unit."""
        probabilities = self._decoder.belief if self._classified_ticks else self._probabilities
        return self._arsom.labels[probabilities.argmax()], float(probabilities.max()), self.unit

    def predict(self, time: float) -> Posture:
        """Predict the posture at a coming time. The forecast carries a lost arm, but not its hand."""
        predicted = self.predictor.predict(time, self.unit)
        carried = self._ahead(time - self.predictor.time) if self._was_lost else None
        if carried is None:
            return predicted
        chain = self._arsom.features.chain
        joints = self._posture.joints.copy()
        joints[chain] = carried.joints[chain]
        return Posture(joints, predicted.covariance)

    def forecast(self, seconds: float) -> Forecast | None:
        """Forecast the posture so long after the last one, and the movement that follows the one that is guessed."""
        posture = self._ahead(seconds)
        if posture is None:
            return None
        history = self._signals_at(self.predictor.time + HISTORY_S)
        return Forecast(seconds, posture, *self._arsom.next_label(self.guess()[0], self.unit, history))

    def advance(self, time: float, posture: Posture | None, grip_doubt: float) -> None:
        """Take a frame, and classify each window that it completes."""
        if posture is not None:
            self._add(time, posture, grip_doubt)
        self._was_lost = time > self.predictor.time
        while self._next_middle + OFFSETS_S[-1] <= time + _ROUNDING_S or self._cannot_wait(time):
            self._tick(min(self._next_middle, time + _ROUNDING_S - OFFSETS_S[-1]), np.inf)
        while len(self._times) > 1 and self._times[1] < self.predictor.time + HISTORY_S[0]:
            self._times.popleft()
            self._signals.popleft()

    def flush(self, end: float) -> None:
        """Decide all ticks up to the track's end."""
        while self._start + self._decided_ticks * TICK_S < end:
            self._tick(self._next_middle, end)

    @property
    def _next_middle(self) -> float:
        return self._start + (self._classified_ticks + 0.5) * TICK_S

    def _cannot_wait(self, time: float) -> bool:
        """Whether the next frame would come too late for the oldest tick. The window that ends now then stands in."""
        oldest = self._start + (self._classified_ticks + 1 - self._decoder.span) * TICK_S
        return time + min(self.frame_s, _SLOWEST_FRAME_S) > oldest + PREDICATE_LAG_S + _ROUNDING_S

    def _add(self, time: float, posture: Posture, grip_doubt: float) -> None:
        is_same_moment = time == self.predictor.time
        if not is_same_moment:
            self.frame_s = time - self.predictor.time
        joints = self.predictor.correct(time, self.unit, posture)
        self._posture = Posture(joints, posture.covariance)
        if self._opening:
            seen = float(joints[self._arm.gripper])
            self._shift_opening(self._opening.follow(time, seen, grip_doubt, self._was_lost))
        if is_same_moment:
            self._times.pop()
            self._signals.pop()
        self._times.append(time)
        self._signals.append(self._signals_of(joints))

    def _signals_of(self, joints: Array) -> Array:
        if self._opening:
            joints = joints.copy()
            joints[self._arm.gripper] = self._opening.value
        return self._arsom.scaler.signals(self._arm, joints)

    def _shift_opening(self, change: float) -> None:
        """Make the recent signals look as if the hand had been so all along, since the change was not seen."""
        gripper = self._arm.gripper
        if change and gripper is not None:
            for signals in self._signals:
                signals[CLOSURE] += change / self._arsom.scaler.closing
                signals[JOINTS.start + gripper] += change / self._arsom.scaler.scales[gripper]

    def _ahead(self, seconds: float) -> Posture | None:
        forecaster = self._arsom.forecaster
        if forecaster is None or self.predictor.time - self._start < _FIRST_FORECAST_S - _ROUNDING_S:
            return None
        history = self._signals_at(self.predictor.time + HISTORY_S)
        change, covariance = forecaster.forecast(self._arsom.features, history, seconds)
        scales = self._arsom.scaler.scales
        now = self._posture
        lower = np.minimum(self._arm.lower, now.joints)
        upper = np.maximum(self._arm.upper, now.joints)
        joints = (now.joints + change * scales).clip(lower, upper)
        return Posture(joints, now.covariance + covariance * np.outer(scales, scales))

    def _signals_at(self, times: Array) -> Array:
        return resample(np.array(self._times), np.array(self._signals), times)

    def _classify(self, middle: float) -> tuple[int, Array, float | None]:
        """Find a window's winner, its labels' probabilities and its novelty."""
        windows = self._signals_at(np.maximum(middle + OFFSETS_S, self._settled))[None]
        forecaster = self._arsom.forecaster
        novelty = float(forecaster.novelty(windows[:, ::SAMPLES_A_TICK])[0]) if forecaster else None
        units, probabilities = self._arsom.classify(windows)
        return int(units[0]), probabilities[0], novelty

    def _tick(self, middle: float, end: float) -> None:
        """Classify the next tick by the window about `middle`. Beyond the last frame there is no evidence."""
        is_seen = self._next_middle <= (self.predictor.time if end == np.inf or self._is_older_map else end)
        if is_seen:
            self.unit, self._probabilities, self._novelty = self._classify(middle)
            if self._opening:
                self._shift_opening(self._opening.presume(self.predictor.time, self.unit, self._probabilities))
        self._novelties.append(self._novelty)
        self._classified_ticks += 1
        until = min(self._start + (self._decided_ticks + 1) * TICK_S, end)
        decision = self._decoder.push(self._probabilities if is_seen else None, self._timeline.is_found_before(until))
        if decision is not None:
            label, confidence = decision
            self._decided_ticks += 1
            self._timeline.settle(until, self._arsom.labels[label], confidence, self._novelties.popleft())
