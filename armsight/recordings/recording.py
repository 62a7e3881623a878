"""A recording: footage with the joint log, the labels and the camera that belong to it, all on one clock."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.recordings.camera_choice import COMPARED_EPISODES, choose_cameras
from armsight.recordings.camera_file import fit_to_pictures, read_camera
from armsight.recordings.camera_matching import for_each_camera
from armsight.recordings.camera_names import camera_name, find_camera, listed_cameras
from armsight.recordings.episodes import Episode, find_episodes, on_one_clock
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
    paths: Sequence[Path] | Sequence[Episode],
    arm: Arm,
    options: ReadOptions = DEFAULTS,
    taught: LogReading | None = None,
) -> list[Recording]:
    """Open recordings of one camera: the one that is named, or else the best. See `load_cameras`."""
    return next(iter(load_cameras(paths, arm, options, taught, only_best=True).values()))


def load_cameras(
    paths: Sequence[Path] | Sequence[Episode],
    arm: Arm,
    options: ReadOptions = DEFAULTS,
    taught: LogReading | None = None,
    *,
    only_best: bool = False,
    names: Sequence[str] = (),
) -> dict[str, list[Recording]]:
    """Open recordings to teach or calibrate from. Give each camera's, by its name.

    The cameras are those that `options` name, or else the fixed ones, of which the first shows the most of the arm's
    motion. The cameras of one episode share its clock, its log and its name. Single videos have the camera "".
    Given a station's `names`, the cameras are those that `Episode.footages` would open.

    The logs are all read in the likeliest convention. `taught` is a station's reading, which is applied first.
    A data set's episode that cannot be opened is left out, and the reading's sentences name it.
    """
    mapping = read_mapping(options.mapping, options.arm)
    only_best = only_best or list(names) == [""]
    known = list(filter(None, names))
    usual = taught.image if taught and only_best else None
    episodes = [path for path in paths if isinstance(path, Episode)]
    episodes = episodes or find_episodes(
        [path for path in paths if not isinstance(path, Episode)], options, [*known, usual]
    )
    keys: dict[str, str | None] = dict.fromkeys(known) or _camera_keys(episodes, options, usual)
    opened, notes = _open_all(episodes, options, keys, mapping, taught)
    if any(keys) and not (known or options.image or usual):
        rare = dict.fromkeys(name for episode in opened for name in episode.cameras() if name not in keys)
        notes += [f"Camera {name} is left out, since at most half of the episodes have it." for name in rare]
    raws = [raw for _, raw in opened.values()]
    durations = [_duration(next(iter(footages.values()))) for footages, _ in opened.values()]
    first = read_first(raws, arm, mapping, durations, taught)
    views = [footages for footages, _ in opened.values()]
    names = [name for name in keys if any(name in footages for footages in views)]
    own_options = for_each_camera(options, names)
    if own_options is None:
        remedy = f"To use several cameras, give each its own, with its name, in {option('camera')}."
        if options.image is not None:
            raise ArmsightError(f"{options.camera} does not say which camera it describes. {remedy}")
        notes.append(f"{options.camera} describes one camera. {remedy}")
        own_options = dict.fromkeys(names, options)
        only_best = True
    if len(names) > 1 and options.image is None and not known:
        names, sentences = choose_cameras(_compared(names, views, first.logs, arm), arm, only_best)
        notes += sentences
    names = names[:1] if only_best else names
    sentences = [*notes, *first.reading.sentences]
    cameras: dict[str, list[Recording]] = {name: [] for name in names}
    for episode, footages, log in zip(opened, views, first.logs, strict=True):
        footages = on_one_clock({name: footages[name] for name in names if name in footages})
        if not footages:
            continue
        log = _on_footage(log, episode, list(footages.values()), arm, options)
        labels = _labels(episode, max(footages.values(), key=lambda footage: footage.duration or 0))
        for name, footage in footages.items():
            recording = Recording(
                name=episode.name,
                footage=footage,
                log=log,
                labels=labels,
                camera=load_camera(footage, own_options[name]),
                conventions=first.conventions,
                unlogged=first.unlogged,
                reading=replace(first.reading, image=keys[name], sentences=tuple(sentences)),
            )
            cameras[name].append(recording)
    for recordings in cameras.values():
        _check_sizes([recording.footage for recording in recordings])
    return cameras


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
    footage: Footage | Iterable[Footage],
    arm: Arm,
    options: ReadOptions = DEFAULTS,
    *,
    strict: bool = True,
    reading: LogReading | None = None,
) -> JointLog:
    """Read an episode's joint log onto the clock of its footage, or of all its `footages`.

    `strict` and `reading` are those of `read_joint_log`.
    """
    footages = [footage] if isinstance(footage, Footage) else list(footage)
    log = read_joint_log(
        episode.log_path(),
        arm,
        read_mapping(options.mapping, options.arm),
        strict=strict,
        topic=options.joint_topic,
        episode=episode.index,
        duration=_duration(footages[0]),
        reading=reading,
    )
    lacking = np.isnan(log.joints).all(axis=0)
    log = replace(log, joints=at_rest(log.joints, arm))
    log = _synchronised(log, episode, _nearest_in_length(footages, log), arm, options)
    return replace(log, joints=np.where(lacking, np.nan, log.joints)) if lacking.any() else log


def _camera_keys(episodes: Sequence[Episode], options: ReadOptions, usual: str | None) -> dict[str, str | None]:
    """Give the key of each camera that the user or the station names, or else that most episodes have, by its name."""
    wanted = listed_cameras(options.image)
    present = [episode.cameras() for episode in episodes]
    counts = Counter(name for cameras in present for name in cameras)
    keys = {name: key for cameras in reversed(present) for name, key in cameras.items()}
    if not wanted and usual is not None and find_camera(usual, list(keys.values())):
        wanted = [usual]
    if wanted:
        found = [find_camera(name, list(keys.values())) or name for name in wanted]
        return {camera_name(key): key for key in found}
    if all(len(cameras) < 2 and episode.index is None for episode, cameras in zip(episodes, present, strict=True)):
        return {"": None}
    return {name: keys[name] for name, count in counts.items() if 2 * count > max(counts.values())} or {"": None}


def _open_all(
    episodes: Sequence[Episode],
    options: ReadOptions,
    keys: dict[str, str | None],
    mapping: Mapping,
    taught: LogReading | None,
) -> tuple[dict[Episode, tuple[dict[str, Footage], RawLog]], list[str]]:
    """Open each episode's log, and its footage of each camera that it has. Name the episodes that were left out."""
    opened = {}
    failures = {}
    for episode in episodes:
        try:
            cameras = episode.chosen_cameras(options, list(keys)) if len(keys) > 1 else keys
            footages = {name: episode.footage(replace(options, image=key)) for name, key in cameras.items()}
            raw = read_raw(episode.log_path(), mapping, options.joint_topic, episode.index, taught)
        except ArmsightError as error:
            if episode.index is None:
                raise
            failures[episode.name] = error
        else:
            opened[episode] = footages, raw
    if not failures:
        return opened, []
    name, cause = next(iter(failures.items()))
    if not opened:
        raise cause
    others = f", and {len(failures) - 1} more: {listed(list(failures)[1:])}" if len(failures) > 1 else ""
    return opened, [f"Left out {name}{others}. {cause}"]


