"""Add cameras to a station, without teaching its others again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from armsight.agent.station import Station
from armsight.calibration.calibrate import calibrate
from armsight.calibration.checks.objections import CalibrationRefused
from armsight.calibration.each_camera import for_camera
from armsight.calibration.result import Calibration, delay_between
from armsight.errors import ArmsightError, ChoiceError, option
from armsight.parallel import without_library_threads
from armsight.recordings.camera_names import camera_name
from armsight.recordings.recording import Recording, load_cameras
from armsight.values import PathLike, Progress, no_progress
from armsight.workflows.arguments import CameraOptions, Paths, as_path, as_paths, check_effort, read_options
from armsight.workflows.camera_files import OVERLAY, of_camera, overlay_on_refusal, write_overlay
from armsight.workflows.renew import LEAST_SHARE, changed_station, rightly_tracked
from armsight.workflows.teach import TeachResult

_FIRST_NAME = "first"
"""For a station's only camera, if nothing tells what it is called."""


def add_cameras(
    recordings: Paths,
    *,
    station: PathLike,
    weights: PathLike | None = None,
    effort: float = 1.0,
    progress: Progress = no_progress,
    **options: Unpack[CameraOptions],
) -> TeachResult:
    """Teach further cameras into a station. Its other cameras, its ARSOM and its log's correction stay as they are.

    The station is changed in place, and a copy of it is kept.

    Args:
        recordings: Recordings with their joint logs. Their fixed cameras that the station lacks are added, or else
            those that `image` names: such a one takes the place of the station's camera of that name. Record one of
            the station's cameras too, so that the delay between them can be measured.
        station: The station's folder.
        weights: A ResNet-18, as for `teach`.
        effort: Trains the networks this many times as long, from 0.05 to 20.
        progress: Is told each stage's name, and the share of it that is done.
        **options: How the recordings, their logs and the camera files are read: see `CameraOptions`.

    Returns:
        The station, with what teaching found out about the new cameras.

    Raises:
        ChoiceError: The recordings are single videos, and `image` gives their camera no name.
        CalibrationRefused: No new camera fits its pictures and the log.
        ArmsightError: A file cannot be read, or the recordings have no camera that the station lacks.
    """
    check_effort(effort)
    folder = as_path(station)
    paths = as_paths(recordings)
    reading = read_options(options, CameraOptions)
    earlier = Station.open(folder)
    loaded = load_cameras(paths, earlier.arm, reading, earlier.reading)
    if "" in loaded:
        message = f"The new camera needs a name. Give it one, as with {option('image', 'side')}."
        raise ChoiceError(message, "image", [])
    present = load_cameras(paths, earlier.arm, replace(reading, image=None, camera=None), earlier.reading)
    earlier = _named(earlier, {name: one for name, one in present.items() if not reading.image or name not in loaded})
    new = {name: one for name, one in loaded.items() if reading.image or name not in earlier.camera_names}
    if not new:
        raise ArmsightError(
            f"{folder} has all the cameras of these recordings: {', '.join(loaded)}. "
            f"To teach one anew, name it with {option('image')}."
        )
    if len({*earlier.camera_names, *new}) == 1:
        raise ArmsightError(f"{', '.join(new)} is the only camera of {folder}. To teach it anew, make a new station.")
    kept = {name: one for name, one in present.items() if name in earlier.camera_names and name not in new}
    return _add(folder, earlier, new, kept, weights, effort, progress)


@without_library_threads()
def _add(
    folder: Path,
    earlier: Station,
    new: Mapping[str, Sequence[Recording]],
    kept: Mapping[str, Sequence[Recording]],
    weights: PathLike | None,
    effort: float,
    progress: Progress,
) -> TeachResult:
    # These bring in PyTorch, which takes seconds. Bad input is refused before that.
    from armsight.perception.training.backbone import DEFAULT_WEIGHTS, load_resnet
    from armsight.workflows.teaching.cameras import teach_cameras
    from armsight.workflows.teaching.report import REPORT, write_report
    from armsight.workflows.teaching.teach import agreeing

    resnet = load_resnet(str(weights or DEFAULT_WEIGHTS))
    arm = earlier.arm
    calibrations = {}
    refused = {}
    with overlay_on_refusal(folder, arm, can_insist=False):
        for name, recordings in new.items():
            try:
                tell = for_camera(progress, name)
                calibrations[name] = calibrate(arm, recordings, recordings[0].camera, tell, corrects_log=False)
            except CalibrationRefused as refusal:
                refused[name] = refusal
        if not calibrations:
            raise next(iter(refused.values()))
        tried, _ = teach_cameras(calibrations, resnet, effort, progress, earlier)
        tried, calibration = agreeing(tried, refused, insist=False)
    delays, warnings = _delays(earlier, calibration.cameras, kept, progress)
    cameras = {camera.name: camera for camera in earlier.cameras}
    cameras |= {one.camera.name: replace(one.camera, delay_s=delays[one.camera.name]) for one in tried}
    station = replace(earlier, cameras=tuple(cameras.values())).only(cameras)
    report = of_camera(Path(REPORT), "-".join(calibration.cameras))
    with changed_station(folder, station) as (draft, copy):
        for name, found in calibration.cameras.items():
            write_overlay(of_camera(draft / OVERLAY, name), arm, found.overlay)
        findings = write_report(draft / report, station, {one.camera.name: one.frames for one in tried}, calibration)
    names = f"The station's cameras are {', '.join(station.camera_names)}. The earlier station is kept as {copy}."
    return TeachResult(station, folder / report, (*findings.sentences, names), (*findings.warnings, *warnings))


def _named(station: Station, cameras: Mapping[str, Sequence[Recording]]) -> Station:
    """Name a station's only camera: as it was taught, or else after the camera whose recordings it tracks."""
    if station.camera_names != ("",):
        return station
    size = station.camera.width, station.camera.height
    tracked = (
        name
        for name, recordings in cameras.items()
        if name and (recordings[0].footage.width, recordings[0].footage.height) == size
        if rightly_tracked(station, recordings, no_progress) >= LEAST_SHARE
    )
    name = camera_name(station.reading.image) if station.reading.image else next(tracked, _FIRST_NAME)
    return replace(station, cameras=(replace(station.cameras[0], name=name),))


def _delays(
    station: Station, found: Mapping[str, Calibration], kept: Mapping[str, Sequence[Recording]], progress: Progress
) -> tuple[dict[str, float], list[str]]:
    """Measure the new cameras' delays against one that the station has. Give them, and a warning if there is none."""
    for camera in (camera for camera in station.cameras if camera.name in kept):
        tell = for_camera(progress, camera.name)
        try:
            known = calibrate(station.arm, kept[camera.name], camera.camera, tell, corrects_log=False)
        except CalibrationRefused:
            continue
        return {name: camera.delay_s + delay_between(known, one) for name, one in found.items()}, []
    warning = (
        "These recordings show none of the station's other cameras as it was taught, so the new delay is measured "
        "against the log. If the first camera lags the log, record both together, and add the camera again."
    )
    return {name: -float(np.median(one.delays)) for name, one in found.items()}, [warning]
