"""A camera: its lens and, where known, its pose. Pixel (0, 0) is the centre of the top left pixel."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from typing_extensions import Self

from armsight.errors import ArmsightError
from armsight.geometry.transforms import apply
from armsight.values import Array

LensModel = Literal["plumb_bob", "rational", "fisheye"]
Lens = tuple[float, float, float, float]
_NUDGE = 1e-5
"""The step of finite differences on the plane at depth 1: about a hundredth of a pixel."""


@dataclass(frozen=True, eq=False)
class Camera:
    """A camera's picture size, focal lengths and principal point, all in pixels, with its distortion and its pose.

    The camera's frame has x to the right, y down and z forward. A station stores the fields under their names.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    model: LensModel = "plumb_bob"
    distortion: tuple[float, ...] = ()
    """In OpenCV's order for the model."""
    camera_from_base: Array | None = None

    @property
    def matrix(self) -> Array:
        """The 3x3 intrinsic matrix."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    @property
    def pose(self) -> Array:
        """The transform `camera_from_base`. Raises `ArmsightError` if it is not known."""
        if self.camera_from_base is None:
            raise ArmsightError("The camera's pose is not known. Run `armsight calibrate` first.")
        return self.camera_from_base

    @cached_property
    def lens(self) -> Lens:
        """fx, fy, cx and cy, as compiled code takes them."""
        return float(self.fx), float(self.fy), float(self.cx), float(self.cy)

    @cached_property
    def is_pinhole(self) -> bool:
        """Whether the lens has no distortion."""
        return self.model != "fisheye" and not any(self.distortion)

    def posed(self, camera_from_base: Array) -> Self:
        """Make a copy that has this pose."""
        return replace(self, camera_from_base=camera_from_base)

    def resized(self, width: int, height: int) -> Self:
        """Make the camera whose pictures are this one's, scaled to another size."""
        x_scale = width / self.width
        y_scale = height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * x_scale,
            fy=self.fy * y_scale,
            cx=(self.cx + 0.5) * x_scale - 0.5,
            cy=(self.cy + 0.5) * y_scale - 0.5,
        )

    def project(self, points_in_camera: Array) -> Array:
        """Project points (..., 3) in the camera's frame, which must lie in front of it, to pixels (..., 2)."""
        x = points_in_camera[..., 0] / points_in_camera[..., 2]
        y = points_in_camera[..., 1] / points_in_camera[..., 2]
        if not self.is_pinhole:
            x, y = self._distort(x, y)
        pixels = np.empty((*x.shape, 2), x.dtype)
        pixels[..., 0] = self.fx * x + self.cx
        pixels[..., 1] = self.fy * y + self.cy
        return pixels

    def project_from_base(self, points_in_base: Array) -> Array:
        """Project points (..., 3) in the base frame to pixels (..., 2)."""
        return self.project(apply(self.pose, points_in_base))

    def projection_jacobians(self, points_in_camera: Array) -> Array:
        """Differentiate `project` by the points (points, 3). The result is shaped (points, 2, 3)."""
        depths = points_in_camera[:, 2:]
        plane = points_in_camera / depths
        result = np.zeros((len(plane), 2, 3))
        if self.is_pinhole:
            result[:, 0, 0] = self.fx
            result[:, 1, 1] = self.fy
        else:
            right, down, unmoved = self.project(plane + _NUDGE * np.diag([1.0, 1, 0])[:, None])
            result[..., 0] = (right - unmoved) / _NUDGE
            result[..., 1] = (down - unmoved) / _NUDGE
        # A point that moves along its ray keeps its pixel.
        result[..., 2] = -result[..., 0] * plane[:, :1] - result[..., 1] * plane[:, 1:2]
        return result / depths[:, None]

    def rays(self, pixels: Array) -> Array:
        """Find the points (..., 3) at depth 1 that project to these pixels (..., 2)."""
        import cv2  # The light client lacks it.

        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-9)
        flat = np.ascontiguousarray(pixels, float).reshape(-1, 1, 2)  # OpenCV's fisheye code ignores strides.
        if self.is_pinhole or not len(flat):
            plane = (flat - (self.cx, self.cy)) / (self.fx, self.fy)
        elif self.model == "fisheye":
            plane = cv2.fisheye.undistortPoints(flat, self.matrix, self._coefficients(4), criteria=until)
        else:
            ideal = cv2.undistortImagePoints(flat, self.matrix, self._coefficients(12), None, until)
            plane = (ideal - (self.cx, self.cy)) / (self.fx, self.fy)
        plane = plane.reshape(np.shape(pixels))
        return np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1)

    def contains(self, pixels: Array) -> Array:
        """Tell for each of the pixels (..., 2) whether it lies in the picture."""
        x = pixels[..., 0]
        y = pixels[..., 1]
        return (x >= -0.5) & (x <= self.width - 0.5) & (y >= -0.5) & (y <= self.height - 0.5)

    def to_dict(self) -> dict[str, Any]:
        """Convert to plain values and arrays, for storing."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Restore a camera from what `to_dict` gave."""
        return cls(**{**stored, "distortion": tuple(stored["distortion"])})

    def _coefficients(self, count: int) -> Array:
        # OpenCV's fisheye code reads any array as doubles, even one of whole numbers.
        return np.array((*self.distortion, *[0] * count)[:count], float)

    def _distort(self, x: Array, y: Array) -> tuple[Array, Array]:
        r2 = x * x + y * y
        if self.model == "fisheye":
            radius = np.sqrt(r2).clip(1e-12)
            angle = np.arctan(radius)
            stretch = angle * np.polyval([*self._coefficients(4)[::-1], 1], angle**2) / radius
            return x * stretch, y * stretch
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = self._coefficients(12).tolist()
        stretch = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        if k4 or k5 or k6:
            stretch /= 1 + r2 * (k4 + r2 * (k5 + r2 * k6))
        if not (p1 or p2 or s1 or s2 or s3 or s4):
            return x * stretch, y * stretch
        return (
            x * stretch + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + s2 * r2),
            y * stretch + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + s4 * r2),
        )
