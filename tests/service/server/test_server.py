import pickle
import socket
import subprocess
import sys

import grpc
import numpy as np
import pytest
from google.protobuf import descriptor_pool, message_factory
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse, HealthListRequest
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from armsight.errors import ArmsightError
from armsight.service.address import Listener, read_token
from armsight.service.client import Client
from armsight.service.errors import AuthenticationError, Refusal, UnavailableError
from armsight.service.server import interceptor
from tests.service.scripted import eventually

TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    certificate, key = (tmp_path_factory.mktemp("tls") / name for name in ("cert.pem", "key.pem"))
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


def test_the_station_arrives_whole(serve, scene):
    got = serve().scene()
    joints = np.linspace(0.01, 0.7, len(scene.arm.joints))
    assert got.arm.vertices(joints) == pytest.approx(scene.arm.vertices(joints))
    assert got.arm.tool_pose(joints) == pytest.approx(scene.arm.tool_pose(joints))
    assert np.array_equal(got.arm.mesh.faces, scene.arm.mesh.faces)
    assert np.array_equal(got.arm.mesh.face_colours, scene.arm.mesh.face_colours)
    assert (got.arm.joints, got.arm.gripper) == (scene.arm.joints, scene.arm.gripper)
    assert got.camera.project_from_base(np.eye(3)) == pytest.approx(scene.camera.project_from_base(np.eye(3)))
    assert (got.predicates, got.map_shape, got.unit_predicates) == (scene.predicates, (1, 3), scene.unit_predicates)


def test_a_client_with_no_proto_files_can_call_by_reflection(serve, scene):
    channel = serve().channel
    database = ProtoReflectionDescriptorDatabase(channel)
    assert {"armsight.v1.Agent", "grpc.health.v1.Health"} <= set(database.get_services())
    method = (
        descriptor_pool.DescriptorPool(database).FindServiceByName("armsight.v1.Agent").methods_by_name["GetStation"]
    )
    reply = channel.unary_unary("/armsight.v1.Agent/GetStation")(b"")
    assert message_factory.GetMessageClass(method.output_type).FromString(reply).arm.name == scene.arm.name


def test_health_lists_every_service(serve):
    statuses = HealthStub(serve().channel).List(HealthListRequest()).statuses
    assert statuses[""].status == statuses["armsight.v1.Agent"].status == HealthCheckResponse.SERVING


def test_health_tells_its_watchers_of_the_end(serve):
    client = serve()
    health = HealthStub(client.channel)
    assert health.Check(HealthCheckRequest(service="armsight.v1.Agent")).status == HealthCheckResponse.SERVING
    with pytest.raises(grpc.RpcError) as error:
        health.Check(HealthCheckRequest(service="other"))
    assert error.value.code() == grpc.StatusCode.NOT_FOUND
    staying, leaving = health.Watch(HealthCheckRequest()), health.Watch(HealthCheckRequest())
    assert next(staying).status == next(leaving).status == HealthCheckResponse.SERVING
    leaving.cancel()
    client.server.stop()
    assert next(staying).status == HealthCheckResponse.NOT_SERVING


@pytest.mark.parametrize("method", ["GetPosture", "SubscribePredicates", "Interpret"])
def test_bytes_that_are_no_message_are_an_invalid_argument(serve, method):
    with pytest.raises(grpc.RpcError) as error:
        list(serve().channel.unary_stream(f"/armsight.v1.Agent/{method}")(b"\xff\xff\xff"))
    assert error.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_streams_are_limited_while_single_calls_go_on(serve, monkeypatch):
    def admitted():
        try:
            return client.subscribe_predicates()
        except Refusal as refusal:
            assert refusal.code == grpc.StatusCode.RESOURCE_EXHAUSTED

    monkeypatch.setattr(interceptor, "MAX_STREAMS", 3)
    client = serve()
    streams = [admitted() for _ in range(3)]
    assert all(streams) and not admitted() and client.posture().stale
    streams[0].close()
    eventually(admitted)


@pytest.mark.parametrize("address", ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "robot.example:1", "127.0.0.1.example:1"])
def test_another_address_needs_both_tls_and_a_token(address, tls):
    for protection in [(), tls, (None, None, TOKEN)]:
        with pytest.raises(ArmsightError, match="needs TLS and a token"):
            Listener(address, *protection)
    assert TOKEN not in repr(Listener(address, *tls, TOKEN))


@pytest.mark.parametrize("address", ["50051", ":50051", "localhost", "unix:/tmp/a", "localhost:70000", "::1:5"])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(ArmsightError, match="HOST:PORT"):
        Listener(address)


def test_a_key_that_is_no_key_is_refused(tls):
    with pytest.raises(ArmsightError, match="PEM"):
        Listener("127.0.0.1:0", tls[0], tls[0])


def test_a_token_file_may_come_from_any_editor_but_not_be_weak(tmp_path):
    (file := tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n", "utf-8")
    assert read_token(file) == TOKEN
    for weak in ["", "hunter2"]:
        file.write_text(weak)
        with pytest.raises(ArmsightError, match="16 to") as error:
            read_token(file)
        assert "hunter2" not in str(error.value)


def test_with_tls_and_a_token_every_call_needs_both(serve, tls):
    client = serve(listener=Listener("127.0.0.1:0", *tls, TOKEN), token=TOKEN, ca=tls[0])
    assert client.posture().stale and client.subscribe_faults().sequence == 0
    for token in [None, TOKEN[::-1]]:
        with Client(client.server.address, token, tls[0]) as stranger:
            for call in [stranger.posture, stranger.subscribe_predicates, lambda: next(stranger.watch_postures())]:
                with pytest.raises(AuthenticationError) as refusal:
                    call()
                assert refusal.value.code == grpc.StatusCode.UNAUTHENTICATED
            with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
                ProtoReflectionDescriptorDatabase(stranger.channel).get_services()
    with Client(client.server.address, TOKEN, patience=0) as plain, pytest.raises(UnavailableError, match="TLS"):
        plain.posture()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_taken_port_is_an_error_even_if_its_owner_would_share(serve, host):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as owner, pytest.raises(ArmsightError, match="in use"):
        serve(listener=Listener(f"{host}:{owner.getsockname()[1]}"))


def test_a_clients_error_keeps_its_type_and_data_on_the_way_to_another_process(serve):
    client = serve(patience=0)
    client.server.stop()
    client.server.wait()
    with pytest.raises(UnavailableError) as raised:
        client.posture()
    error = pickle.loads(pickle.dumps(raised.value))
    assert type(error) is UnavailableError
    assert (error.code, error.address) == (grpc.StatusCode.UNAVAILABLE, client.server.address)
    assert str(error) == str(raised.value)


def test_the_client_imports_nothing_heavy():
    code = "import sys, armsight.service.client; print({'torch', 'numba', 'av', 'vtk'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
