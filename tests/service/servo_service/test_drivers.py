"""The examples that move robots, against a simulated Franka and a stand-in for LeRobot."""

import json
import runpy
import signal
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from armsight.guidance import PointGoal
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.sources import Source
from armsight.service.client import Client, driving
from armsight.service.errors import Refusal
from armsight.simulation.spider import HOME, spider
from tests.service.servo_service.stand_ins import LiveAgent, ReadingStation, served

ROOT = Path(__file__).parents[3]
ARM = spider()
POINT = ARM.tool_pose(np.array(HOME))[:3, 3] + np.array([0, 0.03, 0.01])
KEYS = [f"{name}.pos" for name in ARM.joint_names]
GAINS = np.radians([1, -1, 1, 1, 1, -1, 1, 0.04])
"""Degrees, with two joints reversed, and a gripper that runs from 0 to 100."""


@dataclass
class FollowerConfig:
    port: str
    id: str
    use_degrees: bool = True
    disable_torque_on_disconnect: bool = True


class Follower:
    """Has the methods of LeRobot's `SO101Follower`. Its zeros are 4 degrees from where its station believes."""

    def __init__(self):
        self.joints = np.array(HOME)
        self.calls = []
        self.on_action = lambda: None

    def __call__(self, config):
        self.config = config
        return self

    def connect(self, calibrate=True):
        assert not calibrate
        self.calls.append("connect")

    def get_observation(self):
        return dict(zip(KEYS, self.joints / GAINS + 4, strict=True)) | {"front": np.zeros((2, 2, 3), np.uint8)}

    def send_action(self, action):
        self.calls.append("send_action")
        for key, value in action.items():
            self.joints[KEYS.index(key)] = (value - 4) * GAINS[KEYS.index(key)]
        self.on_action()
        return action

    def disconnect(self):
        assert not self.config.disable_torque_on_disconnect
        self.calls.append("disconnect")


@pytest.fixture
def follower(monkeypatch, resources):
    robot = Follower()
    module = SimpleNamespace(SO101Follower=robot, SO101FollowerConfig=FollowerConfig)
    monkeypatch.setitem(sys.modules, "lerobot.robots.so_follower", module)
    given = tuple(Source(column=key) for key in KEYS)
    found = tuple(replace(source, gain=gain) for source, gain in zip(given, GAINS, strict=True))
    station = ReadingStation(ARM, LogReading(given=given, found=found, units=(None,) * len(KEYS)))
    robot.agent = LiveAgent(station, lambda: robot.joints)
    robot.address = resources.enter_context(served(robot.agent))

    def run(*options):
        arguments = [*map(str, POINT), "--port", "stand-in", "--id", "arm", "--connect", robot.address, *options]
        monkeypatch.setattr(sys, "argv", ["example", *arguments])
        with pytest.raises(SystemExit) as caught:
            runpy.run_path(str(ROOT / "examples/12_guide_a_lerobot_arm.py"))
        return caught.value.code

    robot.run = run
    return robot


def test_a_lerobot_arm_is_not_touched_without_the_flag_and_reaches_the_point_with_it(follower):
    assert not follower.run()
    assert follower.calls == []
    assert not follower.run("--move")
    assert np.linalg.norm(ARM.tool_pose(follower.joints)[:3, 3] - POINT) < 0.001
    assert follower.joints[-1] == HOME[-1]
    assert follower.calls[-1] == "disconnect"


def test_ctrl_c_sends_a_lerobot_arm_no_further_and_leaves_it_holding(follower):
    follower.on_action = lambda: signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        follower.run("--move")
    assert follower.calls == ["connect", "send_action", "disconnect"]


def test_a_robot_is_stopped_when_the_goal_is_refused_and_when_the_arm_stays_unseen(follower, monkeypatch):
    stops = []
    driver = SimpleNamespace(encoders=dict, obey=lambda guidance: None, stop=lambda: stops.append(True))
    monkeypatch.setattr(driving, "PATIENCE_S", 0.1)
    with Client(follower.address) as client:
        with pytest.raises(Refusal, match="metres"), client.servo.guide() as guide:
            driving.drive(guide, driver, PointGoal((500, 0, 0)))
        follower.agent.newest = lambda: "The camera is unplugged."
        with client.servo.guide() as guide:
            assert driving.drive(guide, driver, PointGoal(POINT)).reason == "The camera is unplugged."
    assert stops == [True, True]


def test_a_simulated_franka_moves_only_with_the_flag_reaches_the_point_and_stops_on_a_hang_and_on_sigterm():
    pytest.importorskip("franky_sim")
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    if subprocess.run(" ".join(isolated[:3]) + " ip link", shell=True, capture_output=True).returncode:
        pytest.skip("It needs a network namespace.")
    scenario = [sys.executable, "-m", "tests.service.servo_service.franka_scenario"]
    done = subprocess.run([*isolated, *scenario], cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout.splitlines()[-1])
    assert results["dry"] == pytest.approx([0, 0], abs=0.001)
    assert results["moved"] == pytest.approx([0, 0], abs=0.001)
    assert results["terminated"][2] == -signal.SIGTERM
    for braking, afterwards, *_ in (results["hung"], results["terminated"]):
        assert 0.001 < braking < 0.05
        assert afterwards < 0.001
