"""Stand-ins for a station's agent, which are told the true joints and so make a closed loop cheap."""

import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.service.address import Listener
from armsight.service.server import Server
from armsight.service.servo_service import ServoService
from armsight.service.servo_setup import ServoSetup
from armsight.simulation.spider import demo_camera
from armsight.values import Interpretation, Posture

SIZE = (16, 12)
DEVIATION = 5e-4


def tracking(taken, joints):
    return Interpretation(taken, "tracking", posture=Posture(joints, DEVIATION**2 * np.eye(len(joints))))


def picture_of(joints):
    """A picture whose first bytes are the joints."""
    picture = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
    picture.ravel()[: 8 * len(joints)] = np.array(joints, float).view(np.uint8)
    return picture


@dataclass
class ReadingStation:
    """Its agent reads the joints from a `picture_of`. A black picture is lost."""

    arm: object
    reading: LogReading = field(default_factory=LogReading)
    camera_names = ("",)

    @property
    def scene(self):
        return StationInfo(self.arm, demo_camera(SIZE), (), (0, 0), ())

    def only(self, names):
        return self

    def agent(self, **options):
        return self

    def interpret(self, image, time, encoders=None, **options):
        if not image.any():
            return Interpretation(time, "lost", "It is dark.")
        return tracking(time, image.ravel()[: 8 * len(self.arm.joints)].view(float).copy())


@dataclass
class LiveAgent:
    """A server's own camera, which shows `joints()` at once."""

    station: ReadingStation
    joints: object
    clock: object = time.time
    lock: object = field(default_factory=threading.Lock)

    def newest(self):
        with self.lock:
            return tracking(self.clock(), np.array(self.joints()))


@contextmanager
def served(agent, *others):
    with Server([*others, ServoService(ServoSetup(), None, agent)], Listener("127.0.0.1:0")) as server:
        yield str(server.address)
