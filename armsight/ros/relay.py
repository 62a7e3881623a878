"""Send the node's frames to the server, and publish what it makes of them."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

from armsight.errors import ArmsightError
from armsight.guidance import Guidance, GuideSettings
from armsight.ros.commander import Commander
from armsight.ros.diagnostics import Diagnostic, diagnose, movement_status
from armsight.ros.inputs import CLOCK_RESET_S, JointHistory, NewestFrames, TopicFrame
from armsight.ros.messages import RosMessages
from armsight.service.client import Client
from armsight.service.client.guide_stream import GuideStream
from armsight.values import UNKNOWN, Fault, Interpretation

OUTPUTS = {
    "~/joint_states": "sensor_msgs/JointState",
    "~/predicate": "std_msgs/String",
    "~/movements": "diagnostic_msgs/DiagnosticArray",
    "/diagnostics": "diagnostic_msgs/DiagnosticArray",
    "/tf": "tf2_msgs/TFMessage",
}
"""The topics that a relay publishes, with their types."""
_STALE_AFTER_S = 1.5
"""As long as a server waits before it calls its own source stale."""
_DIAGNOSE_EVERY_S = 1.0
"""The usual rate of diagnostics. A change is published at once."""
_CLOCK_SLACK_S = 0.05
"""A frame that is stamped further ahead than this is on another clock, so its age is not known."""
_RETRY_S = 1.0
_POLL_S = 0.1
_NO_IMAGES = "No new image has come. Check the topics in the parameter `images`."


class Relay:
    """Keeps one Guide stream open, which watches all the time and guides while there is a goal.

    Args:
        client: The server's client.
        settings: The limits of guided moves.
        messages: Makes the messages.
        publish: Sends a message on one of the `OUTPUTS`.
        clock: Gives the time of ROS, in seconds.
        commander: Holds the goal, or None if the node only watches.

    Attributes:
        frames: Takes the images.
        joints: Takes the joint states.
    """

    def __init__(
        self,
        client: Client,
        settings: GuideSettings,
        messages: RosMessages,
        publish: Callable[[str, Any], None],
        clock: Callable[[], float],
        commander: Commander | None,
    ) -> None:
        self.frames = NewestFrames()
        self.joints = JointHistory()
        self._client = client
        self._settings = settings
        self._messages = messages
        self._publish = publish
        self._clock = clock
        self._commander = commander
        self._lock = threading.Lock()
        self._seen: Interpretation | None = None
        self._seen_at = 0.0
        self._faults: dict[int, Fault] = {}
        self._problem = ""
        self._is_waiting = False
        self._statuses: list[Diagnostic] = []
        self._diagnosed_at = 0.0
        self._stream_time = -math.inf

    def run(self, stop: threading.Event) -> None:
        """Interpret frames until `stop` is set. A stream that fails drops the goal, and is opened again."""
        while not stop.is_set():
            try:
                self._follow(stop)
                if not stop.is_set():
                    self._forget("The images' stamps went back, so watching starts again.")
            except ArmsightError as error:
                if not stop.is_set():
                    self._forget(str(error))
                stop.wait(_RETRY_S)

    def publish_diagnostics(self) -> list[Diagnostic]:
        """Publish the statuses if they have changed or are due, and return those that have changed."""
        now = time.monotonic()
        with self._lock:
            seen = self._seen if now < self._seen_at + _STALE_AFTER_S else None
            silence = "The server has not answered yet." if self._is_waiting else _NO_IMAGES
            problem = self._problem or silence
            statuses = diagnose(seen, self._faults.values(), problem)
        if statuses == self._statuses and now < self._diagnosed_at + _DIAGNOSE_EVERY_S:
            return []
        self._publish("/diagnostics", self._messages.diagnostics(self._clock(), statuses))
        if seen is None:
            self._publish("~/predicate", self._messages.text(UNKNOWN))
        changed = [status for status in statuses if status not in self._statuses]
        self._statuses = statuses
        self._diagnosed_at = now
        return changed

    def _follow(self, stop: threading.Event) -> None:
        """Use one stream, until the clock is reset."""
        last_times: dict[str, float] = {}
        self._stream_time = -math.inf
        with self._client.servo.guide(self._settings) as stream:
            while not stop.is_set():
                frame = self.frames.take(_POLL_S)
                if frame is None:
                    continue
                last = last_times.get(frame.camera)
                if last is None or frame.time > last:
                    last_times[frame.camera] = frame.time
                    self._is_waiting = True
                    self._step(stream, frame)
                    self._is_waiting = False
                elif frame.time < last - CLOCK_RESET_S:
                    return

    def _step(self, stream: GuideStream, frame: TopicFrame) -> None:
        now = self._clock()
        if self._commander and frame.time > now + _CLOCK_SLACK_S:
            lead = f"The images' stamps are {frame.time - now:.2f} s ahead of the node's clock"
            self._commander.stop("failed", f"{lead}. Synchronise the clocks, or set `use_sim_time`.")
        goal = self._commander.goal if self._commander else None
        self._stream_time = max(self._stream_time, now, frame.time)  # Watching goes on whatever the clocks do.
        encoders = self.joints.newest(now)
        asked = time.monotonic()
        guidance = stream.step(
            goal,
            {frame.camera: frame.image},
            frame.time,
            now=self._stream_time,
            encoders=encoders,
            frame_encoders=self.joints.at(frame.time),
        )
        # The server cannot know how long its answer was on the way.
        if self._commander and time.monotonic() < asked + self._settings.max_age:
            self._commander.obey(goal, guidance, encoders)
        self._publish_seen(guidance)

    def _publish_seen(self, guidance: Guidance) -> None:
        seen = guidance.seen
        if seen is None:
            return
        messages = self._messages
        if seen.posture is not None and guidance.base_from_tool is not None:
            self._publish("~/joint_states", messages.joint_state(seen.time, seen.posture.joints))
            self._publish("/tf", messages.seen_transforms(seen.time, guidance.base_from_tool))
        self._publish("~/predicate", messages.text(seen.predicate))
        for movement in seen.movements:
            self._publish("~/movements", messages.diagnostics(seen.time, [movement_status(movement)]))
        with self._lock:
            self._seen = seen
            self._seen_at = time.monotonic()
            self._problem = ""
            reported = self._faults | {fault.id: fault for fault in seen.faults}
            self._faults = {number: fault for number, fault in reported.items() if fault.end is None}

    def _forget(self, problem: str) -> None:
        """Stop the arm, and drop what an ended stream had found."""
        if self._commander:
            self._commander.stop("failed", problem)
        with self._lock:
            self._seen = None
            self._faults = {}
            self._is_waiting = False
            self._problem = problem
