from dataclasses import replace
from shutil import copy, copytree

import numpy as np
import pytest

from armsight.agent.station import Station
from armsight.errors import ArmsightError, ChoiceError
from armsight.recordings.camera_file import read_camera
from armsight.recordings.footage import open_footage
from armsight.workflows import renew
from armsight.workflows.add_cameras import add_cameras
from armsight.workflows.teaching import cameras
from armsight.workflows.teaching.dataset import TeachingSet
from armsight.workflows.teaching.validation import try_out
from tests.recordings.samples import write_video


@pytest.fixture
def folder(taught, tmp_path, monkeypatch):
    monkeypatch.setattr(renew, "TRIAL_FRAMES", 4)
    return copytree(taught.station, tmp_path / "station")


def with_the_stations_networks(calibrations, resnet, effort, progress, station):
    """Stands in for training, which the new camera does not need: it stands where the station's does."""
    [(name, found)] = calibrations.items()
    frames = try_out(TeachingSet.of(found.recordings), station, 0, progress)
    camera = replace(station.cameras[0], name=name)
    return [cameras.TriedCamera(camera=camera, calibration=found, frames=frames, objection=None)], station.arsom


def test_a_late_camera_joins_a_station_whose_own_is_named_after_the_video_that_it_tracks(taught, folder, monkeypatch):
    monkeypatch.setattr(cameras, "teach_cameras", with_the_stations_networks)
    (take := folder.parent / "take").mkdir()
    copy(taught.log, take.with_suffix(".csv"))
    images = [frame.image for frame in open_footage(taught.video).frames()][:80]
    write_video(take / "old.mp4", np.arange(len(images)) / 10, images)
    write_video(take / "new.mp4", np.arange(len(images)) / 10, [images[0], images[0], *images[:-2]])

    added = add_cameras(take, station=folder, image="new", camera=taught.camera)
    station = Station.open(folder)
    assert station.camera_names == ("old", "new") and not added.warnings
    assert station.cameras[1].delay_s == pytest.approx(0.2, abs=0.02)
    assert np.allclose(read_camera(folder / "camera-old.yaml").pose, Station.open(taught.station).camera.pose)
    assert Station.open(folder / "earlier-1").camera_names == ("",)
    assert "Outlines of camera new" in added.report.read_text()
    with pytest.raises(ArmsightError, match="has all the cameras"):
        add_cameras(take, station=folder)


def test_the_camera_of_a_single_video_needs_a_name(taught, folder):
    with pytest.raises(ChoiceError, match="needs a name"):
        add_cameras(taught.video, station=folder)
