"""Crops of the hand to train the opening's reader on.

In a repeated task, the scene gives the opening away: the hand is shut at home and half shut beside the object. A reader
that learned this would report the routine, and not the fingers. So each teaching frame is also given other openings,
by painting its fingers out and rendering them anew. For some, the whole hand is rendered anew
with the wrist turned.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.fingers import moved_links
from armsight.perception.hand.crop import SIZE, crop_homography, take_crop
from armsight.perception.training.samples import Sample
from armsight.perception.training.scene_model import SceneModel
from armsight.values import Array

REPAINTINGS = 4
"""How many other openings each frame is given."""
_TURN_CHANCE = 0.5
_TURN_STD = 0.25
"""In radians, for each joint of the wrist."""
_WRIST_JOINTS = 2
_NEW_BACKDROP_CHANCE = 0.3
_COVER_CHANCE = 0.2
_COVER_SIZES = (0.3, 2.5)
"""The axes of an ellipse that covers a part of the crop, or all of it, as shares of the crop's side."""
_SHIFT_CELLS = 0.6
_DISTORTION = 0.03
"""With the shift, this is how far a tracked posture usually misplaces the crop."""
_CORNERS = np.array([[0, 0, 1], [SIZE, 0, 1], [0, SIZE, 1], [SIZE, SIZE, 1]]) - (0.5, 0.5, 0)
_FINGER = 255
_LEAST_WEIGHT = 1e-6


class HandCrop(NamedTuple):
    """A crop with its true opening."""

    image: Array
    arm_share: Array
    """How much of each cell the arm covers, shaped (SIZE, SIZE, 1)."""
    finger_share: Array
    """How much of it the moving fingers cover."""
    opening: float
    covered: float = 0.0
    """The share of the fingers that has been painted over."""


class _RenderedCrop(NamedTuple):
    image: Array
    """Black where there is no arm."""
    arm_share: Array
    finger_share: Array


def true_opening(scene: SceneModel, sample: Sample) -> float:
    """Return a sample's opening as the log has it. Refitted to the picture, it would share the snakes' mistakes."""
    joints = sample.joints if sample.logged is None else sample.logged
    return float(joints[scene.arm.gripper])


def shows_hand(scene: SceneModel, placement: Array, joints: Array) -> bool:
    """Say whether a posture's crop lies before the camera, with its middle in the picture."""
    camera = scene.rectifier.pinhole
    corners = _CORNERS @ crop_homography(scene.arm, camera, joints, placement).T
    middle = corners.mean(axis=0)
    return bool((corners[:, 2] > 0).all() and camera.contains(middle[None, :2] / middle[2])[0])


def hand_crops(
    scene: SceneModel, placement: Array, sample: Sample, openings: Sequence[float], random: np.random.Generator
) -> list[HandCrop]:
    """Return a sample's crop as it is, and then repainted at each of these openings, in some with the wrist turned."""
    arm = scene.arm
    camera = scene.rectifier.pinhole
    homography = crop_homography(arm, camera, sample.joints, placement)
    real = take_crop(sample.image, homography).astype(np.float32)
    background = take_crop(scene.background.image, homography)
    old = _render(scene, sample.joints, homography)
    crops = [HandCrop(real, old.arm_share, old.finger_share, true_opening(scene, sample))]
    for opening in openings:
        joints = sample.joints.copy()
        joints[arm.gripper] = opening
        turned = _with_wrist_turned(arm, joints, random)
        if random.random() < _TURN_CHANCE and shows_hand(scene, placement, turned):
            new = _render(scene, turned, crop_homography(arm, camera, turned, placement))
            image = new.image + (1 - new.arm_share) * _blend(real, background, _widened(old.arm_share))
        else:
            new = _render(scene, joints, homography)
            fingerless = _blend(real, new.image + (1 - new.arm_share) * background, _widened(old.finger_share))
            image = _blend(fingerless, new.image / new.arm_share.clip(1 / 255), new.finger_share)
        crops.append(HandCrop(image, new.arm_share, new.finger_share, opening))
    return crops


