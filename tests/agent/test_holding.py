import cv2
import numpy as np
import pytest

from armsight.agent.holding import HoldingJudge
from armsight.agent.station import Station
from armsight.geometry.jaws import Jaws
from armsight.perception.hand.gap import GapSight
from armsight.perception.hand.sight import HandSight
from armsight.perception.tracker import TrackResult
from armsight.recordings.recording import load_recordings
from armsight.simulation.pictures import Studio
from armsight.simulation.spider import OPEN, spider
from armsight.values import Movement, Posture

FROM_ABOVE = np.array([0.0, 0, -1])
BARE = GapSight(1, 0, 0, 0, FROM_ABOVE)
CLEAR = GapSight(1, 0, 0, 0.8, FROM_ABOVE)
"""The taught background, with something in it."""
LYING = GapSight(1, 0, 0.8, 0.8, FROM_ABOVE)
"""An object that has lain there for a while."""
FOREIGN = GapSight(0.2, 0.8, 0.8, 0.8, FROM_ABOVE)
HIDDEN = None
LOST = "lost"


def verdicts(*steps, fps=10):
    """Run steps of one second, each an openness, a turn of the base and each camera's sight of the gap.

    The fingers and the base move in the first half of a step. Each step is judged as a movement, 0.8 s after its end.
    """
    arm = spider()
    judge = HoldingJudge(arm, Jaws.of(arm, np.full((1, 8), OPEN)))
    said = []
    for frame in range((len(steps) + 1) * fps):
        time = frame / fps
        index = min(int(time), len(steps) - 1)
        before = steps[max(index - 1, 0)]
        openness, turn = (np.interp(time - index, (0, 0.5), (before[n], steps[index][n])) for n in range(2))
        gaps = steps[index][2:]
        posture = Posture(np.array([turn, 0.5, 0, 1.3, 0, 1.2, 0, openness * OPEN]), 1e-6 * np.eye(8))
        hands = tuple(HandSight(gap=gap) for gap in gaps)
        judge.observe(time, TrackResult() if gaps == (LOST,) else TrackResult(posture, posture, hands=hands))
        if time >= len(said) + 1.8:
            said += judge.judged([Movement("Any", len(said), len(said) + 1)])
    return " ".join(movement.holding for movement in said)


