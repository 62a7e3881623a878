"""Polish a camera until the arm's predicted outline lies on the edges of many pictures at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.raster import rasterise
from armsight.geometry.transforms import apply
from armsight.perception.calibration.edges import REACH, Appearance, Edges
from armsight.perception.calibration.estimate import Equations, Estimate, cauchy_weights, linearise
from armsight.perception.calibration.moments import Moments
from armsight.perception.calibration.survey import spread
from armsight.values import Array

LINES = 12_000
MIN_LINES_A_VIEW = 20


class Outline(NamedTuple):
    """Points of the silhouette's rim, with outward normals in the picture."""

    links: Array
    points_in_links: Array
    pixels: Array
    normals: Array


@dataclass(frozen=True)
class Matches:
    """The outlines of all views, and the edges that were found across them."""

    arm: Arm
    moments: Moments
    views: Array
    outline: Outline
    edges: Edges
    step_px: float

    def points_in_base(self, delays: Array) -> Array:
        poses = self.arm.link_poses(self.moments.joints(delays))[self.views, self.outline.links]
        return np.einsum("nij,nj->ni", poses[:, :3, :3], self.outline.points_in_links) + poses[:, :3, 3]

    def misses(self, estimate: Estimate, points: Array | None = None) -> Array:
        """How far outside its edge each point of the outline falls, in pixels."""
        points = self.points_in_base(estimate.delays) if points is None else points
        shifts = estimate.camera.project_from_base(points) - self.outline.pixels
        return np.einsum("ni,ni->n", shifts, self.outline.normals) + estimate.margin_px - self.edges.offsets

    def equations(self, at: Estimate, free: Sequence[int]) -> Equations:
        points = self.points_in_base(at.delays)

        def misses(estimate: Estimate) -> Array:
            return self.misses(estimate, points if np.array_equal(estimate.delays, at.delays) else None)

        equations = linearise(misses, at, free, self.outline.links, self.moments[self.views])
        return equations.weighted(self.weights(equations.residuals))

    def weights(self, misses: Array) -> Array:
        typical = np.median(np.abs(misses[self.edges.found])) if self.edges.found.any() else np.inf
        scale = np.clip(2 * typical, 0.5 * self.step_px, 2 * self.step_px)
        repeats = np.where(self.outline.links == 0, len(self.moments), 1)  # The base is the same in every view.
        return cauchy_weights(misses, scale) / self.edges.variances / repeats

    def support(self, views: Array | slice = slice(None)) -> float:
        """The share of the outline in these views that has a clear edge within a step and a half.

        Only its outer half counts, since the base and the shoulder fit any log.
        """
        if not self.shows(views):
            return 0.0
        counted = self._within(views)
        counted &= self.outline.links >= np.median(self.outline.links[counted])
        return float((self.edges.found & (np.abs(self.edges.offsets) < 1.5 * self.step_px))[counted].mean())

    def shows(self, views: Array | slice = slice(None)) -> bool:
        """Whether enough of the arm falls within these views to judge by."""
        return bool(self._within(views).sum() > MIN_LINES_A_VIEW * len(self.moments[views]))

    def _within(self, views: Array | slice) -> Array:
        return np.isin(self.views, np.arange(len(self.moments))[views])

    def residual_px(self) -> float:
        """The median distance from the outline to the clear edges near it."""
        return float(np.median(np.abs(self.edges.offsets[self.edges.found]))) if self.edges.found.any() else np.nan


class OutlineFit:
    def __init__(self, arm: Arm, images: Array, moments: Moments) -> None:
        self.arm, self.images, self.moments = arm, images, moments

    def subset(self, count: int) -> "OutlineFit":
        chosen = spread(len(self.images), count)
        return OutlineFit(self.arm, self.images[chosen], self.moments[chosen])

    def match(self, estimate: Estimate, step_px: float) -> Matches:
        rng, count = np.random.default_rng(0), min(LINES // len(self.images), 600)
        drawn = [
            _draw(self.arm, estimate.camera, joints, count, rng) for joints in self.moments.joints(estimate.delays)
        ]
        masks, outlines = zip(*drawn, strict=True)
        appearance = Appearance(self.images, self.moments.owners, np.array(masks), round(0.5 * REACH * step_px))
        seen = [view for view, outline in enumerate(outlines) if len(outline.links)]
        edges = [appearance.find_edges(view, outlines[view].pixels, outlines[view].normals, step_px) for view in seen]
        edges.append(Edges(np.empty(0), np.empty(0), np.empty(0, bool)))
        return Matches(
            self.arm,
            self.moments,
            np.repeat(np.arange(len(outlines)), [len(outline.links) for outline in outlines]),
            Outline(*map(np.concatenate, zip(*outlines, strict=True))),
            Edges(*map(np.concatenate, zip(*edges, strict=True))),
            step_px,
        )


def _draw(arm: Arm, camera: Camera, joints: Array, count: int, rng: np.random.Generator) -> tuple[Array, Outline]:
    """The silhouette, and points halfway between its pixels and their outer neighbours."""
    dither = rng.uniform(-0.5, 0.5, 2)  # Else the base's rounding to pixels would repeat in every view.
    shifted = replace(camera, cx=camera.cx + dither[0], cy=camera.cy + dither[1])
    raster = rasterise(shifted, apply(camera.pose, arm.vertices(joints)), arm.mesh.faces)
    mask = (raster.faces >= 0).view(np.uint8)
    soft = cv2.blur(cv2.blur(mask * np.uint8(255), (3, 3)), (5, 5))
    rims = []
    for axis, across in enumerate(np.eye(2, dtype=int)[::-1]):
        rows, columns = np.nonzero(np.diff(mask, axis=axis))
        first = np.column_stack([columns, rows])
        rims.append(np.hstack([first + 0.5 * across, first + across * (1 - mask[rows, columns, None])]))
    rim = np.vstack(rims)
    rim = rim[((rim[:, :2] >= 4) & (rim[:, :2] < (camera.width - 5, camera.height - 5))).all(axis=1)]
    rim = rim[np.sort(rng.permutation(len(rim))[:count])]
    x, y = rim[:, 2:].astype(int).T
    normals = np.column_stack([soft[y, x - 1] - 1.0 * soft[y, x + 1], soft[y - 1, x] - 1.0 * soft[y + 1, x]])
    steepness = np.linalg.norm(normals, axis=1)
    plain = steepness > 60  # Cracks and slivers have no normal.
    pixels, x, y = rim[plain, :2] - dither, x[plain], y[plain]
    links = arm.mesh.face_links[raster.faces[y, x]]
    poses = (camera.pose @ arm.link_poses(joints))[links]
    offsets = camera.rays(pixels) / raster.nearness[y, x, None] - poses[:, :3, 3]
    points = np.einsum("nji,nj->ni", poses[:, :3, :3], offsets)
    return mask, Outline(links, points, pixels, normals[plain] / steepness[plain, None])
