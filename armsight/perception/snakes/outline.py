"""The snakes' points: along each link's outline, and on the markings inside it. Each is fixed to its link."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from armsight.geometry import kinematics
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera, Lens
from armsight.geometry.kinematics import Tree
from armsight.perception.frame.quantile import size_quantile
from armsight.perception.snakes.appearance import NO_LINK, Rendering
from armsight.values import Array

SPACING_PX = 6
FEWEST_POINTS = 28
MOST_POINTS = 70
"""The spacing gives way so that a finger still gets the fewest points, and a large link no more than the most."""
MOST_MARKINGS = 110
NEAREST_M = 0.01
"""Points nearer to the camera, or behind it, are projected as if they were at this depth."""
_LEAST_SPACING_PX = 1.5
_SHORTEST_CONTOUR_PX = 10
_LONG_CONTOUR_PX = 40
"""A longer contour takes its normals from three neighbours to either side, and a shorter one from two."""
_OUTSIDE_PX = 1.4
"""A step this long along a normal leaves the pixel, even diagonally."""
_NEARER = 1.002
"""A surface hides another if its inverse depth is this many times as large."""
_MARKING_CELL_PX = 5
_MARKING_CONTRAST = 14.0
"""In grey levels. A weaker marking is lost in a frame's noise."""
_COVER_MARGIN = np.ones((5, 5), np.uint8)
"""A point within two pixels of something else no longer looks as it was drawn."""
_DRIFT_QUANTILE = 0.98
"""Nearly the largest, so that a finger that moves alone calls for a new rendering."""


class Outline(NamedTuple):
    """The points of all snakes, ordered by link and followed by the markings. Each field has a row for each point."""

    links: Array
    anchors: Array
    """Each point in its link's frame."""
    pixels: Array
    """Each point in the rendering's window."""
    normals: Array
    joined: Array
    """Whether a point follows the one before it on the same snake."""
    marking: Array
    """Whether a point lies on a marking inside its link, and so on no snake."""

    def subset(self, which: Array) -> "Outline":
        """Return the points that a mask or some indices select."""
        return Outline(*(field[which] for field in self))


class RenderedOutline(NamedTuple):
    """A rendering of the arm, the snakes' points on it, and the posture that it shows."""

    rendering: Rendering
    outline: Outline
    joints: Array

    def drift_px(self, pixels: Array) -> float:
        """Return how far the points have moved to be at `pixels`. An empty outline is always out of date."""
        moves = pixels - self.rendering.surface.corner - self.outline.pixels
        return size_quantile(moves, _DRIFT_QUANTILE) if len(moves) else np.inf


class Outvoted(NamedTuple):
    """A link that has no say in the joints, because it disagrees with the rest of the chain."""

    link: int
    shift_px: Array | None = None
    """How far this frame shows it from where the chain has it, once that is known."""

    def spares(self, rendered: RenderedOutline) -> Array:
        """Say for each point whether it is neither on this link, nor covered by the link where that really is."""
        outline = rendered.outline
        is_spared = outline.links != self.link
        if self.shift_px is None:
            return is_spared
        cover = cv2.dilate((rendered.rendering.links == self.link).view(np.uint8), _COVER_MARGIN)
        x, y = (outline.pixels - self.shift_px).round().astype(np.intp).T
        return is_spared & (cover[y.clip(0, len(cover) - 1), x.clip(0, cover.shape[1] - 1)] == 0)


def trace(rendering: Rendering, link_count: int) -> Outline:
    """Lay points on the visible outline of each moving link, and on its strongest markings."""
    surface = rendering.surface
    markings = _markings(rendering.image, rendering.links)
    strengths = markings[:, 4] * np.sqrt(markings[:, 5])  # The outer links are small, and need markings most.
    markings = markings[np.argsort(-strengths, kind="stable")[:MOST_MARKINGS]]
    markings[:, 4:] = 0
    table = np.concatenate([*_snake_rows(rendering, link_count), markings])
    links, anchors, pixels, normals = _fix_to_links(
        table, len(table) - len(markings), rendering.links, surface.inverse_depth, surface.lens, surface.poses
    )
    is_marking = np.arange(len(table)) >= len(table) - len(markings)
    return Outline(links, anchors, pixels, normals, table[:, 4] > 0, is_marking)


def project(arm: Arm, camera: Camera, outline: Outline, joints: Array) -> tuple[Array, Array]:
    """Return the outline's pixels in a posture, and how far each moves along its normal for a unit of each joint.

    The camera must be a pinhole. This runs several times a frame, so it differentiates along the normals alone.
    """
    return _project_outline(arm.tree, joints, camera.pose, camera.lens, outline.links, outline.anchors, outline.normals)