def test_a_closing_that_goes_on_while_the_arm_is_lost_gets_one_verdict():
    arm = spider()
    judge = HoldingJudge(arm, Jaws.of(arm, np.full((1, 8), OPEN)))
    for time in np.arange(0, 3, 1 / 30):
        openness = np.interp(time, (1, 1.3, 1.9), (1, 0.68, 0))
        posture = Posture(np.array([0, 0.5, 0, 1.3, 0, 1.2, 0, openness * OPEN]), 1e-6 * np.eye(8))
        seen = TrackResult(posture, posture, hands=(HandSight(gap=BARE),))
        judge.observe(time, TrackResult() if 1.3 < time < 2 else seen)
    assert judge.judged([Movement("Grasping", 1, 1.3)])[0].holding == "no"


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        pytest.param(
            [(1, 0, LYING), (0.4, 0, LYING), (0.4, 1, FOREIGN), (1, 1, FOREIGN)], "no yes yes no", id="a pick"
        ),
        pytest.param([(1, 0, CLEAR), (0, 0, CLEAR), (0, 0, CLEAR)], "no no no", id="an empty closing"),
        pytest.param([(1, 0, CLEAR), (0.4, 0, CLEAR), (0.4, 1, CLEAR)], "no no no", id="half shut and empty"),
        pytest.param([(1, 0, BARE), (0.4, 0, BARE), (0.4, 0, BARE)], "no no no", id="half shut over a bare table"),
        pytest.param([(1, 0, LYING), (0.8, 0, LYING), (0.8, 0, LYING)], "no unknown unknown", id="a drifting reading"),
        pytest.param(
            [(1, 0, LYING), (0.8, 0, LYING), (0.8, 0, LYING), (0.3, 0, LYING)],
            "no unknown unknown yes",
            id="a pick after a drift",
        ),
        pytest.param([(1, 0, BARE), (0.4, 0, BARE), (0.3, 0, BARE), (0, 0, BARE)], "no no no no", id="in steps"),
        pytest.param(
            [(1, 0, LYING), (0.6, 0, LYING), (0, 0, LYING), (0, 0, LYING)],
            "no unknown unknown unknown",
            id="fingers that go on to shut beside the object",
        ),
        pytest.param(
            [(1, 0, LYING), (0.4, 0, LYING), (0.4, 0, LYING), (0.4, 1, CLEAR)],
            "no yes no no",
            id="an object that is left behind",
        ),
        pytest.param(
            [(1, 0, LYING), (0, 0, LYING), (0, 0, LYING), (0, 1, FOREIGN)], "no unknown yes yes", id="a sheet"
        ),
        pytest.param(
            [(1, 0, CLEAR), (0.4, 0, CLEAR), (0.4, 0, CLEAR), (0.4, 1, FOREIGN)],
            "no unknown yes yes",
            id="an object that the taught background has",
        ),
        pytest.param(
            [(1, 0, CLEAR), (0.4, 0, FOREIGN), (0.4, 1, FOREIGN), (0.4, 2, CLEAR)], "no yes yes no", id="a drop"
        ),
        pytest.param([(1, 0, CLEAR), (1, 1, FOREIGN), (1, 2, FOREIGN)], "no no no", id="an open hand over clutter"),
        pytest.param([(1, 0, CLEAR), (0.4, 0, HIDDEN), (0.4, 1, HIDDEN)], "no unknown unknown", id="a hidden gap"),
        pytest.param(
            [(1, 0, CLEAR, CLEAR), (0, 0, FOREIGN, CLEAR), (0, 1, FOREIGN, CLEAR)],
            "no no no",
            id="a second camera sees through",
        ),
        pytest.param(
            [(1, 0, CLEAR), (0.4, 0, FOREIGN), (0.4, 0, FOREIGN), (0.4, 0, LOST), (0.4, 0, LOST), (0.4, 0, HIDDEN)],
            "no yes yes unknown unknown unknown",
            id="a verdict lapses",
        ),
    ],
)
def test_the_verdict_follows_the_fingers_and_the_gap(steps, expected, fps):
    assert verdicts(*steps, fps=fps) == expected


@pytest.fixture(scope="module")
def station(taught):
    return Station.open(taught.station)


@pytest.fixture(scope="module")
def episode(taught, station):
    (recording,) = load_recordings([taught.video], station.arm)
    return recording


def movements(station, frames):
    agent = station.agent()
    said = [movement for time, image in frames for movement in agent.interpret(image, time).movements]
    return [movement for movement in (*said, *agent.finish().movements) if movement.end is not None]


def holding_during(said, predicate):
    return {movement.holding for movement in said if movement.predicate == predicate}


def test_a_filmed_block_is_held_from_its_grasp_to_its_release(station, episode):
    said = movements(station, episode.footage.frames())
    assert holding_during(said, "Grasping") == holding_during(said, "Carrying") == {"yes"}
    assert holding_during(said, "Releasing") == holding_during(said, "Seizing") == {"no"}


def test_the_same_moves_without_the_block_hold_nothing(station, episode):
    studio = Studio(station.arm, station.camera)
    said = movements(station, ((time, studio.picture(episode.log.at(time))) for time in np.arange(2.6, 7.4, 0.2)))
    assert holding_during(said, "Carrying") == {"no"}
    assert all(movement.holding != "yes" for movement in said)


def test_a_grasp_behind_a_cover_is_no_grasping(station, episode):
    def covered(time, image):
        (tool,) = station.camera.project_from_base(station.arm.tool_pose(episode.log.at(time))[None, :3, 3])
        is_covered = 3.2 < time < 4.9
        return cv2.circle(image.copy(), tool.astype(int).tolist(), 22, (224, 172, 140), -1) if is_covered else image

    said = movements(station, ((time, covered(time, image)) for time, image in episode.footage.frames() if time < 7.4))
    predicates = {movement.predicate for movement in said}
    assert "Carrying" in predicates
    assert not predicates & {"Grasping", "Releasing"}
