"""Pictures of a printed plane, traced ray by ray, so that they owe nothing to a homography."""

from functools import cache

import cv2
import numpy as np

from armsight.geometry.camera import Camera
from armsight.geometry.cell import rectangle
from armsight.geometry.transforms import apply, invert, transform
from armsight.servo.targets.finder import TargetFinder
from armsight.simulation.prints import random_print

CAMERA = Camera(400, 300, 400, 400, 199.5, 149.5)
SIZE = (0.2, 0.15)
FACE = random_print(1, 320)[:240]
CORNERS = rectangle(*SIZE)
WALL_DEPTH = 1.5


@cache
def finder(detector="sift"):
    return TargetFinder(FACE, detector)


def facing(tilt=(0, 0), turn=0.0, at=(0, 0, 0.5)):
    """`camera_from_target`."""
    return transform((*tilt, 0), at) @ transform((np.pi, 0, 0)) @ transform((0, 0, turn))


def true_corners(pose, camera=CAMERA):
    return camera.project(apply(pose, CORNERS))


def _trace(pose, camera):
    rays = camera.rays(np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1))
    depth = (pose[:3, 2] @ pose[:3, 3]) / (rays @ pose[:3, 2])
    places = apply(invert(pose), rays * depth[..., None])[..., :2] / SIZE * (1, -1) + 0.5
    return places, depth, ((places > 0) & (places < 1)).all(axis=-1)


def picture_of(pose, camera=CAMERA, face=FACE):
    """Before a wall that is printed in the same style."""
    places, _, on_face = _trace(pose, camera.resized(2 * camera.width, 2 * camera.height))
    printed = cv2.remap(face, (places * face.shape[1::-1] - 0.5).astype(np.float32), None, cv2.INTER_LINEAR)
    fine = np.where(on_face[..., None], printed, cv2.resize(_wall(), on_face.shape[::-1]))
    sharp = cv2.resize(fine, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    return (sharp + np.random.default_rng(0).normal(0, 2, sharp.shape)).clip(0, 255).astype(np.uint8)


def depth_of(pose, camera=CAMERA):
    _, depth, on_face = _trace(pose, camera)
    return np.where(on_face, depth, WALL_DEPTH)


@cache
def _wall():
    return random_print(2)
