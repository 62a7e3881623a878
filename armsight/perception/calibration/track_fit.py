"""The camera under which tracks are points fixed to links.

For a candidate camera, each track is triangulated in each link's frame in turn, with a weak pull to the link's
middle, and keeps the link that explains it best. With e its RMS reprojection error, the pull included, the camera
minimises the sum of log(1 + (e / scale)^2), while the scale shrinks.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numba import njit

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.perception.calibration.estimate import POSE, Equations, Estimate, cauchy_weights, linearise
from armsight.perception.calibration.moments import Moments
from armsight.perception.calibration.tracks import travels
from armsight.perception.calibration.viewpoints import poses_towards, random_rotations
from armsight.values import Array

PULL = 0.3
"""The error, as a share of the scale, that a point on the face of its link's bounding box costs."""
STRAY = 4.0
"""A track that misses by this many scales is on something else, such as a shadow, and has no say."""
STAGES = ((8.0, 48), (4.0, 24), (2.0, 10), (1.0, 5))
"""The search's scales in pixels, and how many candidates it keeps at each."""


class TrackFit:
    def __init__(self, arm: Arm, lens: Camera, pixels: Array, moments: Moments) -> None:
        self.arm, self.lens, self.pixels, self.moments = arm, lens, pixels, moments
        self._plane = np.ascontiguousarray(lens.rays(pixels)[..., :2])
        self._solid = np.array([i for i, link in enumerate(arm.links) if i and len(link.vertices)])
        spans = [np.ptp(link.vertices, axis=0) if len(link.vertices) else np.ones(3) for link in arm.links]
        self._reaches = np.array(spans, float) / 2 + 0.02 * arm.length
        self._cached: tuple[Array, Array] = np.empty(0), np.empty(0)

    def __len__(self) -> int:
        return len(self.pixels)

    def subset(self, chosen: Array) -> "TrackFit":
        return TrackFit(self.arm, self.lens, self.pixels[chosen], self.moments[chosen])

    def search(self, delays: Array, free: Sequence[int], rng: np.random.Generator) -> list[Estimate]:
        """The best cameras that random starts lead to, the best first."""
        few = self.subset(rng.permutation(len(self))[:160])
        candidates = few._starts(delays, 400, rng)
        for scale, count in STAGES:
            candidates = sorted(candidates, key=lambda estimate: few.cost(estimate, scale))[:count]
            candidates = [few.refine(estimate, POSE if scale > 4 else free, scale, 8) for estimate in candidates]
        return sorted(candidates, key=lambda estimate: self.cost(estimate, 1.0))

    def refine(self, estimate: Estimate, free: Sequence[int], scale: float, steps: int) -> Estimate:
        damping, (links, errors) = 1e-2, self.assign(estimate, scale)
        for _ in range(steps):
            equations = self._equations(estimate, free, scale, links, errors)
            for _ in range(4):
                trial = estimate.stepped(equations.solve(free, damping))
                assignment = self.assign(trial, scale)
                if (gain := _cost(errors, scale) - _cost(assignment[1], scale)) > 0:
                    estimate, (links, errors), damping = trial, assignment, damping / 8
                    break
                damping = max(10 * damping, 1e-3)
            if gain < 1e-4:
                break
        return estimate

    def cost(self, estimate: Estimate, scale: float) -> float:
        return _cost(self.assign(estimate, scale)[1], scale)

    def assign(self, estimate: Estimate, scale: float = 1.0) -> tuple[Array, Array]:
        """Each track's best link, and its error there."""
        links = np.tile(self._solid, (len(self), 1))
        residuals = self._residuals(estimate, links, scale)
        errors = np.einsum("tlr,tlr->tl", residuals, residuals)
        return self._solid[errors.argmin(axis=1)], np.sqrt(errors.min(axis=1))

    def equations(self, estimate: Estimate, free: Sequence[int], scale: float) -> Equations:
        return self._equations(estimate, free, scale, *self.assign(estimate, scale))

    def explained(self, estimate: Estimate) -> Array:
        """Whether each track is a point on the arm, to within a small share of its length."""
        return self.assign(estimate, 0.5)[1] < 0.3 + 0.03 * travels(self.pixels)

    def _equations(self, at: Estimate, free: Sequence[int], scale: float, links: Array, errors: Array) -> Equations:
        rows, column = 2 * self.pixels.shape[1] + 3, links[:, None].copy()
        moments = replace(self.moments, times=self.moments.times[:, 0])[np.arange(len(self)).repeat(rows)]
        equations = linearise(
            lambda e: self._residuals(e, column, scale).ravel(), at, free, links.repeat(rows), moments
        )
        return equations.weighted((cauchy_weights(errors, scale) * (errors < STRAY * scale)).repeat(rows))

    def _poses(self, delays: Array) -> Array:
        if not np.array_equal(self._cached[0], delays):
            self._cached = delays, self.arm.link_poses(self.moments.joints(delays))
        return self._cached[1]

    def _residuals(self, estimate: Estimate, links: Array, scale: float) -> Array:
        camera, focal = estimate.camera, np.array([self.lens.fx, self.lens.fy], float)
        zoom = np.array([camera.fx, camera.fy]) / focal
        view = camera.pose[:3] * np.append(zoom, 1)[:, None]
        pulls = PULL * scale / self._reaches
        return _triangulate(view, self._poses(estimate.delays), self._plane, focal, links, self.arm.link_centres, pulls)

    def _starts(self, delays: Array, count: int, rng: np.random.Generator) -> list[Estimate]:
        """Cameras that see the wrist where the tracks are, from about as far as the tracks' lengths imply."""
        wrist = self._poses(delays)[:, :, self.arm.tool_link, :3, 3]
        pivot = wrist.mean(axis=(0, 1))
        depth = max(travels(wrist).mean() / travels(self._plane).mean(), 0.1 * self.arm.length)
        places = np.append(np.median(self._plane, axis=(0, 1)), 1) * depth * np.exp(rng.normal(-0.2, 0.3, (count, 1)))
        poses = poses_towards(random_rotations(self.arm.up, count, rng), pivot, places)
        return [Estimate(replace(self.lens, camera_from_base=pose), delays, pivot) for pose in poses]


