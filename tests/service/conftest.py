import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from armsight.agent.station_info import StationInfo
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.recordings.live.source import LiveSource
from armsight.service.address import Listener
from armsight.service.agent_service import AgentService
from armsight.service.client import Client
from armsight.service.server import Server
from armsight.simulation.spider import demo_camera, spider
from tests.service import scripted

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in ("TOKEN", "CA", "SOURCE", "CONNECT"):
        monkeypatch.delenv(f"ARMSIGHT_{name}", raising=False)


@pytest.fixture(scope="session")
def scene():
    return StationInfo(spider(), demo_camera(scripted.SIZE), scripted.WORDS, (1, 3), scripted.WORDS)


@pytest.fixture(scope="session")
def red_video(tmp_path_factory):
    """A minute in which the scripted agent sees every joint at 0.4."""
    with VideoWriter(tmp_path_factory.mktemp("video") / "red.mp4", *scripted.SIZE, 30, preset="ultrafast") as writer:
        for _ in range(1800):
            writer.write(scripted.red(102))
    return writer.path


@pytest.fixture
def resources():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def log(tmp_path):
    return tmp_path / "events.sqlite"


@pytest.fixture
def serve(scene, log, resources):
    """Starts a server in this process, and returns a client that has it as `.server`."""

    def start(source=None, station=None, listener=None, latency=0.0, **client_options):
        service = AgentService(station or scripted.Station(scene), log, source and LiveSource(str(source)), latency)
        server = resources.enter_context(Server([service], listener or Listener("127.0.0.1:0")))
        client = resources.enter_context(Client(server.address, **client_options))
        client.server, client.service = server, service
        return client

    return start


@pytest.fixture
def live(serve, red_video):
    client = serve(red_video)
    scripted.eventually(lambda: client.posture().status == "tracking")
    return client


@pytest.fixture
def spawn(resources):
    """Starts `armsight serve` as a process. It has `.address` unless it refused to start."""

    def start(*options, module="armsight", listen="127.0.0.1:0", **popen):
        command = [sys.executable, "-m", module, "serve", "--listen", listen, *map(str, options)]
        process = subprocess.Popen(
            command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen
        )
        resources.enter_context(process)
        resources.callback(process.kill)
        if line := process.stdout.readline():
            process.address = line.split()[2].rstrip(",")
        return process

    return start


@pytest.fixture
def spawn_scripted(spawn, scene, tmp_path):
    (station := tmp_path / "station").write_bytes(scene.to_bytes())
    return lambda *options, **more: spawn("--station", station, *options, module="tests.service.scripted", **more)
