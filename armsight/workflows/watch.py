"""Watch one recording, and write its run."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from dataclasses import replace as changed
from pathlib import Path

import numpy as np

from armsight.agent.run_format import VIDEO
from armsight.agent.run_writer import RunWriter
from armsight.agent.station import Station
from armsight.errors import ArmsightError, option
from armsight.interrupts import deferred_signals
from armsight.recordings.footage import Footage
from armsight.recordings.joint_log import JointLog
from armsight.recordings.options import DEFAULTS, ReadOptions
from armsight.recordings.video_writer import VideoWriter
from armsight.values import Ending, Fault, Interpretation, Movement, Progress, no_progress
from armsight.visualization.palette import predicate_colours
from armsight.visualization.render.overlay import draw_interpretation

DAMAGED = "The video is damaged here."


@dataclass
class Summary:
    frames: int = 0
    tracked: int = 0
    movements: list[Movement] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    """Each as it stood when it ended."""
    unchecked: dict[str, int] = field(default_factory=dict)
    """For each joint, the frames in which its encoder could not be checked."""

    @property
    def alarms(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.is_alarm]

    def __str__(self) -> str:
        lines = [f"{m.start:8.1f} s {m.end:8.1f} s  {m.predicate:<18} {m.confidence:4.0%}" for m in self.movements]
        lines += [f"Fault at {fault.start:.1f} s: {fault.message}" for fault in self.faults]
        if shares := [
            f"{joint} ({count / self.frames:.0%})" for joint, count in self.unchecked.items() if count > self.frames / 5
        ]:
            lines.append(f"Encoders that could not be checked, with the share of the frames: {', '.join(shares)}.")
        return "\n".join([*lines, f"Tracked {self.tracked} of {self.frames} frames."])

    def note(self, news: Interpretation | Ending) -> None:
        self.movements += [movement for movement in news.movements if movement.end is not None]
        self.faults = list({fault.id: fault for fault in (*self.faults, *news.faults)}.values())
        if isinstance(news, Interpretation):
            self.frames, self.tracked = self.frames + 1, self.tracked + (news.status == "tracking")
            self.unchecked |= {joint: self.unchecked.get(joint, 0) + 1 for joint in news.unchecked}


def watch(
    footage: Footage,
    station: Station,
    out: Path,
    *,
    log: JointLog | None = None,
    stills: bool = False,
    replace: bool = False,
    video: bool = False,
    options: ReadOptions = DEFAULTS,
    progress: Progress = no_progress,
) -> Summary:
    _check(footage, station, stills)
    agent, summary = station.agent(stills), Summary()
    black = np.zeros((footage.height, footage.width, 3), np.uint8)
    with deferred_signals() as signals, ExitStack() as stack:
        source, with_encoders = footage.path, log is not None
        run = RunWriter(
            out, station.scene, source, replace=replace, with_encoders=with_encoders, stills=stills, options=options
        )
        stack.enter_context(run)
        film = _film(stack, run.folder / VIDEO, footage, station) if video else None
        last_time = 0.0
        for time, picture in stack.enter_context(closing(footage.frames_and_gaps())):
            if signals:
                run.cut_off(agent.finish())
                return summary
            image = black if picture is None else picture  # To the agent, a gap is like a covered lens.
            if log is None:
                seen = agent.interpret(image, time)
            else:
                seen = agent.interpret(image, time, log.at(time), log_rows=log.rows_between(last_time, time))
            last_time = time
            if picture is None:
                seen = changed(seen, reason=DAMAGED)
            run.add(seen)
            summary.note(seen)
            if film:
                film(image, seen)
            progress("Watching", min(summary.frames / (footage.count or float("inf")), 1.0))
        run.finish(ending := agent.finish())
        summary.note(ending)
    return summary


def _check(footage: Footage, station: Station, stills: bool) -> None:
    camera = station.camera
    if (footage.width, footage.height) != (camera.width, camera.height):
        raise ArmsightError(
            f"{footage.path} is {footage.width}x{footage.height}, but the station was taught at "
            f"{camera.width}x{camera.height}. Use the camera and the size that it was taught with, or teach again."
        )
    if footage.is_stills and not stills:
        raise ArmsightError(
            f"{footage.path} holds pictures with no times. Pass {option('stills', True)} if each stands alone, "
            f"or {option('fps')} if they are the frames of a video."
        )


def _film(stack: ExitStack, path: Path, footage: Footage, station: Station) -> Callable[..., None]:
    fps = (footage.count - 1) / footage.duration if footage.count and footage.duration else 30.0
    writer = stack.enter_context(VideoWriter(path, footage.width, footage.height, fps, in_place=True))
    colours = predicate_colours(station.scene.predicates)
    return lambda image, seen: writer.write(draw_interpretation(image, seen, colours), seen.time)
