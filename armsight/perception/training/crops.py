"""Pictures to train the detector on: teaching frames, and the arm drawn in postures that it never took."""

from dataclasses import replace

import cv2
import numpy as np

from armsight.geometry import kinematics
from armsight.geometry.arm import joint_units
from armsight.geometry.camera import Camera
from armsight.perception.detection.detector import STRIDE, Detector, network_input
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.appearance import LIGHT_TERMS, visible_surface
from armsight.perception.snakes.outline import NEAREST_M
from armsight.perception.training.augmentation import blur_motion, clutter, degrade, obstruct, one_of, relight
from armsight.perception.training.scene_model import SceneModel
from armsight.values import Array

CROP = 112
"""A crop's side, unless the whole picture is smaller."""
_DRAWN_AT = 1.5
"""The arm is rendered this much larger and then shrunk, to smooth its edges."""
_REAL_SHARES = (0.12, 0.4)
_SAMPLES_FOR_ALL_REAL = 400
"""The share of real frames grows with their number between those limits: a few would be learned by heart."""
_ANYWHERE_SHARE = 0.12
"""So many crops are taken anywhere in the picture, and the others about a landmark."""
_ZOOM_STD = 0.07
_TAUGHT_SPREAD = 0.7
_FREE_STDS = (0.03, 0.15, 0.6)
"""A new posture is a taught one, plus that share of the taught spread, plus one of these in radians on every joint."""


class Crops:
    """An endless, seeded supply of augmented training crops."""

    def __init__(self, scene: SceneModel, detector: Detector) -> None:
        self.arm = scene.arm
        self.camera = scene.rectifier.pinhole.resized(*detector.size)
        self.detector = detector
        self.size = np.minimum(CROP, detector.size)
        self.samples = scene.training_samples
        posture_prior = PosturePrior.of(scene.arm, np.array([sample.joints for sample in self.samples]))
        self.spread = _TAUGHT_SPREAD * np.linalg.cholesky(posture_prior.covariance)
        self.appearances = [appearance for appearance, _ in scene.fold_models]
        self.backgrounds = [detector.shrink(background.image) for _, background in scene.fold_models]
        self.frames = [detector.shrink(sample.image) for sample in self.samples]
        least, most = _REAL_SHARES
        self.real_share = min(most, least + len(self.samples) / _SAMPLES_FOR_ALL_REAL)
        self.rng = np.random.default_rng(0)

    def batch(self, size: int) -> list[Array]:
        """Return the network's inputs, the landmarks' places in cells, and the arm's share of each cell."""
        examples = [self._example() for _ in range(size)]
        return [np.array(column, np.float32) for column in zip(*examples, strict=True)]

    def _choose_crop(self, points: Array) -> tuple[Array, Camera]:
        """Choose a crop, mostly about one of these landmarks. Return its affine warp and its camera."""
        rng = self.rng
        pixels = self.camera.project(points)
        shown = pixels[self.camera.contains(pixels)]
        if not len(shown) or rng.random() < _ANYWHERE_SHARE:
            centre = rng.uniform(0, self.detector.size)
        else:
            centre = shown[rng.integers(len(shown))] + rng.normal(0, CROP / 8, 2)
        zoom = np.exp(rng.normal(0, _ZOOM_STD))
        half = np.minimum(self.size / zoom, self.detector.size) / 2
        corner = centre.clip(half, self.detector.size - half) - half
        warp = np.array([[zoom, 0, -zoom * corner[0]], [0, zoom, -zoom * corner[1]]])
        whole = self.camera
        cx, cy = warp @ (whole.cx, whole.cy, 1)
        width, height = self.size.tolist()
        return warp, replace(whole, width=width, height=height, fx=zoom * whole.fx, fy=zoom * whole.fy, cx=cx, cy=cy)

    def _example(self) -> tuple[Array, Array, Array]:
        rng = self.rng
        index = int(self.rng.integers(len(self.samples)))
        is_real = self.rng.random() < self.real_share
        joints = self.samples[index].joints if is_real else self._new_posture(self.samples[index].joints)
        points = kinematics.place(
            self.camera.pose @ self.arm.link_poses(joints), self.detector.links, self.detector.landmarks
        )
        points[:, 2] = points[:, 2].clip(NEAREST_M)
        warp, camera = self._choose_crop(points)

        def cut(image: Array) -> Array:
            return cv2.warpAffine(image, warp, self.size, borderMode=cv2.BORDER_REPLICATE)

        background = cut(self.backgrounds[self.samples[index].fold])
        if is_real:
            image = cut(self.frames[index])
            cover = self._cover(camera, joints)
        else:
            image, cover = self._draw(camera, joints, cut(self.backgrounds[rng.integers(len(self.backgrounds))]))
        obstruct(image, rng, cover, CROP / 6)
        image = blur_motion(image, rng, cover, CROP / 24)
        clutter(image, rng, one_of(rng, [0, 0, 1, 2]), CROP / 4)
        clutter(background, rng, one_of(rng, [0, 2, 6]), CROP / 4)
        inputs = network_input(degrade(relight(image, rng), rng), background)
        cover = cv2.resize(cover, self.size // STRIDE, interpolation=cv2.INTER_AREA) / 255
        return inputs, (camera.project(points) + 0.5) / STRIDE - 0.5, cover

    def _new_posture(self, taught: Array) -> Array:
        rng = self.rng
        arm = self.arm
        usual = self.spread @ rng.standard_normal(len(taught))
        free = rng.normal(0, one_of(rng, _FREE_STDS), len(taught)) * joint_units(arm)
        return np.clip(taught + usual + free, arm.lower, arm.upper)

    def _draw(self, camera: Camera, joints: Array, scene: Array) -> tuple[Array, Array]:
        """Render the arm with a shadow over a cluttered scene. Return the picture and the arm's mask."""
        rng = self.rng
        width, height = (self.size * _DRAWN_AT).astype(int).tolist()
        appearance = self.appearances[rng.integers(len(self.appearances))]
        appearance = replace(
            appearance, light=appearance.light * rng.uniform(0.85, 1.15) + rng.normal(0, 0.04, LIGHT_TERMS)
        )
        rendering = appearance.render(self.arm, camera.resized(width, height), joints)
        arm = cv2.resize(
            framed(rendering.image, rendering.surface.corner, height, width), self.size, interpolation=cv2.INTER_AREA
        )
        clutter(scene, rng, one_of(rng, [0, 3, 8]), CROP / 4)
        cover = np.ascontiguousarray(arm[..., 3])
        shadow = np.roll(cv2.blur(cover, (5, 5)), rng.integers(-30, 30, 2), (0, 1)) * np.float32(rng.uniform(-0.2, 0.5))
        clear = (1 - cover / np.float32(255)) * (1 - shadow.clip(0) / 255)
        shaded = cv2.multiply(scene, cv2.cvtColor(clear, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)
        return cv2.add(shaded, cv2.cvtColor(arm, cv2.COLOR_RGBA2RGB)), cover

    def _cover(self, camera: Camera, joints: Array) -> Array:
        surface = visible_surface(self.arm, camera, joints)
        return framed(255 * (surface.faces >= 0).view(np.uint8), surface.corner, camera.height, camera.width)


def framed(window: Array, corner: Array, height: int, width: int) -> Array:
    """Put a window into a black picture."""
    whole = np.zeros((height, width, *window.shape[2:]), np.uint8)
    whole[corner[1] : corner[1] + window.shape[0], corner[0] : corner[0] + window.shape[1]] = window
    return whole
