from dataclasses import replace

import cv2
import numpy as np
import pytest

from armsight.agent.station import Station
from armsight.perception.frame.pyramid import FramePyramid, Pyramid
from armsight.perception.opening import UNSEEN_STD
from armsight.perception.training.opening_reader import train_opening_reader
from armsight.perception.training.samples import Sample
from armsight.perception.training.scene_model import SceneModel
from armsight.simulation.pictures import Studio
from armsight.simulation.spider import OPEN
from armsight.values import no_progress

HAND_DOWN = np.array([0, 0.5, 0, 1.3, 0, 1.2, 0.9, 0])


@pytest.fixture(scope="module")
def station(taught):
    return Station.open(taught.station)


@pytest.fixture(scope="module")
def studio(station):
    return Studio(station.arm, station.camera)


def posture(place, openness):
    """The hand goes from one side of the table to the other as `place` goes from 0 to 1."""
    joints = HAND_DOWN.copy()
    joints[0] = place - 0.7
    joints[-1] = openness * OPEN
    return joints


@pytest.fixture(scope="module")
def routine(station, studio):
    """A task in which the hand's place gives its opening away: it is shut at one side, and open at the other."""
    model = station.perception.camera_model
    postures = [posture(place, place) for place in np.linspace(0, 1, 48)]
    pictures = [model.rectifier.rectify(studio.picture(joints)) for joints in postures]
    samples = [Sample(pictures[n], joints, 0, held_back=n % 4 == 1) for n, joints in enumerate(postures)]
    learned = {"rectifier": model.rectifier, "background": model.background, "appearance": model.appearance}
    return SceneModel(arm=station.arm, samples=samples, wobble_px=0, scale=1, fold_models=[], **learned)


@pytest.fixture(scope="module")
def read(routine):
    reader = train_opening_reader(routine, 0.5, no_progress)

    def read(image, joints):
        frame = FramePyramid(Pyramid(routine.rectifier.rectify(image)), np.ones(3))
        return reader.read(frame, routine.arm, routine.rectifier.pinhole, joints)

    return read


@pytest.mark.parametrize(("place", "openness"), [(0.1, 0.9), (0.9, 0.1), (0.2, 0.5), (0.8, 0.5)])
def test_the_fingers_are_read_and_not_the_routine(studio, read, place, openness):
    reading = read(studio.picture(posture(place, openness)), posture(place, place))
    assert reading.mean / OPEN == pytest.approx(openness, abs=0.12)
    assert reading.std < UNSEEN_STD * OPEN


@pytest.mark.parametrize("colour", [(224, 172, 140), (30, 30, 30), (40, 90, 200)])
def test_a_covered_hand_gives_a_vague_reading(station, studio, read, colour):
    joints = posture(0.5, 0.5)
    (tool,) = station.camera.project_from_base(station.arm.tool_pose(joints)[None, :3, 3])
    image = cv2.circle(studio.picture(joints), tool.astype(int).tolist(), 40, colour, -1)
    assert read(image, joints).std > UNSEEN_STD * OPEN


def test_a_reader_that_fails_on_held_back_frames_is_dropped(routine):
    swapped = zip(routine.samples, reversed(routine.samples), strict=True)
    samples = [replace(one, logged=other.joints) if one.held_back else one for one, other in swapped]
    assert train_opening_reader(replace(routine, samples=samples), 0.1, no_progress) is None


def test_no_reader_is_trained_if_the_fingers_never_moved(routine):
    samples = [replace(sample, logged=posture(0, 1)) for sample in routine.samples]
    assert train_opening_reader(replace(routine, samples=samples), 1, no_progress) is None
