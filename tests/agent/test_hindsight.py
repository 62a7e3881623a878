import csv

import numpy as np
import pytest

import armsight
from armsight.agent import hindsight
from armsight.perception.detection.schedule import SearchSchedule


def test_a_smooth_run_is_whole_and_the_same_in_pieces(taught, tmp_path, monkeypatch):
    whole = armsight.watch(taught.video, station=taught.station, out=tmp_path / "whole", smooth=True)
    monkeypatch.setattr(hindsight, "PIECE_S", 3.0)
    monkeypatch.setattr(hindsight, "OVERLAP_S", 2.0)
    pieces = armsight.watch(taught.video, station=taught.station, out=tmp_path / "pieces", smooth=True, video=True)
    assert pieces.frames["joints"] == pytest.approx(whole.frames["joints"], abs=1e-4)
    assert len(list(armsight.read_frames(tmp_path / "pieces/annotated.mp4"))) == len(whole) == whole.tracked
    with (tmp_path / "whole/postures.csv").open() as file:
        words = [row["predicate"] for row in csv.DictReader(file)]
    assert words == whole.table()["predicate"].to_pylist()
    assert {"Seizing", "Grasping", "Stretching-up"} <= set(words)


def test_the_arm_is_followed_back_to_where_it_came_into_view(taught, monkeypatch):
    station = armsight.Station.open(taught.station)
    log = armsight.read_joint_log(taught.log, station.arm)
    monkeypatch.setattr(SearchSchedule, "is_due", lambda _, time, *__: time >= 2.5)
    agent = station.agent()
    behind = hindsight.Hindsight(agent, station)
    causal = []
    for time, image in list(armsight.read_frames(taught.video))[:35]:
        images = {"": image * (time >= 1)}
        causal.append(agent.interpret(images, time))
        assert behind.add(causal[-1], images) == []
    final, _ = behind.finish()
    assert [seen.status for seen in causal] == ["lost"] * 25 + ["tracking"] * 10
    assert [seen.status for seen in final] == ["lost"] * 10 + ["tracking"] * 25
    tools = station.arm.tool_pose(np.array([[seen.posture.joints, log.at(seen.time)] for seen in final[10:]]))
    assert np.abs(tools[:, 0] - tools[:, 1])[:, :3, 3].max() < 0.005
