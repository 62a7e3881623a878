"""Set the arm's predicted outline against the edges of many pictures at once.

A real arm is never quite where its log says: gears have backlash, and links sag. So each view has its own *play*, a
small departure of each joint, under a prior whose width, the *slack*, is estimated along with the rest.
"""

from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from armsight.calibration.observations.joints_at_times import JointsAtTimes
from armsight.calibration.observations.survey import spread
from armsight.calibration.parameters import MARGIN, Estimate
from armsight.calibration.terms.edges import REACH, EdgeFinder, Edges
from armsight.calibration.terms.equations import Equations, cauchy_weights, eliminate
from armsight.calibration.terms.projection import project
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.raster import rasterise
from armsight.geometry.transforms import apply
from armsight.parallel import map_side_by_side
from armsight.values import Array

LINES = 12_000
MOST_LINES_A_VIEW = 400
MIN_LINES_A_VIEW = 20
LINE_WEIGHT = 0.25
"""Neighbouring lines share their errors, so about four count as one."""
_BORDER_PX = 4
_CHUNKS = 4
"""The views are drawn, and the lines searched, in so many parts side by side."""
_LEAST_STEEPNESS = 60
"""Of the blurred silhouette across its rim. Cracks and slivers have less, and no normal."""


class Rim(NamedTuple):
    """Points of the silhouette's rim, with outward normals in the picture."""

    links: Array
    points_in_links: Array
    pixels: Array
    normals: Array


class Linearised(NamedTuple):
    """The outline's equations, with each view's play solved for."""

    equations: Equations
    play_changes: Array
    """How each view's play follows a step: a constant, and a derivative by each free parameter."""
    play_variances: Array


@dataclass(frozen=True)
class Matches:
    """The rims of all views, and the edges that were found across them."""

    arm: Arm
    moments: JointsAtTimes
    views: Array
    """For each point of the rim, its view, in rising order."""
    rim: Rim
    edges: Edges
    step_px: float

    def misses(self, estimate: Estimate, play: Array | float = 0.0) -> Array:
        """How far outside its edge each point of the rim falls, in pixels."""
        return self._rows(estimate, play, np.empty(0, int))[0][:, 0]

    def linearise(self, estimate: Estimate, play: Array, slack: Array, free: Array) -> Linearised:
        """Give the robustly weighted equations in the `free` parameters."""
        rows, by_play = self._rows(estimate, play, free)
        roots = np.sqrt(self._weights(rows[:, 0]))[:, None]
        blocks, changes, variances = eliminate(
            self._padded(rows * roots), self._padded(by_play * roots), play, 1 / slack
        )
        links = np.pad(self._padded(self.rim.links[:, None])[..., 0], ((0, 0), (0, len(slack))), constant_values=-1)
        return Linearised(Equations.of_blocks(blocks, links, self.moments.stretches), changes, variances)

    def support(self, views: Array | slice = slice(None)) -> float:
        """The share of the rim in these views that has a clear edge within a step and a half.

        Only its outer half counts, since the base and the shoulder fit any log.
        """
        if not self.shows(views):
            return 0.0
        counted = self._within(views)
        counted &= self.rim.links >= np.median(self.rim.links[counted])
        return float(self.is_supported[counted].mean())

    def agreements(self) -> Array:
        """For each view, the share of its rim that is expected to lie within a step of an edge."""
        counts = np.bincount(self.views, minlength=len(self.moments))
        return np.bincount(self.views, self.edges.agreement, len(self.moments)) / (counts + MIN_LINES_A_VIEW / 2)

    @property
    def is_supported(self) -> Array:
        """For each point of the rim, whether it has a clear edge within a step and a half."""
        return self.edges.found & (np.abs(self.edges.offsets) < 1.5 * self.step_px)

    def shows(self, views: Array | slice = slice(None)) -> bool:
        """Whether enough of the arm falls within these views to judge by."""
        return bool(self._within(views).sum() > MIN_LINES_A_VIEW * len(self.moments[views]))

    def residual_px(self) -> float:
        """The median distance from the rim to the clear edges near it."""
        return float(np.median(np.abs(self.edges.offsets[self.edges.found]))) if self.edges.found.any() else np.nan

    def _rows(self, estimate: Estimate, play: Array | float, free: Array) -> tuple[Array, Array]:
        """Each miss with its derivatives by the free parameters, and its derivatives by its view's play."""
        rim = self.rim
        seen = project(self.arm, estimate, self.moments, self.views, rim.links, rim.points_in_links, free, play)
        shifts = np.einsum("ni,ni->n", seen.pixels - rim.pixels, rim.normals)
        derivatives = np.einsum("ni,nij->nj", rim.normals, seen.by_parameters[..., free]) + (free == MARGIN)
        misses = shifts + estimate.values[MARGIN] - self.edges.offsets
        return np.column_stack([misses, derivatives]), np.einsum("ni,nij->nj", rim.normals, seen.by_joints)

    def _weights(self, misses: Array) -> Array:
        typical = np.median(np.abs(misses[self.edges.found])) if self.edges.found.any() else np.inf
        scale = np.clip(2 * typical, 0.5 * self.step_px, 2 * self.step_px)
        repeats = np.where(self.rim.links == 0, len(self.moments), 1)  # The base is the same in every view.
        return LINE_WEIGHT * cauchy_weights(misses, scale) / self.edges.variances / repeats

    def _padded(self, rows: Array) -> Array:
        """Rows (lines, columns) as blocks (views, lines, columns), filled up with zeros."""
        places = np.arange(len(self.views)) - np.searchsorted(self.views, self.views)
        blocks = np.zeros((len(self.moments), places.max(initial=0) + 1, rows.shape[1]), rows.dtype)
        blocks[self.views, places] = rows
        return blocks

    def _within(self, views: Array | slice) -> Array:
        return np.isin(self.views, np.arange(len(self.moments))[views])


