"""A recording: footage with the joint log, the labels and the camera that belong to it, all on one clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.recordings import kinds
from armsight.recordings.camera_file import fit_to_pictures, read_camera
from armsight.recordings.correction import Convention
from armsight.recordings.episodes import Episode, find_episodes
from armsight.recordings.footage import Footage
from armsight.recordings.joint_log import JointLog, read_joint_log
from armsight.recordings.labels import read_labels
from armsight.recordings.options import DEFAULTS, ReadOptions
from armsight.recordings.pictures import PictureFolder
from armsight.recordings.synchronise import synchronise
from armsight.values import Movement

__all__ = ["ReadOptions", "Recording", "load_log", "load_recordings"]

_SLOWEST_VIDEO_STEP_S = 0.5
_LABELS_BEYOND_END_S = 1.0


@dataclass(frozen=True)
class Recording:
    name: str
    footage: Footage
    log: JointLog
    """Always has times, so `log.at(frame.time)` gives each frame's joints."""
    labels: tuple[Movement, ...] | None = None
    camera: Camera | None = None
    """From `--camera`, or else from a bag's CameraInfo. It has the footage's size."""
    conventions: tuple[Convention, ...] = ()
    """The ways in which the log may be meant, the likeliest first. Without any, it is in the URDF's units."""


def load_recordings(paths: Sequence[Path], arm: Arm, options: ReadOptions = DEFAULTS) -> list[Recording]:
    """Open recordings of one camera, to teach or calibrate from."""
    recordings = [_load(episode, arm, options) for episode in find_episodes(paths, options)]
    first = recordings[0].footage
    for other in (recording.footage for recording in recordings):
        if (other.width, other.height) != (first.width, first.height):
            raise ArmsightError(
                f"{other.path} is {other.width}x{other.height}, but {first.path} is {first.width}x{first.height}. "
                "Give recordings of one camera at one size."
            )
    return recordings


def load_log(
    episode: Episode, footage: Footage, arm: Arm, options: ReadOptions = DEFAULTS, *, strict: bool = True
) -> JointLog:
    """An episode's joint log on its footage's clock. `strict` is that of `read_joint_log`."""
    log = _read_log(episode, footage, arm, options, strict)
    return synchronise(log, episode.log_path(), footage, arm, options.time_offset)


def _read_log(episode: Episode, footage: Footage, arm: Arm, options: ReadOptions, strict: bool) -> JointLog:
    return read_joint_log(
        episode.log_path(),
        arm,
        options.mapping,
        strict=strict,
        topic=options.joint_topic,
        episode=episode.index,
        duration=None if footage.is_stills else footage.duration,
    )


def _load(episode: Episode, arm: Arm, options: ReadOptions) -> Recording:
    footage = episode.footage(options)
    log = _read_log(episode, footage, arm, options, strict=True)
    has_frame_times = log.times is not None and len(log.times) == footage.count and 0 < log.step < _SLOWEST_VIDEO_STEP_S
    if isinstance(footage, PictureFolder) and footage.is_stills and has_frame_times:
        times = np.asarray(log.times)
        footage.set_times(times - times[0])
        log = JointLog(footage.times(), log.joints)
    log = synchronise(log, episode.log_path(), footage, arm, options.time_offset)
    return Recording(episode.name, footage, log, _labels(episode, footage), _camera(footage, options))


def _labels(episode: Episode, footage: Footage) -> tuple[Movement, ...] | None:
    path = episode.labels or episode.beside(".labels.csv")
    if episode.labels is None and not path.exists():
        return None
    if footage.is_stills:
        raise ArmsightError(f"{path} labels spans of time, but {footage.path} has no clock. Pass --fps, or remove it.")
    labels = read_labels(path)
    if footage.duration is not None and labels[-1].start > footage.duration + _LABELS_BEYOND_END_S:
        raise ArmsightError(
            f"{path} has a movement from {labels[-1].start:.1f} s, but {footage.path} ends at "
            f"{footage.duration:.1f} s. Give seconds from the first frame of this recording."
        )
    return labels


def _camera(footage: Footage, options: ReadOptions) -> Camera | None:
    size = footage.width, footage.height
    if options.camera is not None:
        camera = read_camera(options.camera, options.camera_name, options.lens, size=size)
        return fit_to_pictures(camera, *size, options.camera, options.scale_camera)
    if kinds.is_bag(footage.path):
        from armsight.recordings.bag_footage import BagFootage

        if isinstance(footage, BagFootage) and (own := footage.camera(options.lens)):
            return fit_to_pictures(own, *size, f"The CameraInfo in {footage.path}", options.scale_camera)
    return None
