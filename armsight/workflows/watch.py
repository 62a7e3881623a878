"""Watch one recording, and write its run."""

from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path
from typing import Self, Unpack

import numpy as np

from armsight.agent.run_format import VIDEO
from armsight.agent.run_reader import Run
from armsight.agent.run_writer import RunWriter
from armsight.agent.station import Station
from armsight.errors import ArmsightError, ChoiceError, option
from armsight.interrupts import deferred_signals
from armsight.recordings.episodes import Episode, find_episodes
from armsight.recordings.footage.base import Footage, Frame
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_log
from armsight.values import PathLike, Progress, no_progress
from armsight.visualization.palette import predicate_colours
from armsight.visualization.render.overlay import draw_interpretation
from armsight.workflows.arguments import FootageOptions, RecordingOptions, as_path, read_options

_DAMAGED = "The video is damaged here."
_USUAL_FPS = 30.0
"""For the annotated video of a recording that does not tell its rate."""


def watch(
    recording: PathLike,
    *,
    station: Station | PathLike,
    out: PathLike,
    check_joints: bool = False,
    stills: bool = False,
    video: bool = False,
    replace: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[RecordingOptions],
) -> Run:
    """Find the arm's postures and movements in one recording, and check its encoders if a joint log is given.

    Args:
        recording: A video, a folder of pictures, a ROS bag, or one episode of a LeRobot data set.
        station: The station that was taught for this arm and camera, or its folder.
        out: The run folder to make.
        check_joints: Whether to check the recording's own joint log. A log that `joints` names is always checked.
        stills: Whether to take each picture alone, which gives postures but no movements.
        video: Whether to write annotated.mp4, with the arm's outline drawn on it.
        replace: Whether a run at `out` may be replaced. It stays until the new one is complete.
        progress: Is told each stage's name, and the share of it that is done.
        **options: How the recording and its log are read: see `RecordingOptions`.

    Returns:
        The run. A fault or a lost arm raises no error: see `Run.verdict`.

    Raises:
        OutputExistsError: `out` holds another run.
        ChoiceError: The recording has several episodes, cameras or joint topics, and none was chosen.
        ArmsightError: A file cannot be read, or the recording does not suit the station.
    """
    reading = read_options(options, RecordingOptions)
    episode = _only_episode(as_path(recording), reading)
    if not isinstance(station, Station):
        station = Station.open(as_path(station))
    opened = OpenedEpisode.of(episode, station, reading, check_joints)
    return write_run(opened, station, as_path(out), stills=stills, video=video, replace=replace, progress=progress)


def read_frames(recording: PathLike, **options: Unpack[FootageOptions]) -> Generator[Frame, None, None]:
    """Read a recording's frames in order, to give them to an `Agent`.

    Args:
        recording: A video, a folder of pictures, a ROS bag, or one episode of a LeRobot data set.
        **options: Which frames are read: see `FootageOptions`.

    Returns:
        An iterator of pairs `(time, image)`. The time is in seconds from the first frame. The image is RGB, uint8,
        and shaped (height, width, 3).

    Raises:
        ChoiceError: The recording has several episodes or cameras, and none was chosen.
        ArmsightError: The recording cannot be read.
    """
    reading = read_options(options, FootageOptions)
    return _only_episode(as_path(recording), reading).footage(reading).frames()


@dataclass(frozen=True)
class OpenedEpisode:
    """What a run is made from: the frames, the log to check if any, and the options that find those frames again."""

    footage: Footage
    log: JointLog | None
    options: ReadOptions

    @classmethod
    def of(cls, episode: Episode, station: Station, options: ReadOptions, check_joints: bool) -> Self:
        """Open an episode as the station's own recordings were read."""
        options = episode.with_camera(options, station.reading.image)
        if episode.index is not None:
            options = changed(options, episodes=str(episode.index))
        footage = episode.footage(options)
        log = None
        if check_joints or episode.joints:
            log = load_log(episode, footage, station.arm, options, strict=False, reading=station.reading)
        return cls(footage, log, options)


def write_run(
    episode: OpenedEpisode, station: Station, out: Path, *, stills: bool, video: bool, replace: bool, progress: Progress
) -> Run:
    """Give each frame to a new agent, and write what it reports. Ctrl-C takes effect between two frames."""
    footage = episode.footage
    log = episode.log
    _check_suits_station(footage, station, stills)
    agent = station.agent(stills)
    writer = RunWriter(
        out,
        station.scene,
        footage.path,
        replace=replace,
        with_encoders=log is not None,
        stills=stills,
        options=episode.options,
    )
    black = np.zeros((footage.height, footage.width, 3), np.uint8)
    colours = predicate_colours(station.scene.predicates)
    with deferred_signals() as signals, writer, ExitStack() as stack:
        annotated = stack.enter_context(_video_writer(writer.folder / VIDEO, footage)) if video else None
        frames = stack.enter_context(closing(footage.frames_and_gaps()))
        last_time = 0.0
        for count, (time, picture) in enumerate(frames, 1):
            if signals:
                writer.cut_off(agent.finish())
                break
            image = black if picture is None else picture  # To the agent, a gap is like a covered lens.
            if log is None:
                seen = agent.interpret(image, time)
            else:
                seen = agent.interpret(image, time, log.at(time), log_rows=log.rows_between(last_time, time))
            last_time = time
            if picture is None:
                seen = changed(seen, reason=_DAMAGED)
            writer.add(seen)
            if annotated is not None:
                annotated.write(draw_interpretation(image, seen, colours), time)
            progress("Watching", min(count / footage.count, 1.0) if footage.count else 0.0)
        else:
            writer.finish(agent.finish())
    return Run(out)


def _only_episode(recording: Path, options: ReadOptions) -> Episode:
    episodes = find_episodes([recording], options)
    if len(episodes) == 1:
        return episodes[0]
    problem = f"{recording} holds {len(episodes)} recordings"
    if all(episode.path == recording for episode in episodes):
        message = f"{problem}. Choose one with {option('episodes')}, or watch them all with `watch_many`."
        raise ChoiceError(message, "episodes", [str(episode.index) for episode in episodes])
    raise ArmsightError(f"{problem}. Name one, or watch them all with `watch_many`.")


def _check_suits_station(footage: Footage, station: Station, stills: bool) -> None:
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


def _video_writer(path: Path, footage: Footage) -> VideoWriter:
    fps = (footage.count - 1) / footage.duration if footage.count and footage.duration else _USUAL_FPS
    return VideoWriter(path, footage.width, footage.height, fps, in_place=True)
