"""The thread that interprets the live sources' frames, publishes the postures and logs the events."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from armsight.errors import ArmsightError
from armsight.recordings.live.source import STRIDE_S
from armsight.service.agent_service.clocked_agent import ClockedAgent, StationLike
from armsight.service.agent_service.encoders import Encoders
from armsight.service.agent_service.journal import Journal
from armsight.service.agent_service.postures import Postures
from armsight.service.agent_service.sources import SourcedFrame, Sources
from armsight.service.messages.images import fit

HEARTBEAT_S = 1.0
"""How often the log is told that what is open still lasts. A crash loses at most this much of it."""
CLOCK_STEP_S = 0.5
"""A larger change of the wall clock against the monotonic one means that it was set, and is no drift."""
STOP_S = 10.0
"""A tracker that hangs for longer is left behind. The next server closes what it had open."""


@dataclass
class _Stretch:
    """Frames with no break between them, on a wall clock that made no step. They share one agent."""

    agent: ClockedAgent
    number: int
    wall_offset: float
    """The wall clock less the monotonic one."""
    logged: float = 0.0
    """When the log was last written."""

    def continues(self, frame: SourcedFrame, wall_offset: float) -> bool:
        """Tell whether a frame belongs to this stretch."""
        return frame.stretch == self.number and abs(wall_offset - self.wall_offset) <= CLOCK_STEP_S


class LiveLoop(threading.Thread):
    """Interprets each source's newest frame, again and again.

    `latency` is how many seconds a frame takes from the lens to this machine. `on_failure` is called with the error
    if the very first frame cannot be interpreted.
    """

    def __init__(
        self,
        *,
        station: StationLike,
        source: Sources,
        journal: Journal,
        postures: Postures,
        encoders: Encoders,
        latency: float,
        forecast: float | None,
        on_failure: Callable[[Exception], None],
    ) -> None:
        super().__init__(name="live loop", daemon=True)
        self._station = station
        self._source = source
        self._journal = journal
        self._encoders = encoders
        self._postures = postures
        self._latency = latency
        self._forecast = forecast
        self._on_failure = on_failure
        self._stretch: _Stretch | None = None
        self._stopping = threading.Event()
        self._has_worked = False
        self._may_catch_up = False

    def stop(self) -> None:
        """End the loop, and wait for it for up to `STOP_S`."""
        self._stopping.set()
        self.join(STOP_S)

    def run(self) -> None:
        """Interpret frames until `stop` is called."""
        with self._source:
            while not self._stopping.is_set():
                self._attempt(self._step)
            self._attempt(self._finish)

    def _attempt(self, work: Callable[[], None]) -> None:
        """Do some work, and survive its failure.

        A failure on the first frame means a wrong set-up, and stops the server. After a later one a new agent starts.
        """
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
            if self._stretch:
                self._journal.append(self._stretch.agent.last, interrupt=True)
                self._stretch = None

    def _step(self) -> None:
        """Interpret one frame, if one comes."""
        # Finding the arm can take so long that it has gone by the newest frame, and would be sought for ever.
        missed = self._source.catch_up() if self._may_catch_up else None
        self._may_catch_up = False
        begun = time.monotonic()
        sourced = missed or self._source.next(timeout=0.1)
        if sourced is None:
            if self._source.problem:
                self._finish()
            return
        offset = time.time() - time.monotonic()
        if self._stretch and not self._stretch.continues(sourced, offset):
            self._finish()
        camera, frame, number = sourced
        image = fit(frame.image, self._station.scene.cameras[camera])
        if self._stretch is None:
            named = [name for name in self._source.cameras if name]
            self._stretch = _Stretch(ClockedAgent(self._station, named or None, self._forecast), number, offset)
        stretch = self._stretch
        taken = frame.time + stretch.wall_offset - self._latency
        now = max(taken, stretch.agent.last)
        seen = stretch.agent.interpret(image, taken, self._encoders.at(now), self._encoders.take_rows(now), camera)
        self._has_worked = True
        self._may_catch_up = seen.status == "tracking" and (not missed or time.monotonic() - begun < STRIDE_S)
        if seen.movements or seen.faults or taken - stretch.logged > HEARTBEAT_S:
            self._journal.append(seen.settled_until, seen.movements, seen.faults)
            stretch.logged = taken
        self._postures.publish(replace(seen, movements=(), faults=()), image, sourced)

    def _finish(self) -> None:
        """End the stretch. The last movement and the open faults were not seen to end, so log them as interrupted."""
        stretch = self._stretch
        if stretch:
            movements = stretch.agent.finish().movements
            self._journal.append(stretch.agent.last, movements[:-1], interrupt=True)
            self._stretch = None
