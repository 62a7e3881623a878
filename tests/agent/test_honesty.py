"""A real station before pictures that its model does not fit. What it reports must still cover the truth."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import pytest

from armsight.agent.station import Station
from armsight.agent.taught_camera import TaughtCamera
from armsight.geometry.raster import link_image
from armsight.geometry.transforms import transform
from armsight.perception.checks.frame_check import FrameCheck
from armsight.perception.conditions import Conditions
from armsight.perception.frame.pyramid import FramePyramid, Pyramid
from armsight.perception.tracker import FROZEN
from armsight.perception.uncertainty import Uncertainty
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log import read_joint_log
from armsight.simulation.pictures import Studio
from armsight.values import Array, Interpretation

ONSET_S = 1.0
SKIN = (224, 172, 140)
FAR_DEGREES = [(-16, 48, -72, 138, 69, 100, 41), (-20, 65, -83, 138, -83, 117, -60), (128, 9, -64, 85, 62, 5, 124)]


class Frame(NamedTuple):
    time: float
    image: Array
    joints: Array


class Watched(NamedTuple):
    frame: Frame
    seen: Interpretation
    conditions: Conditions


@pytest.fixture(scope="module")
def station(taught):
    return Station.open(taught.station)


@pytest.fixture(scope="module")
def frames(taught, station):
    log = read_joint_log(taught.log, station.arm)
    return [Frame(time, image, log.at(time)) for time, image in open_footage(taught.video).frames()]


def watch(station, frames, spoil, judged_from=ONSET_S):
    agent = station.agent()
    watched = []
    for frame in frames:
        seen = agent.interpret(spoil(frame) if frame.time >= ONSET_S else frame.image, frame.time)
        watched.append(Watched(frame, seen, agent.conditions))
    return [each for each in watched if each.frame.time >= judged_from]


def deviations_off(station, watched):
    """Shaped (tracked frames, joints)."""
    tracked = [(seen.posture, frame.joints) for frame, seen, _ in watched if seen.posture]
    return np.array([abs(station.arm.difference(said.joints, true)) / said.deviations for said, true in tracked])


def assert_followed(station, watched, within=0.01):
    assert all(each.seen.posture for each in watched)
    tools = station.arm.tool_pose(np.array([[seen.posture.joints, frame.joints] for frame, seen, _ in watched]))
    assert np.linalg.norm(tools[:, 0, :3, 3] - tools[:, 1, :3, 3], axis=1).mean() < within * station.arm.length
    assert (deviations_off(station, watched) < 2).mean() > 0.85


def with_links_moved(station, frame, links, pixels):
    mask = np.isin(link_image(station.arm, station.camera, frame.joints), links)[..., None]
    bare = np.where(mask, station.perception.camera_model.background.image, frame.image)
    return np.where(np.roll(mask, pixels, (0, 1)), np.roll(frame.image, pixels, (0, 1)), bare)


@pytest.mark.parametrize("zoom", [0.97, 1.015])
def test_a_zoom_is_followed_and_told(station, frames, zoom):
    growth = cv2.getRotationMatrix2D((station.camera.cx, station.camera.cy), 0, zoom)
    watched = watch(station, frames[:35], lambda frame: cv2.warpAffine(frame.image, growth, (400, 300)), 1.4)
    assert_followed(station, watched)
    assert watched[-1].conditions.zoom == pytest.approx(zoom, abs=0.002)
    assert watched[-1].conditions.base_shift_px == 0


@pytest.mark.parametrize("curve", [lambda x: 60 + 0.75 * x, lambda x: 255 * (x / 255) ** 0.55], ids=["lifted", "gamma"])
def test_another_tone_curve_is_followed_and_leaves_no_misfit(station, frames, curve):
    watched = watch(station, frames[:35], lambda frame: curve(frame.image).astype(np.uint8), 2)
    assert_followed(station, watched)
    assert watched[-1].conditions.misfit < 0.05


def test_a_base_that_slips_is_followed_and_told(station, frames):
    slip = transform(translation=(0.02, 0.02, 0))
    base, *others = station.arm.links
    moved = [
        replace(link, parent_from_link=slip @ link.parent_from_link) if link.parent == 0 else link for link in others
    ]
    slipped = replace(station.arm, links=(replace(base, vertices=base.vertices + slip[:3, 3]), *moved))
    studio = Studio(slipped, station.camera)
    watched = watch(station, frames[:35], lambda frame: studio.picture(frame.joints), 2.1)
    assert_followed(station, watched)
    before, after = station.camera.project_from_base(np.array([np.zeros(3), slip[:3, 3]]))
    assert watched[-1].conditions.base_shift_px == pytest.approx(np.linalg.norm(after - before), abs=1)
    assert watched[-1].conditions.camera_shift_px < 1


@pytest.mark.parametrize("mishap", ["bent hand", "jumping wrist"])
def test_a_link_out_of_place_is_never_tracked_beyond_the_stated_deviations(station, frames, mishap):
    random = np.random.default_rng(0)
    chain = station.arm.chain
    spoil = {
        "bent hand": lambda frame: with_links_moved(station, frame, range(chain[-1], len(station.arm.links)), (0, 6)),
        "jumping wrist": lambda frame: with_links_moved(station, frame, [chain[-3]], random.integers(-8, 9, 2)),
    }[mishap]
    off = deviations_off(station, watch(station, frames[:22], spoil))
    assert len(off) >= 5
    assert off.max() < 5
    assert (off < 2).mean() > 0.9


def test_a_persons_hand_on_the_gripper_lowers_certainty_and_invents_no_grasp(station, frames):
    arm = station.arm
    opening = frames[0].joints[arm.gripper]
    idle = [frame for frame in frames[:40] if abs(frame.joints[arm.gripper] - opening) < 1e-4]

    def held(frame):
        centre = station.camera.project_from_base(arm.tool_pose(frame.joints)[:3, 3]).astype(int)
        palm = np.add(centre, (22, -6))
        image = cv2.ellipse(frame.image.copy(), palm, (14, 11), 20, 0, 360, SKIN, -1)
        for finger in [(-12, 9), (-15, -2), (-12, -14)]:
            cv2.line(image, palm, centre + finger, SKIN, 4)
        return image

    watched = watch(station, idle, held)
    assert not {"Grasping", "Releasing"} & {each.seen.predicate for each in watched}
    assert np.mean([each.conditions.misfit for each in watched]) > 0.2
    assert deviations_off(station, watched).max() < 5


def test_a_frozen_picture_with_a_running_clock_is_lost(station, frames):
    def frozen(frame):
        return cv2.putText(frames[10].image.copy(), f"09:41:{frame.time * 1.007:06.3f}", (8, 20), 0, 0.5, (255,) * 3)

    watched = watch(station, frames[:40], frozen, 2.2)
    assert {(each.seen.reason, each.conditions.is_frozen) for each in watched} == {(FROZEN, True)}


def test_repeated_frames_are_tracked_within_the_stated_deviations(station, frames):
    watched = watch(station, frames[:50], lambda frame: frames[round(10 * frame.time) // 2 * 2].image)
    assert_followed(station, watched, within=0.02)
    assert any(each.conditions.is_repeat for each in watched)


def test_a_cell_that_changes_entirely_is_never_lost_and_its_camera_is_still_judged(station, frames):
    other = station.perception.camera_model.background.image[::-1, ::-1]
    changes_at = ONSET_S + 5 * np.random.default_rng(0).random((6, 8)).repeat(50, axis=0).repeat(50, axis=1)

    def changed(frame):
        is_bare = link_image(station.arm, station.camera, frame.joints) < 0
        image = np.where((is_bare & (changes_at < frame.time))[..., None], other, frame.image)
        return np.roll(image, 5 * (frame.time >= 8), axis=1)

    watched = watch(station, frames[:90], changed)
    assert_followed(station, watched)
    assert max(each.conditions.camera_shift_px for each in watched if each.frame.time < 8) < 1
    assert watched[-1].conditions.camera_shift_px == pytest.approx(5, abs=0.7)


def test_a_wrongly_stabilised_stand_in_is_dropped_once_the_taught_view_is_back(station, frames):
    check = FrameCheck(station.arm, station.perception.camera_model)
    check._refer_to(FramePyramid(Pyramid(np.roll(frames[0].image, 15, axis=1)), np.ones(3)))
    assert check.check(frames[1].image, 0.0).trouble == ""
    assert check.shift.shift_px < 1


def test_far_from_the_taught_postures_a_twin_of_the_true_one_is_never_reported_as_sure(station):
    """The hand looks the same after half a turn, and only its colours tell the mirrored shoulder from the true one."""
    arm = station.arm
    studio = Studio(arm, station.camera)
    watched = []
    for index, degrees in enumerate(FAR_DEGREES):
        joints = np.append(np.radians(degrees), arm.upper[arm.gripper])
        frame = Frame(index, studio.picture(joints), joints)
        for stills in (False, True):  # With a briefly trained detector, only the thorough search is sure to find it.
            watched.append(Watched(frame, station.agent(stills).interpret(frame.image, 0), Conditions()))
    off = deviations_off(station, watched)
    assert len(off) >= 1
    assert off.max() < 5


def test_a_station_that_measured_large_errors_still_tracks_and_states_them(station, frames):
    count = len(station.arm.joints)
    slack = Uncertainty(400.0, 0.05**2 * np.eye(count), np.ones(count))
    agent = replace(station, cameras=(TaughtCamera("", replace(station.perception, uncertainty=slack)),)).agent()
    assert agent.interpret(frames[0].image, 0).posture.deviations.min() > 0.05
