"""What calibration seeks, and the least-squares steps that improve it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply, transform
from armsight.perception.calibration.moments import Moments
from armsight.values import Array

POSE = (0, 1, 2, 3, 4, 5)
FOCAL, ASPECT, MARGIN, FIRST_DELAY = 6, 7, 8, 9
_NUDGE = 1e-4
_MOMENT_S = 1.0


@dataclass(frozen=True)
class Estimate:
    """A posed camera and each recording's delay.

    A step turns the arm about `pivot` and shifts it, both along the camera's axes; scales the focal length and the
    pivot's depth together, which keeps the arm's size in the picture; stretches fy; and adds to margin and delays.
    """

    camera: Camera
    delays: Array
    pivot: Array
    """A point amid the moving arm, in the base frame."""
    margin_px: float = 0.0
    """How far outside the mesh the arm's edges appear. Blur and decimation would otherwise pass for nearness."""

    @property
    def size(self) -> int:
        return FIRST_DELAY + len(self.delays)

    def stepped(self, step: Array) -> Self:
        zoom, stretch = np.exp(step[[FOCAL, ASPECT]].clip(-0.5, 0.5)).tolist()
        pose = transform(step[:3]) @ self.camera.pose
        pose[:3, 3] += (apply(self.camera.pose, self.pivot) + step[3:6]) * (1, 1, zoom) - apply(pose, self.pivot)
        camera = replace(self.camera, fx=self.camera.fx * zoom, fy=self.camera.fy * zoom * stretch).posed(pose)
        delays, margin_px = self.delays + step[FIRST_DELAY:].clip(-0.1, 0.1), self.margin_px + step[MARGIN]
        return replace(self, camera=camera, delays=delays, margin_px=margin_px)


class Equations(NamedTuple):
    """Weighted residuals and their derivatives by a step, a row each."""

    residuals: Array
    jacobian: Array
    groups: Array
    """Rows that share errors share a value in a column: the link in the first, the moment in the second."""

    def solve(self, free: Sequence[int], damping: float = 1e-6) -> Array:
        """The Levenberg-Marquardt step, which is zero but for the `free` parameters."""
        columns = self.jacobian[:, list(free)]
        normal = columns.T @ columns
        normal += np.diag(damping * np.diag(normal) + 1e-6)
        step = np.zeros(self.jacobian.shape[1])
        step[list(free)] = -np.linalg.solve(normal, columns.T @ self.residuals)
        return step

    def weighted(self, weights: Array | float) -> "Equations":
        roots = np.sqrt(np.broadcast_to(weights, self.residuals.shape))
        return Equations(self.residuals * roots, self.jacobian * roots[:, None], self.groups)

    def joined(self, other: "Equations") -> "Equations":
        return Equations(*map(np.concatenate, zip(self, other, strict=True)))


def linearise(
    residuals: Callable[[Estimate], Array], at: Estimate, free: Sequence[int], links: Array, moments: Moments
) -> Equations:
    """By finite differences. A residual depends on one recording's delay alone, so one nudge serves all delays."""
    centre, nudges = residuals(at), _NUDGE * np.eye(at.size)
    jacobian = np.zeros((len(centre), at.size))
    for index in free:
        if index < FIRST_DELAY:
            jacobian[:, index] = (residuals(at.stepped(nudges[index])) - centre) / _NUDGE
    if max(free, default=0) >= FIRST_DELAY:
        later = residuals(replace(at, delays=at.delays + _NUDGE))
        jacobian[np.arange(len(centre)), FIRST_DELAY + moments.owners] = (later - centre) / _NUDGE
    return Equations(
        centre, jacobian, np.column_stack([links, moments.times // _MOMENT_S * len(at.delays) + moments.owners])
    )


def cauchy_weights(errors: Array, scale: float) -> Array:
    return 1 / (1 + (errors / scale) ** 2)
