"""`watch` reads a data set as its station was taught to: the same camera and arm, and with the correction."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from armsight.agent.run_reader import Run
from armsight.agent.station import Station
from armsight.cli.watch import app
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log.correction import Correction
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import corrected_reading, load_recordings
from tests.recordings.samples import write_lerobot

STORED = Path(__file__).parents[1] / "stored/version_1"
TRUTH = np.loadtxt(STORED / "take.csv", delimiter=",", skiprows=1)[:, 1:]
GAINS = np.array([1, -1, 1, 1.05, 1, 1, 1, 1])
ZEROS = np.radians([0, 12, -9, 0, 0, 20, 0, 0])


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """A data set of two arms and two cameras, in degrees and with wrong zeros, and a station that knows them."""
    folder = tmp_path_factory.mktemp("cell")
    station = Station.open(shutil.copytree(STORED / "station", folder / "station"))
    arm = station.arm
    logged = (TRUTH * GAINS + ZEROS) * np.where(arm.slides, 1, 180 / np.pi)
    names = [f"{side}_{name}.pos" for side in ("left", "right") for name in arm.joint_names]
    episode = np.hstack([0 * logged, logged]), [frame.image for frame in open_footage(STORED / "take.mp4").frames()]
    write_lerobot(folder / "set", "v3.0", [episode] * 2, ("wrist", "front"), names, fps=8, options={"crf": "12"})
    recordings = load_recordings([folder / "set"], arm, ReadOptions(arm="right"))
    correction = Correction(np.arange(8), 1 / GAINS, -ZEROS / GAINS)
    replace(station, reading=corrected_reading(arm, recordings, correction)).save(folder / "station")
    return folder


@pytest.mark.parametrize(
    ("options", "run"), [("--episodes 1 --mapping station/mapping.yaml", "."), ("--workers 1", "episode_000001")]
)
def test_a_healthy_arm_raises_no_fault(cell, tmp_path, monkeypatch, options, run):
    monkeypatch.chdir(cell)
    words = ["set", "--station", "station", "--check-joints", "--fail-on-fault", "--out", str(tmp_path / "runs")]
    done = CliRunner().invoke(app, words + options.split())
    assert done.exit_code == 0, done.output
    watched = Run(tmp_path / "runs" / run)
    assert watched.header.image == "observation.images.front"
    assert_allclose([watched.interpretation(index).encoders for index in range(len(TRUTH))], TRUTH, atol=1e-4)
