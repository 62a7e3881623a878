"""Read a run folder, complete or cut off."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from armsight.agent import run_format
from armsight.agent.run_format import RunHeader
from armsight.agent.run_frames import FrameCodec
from armsight.agent.station_info import StationInfo
from armsight.errors import ArmsightError
from armsight.values import Array, Fault, Interpretation, Movement

Span = TypeVar("Span")


class Run:
    """A run as it stood when it was opened. `frames` holds a `FrameCodec` record for each frame."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.header = folder, RunHeader.load(folder)
        self.scene = StationInfo.from_bytes(self._file(run_format.SCENE).read_bytes(), folder / run_format.SCENE)
        self._codec = FrameCodec(self.scene)
        self.frames = self._map(run_format.FRAMES, self._codec.dtype)
        self._contours = self._map(run_format.CONTOURS, np.dtype(np.uint8))
        ends = self.frames["contours_offset"] + self.frames["contours_bytes"]
        sound = (ends <= len(self._contours)) & (np.diff(self.frames["time"], prepend=-np.inf) >= 0)
        sound &= 4 * self.frames["link_points"].sum(axis=1) <= self.frames["contours_bytes"]
        self.frames = self.frames[: len(sound) if sound.all() else sound.argmin()]
        if not len(self.frames):
            raise ArmsightError(f"{folder} holds no frame: it was cut off at its start. Run `armsight watch` again.")
        self.times = np.array(self.frames["time"])
        self.complete = self.header.complete and len(self.frames) == self.header.frames
        self.movements = [
            replace(movement, end=max(movement.start, self.times[-1])) if movement.end is None else movement
            for movement in self._lines(run_format.PREDICATES, _movement)
        ]
        self.faults = self._lines(run_format.FAULTS, _fault) if (folder / run_format.FAULTS).exists() else []

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def checked_share(self) -> float:
        """The share of the joints that were checked, over all frames. With no log, the share of frames tracked."""
        is_checked = ~self.frames["unchecked"] & self.frames["tracking"][:, None]
        return float(is_checked.mean())

    def interpretation(self, index: int) -> Interpretation:
        """What the agent made of a frame at the time. `movements` and `faults` belong to the run, not to it."""
        record = self.frames[index]
        start = int(record["contours_offset"])
        return self._codec.decode(record, self._contours[start : start + int(record["contours_bytes"])].tobytes())

    def find_source(self) -> Path | None:
        """The recording: where it was, or where it is if it has moved along with the run or into it."""
        source, here = Path(self.header.source), self.folder.resolve()
        tails = [Path(*source.parts[-length:]) for length in range(1, len(source.parts))]
        for path in (source, *(folder / tail for folder in (here, *here.parents[:2]) for tail in tails)):
            if (path.is_file() and path.stat().st_size == self.header.source_bytes) or (
                self.header.source_bytes is None and path.is_dir() and path != here
            ):
                return path
        return None

    def _file(self, name: str) -> Path:
        if not (path := self.folder / name).is_file():
            raise ArmsightError(f"{path} is missing. Copy the whole run folder, or run `armsight watch` again.")
        return path

    def _map(self, name: str, dtype: np.dtype) -> Array:
        count = self._file(name).stat().st_size // dtype.itemsize
        return np.asarray(np.memmap(self.folder / name, dtype, "r", shape=count)) if count else np.zeros(0, dtype)

    def _lines(self, name: str, parse: Callable[[Any], Span]) -> list[Span]:
        spans, lines = [], self._file(name).read_bytes().splitlines()
        for number, line in enumerate(lines, 1):
            try:
                spans += [parse(json.loads(line))] if line.strip() else []
            except (ValueError, KeyError, TypeError, RecursionError) as error:
                if self.complete or number < len(lines):
                    raise ArmsightError(
                        f"{self.folder / name} is damaged in line {number}. Mend it, or run `armsight watch` again."
                    ) from error
        return spans


def _movement(line: dict[str, Any]) -> Movement:
    return Movement(str(line["predicate"]), float(line["start"]), _end(line), float(line["confidence"] or 0))


def _fault(line: dict[str, Any]) -> Fault:
    what = int(line["id"]), str(line["kind"]), str(line["nature"]), tuple(map(str, line["joints"]))
    size = math.nan if line["size"] is None else float(line["size"])
    when = float(line["start"]), float(line["raised"]), _end(line)
    return Fault(*what, *when, size, str(line["unit"]), str(line["message"]))


def _end(line: dict[str, Any]) -> float | None:
    return None if line["end"] is None else float(line["end"])
