"""A recording: footage with the joint log, the labels and the camera that belong to it, all on one clock."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.recordings.camera_choice import COMPARED_EPISODES, choose_camera
from armsight.recordings.camera_file import fit_to_pictures, read_camera
from armsight.recordings.episodes import Episode, find_episodes
from armsight.recordings.footage.base import Footage
from armsight.recordings.footage.pictures import PictureFolder
from armsight.recordings.joint_log import read_joint_log, read_raw
from armsight.recordings.joint_log.column_names import listed
from armsight.recordings.joint_log.correction import Convention, Correction
from armsight.recordings.joint_log.first_reading import read_first
from armsight.recordings.joint_log.held_rows import without_holds
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping import Mapping, read_mapping
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.recordings.joint_log.sources import at_rest
from armsight.recordings.labels import read_labels
from armsight.recordings.options import DEFAULTS, ReadOptions
from armsight.recordings.synchronise import synchronise
from armsight.values import Movement

_SLOWEST_VIDEO_STEP_S = 0.5
"""Pictures whose rows are further apart than this are photographs."""
_LABELS_BEYOND_END_S = 1.0
"""A movement that starts later than this after the video's end shows labels of another clock."""


@dataclass(frozen=True)
class Recording:
    """Footage and its joint log on one clock, with any labels and calibration that came with them."""

    name: str
    footage: Footage
    log: JointLog
    """Always has times, so `log.at(frame.time)` gives each frame's joints."""
    _: KW_ONLY
    labels: tuple[Movement, ...] | None = None
    camera: Camera | None = None
    """From the camera file, or else from a bag's CameraInfo. It has the footage's size."""
    conventions: tuple[Convention, ...] = ()
    """The ways in which the log may be meant, the likeliest first. Without any, it is in the URDF's units."""
    unlogged: tuple[int, ...] = ()
    """The joints that the log lacks. `log` has each at a constant, which is only a guess."""
    reading: LogReading | None = None
    """How the file's columns became `log`. `corrected_reading` adds the correction to it."""


def load_recordings(
    paths: Sequence[Path], arm: Arm, options: ReadOptions = DEFAULTS, taught: LogReading | None = None
) -> list[Recording]:
    """Open recordings of one camera, to teach or calibrate from.

    Their logs are all read in the likeliest convention. `taught` is a station's reading, which is applied first.
    A data set's episode that cannot be opened is left out, and the reading's sentences name it.
    """
    mapping = read_mapping(options.mapping, options.arm)
    episodes = find_episodes(paths, options)
    cameras = _usable_cameras(episodes, options, taught)
    image = next(iter(cameras), None)
    opened, notes = _open_all(episodes, options, cameras, mapping, taught)
    episodes = list(opened)
    footages = [footage for footage, _ in opened.values()]
    raws = [raw for _, raw in opened.values()]
    first = read_first(raws, arm, mapping, [_duration(footage) for footage in footages], taught)
    if len(cameras) > 1:
        image, sentence = _best_camera(cameras, episodes, first.logs, arm, options)
        notes.append(sentence)
        footages = [episode.footage(episode.with_camera(options, image)) for episode in episodes]
    reading = replace(first.reading, image=image, sentences=(*notes, *first.reading.sentences))
    _check_sizes(footages)
    return [
        Recording(
            name=episode.name,
            footage=footage,
            log=_on_footage(log, episode, footage, arm, options),
            labels=_labels(episode, footage),
            camera=load_camera(footage, options),
            conventions=first.conventions,
            unlogged=first.unlogged,
            reading=reading,
        )
        for episode, footage, log in zip(episodes, footages, first.logs, strict=True)
    ]


def corrected_reading(
    arm: Arm, recordings: Sequence[Recording], correction: Correction, convention: Convention | None = None
) -> LogReading:
    """Make a station's reading from the recordings' own, and the `correction` that calibration found for their logs.

    `convention` is the one that calibration started from, by default the likeliest.
    """
    first = recordings[0]
    loaded = np.concatenate([recording.log.joints for recording in recordings])
    reading = first.reading or LogReading.plain(arm)
    return reading.corrected(arm, loaded, correction, convention or next(iter(first.conventions), None))


def load_log(
    episode: Episode,
    footage: Footage,
    arm: Arm,
    options: ReadOptions = DEFAULTS,
    *,
    strict: bool = True,
    reading: LogReading | None = None,
) -> JointLog:
    """Read an episode's joint log onto its footage's clock. `strict` and `reading` are those of `read_joint_log`."""
    log = read_joint_log(
        episode.log_path(),
        arm,
        read_mapping(options.mapping, options.arm),
        strict=strict,
        topic=options.joint_topic,
        episode=episode.index,
        duration=_duration(footage),
        reading=reading,
    )
    lacking = np.isnan(log.joints).all(axis=0)
    log = replace(log, joints=at_rest(log.joints, arm))
    log = _synchronised(log, episode, footage, arm, options)
    return replace(log, joints=np.where(lacking, np.nan, log.joints)) if lacking.any() else log