def link_landmarks(arm: Arm, camera: Camera, joints: Array) -> tuple[Array, Array]:
    """Return the pixel of each link's centre in a posture, and the angle at which the link runs there.

    A link runs along the longest side of its bounding box, away from its own joint. The camera must be a pinhole.
    """
    return _project_runs(arm.tree, joints, camera.pose, camera.lens, arm.link_centres, _link_runs(arm))


@lru_cache(maxsize=8)
def _link_runs(arm: Arm) -> Array:
    """Return the unit vector along which each link runs, in its own frame."""
    longest = [np.ptp(link.vertices, axis=0).argmax() if len(link.vertices) else 0 for link in arm.links]
    return np.eye(3)[longest] * np.where(arm.link_centres < 0, -1, 1)


def _snake_rows(rendering: Rendering, link_count: int) -> list[Array]:
    """Return the rows of `_walk` for each contour of each moving link."""
    rows = []
    boxes = _boxes(rendering.links, link_count)
    for link in range(1, link_count):
        left, top, right, bottom = boxes[link].tolist()
        if right <= left:
            continue
        mask = (rendering.links[top:bottom, left:right] == link).view(np.uint8)
        contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=(left, top))[0]
        length = sum(len(contour) for contour in contours)
        spacing = max(min(SPACING_PX, length / FEWEST_POINTS), length / MOST_POINTS, _LEAST_SPACING_PX)
        for contour in contours:
            if len(contour) >= _SHORTEST_CONTOUR_PX:
                rows.append(_walk(contour.reshape(-1, 2), spacing, rendering.surface.inverse_depth))
    return rows


@njit(cache=True, nogil=True, error_model="numpy")
def _fix_to_links(
    table: Array, first_marking: int, link_image: Array, inverse_depth: Array, lens: Array, poses: Array
) -> tuple[Array, ...]:
    """Return the links, anchors, pixels and normals of rows that begin with x, y and a normal."""
    links = np.empty(len(table), np.int64)
    anchors = np.zeros((len(table), 3))
    pixels = np.empty((len(table), 2))
    normals = np.empty((len(table), 2))
    for n in range(len(table)):
        column = int(table[n, 0])
        row = int(table[n, 1])
        link = link_image[row, column]
        links[n] = link
        for axis in range(2):
            normals[n, axis] = table[n, 2 + axis]
            pixels[n, axis] = table[n, axis] + (0.5 * normals[n, axis] if n < first_marking else 0)
        for axis in range(3):
            ray = (pixels[n, axis] - lens[2 + axis]) / lens[axis] if axis < 2 else 1.0
            away = ray / inverse_depth[row, column] - poses[link, axis, 3]
            for own in range(3):
                anchors[n, own] += poses[link, axis, own] * away
    return links, anchors, pixels, normals


@njit(cache=True, nogil=True, error_model="numpy")
def _project_outline(
    tree: Tree, joints: Array, camera_from_base: Array, lens: Lens, links: Array, anchors: Array, normals: Array
) -> tuple[Array, Array]:
    poses = kinematics.poses_in(camera_from_base, tree, joints)
    points = kinematics.place(poses, links, anchors)
    moves = kinematics.point_jacobians(tree, poses, links, points, len(joints))
    pixels = np.empty((len(points), 2))
    jacobian = np.empty((len(points), len(joints)))
    for n in range(len(points)):
        pixels[n, 0], pixels[n, 1] = _pixel(lens, points, n)
        per_x, per_y, per_z = _slopes(lens, points, n, normals[n, 0], normals[n, 1])
        for joint in range(len(joints)):
            jacobian[n, joint] = per_x * moves[n, 0, joint] + per_y * moves[n, 1, joint] + per_z * moves[n, 2, joint]
    return pixels, jacobian


@njit(cache=True, nogil=True, error_model="numpy")
def _project_runs(
    tree: Tree, joints: Array, camera_from_base: Array, lens: Lens, centres: Array, runs: Array
) -> tuple[Array, Array]:
    poses = kinematics.poses_in(camera_from_base, tree, joints)
    points = kinematics.place(poses, np.arange(len(centres)), centres)
    pixels = np.empty((len(points), 2))
    angles = np.empty(len(points))
    for link in range(len(points)):
        pixels[link, 0], pixels[link, 1] = _pixel(lens, points, link)
        rightward = _slopes(lens, points, link, 1.0, 0.0)
        downward = _slopes(lens, points, link, 0.0, 1.0)
        right = down = 0.0
        for i in range(3):
            for k in range(3):
                right += rightward[i] * poses[link, i, k] * runs[link, k]
                down += downward[i] * poses[link, i, k] * runs[link, k]
        angles[link] = np.arctan2(down, right)
    return pixels, angles


