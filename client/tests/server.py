"""The real server, around an agent that reads the joints from a picture's first pixels. It runs in the whole product.

It prints two addresses: that of a station with one camera, and that of one with the cameras `front` and `side`.
"""

import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.service.address import Listener
from armsight.service.agent_service import AgentService
from armsight.service.server import Server
from armsight.service.servo_service import ServoService
from armsight.service.servo_setup import ServoSetup
from armsight.simulation.spider import demo_camera, spider
from armsight.values import Posture
from tests.service import scripted


class Station(scripted.Station):
    def agent(self, **options):
        return Agent(self.scene.arm)


class Agent(scripted.Agent):
    def interpret(self, image, time, encoders=None, **options):
        seen = super().interpret(image, time, encoders, **options)
        if seen.posture is None:
            return seen
        high, low, _ = image[0, : len(self.arm.joints)].astype(float).T
        joints = (256 * high + low - 2**15) / 10_000
        return replace(seen, posture=Posture(joints, 1e-8 * np.eye(len(joints))))


def main(folder):
    camera = demo_camera(scripted.SIZE)
    one = StationInfo(spider(), camera, scripted.WORDS, (1, 3), scripted.WORDS)
    two = replace(one, named_cameras={"front": camera, "side": camera.posed(np.eye(4))})
    with ExitStack() as stack:
        for number, scene in enumerate([one, two]):
            agent = AgentService(Station(scene), folder / f"{number}.sqlite")
            services = [agent, ServoService(ServoSetup(), agent=agent)]
            print(stack.enter_context(Server(services, Listener("127.0.0.1:0"))).address, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
