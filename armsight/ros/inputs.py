"""What the node has heard and not yet used: each camera's newest frame, and the recent joint states."""

import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from armsight.service.client.frames import RosImageLike
from armsight.service.joint_readings import MAX_GAP_S, insert_reading, reading_at
from armsight.service.limits import MAX_NAMES

CLOCK_RESET_S = 1.0
"""A stamp that is earlier than the last by more than this is of a bag or a simulation that has started again."""


class TopicFrame(NamedTuple):
    """An image message, with its time in seconds and its camera's name."""

    time: float
    camera: str
    image: RosImageLike


class NewestFrames:
    """Keeps one frame of each camera, so that a slow server misses frames and never falls behind."""

    def __init__(self) -> None:
        self._frames: dict[str, TopicFrame] = {}
        self._news = threading.Condition()

    def put(self, frame: TopicFrame) -> None:
        """Keep a frame in place of its camera's last."""
        with self._news:
            self._frames[frame.camera] = frame
            self._news.notify()

    def take(self, timeout: float) -> TopicFrame | None:
        """Take the oldest of those that are kept, or return None if none comes within `timeout` seconds."""
        with self._news:
            if not self._news.wait_for(lambda: self._frames, timeout):
                return None
            return self._frames.pop(min(self._frames, key=lambda camera: self._frames[camera].time))


class JointHistory:
    """The recent readings of each joint by name. An arm and its gripper may come in different messages."""

    def __init__(self) -> None:
        self._readings: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._lock = threading.Lock()

    def add(self, time: float, names: Sequence[str], positions: Sequence[float]) -> None:
        """Keep one message's readings."""
        with self._lock:
            for name, position in zip(names, positions, strict=False):
                if math.isfinite(position) and (name in self._readings or len(self._readings) < MAX_NAMES):
                    readings = self._readings[name]
                    if readings and time < readings[-1][0] - CLOCK_RESET_S:
                        readings.clear()
                    insert_reading(readings, time, position)

    def at(self, time: float) -> dict[str, float]:
        """Interpolate the joints that have readings near a frame's time."""
        with self._lock:
            values = {name: reading_at(readings, False, time) for name, readings in self._readings.items()}
        return {name: value for name, value in values.items() if math.isfinite(value)}

    def newest(self, now: float) -> dict[str, float]:
        """Give the last reading of each joint that is still being reported."""
        with self._lock:
            last = {name: readings[-1] for name, readings in self._readings.items()}
        return {name: position for name, (time, position) in last.items() if abs(now - time) < MAX_GAP_S}
