from types import SimpleNamespace

import grpc
import numpy as np
import pytest

from armsight.guidance import GuideSettings, PixelGoal, Plane, PointGoal, PoseGoal, PostureGoal, TargetGoal
from armsight.recordings.live.source import LiveSource
from armsight.service.agent_service import AgentService
from armsight.service.client import Client
from armsight.service.client.frames import frame_request
from armsight.service.errors import Refusal
from armsight.service.messages.guidance import decode_goal, decode_settings, encode_goal, encode_settings
from armsight.service.stubs import servo_pb2 as pb
from armsight.service.stubs.servo_pb2_grpc import ServoPredictorStub
from armsight.simulation.spider import HOME, spider
from tests.service import scripted
from tests.service.servo_service.stand_ins import ReadingStation, picture_of, served
from tests.servo import test_fixed_camera as fixed
from tests.servo.guide.rig import Rig

ARM = spider()
POINT = ARM.tool_pose(np.array(HOME))[:3, 3] + np.array([0, 0.05, 0.03])
GOAL = PointGoal(POINT)


@pytest.fixture
def connect(resources, log):
    def start(station=None, source=None):
        agent = AgentService(station or ReadingStation(ARM), log, source)
        return resources.enter_context(Client(resources.enter_context(served(agent, agent))))

    return start


def test_a_goal_and_frames_are_all_that_a_stream_needs(connect):
    client = connect()
    rig = Rig(gains=1.2)
    with client._connection.duplex(ServoPredictorStub(client.channel).Guide) as stream:
        for _ in range(60):
            seen = rig.see()
            frame = frame_request(picture_of(seen.posture.joints), 100 + seen.time)
            reply = stream.ask(pb.GuideRequest(tool_goal=dict(zip("xyz", POINT, strict=True)), frame=frame))
            if reply.state != pb.SERVO_STATE_RUNNING:
                break
            rig.obey(reply)
    assert reply.state == pb.SERVO_STATE_CONVERGED
    assert np.linalg.norm(rig.tool - POINT) < 0.0015


def test_the_client_gets_set_points_and_a_viewer_the_goal_and_the_path(connect):
    client = connect()
    rig = Rig(takes_positions=True, encoder_offsets=0.07)
    assert client.servo.guidance() is None
    with client.servo.guide(GuideSettings(max_tool_speed=0.04)) as guide:
        for _ in range(10):
            seen = rig.see()
            command = guide.step(GOAL, picture_of(seen.posture.joints), seen.time, now=rig.time, encoders=rig.encoders)
            rig.obey(command)
        shown = client.servo.guidance()
    assert 0.025 < np.linalg.norm(rig.tool - rig.tool_path()[0]) < 0.041
    assert command.seen.posture.joints == pytest.approx(seen.posture.joints)
    assert command.base_from_tool == pytest.approx(ARM.tool_pose(seen.posture.joints))
    assert shown.goal == pytest.approx(POINT)
    assert shown.path[[0, -1]] == pytest.approx(np.array([rig.tool, POINT]), abs=0.006)
    scripted.eventually(lambda: client.servo.guidance() is None)


def test_a_dark_picture_and_a_frame_that_comes_again_stop_the_arm_but_not_the_stream(connect):
    picture = picture_of(HOME)
    with connect().servo.guide() as guide:
        frames = [(picture, 1.0), (picture, 1.0), (picture, 1.1), (0 * picture, 1.2), (picture, 1.3)]
        commands = [guide.step(GOAL, *frame) for frame in frames]
    assert [any(one.joint_velocities.values()) for one in commands] == [True, False, True, False, True]
    assert "stale" in commands[1].reason
    assert (commands[3].state, commands[3].reason) == ("features lost", "It is dark.")


