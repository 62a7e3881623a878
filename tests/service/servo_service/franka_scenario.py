"""Run the Franka example against franky-sim, and print what the simulated arm did, as JSON.

The simulator and libfranka open UDP ports on every interface, so run this in a network namespace of its own. The server
keeps the simulation's time, so that a busy machine only slows everything down.
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
import xml.etree.ElementTree as ET
from pathlib import Path
from types import SimpleNamespace

import franky_sim
import numpy as np
from franky_sim.mujoco_simulator import MujocoSimulator

from armsight.geometry.urdf import load_arm
from armsight.service.agent_service import AgentService
from armsight.service.servo_service import guiding
from tests.service.servo_service.stand_ins import LiveAgent, ReadingStation, served

EXAMPLE = Path(__file__).parents[3] / "examples/11_guide_a_franka.py"
BOX = '<visual><geometry><box size="0.05 0.05 0.05"/></geometry></visual>'


def fr3(folder):
    """The simulator's own description, with boxes for meshes."""
    robot = ET.parse(Path(franky_sim.__file__).with_name("assets") / "fr3_clean.urdf")
    for link in robot.findall("link"):
        link[:] = [ET.fromstring(BOX)]
    robot.write(folder / "fr3.urdf")
    return load_arm(folder / "fr3.urdf", tool="link8")


def scenario(simulator, robot, agent, address):
    arm = agent.station.arm

    def tool():
        return arm.tool_pose(simulator.data.qpos[: len(arm.joints)].copy())[:3, 3]

    def start(point, *options):
        command = [sys.executable, EXAMPLE, *map(str, point), "--host", robot.hostname, "--connect", address, *options]
        return subprocess.Popen(command, stdout=sys.stderr)

    def wait(seconds):
        end = simulator.data.time + seconds
        while simulator.data.time < end:
            time.sleep(0.01)

    def travel(example):
        origin = tool()
        while np.linalg.norm(tool() - origin) < 0.015 and example.poll() is None:
            time.sleep(0.01)

    def way_in(seconds):
        origin = tool()
        wait(seconds)
        return np.linalg.norm(tool() - origin)

    before = tool()
    goal = before + np.array([0.02, 0.03, 0.02])
    results = {"dry": [start(goal).wait(), np.linalg.norm(tool() - before)]}
    results["moved"] = [start(goal, "--move").wait(), np.linalg.norm(tool() - goal)]
    with start(goal + np.array([0, -0.3, 0]), "--move") as example:
        travel(example)
        with agent.lock:  # The server hangs.
            results["hung"] = [way_in(0.7), way_in(0.2)]
        travel(example)
        example.send_signal(signal.SIGTERM)
        results["terminated"] = [way_in(0.7), way_in(0.2), example.wait()]
    return results


def main():
    with tempfile.TemporaryDirectory() as folder, MujocoSimulator() as simulator:
        robot = simulator.add_robot()
        station = ReadingStation(fr3(Path(folder)))
        guiding.time = SimpleNamespace(time=lambda: simulator.data.time)
        agent = LiveAgent(station, lambda: simulator.data.qpos[: len(station.arm.joints)], guiding.time.time)
        described = AgentService(station, Path(folder) / "events.sqlite")
        with franky_sim.SimulationServer(simulator, ["127.0.0.1"]) as server, served(agent, described) as address:
            server.run_async()
            print(json.dumps(scenario(simulator, robot, agent, address)))


if __name__ == "__main__":
    main()
