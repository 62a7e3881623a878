"""Renew a station whose camera was knocked, or whose scene has changed."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Unpack

import numpy as np

from armsight.agent.recalibrate import renewed
from armsight.agent.station import HEADER, MAPPING, MODELS, Station
from armsight.calibration.calibrate import calibrate
from armsight.calibration.observations.survey import spread
from armsight.calibration.result import Calibration
from armsight.errors import ArmsightError
from armsight.recordings.camera_file import write_camera
from armsight.recordings.recording import Recording, load_recordings
from armsight.storage import changed_folder, write_atomically
from armsight.values import Array, PathLike, Progress, no_progress
from armsight.workflows.arguments import Paths, RecordingOptions, as_path, as_paths, read_options
from armsight.workflows.camera_files import CAMERA, OVERLAY, overlay_on_refusal, write_overlay
from armsight.workflows.teaching.validation import WIDEST_MISS

RENEWAL_FRAMES = 60
RENEWAL_S = 180.0
TRIAL_CLIPS = 4
TRIAL_FRAMES = 25
"""In each clip."""
TRIAL_STEP_S = 0.09
"""The least time between two frames of a trial, so that a clip shows a few seconds at any frame rate."""
TRIAL_PHOTOGRAPHS = 3
"""In each clip. Each needs a search of its own."""
LEAST_SHARE = 0.5
"""Of the trial's frames. Not more, since the arm may be hidden or out of view in some."""
TOLERATED_LOSS = 0.1
"""Two stations that are as good as each other may differ by this share, as when one finds the arm a little later."""


@dataclass(frozen=True)
class Renewal:
    """What `recalibrate` found.

    Attributes:
        share: The share of some frames of the recordings that the renewed station tracks rightly.
        earlier_share: The same for the station as it was.
        copy: The folder in which the station is kept as it was.
        overlay: The picture of the arm's outline on some frames.
    """

    calibration: Calibration
    share: float
    earlier_share: float
    copy: Path
    overlay: Path

    def summary(self) -> str:
        """Describe the new pose and how well it tracks, as `armsight calibrate --station` prints it."""
        return (
            f"{self.calibration.summary}\nThe renewed station tracks {self.share:.0%} of the frames that were tried, "
            f"and the earlier one {self.earlier_share:.0%}. The earlier one is kept as {self.copy}."
        )


def recalibrate(
    recordings: Paths, *, station: PathLike, progress: Progress = no_progress, **options: Unpack[RecordingOptions]
) -> Renewal:
    """Give a station a new camera pose and background, after the camera was knocked or the scene has changed.

    The station is changed in place, and only if it then tracks these recordings. A copy of it is kept.

    Args:
        recordings: One or more recordings from the camera as it is now, with their joint logs.
        station: The station's folder.
        progress: Is told each stage's name, and the share of it that is done.
        **options: How the recordings and their logs are read: see `RecordingOptions`.

    Returns:
        How well the station tracks now, and where its copy is.

    Raises:
        CalibrationRefused: No pose fits the pictures and the log.
        ArmsightError: A file cannot be read, or the renewed station would track too few frames.
    """
    folder = as_path(station)
    opened = Station.open(folder)
    loaded = load_recordings(as_paths(recordings), opened.arm, read_options(options, RecordingOptions), opened.reading)
    return renew_station(folder, loaded, progress)


def renew_station(folder: Path, recordings: Sequence[Recording], progress: Progress = no_progress) -> Renewal:
    """Find the pose of a station's camera anew, through the lens that it was taught with, and learn its background.

    The station is changed only if it then tracks these recordings, and a copy of it is kept.
    """
    earlier = Station.open(folder)
    footage = recordings[0].footage
    if (footage.width, footage.height) != (earlier.camera.width, earlier.camera.height):
        raise ArmsightError(
            f"{footage.path} is {footage.width}x{footage.height}, but {folder} was taught at "
            f"{earlier.camera.width}x{earlier.camera.height}. Record at that size, or teach again."
        )
    lens = replace(earlier.camera, camera_from_base=None)
    with overlay_on_refusal(folder, earlier.arm, can_insist=False):
        found = calibrate(earlier.arm, recordings, lens, progress, near=earlier.camera.pose, corrects_log=False)
    samples = _samples(found.recordings, progress)
    station = renewed(earlier, found.camera, samples)
    share = _rightly_tracked(station, found.recordings, "Trying the renewed station", progress)
    earlier_share = _rightly_tracked(earlier, found.recordings, "Trying the earlier station", progress)
    if share < max(LEAST_SHARE, earlier_share - TOLERATED_LOSS):
        raise ArmsightError(
            f"{folder} is left as it was, since it would track only {share:.0%} of the frames that were tried "
            f"({earlier_share:.0%} as it is). If the view, the light or the scene has changed much, teach again."
        )
    copy = next(path for path in (folder / f"earlier-{number}" for number in count(1)) if not path.exists())
    with changed_folder(folder) as draft:
        for name in (HEADER, MODELS, CAMERA, MAPPING):
            if (folder / name).exists():
                write_atomically(draft / copy.name / name, (folder / name).read_bytes())
        station.save(draft)
        write_camera(draft / CAMERA, station.camera)
        write_overlay(draft / OVERLAY, station.arm, found.overlay)
    return Renewal(found, share, earlier_share, copy, folder / OVERLAY)


def _rightly_tracked(station: Station, recordings: Sequence[Recording], stage: str, progress: Progress) -> float:
    """The share of some clips' frames in which the station sees the posture that the log has."""
    verdicts: list[bool] = []
    for clip in range(TRIAL_CLIPS):
        progress(stage, clip / TRIAL_CLIPS)
        index, remainder = divmod(clip * len(recordings), TRIAL_CLIPS)
        start = remainder / TRIAL_CLIPS * min(recordings[index].footage.duration or 0, RENEWAL_S)
        verdicts += _try_clip(station, recordings[index], start)
    progress(stage, 1)
    return sum(verdicts) / max(len(verdicts), 1)


def _try_clip(station: Station, recording: Recording, start: float) -> Iterator[bool]:
    arm = station.arm
    stills = recording.footage.is_stills or station.arsom is None
    agent = station.agent(stills)
    with closing(recording.footage.frames(start, TRIAL_STEP_S)) as frames:
        logged = (frame for frame in frames if np.isfinite(recording.log.at(frame.time)).all())
        for time, image in islice(logged, TRIAL_PHOTOGRAPHS if stills else TRIAL_FRAMES):
            posture = agent.interpret(image, time).posture
            if posture is None:
                yield False
            else:
                misses = arm.skeleton(posture.joints) - arm.skeleton(recording.log.at(time))
                yield bool(np.linalg.norm(misses, axis=1).mean() < WIDEST_MISS * arm.length)


def _samples(recordings: Sequence[Recording], progress: Progress) -> Iterator[tuple[Array, Array]]:
    """Whole frames with their joints, from the first minutes of the recordings."""
    chosen = spread(len(recordings), RENEWAL_FRAMES // 10)
    for done, index in enumerate(chosen):
        recording = recordings[index]
        seconds = min(recording.footage.duration or RENEWAL_S, RENEWAL_S)
        for time, image in recording.footage.frames(0, seconds * len(chosen) / RENEWAL_FRAMES):
            if time > seconds:
                break
            progress("Learning the background", (done + time / seconds) / len(chosen))
            joints = recording.log.at(time)
            if np.isfinite(joints).all():
                yield image, joints
