"""One real camera, entered in a station several times. Each entry gets the frames late, seldom or spoiled."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import armsight
from armsight.geometry.arm import joint_units
from armsight.perception.camera_tracker import CameraTracker
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.service.address import Listener
from armsight.service.agent_service.factory import agent_service
from armsight.service.server import Server
from tests.service.scripted import eventually

SECONDS = 6.0
FPS = 10


@pytest.fixture(scope="module")
def frames(taught):
    return [frame.image for frame in armsight.read_frames(taught.video)]


@pytest.fixture(scope="module")
def single(taught):
    return armsight.Station.open(taught.station)


@pytest.fixture(scope="module")
def log(taught, single):
    return armsight.read_joint_log(taught.log, single.arm)


def entered(single, **delays):
    cameras = tuple(replace(single.cameras[0], name=name, delay_s=delay) for name, delay in delays.items())
    return replace(single, cameras=cameras)


def watch(station, frames, log, spoil):
    """`spoil` gives a camera's image for a frame's index, or None for no frame."""
    agent = station.agent()
    seen = []
    for index in range(int(SECONDS * FPS)):
        images = {name: spoil(name, index) for name in station.camera_names}
        images = {name: image for name, image in images.items() if image is not None}
        seen.append(agent.interpret(images, index / FPS, log.at(index / FPS)))
    ended = [fault for each in [*seen, agent.finish()] for fault in each.faults if fault.end is not None]
    return seen, [(fault.kind, fault.nature, fault.camera) for fault in ended]


def tool_errors(arm, seen, log):
    tools = arm.tool_pose(np.array([[each.posture.joints, log.at(each.time)] for each in seen]))[..., :3, 3]
    return np.linalg.norm(tools[:, 0] - tools[:, 1], axis=1)


@pytest.mark.parametrize(
    ("nature", "spoiled"),
    [
        ("covered", lambda frames, index: frames[index] // 50),
        ("covered", lambda frames, index: np.full_like(frames[0], 90)),
        ("silent", lambda frames, index: None),
        ("frozen", lambda frames, index: frames[10]),
        ("knocked", lambda frames, index: np.roll(frames[index], 25, axis=1)),
        ("disagrees", lambda frames, index: frames[index + 70]),
    ],
)
def test_a_camera_that_fails_is_named_and_the_others_carry_on(single, frames, log, nature, spoiled):
    station = entered(single, a=0, b=0, c=0) if nature == "disagrees" else entered(single, a=0, b=0)

    def spoil(name, index):
        return spoiled(frames, index) if name == "a" and 10 < index < 45 else frames[index]

    seen, faults = watch(station, frames, log, spoil)
    assert faults == [("camera", nature, "a")]
    assert tool_errors(station.arm, seen, log).max() < 0.015
    assert {link.camera for link in seen[-1].links} == set(station.camera_names)


def test_the_arm_is_lost_only_when_all_have_lost_it_and_each_says_why(single, frames, log):
    covered = {"a": range(10, 18), "b": range(15, 22)}
    seen, _ = watch(
        entered(single, a=0, b=0), frames, log, lambda name, index: frames[index] * (index not in covered[name])
    )
    assert [index for index, each in enumerate(seen) if each.status == "lost"] == [15, 16, 17]
    assert "a: The picture is dark" in seen[15].reason and "b: The picture is dark" in seen[15].reason


def test_late_and_seldom_frames_in_any_order_are_brought_to_the_present(single, frames, log):
    def mean_error(delay_s):
        agent = entered(single, a=0, b=delay_s).agent()
        seen = []
        for index in range(2, int(SECONDS * FPS)):
            seen.append(agent.interpret(frames[index - 1], index / FPS + 0.01, camera="b"))
            if index % 2 == 0:
                seen.append(agent.interpret(frames[index], index / FPS, camera="a"))
        assert np.diff([each.time for each in seen]).min() >= 0
        return tool_errors(single.arm, seen, log).mean()

    assert mean_error(0.11) < mean_error(0) / 2


def test_a_camera_is_missed_only_if_it_was_promised(single, frames):
    station = entered(single, a=0, b=0)
    for promised, missed in [(None, []), (["a", "b"], ["b"])]:
        agent = station.agent(cameras=promised)
        seen = [agent.interpret(frames[index], index / FPS, camera="a") for index in range(16)]
        assert [fault.camera for each in seen for fault in each.faults] == missed


def test_a_frame_needs_one_of_the_stations_cameras(single, frames):
    for name in ("", "c"):
        with pytest.raises(armsight.ChoiceError, match="Choose among: a, b"):
            entered(single, a=0, b=0).agent().interpret(frames[0], 0.0, camera=name)


@pytest.fixture(scope="module")
def take(single, frames, tmp_path_factory):
    """A station's folder, and a recording whose second camera has half the rate."""
    folder = tmp_path_factory.mktemp("several")
    entered(single, front=0, side=0).save(folder / "station")
    height, width, _ = frames[0].shape
    for name, every in [("front", 1), ("side", 2)]:
        with VideoWriter(folder / "take" / f"{name}.mp4", width, height, FPS / every) as video:
            for image in frames[:20:every]:
                video.write(image)
    return folder


