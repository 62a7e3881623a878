"""A server's live sources, one for each camera, as one stream of frames."""

import time
from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack
from typing import NamedTuple, Self

from armsight.recordings.live.source import LiveFrame, LiveSource

POLL_S = 0.002
"""How often several sources are asked for a frame. A single one wakes its reader itself."""


class SourcedFrame(NamedTuple):
    """A frame, with its camera's name."""

    camera: str
    frame: LiveFrame
    stretch: int
    """Frames with the same number followed each other with no break in which all cameras were out."""


class Sources:
    """Offers each camera's newest frame in turn, within a `with` block.

    Args:
        cameras: Each camera's source, by name. The name of a station's only camera is empty.
    """

    def __init__(self, cameras: Mapping[str, LiveSource]) -> None:
        self.cameras = cameras
        self.name = " and ".join(source.name for source in cameras.values())
        self._waiting: deque[tuple[str, LiveFrame]] = deque()
        self._stretch = 0
        self._own_stretches: dict[str, int] = {}
        self._last = ""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for source in self.cameras.values():
                stack.enter_context(source)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    @property
    def problem(self) -> str:
        """Why no frames come from any camera. Empty while some do."""
        problems = [source.problem for source in self.cameras.values()]
        return " ".join(problems) if all(problems) else ""

    @property
    def dropped(self) -> int:
        """How many frames were overtaken by newer ones."""
        return sum(source.dropped for source in self.cameras.values())

    def next(self, timeout: float) -> SourcedFrame | None:
        """Take the oldest of the cameras' newest frames, waiting up to `timeout` seconds for one."""
        deadline = time.monotonic() + timeout
        wait_s = timeout if len(self.cameras) == 1 else POLL_S / len(self.cameras)
        while not self._waiting:
            frames = [(name, source.next(wait_s)) for name, source in self.cameras.items()]
            self._waiting.extend(sorted(((name, one) for name, one in frames if one), key=lambda pair: pair[1].time))
            if time.monotonic() >= deadline:
                break
        return self._sourced(*self._waiting.popleft()) if self._waiting else None

    def catch_up(self) -> SourcedFrame | None:
        """Take a frame that the last frame's camera gave while the reader was busy, unless it gave newer ones too."""
        if any(name == self._last for name, _ in self._waiting):
            return None
        frame = self.cameras[self._last].catch_up()
        return self._sourced(self._last, frame) if frame else None

    def _sourced(self, camera: str, frame: LiveFrame) -> SourcedFrame:
        """Begin a new stretch if this camera had a break, and no other camera is left from before."""
        if self._own_stretches.get(camera, frame.stretch) != frame.stretch:
            others = [name for name in self._own_stretches if name != camera]
            if all(self.cameras[name].problem for name in others):
                self._stretch += 1
                self._own_stretches.clear()
        self._own_stretches[camera] = frame.stretch
        self._last = camera
        return SourcedFrame(camera, frame, self._stretch)