def _cost(errors: Array, scale: float) -> float:
    return float(np.log1p((errors / scale).clip(max=STRAY) ** 2).mean())


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _triangulate(
    view: Array, poses: Array, plane: Array, focal: Array, links: Array, centres: Array, pulls: Array
) -> Array:
    """Residuals in pixels (tracks, candidate links, 2 * points + 3) of the best point near each link's centre."""
    tracks, points = plane.shape[:2]
    result = np.empty((tracks, links.shape[1], 2 * points + 3))
    seen, normal, row, point = np.empty((points, 3, 4)), np.empty((3, 4)), np.empty(4), np.empty(3)
    share = 1 / np.sqrt(points)
    for track in range(tracks):
        for candidate in range(links.shape[1]):
            link = links[track, candidate]
            for i in range(3):
                for j in range(4):
                    normal[i, j] = pulls[link, i] ** 2 if i == j else 0.0
            for n in range(points):  # seen[n] takes an offset from the link's centre to the camera's frame.
                for i in range(3):
                    for j in range(4):
                        total = 0.0
                        for k in range(4):
                            total += view[i, k] * poses[track, n, link, k, j]
                        seen[n, i, j] = total
                    for j in range(3):
                        seen[n, i, 3] += seen[n, i, j] * centres[link, j]
                for axis in range(2):
                    weight = share * focal[axis] / max(seen[n, 2, 3], 0.02)
                    for j in range(4):
                        row[j] = weight * (seen[n, axis, j] - plane[track, n, axis] * seen[n, 2, j])
                    for i in range(3):
                        for j in range(4):
                            normal[i, j] += row[i] * row[j]
            for i in range(3):  # Gauss-Jordan needs no pivoting: the matrix is positive definite.
                for k in range(3):
                    factor = normal[k, i] / normal[i, i] if k != i else 0.0
                    for j in range(4):
                        normal[k, j] -= factor * normal[i, j]
            for i in range(3):
                point[i] = -normal[i, 3] / normal[i, i]
                result[track, candidate, 2 * points + i] = pulls[link, i] * point[i]
            for n in range(points):
                for i in range(3):
                    row[i] = (
                        seen[n, i, 3] + seen[n, i, 0] * point[0] + seen[n, i, 1] * point[1] + seen[n, i, 2] * point[2]
                    )
                for axis in range(2):
                    miss = row[axis] / max(row[2], 1e-3) - plane[track, n, axis]
                    result[track, candidate, 2 * n + axis] = share * focal[axis] * miss
    return result
