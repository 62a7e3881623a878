"""The working view: the camera's picture as a pinhole would see it, at a size that suits the arm."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.recordings.footage.shrink import shrink
from armsight.values import Array

MAX_ARM_PX = 520
"""The arm's length in the working view, at most. More pixels cost time, and gain little accuracy."""
MAX_PIXELS = 1280 * 720
MAX_MARGIN = 0.25
"""A share of the picture's side. Beyond it a fisheye's picture is stretched too far to be of use."""
_NEAR_WHOLE = 1.25
"""A scale within this factor of a whole divisor is rounded to it, because that blurs the least."""
_POINTS_A_SIDE = 33
_NEAREST_LINK_M = 0.05


@dataclass(frozen=True)
class Rectifier:
    """Undistorts and shrinks a camera's frames to the working view."""

    camera: Camera
    scale: float
    margins: tuple[int, ...] = (0, 0, 0, 0)
    """The pixels added on the left, top, right and bottom. Straightening a wide lens makes its picture larger."""

    @classmethod
    def suiting(cls, camera: Camera, arm: Arm, postures: Array) -> Self:
        """Choose the scale and the margins for an arm in these postures. A picture is never enlarged."""
        by_size = np.sqrt(MAX_PIXELS / (camera.width * camera.height))
        by_arm = MAX_ARM_PX / (arm.length * pixels_per_metre(camera, arm, postures))
        scale = min(1.0, by_arm, by_size)
        whole = 1 / round(1 / scale)
        if 1 / _NEAR_WHOLE < whole / scale < _NEAR_WHOLE:
            scale = whole
        rectifier = cls(camera, float(scale))
        return rectifier if camera.is_pinhole else replace(rectifier, margins=rectifier._filled_margins())

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Read a rectifier from its stored fields."""
        return cls(Camera.from_dict(stored["camera"]), stored["scale"], tuple(stored["margins"]))

    @cached_property
    def pinhole(self) -> Camera:
        """The camera of the working view."""
        left, top, right, bottom = self.margins
        lens = self._shrunk
        width = lens.width + left + right
        height = lens.height + top + bottom
        return Camera(
            width, height, lens.fx, lens.fy, lens.cx + left, lens.cy + top, camera_from_base=lens.camera_from_base
        )

    def rectify(self, image: Array) -> Array:
        """Bring one of the camera's frames to the working view."""
        if self.scale < 1:
            image = shrink(image, self._shrunk.width, self._shrunk.height)
        if not self.camera.is_pinhole:
            image = cv2.remap(image, *self._sources, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.ascontiguousarray(image)

    def to_camera(self, pixels: Array) -> Array:
        """Return where pixels of the working view lie in the camera's own picture."""
        if self.camera.is_pinhole and self.scale == 1:
            return pixels
        return self.camera.project(self.pinhole.rays(pixels))

    def _filled_margins(self) -> tuple[int, ...]:
        """Find the widest margins within which the straightened picture has no empty part."""
        lens = self._shrunk
        last = np.array([lens.width - 1, lens.height - 1])
        along = np.linspace(0, 1, _POINTS_A_SIDE)
        sides = [(0 * along, along), (along, 0 * along), (0 * along + 1, along), (along, 0 * along + 1)]
        straightened = lens.rays(np.transpose(np.array(sides), (0, 2, 1)) * last) @ lens.matrix[:2].T
        left, top, right, bottom = straightened[range(4), :, (0, 1, 0, 1)]
        margins = np.array([-left.max(), -top.max(), right.min() - last[0], bottom.min() - last[1]])
        most = MAX_MARGIN * np.tile(last, 2)
        return tuple(np.floor(margins.clip(-most, most)).astype(int).tolist())

    @cached_property
    def _shrunk(self) -> Camera:
        return self.camera.resized(round(self.camera.width * self.scale), round(self.camera.height * self.scale))

    @cached_property
    def _sources(self) -> tuple[Array, Array]:
        grid = np.dstack(np.meshgrid(np.arange(self.pinhole.width), np.arange(self.pinhole.height)))
        return cv2.convertMaps(self._shrunk.project(self.pinhole.rays(grid)).astype(np.float32), None, cv2.CV_16SC2)


def pixels_per_metre(camera: Camera, arm: Arm, postures: Array) -> float:
    """Return the picture's scale at the usual depth of the moving links that it shows."""
    centres = (camera.pose @ arm.link_poses(postures))[:, 1:, :3, 3].reshape(-1, 3)
    centres = centres[centres[:, 2] > _NEAREST_LINK_M]
    shown = centres[camera.contains(camera.project(centres))]
    return float(np.sqrt(camera.fx * camera.fy) / (np.median(shown[:, 2]) if len(shown) else arm.length))
