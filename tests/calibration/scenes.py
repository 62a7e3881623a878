"""Simulated recordings, held in memory, whose true camera is known."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from armsight.geometry.transforms import apply, invert, rotation_vector
from armsight.recordings.footage.base import Footage
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.recording import Recording
from armsight.simulation.pictures import Studio
from armsight.simulation.programme import pick_and_place
from armsight.simulation.spider import demo_camera, spider

ARM, CAMERA = spider(), demo_camera((400, 300))
SECONDS, FPS = 14, 8


class Frames(Footage):
    def __init__(self, name, images, fps=None):
        self.path, self.name, self.images, self.fps = Path(f"{name}.mp4"), name, images, fps or 1
        self.height, self.width = images[0].shape[:2]
        self.count, self.duration, self.is_stills = len(images), (len(images) - 1) / self.fps, fps is None
        self.decoded = 0

    def _pictures(self, start):
        for index in range(int(start * self.fps), self.count):
            self.decoded += 1
            yield index / self.fps, lambda index=index: self.images[index]


def log_of(seed, delay=0.0, seconds=SECONDS):
    times = np.arange(0, seconds, 0.02)
    return JointLog(times + delay, pick_and_place(seed, seconds).joints(times))


@cache
def video(camera=CAMERA, seed=0):
    programme, studio = pick_and_place(seed, SECONDS), Studio(ARM, camera)
    times = np.arange(SECONDS * FPS) / FPS
    images = [studio.picture(programme.joints(time), programme.blocks(time)) for time in times]
    return Recording(f"take{seed}", Frames(f"take{seed}", images, FPS), log_of(seed))


@cache
def photographs(camera=CAMERA, count=5):
    rng, studio = np.random.default_rng(1), Studio(ARM, camera)
    joints = (0, 0.3, 0, 1.3, 0, 1.0, 0, 0.04) + rng.uniform(-1, 1, (count, 8)) * (1.2, 0.4, 0.8, 0.5, 1, 0.7, 1, 0.03)
    footage = Frames("photos", [studio.picture(posture) for posture in joints])
    return Recording("photos", footage, JointLog(np.arange(count, dtype=float), joints))


def with_images(recording, images):
    return replace(recording, footage=Frames(recording.name, images, FPS))


def with_joints(recording, joints):
    return replace(recording, log=replace(recording.log, joints=joints))


def lens_of(camera):
    return replace(camera, camera_from_base=None)


def errors(found, true=CAMERA):
    """In millimetres at the tool, and in degrees."""
    tools = ARM.tool_pose(found.overlay.joints)[:, :3, 3]
    shifts = apply(found.camera.pose, tools) - apply(true.pose, tools)
    turn = rotation_vector(found.camera.pose @ invert(true.pose))
    return 1000 * np.linalg.norm(shifts, axis=1).mean(), np.degrees(np.linalg.norm(turn))
