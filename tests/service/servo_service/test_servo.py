import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import grpc
import numpy as np
import pytest

from armsight.geometry.cell import goal_joints
from armsight.service.address import Listener
from armsight.service.client import Client
from armsight.service.errors import Refusal
from armsight.service.server import Server
from armsight.service.servo_service import ServoService
from armsight.service.servo_setup import ServoSetup
from armsight.servo.catalogue import NAMES
from armsight.servo.trials import far_starts, near_starts
from armsight.simulation.simulator import Simulator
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
    example = Path(__file__).parents[3] / "examples" / "05_servo_over_grpc.py"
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
        for time in (1.0, 1.1):
            reply = stream.step(CELL.goal_px + np.array([0, 200]), time)
    assert reply.camera_velocity == pytest.approx([0, 1.5 * 200 * 0.25 / CELL.hand_camera.fy, 0, 0, 0, 0], abs=1e-4)
    with pytest.raises(Refusal, match="--cell") as refusal:
        servo.predict_handoff(CORNERS, np.eye(4))
    assert refusal.value.code == grpc.StatusCode.FAILED_PRECONDITION


def test_lost_features_give_zero_velocity_and_limits_can_only_be_lowered(connect):
    robot = near_starts(CELL, 1, 0)[0].simulator(CELL)
    velocities = [np.zeros(6)]
    with connect().start(gain=5, max_speeds=[9] * 5 + [0.1], max_accelerations=[99] * 6) as stream:
        for _ in range(10):
            reply = stream.step(robot.features(), robot.time, dict(zip(JOINTS, robot.joints, strict=True)))
            velocities.append(np.array([reply.joint_velocities[name] for name in JOINTS]))
            robot.move(velocities[-1])
        for time, features in enumerate((None, CELL.goal_px * np.nan), 1):
            reply = stream.step(features, time, HOME)
            assert (reply.state, reply.joint_velocities) == ("features lost", dict.fromkeys(JOINTS, 0)) and reply.reason
    assert np.abs(velocities).max(axis=0)[5] == pytest.approx(0.1)
    assert np.abs(np.diff(velocities, axis=0)).max() == pytest.approx(4 * CELL.period)


def test_a_frozen_camera_stalls(connect):
    with connect().start("pbvs") as stream:
        replies = [stream.step(CELL.goal_px + 150, 1 + step / 20, HOME) for step in range(80)]
    assert (replies[-1].state, replies[-1].joint_velocities) == ("stalled", dict.fromkeys(JOINTS, 0))


def test_a_streams_own_joint_limit_makes_a_goal_unreachable(connect):
    robot = Simulator(CELL, goal_joints(CELL) + np.array([0.05, 0, 0, 0, 0, 0]))
    with connect().start(joint_limits=[[0.03, 1]] + 5 * [[-np.inf, np.inf]]) as stream:
        for _ in range(200):
            reply = stream.step(robot.features(), robot.time, dict(zip(JOINTS, robot.joints, strict=True)))
            robot.move(np.array([reply.joint_velocities[name] for name in JOINTS]))
    assert reply.state == "unreachable" and "joint_1" in reply.reason and robot.joints[0] >= 0.03


@pytest.mark.parametrize("name", ["ibvs", "neural"])
@pytest.mark.parametrize("is_shown", [False, True])
def test_a_converged_reply_tells_of_a_goal_that_was_computed(connect, name, is_shown):
    cell = replace(CELL, shown_px=CELL.goal_px + 9) if is_shown else CELL
    servo = connect(ServoSetup(cell, neural=network()))
    with servo.start(name) as stream:
        replies = [stream.step(cell.goal_px, 1 + step / 20, HOME) for step in range(20)]
    assert replies[-1].state == "converged"
    assert replies[-1].reason == servo.cell().goal_caveat
    assert ("computed" in replies[-1].reason) != is_shown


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
        ({"max_accelerations": [1, 1]}, {}, "max_accelerations"),
        ({"max_accelerations": [np.nan] * 6}, {}, "max_accelerations"),
        ({"joint_limits": [[1, -1]] * 6}, {}, "joint_limits"),
        ({"reach": -1}, {}, "reach"),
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