def augmented(crop: HandCrop, others: Sequence[HandCrop], random: np.random.Generator) -> HandCrop:
    """Misplace a crop a little, and at times change what is behind the hand or put something in front of it."""
    image = crop.image
    if random.random() < _NEW_BACKDROP_CHANCE:
        image = _blend(image, _clutter(others, random), (1 - crop.arm_share) * random.random(dtype=np.float32))
    distortion = random.normal(0, _DISTORTION, (2, 2))
    shift = random.normal(0, _SHIFT_CELLS, 2) - distortion.sum(axis=1) * SIZE / 2
    matrix = np.column_stack([np.eye(2) + distortion, shift])
    image = cv2.warpAffine(image, matrix, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
    if random.random() > _COVER_CHANCE:
        return crop._replace(image=image)
    ellipse = random.uniform(0, SIZE, 2), SIZE * random.uniform(*_COVER_SIZES, 2), random.uniform(0, 180)
    mask = cv2.blur(cv2.ellipse(np.zeros((SIZE, SIZE), np.float32), ellipse, 1, -1), (2, 2))[..., None]
    covered = np.average(mask, weights=crop.finger_share + _LEAST_WEIGHT)
    return crop._replace(image=_blend(image, _cover(random), mask), covered=float(covered))


def _with_wrist_turned(arm: Arm, joints: Array, random: np.random.Generator) -> Array:
    wrist = list(arm.chain_joints[-_WRIST_JOINTS:])
    turned = joints.copy()
    turned[wrist] += random.normal(0, _TURN_STD, len(wrist)) * ~arm.slides[wrist]
    return turned


def _widened(share: Array) -> Array:
    """Widen a mask and soften its edge, since the real outline is a little off the rendered one."""
    return cv2.GaussianBlur(cv2.dilate(share, np.ones((3, 3))), (3, 3), 0)[..., None]


def _clutter(crops: Sequence[HandCrop], random: np.random.Generator) -> Array:
    """Make a backdrop that has this camera's kind of detail: another crop, turned and in other colours."""
    image = crops[int(random.integers(len(crops)))].image
    return np.rot90(image, int(random.integers(1, 4)))[..., random.permutation(3)]


def _cover(random: np.random.Generator) -> Array:
    """Make up the surface of something in the way: of any colour, and anything from plain to mottled."""
    colour = 255 * random.random() * random.uniform(1 - random.random(), 1, 3)
    side = random.integers(2, SIZE // 2)
    mottling = 1 + random.random() ** 2 * random.uniform(-1, 1, (side, side, 1))
    return cv2.resize((colour * mottling).astype(np.float32), (SIZE, SIZE))


def _render(scene: SceneModel, joints: Array, homography: Array) -> _RenderedCrop:
    arm = scene.arm
    camera = scene.rectifier.pinhole
    corner, window = _window(camera, homography)
    rendering = scene.appearance.render(arm, window, joints)
    shift = np.eye(3)
    shift[:2, 2] = -corner - rendering.surface.corner
    is_finger = np.zeros(256, np.uint8)
    is_finger[moved_links(arm, arm.gripper)] = _FINGER
    planes = take_crop(rendering.image, shift @ homography).astype(np.float32)
    fingers = take_crop(is_finger[rendering.links], shift @ homography)[..., None]
    return _RenderedCrop(planes[..., :3], planes[..., 3:] / 255, fingers / np.float32(_FINGER))


def _window(camera: Camera, homography: Array) -> tuple[Array, Camera]:
    """Return the top left pixel of the part of the picture that a crop covers, and a camera that sees only that."""
    corners = _CORNERS @ homography.T
    pixels = (corners[:, :2] / corners[:, 2:]).clip(0, (camera.width, camera.height))
    corner = np.floor(pixels.min(axis=0))
    width, height = (pixels.max(axis=0) - corner + 2).astype(int).tolist()
    return corner, replace(camera, width=width, height=height, cx=camera.cx - corner[0], cy=camera.cy - corner[1])


def _blend(image: Array, other: Array, share: Array) -> Array:
    return image + (other - image) * share
