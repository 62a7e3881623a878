"""The window against `armsight serve` in another process, whose agent reads every joint from the picture's red."""

import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from armsight.agent.station_info import StationInfo
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.service.client import Client
from armsight.simulation.spider import demo_camera, spider
from armsight.visualization.feeds.live import LiveFeed
from tests.service import scripted

SCENE = StationInfo(spider(), demo_camera(scripted.SIZE), scripted.WORDS, (1, 3), scripted.WORDS)


@pytest.fixture
def serve(tmp_path):
    def start(red, listen="127.0.0.1:0", scene=SCENE, log="events.sqlite"):
        (tmp_path / "station").write_bytes(scene.to_bytes())
        command = ["serve", "--station", tmp_path / "station", "--log", tmp_path / log, "--listen", listen]
        if red is not None:
            with VideoWriter(tmp_path / "red.mp4", *scripted.SIZE, 10, preset="ultrafast") as video:
                for _ in range(1800):
                    video.write(scripted.red(red))
            command += ["--source", video.path]
        command = [sys.executable, "-m", "tests.service.scripted", *command]
        server = servers.enter_context(subprocess.Popen(command, cwd=Path(__file__).parents[3], stdout=subprocess.PIPE))
        servers.callback(server.kill)
        server.address = server.stdout.readline().decode().split()[2].rstrip(",")
        return server

    with ExitStack() as servers:
        yield start


def follow(address, **options):
    return LiveFeed(address, lambda: Client(address, patience=0.2), **options)


def shows(window, red):
    if window.header.alarm or not window.moment:
        return False
    hand = window.panels.reconstruction.view.links[7].user_matrix
    return np.allclose(hand, spider().link_poses(np.full(8, red / 255))[7], atol=0.08)


def test_it_follows_a_server_pauses_and_survives_a_restart(show, serve, until):
    server = serve(red=102)
    window = show(follow(server.address))
    feed, playhead = window.feed, window.playhead
    until(lambda: shows(window, 102) and len(feed.movements) > 3 and window.panels.log.model.rowCount() > 3)
    until(lambda: shows(window, 102) and window.moment.index > 0)  # The log's movements can come before a second frame.
    assert feed.picture(window.moment.index)[1][0, 0].tolist() == pytest.approx((102, 40, 200), abs=6)
    assert window.moment.seen.links and feed.clock(feed.duration, 0)[-8:-6].strip() in hours_about_now()

    window.panels.time.play.click()
    window.tick()
    paused, count = window.moment.seen.time, len(feed.times)
    until(lambda: len(feed.times) > count + 3)
    assert window.moment.seen.time == paused
    playhead.step(-1)
    until(lambda: window.moment.seen.time < paused)
    playhead.to_end()

    server.kill()
    server.wait()
    until(lambda: window.header.word == "DISCONNECTED")
    assert window.moment.seen.posture is None
    panels, before = window.panels, feed.movements[0]
    serve(red=204, listen=server.address)
    until(lambda: shows(window, 204) and feed.starts[-1] > feed.times[~feed.frames["tracking"]].max())
    assert window.panels is panels and feed.movements[0] == before
    until(lambda: (feed.ends[:-1] <= feed.starts[1:] + 1e-3).all())  # The log's events come apart from the frames.


def hours_about_now():
    return {str(time.localtime(time.time() + seconds).tm_hour) for seconds in (-200, 2)}


def test_it_waits_for_a_server_and_takes_up_another_station(show, serve, until):
    server = serve(red=None)
    window = show(follow(server.address))
    until(lambda: window.header.word == "STALE" and "no source" in window.header.alarm.detail)
    server.kill()
    server.wait()
    until(lambda: window.header.word == "DISCONNECTED")
    late = show(follow(server.address, frames_kept=10))
    until(lambda: late.header.word == "DISCONNECTED" and server.address in late.header.alarm.detail)
    other = replace(SCENE, map_shape=(3, 1))
    serve(red=51, listen=server.address, scene=other, log="other.sqlite")
    until(lambda: shows(window, 51) and shows(late, 51))
    assert window.panels.scene.map_shape == (3, 1)
    window.close()
    first = late.feed.times[0]
    until(lambda: late.feed.times[0] > first + 1)
    assert len(late.feed.times) <= 10 and late.moment.seen.time == late.feed.duration


def test_a_fault_reaches_the_window_and_clears(show, serve, until):
    server = serve(red=102)
    window = show(follow(server.address))
    with Client(server.address) as client, client.joint_reporter() as reporter:

        def faults_when_reading(value):
            reporter.send({"joint1": value})
            return window.moment.faults if window.moment else ()

        until(lambda: faults_when_reading(1.4))
        assert window.header.encoders == "It is off." and window.panels.time.joints.readings[0][1] == "fault"
        until(lambda: not faults_when_reading(0.4) and window.feed.faults[0].end is not None)
