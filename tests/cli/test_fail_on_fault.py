"""`watch --fail-on-fault` passes only what it has checked."""

import csv
from itertools import islice

import numpy as np
import pytest
from typer.testing import CliRunner

from armsight.agent.station import Station
from armsight.cli.watch import app
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log import read_joint_log
from armsight.recordings.joint_log.writer import write_joint_log
from tests.recordings.samples import write_video

TIMES = np.arange(20) / 10


@pytest.fixture(scope="module")
def record(taught):
    """Write two seconds of video and their log, with the lens covered for the last frames, or one joint in doubt."""
    arm = Station.open(taught.station).arm
    images = [frame.image for frame in islice(open_footage(taught.video).frames(), len(TIMES))]

    def write(video, *, covered=0, doubtful=()):
        joints = read_joint_log(taught.log, arm).at(TIMES)
        joints[:, list(doubtful)] += 0.5  # For too short a time to raise a fault, so it is never checked.
        write_joint_log(video.with_suffix(".csv"), arm.joint_names, TIMES, joints)
        write_video(
            video, TIMES, [image // 40 if n >= len(images) - covered else image for n, image in enumerate(images)]
        )
        return video

    return write


def watch(taught, recording, out, *options):
    words = [recording, "--station", taught.station, "--out", out, "--fail-on-fault", *options]
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.mark.parametrize(
    ("flaws", "status"), [({"covered": 20}, 4), ({"covered": 13}, 4), ({"covered": 4, "doubtful": [6]}, 0)]
)
def test_a_run_that_went_mostly_unchecked_has_a_status_of_its_own(taught, record, tmp_path, flaws, status):
    done = watch(taught, record(tmp_path / "take.mp4", **flaws), tmp_path / "run", "--check-joints")
    assert done.exit_code == status
    assert ("No fault was found in take, but only" in done.stdout) == (status == 4)


@pytest.mark.parametrize(("covered", "status"), [(20, 4), (0, 0)])
def test_with_no_log_the_camera_alone_is_checked(taught, record, tmp_path, covered, status):
    done = watch(taught, record(tmp_path / "take.mp4", covered=covered), tmp_path / "run")
    assert done.exit_code == status
    assert "No encoder was checked" in done.stdout


def test_one_unchecked_recording_fails_a_batch_also_when_its_run_is_kept(taught, record, tmp_path):
    takes = tmp_path / "takes"
    takes.mkdir()
    record(takes / "clear.mp4")
    record(takes / "dark.mp4", covered=20)
    for result in ("watched", "kept"):
        done = watch(taught, takes, tmp_path / "runs", "--check-joints", "--workers", 1)
        clear, dark = csv.DictReader((tmp_path / "runs/summary.csv").read_text().splitlines())
        assert done.exit_code == 4
        assert "in dark, but only 0%" in done.stdout
        assert "in clear" not in done.stdout
        assert (dark["result"], dark["checked_share"]) == (result, "0.0")
        assert float(clear["checked_share"]) > 0.8