def _usable_cameras(episodes: Sequence[Episode], options: ReadOptions, taught: LogReading | None) -> list[str]:
    """The data sets' camera that the user or the station names, or else those that have files for most episodes."""
    counts = Counter(camera for episode in episodes for camera in episode.cameras())
    if options.image is not None:
        return [camera for camera in counts if options.image == camera or camera.endswith(f".{options.image}")][:1]
    if taught is not None and taught.image is not None and taught.image in counts:
        return [taught.image]
    return [camera for camera, count in counts.items() if 2 * count > max(counts.values())]


def _open_all(
    episodes: Sequence[Episode],
    options: ReadOptions,
    cameras: Sequence[str],
    mapping: Mapping,
    taught: LogReading | None,
) -> tuple[dict[Episode, tuple[Footage, RawLog]], list[str]]:
    """Open each episode's log, and its footage of each camera. Give the first camera's, and name what was left out."""
    opened = {}
    failures = {}
    for episode in episodes:
        try:
            choices = [episode.with_camera(options, camera) for camera in cameras] or [options]
            footages = [episode.footage(choice) for choice in choices]
            raw = read_raw(episode.log_path(), mapping, options.joint_topic, episode.index, taught)
        except ArmsightError as error:
            if episode.index is None:
                raise
            failures[episode.name] = error
        else:
            opened[episode] = footages[0], raw
    if not failures:
        return opened, []
    name, cause = next(iter(failures.items()))
    if not opened:
        raise cause
    others = f", and {len(failures) - 1} more: {listed(list(failures)[1:])}" if len(failures) > 1 else ""
    return opened, [f"Left out {name}{others}. {cause}"]


def _best_camera(
    cameras: Sequence[str], episodes: Sequence[Episode], logs: Sequence[JointLog], arm: Arm, options: ReadOptions
) -> tuple[str, str]:
    """Compare the cameras on the episodes in which the arm goes furthest."""
    travels = [np.nanstd(log.joints[:, list(arm.chain_joints)], axis=0).sum() for log in logs]
    compared = np.argsort(travels)[::-1][:COMPARED_EPISODES]
    footages: dict[str, Sequence[Footage]] = {
        camera: [episodes[i].footage(episodes[i].with_camera(options, camera)) for i in compared] for camera in cameras
    }
    return choose_camera(footages, [logs[index] for index in compared], arm)


def _duration(footage: Footage) -> float | None:
    return None if footage.is_stills else footage.duration


def _check_sizes(footages: Sequence[Footage]) -> None:
    first = footages[0]
    for other in footages:
        if (other.width, other.height) != (first.width, first.height):
            raise ArmsightError(
                f"{other.path} is {other.width}x{other.height}, but {first.path} is {first.width}x{first.height}. "
                "Give recordings of one camera at one size."
            )


def _on_footage(log: JointLog, episode: Episode, footage: Footage, arm: Arm, options: ReadOptions) -> JointLog:
    """Synchronise a log to teach from. Pictures that have a timed row each take their times from it."""
    has_frame_times = log.times is not None and len(log.times) == footage.count and 0 < log.step < _SLOWEST_VIDEO_STEP_S
    if isinstance(footage, PictureFolder) and footage.is_stills and has_frame_times:
        times = np.asarray(log.times)
        footage.set_times(times - times[0])
        log = JointLog(footage.times(), log.joints)
    return _synchronised(log, episode, footage, arm, options)


def _synchronised(log: JointLog, episode: Episode, footage: Footage, arm: Arm, options: ReadOptions) -> JointLog:
    log = synchronise(log, episode.log_path(), footage, arm, options.time_offset)
    return log if footage.is_stills else without_holds(log, arm)


def _labels(episode: Episode, footage: Footage) -> tuple[Movement, ...] | None:
    path = episode.labels or episode.beside(".labels.csv")
    if episode.labels is None and not path.exists():
        return None
    if footage.is_stills:
        raise ArmsightError(
            f"{path} labels spans of time, but {footage.path} has no clock. Pass {option('fps')}, or remove it."
        )
    labels = read_labels(path)
    if footage.duration is not None and labels[-1].start > footage.duration + _LABELS_BEYOND_END_S:
        raise ArmsightError(
            f"{path} has a movement from {labels[-1].start:.1f} s, but {footage.path} ends at "
            f"{footage.duration:.1f} s. Give seconds from the first frame of this recording."
        )
    return labels


def load_camera(footage: Footage, options: ReadOptions) -> Camera | None:
    """Read the camera file that `options` name, or else a bag's CameraInfo, for pictures of the footage's size."""
    size = footage.width, footage.height
    if options.camera is not None:
        camera = read_camera(options.camera, options.camera_name, options.lens, size=size)
        return fit_to_pictures(camera, *size, options.camera, options.scale_camera)
    own = footage.camera(options.lens)
    if own is None:
        return None
    return fit_to_pictures(own, *size, f"The CameraInfo in {footage.path}", options.scale_camera)
