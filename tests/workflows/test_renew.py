from dataclasses import replace
from shutil import copytree
from types import SimpleNamespace

import numpy as np
import pytest

from armsight.agent.station import Station
from armsight.errors import ArmsightError
from armsight.geometry.raster import link_image
from armsight.geometry.transforms import transform
from armsight.recordings.recording import load_recordings
from armsight.workflows import renew
from tests.calibration.scenes import Frames


@pytest.fixture
def folder(taught, tmp_path, monkeypatch):
    monkeypatch.setattr(renew, "TRIAL_FRAMES", 6)
    monkeypatch.setattr(renew, "write_overlay", lambda *_: None)
    return copytree(taught.station, tmp_path / "station")


def calibrate_as(monkeypatch, camera):
    def calibrate(arm, recordings, *_, **__):
        return SimpleNamespace(camera=camera, recordings=recordings, overlay=None, summary="")

    monkeypatch.setattr(renew, "calibrate", calibrate)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_renewal_that_would_not_track_changes_nothing(taught, folder, monkeypatch):
    station = Station.open(folder)
    calibrate_as(monkeypatch, station.camera.posed(transform((0, 0, 0), (0.15, 0, 0)) @ station.camera.pose))
    with pytest.raises(ArmsightError, match="left as it was"):
        renew.renew_station(folder, {"": load_recordings([taught.video], station.arm)})
    assert contents(folder) == contents(taught.station)
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("pattern", [0, 0.15], ids=["plain", "patterned"])
def test_a_green_screen_is_learned_and_the_earlier_station_is_kept(taught, folder, monkeypatch, pattern):
    station = Station.open(folder)
    [recording] = load_recordings([taught.video], station.arm)
    rows, columns = np.mgrid[: station.camera.height, : station.camera.width]
    screen = ((1 + pattern * np.sin(rows / 5) * np.sin(columns / 7))[..., None] * (30, 110, 60)).astype(np.uint8)
    images = [
        np.where(link_image(station.arm, station.camera, recording.log.at(time))[..., None] >= 0, image, screen)
        for time, image in recording.footage.frames()
    ]
    calibrate_as(monkeypatch, station.camera)
    renewal = renew.renew_station(folder, {"": [replace(recording, footage=Frames("screen", images, 10))]})
    agent = Station.open(folder).agent()
    statuses = [agent.interpret(images[index], index / 10).status for index in range(20, 30)]
    assert statuses[2:] == 8 * ["tracking"]
    assert contents(renewal.copy).items() <= contents(taught.station).items()
    assert np.array_equal(
        Station.open(renewal.copy).perception.camera_model.background.image,
        station.perception.camera_model.background.image,
    )
