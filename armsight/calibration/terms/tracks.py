"""The estimate under which tracks are points fixed to links.

Each track is triangulated in each link's frame in turn, with a weak pull to the link's middle, and keeps the link that
explains it best. With e its RMS reprojection error, the pull included, an estimate minimises the sum of
log(1 + (e / scale)^2) and the negative log prior, while the scale shrinks.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from armsight.calibration.observations.joints_at_times import JointsAtTimes
from armsight.calibration.observations.tracks import travels
from armsight.calibration.parameters import Estimate
from armsight.calibration.terms.equations import Equations, cauchy_weights, eliminate
from armsight.calibration.terms.priors import prior_cost, prior_equations
from armsight.calibration.terms.projection import project
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.values import Array

PULL = 0.3
"""The error, as a share of the scale, that a point on the face of its link's bounding box costs."""
STRAY = 4.0
"""A track that misses by this many scales is on something else, such as a shadow, and has no say."""
INDEPENDENT_TRACKS = 150
"""Against the prior, any number of tracks weigh as this many: those of one moment share their errors."""
EXPLAINED_PX = 0.3
EXPLAINED_SHARE = 0.04
"""A track is on the arm if it misses by less than so many pixels plus this share of its length."""


class Assignment(NamedTuple):
    """For each track: its link, its point's offset from that link's centre, and its error in pixels."""

    links: Array
    offsets: Array
    errors: Array