class OutlineTerm:
    """Finds the outline with no learned model, by the difference from other views and by contrast."""

    def __init__(self, arm: Arm, images: Array, moments: JointsAtTimes) -> None:
        self.arm = arm
        self.images = images
        self.moments = moments

    def subset(self, count: int) -> "OutlineTerm":
        """Keep at most so many views, evenly spread."""
        return self.only(spread(len(self.images), count))

    def only(self, views: Array) -> "OutlineTerm":
        """Keep these views."""
        return OutlineTerm(self.arm, self.images[views], self.moments[views])

    def match(self, estimate: Estimate, step_px: float, play: Array | float = 0.0) -> Matches:
        """Draw the arm in each view, and seek the edges across its rim."""
        masks, rims = self.draw(estimate.camera, self.moments.joints(estimate) + play)
        return self.match_rims(rims, self.edge_finder(masks, step_px), step_px)

    def draw(self, camera: Camera, postures: Array, links: Array | None = None) -> tuple[Array, list[Rim]]:
        """Each view's silhouette, and its rim, or the part of the rim that lies on these links."""
        count = min(LINES // len(self.images), MOST_LINES_A_VIEW)

        def draw_views(views: Array) -> list[tuple[Array, Rim]]:
            return [
                _draw(self.arm, camera, postures[view], count, links, np.random.default_rng(view)) for view in views
            ]

        chunks = map_side_by_side(draw_views, np.array_split(np.arange(len(postures)), _CHUNKS))
        masks, rims = zip(*chain.from_iterable(chunks), strict=True)
        return np.array(masks), list(rims)

    def edge_finder(self, masks: Array, step_px: float, reaches: Array | None = None) -> EdgeFinder:
        """Learn what arm and background look like, given where the arm is and where it may reach."""
        reaches = masks if reaches is None else reaches
        return EdgeFinder(self.images, self.moments.recording_indices, masks, reaches, round(0.5 * REACH * step_px))

    def match_rims(self, rims: list[Rim], finder: EdgeFinder, step_px: float) -> Matches:
        """Seek the edges across rims that are drawn already."""
        views = np.repeat(np.arange(len(rims)), [len(rim.links) for rim in rims])
        rim = Rim(*map(np.concatenate, zip(*rims, strict=True)))
        parts = zip(*(np.array_split(values, _CHUNKS) for values in (views, rim.pixels, rim.normals)), strict=True)
        found = map_side_by_side(lambda part: finder.find(part[0], part[1], part[2], step_px), parts)
        edges = Edges(*map(np.concatenate, zip(*found, strict=True)))
        return Matches(self.arm, self.moments, views, rim, edges, step_px)


def _draw(
    arm: Arm, camera: Camera, joints: Array, count: int, wanted: Array | None, rng: np.random.Generator
) -> tuple[Array, Rim]:
    """The silhouette, and up to `count` points halfway between its pixels and their outer neighbours."""
    dither = rng.uniform(-0.5, 0.5, 2)  # Else the base's rounding to pixels would repeat in every view.
    shifted = replace(camera, cx=camera.cx + dither[0], cy=camera.cy + dither[1])
    raster = rasterise(shifted, apply(camera.pose, arm.vertices(joints)), arm.mesh.faces)
    mask = (raster.faces >= 0).view(np.uint8)
    left, top, width, height = cv2.boundingRect(mask)
    corner = np.maximum([left - _BORDER_PX - 1, top - _BORDER_PX - 1], 0)
    window = mask[corner[1] : top + height + _BORDER_PX + 1, corner[0] : left + width + _BORDER_PX + 1].copy()
    steps = _steps_outwards(window)
    steps[:, :2] += corner
    steps_links = arm.mesh.face_links[raster.faces[steps[:, 1], steps[:, 0]]]
    kept = np.arange(len(steps)) if wanted is None else np.flatnonzero(np.isin(steps_links, wanted))
    kept = np.sort(rng.permutation(kept)[:count])
    u, v = (steps[kept, :2] - corner).T
    soft = cv2.blur(cv2.blur(window * np.uint8(255), (3, 3)), (5, 5))
    normals = np.column_stack([soft[v, u - 1] - 1.0 * soft[v, u + 1], soft[v - 1, u] - 1.0 * soft[v + 1, u]])
    steepness = np.linalg.norm(normals, axis=1)
    plain = steepness > _LEAST_STEEPNESS
    kept = kept[plain]
    pixels = steps[kept, :2] + 0.5 * steps[kept, 2:] - dither
    poses = (camera.pose @ arm.link_poses(joints))[steps_links[kept]]
    offsets = camera.rays(pixels) / raster.inverse_depth[steps[kept, 1], steps[kept, 0], None] - poses[:, :3, 3]
    points = np.einsum("nji,nj->ni", poses[:, :3, :3], offsets)
    return mask, Rim(steps_links[kept], points, pixels, normals[plain] / steepness[plain, None])


@njit(cache=True, nogil=True)
def _steps_outwards(mask: Array) -> Array:
    """Rows (x, y, dx, dy): each pixel of the mask with each step to a neighbour outside it."""
    steps = np.empty((mask.size, 4), np.int64)
    count = 0
    for y in range(_BORDER_PX, mask.shape[0] - _BORDER_PX):
        for x in range(_BORDER_PX, mask.shape[1] - _BORDER_PX):
            if mask[y, x]:
                for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                    if not mask[y + dy, x + dx] and count < len(steps):
                        steps[count] = x, y, dx, dy
                        count += 1
    return steps[:count]
