"""Threads that stay connected to a live agent, and queue what it sends."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from queue import SimpleQueue

from armsight.agent.station_info import StationInfo
from armsight.errors import ArmsightError
from armsight.guidance import Guidance
from armsight.service.client import Client
from armsight.service.records import FaultEvent, PredicateEvent, Reading

MAX_RATE_HZ = 30
MOVEMENTS_KEPT_S = 3600
FAULTS_KEPT_S = 86400
_GUIDANCE_EVERY_S = 0.2
_RETRY_S = 0.5
_LONGEST_QUEUE = 300
"""Postures are dropped while the window is this far behind."""

News = StationInfo | Reading | PredicateEvent | FaultEvent | ArmsightError


class AgentFollower:
    """Puts all that an agent sends in the queue `news`, and connects again whenever the connection fails.

    The items of each connection begin with a `StationInfo`, which may be a new one, and end with an error.
    """

    def __init__(self, connect: Callable[[], Client]) -> None:
        self.news: SimpleQueue[News] = SimpleQueue()
        self.guidance: Guidance | None = None
        """The newest command of any guide that is open on the server."""
        self._connect = connect
        self._client = connect()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="follower", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Disconnect, and wait for the thread."""
        self._closed.set()
        self._client.close()
        self._thread.join(timeout=2)

    def _run(self) -> None:
        while not self._closed.is_set():
            with self._client as client:
                try:
                    self._follow(client)
                except ArmsightError as error:
                    self.news.put(error)
            if not self._closed.wait(_RETRY_S):
                self._client = self._connect()

    def _follow(self, client: Client) -> None:
        self.news.put(client.scene())
        latest = client.posture()
        now = latest.interpretation.time
        # The log is read only after the subscription has begun, so that no event falls between the two.
        movements = chain(client.movements(now - MOVEMENTS_KEPT_S), client.subscribe_predicates())
        faults = chain(client.faults(now - FAULTS_KEPT_S), client.subscribe_faults())
        for events in (movements, faults):
            threading.Thread(target=self._pass_on, args=[client, events], daemon=True).start()
        threading.Thread(target=self._follow_guidance, args=[client], daemon=True).start()
        for reading in client.watch_postures(contours=True, jpeg=True, max_rate_hz=MAX_RATE_HZ):
            if reading.stale and reading.age is None:
                if latest.age is not None:
                    break
                reading = client.posture()  # Either it has had no frame yet, or this fails.
            if self.news.qsize() < _LONGEST_QUEUE:
                self.news.put(reading)
            latest = reading
        raise ArmsightError(f"The agent at {client.address} does not answer.")

    def _follow_guidance(self, client: Client) -> None:
        with suppress(ArmsightError):  # The connection has ended, or the server has no servo.
            while not self._closed.wait(_GUIDANCE_EVERY_S):
                self.guidance = client.servo.guidance()
        self.guidance = None

    def _pass_on(self, client: Client, events: Iterable[PredicateEvent | FaultEvent]) -> None:
        with suppress(ArmsightError), client:  # Closing the client starts everything anew, so no event is missed.
            for event in events:
                self.news.put(event)
