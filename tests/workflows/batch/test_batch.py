import csv
import os
import shutil
import signal
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

from armsight.agent.run_format import RunHeader
from armsight.agent.station import Station
from armsight.errors import ArmsightError
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log import read_joint_log
from armsight.workflows.batch import resume
from armsight.workflows.batch.watch_many import watch_many
from armsight.workflows.watch import watch
from tests.recordings.samples import write_lerobot, write_video


@pytest.fixture(scope="module")
def images(taught):
    return [frame.image for frame in islice(open_footage(taught.video).frames(), 24)]


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_a_bad_recording_stops_no_other_and_a_second_call_does_only_what_is_left(taught, images, tmp_path):
    (takes := tmp_path / "takes").mkdir()
    for name, part in (("a", images[:8]), ("c", images[8:14]), ("d", images[14:])):
        write_video(takes / f"{name}.mp4", np.arange(len(part)) / 10, part)
    (takes / "=b.mp4").write_text("no video")
    out, shares = tmp_path / "runs", []
    first = watch_many(takes, station=taught.station, out=out, workers=2, progress=lambda _, s: shares.append(s))
    assert [(row.result, row.frames) for row in first.outcomes] == [
        ("failed", None),
        *(("watched", n) for n in (8, 6, 10)),
    ]
    assert shares == sorted(shares) and shares[-1] == 1
    assert "3 of 4" in first.summary() and "=b.mp4 is not a video" in first.summary()
    assert [row["recording"] for row in rows(out / "summary.csv")] == ["'=b", "a", "c", "d"]

    watch(takes / "c.mp4", station=taught.station, out=tmp_path / "alone")
    assert rows(tmp_path / "alone/postures.csv") == rows(out / "c/postures.csv")

    shutil.copy(takes / "a.mp4", takes / "=b.mp4")
    write_video(takes / "c.mp4", np.arange(6) / 10, images[18:])
    second = watch_many(takes, station=taught.station, out=out, workers=1).outcomes
    assert [row.result for row in second] == ["watched", "kept", "failed", "kept"] and second[3].frames == 10
    assert "made from another recording" in second[2].error
    assert rows(tmp_path / "alone/postures.csv") == rows(out / "c/postures.csv")


def test_a_data_set_is_watched_with_its_own_joints_and_resumes_after_ctrl_c(taught, images, tmp_path):
    arm = Station.open(taught.station).arm
    episode = read_joint_log(taught.log, arm).at(np.arange(24) / 10), images
    data_set = write_lerobot(tmp_path / "set", "v3.0", [episode] * 6, names=arm.joint_names)
    words = ["watch", data_set, "--station", taught.station, "--out", tmp_path / "runs", "--check-joints"]
    command = [sys.executable, "-m", "armsight", *words, "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        next(line for line in process.stderr if "25%" in line)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.stderr.read() and process.wait() != 0
    done = subprocess.run(command, capture_output=True, text=True)
    summary = rows(tmp_path / "runs/summary.csv")
    assert done.returncode == 0 and "6 of 6" in done.stdout, done.stderr
    assert (summary[0]["result"], summary[-1]["result"]) == ("kept", "watched")
    assert all(row["frames"] == "24" and row["faults"] for row in summary)
    header = RunHeader.load(tmp_path / "runs/episode_000004")
    assert (header.source, header.episodes, header.with_encoders) == (str(data_set), "4", True)


def test_a_run_that_was_cut_off_just_before_its_receipt_is_kept_but_a_strangers_is_not(taught, images, tmp_path):
    write_video(tmp_path / "a.mp4", np.arange(3) / 10, images[:3])
    run = tmp_path / "runs/a"
    resume.note_intent(run, "made from this")
    watch(tmp_path / "a.mp4", station=taught.station, out=run)
    resume.note_intent(run, "made from that")
    with pytest.raises(ArmsightError, match="made from another"):
        resume.check_receipt(run, "made from that")
    resume.check_receipt(run, "made from this")
    assert [path.name for path in run.parent.iterdir()] == ["a"]


def test_a_folder_of_other_things_is_never_written_to(taught, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(ArmsightError, match="Choose another `out`"):
        watch_many(taught.video, station=taught.station, out=tmp_path, replace=True)
