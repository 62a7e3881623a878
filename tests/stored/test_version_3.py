"""What release 0.2.0 stored still opens: a station of format 3, a run and an event log of 2, and an audit of 1.

That release wrote the files in `version_3/`. Never make them anew: a new format gets a folder of its own. To keep the
station small, both of its cameras have the view of `version_1/`, and only a few forecasting and link units were kept.
"""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import armsight
from armsight.service.events.reader import LogReader, Range
from armsight.service.events.writer import LogWriter
from armsight.visualization.feeds.audit import AuditTour
from armsight.visualization.feeds.saved_corrections import load_corrections

STORED = Path(__file__).with_name("version_3")
TAKE = Path(__file__).with_name("version_1") / "take.mp4"
TRUTH = np.loadtxt(TAKE.with_suffix(".csv"), delimiter=",", skiprows=1)[:, 1:]
LOGGED_AT = 1_700_000_000.0


@pytest.fixture(scope="module")
def station():
    return armsight.Station.open(STORED / "station")


def tool_errors(arm, joints, truth=TRUTH):
    return np.linalg.norm(arm.tool_pose(np.array(joints, float))[:, :3, 3] - arm.tool_pose(truth)[:, :3, 3], axis=1)


def test_a_station_has_all_its_parts(station):
    front, twin = station.cameras
    assert (front.name, twin.name, twin.delay_s) == ("front", "twin", 0.01)
    assert front.perception.camera_model.opening_reader and not twin.perception.camera_model.opening_reader
    assert_allclose(front.perception.bias.corrections, 1e-4)
    assert station.reading.found
    assert station.arsom.readout is not None and len(station.arsom.phase_successors) == 10


def test_a_station_tracks_with_both_cameras_and_forecasts(station):
    agent = station.agent(forecast=0.25)
    frames = armsight.read_frames(TAKE)
    both = [agent.interpret(image, time, camera=name) for time, image in frames for name in station.camera_names]
    seen = both[1::2]
    assert tool_errors(station.arm, [one.posture.joints for one in seen]).mean() < 0.005
    forecasts = [one.forecast.posture.joints for one in seen[4:-2]]
    unmoved = tool_errors(station.arm, TRUTH[4:-2], TRUTH[6:])
    assert tool_errors(station.arm, forecasts, TRUTH[6:]).mean() < unmoved.mean() / 2
    movements = [movement for one in both for movement in one.movements]
    assert {"Resting", "Seizing"} <= {movement.predicate for movement in movements}
    assert all(movement.novelty > 0 for movement in movements)


def test_a_station_describes_a_runs_links(station, tmp_path):
    run = armsight.describe(STORED / "run/links.csv", station=station, out=tmp_path / "run")
    assert tool_errors(station.arm, run.frames["joints"]).mean() < 0.01


def test_a_run_gives_its_postures_forecasts_movements_faults_and_corrections():
    run = armsight.Run(STORED / "run")
    rows = list(csv.DictReader((STORED / "run/postures.csv").read_text().splitlines()))
    postures = [[float(row[name]) for name in run.scene.arm.joint_names] for row in rows]
    assert run.complete and list(run.scene.cameras) == ["front", "twin"]
    assert_allclose([run.interpretation(index).posture.joints for index in range(len(run))], postures, atol=1e-5)
    seen = run.interpretation(12)
    assert {link.camera for link in seen.links if len(link.contour_px)} == {"front", "twin"}
    forecast = run.scene.arm.tool_pose(seen.forecast.posture.joints)[:3, 3]
    assert_allclose(forecast, [float(rows[12][f"forecast_{axis}"]) for axis in "xyz"], atol=1e-5)
    assert [(movement.predicate, movement.holding) for movement in run.movements] == [
        ("Resting", "no"),
        ("Seizing", "no"),
        ("Stretching-down", "no"),
    ]
    assert [(fault.nature, fault.joints, fault.start) for fault in run.faults] == [("offset", ("joint2",), 1.0)]
    assert [movement.predicate for movement in load_corrections(run)] == ["Waiting", "Seizing", "Stretching-down"]


def test_an_event_log_keeps_its_events_and_takes_more(tmp_path):
    path = shutil.copy(STORED / "events.sqlite", tmp_path / "events.sqlite")
    new = armsight.Movement("Carrying", LOGGED_AT + 6, LOGGED_AT + 7, 1.0, 0.5, "yes")
    with LogWriter(path) as writer:
        writer.append(LOGGED_AT + 8, [new])
    log = LogReader(path)
    assert [event.movement for event in log.all_movements(Range())] == [
        armsight.Movement("Seizing", LOGGED_AT, LOGGED_AT + 2, 0.75, 0.25, "no"),
        armsight.Movement("Grasping", LOGGED_AT + 2, LOGGED_AT + 3.5, 0.5, 1.5, "yes"),
        new,
    ]
    [event] = log.all_faults(Range())
    assert (event.fault.nature, event.fault.camera, event.fault.end) == ("covered", "twin", LOGGED_AT + 4)


def test_an_audit_gives_its_verdicts_evidence_and_runs():
    audit = armsight.Audit(STORED / "audit")
    good, frozen = audit.episodes()
    [finding] = frozen.findings
    assert (audit.good_episodes, frozen.verdict, finding.kind, finding.nature) == (["good"], "faulty", "log", "frozen")
    assert (audit.folder / finding.evidence.picture).is_file() and len(finding.evidence.logged) == len(TRUTH)
    assert [one.nature for one in audit.findings] == ["zeros", "in step"]
    assert list(audit.placements[0].cameras) == ["front", "twin"]
    assert good.movements and audit.run(good).tracked == len(TRUTH)
    assert AuditTour(audit.folder).open().faults[0].nature == "frozen"
