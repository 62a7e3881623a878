"""Pictures to train the detector on: teaching frames, and the arm drawn in postures that it never took."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from armsight.geometry import kinematics
from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.camera import Camera
from armsight.perception.detection.detector import STRIDE, Detector, network_input
from armsight.perception.frame.background import Background
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.appearance import Appearance, visible_surface
from armsight.perception.training.augmentation import blur_motion, clutter, degrade, obstruct, relight
from armsight.perception.training.samples import Sample
from armsight.values import Array

CROP = 112
_DRAWN_AT = 1.5


class Crops:
    def __init__(
        self,
        arm: Arm,
        camera: Camera,
        detector: Detector,
        samples: Sequence[Sample],
        looks: Sequence[tuple[Appearance, Background]],
    ) -> None:
        self.arm = arm
        self.camera = camera.resized(*detector.size)
        self.detector = detector
        self.samples = samples
        self.posture_prior = PosturePrior.of(arm, np.array([sample.joints for sample in samples]))
        self.appearances = [appearance for appearance, _ in looks]
        self.backgrounds = [self._shrink(background.image) for _, background in looks]
        self.frames = [self._shrink(sample.image) for sample in samples]
        self.real_share = min(0.4, 0.12 + len(samples) / 400)
        self.rng = np.random.default_rng(0)

    def batch(self, size: int) -> list[Array]:
        """The network's inputs, the landmarks' places in cells, and the arm's share of each cell."""
        return [np.array(column, np.float32) for column in zip(*(self._one() for _ in range(size)), strict=True)]

    def _one(self) -> tuple[Array, Array, Array]:
        rng = self.rng
        index = int(self.rng.integers(len(self.samples)))
        is_real = self.rng.random() < self.real_share
        joints = self.samples[index].joints if is_real else self._new_posture(self.samples[index].joints)
        points = kinematics.place(
            self.camera.pose @ self.arm.link_poses(joints), self.detector.links, self.detector.landmarks
        )
        points[:, 2] = points[:, 2].clip(0.01)
        pixels = self.camera.project(points)
        shown = pixels[self.camera.contains(pixels)]
        anywhere = not len(shown) or rng.random() < 0.12
        centre = rng.uniform(0, self.detector.size) if anywhere else rng.choice(shown) + rng.normal(0, CROP / 8, 2)
        zoom = np.exp(rng.normal(0, 0.07))
        half = np.minimum(CROP / zoom, self.detector.size) / 2
        corner = centre.clip(half, self.detector.size - half) - half
        warp = np.array([[zoom, 0, -zoom * corner[0]], [0, zoom, -zoom * corner[1]]])
        fx = zoom * self.camera.fx
        fy = zoom * self.camera.fy
        (cx, cy) = warp @ (self.camera.cx, self.camera.cy, 1)
        camera = replace(self.camera, width=CROP, height=CROP, fx=fx, fy=fy, cx=cx, cy=cy)

        def cut(image: Array) -> Array:
            return cv2.warpAffine(image, warp, (CROP, CROP), borderMode=cv2.BORDER_REPLICATE)

        background = cut(self.backgrounds[self.samples[index].fold])
        if is_real:
            image = cut(self.frames[index])
            cover = self._cover(camera, joints)
        else:
            image, cover = self._draw(camera, joints, cut(self.backgrounds[rng.integers(len(self.backgrounds))]))
        obstruct(image, rng, cover, CROP / 6)
        image = blur_motion(image, rng, cover, CROP / 24)
        clutter(image, rng, rng.choice([0, 0, 1, 2]), CROP / 4)
        clutter(background, rng, rng.choice([0, 2, 6]), CROP / 4)
        inputs = network_input(degrade(relight(image, rng), rng), background)
        cover = cv2.resize(cover, (CROP // STRIDE,) * 2, interpolation=cv2.INTER_AREA) / 255
        return inputs, (camera.project(points) + 0.5) / STRIDE - 0.5, cover

    def _new_posture(self, taught: Array) -> Array:
        rng = self.rng
        arm = self.arm
        habitual = rng.multivariate_normal(np.zeros(len(taught)), self.posture_prior.covariance, method="cholesky")
        free = rng.normal(0, rng.choice([0.03, 0.15, 0.6]), len(taught)) * joint_units(arm)
        return np.clip(taught + 0.7 * habitual + free, arm.lower, arm.upper)

    def _draw(self, camera: Camera, joints: Array, scene: Array) -> tuple[Array, Array]:
        rng = self.rng
        side = int(CROP * _DRAWN_AT)
        appearance = self.appearances[rng.integers(len(self.appearances))]
        appearance = replace(appearance, light=appearance.light * rng.uniform(0.85, 1.15) + rng.normal(0, 0.04, 9))
        rendering = appearance.render(self.arm, camera.resized(side, side), joints)
        arm = cv2.resize(
            framed(rendering.image, rendering.surface.corner, side, side), (CROP, CROP), interpolation=cv2.INTER_AREA
        )
        clutter(scene, rng, rng.choice([0, 3, 8]), CROP / 4)
        cover = np.ascontiguousarray(arm[..., 3])
        shadow = np.roll(cv2.blur(cover, (5, 5)), rng.integers(-30, 30, 2), (0, 1)) * np.float32(rng.uniform(-0.2, 0.5))
        clear = (1 - cover / np.float32(255)) * (1 - shadow.clip(0) / 255)
        return (scene * clear[..., None] + arm[..., :3]).clip(0, 255).astype(np.uint8), cover

    def _cover(self, camera: Camera, joints: Array) -> Array:
        surface = visible_surface(self.arm, camera, joints)
        return framed(255 * (surface.faces >= 0).view(np.uint8), surface.corner, CROP, CROP)

    def _shrink(self, image: Array) -> Array:
        return cv2.resize(image, self.detector.size, interpolation=cv2.INTER_AREA)


def framed(window: Array, corner: Array, height: int, width: int) -> Array:
    """Put a window into a black picture."""
    whole = np.zeros((height, width, *window.shape[2:]), np.uint8)
    whole[corner[1] : corner[1] + window.shape[0], corner[0] : corner[0] + window.shape[1]] = window
    return whole
