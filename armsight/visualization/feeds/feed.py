"""What the viewer reads its frames from. A replayed run and a live agent have this one interface."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.guidance import Guidance
from armsight.values import UNKNOWN, Array, Fault, Interpretation, Movement
from armsight.visualization.palette import RGB, predicate_colours

TRAIL_S = 10.0
TRAIL_POINTS = 240
ROUNDING_S = 1e-6
"""Times that differ by less are the same instant."""
LINKS_LAST_S = 1.0
"""With several cameras, each one's links stand until its next frame, but no longer than this."""
PRINTED_S = 5e-4
"""Times are printed to the millisecond, so one that a user types may be this far from its frame's."""


class Alarm(NamedTuple):
    """Why the frame on show has no current posture: a word in capitals, and a sentence."""

    title: str
    detail: str


@dataclass(frozen=True, kw_only=True)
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
    """The colour of the predicate at each of those positions."""
    guidance: Guidance | None = None
    """What a guide on the server was doing then."""

    @property
    def alarms(self) -> list[Fault]:
        """The faults that should alarm an operator. A joint log that is merely late is none."""
        return [fault for fault in self.faults if fault.is_alarm]

    def trail_segments(self) -> tuple[Array, Array]:
        """Return the trail's segments, of shape (n, 2, 3), where the arm was tracked, and their colours."""
        segments = np.stack([self.trail[:-1], self.trail[1:]], axis=1)
        known = np.isfinite(segments).all(axis=(1, 2))
        return segments[known], self.trail_colours[1:][known]