class TrackTerm:
    """Tracks, shaped (tracks, points, 2), as evidence for an estimate."""

    def __init__(self, arm: Arm, pixels: Array, moments: JointsAtTimes) -> None:
        self.arm = arm
        self.pixels = pixels
        self.moments = moments
        self._solid = np.array([i for i, link in enumerate(arm.links) if i and len(link.vertices)])
        spans = [np.ptp(link.vertices, axis=0) if len(link.vertices) else np.ones(3) for link in arm.links]
        self._reaches = np.array(spans, float) / 2 + 0.02 * arm.length
        self._last_joints: tuple[object, Array] = None, np.empty(0)
        self._last_lens: tuple[object, Array, Array] = None, np.empty(0), np.empty(0)

    def __len__(self) -> int:
        return len(self.pixels)

    def subset(self, chosen: Array, points: Array | slice = slice(None)) -> "TrackTerm":
        """Keep the chosen tracks, and these points of each."""
        return TrackTerm(self.arm, self.pixels[chosen][:, points], self.moments[chosen].columns(points))

    def refine(self, estimate: Estimate, free: Array, scale: float, steps: int) -> Estimate:
        """Improve the `free` parameters by at most so many Levenberg-Marquardt steps."""
        damping = 1e-3
        assignment = self.assign(estimate, scale)
        cost = self.cost(estimate, scale, assignment)
        for _ in range(steps):
            equations = self.equations(estimate, free, scale, assignment)
            equations = equations.joined(prior_equations(self.arm, estimate, free))
            for _ in range(4):
                trial = estimate.stepped(free, equations.solve(damping))
                trial_assignment = self.assign(trial, scale)
                gain = cost - self.cost(trial, scale, trial_assignment)
                if gain > 0:
                    estimate = trial
                    assignment = trial_assignment
                    cost -= gain
                    damping /= 8
                    break
                damping = max(10 * damping, 1e-3)
            if gain < 1e-3 * cost:
                break
        return estimate

    def cost(self, estimate: Estimate, scale: float, assignment: Assignment | None = None) -> float:
        """The negative log posterior, for errors of about `scale` pixels."""
        errors = (assignment or self.assign(estimate, scale)).errors
        misfit = np.log1p((errors / scale).clip(max=STRAY) ** 2).mean()
        return INDEPENDENT_TRACKS * float(misfit) + prior_cost(self.arm, estimate, self.moments.logs.extremes)

    def assign(self, estimate: Estimate, scale: float) -> Assignment:
        """Give each track the link, and the point on it, that explain it best."""
        plane, to_pixels = self.rays(estimate.camera)
        poses = self.link_poses(estimate)
        pulls = PULL * scale / self._reaches
        return Assignment(
            *_triangulate(estimate.pose, poses, plane, to_pixels, self._solid, self.arm.link_centres, pulls)
        )

    def explained(self, estimate: Estimate) -> Array:
        """Whether each track is a point on the arm."""
        return self.assign(estimate, 0.5).errors < EXPLAINED_PX + EXPLAINED_SHARE * travels(self.pixels)

    def equations(
        self, estimate: Estimate, free: Array, scale: float, assignment: Assignment | None = None
    ) -> Equations:
        """The rows whose squares, halved, change as `cost` does."""
        links, offsets, errors = assignment or self.assign(estimate, scale)
        count, length = self.pixels.shape[:2]
        points = (self.arm.link_centres[links] + offsets).repeat(length, axis=0)
        frames = np.arange(count * length)
        seen = project(self.arm, estimate, self.moments, frames, links.repeat(length), points, free)
        misses = seen.pixels - self.pixels.reshape(-1, 2)
        blocks = np.dstack([misses, seen.by_parameters[..., free]]).reshape(count, 2 * length, -1)
        by_point = seen.by_point.reshape(count, 2 * length, 3)
        blocks = eliminate(blocks, by_point, offsets, np.sqrt(length) * PULL * scale / self._reaches[links])[0]
        weights = cauchy_weights(errors, scale) * (errors < STRAY * scale)
        weights *= 2 * INDEPENDENT_TRACKS / (count * length * scale**2)
        return Equations.of_blocks(blocks * np.sqrt(weights)[:, None, None], links[:, None], self.moments.stretches)

    def link_poses(self, estimate: Estimate) -> Array:
        """`base_from_link` at each point of each track."""
        key = estimate.hypothesis, estimate.values[estimate.layout.zeros[0] :].tobytes()
        last = self._last_joints  # Another thread may put its own there meanwhile.
        if key != last[0]:
            last = self._last_joints = key, self.arm.link_poses(self.moments.joints(estimate))
        return last[1]

    def rays(self, camera: Camera) -> tuple[Array, Array]:
        """The tracks on the plane at depth 1, and the matrices that take a small miss there to pixels."""
        key = camera.fx, camera.fy, camera.cx, camera.cy, camera.distortion
        last = self._last_lens
        if key != last[0]:
            rays = camera.rays(self.pixels)
            to_pixels = camera.projection_jacobians(rays.reshape(-1, 3))[..., :2].reshape(*self.pixels.shape, 2)
            last = self._last_lens = key, np.ascontiguousarray(rays[..., :2]), np.ascontiguousarray(to_pixels)
        return last[1:]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _triangulate(
    view: Array, poses: Array, plane: Array, to_pixels: Array, links: Array, centres: Array, pulls: Array
) -> tuple[Array, Array, Array]:
    """For each track: the best of `links`, the best point's offset from that link's centre, and the RMS error."""
    tracks, points = plane.shape[:2]
    best_links = np.zeros(tracks, np.int64)
    offsets = np.zeros((tracks, 3))
    errors = np.full(tracks, 1e12)
    seen = np.empty((points, 3, 4))
    normal = np.empty((3, 4))
    row = np.empty(4)
    point = np.empty(3)
    for track in range(tracks):
        for link in links:
            normal[:] = 0.0
            for i in range(3):
                normal[i, i] = points * pulls[link, i] ** 2
            for n in range(points):  # seen[n] takes an offset from the link's centre to the camera's frame.
                for i in range(3):
                    for j in range(4):
                        total = 0.0
                        for k in range(4):
                            total += view[i, k] * poses[track, n, link, k, j]
                        seen[n, i, j] = total
                    for j in range(3):
                        seen[n, i, 3] += seen[n, i, j] * centres[link, j]
                nearness = 1 / max(seen[n, 2, 3], 0.02)
                for axis in range(2):
                    for j in range(4):
                        across = seen[n, 0, j] - plane[track, n, 0] * seen[n, 2, j]
                        down = seen[n, 1, j] - plane[track, n, 1] * seen[n, 2, j]
                        row[j] = nearness * (
                            to_pixels[track, n, axis, 0] * across + to_pixels[track, n, axis, 1] * down
                        )
                    for i in range(3):
                        for j in range(4):
                            normal[i, j] += row[i] * row[j]
            for i in range(3):  # Gauss-Jordan needs no pivoting: the matrix is positive definite.
                for k in range(3):
                    factor = normal[k, i] / normal[i, i] if k != i else 0.0
                    for j in range(4):
                        normal[k, j] -= factor * normal[i, j]
            error = 0.0
            for i in range(3):
                point[i] = -normal[i, 3] / normal[i, i]
                error += (pulls[link, i] * point[i]) ** 2
            for n in range(points):
                for i in range(3):
                    row[i] = seen[n, i, 3]
                    for j in range(3):
                        row[i] += seen[n, i, j] * point[j]
                across = row[0] / max(row[2], 1e-3) - plane[track, n, 0]
                down = row[1] / max(row[2], 1e-3) - plane[track, n, 1]
                for axis in range(2):
                    error += (to_pixels[track, n, axis, 0] * across + to_pixels[track, n, axis, 1] * down) ** 2 / points
            if error < errors[track]:
                errors[track] = error
                best_links[track] = link
                offsets[track] = point
    return best_links, offsets, np.sqrt(errors)
