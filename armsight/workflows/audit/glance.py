"""Take a first look at an episode: whether it opens, what it is made of, and the scene behind the arm."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from armsight.agent.audit_format import AuditFinding
from armsight.errors import ArmsightError
from armsight.recordings.episodes import Episode
from armsight.recordings.footage.base import Footage
from armsight.recordings.footage.video_file import VideoFile
from armsight.recordings.joint_log import read_raw
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping import read_mapping
from armsight.values import Progress
from armsight.workflows.audit.backdrops import Backdrop
from armsight.workflows.audit.checks.wording import say_camera
from armsight.workflows.audit.setting import AuditSetting

_LONGEST_SURPLUS_S = 0.25
"""A data set has a frame for each row. An encoder may lose one or two at the end."""


@dataclass(frozen=True, kw_only=True)
class Glance:
    """The first look at one episode."""

    seconds: float = 0.0
    digest: str = ""
    """Of its log and some of its frames. It tells whether the episode has changed since an earlier audit."""
    backdrops: dict[str, Backdrop] = field(default_factory=dict)
    """Empty if it cannot be read."""
    findings: tuple[AuditFinding, ...] = ()


def glance_at(setting: AuditSetting, taught: LogReading | None, episode: Episode, progress: Progress) -> Glance:
    """Read an episode's log, and five frames of each camera."""
    options = setting.options
    digest = hashlib.sha256(setting.digest.encode())
    backdrops = {}
    try:
        footages = episode.footages(options)
        for name, footage in footages.items():
            backdrop = Backdrop.of(footage)
            digest.update(repr((name, footage.count, footage.duration, _file_bytes(footage))).encode())
            digest.update(backdrop.picture.tobytes())
            if name not in setting.riding and (name in setting.cameras or len(footages) == 1):
                backdrops[name if len(setting.cameras) > 1 else setting.cameras[0]] = backdrop
    except ArmsightError as error:
        return Glance(findings=(unreadable("video", str(error)),))
    lengths = {name: float(footage.duration or footage.times()[-1]) for name, footage in footages.items()}
    try:
        mapping = read_mapping(options.mapping, options.arm)
        raw = read_raw(episode.log_path(), mapping, options.joint_topic, episode.index, taught)
    except ArmsightError as error:
        return Glance(seconds=max(lengths.values()), findings=(unreadable("log", str(error)),))
    for values in (raw.stamps, *raw.columns.values()):
        digest.update(repr(np.asarray(values).tolist()).encode())

    findings = [_missing(name) for name in setting.cameras if name not in footages and len(setting.cameras) > 1]
    if episode.index is not None and episode.log_path() == episode.path:
        logged_s = float(np.asarray(raw.stamps)[-1])
        findings += filter(None, [_wrong_length(name, seconds, logged_s) for name, seconds in lengths.items()])
    return Glance(
        seconds=max(lengths.values()),
        digest=digest.hexdigest(),
        backdrops=backdrops,
        findings=tuple(findings),
    )


def unreadable(kind: str, message: str) -> AuditFinding:
    """Make the finding for a video or a log that cannot be used."""
    return AuditFinding(kind=kind, nature="unreadable", message=message)


def _file_bytes(footage: Footage) -> int | None:
    """Give the size of a video that holds this episode alone."""
    return footage.file.stat().st_size if isinstance(footage, VideoFile) and not footage.span else None


def _missing(camera: str) -> AuditFinding:
    message = f"There is no video of {say_camera(camera)}, which the other episodes have."
    return AuditFinding(kind="video", nature="missing", message=message, camera=camera)


def _wrong_length(camera: str, seconds: float, logged_s: float) -> AuditFinding | None:
    if not abs(seconds - logged_s) > _LONGEST_SURPLUS_S:
        return None
    message = f"The video of {say_camera(camera)} lasts {seconds:.1f} s, but its rows last {logged_s:.1f} s."
    return AuditFinding(
        kind="video", nature="length", message=message, camera=camera, size=seconds - logged_s, unit="s"
    )