def test_a_run_has_a_row_for_each_moment_and_links_for_each_frame(take):
    run = armsight.watch(take / "take", station=take / "station", out=take / "both", video=True)
    assert run.tracked == len(run) == 20
    assert [run.interpretation(index).cameras for index in (0, 1)] == [("front", "side"), ("front",)]
    with (take / "both/links.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["camera"] for row in rows] == ["front", "side", "front"] * 10
    side = [link for link in run.interpretation(0).links if link.camera == "side"]
    assert [float(rows[1][f"{link.link}.x"]) for link in side] == pytest.approx(
        [link.centre_px[0] for link in side], abs=1e-3
    )
    assert next(armsight.read_frames(take / "both/annotated.mp4")).image.shape[1] == 2 * run.scene.camera.width


def test_one_of_the_cameras_alone_gives_a_run_of_one_camera(take):
    run = armsight.watch(take / "take/side.mp4", station=take / "station", out=take / "alone")
    assert run.tracked == len(run) == 10
    assert not run.scene.named_cameras and not run.faults
    assert "camera" not in (take / "alone/links.csv").read_text()


def test_a_server_names_its_cameras_and_gives_each_ones_picture(take, tmp_path):
    sources = [f"front={take / 'take/front.mp4'}", str(take / "take/side.mp4")]
    service = agent_service(take / "station", sources, tmp_path / "log", loop=True, latency=0)
    with Server([service], Listener("127.0.0.1:0")) as server, armsight.Client(server.address) as client:
        assert list(client.scene().cameras) == ["front", "side"]

        def sees_with_both():
            reading = client.posture(contours=True, jpeg=True)
            cameras = {link.camera for link in reading.interpretation.links if len(link.contour_px)}
            return cameras == set(reading.pictures) == {"front", "side"}

        eventually(sees_with_both)
        image = next(armsight.read_frames(take / "take/side.mp4")).image
        with client.agent() as agent:
            assert agent.interpret(image, 5.0, camera="side").cameras == ("side",)
            assert agent.interpret(image, 4.99, camera="front").time == 5.0
            with pytest.raises(armsight.Refusal, match="Choose among: front, side"):
                agent.interpret(image, 6.0)


def test_a_source_that_fits_no_camera_is_refused_without_its_password(take, tmp_path):
    with pytest.raises(armsight.ChoiceError, match=r"NAME=SOURCE .* front, side") as refusal:
        agent_service(take / "station", ["rtsp://me:secret@127.0.0.1/x"], tmp_path / "log", loop=False, latency=0)
    assert "secret" not in str(refusal.value)


def test_a_misfit_that_all_cameras_share_widens_the_deviations_and_brings_no_lag(single, frames, log, monkeypatch):
    station = entered(single, a=0, b=0)
    plain, _ = watch(station, frames, log, lambda _, index: frames[index])
    monkeypatch.setattr(CameraTracker, "extra_covariance", lambda *_: np.diag((0.012 * joint_units(single.arm)) ** 2))
    doubted, _ = watch(station, frames, log, lambda _, index: frames[index])
    assert tool_errors(single.arm, doubted, log).max() < tool_errors(single.arm, plain, log).max() + 0.001
    assert doubted[-1].posture.deviations[0] > 0.012