@njit(cache=True, nogil=True, error_model="numpy")
def _pixel(lens: Lens, points: Array, n: int) -> tuple[float, float]:
    fx, fy, cx, cy = lens
    depth = max(points[n, 2], NEAREST_M)
    return fx * points[n, 0] / depth + cx, fy * points[n, 1] / depth + cy


@njit(cache=True, nogil=True, error_model="numpy")
def _slopes(lens: Lens, points: Array, n: int, right: float, down: float) -> tuple[float, float, float]:
    """Return how far a point's pixel moves in a direction, for a unit of each of its coordinates."""
    inverse_depth = 1 / max(points[n, 2], NEAREST_M)
    per_x = right * lens[0] * inverse_depth
    per_y = down * lens[1] * inverse_depth
    return per_x, per_y, -(per_x * points[n, 0] + per_y * points[n, 1]) * inverse_depth


@njit(cache=True, nogil=True)
def _boxes(links: Array, link_count: int) -> Array:
    """Return the left, top, right and bottom of each link in an image of links."""
    boxes = np.zeros((link_count, 4), np.int64)
    for link in range(link_count):
        boxes[link, 0] = links.shape[1]
        boxes[link, 1] = links.shape[0]
    for y in range(links.shape[0]):
        for x in range(links.shape[1]):
            link = links[y, x]
            if link != NO_LINK:
                boxes[link, 0] = min(boxes[link, 0], x)
                boxes[link, 1] = min(boxes[link, 1], y)
                boxes[link, 2] = max(boxes[link, 2], x + 1)
                boxes[link, 3] = y + 1
    return boxes


@njit(cache=True, nogil=True)
def _walk(contour: Array, spacing: float, inverse_depth: Array) -> Array:
    """Return rows of x, y, normal, joined: but none at the picture's edge, nor where a nearer link is the boundary."""
    count = len(contour)
    (height, width) = inverse_depth.shape
    rows = np.zeros((int(count / spacing), 6))
    kept = 0
    joined = 0.0
    reach = 3 if count > _LONG_CONTOUR_PX else 2
    for n in range(len(rows)):
        at = int(n * count / len(rows))
        x = contour[at, 0]
        y = contour[at, 1]
        nx = 0.0
        ny = 0.0
        for step in range(1, reach + 1):
            nx += contour[(at - step) % count, 1] - contour[(at + step) % count, 1]
            ny += contour[(at + step) % count, 0] - contour[(at - step) % count, 0]
        norm = np.hypot(nx, ny)
        follows = joined
        joined = 0.0
        if norm < 1 or min(x, y, width - 1 - x, height - 1 - y) < 2:
            continue
        nx = nx / norm
        ny = ny / norm
        outside = inverse_depth[int(y + _OUTSIDE_PX * ny + 0.5), int(x + _OUTSIDE_PX * nx + 0.5)]
        if outside < _NEARER * inverse_depth[y, x]:
            rows[kept, 0] = x
            rows[kept, 1] = y
            rows[kept, 2] = nx
            rows[kept, 3] = ny
            rows[kept, 4] = follows
            kept = kept + 1
            joined = 1.0
    return rows[:kept]


@njit(cache=True, nogil=True, fastmath=True)
def _markings(image: Array, links: Array) -> Array:
    """Return rows of x, y, normal, contrast, link: each cell's steepest spot that is well within a moving link."""
    (height, width) = links.shape
    cell = _MARKING_CELL_PX
    best = np.zeros((height // cell + 1, width // cell + 1, 6))
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            link = links[y, x]
            if link == NO_LINK or link == 0:
                continue
            if links[y - 2, x] != link or links[y + 2, x] != link or links[y, x - 2] != link or links[y, x + 2] != link:
                continue
            dx = dy = np.int32(0)
            for side in range(-1, 2):
                weight = 2 if side == 0 else 1
                dx += weight * (np.int32(image[y + side, x + 1, 1]) - np.int32(image[y + side, x - 1, 1]))
                dy += weight * (np.int32(image[y + 1, x + side, 1]) - np.int32(image[y - 1, x + side, 1]))
            if dx * dx + dy * dy <= (4 * _MARKING_CONTRAST) ** 2:
                continue
            length = np.sqrt(dx * dx + dy * dy)
            i = y // cell
            j = x // cell
            if length / 4 > best[i, j, 4]:
                best[i, j, 0] = x
                best[i, j, 1] = y
                best[i, j, 4] = length / 4
                best[i, j, 5] = link
                best[i, j, 2] = dx / length
                best[i, j, 3] = dy / length
    rows = best.reshape(-1, 6)
    kept = 0
    for n in range(len(rows)):
        if rows[n, 4] > 0:
            for column in range(6):
                rows[kept, column] = rows[n, column]
            kept += 1
    return rows[:kept]
