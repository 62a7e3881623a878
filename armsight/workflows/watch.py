"""Watch one recording, and write its run."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path
from typing import Self, Unpack

from armsight.agent.agent import Agent
from armsight.agent.hindsight import Hindsight
from armsight.agent.run_format import VIDEO
from armsight.agent.run_reader import Run
from armsight.agent.run_writer import RunWriter
from armsight.agent.station import Station
from armsight.errors import ArmsightError, ChoiceError, option
from armsight.geometry.camera import Camera
from armsight.interrupts import deferred_signals
from armsight.parallel import without_library_threads
from armsight.recordings.episodes import Episode, find_episodes
from armsight.recordings.footage.base import Footage, Frame
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_log
from armsight.values import Array, Interpretation, PathLike, Progress, no_progress
from armsight.workflows.annotated_video import AnnotatedVideo, filled_moments
from armsight.workflows.arguments import FootageOptions, RecordingOptions, as_path, read_options

_DAMAGED = "The video is damaged here."
_FRAMES_A_WRITE = 30
"""Writing so many at once takes half the time. They are a tenth of a second's work, which is all that a kill loses."""


def watch(
    recording: PathLike,
    *,
    station: Station | PathLike,
    out: PathLike,
    check_joints: bool = False,
    stills: bool = False,
    video: bool = False,
    smooth: bool = False,
    forecast: float | None = None,
    replace: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[RecordingOptions],
) -> Run:
    """Find the arm's postures and movements in one recording, and check its encoders if a joint log is given.

    Args:
        recording: A video, a folder of pictures, a folder with a video for each camera, a ROS bag, or one episode of
            a LeRobot data set. All of the station's cameras that it has are watched, unless `image` names some.
        station: The station that was taught for this arm and these cameras, or its folder.
        out: The run folder to make.
        check_joints: Whether to check the recording's own joint log. A log that `joints` names is always checked.
        stills: Whether to take each picture alone, which gives postures but no movements.
        video: Whether to write annotated.mp4, with the arm's outline drawn on it.
        smooth: Whether to use later frames too: to track back into gaps, to smooth the postures, and to name
            the movements from those.
        forecast: How many seconds ahead each frame forecasts the posture, at most 1.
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
    if not isinstance(station, Station):
        station = Station.open(as_path(station))
    episode = _only_episode(as_path(recording), reading, station.camera_keys)
    opened = OpenedEpisode.of(episode, station, reading, check_joints)
    return write_run(
        opened,
        station,
        as_path(out),
        stills=stills,
        video=video,
        smooth=smooth,
        forecast=forecast,
        replace=replace,
        progress=progress,
    )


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

    path: Path
    footages: Mapping[str, Footage]
    """By the name of the station's camera."""
    log: JointLog | None
    options: ReadOptions
    images: Mapping[str, str | None] | None = None
    """With several cameras, the `image` that opens each."""

    @classmethod
    def of(cls, episode: Episode, station: Station, options: ReadOptions, check_joints: bool) -> Self:
        """Open an episode as the station's own recordings were read."""
        if episode.index is not None:
            options = changed(options, episodes=str(episode.index))
        names = station.camera_names
        footages = episode.footages(options, names, station.reading.image)
        images = None
        if any(names):
            images = episode.chosen_cameras(options, names)
            if len(images) == 1:
                options = changed(options, image=next(iter(images.values())))
                images = None
        else:
            options = episode.with_camera(options, station.reading.image)
        log = None
        if check_joints or episode.joints:
            log = load_log(episode, footages.values(), station.arm, options, strict=False, reading=station.reading)
        path = episode.path if images else next(iter(footages.values())).path
        return cls(path, footages, log, options, images)

    @property
    def footage(self) -> Footage:
        """The first camera's frames."""
        return next(iter(self.footages.values()))


def write_run(
    episode: OpenedEpisode,
    station: Station,
    out: Path,
    *,
    stills: bool,
    video: bool,
    smooth: bool = False,
    forecast: float | None = None,
    replace: bool,
    progress: Progress,
) -> Run:
    """Give each moment's frames to a new agent, and write what it reports. Ctrl-C takes effect between two."""
    if stills and smooth:
        raise ArmsightError(f"Stills have no motion to smooth. Leave out {option('smooth')}.")
    station = station.only(episode.footages)
    scene = station.scene
    footages = dict(zip(scene.cameras, (episode.footages[name] for name in station.camera_names), strict=True))
    for name, camera in scene.cameras.items():
        _check_suits_camera(footages[name], camera, stills)
    progress("Watching", 0.0)
    agent = station.agent(stills, cameras=station.camera_names, forecast=forecast)
    writer = RunWriter(
        out,
        scene,
        episode.path,
        replace=replace,
        with_encoders=episode.log is not None,
        stills=stills,
        options=episode.options,
        images=episode.images,
        forecast=forecast,
        smooth=smooth,
    )
    hindsight = Hindsight(agent, station) if smooth else None
    total = sum(footage.count or 0 for footage in footages.values())
    with deferred_signals() as signals, without_library_threads(), writer, ExitStack() as stack:
        frames = stack.enter_context(closing(filled_moments(footages)))
        film = stack.enter_context(AnnotatedVideo(writer.folder / VIDEO, scene, footages, smooth)) if video else None

        unwritten: list[Interpretation] = []

        @stack.callback
        def write() -> None:
            batch = unwritten.copy()
            unwritten.clear()
            writer.add_all(batch)

        def take(final: Iterable[Interpretation], images: Mapping[str, Array]) -> None:
            for seen in final:
                unwritten.append(seen)
                if film:
                    film.add(seen, images)
            if len(unwritten) >= (1 if stills else _FRAMES_A_WRITE):
                write()

        count = 0
        last_time = 0.0
        for time, images, is_damaged in frames:
            if signals:
                break
            seen = _interpret(agent, images, time, episode.log, last_time)
            last_time = time
            if is_damaged and seen.status == "lost":
                seen = changed(seen, reason=_DAMAGED)
            take(hindsight.add(seen, images) if hindsight else [seen], images)
            count += len(images)
            progress("Watching", min(count / total, 1.0) if total else 0.0)
        is_cut_off = bool(signals)
        rest, ending = hindsight.finish() if hindsight else ([], agent.finish())
        take(rest, {})
        write()
        (writer.cut_off if is_cut_off else writer.finish)(ending)
    return Run(out)


def _interpret(
    agent: Agent, images: Mapping[str, Array], time: float, log: JointLog | None, last_time: float
) -> Interpretation:
    if log is None:
        return agent.interpret(images, time)
    return agent.interpret(images, time, log.at(time), log_rows=log.rows_between(last_time, time))


def _only_episode(recording: Path, options: ReadOptions, cameras: tuple[str, ...] = ()) -> Episode:
    episodes = find_episodes([recording], options, cameras)
    if len(episodes) == 1:
        return episodes[0]
    problem = f"{recording} holds {len(episodes)} recordings"
    if all(episode.path == recording for episode in episodes):
        message = f"{problem}. Choose one with {option('episodes')}, or watch them all with `watch_many`."
        raise ChoiceError(message, "episodes", [str(episode.index) for episode in episodes])
    raise ArmsightError(f"{problem}. Name one, or watch them all with `watch_many`.")


def _check_suits_camera(footage: Footage, camera: Camera, stills: bool) -> None:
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
