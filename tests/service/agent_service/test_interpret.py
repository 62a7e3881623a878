import io

import grpc
import numpy as np
import pytest
from PIL import Image

from armsight.service.errors import Refusal
from armsight.service.limits import MAX_INTERPRET_STREAMS, MAX_MESSAGE_BYTES
from armsight.service.messages.clock import timestamp
from armsight.service.messages.geometry import decode_pose
from armsight.service.stubs import agent_pb2 as pb
from armsight.service.stubs.agent_pb2_grpc import AgentStub
from armsight.values import Movement
from tests.service.scripted import eventually, red


def saved(image, form):
    Image.fromarray(image).save(file := io.BytesIO(), form)
    return file.getvalue()


def ask(client, **fields):
    request = pb.InterpretRequest(**{"time": timestamp(0), **fields})
    (reply,) = AgentStub(client.channel).Interpret(iter([request]))
    return reply


def raw(image, form):
    return pb.RawImage(width_px=image.shape[1], height_px=image.shape[0], format=form, pixels=image.tobytes())


def test_every_kind_of_picture_gives_the_same_posture(serve, scene):
    client, image = serve(), red(102)
    for content in [
        {"encoded_image": saved(image, "JPEG")},
        {"encoded_image": saved(image, "PNG")},
        {"encoded_image": saved(image[..., 0].astype(np.uint16) * 257, "PNG")},
        {"raw_image": raw(image, pb.PIXEL_FORMAT_RGB8)},
        {"raw_image": raw(image[..., ::-1], pb.PIXEL_FORMAT_BGR8)},
        {"raw_image": raw(image[..., 0], pb.PIXEL_FORMAT_MONO8)},
        {"raw_image": raw(red(102, (2880, 2160)), pb.PIXEL_FORMAT_RGB8)},
    ]:
        reply = ask(client, **content)
        assert reply.joints[0].position == pytest.approx(0.4, abs=0.01)
    poses = scene.arm.link_poses(np.array([joint.position for joint in reply.joints]))
    assert np.array([decode_pose(link.base_from_link) for link in reply.link_poses]) == pytest.approx(poses)


def test_each_stream_has_its_own_tracker_on_its_own_clock_and_logs_nothing(serve, scene):
    client = serve()
    with client.agent() as one, client.agent(contours=True) as other:
        assert one.interpret(red(100), 50.0).movements == (Movement("Seizing", 50.0, None, 0.75),)
        assert one.interpret(red(100), 50.5).predicate == "Grasping"
        seen = other.interpret(saved(red(100), "PNG"), 7.0, {scene.arm.joint_names[0]: 2.0})
        assert (seen.time, seen.predicate, seen.faults[0].raised) == (7.0, "Seizing", 7.0)
        assert seen.links[0].contour_px.shape == (4, 2)
        one.interpret(red(100), 50.55)
        assert one.finish().movements == (Movement("Grasping", 50.5, 50.55, 0.75),)
        assert other.finish().faults[0].end == 7.0
    assert not list(client.movements()) and not list(client.faults())


def test_time_must_rise(serve):
    with serve().agent() as agent, pytest.raises(Refusal, match="order of time"):
        agent.interpret(red(100), 1.0)
        agent.interpret(red(100), 1.0)


def test_malformed_frames_are_invalid_arguments(serve):
    client, jpeg = serve(), saved(np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8), "JPEG")
    for cause, fields in [
        ("needs a time", {}),
        ("needs a time", {"encoded_image": jpeg, "time": None}),
        ("JPEG or PNG", {"encoded_image": b""}),
        ("JPEG or PNG", {"encoded_image": b"\x89PNG and no more"}),
        ("JPEG or PNG", {"encoded_image": jpeg[:1500]}),
        ("JPEG or PNG", {"encoded_image": saved(red(1), "GIF")}),
        ("at most 4096", {"encoded_image": saved(np.zeros((3000, 4000), bool), "PNG")}),
        ("another shape", {"encoded_image": saved(red(1, (64, 64)), "PNG")}),
        ("needs a format", {"raw_image": raw(red(1), 0)}),
        ("without padding", {"raw_image": raw(red(1), pb.PIXEL_FORMAT_MONO8)}),
        ("not empty", {"raw_image": pb.RawImage(format=pb.PIXEL_FORMAT_RGB8)}),
        ("Use: ", {"encoded_image": jpeg, "encoders": {"wheel": 1}}),
    ]:
        with pytest.raises(grpc.RpcError, match=cause) as error:
            ask(client, **fields)
        assert error.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_an_oversized_message_is_refused(serve):
    with pytest.raises(grpc.RpcError) as error:
        ask(serve(), encoded_image=bytes(MAX_MESSAGE_BYTES + 1))
    assert error.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_streams_are_limited_and_a_closed_one_frees_its_place(serve):
    def admitted():
        agent = client.agent()
        try:
            agent.interpret(red(100), 0.0)
        except Refusal as refusal:
            assert refusal.code == grpc.StatusCode.RESOURCE_EXHAUSTED
            return None
        return agent

    client = serve()
    agents = [admitted() for _ in range(MAX_INTERPRET_STREAMS)]
    assert all(agents) and not admitted()
    with agents[0]:
        pass
    eventually(admitted)