def _compared(
    names: Sequence[str], views: Sequence[dict[str, Footage]], logs: Sequence[JointLog], arm: Arm
) -> dict[str, list[tuple[Footage, JointLog]]]:
    """Give each camera the episodes in which the arm goes furthest, to be compared on."""
    travels = [np.nanstd(log.joints[:, list(arm.chain_joints)], axis=0).sum() for log in logs]
    order = np.argsort(travels)[::-1]
    return {name: [(views[i][name], logs[i]) for i in order if name in views[i]][:COMPARED_EPISODES] for name in names}


def _nearest_in_length(footages: Sequence[Footage], log: JointLog) -> Footage:
    """Choose the footage that a log is synchronised with. Another may have more frames, or may have stopped early."""
    if log.times is None:
        return min(footages, key=lambda footage: abs((footage.count or 0) - len(log.joints)))
    logged_s = np.ptp(log.times)
    return min(footages, key=lambda footage: abs((footage.duration or 0) - logged_s))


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


def _on_footage(
    log: JointLog, episode: Episode, footages: Sequence[Footage], arm: Arm, options: ReadOptions
) -> JointLog:
    """Synchronise a log to teach from. Pictures that have a timed row each take their times from it."""
    for footage in footages:
        if isinstance(footage, PictureFolder) and footage.is_stills and _has_frame_times(log, footage):
            times = np.asarray(log.times)
            footage.set_times(times - times[0])
            log = JointLog(footage.times(), log.joints)
    return _synchronised(log, episode, _nearest_in_length(footages, log), arm, options)


def _has_frame_times(log: JointLog, footage: Footage) -> bool:
    return log.times is not None and len(log.times) == footage.count and 0 < log.step < _SLOWEST_VIDEO_STEP_S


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
    if options.camera_files:
        path = options.camera_files[0]
        camera = read_camera(path, options.camera_name, options.lens, size=size)
        return fit_to_pictures(camera, *size, path, options.scale_camera)
    own = footage.camera(options.lens)
    if own is None:
        return None
    return fit_to_pictures(own, *size, f"The CameraInfo in {footage.path}", options.scale_camera)