def test_the_servers_own_camera_guides_and_a_picture_that_never_answers_stalls(connect, scene, red_video):
    client = connect(scripted.Station(scene), LiveSource(str(red_video)))
    goal = PointGoal(ARM.tool_pose(np.full(len(HOME), 0.5))[:3, 3])
    with client.servo.guide() as guide:
        scripted.eventually(lambda: any(guide.step(goal).joint_velocities.values()))
        assert scripted.eventually(lambda: guide.step(goal).state == "stalled")
        with pytest.raises(Refusal, match="server's cameras"):
            guide.step(goal, scripted.red(100), 1.0)


@pytest.mark.parametrize(
    ("steps", "code", "words"),
    [
        ([{}], "FAILED_PRECONDITION", "--source"),
        ([{"time": 1}, {}], "INVALID_ARGUMENT", "a frame or a time"),
        ([{"time": 1}, {"time": 2, "now": 2}], "INVALID_ARGUMENT", "every request"),
        ([{"time": 2}, {"time": 1}], "INVALID_ARGUMENT", "order of time"),
        ([{"time": 1, "encoders": {"knee": 0}}], "INVALID_ARGUMENT", "set-points"),
    ],
)
def test_a_mistake_is_named(connect, steps, code, words):
    with pytest.raises(Refusal, match=words) as caught, connect().servo.guide() as guide:
        for step in steps:
            guide.step(GOAL, picture_of(HOME) if "time" in step else None, **step)
    assert caught.value.code == grpc.StatusCode[code]


def test_a_server_with_no_station_says_what_it_needs():
    with served(None) as address, Client(address) as client:
        with pytest.raises(Refusal, match="--station"), client.servo.guide() as guide:
            guide.step(GOAL)
        with pytest.raises(Refusal, match="--station"), client.servo.start(fixed_camera=True) as stream:
            stream.step(None)


@pytest.mark.parametrize(
    "goal",
    [
        None,
        PoseGoal(ARM.tool_pose(np.array(HOME))),
        PixelGoal((3, 4), 0.02, Plane((0, 0, 0.1), (0, 1, 1)), "side"),
        PostureGoal({"a": 0.5}),
        TargetGoal(ARM.tool_pose(np.array(HOME)), 0.03),
    ],
)
def test_each_goal_survives_the_wire(goal):
    decoded = decode_goal(encode_goal(goal))
    assert type(decoded) is type(goal)
    for name, value in vars(goal).items() if goal else ():
        same = getattr(decoded, name)
        if isinstance(value, Plane):
            assert np.array_equal([same.point, same.normal], [value.point, value.normal])
        else:
            assert same == pytest.approx(value)


def test_settings_survive_the_wire():
    settings = GuideSettings(tolerance=0.01, max_age=0.2, max_speeds={"a": 0.1}, joint_limits={"a": (-1, 0)})
    assert decode_settings(encode_settings(settings)) == settings
    assert decode_settings(pb.GuideRequest().settings) == GuideSettings()


def test_a_fixed_cameras_servo_takes_the_camera_and_the_arm_from_the_station():
    agent = SimpleNamespace(station=fixed.STATION)
    robot = fixed.STARTS[0].simulator(fixed.CELL, fixed.HELD)
    names = fixed.CELL.arm.joint_names
    with served(agent) as address, Client(address) as client:
        options = {"target_points": fixed.CELL.corners, "fixed_camera": True}
        with client.servo.start("pbvs", fixed.GOAL_PX + 20, **options) as stream:
            for _ in range(120):
                joints = dict(zip(names, robot.joints, strict=True))
                reply = stream.step(robot.features(), robot.time, joints, goal_px=fixed.GOAL_PX)
                robot.move(np.array([reply.joint_velocities[name] for name in names]))
        with client.servo.start("ibvs", fixed.GOAL_PX, camera=fixed.CELL.fixed_camera, **options) as stream:
            own = stream.step(fixed.GOAL_PX + 20)
    assert reply.state == "converged"
    assert fixed.tool_miss_mm(robot, fixed.GOAL) < 4
    assert own.camera_velocity is None
    assert own.target_velocity.any()
