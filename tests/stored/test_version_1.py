"""What release 0.1.0 stored still opens, and gives what it gave then.

That release wrote the files in `version_1/`, for the built-in arm and cells. Never make them anew: a new format gets a
folder of its own. To keep the station small, its detector is a network of five layers that was trained from nothing.
`answers.json` has what the servo models answered before they were saved.
"""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from armsight.agent.run_reader import Run
from armsight.agent.station import FORMAT_VERSION, Station
from armsight.errors import ArmsightError
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log import read_joint_log
from armsight.service.events.reader import LogReader, Range
from armsight.service.events.writer import LogWriter
from armsight.servo.handoff.predictor import HandoffPredictor
from armsight.servo.neural import NeuralMap
from armsight.servo.reach.memory import Memory
from armsight.servo.reach.practice import practise
from armsight.values import Movement

STORED = Path(__file__).with_name("version_1")
ANSWERS = json.loads((STORED / "answers.json").read_text())
LOGGED_AT = 1_700_000_000.0


@pytest.fixture
def stored(tmp_path):
    """A copy, since opening may upgrade a file."""
    return shutil.copytree(STORED, tmp_path / "stored")


@pytest.mark.parametrize("is_saved_again", [False, True])
def test_a_station_tracks_and_describes(stored, is_saved_again):
    if is_saved_again:
        Station.open(stored / "station").save(stored / "station")
    station = Station.open(stored / "station")
    arm = station.arm
    truth = np.loadtxt(stored / "take.csv", delimiter=",", skiprows=1)[:, 1:]
    assert_allclose(read_joint_log(stored / "take.csv", arm, reading=station.reading).joints, truth)
    agent = station.agent()
    seen = [agent.interpret(image, time) for time, image in open_footage(stored / "take.mp4").frames()]
    tools = arm.tool_pose(np.array([one.posture.joints for one in seen]))[:, :3, 3]
    assert np.linalg.norm(tools - arm.tool_pose(truth)[:, :3, 3], axis=1).mean() < 0.005
    assert {"Resting", "Seizing"} <= {movement.predicate for one in seen for movement in one.movements}


def test_a_station_of_a_later_release_is_refused(stored):
    (stored / "station/station.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(ArmsightError, match="Upgrade Armsight"):
        Station.open(stored / "station")


def test_a_run_gives_its_postures_movements_and_faults(stored):
    run = Run(stored / "run")
    rows = list(csv.DictReader((stored / "run/postures.csv").read_text().splitlines()))
    postures = [[float(row[name]) for name in run.scene.arm.joint_names] for row in rows]
    assert run.complete
    assert_allclose([run.interpretation(index).posture.joints for index in range(len(run))], postures, atol=1e-5)
    assert all(len(link.contour_px) for link in run.interpretation(12).links) and run.interpretation(12).links
    assert [movement.predicate for movement in run.movements] == ["Resting", "Seizing", "Stretching-down"]
    assert [(fault.nature, fault.joints, fault.start) for fault in run.faults] == [("offset", ("joint2",), 1.0)]
    assert run.find_source() == stored / "take.mp4"


def test_a_predicate_log_keeps_its_events_and_takes_more(stored):
    new = Movement("Carrying", LOGGED_AT + 6, LOGGED_AT + 7, 1.0)
    with LogWriter(stored / "events.sqlite") as writer:
        writer.append(LOGGED_AT + 8, [new])
    log = LogReader(stored / "events.sqlite")
    assert [event.movement for event in log.all_movements(Range())] == [
        Movement("Seizing", LOGGED_AT, LOGGED_AT + 2, 0.75),
        Movement("Grasping", LOGGED_AT + 2, LOGGED_AT + 3.5, 0.5),
        new,
    ]
    (event,) = log.all_faults(Range())
    assert (event.fault.joints, event.fault.end, event.fault.size) == (("elbow",), LOGGED_AT + 4, 0.1)


def test_a_neural_controller_gives_the_same_increments(stored):
    network = NeuralMap.load(stored / "neural.npz")
    assert_allclose(network(np.linspace(-10, 10, network.goal_px.size)), ANSWERS["neural"], atol=1e-6)


def test_a_handoff_predictor_gives_the_same_pose_and_checks_it_in_its_cell(stored):
    predictor = HandoffPredictor.load(stored / "handoff.npz")
    home = predictor.cell.arm.tool_pose(predictor.cell.home)
    handoff = predictor.predict(ANSWERS["handoff"]["corners_px"], home)
    assert_allclose(handoff.base_from_tool[:3, 3], ANSWERS["handoff"]["place"], atol=1e-6)
    assert handoff.joints is not None


def test_a_reach_memory_keeps_what_it_learned_and_learns_on(stored):
    memory = Memory(stored / "reach.sqlite")
    assert memory.learner("q-learning").values.sum() == pytest.approx(ANSWERS["reach"]["value_sum"])
    assert practise(memory, "q-learning", 4).episodes == 4
    assert memory.history("q-learning")[:3, 0].tolist() == ANSWERS["reach"]["steps"]
