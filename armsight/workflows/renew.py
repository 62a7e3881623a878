"""Renew a station whose camera was knocked, or whose scene has changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from armsight.agent.renewal import renew
from armsight.agent.station import Station
from armsight.errors import ArmsightError
from armsight.perception.calibration.calibrate import Calibration, calibrate
from armsight.perception.calibration.survey import spread
from armsight.recordings.recording import Recording
from armsight.values import Array, Progress, no_progress
from armsight.workflows.calibrate import write_overlay

STATION_OVERLAY = "calibration.png"
RENEWAL_FRAMES = 60
RENEWAL_S = 180.0


def renew_station(folder: Path, recordings: Sequence[Recording], progress: Progress = no_progress) -> Calibration:
    """Find the pose of a station's camera anew, through the lens that it was taught with."""
    station, footage = Station.open(folder), recordings[0].footage
    if (footage.width, footage.height) != (station.camera.width, station.camera.height):
        raise ArmsightError(
            f"{footage.path} is {footage.width}x{footage.height}, but {folder} was taught at "
            f"{station.camera.width}x{station.camera.height}. Record at that size, or teach again."
        )
    lens = replace(station.camera, camera_from_base=None)
    found = calibrate(station.arm, recordings, lens, progress, near=station.camera.camera_from_base)
    renew(folder, found.camera, _samples(recordings, found.delays, progress))
    write_overlay(folder / STATION_OVERLAY, station.arm, found)
    return found


def _samples(
    recordings: Sequence[Recording], delays: Sequence[float], progress: Progress
) -> Iterator[tuple[Array, Array]]:
    """Whole frames with their joints, from the first minutes of the recordings."""
    chosen = spread(len(recordings), RENEWAL_FRAMES // 10)
    for done, index in enumerate(chosen):
        recording, delay = recordings[index], delays[index]
        seconds = min(recording.footage.duration or RENEWAL_S, RENEWAL_S)
        for time, image in recording.footage.frames(0, seconds * len(chosen) / RENEWAL_FRAMES):
            if time > seconds:
                break
            progress("Learning the background", (done + time / seconds) / len(chosen))
            if np.isfinite(joints := recording.log.at(time + delay)).all():
                yield image, joints
