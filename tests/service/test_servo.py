import subprocess
import sys
from pathlib import Path

import grpc
import numpy as np
import pytest

from armsight.service.address import Listener
from armsight.service.client import Client
from armsight.service.guard import Refusal
from armsight.service.server import Server
from armsight.service.servo_service import ServoService
from armsight.service.servo_setup import ServoSetup
from armsight.servo.catalogue import NAMES
from armsight.servo.trials import far_starts, near_starts
from armsight.simulation.spider import spider
from tests.servo.trained import CELL, network, predictor

JOINTS = CELL.arm.joint_names
HOME = dict(zip(JOINTS, CELL.home, strict=True))
CORNERS = CELL.fixed_view(CELL.base_from_target)


@pytest.fixture
def connect(resources):
    def start(setup=None, seen=None):
        service = ServoService(setup or ServoSetup(CELL, predictor(), network()), seen)
        server = resources.enter_context(Server([service], Listener("127.0.0.1:0")))
        return resources.enter_context(Client(server.address)).servo

    return start


def converges(stream, robot):
    with stream:
        for _ in range(600):
            joints = dict(zip(JOINTS, robot.joints, strict=True))
            reply = stream.step(robot.features(), robot.time, joints, robot.fixed_features())
            if reply.state == "converged":
                return np.linalg.norm(robot.true_features - CELL.goal_px, axis=1).mean() < 1.5
            robot.move(np.array([reply.joint_velocities[name] for name in JOINTS]))
    return False


def test_serve_with_no_station_closes_the_loop_of_the_example(spawn):
    example = Path(__file__).parents[2] / "examples" / "05_servo_over_grpc.py"
    done = subprocess.run([sys.executable, example, spawn().address], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "converged" in done.stdout, done.stderr


def test_serve_loads_saved_models(spawn, tmp_path):
    predictor().save(tmp_path / "handoff")
    network().save(tmp_path / "neural")
    with Client(spawn("--handoff", tmp_path / "handoff", "--neural", tmp_path / "neural").address) as client:
        robot = far_starts(CELL, 1, 0)[0].simulator(CELL)
        handoff = client.servo.predict_handoff(robot.fixed_features(), CELL.arm.tool_pose(robot.joints))
        robot.move_to(np.array([handoff.joints[name] for name in JOINTS]))
        assert np.isfinite(robot.true_features).all()
        assert converges(client.servo.start("neural"), near_starts(CELL, 1, 0)[0].simulator(CELL))


@pytest.mark.parametrize("name", NAMES)
def test_each_controller_closes_the_loop(connect, name):
    assert converges(connect().start(name), near_starts(CELL, 1, 0)[0].simulator(CELL))


def test_a_robot_of_ones_own_needs_no_cell(connect):
    servo = connect(ServoSetup(neural=network()))
    own = servo.start("remedied", CELL.goal_px, joint_names=JOINTS, picture_px=(1280, 960))
    assert converges(own, near_starts(CELL, 1, 0)[0].simulator(CELL))
    with servo.start("ibvs", CELL.goal_px, camera=CELL.hand_camera, depth=0.25) as stream:
        reply = stream.step(CELL.goal_px + np.array([0, 200]))
    assert reply.camera_velocity == pytest.approx([0, 1.5 * 200 * 0.25 / CELL.hand_camera.fy, 0, 0, 0, 0], abs=1e-4)
    with pytest.raises(Refusal, match="--cell") as refusal:
        servo.predict_handoff(CORNERS, np.eye(4))
    assert refusal.value.code == grpc.StatusCode.FAILED_PRECONDITION


def test_lost_features_give_zero_velocity_and_limits_can_only_be_lowered(connect):
    with connect().start(gain=20, max_speeds=[9] * 6) as stream:
        assert max(map(abs, stream.step(CELL.goal_px + 150, joints=HOME).joint_velocities.values())) == pytest.approx(1)
        for features in (None, CELL.goal_px * np.nan):
            reply = stream.step(features, joints=HOME)
            assert (reply.state, reply.joint_velocities) == ("features lost", dict.fromkeys(JOINTS, 0)) and reply.reason


def test_the_tools_pose_may_come_from_the_agent(connect):
    seen = [(CELL.arm, CELL.home)]
    servo = connect(seen=lambda: seen[0])
    assert servo.predict_handoff(CORNERS).joints == servo.predict_handoff(CORNERS, CELL.arm.tool_pose(CELL.home)).joints
    for seen[0], words in [(None, "No agent"), ((spider(), np.zeros(8)), "watches the arm")]:
        with pytest.raises(Refusal, match=words):
            servo.predict_handoff(CORNERS)


def test_a_refusal_is_an_answer(connect):
    handoff = connect().predict_handoff(CORNERS, CELL.arm.tool_pose(CELL.home), proximity=1.6)
    assert handoff.base_from_tool is None and "proximity" in handoff.refusal


@pytest.mark.parametrize(
    ("start", "step", "words"),
    [
        ({"controller": "pid"}, {}, "Choose among"),
        ({"gain": np.nan}, {}, "gain"),
        ({"max_speeds": [1, 1]}, {}, "max_speeds"),
        ({"max_speeds": [-1] * 6}, {}, "max_speeds"),
        ({"goal_px": [1, 2, 3]}, {}, "x and y"),
        ({"depth": 0.3}, {}, "need camera"),
        ({"camera": CELL.hand_camera, "goal_px": CELL.goal_px}, {}, "depth"),
        ({"controller": "kalman", "joint_names": JOINTS}, {}, "goal"),
        ({"controller": "sampling", "particles": 10**9}, {}, "particles"),
        ({}, {"joints": {"elbow": 1}}, "joint_1"),
        ({}, {"joints": None}, "joints"),
    ],
)
def test_a_malformed_stream_is_an_invalid_argument(connect, start, step, words):
    with pytest.raises(Refusal, match=words) as refusal, connect().start(**start) as stream:
        stream.step(CELL.goal_px, **{"joints": HOME} | step)
    assert refusal.value.code == grpc.StatusCode.INVALID_ARGUMENT
