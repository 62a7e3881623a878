import io
import threading
import time
from itertools import islice

import grpc
import numpy as np
import pytest
from PIL import Image

from armsight.errors import ArmsightError
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.service.agent_service import live_loop
from armsight.service.errors import Refusal
from tests.recordings.live.network_cameras import MjpegCamera
from tests.service import scripted
from tests.service.scripted import eventually, red


def test_a_reading_holds_all_that_the_agent_saw(live, scene):
    before = time.time()
    reading = live.posture(contours=True, jpeg=True)
    seen, arm = reading.interpretation, scene.arm
    assert tuple(reading.joints) == arm.joint_names
    assert seen.posture.joints == pytest.approx(0.4, abs=0.02)
    assert seen.posture.deviations == pytest.approx(0.01)
    assert seen.prediction == pytest.approx(seen.posture.joints + 0.25)
    assert reading.base_from_tool == pytest.approx(arm.tool_pose(seen.posture.joints))
    assert (seen.unit, seen.confidence) == (0, 0.75) and seen.predicate in scripted.WORDS
    (link,) = seen.links
    assert (link.link, link.centre_px, link.confidence) == (arm.links[1].name, (3, 4), 0.5)
    np.testing.assert_array_equal(link.contour_px, [[1, 2], [3, 4], [np.nan, np.nan], [5, 6]])
    assert np.array(Image.open(io.BytesIO(reading.jpeg))) == pytest.approx(red(102), abs=6)
    assert before - 0.05 <= seen.time + reading.age <= time.time() + 0.05
    assert reading.frames > 0 and reading.position >= 0


def test_contours_and_the_frame_come_only_on_request_and_events_never(live):
    for reading in islice(live.watch_postures(), 12):
        assert reading.jpeg is None and not reading.interpretation.movements
        assert not any(link.contour_px.size for link in reading.interpretation.links)


def test_without_encoders_every_joint_is_unchecked(live, scene):
    seen = live.posture().interpretation
    assert seen.encoders is None and seen.unchecked == scene.arm.joint_names


def test_the_cameras_latency_is_part_of_the_age(serve, red_video):
    reading = next(reading for reading in serve(red_video, latency=3.0).watch_postures() if not reading.stale)
    assert reading.age >= 3 and reading.interpretation.time <= time.time() - 3


def test_a_slow_caller_gets_the_newest_reading_and_no_backlog(live):
    readings = live.watch_postures()
    first = next(readings)
    eventually(lambda: live.posture().frames > first.frames + 20)
    assert next(reading for reading in readings if not reading.stale).frames > first.frames + 10


def test_the_rate_can_be_limited(live):
    begun = time.monotonic()
    assert len(list(islice(live.watch_postures(max_rate_hz=5), 4))) == 4
    assert time.monotonic() - begun > 0.59
    with pytest.raises(Refusal) as refusal:
        next(live.watch_postures(max_rate_hz=float("nan")))
    assert refusal.value.code == grpc.StatusCode.INVALID_ARGUMENT


def test_without_a_source_nothing_is_said_of_the_arm(serve):
    client = serve()
    reading = client.posture(contours=True, jpeg=True)
    assert (reading.status, reading.age, reading.joints, reading.jpeg) == ("stale", None, {}, None)
    assert "--source" in reading.interpretation.reason
    assert client.service.seen_posture() is None


def test_a_lost_arm_has_a_reason_and_no_posture(serve, resources):
    client = serve(resources.enter_context(MjpegCamera(red(0))).url)
    reading = next(reading for reading in client.watch_postures() if not reading.stale)
    assert (reading.status, reading.interpretation.reason, reading.joints) == ("lost", "It is dark.", {})


def test_a_tracker_that_hangs_makes_the_posture_stale_and_frames_are_dropped(serve, red_video, scene, monkeypatch):
    free, interpret = threading.Event(), scripted.Agent.interpret
    monkeypatch.setattr(scripted.Agent, "interpret", lambda *frame, **_: free.wait(30) and interpret(*frame))
    free.set()
    client = serve(red_video)
    eventually(client.service.seen_posture)
    free.clear()
    reading = next(reading for reading in client.watch_postures() if reading.stale)
    assert reading.interpretation.posture is None and client.service.seen_posture() is None
    assert client.posture().dropped > 20
    free.set()
    eventually(lambda: client.posture().status == "tracking")


def test_a_tracker_that_finds_the_arm_slowly_is_led_back_to_the_present(serve, red_video, monkeypatch):
    def slow_after_a_jump(agent, image, moment, encoders, **_):
        if not agent.count or moment - agent.time > 0.6:
            time.sleep(0.8)
        return interpret(agent, image, moment, encoders)

    interpret = scripted.Agent.interpret
    monkeypatch.setattr(scripted.Agent, "interpret", slow_after_a_jump)
    client = serve(red_video)
    eventually(lambda: (reading := client.posture()).status == "tracking" and reading.age < 0.5)


def test_a_tracker_that_crashes_is_replaced_and_its_movement_interrupted(live, monkeypatch, caplog):
    events = live.subscribe_predicates(after=0)
    with monkeypatch.context() as patch:
        patch.setattr(scripted.Agent, "interpret", lambda *frame, **_: 1 / 0)
        eventually(lambda: "tracker failed" in live.posture().interpretation.reason)
    assert next(event for event in events if event.interrupted)
    assert next(events).phase == "begun"
    assert "ZeroDivisionError" in caplog.text


def test_a_wall_clock_that_steps_is_followed(live, monkeypatch):
    class Ahead:
        monotonic = time.monotonic

        def time():
            return time.time() + 3600

    events = live.subscribe_predicates()
    monkeypatch.setattr(live_loop, "time", Ahead)
    assert next(event for event in events if event.interrupted).movement.end < time.time()
    assert next(events).movement.start > time.time() + 3500


def test_a_video_of_another_shape_stops_the_server(serve, resources, tmp_path):
    with VideoWriter(tmp_path / "square.mp4", 64, 64, 30) as writer:
        writer.write(red(100, (64, 64)))
    client = serve(writer.path)
    eventually(lambda: client.server.failure)
    with pytest.raises(ArmsightError, match=r"64 x 64.*64 x 48"):
        resources.close()


def test_watching_says_stale_when_the_server_goes_and_ends_when_the_client_closes(live):
    readings = live.watch_postures()
    next(readings)
    live.server.stop()
    assert next(reading for reading in readings if "does not answer" in reading.interpretation.reason).stale
    threading.Timer(0.1, live.close).start()
    assert all(reading.stale for reading in readings)
