"""An arm with slack, mistuned drives, and a stand-in for the agent that sees it late, with noise and a bias."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.servo.guide.guide import Guide
from armsight.simulation.spider import HOME, demo_camera, spider
from armsight.values import Interpretation, Posture

TICK_S = 0.01


@dataclass
class Rig:
    arm: Arm = field(default_factory=spider)
    start: tuple = HOME
    period: float = 0.1
    latency: float = 0.1
    drive_lag: float = 0.02
    gains: object = 1.0
    play_deg: float = 0.0
    deviation_deg: float = 0.05
    seed: int = 0
    gives_now: bool = False
    takes_positions: bool = False
    encoder_offsets: object = 0.0
    settings: object = None

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.joints = np.array(self.start, float)
        self.motors = self.joints + np.radians(self.play_deg) * self.rng.uniform(-0.5, 0.5, len(self.joints))
        self.speeds = np.zeros_like(self.joints)
        self.history = [self.joints] * (1 + round(self.latency / TICK_S))
        self.time = 0.0
        self.mishap = None
        self.commands = []
        self._phases = self.rng.uniform(0, 2 * np.pi, len(self.joints))
        self._last_posture = None
        scene = SimpleNamespace(arm=self.arm, cameras={"": demo_camera()})
        self.station = SimpleNamespace(scene=scene, reading=LogReading())
        self.guide = Guide(self.station, self.settings)

    @property
    def tool(self):
        return self.arm.tool_pose(self.joints)[:3, 3]

    @property
    def encoders(self):
        return dict(zip(self.arm.joint_names, self.motors + self.encoder_offsets, strict=True))

    def see(self):
        """`mishap` is None, or "covered" or "frozen" with the time from which the lens is."""
        taken = self.time - self.latency
        kind = self.mishap[0] if self.mishap and taken >= self.mishap[1] else ""
        if kind == "covered":
            return Interpretation(taken, "lost", "It is dark.")
        if kind != "frozen" or self._last_posture is None:
            joints = self.history[-1 - round(self.latency / TICK_S)]
            deviations = np.radians(self.deviation_deg) * np.where(self.arm.slides, 0.1, 1)
            errors = np.sin(8 * joints + self._phases) + 0.5 * self.rng.normal(size=len(joints))
            self._last_posture = Posture(joints + deviations * errors, np.diag(deviations**2))
        return Interpretation(taken, "tracking", posture=self._last_posture)

    def step(self, goal):
        now = self.time if self.gives_now else None
        command = self.guide.step(goal, self.see(), now=now, encoders=self.encoders if self.takes_positions else None)
        self.obey(command)
        return command

    def obey(self, command):
        self.commands.append(command)
        velocity = np.array([command.joint_velocities[name] for name in self.arm.joint_names])
        for _ in range(round(self.period / TICK_S)):
            if self.takes_positions:
                errors = [command.set_points.get(name, value) - value for name, value in self.encoders.items()]
                self.speeds = np.array(errors) / max(self.drive_lag, TICK_S)
            else:
                self.speeds += (self.gains * velocity - self.speeds) * TICK_S / max(self.drive_lag, TICK_S)
            self.motors = self.motors + TICK_S * self.speeds
            half_play = np.radians(self.play_deg) / 2 * ~self.arm.slides
            self.joints = self.joints.clip(self.motors - half_play, self.motors + half_play)
            self.history.append(self.joints)
        self.time += self.period

    def run(self, goal, seconds=8.0):
        """Step until the move has ended, and give the last command."""
        for _ in range(round(seconds / self.period)):
            command = self.step(goal)
            if command.has_ended:
                break
        return command

    def tool_path(self, since=0.0):
        first = round((since + self.latency) / TICK_S)
        return self.arm.tool_pose(np.array(self.history[first:]))[:, :3, 3]
