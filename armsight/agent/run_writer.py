"""Write a run folder as the frames come."""

import math
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from armsight.agent import run_format
from armsight.agent.run_claim import claim
from armsight.agent.run_format import RunHeader
from armsight.agent.run_frames import FrameCodec
from armsight.agent.run_tables import PostureTable, SpanLines
from armsight.agent.station_info import StationInfo
from armsight.errors import ArmsightError
from armsight.recordings.options import DEFAULTS, ReadOptions
from armsight.storage import write_atomically
from armsight.values import Ending, Fault, Interpretation, Movement


class RunWriter:
    """A context in which `add` takes each frame's interpretation, and `finish` makes the run complete.

    A new run is written in place, so that it can be viewed however it ends. One that takes the place of another,
    complete or not, is written beside it and moves in only when the context ends well after `finish`.
    """

    folder: Path
    """Where the files go while the context lasts. Other files of the run belong here too."""

    def __init__(
        self,
        folder: Path,
        scene: StationInfo,
        source: Path,
        *,
        replace: bool = False,
        with_encoders: bool = False,
        stills: bool = False,
        options: ReadOptions = DEFAULTS,
    ) -> None:
        self._target, self._scene, self._replace = folder, scene, replace
        size = source.stat().st_size if source.is_file() else None
        reading = options.image, options.episodes, options.fps
        self._header = RunHeader(str(source.resolve()), size, stills, with_encoders, *reading)
        self._inputs = options.joints or ()
        self._codec = FrameCodec(scene)
        self._count, self._time, self._finished = 0, 0.0, False
        self._open_movement: Movement | None = None
        self._faults: SpanLines | None = None

    def __enter__(self) -> Self:
        with ExitStack() as self._stack:
            self.folder = self._stack.enter_context(claim(self._target, self._header, self._replace, self._inputs))
            self._header.save(self.folder)
            write_atomically(self.folder / run_format.SCENE, self._scene.to_bytes())
            table = (self.folder / run_format.POSTURES).open("w", newline="", encoding="utf-8")
            self._postures = PostureTable(self._stack.enter_context(table), self._scene.arm)
            self._movements = SpanLines(self._create(run_format.PREDICATES))
            self._frames, self._contours = self._create(run_format.FRAMES), self._create(run_format.CONTOURS)
            if self._header.with_encoders:
                self._faults = SpanLines(self._create(run_format.FAULTS))
            self._stack.callback(self._settle_all)
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        with suppress(_Unfinished), self._stack:
            if failure[1] is not None or not self._finished:
                raise _Unfinished

    def add(self, seen: Interpretation) -> None:
        record, contours = self._codec.encode(seen, self._contours.tell())
        for file, data in ((self._contours, contours), (self._frames, record.tobytes())):
            file.write(data)
            file.flush()
        self._count, self._time = self._count + 1, seen.time
        self._postures.add(seen)
        self._tell(seen.movements, seen.faults)

    def finish(self, ending: Ending) -> None:
        if not self._count:
            raise ArmsightError(f"{self._header.source} has no frames, so there is no run. Check the recording.")
        self.cut_off(ending)
        replace(self._header, complete=True, frames=self._count).save(self.folder)
        self._finished = True

    def cut_off(self, ending: Ending) -> None:
        """Write what the agent had yet to tell, and leave the run incomplete."""
        self._postures.settle(ending.movements, math.inf)
        self._tell(ending.movements, ending.faults)
        self._settle_all()

    def _settle_all(self) -> None:
        self._postures.settle((), math.inf)
        if self._open_movement:
            self._tell([replace(self._open_movement, end=self._time)], ())

    def _tell(self, movements: Iterable[Movement], faults: Iterable[Fault]) -> None:
        for movement in movements:
            self._movements.tell(movement.start, movement)
            self._open_movement = movement if movement.end is None else None
        for fault in faults:
            self._faults = self._faults or SpanLines(self._create(run_format.FAULTS))
            self._faults.tell(fault.id, fault)

    def _create(self, name: str) -> Any:
        return self._stack.enter_context((self.folder / name).open("wb"))


class _Unfinished(Exception):
    """Unwinds the writer's contexts as a failure."""
