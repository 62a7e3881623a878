"""The homography from the taught view to a frame: what a small turn or zoom of the camera does to its picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from armsight.values import Array

STILL_PX = 0.25
"""A smaller shift is not worth the blur of a warp."""
LEAST_ZOOM = 0.003
"""A smaller change of size is taken for the corners' own noise."""
_CLEAR_ZOOM_STDS = 4


@dataclass(frozen=True)
class CameraShift:
    """How the background has moved in the working view since it was taught."""

    frame_from_background: Array
    shift_px: float
    """The part of the move that is due to the camera's turn."""
    zoom: float = 1.0

    @property
    def is_unmoved(self) -> bool:
        """Whether the move is too small to undo."""
        return self.shift_px < STILL_PX and self.zoom == 1

    def stabilise(self, image: Array) -> Array:
        """Warp a frame back to the taught view."""
        if self.is_unmoved:
            return image
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = image.shape[1::-1]
        return cv2.warpPerspective(
            image, self.frame_from_background, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )

    def to_frame(self, pixels: Array) -> Array:
        """Return where pixels of the taught view lie in the frame."""
        if self is UNMOVED:
            return pixels
        moved = _transform(self.frame_from_background, pixels)
        return moved[:, :2] / moved[:, 2:]


UNMOVED = CameraShift(np.eye(3), 0.0)


def fit_shift(matrix: Array, before: Array, after: Array) -> CameraShift:
    """Fit the turn and the zoom that take the pixels `before` to those `after`, in a camera with this matrix."""
    to_ray = np.linalg.inv(matrix)
    taught = _transform(to_ray, before)
    seen = _transform(to_ray, after)
    turn = _fit_turn(taught, seen)
    zoom = _fit_zoom(taught @ turn.T, seen)
    lens = np.diag([zoom, zoom, 1])
    if zoom != 1:
        turn = _fit_turn(taught, seen / lens.diagonal())
    moves = CameraShift(matrix @ turn @ to_ray, 0.0).to_frame(before) - before
    return CameraShift(matrix @ lens @ turn @ to_ray, float(np.linalg.norm(moves, axis=1).mean()), zoom)


def _transform(matrix: Array, pixels: Array) -> Array:
    """Multiply pixels by a 3x3 matrix, giving homogeneous coordinates."""
    return pixels @ matrix[:, :2].T + matrix[:, 2]


def _fit_turn(before: Array, after: Array) -> Array:
    """Find the rotation that best takes one set of rays to the other, by Kabsch's method."""
    before = before / np.linalg.norm(before, axis=1, keepdims=True)
    after = after / np.linalg.norm(after, axis=1, keepdims=True)
    u, _, vt = np.linalg.svd(after.T @ before)
    return u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt


def _fit_zoom(before: Array, after: Array) -> float:
    """Find the change of size between two sets of rays that also differ by a small turn. It is 1 unless it is clear."""
    x, y = (before[:, :2] / before[:, 2:]).T
    across = np.column_stack([x, 1 + x * x, x * y, -y])
    down = np.column_stack([y, x * y, 1 + y * y, x])
    jacobian = np.vstack([across, down])
    moves = np.concatenate([after[:, 0] - x, after[:, 1] - y])
    covariance = np.linalg.inv(jacobian.T @ jacobian + 1e-9 * np.eye(4))
    step = covariance @ jacobian.T @ moves
    std = np.sqrt(covariance[0, 0] * np.mean((moves - jacobian @ step) ** 2))
    growth = float(step[0])
    return 1 + growth if abs(growth) > max(LEAST_ZOOM, _CLEAR_ZOOM_STDS * std) else 1.0
