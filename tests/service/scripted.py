"""A station whose agent follows a script, so that the protocol can be tested quickly and exactly.

`python -m tests.service.scripted serve ...` is the real command with this station in place of a taught one.
"""

import sys
import time as clock
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.values import Ending, Fault, Interpretation, LinkEstimate, Movement, Posture

WORDS = ("Seizing", "Grasping", "Carrying")
MOVEMENT_S = 0.1
SIZE = (64, 48)


@dataclass
class Station:
    scene: StationInfo
    reading: LogReading = field(default_factory=LogReading)

    @classmethod
    def open(cls, path):
        return cls(StationInfo.from_bytes(Path(path).read_bytes(), path))

    camera_names = ("",)

    def only(self, names):
        return self

    def agent(self, *, cameras=None, forecast=None):
        return Agent(self.scene.arm)


class Agent:
    """Every joint is at the picture's mean red over 255. Black is lost. An encoder that is 0.5 off is a fault."""

    def __init__(self, arm):
        self.arm, self.movement, self.fault, self.count, self.faults, self.time = arm, None, None, 0, 0, 0.0

    def interpret(self, image, time, encoders=None, *, camera="", log_rows=None):
        assert image.shape == (SIZE[1], SIZE[0], 3) and image.dtype == np.uint8
        self.time, red = time, image[..., 0].mean() / 255
        told = {"movements": self._movements(time), "settled_until": time, "encoders": encoders}
        if red < 0.02:
            return Interpretation(time, "lost", "It is dark.", **told)
        joints = np.full(len(self.arm.joints), red)
        contour = np.array([[1, 2], [3, 4], [np.nan, np.nan], [5, 6]])
        return Interpretation(
            time,
            "tracking",
            posture=Posture(joints, np.eye(len(joints)) * 1e-4),
            links=(LinkEstimate(self.arm.links[1].name, (3.0, 4.0), 0.5, contour),),
            prediction=joints + 0.25,
            predicate=self.movement.predicate,
            confidence=0.75,
            unit=0,
            unchecked=self.arm.joint_names[1:2],
            faults=self._faults(time, np.nan if encoders is None else encoders[0] - red),
            **told,
        )

    def finish(self):
        return Ending(
            *(() if open is None else (replace(open, end=self.time),) for open in (self.movement, self.fault))
        )

    def _movements(self, time):
        if self.movement and time - self.movement.start < MOVEMENT_S:
            return ()
        ended = (replace(self.movement, end=time),) if self.movement else ()
        self.movement, self.count = Movement(WORDS[self.count % len(WORDS)], time, None, 0.75), self.count + 1
        return (*ended, self.movement)

    def _faults(self, time, offset):
        if abs(offset) > 0.5 and not self.fault:
            self.faults += 1
            joints = self.arm.joint_names[:1]
            self.fault = Fault(self.faults, "encoder", "offset", joints, time, time, None, offset, "rad", "It is off.")
            return (self.fault,)
        if abs(offset) < 0.5 and self.fault:
            cleared, self.fault = replace(self.fault, end=time), None
            return (cleared,)
        return ()


def red(value, size=SIZE):
    return np.full((size[1], size[0], 3), (value, 40, 200), np.uint8)


def eventually(question, seconds=30):
    """The first true answer. The limit is only there to end a failing test."""
    give_up = clock.monotonic() + seconds
    while not (answer := question()):
        assert clock.monotonic() < give_up, "It never happened."
        clock.sleep(0.02)
    return answer


if __name__ == "__main__":
    from armsight.cli import main

    sys.modules["armsight.agent.station"] = sys.modules[__name__]
    main()
