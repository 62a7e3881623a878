"""The one interface behind the window, for a replay and for a live agent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.values import UNKNOWN, Array, Fault, Interpretation, Movement
from armsight.visualization.palette import RGB, predicate_colours

TRAIL_S = 10.0
TRAIL_POINTS = 240


class Alarm(NamedTuple):
    """Why what is on show is not the present."""

    title: str
    detail: str


@dataclass(frozen=True)
class Moment:
    """All that is drawn for one frame."""

    index: int
    seen: Interpretation
    """With the predicate that was settled afterwards, where one was."""
    joints: Array | None
    """The posture; while the arm is lost, the last one that was seen."""
    faults: tuple[Fault, ...]
    trail: Array
    """The tool's recent positions, NaN where it was lost."""
    trail_colours: Array

    @property
    def alarms(self) -> list[Fault]:
        """A late joint log is worth telling, but is no cause for alarm."""
        return [fault for fault in self.faults if fault.is_alarm]


class Feed(ABC):
    """Frames as `FrameCodec` records, with the movements and the faults over them."""

    live = False
    stills = False
    notice = ""
    no_picture = ""
    """Why there is no camera image, if there is none."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.scene: StationInfo | None = None
        self.frames: Array = np.zeros(0)
        self.times: Array = np.zeros(0)
        self.revision = 0
        """Rises whenever the movements or the faults change."""
        self.set_spans((), ())

    @abstractmethod
    def interpretation(self, index: int) -> Interpretation: ...

    @abstractmethod
    def picture(self, index: int) -> tuple[int, Array] | None:
        """Without waiting: the picture of this frame, or meanwhile of the one asked for before, with its index."""

    @abstractmethod
    def close(self) -> None: ...

    def poll(self) -> Alarm | None:
        """Take in what has arrived."""
        return None

    @property
    def duration(self) -> float:
        return float(self.times[-1]) if len(self.times) else 0.0

    def clock(self, time: float, decimals: int = 2) -> str:
        """Like 1:02.50, or 1:01:02.50."""
        minutes, seconds = divmod(round(time, decimals), 60)
        hours, minutes = divmod(int(minutes), 60)
        whole = f"{hours % 24 if self.live else hours}:{minutes:02}" if hours or self.live else f"{minutes}"
        return f"{whole}:{seconds:0{2 + bool(decimals) + decimals}.{decimals}f}"

    def set_spans(self, movements: Sequence[Movement], faults: Sequence[Fault]) -> None:
        self.movements, self.faults = list(movements), list(faults)
        self.starts = np.array([movement.start for movement in movements])
        self.ends = np.array([np.inf if movement.end is None else movement.end for movement in movements])
        self.taught = self.scene.predicates if self.scene else ()
        self.colours: dict[str, RGB] = predicate_colours([*self.taught, *(each.predicate for each in movements)])
        self.revision += 1

    def index_at(self, time: float) -> int:
        """The last frame at or before this time, as times are printed: to half a millisecond."""
        return max(0, int(np.searchsorted(self.times, time + 5e-4, "right")) - 1)

    def interpret(self, index: int) -> Interpretation:
        """A frame's interpretation, with the last word on its predicate."""
        seen, [word] = self.interpretation(index), self._words(np.array([index]))
        if word == seen.predicate:
            return seen
        confidence = 0.0 if word == UNKNOWN else self.movements[self.movement_at(seen.time)].confidence
        return replace(seen, predicate=word, confidence=confidence)

    def moment(self, index: int) -> Moment:
        assert self.scene
        seen, first = self.interpret(index), self.index_at(self.times[index] - TRAIL_S)
        last_seen = index - self.frames["tracking"][index::-1].argmax() if seen.posture is None else index
        joints = self.frames["joints"][last_seen].astype(float) if self.frames["tracking"][last_seen] else None
        stride = (index - first) // (TRAIL_POINTS - 2) + 1
        recent = np.r_[np.arange(first + -first % stride, index, stride), index][-1 if self.stills else 0 :]
        trail = self.scene.arm.tool_pose(self.frames["joints"][recent])[:, :3, 3]
        colours = np.array([self.colours[word] for word in self._words(recent)], np.uint8)
        faults = (f for f in self.faults if f.start <= seen.time and (f.end is None or seen.time <= f.end))
        return Moment(index, seen, joints, tuple(faults), trail, colours)

    def movement_at(self, times: Array | float) -> Array:
        return np.searchsorted(self.starts, np.add(times, 1e-6), "right") - 1

    def _words(self, indices: Array) -> list[str]:
        """The word of the movement that has ended around each frame; past those, the guess made at the time."""
        ended = self.ends[np.isfinite(self.ends)].max(initial=-np.inf)
        times, records, words = self.times[indices], self.frames[indices], []
        columns = times, self.movement_at(times), records["tracking"], records["predicate"]
        for time, movement, tracking, guess in zip(*(column.tolist() for column in columns), strict=True):
            if tracking and time > ended + 1e-6 and 0 <= guess < len(self.taught):
                words.append(self.taught[guess])
            elif tracking and movement >= 0 and time <= min(self.ends[movement], ended) + 1e-6:
                words.append(self.movements[movement].predicate)
            else:
                words.append(UNKNOWN)
        return words
