"""A real station on an episode that it never saw, with the things that go wrong in a cell."""

import shutil
from itertools import groupby

import cv2
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from armsight.agent.station import Station
from armsight.errors import ArmsightError
from armsight.geometry.raster import link_image
from armsight.perception import tracker
from armsight.perception.checks import frame_check
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log import read_joint_log
from armsight.simulation.pictures import Studio
from armsight.values import UNKNOWN, Posture


@pytest.fixture(scope="module")
def station(taught):
    return Station.open(taught.station)


@pytest.fixture(scope="module")
def frames(taught):
    return list(open_footage(taught.video).frames())


@pytest.fixture(scope="module")
def truth(taught, station):
    return read_joint_log(taught.log, station.arm)


def watched(station, frames, spoil=None, during=(2, 4), encoders=lambda time: None, **options):
    agent = station.agent(**options)
    return [
        agent.interpret(spoil(image) if spoil and during[0] <= time < during[1] else image, time, encoders(time))
        for time, image in frames
    ]


@pytest.fixture(scope="module")
def plain(station, frames):
    return watched(station, frames)


def tool_errors(station, truth, results):
    tools = [station.arm.tool_pose(np.array([r.posture.joints, truth.at(r.time)]))[:, :3, 3] for r in results]
    return np.linalg.norm(np.diff(tools, axis=1), axis=2) / station.arm.length


