"""The live loop: the source's newest frame through the agent, and what that settles into the log."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from armsight.errors import ArmsightError
from armsight.recordings.live.source import STRIDE_S, LiveSource
from armsight.service.agent_service.clocked_agent import ClockedAgent, StationLike
from armsight.service.agent_service.encoders import Encoders
from armsight.service.agent_service.journal import Journal
from armsight.service.agent_service.postures import Postures
from armsight.service.messages.images import fit

HEARTBEAT_S = 1.0
CLOCK_STEP_S = 0.5
STOP_S = 10.0
"""A tracker that hangs for longer is left behind. The next server closes what it had open."""


@dataclass
class _Stretch:
    """Frames with no break between them, on a wall clock that made no step. They share one tracker."""

    tracker: ClockedAgent
    number: int
    wall_offset: float
    """The wall clock less the monotonic one."""
    logged: float = 0.0


class LiveLoop(threading.Thread):
    """`latency` is how long a frame takes from the lens to this machine."""

    def __init__(
        self,
        station: StationLike,
        source: LiveSource,
        journal: Journal,
        postures: Postures,
        encoders: Encoders,
        latency: float,
        on_failure: Callable[[Exception], None],
    ) -> None:
        super().__init__(name="witness", daemon=True)
        self._station, self._source, self._journal, self._encoders = station, source, journal, encoders
        self._postures, self._latency, self._on_failure = postures, latency, on_failure
        self._stretch: _Stretch | None = None
        self._stopping = threading.Event()
        self._has_worked = self._may_catch_up = False

    def stop(self) -> None:
        self._stopping.set()
        self.join(STOP_S)

    def run(self) -> None:
        with self._source:
            while not self._stopping.is_set():
                self._attempt(self._step)
            self._attempt(self._finish)

    def _attempt(self, work: Callable[[], None]) -> None:
        """A failure on the first frame is a wrong set-up. A later one costs the track, but not days of watching."""
        try:
            work()
        except Exception as error:
            problem = str(error) if isinstance(error, ArmsightError) else "The tracker failed, and starts anew."
            if not self._has_worked:
                self._stopping.set()
                self._on_failure(error)
            elif problem != self._postures.problem and not isinstance(error, ArmsightError):
                logging.getLogger(__name__).exception(problem)
            self._postures.withdraw(problem)
            if stretch := self._stretch:
                self._stretch = None
                self._journal.append(stretch.tracker.last, interrupt=True)

    def _step(self) -> None:
        # Finding the arm can take so long that it has gone by the newest frame, and would be sought for ever.
        missed = self._source.catch_up() if self._may_catch_up else None
        self._may_catch_up, begun = False, time.monotonic()
        if (frame := missed or self._source.next(timeout=0.1)) is None:
            if self._source.problem:
                self._finish()
            return
        offset = time.time() - time.monotonic()
        if (old := self._stretch) and (frame.stretch != old.number or abs(offset - old.wall_offset) > CLOCK_STEP_S):
            self._finish()
        image = fit(frame.image, self._station.scene.camera)
        stretch = self._stretch = self._stretch or _Stretch(ClockedAgent(self._station), frame.stretch, offset)
        taken = frame.time + stretch.wall_offset - self._latency
        seen = stretch.tracker.interpret(image, taken, self._encoders.at(taken))
        self._has_worked = True
        self._may_catch_up = seen.status == "tracking" and (not missed or time.monotonic() - begun < STRIDE_S)
        if seen.movements or seen.faults or taken - stretch.logged > HEARTBEAT_S:
            self._journal.append(seen.settled_until, seen.movements, seen.faults)
            stretch.logged = taken
        self._postures.publish(replace(seen, movements=(), faults=()), image, frame)

    def _finish(self) -> None:
        """The agent gives the last movement and the open faults an end, but none was seen: they are interrupted."""
        if stretch := self._stretch:
            movements = stretch.tracker.finish().movements
            self._journal.append(stretch.tracker.last, movements[:-1], interrupt=True)
            self._stretch = None
