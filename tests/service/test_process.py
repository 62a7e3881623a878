"""A real server process, and what the world does to it."""

import resource
import signal
import socket
from itertools import islice

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from armsight.service.client import Client
from armsight.service.errors import LogReplacedError, Refusal
from armsight.service.events.reader import LogReader
from tests.recordings.live.network_cameras import MjpegCamera
from tests.service.scripted import eventually, red


@pytest.fixture
def address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def test_a_stream_that_stalls_and_returns(spawn_scripted, resources):
    def is_serving():
        return HealthStub(client.channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING

    camera = resources.enter_context(MjpegCamera(red(102)))
    server = spawn_scripted("--source", camera.url)
    client = resources.enter_context(Client(server.address))
    readings = client.watch_postures()
    assert next(reading for reading in readings if not reading.stale).status == "tracking"
    eventually(is_serving)
    events = client.subscribe_predicates()

    camera.flowing.clear()
    stale = next(reading for reading in readings if "127.0.0.1" in reading.interpretation.reason)
    assert stale.stale and not stale.joints and client.posture().stale
    eventually(lambda: not is_serving())
    assert next(event for event in events if event.interrupted).movement.end <= stale.interpretation.time
    eventually(lambda: "Cannot read" in client.posture().interpretation.reason)

    camera.image = red(204)
    camera.flowing.set()
    back = next(reading for reading in readings if not reading.stale)
    assert back.interpretation.posture.joints == pytest.approx(0.8, abs=0.02)
    assert next(events).movement.start > stale.interpretation.time + 1.5
    eventually(is_serving)
    server.terminate()
    output = "".join(server.communicate(timeout=30))
    assert "Stale" in output and "hunter2" not in output + stale.interpretation.reason


def test_kill_9_loses_nothing_and_the_client_goes_on_by_itself(spawn_scripted, red_video, address, resources, scene):
    server = spawn_scripted("--source", red_video, listen=address)
    client = resources.enter_context(Client(address))
    events, faults, reporter = client.subscribe_predicates(after=0), client.subscribe_faults(), client.joint_reporter()
    seen = []
    for _ in range(2):
        eventually(lambda: reporter.send({scene.arm.joint_names[0]: 2.0}) or list(client.faults(active=True)))
        seen += islice(events, 5)
        server.kill()
        server.wait()
        server = spawn_scripted("--source", red_video, listen=address)
        while not seen[-1].interrupted:
            seen.append(next(events))
    assert [event.sequence for event in seen] == list(range(1, len(seen) + 1))
    assert list(islice(client.subscribe_predicates(after=0), len(seen))) == seen
    for begun, ended in zip(seen[::2], seen[1::2], strict=True):
        assert (begun.phase, begun.predicate, begun.movement.start) == ("begun", ended.predicate, ended.movement.start)
    told = [(event.fault.id, event.phase) for event in islice(faults, 4)]
    assert told == [(1, "begun"), (1, "interrupted"), (3, "begun"), (3, "interrupted")]


def test_sigterm_drains_and_a_second_server_or_another_log_is_refused(spawn_scripted, red_video, tmp_path, address):
    server = spawn_scripted("--source", red_video, listen=address)
    second = spawn_scripted()
    assert second.wait(30) == 1 and second.stderr.read().startswith("error: Another server is writing")
    with Client(address) as client:
        events = client.subscribe_predicates(after=0)
        next(events)
        server.send_signal(signal.SIGTERM)
        last = next(event for event in events if event.interrupted)
        assert server.wait(30) == 0 and "Traceback" not in server.stderr.read()
        assert LogReader(tmp_path / "station.events.sqlite").last_sequences() == (last.sequence, 0)

        spawn_scripted("--log", tmp_path / "other.sqlite", listen=address)
        with pytest.raises(LogReplacedError):
            next(events)


def test_a_full_disk_stops_the_server_and_tells_everyone(spawn_scripted, red_video, log):
    server = spawn_scripted("--source", red_video, "--log", log)
    seen = []
    with Client(server.address) as client, pytest.raises(Refusal, match="free space") as refusal:
        for event in client.subscribe_predicates(after=0):
            seen.append(event)
            if len(seen) == 3:
                resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1, 1))
    assert refusal.value.code == grpc.StatusCode.DATA_LOSS
    assert server.wait(30) == 1 and f"error: Cannot use the log {log}" in server.stderr.read()
    assert LogReader(log).predicate_events(0, 1000) == seen


def test_clients_that_vanish_leave_it_answering_and_quiet(spawn_scripted, red_video):
    server = spawn_scripted("--source", red_video)
    for _ in range(50):
        with grpc.insecure_channel(server.address) as channel:
            next(channel.unary_stream("/armsight.v1.Agent/WatchPostures")(b""))
    with Client(server.address) as client:
        eventually(lambda: client.posture().status == "tracking")
    server.send_signal(signal.SIGINT)
    assert server.wait(30) == 0
    assert all("Stale" in line or "Watching" in line for line in server.stderr)


def test_without_a_station_the_servo_alone_is_served(spawn):
    with Client(spawn().address) as client:
        assert HealthStub(client.channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
        assert len(client.servo.cell().joint_names) == 6
        with pytest.raises(Refusal, match="--station"):
            client.posture()


def test_an_unsafe_address_is_refused_before_anything_starts(spawn):
    server = spawn("--station", "missing", listen="0.0.0.0:0")
    assert server.wait(30) == 1 and "needs TLS and a token" in server.stderr.read()
