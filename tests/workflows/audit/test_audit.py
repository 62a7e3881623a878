"""Whole audits of a small LeRobot data set, which is cut from the shared station's unseen episode."""

import csv
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from pyarrow import parquet
from typer.testing import CliRunner

import armsight
from armsight.cli import app
from armsight.geometry.joint_series import JointSeries
from armsight.recordings.camera_file import read_camera
from armsight.recordings.episodes import find_episodes
from armsight.recordings.footage import open_footage
from armsight.recordings.labels import read_labels
from armsight.recordings.options import ReadOptions
from armsight.values import no_progress
from armsight.workflows.audit.checks.video import idle_log
from armsight.workflows.audit.pictures import SampledFootage
from armsight.workflows.audit.setting import AuditSetting
from armsight.workflows.audit.teaching import screen
from tests.recordings.samples import write_lerobot

FRAMES = 45
FIRST_FRAMES = (0, 20, 40, 60, 80, 30, 10)


@pytest.fixture(scope="module")
def audited(taught, tmp_path_factory):
    """Episode 1 has a wrong encoder, 3 a frozen video, 5 a knocked camera, and 6 a video that was not downloaded."""
    folder = tmp_path_factory.mktemp("audit")
    station = armsight.Station.open(taught.station)
    images = [frame.image for frame in armsight.read_frames(taught.video)]
    log = armsight.read_joint_log(taught.log, station.arm)
    late_joints = log.at((np.arange(len(images)) / 10 - 0.2).clip(0))
    episodes = [[late_joints[first : first + FRAMES].copy(), images[first : first + FRAMES]] for first in FIRST_FRAMES]
    episodes[1][0][:, 1] += np.radians(8)
    episodes[3][1][10:30] = [episodes[3][1][10]] * 20
    episodes[5][1] = [np.roll(image, 20, axis=1) for image in episodes[5][1]]
    data_set = write_lerobot(folder / "set", "v2.1", episodes, names=station.arm.joint_names, options={"crf": "16"})
    next(data_set.glob("videos/*/*/episode_000006.mp4")).unlink()
    words = ["audit", data_set, "--station", taught.station, "--out", folder / "audit", "--workers", "1"]
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    return SimpleNamespace(data_set=data_set, out=folder / "audit", done=done, station=station)


def test_each_defect_is_named_and_the_common_delay_is_the_data_sets(audited):
    with (audited.out / "episodes.csv").open(newline="") as table:
        rows = list(csv.DictReader(table))
    assert [row["episode"] for row in rows] == list("0123456")
    assert [row["kinds"] or row["verdict"] for row in rows] == ["ok", "encoder", "ok", "video", "ok", "camera", "video"]
    assert audited.done.exit_code == 3 and "7 episodes: 3 ok, 4 faulty, 0 unchecked." in audited.done.stdout
    assert json.loads((audited.out / "good_episodes.json").read_text()) == [0, 2, 4]

    audit = armsight.Audit(audited.out)
    zeros, delay = audit.findings
    assert (zeros.joints, delay.nature, delay.size) == ((), "late", pytest.approx(0.2, abs=0.03))
    [offset] = list(audit.episodes())[1].findings
    assert offset.joints == audited.station.arm.joint_names[1:2]
    assert offset.size == pytest.approx(np.radians(8), abs=np.radians(1))
    assert (audited.out / offset.evidence.picture).is_file()
    [knock] = list(audit.episodes())[5].findings
    assert (knock.nature, knock.size) == ("moved", pytest.approx(20, abs=1.5))
    camera = read_camera(audited.out / audit.placements[0].cameras["front"])
    assert camera.pose == pytest.approx(audited.station.camera.pose)


def test_the_labels_of_a_good_episode_are_the_programmes(audited, taught):
    labels = parquet.read_table(audited.out / "labels.parquet", filters=[("episode_index", "in", [0, 2, 4])])
    assert labels["frame_index"].to_pylist() == list(range(FRAMES)) * 3
    truth = read_labels(taught.video.with_suffix(".labels.csv"))
    right = []
    for row in labels.to_pylist():
        time = row["timestamp"] + FIRST_FRAMES[row["episode_index"]] / 10
        right.append(row["predicate"] == [one for one in truth if one.start <= time][-1].predicate)
    assert np.mean(right) > 0.8


def test_a_second_audit_does_only_what_is_missing_and_keeps_the_users_notes(audited, taught, tmp_path):
    out = shutil.copytree(audited.out, tmp_path / "audit")
    table = (out / "episodes.csv").read_text()
    (out / "episodes.csv").write_text(table + "my notes\n")
    shutil.rmtree(out / "runs/episode_000002")
    kept = {path: path.stat().st_mtime_ns for path in out.glob("runs/*/frames.bin")}
    armsight.audit(audited.data_set, station=taught.station, out=out, corrected=tmp_path / "copy", workers=1)
    assert (out / "episodes.csv").read_text() == table and (out / "episodes.kept.csv").read_text().endswith("notes\n")
    assert len(kept) == 5 and all(path.stat().st_mtime_ns == time for path, time in kept.items())

    mended = armsight.read_joint_log(tmp_path / "copy", audited.station.arm, episode=1)
    truth = armsight.read_joint_log(taught.log, audited.station.arm).at(mended.times + FIRST_FRAMES[2] / 10)
    assert np.abs(mended.joints - truth)[:-3].max() < np.radians(1.5)


def test_nothing_is_written_into_the_data_set_or_over_another_audit(audited, taught):
    with pytest.raises(armsight.ArmsightError, match="never changed"):
        armsight.audit(audited.data_set, station=taught.station, out=audited.data_set / "audit")
    with pytest.raises(armsight.OutputExistsError, match="another data set"):
        armsight.audit(taught.video, station=taught.station, out=audited.out)
    with pytest.raises(armsight.ArmsightError, match="do not say which arm"):
        armsight.audit(audited.data_set, out=audited.out)
    assert len(armsight.Audit(audited.out)) == 7


@pytest.mark.parametrize("stuck_from", [0, 30])
def test_a_stuck_log_is_found_with_no_station_and_no_camera(audited, taught, stuck_from):
    arm = audited.station.arm
    log = armsight.read_joint_log(taught.log, arm).series
    trace = SampledFootage(open_footage(taught.video)).trace()
    speeds = np.abs(np.diff(log.joints[:, :3], axis=0)).sum(axis=1)
    stop = stuck_from and stuck_from + int(speeds[stuck_from:70].argmax())
    stuck = JointSeries(log.times, log.joints[np.arange(len(log.times)).clip(max=stop)])
    assert idle_log([trace], arm, log, is_compared=False) == []
    [finding] = idle_log([trace], arm, stuck, is_compared=False)
    assert (finding.kind, finding.nature, finding.start) == ("log", "frozen", pytest.approx(stop / 10))


def test_screening_sees_a_frozen_video_before_any_camera_is_known(audited):
    cameras = {"cameras": ("front",), "riding": frozenset()}
    setting = AuditSetting(out=audited.out, options=ReadOptions(), digest="", has_numbers=True, **cameras)
    episodes = find_episodes([audited.data_set])
    sound, frozen = (screen(setting, audited.station.arm, episodes[number], no_progress) for number in (2, 3))
    assert frozen.has_flaws and not sound.has_flaws and sound.agreement > frozen.agreement