def shifted(pixels):
    move = np.float32([[1, 0, pixels], [0, 1, 0]])
    return lambda image: cv2.warpAffine(image, move, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def test_every_frame_is_tracked_from_the_first_and_the_links_are_where_the_arm_is(station, truth, plain):
    assert {seen.status for seen in plain} == {"tracking"}
    assert tool_errors(station, truth, plain).max() < 0.02
    arm, seen = station.arm, plain[50]
    centres = np.einsum(
        "lij,lj->li", arm.link_poses(truth.at(seen.time))[:, :3], np.c_[arm.link_centres, np.ones(len(arm.links))]
    )
    expected = dict(zip((link.name for link in arm.links), station.camera.project_from_base(centres), strict=True))
    assert len(seen.links) >= 7
    for link in seen.links:
        assert link.centre_px == pytest.approx(expected[link.link], abs=2)


def test_a_posture_depends_on_no_later_frame_and_on_no_encoder(station, frames, plain):
    again = watched(station, frames[:40], encoders=lambda time: np.full(len(station.arm.joints), 0.3))
    assert np.array_equal([seen.posture.joints for seen in again], [seen.posture.joints for seen in plain[:40]])


def test_the_prediction_is_nearer_the_next_posture_than_the_last_posture_is(station, truth, plain):
    tool = lambda joints: station.arm.tool_pose(np.array(joints))[:, :3, 3]  # noqa: E731
    following = tool([truth.at(seen.time) for seen in plain[2:]])
    predicted, repeated = tool([s.prediction for s in plain[1:-1]]), tool([s.posture.joints for s in plain[1:-1]])
    assert (
        np.linalg.norm(predicted - following, axis=1).mean() < 0.7 * np.linalg.norm(repeated - following, axis=1).mean()
    )


@pytest.mark.parametrize("trouble", ["covered", "another scene", "no arm", "knocked"])
def test_a_picture_without_the_arm_is_lost_at_once_and_found_again_within_a_second(station, frames, truth, trouble):
    def without_the_arm(image):
        background = station.perception.camera_model.background.image
        return cv2.resize(background, image.shape[1::-1]) ^ noise.integers(0, 4, image.shape, "u1")

    noise = np.random.default_rng(0)
    spoil, reason = {
        "covered": (lambda image: image // 40, frame_check.DARK),
        "another scene": (lambda image: image[::-1].copy(), frame_check.STRANGE),
        "no arm": (without_the_arm, tracker.NOT_FOUND),
        "knocked": (shifted(30), frame_check.KNOCKED),
    }[trouble]
    results = watched(station, frames[:60], spoil)
    assert {(s.status, s.predicate, s.posture, s.reason) for s in results[20:40]} == {("lost", UNKNOWN, None, reason)}
    assert tool_errors(station, truth, results[50:]).max() < 0.02


def test_between_searches_a_partly_hidden_arm_is_followed_but_not_across_a_leap(station, frames, truth):
    (time, image), arm, camera = frames[50], station.arm, station.camera
    joints = truth.at(time)
    hidden = cv2.dilate((link_image(arm, camera, joints) == arm.chain[2]).astype("u1"), np.ones((9, 9))) > 0
    spoiled = np.where(hidden[..., None], np.uint8((90, 60, 40)), image)
    turn = np.eye(len(joints))[0]
    ends = camera.project_from_base(arm.tool_pose(np.array([joints, joints + 0.01 * turn]))[:, :3, 3])
    per_pixel = 0.01 * turn / np.linalg.norm(ends[1] - ends[0])

    def is_followed(off_px):
        eye = tracker.Tracker(station.perception)
        eye.see(image, 0.0, None)
        expected = Posture(joints + off_px * per_pixel, np.diag(0.01**2 + 0.2**2 * turn))
        return eye.see(spoiled, 0.01, expected).belief is not None

    assert is_followed(4) and not is_followed(24)


def test_a_stream_that_freezes_in_mid_movement_is_lost(station, frames, truth):
    tools = station.arm.tool_pose(truth.at([time for time, _ in frames]))[:, :3, 3]
    fastest = int(np.linalg.norm(np.diff(tools[:100], axis=0), axis=1).argmax())
    results = watched(
        station, frames[: fastest + 30], lambda _: frames[fastest].image, (fastest / 10, fastest / 10 + 2)
    )
    assert {seen.reason for seen in results[fastest + 5 : fastest + 19]} == {tracker.FROZEN}
    assert tool_errors(station, truth, results[-2:]).max() < 0.02


@pytest.mark.parametrize(
    "spoil", [shifted(5), lambda image: (image * (0.5, 0.4, 0.3)).astype(np.uint8)], ids=["nudge", "dusk"]
)
def test_a_nudged_camera_and_other_light_are_followed(station, frames, truth, spoil):
    assert tool_errors(station, truth, watched(station, frames[:50], spoil)).max() < 0.02


def test_a_still_arm_gives_one_resting(station, truth):
    studio, agent = Studio(station.arm, station.camera), station.agent()
    told = [m for n in range(50) for m in agent.interpret(studio.picture(truth.at(5.0)), n / 10).movements]
    assert [word for word, _ in groupby(m.predicate for m in (*told, *agent.finish().movements))] == ["Resting"]


def test_a_withheld_link_has_no_estimate_and_is_carried_by_the_others(station, frames, truth):
    name = station.arm.links[4].name
    results = watched(station, frames[:30], withheld=[name])
    assert name not in {link.link for seen in results for link in seen.links}
    assert tool_errors(station, truth, results).max() < 0.02


@pytest.mark.parametrize(
    ("image", "time", "cause"),
    [
        (np.zeros((10, 10, 3), "u1"), 1, "10x10"),
        (np.zeros((300, 400), "u1"), 1, "RGB"),
        (None, 0, "must rise"),
        (None, np.nan, "must rise"),
    ],
)
def test_a_bad_frame_is_refused_and_the_track_goes_on(station, frames, image, time, cause):
    agent = station.agent()
    agent.interpret(frames[0].image, 0)
    with pytest.raises(ArmsightError, match=cause):
        agent.interpret(frames[1].image if image is None else image, time)
    assert agent.interpret(frames[1].image, 0.1).status == "tracking"


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("station.npz", lambda data: data[: len(data) // 2], "damaged"),
        ("station.npz", lambda data: data[:5000] + bytes(100) + data[5100:], "damaged"),
        ("station.json", lambda data: b"", "damaged"),
        ("station.json", lambda data: data.replace(b'"format_version": ', b'"format_version": 9'), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_station_is_refused(taught, tmp_path, name, damage, cause):
    copy = shutil.copytree(taught.station, tmp_path / "station")
    (copy / name).write_bytes(damage((copy / name).read_bytes()))
    with pytest.raises(ArmsightError, match=cause):
        Station.open(copy)


def test_postures_do_not_depend_on_the_number_of_blas_threads(station, frames):
    def joints(threads):
        with threadpool_limits(threads, "blas"):
            return [seen.posture.joints for seen in watched(station, frames[:30])]

    assert np.array_equal(joints(1), joints(2))
