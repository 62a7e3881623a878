import threading

import grpc
import numpy as np
import pytest

from armsight.geometry.camera import Camera
from armsight.geometry.transforms import look_at, transform
from armsight.service.address import Listener
from armsight.service.client import Client
from armsight.service.errors import Refusal
from armsight.service.server import Server
from armsight.service.servo_service import ServoService
from armsight.service.servo_setup import ServoSetup
from armsight.service.stubs import servo_targets_pb2 as pb
from armsight.service.stubs.servo_pb2_grpc import ServoPredictorStub
from armsight.simulation.prints import random_print
from tests.servo.reach.learned import planner
from tests.servo.targets.scenes import CAMERA, FACE, SIZE, depth_of, picture_of, true_corners

BASE_FROM_TARGET = transform((0, 0, 0.7), (0.5, 0.1, 0.05))
COLOUR = CAMERA.posed(look_at((0.75, 0.1, 0.5), (0.5, 0.08, 0.05)))
RANGING = Camera(200, 150, 170, 170, 100, 75, camera_from_base=transform(translation=(0.04, 0, 0)) @ COLOUR.pose)
PICTURE = picture_of(COLOUR.pose @ BASE_FROM_TARGET)
DEPTH = np.round(1000 * depth_of(RANGING.pose @ BASE_FROM_TARGET, RANGING)).astype(np.uint16)


@pytest.fixture(scope="module")
def client():
    with Server([ServoService(ServoSetup(planner=planner()))], Listener("127.0.0.1:0")) as server:
        client = Client(str(server.address))
        yield client
        client.close()


@pytest.mark.parametrize(
    "how",
    [{"depth": DEPTH, "depth_camera": RANGING}, {"depth": depth_of(COLOUR.pose @ BASE_FROM_TARGET)}, {"size": SIZE}],
)
def test_a_located_target_is_reached(client, how):
    target = client.servo.locate_target(FACE, PICTURE, COLOUR, **how)
    assert target.corners_px == pytest.approx(true_corners(COLOUR.pose @ BASE_FROM_TARGET), abs=0.3)
    assert target.base_from_target == pytest.approx(BASE_FROM_TARGET, abs=5e-3)

    arm = planner().workspace.arm
    start = dict(zip(arm.joint_names[::-1], (0.1, 0.6, 0.2, 0.3, 0.1, -0.5), strict=True))
    plan = client.servo.plan_reach(target.base_from_target[:3, 3], start, standoff=0.2)
    assert (plan.arm, dict(zip(plan.joint_names, plan.waypoints[0], strict=True))) == (arm.name, start)
    assert np.linalg.norm(arm.tool_pose(plan.waypoints[-1])[:3, 3] - (0.5, 0.1, 0.25)) < 0.016


def test_not_found_and_no_plan_are_answers(client):
    target, plan = client.servo.locate_target(FACE, random_print(4, 200)), client.servo.plan_reach((2, 0, 0))
    assert not target.found and target.reason and target.corners_px is None
    assert not plan.planned and "outside the workspace" in plan.reason and not len(plan.waypoints)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda servo: servo.locate_target(b"", PICTURE), "needs reference_image"),
        (lambda servo: servo.locate_target(FACE, b"not a picture"), "no whole JPEG or PNG"),
        (lambda servo: servo.locate_target(FACE, PICTURE, Camera(400, 300, 0, 0, 0, 0)), "focal lengths"),
        (lambda servo: servo.locate_target(FACE, PICTURE, COLOUR, depth=DEPTH), "not aligned"),
        (lambda servo: servo.locate_target(FACE, PICTURE, COLOUR, size=(0.2, 0)), "width and height"),
        (lambda servo: servo.plan_reach((0.5, 0, 0.2), {"elbow": 1}), "lacks joint_1"),
        (lambda servo: servo.plan_reach((0.5, 0, 0.2), standoff=np.nan), "x, y and z"),
    ],
)
def test_bad_requests_are_invalid_arguments(client, call, words):
    with pytest.raises(Refusal, match=words) as refusal:
        call(client.servo)
    assert refusal.value.code == grpc.StatusCode.INVALID_ARGUMENT


def test_a_request_without_a_target_is_refused(client):
    with pytest.raises(grpc.RpcError, match="needs a target"):
        ServoPredictorStub(client.channel).PlanReach(pb.PlanReachRequest())


def test_a_server_that_is_learning_says_so_and_the_client_waits(monkeypatch):
    learned = threading.Event()
    monkeypatch.setattr("armsight.service.servo_service.targets.LEARNING_WAIT_S", 0.05)
    monkeypatch.setattr("armsight.servo.reach.practice.learned_planner", lambda _: learned.wait(60) and planner())
    with Server([ServoService(ServoSetup())], Listener("127.0.0.1:0")) as server:
        client = Client(str(server.address))
        assert ServoPredictorStub(client.channel).PlanReach(pb.PlanReachRequest()).learning
        threading.Timer(0.3, learned.set).start()
        assert client.servo.plan_reach((0.5, 0, 0.2)).planned
        client.close()