class Feed(ABC):
    """A sequence of interpreted frames, with the movements and the faults over them.

    Attributes:
        name: What the window's title calls it.
        scene: The station, or None until a live agent has answered.
        frames: A `FrameCodec` record for each frame.
        times: Each frame's time, in seconds.
        movements: The movements in order of time. `starts` and `ends` hold their times, infinity for an open end.
        faults: The faults.
        taught: The station's predicates.
        colours: The colour of each predicate that was taught or occurs.
    """

    live = False
    stills = False
    """Whether the frames are separate photographs."""
    notice = ""
    """A warning about the whole feed, if there is one."""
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
    def interpretation(self, index: int) -> Interpretation:
        """Return a frame's interpretation as it was made at the time."""

    @abstractmethod
    def picture(self, index: int, camera: str = "") -> tuple[int, Array] | None:
        """Return the index and the RGB image of a camera's frame, without waiting. `frame_of` gives the index to ask.

        While that is being decoded, it is the frame that was asked for before. It is None if there is no image.
        """

    @abstractmethod
    def close(self) -> None:
        """Stop any threads and connections."""

    def poll(self) -> Alarm | None:
        """Take in what has arrived. Return an alarm if a live agent has no current posture."""
        return None

    def guidance(self, index: int) -> Guidance | None:
        """Return what a guide was doing at a frame's time, if there was one."""
        return None

    def frame_of(self, index: int, camera: str) -> int | None:
        """Find the latest moment up to this one at which a camera took a frame, if that was not long before."""
        if not (self.scene and camera):
            return index
        first = self.index_at(self.times[index] - LINKS_LAST_S)
        taken = np.flatnonzero(self.frames["cameras"][first : index + 1, list(self.scene.cameras).index(camera)])
        return first + int(taken[-1]) if len(taken) else None

    @property
    def duration(self) -> float:
        """The time of the last frame."""
        return float(self.times[-1]) if len(self.times) else 0.0

    def clock(self, time: float, decimals: int = 2) -> str:
        """Format a time like 1:02.50 or 1:01:02.50. A live feed's is the time of day."""
        minutes, seconds = divmod(round(time, decimals), 60)
        hours, minutes = divmod(int(minutes), 60)
        width = 3 + decimals if decimals else 2
        seconds_text = f"{seconds:0{width}.{decimals}f}"
        if self.live:
            return f"{hours % 24}:{minutes:02}:{seconds_text}"
        if hours:
            return f"{hours}:{minutes:02}:{seconds_text}"
        return f"{minutes}:{seconds_text}"

    def set_spans(self, movements: Sequence[Movement], faults: Sequence[Fault]) -> None:
        """Replace the movements and the faults."""
        self.movements = list(movements)
        self.faults = list(faults)
        self.starts = np.array([movement.start for movement in movements], float)
        self.ends = np.array([np.inf if movement.end is None else movement.end for movement in movements], float)
        self.taught = self.scene.predicates if self.scene else ()
        self.colours: dict[str, RGB] = predicate_colours([*self.taught, *(each.predicate for each in movements)])
        self.revision += 1

    def index_at(self, time: float) -> int:
        """Find the last frame at or before a time."""
        return max(0, int(np.searchsorted(self.times, time + PRINTED_S, "right")) - 1)

    def settled_interpretation(self, index: int) -> Interpretation:
        """Return a frame's interpretation with the predicate that was settled or corrected afterwards."""
        seen = self.interpretation(index)
        [predicate] = self._predicates(np.array([index]))
        if predicate == seen.predicate:
            return seen
        confidence = 0.0 if predicate == UNKNOWN else self.movements[self.movement_at(seen.time)].confidence
        return replace(seen, predicate=predicate, confidence=confidence)

    def moment(self, index: int) -> Moment:
        """Gather all that is drawn for a frame."""
        assert self.scene
        seen = self.settled_interpretation(index)
        for camera in self.scene.named_cameras.keys() - seen.cameras:
            earlier = self.frame_of(index, camera)
            links = () if earlier is None else self.interpretation(earlier).links
            seen = replace(seen, links=(*seen.links, *(link for link in links if link.camera == camera)))
        recent = self._trail_frames(index)
        return Moment(
            index=index,
            seen=seen,
            joints=self._last_seen_joints(index),
            faults=self.faults_at(seen.time),
            trail=self.scene.arm.tool_pose(self.frames["joints"][recent])[:, :3, 3],
            trail_colours=np.array([self.colours[predicate] for predicate in self._predicates(recent)], np.uint8),
            guidance=self.guidance(index),
        )

    def faults_at(self, time: float) -> tuple[Fault, ...]:
        """Return the faults that hold at a time."""
        return tuple(fault for fault in self.faults if fault.start <= time and (fault.end is None or time <= fault.end))

    def movement_at(self, times: Array | float) -> Array:
        """Find the index of the last movement that starts at or before each time, or -1."""
        return np.searchsorted(self.starts, np.add(times, ROUNDING_S), "right") - 1

    def _last_seen_joints(self, index: int) -> Array | None:
        tracking = self.frames["tracking"]
        if not tracking[index]:
            index -= int(tracking[index::-1].argmax())
        return self.frames["joints"][index].astype(float) if tracking[index] else None

    def _trail_frames(self, index: int) -> Array:
        """Choose the frames of the trail. They lie on a fixed grid, so that it does not shimmer as it moves."""
        if self.stills:
            return np.array([index])
        first = self.index_at(self.times[index] - TRAIL_S)
        stride = (index - first) // (TRAIL_POINTS - 2) + 1
        first_on_grid = math.ceil(first / stride) * stride
        return np.append(np.arange(first_on_grid, index, stride), index)

    def _predicates(self, indices: Array) -> list[str]:
        """Name each frame by the ended movement around it, or after the last such, by the guess made at the time."""
        settled_until = self.ends[np.isfinite(self.ends)].max(initial=-np.inf)
        times = self.times[indices]
        records = self.frames[indices]
        columns = (times, self.movement_at(times), records["tracking"], records["predicate"])
        predicates = []
        for time, movement, tracking, guess in zip(*(column.tolist() for column in columns), strict=True):
            if tracking and time > settled_until + ROUNDING_S and 0 <= guess < len(self.taught):
                predicates.append(self.taught[guess])
            elif tracking and movement >= 0 and time <= min(self.ends[movement], settled_until) + ROUNDING_S:
                predicates.append(self.movements[movement].predicate)
            else:
                predicates.append(UNKNOWN)
        return predicates
