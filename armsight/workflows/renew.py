"""Renew a station whose camera was knocked, or whose scene has changed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Unpack

import numpy as np

from armsight.agent.recalibrate import renewed
from armsight.agent.station import HEADER, MAPPING, MODELS, Station
from armsight.agent.taught_camera import TaughtCamera
from armsight.calibration.calibrate import calibrate
from armsight.calibration.each_camera import for_camera
from armsight.calibration.observations.survey import spread
from armsight.calibration.result import Calibration
from armsight.errors import ArmsightError
from armsight.recordings.recording import Recording, load_cameras
from armsight.storage import changed_folder, write_atomically
from armsight.values import Array, PathLike, Progress, no_progress
from armsight.workflows.arguments import Paths, RecordingOptions, as_path, as_paths, read_options
from armsight.workflows.camera_files import (
    CAMERA,
    OVERLAY,
    of_camera,
    overlay_on_refusal,
    write_named_camera,
    write_overlay,
)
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
    """What `recalibrate` found. Of several cameras, the figures are those of the first that was renewed.

    Attributes:
        share: The share of some frames of the recordings that the renewed station tracks rightly.
        earlier_share: The same for the station as it was.
        copy: The folder in which the station is kept as it was.
        overlay: The picture of the arm's outline on some frames.
        cameras: The names of the cameras that were renewed. A station of one camera has none.
        findings: Sentences about each camera's new pose and how well it tracks, or why it was left as it was.
    """

    calibration: Calibration
    share: float
    earlier_share: float
    copy: Path
    overlay: Path
    cameras: tuple[str, ...]
    findings: tuple[str, ...]

    def summary(self) -> str:
        """Join the findings, as `armsight calibrate --station` prints them."""
        return "\n".join(self.findings) + f" The earlier one is kept as {self.copy}."


@dataclass(frozen=True)
class _RenewedCamera:
    camera: TaughtCamera
    calibration: Calibration
    share: float
    earlier_share: float

    def sentences(self) -> list[str]:
        name = self.camera.name
        trial = (
            f"The renewed station tracks {self.share:.0%} of the frames that were tried, "
            f"and the earlier one {self.earlier_share:.0%}."
        )
        return [f"Camera {name}: {line}" if name else line for line in (*self.calibration.summary.splitlines(), trial)]


def recalibrate(
    recordings: Paths, *, station: PathLike, progress: Progress = no_progress, **options: Unpack[RecordingOptions]
) -> Renewal:
    """Give a station a new camera pose and background, after the camera was knocked or the scene has changed.

    The station is changed in place, and only if it then tracks these recordings. A copy of it is kept. Of a station's
    several cameras, those are renewed that the recordings have, or that `image` names.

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
    reading = read_options(options, RecordingOptions)
    loaded = load_cameras(as_paths(recordings), opened.arm, reading, opened.reading, names=opened.camera_names)
    return renew_station(folder, loaded if any(opened.camera_names) else {"": next(iter(loaded.values()))}, progress)


def renew_station(
    folder: Path, cameras: Mapping[str, Sequence[Recording]], progress: Progress = no_progress
) -> Renewal:
    """Renew each of a station's cameras from its recordings, if it then tracks them. A copy of the station is kept."""
    earlier = Station.open(folder)
    done = {}
    failures = {}
    for name, recordings in cameras.items():
        try:
            done[name] = _renew_camera(folder, earlier.only([name]), recordings, for_camera(progress, name))
        except ArmsightError as error:
            failures[name] = error
    if not done:
        raise next(iter(failures.values()))
    station = replace(earlier, cameras=tuple(_updated(camera, done.get(camera.name)) for camera in earlier.cameras))
    with changed_station(folder, station) as (draft, copy):
        for name, one in done.items():
            write_overlay(of_camera(draft / OVERLAY, name), station.arm, one.calibration.overlay)
    first = next(iter(done.values()))
    findings = [f"Warning: camera {name} is not renewed. {error}" for name, error in failures.items()]
    findings += [sentence for one in done.values() for sentence in one.sentences()]
    overlay = of_camera(folder / OVERLAY, first.camera.name)
    names = tuple(filter(None, done))
    return Renewal(first.calibration, first.share, first.earlier_share, copy, overlay, names, tuple(findings))


@contextmanager
def changed_station(folder: Path, station: Station) -> Iterator[tuple[Path, Path]]:
    """Put a station in the place of the one in `folder`. Yield the draft, for more files, and the old one's copy."""
    copy = next(path for path in (folder / f"earlier-{number}" for number in count(1)) if not path.exists())
    camera_files = [of_camera(Path(CAMERA), name).name for name in station.camera_names]
    with changed_folder(folder) as draft:
        for file in {HEADER, MODELS, MAPPING, CAMERA, *camera_files}:
            if (folder / file).exists():
                write_atomically(draft / copy.name / file, (folder / file).read_bytes())
        station.save(draft)
        for camera in station.cameras:
            write_named_camera(draft / CAMERA, camera.camera, camera.name, station.camera_names)
        yield draft, copy


def _updated(camera: TaughtCamera, renewal: _RenewedCamera | None) -> TaughtCamera:
    return camera if renewal is None else replace(renewal.camera, delay_s=camera.delay_s)


def _renew_camera(
    folder: Path, earlier: Station, recordings: Sequence[Recording], progress: Progress
) -> _RenewedCamera:
    """Find the pose of a station's one camera anew, through the lens that it was taught with, and its background."""
    (taught,) = earlier.cameras
    what = f"camera {taught.name} of {folder}" if taught.name else folder
    footage = recordings[0].footage
    if (footage.width, footage.height) != (earlier.camera.width, earlier.camera.height):
        raise ArmsightError(
            f"{footage.path} is {footage.width}x{footage.height}, but {what} was taught at "
            f"{earlier.camera.width}x{earlier.camera.height}. Record at that size, or teach again."
        )
    lens = replace(earlier.camera, camera_from_base=None)
    with overlay_on_refusal(folder, earlier.arm, can_insist=False):
        found = calibrate(earlier.arm, recordings, lens, progress, near=earlier.camera.pose, corrects_log=False)
    camera = renewed(taught, found.camera, _samples(found.recordings, progress))
    share = rightly_tracked(replace(earlier, cameras=(camera,)), found.recordings, progress, "the renewed station")
    earlier_share = rightly_tracked(earlier, found.recordings, progress, "the earlier station")
    if share < max(LEAST_SHARE, earlier_share - TOLERATED_LOSS):
        raise ArmsightError(
            f"{f'The {what}' if taught.name else what} is left as it was, since it would track only {share:.0%} of the "
            f"frames that were tried ({earlier_share:.0%} as it is). If the view, the light or the scene has changed "
            "much, teach again."
        )
    return _RenewedCamera(camera, found, share, earlier_share)


def rightly_tracked(
    station: Station, recordings: Sequence[Recording], progress: Progress, what: str = "the station"
) -> float:
    """Measure the share of some clips' frames in which a station of one camera sees the posture that the log has."""
    stage = f"Trying {what}"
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
