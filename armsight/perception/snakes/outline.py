"""The snakes' points: along each link's outline, and on the markings inside it. Each is fixed to its link."""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from armsight.perception.snakes.appearance import Rendering
from armsight.values import Array

SPACING_PX = 6
FEWEST_POINTS = 28
MOST_POINTS = 70
MOST_MARKINGS = 110
_MARKING_CELL_PX = 5
_MARKING_CONTRAST = 14.0


class Outline(NamedTuple):
    links: Array
    anchors: Array
    """Each point in its link's frame."""
    pixels: Array
    """Each point in the rendering's window."""
    normals: Array
    joined: Array
    """Whether a point follows the one before it on the same snake."""
    marking: Array


def trace(rendering: Rendering, link_count: int) -> Outline:
    surface, rows = rendering.surface, []
    boxes = _boxes(rendering.links, link_count)
    for link in range(1, link_count):
        left, top, right, bottom = boxes[link].tolist()
        if right <= left:
            continue
        mask = (rendering.links[top:bottom, left:right] == link).view(np.uint8)
        contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=(left, top))[0]
        length = sum(len(contour) for contour in contours)
        spacing = max(min(SPACING_PX, length / FEWEST_POINTS), length / MOST_POINTS, 1.5)
        rows += [_walk(contour[:, 0], spacing, surface.inverse_depth) for contour in contours if len(contour) >= 10]
    markings = _markings(rendering.image, rendering.links)
    strongest = np.argsort(-markings[:, 4] * np.sqrt(markings[:, 5]), kind="stable")[:MOST_MARKINGS]
    table = np.concatenate([*rows, markings[strongest] * (1, 1, 1, 1, 0, 0)])
    x, y = table[:, :2].T.astype(np.intp)
    links, normals = rendering.links[y, x].astype(np.int64), np.ascontiguousarray(table[:, 2:4])
    marking = np.arange(len(table)) >= len(table) - len(strongest)
    pixels = table[:, :2] + np.where(marking[:, None], 0, 0.5 * normals)
    rays = np.column_stack([(pixels - surface.lens[2:]) / surface.lens[:2], np.ones(len(table))])
    poses = surface.poses[links]
    anchors = np.einsum("nij,ni->nj", poses[:, :3, :3], rays / surface.inverse_depth[y, x, None] - poses[:, :3, 3])
    return Outline(links, np.ascontiguousarray(anchors), pixels, normals, table[:, 4] > 0, marking)


@njit(cache=True, nogil=True)
def _boxes(links: Array, link_count: int) -> Array:
    boxes = np.zeros((link_count, 4), np.int64)
    for link in range(link_count):
        boxes[link, 0], boxes[link, 1] = links.shape[1], links.shape[0]
    for y in range(links.shape[0]):
        for x in range(links.shape[1]):
            link = links[y, x]
            if link != 255:
                boxes[link, 0], boxes[link, 1] = min(boxes[link, 0], x), min(boxes[link, 1], y)
                boxes[link, 2], boxes[link, 3] = max(boxes[link, 2], x + 1), y + 1
    return boxes


@njit(cache=True, nogil=True)
def _walk(contour: Array, spacing: float, inverse_depth: Array) -> Array:
    """Rows of x, y, normal, joined: but not at the picture's edge, nor where a nearer link makes the boundary."""
    count, (height, width) = len(contour), inverse_depth.shape
    rows, kept, joined, reach = np.zeros((int(count / spacing), 6)), 0, 0.0, 3 if count > 40 else 2
    for n in range(len(rows)):
        at = int(n * count / len(rows))
        x, y, nx, ny = contour[at, 0], contour[at, 1], 0.0, 0.0
        for step in range(1, reach + 1):
            nx += contour[(at - step) % count, 1] - contour[(at + step) % count, 1]
            ny += contour[(at + step) % count, 0] - contour[(at - step) % count, 0]
        norm, follows, joined = np.hypot(nx, ny), joined, 0.0
        if norm < 1 or min(x, y, width - 1 - x, height - 1 - y) < 2:
            continue
        nx, ny = nx / norm, ny / norm
        if inverse_depth[int(y + 1.4 * ny + 0.5), int(x + 1.4 * nx + 0.5)] < 1.002 * inverse_depth[y, x]:
            rows[kept, 0], rows[kept, 1], rows[kept, 2], rows[kept, 3], rows[kept, 4] = x, y, nx, ny, follows
            kept, joined = kept + 1, 1.0
    return rows[:kept]


@njit(cache=True, nogil=True, fastmath=True)
def _markings(image: Array, links: Array) -> Array:
    """Rows of x, y, normal, contrast, link: the steepest spot of each cell that lies well within one moving link."""
    (height, width), cell = links.shape, _MARKING_CELL_PX
    best = np.zeros((height // cell + 1, width // cell + 1, 6))
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            link = links[y, x]
            if link == 255 or link == 0:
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
            length, i, j = np.sqrt(dx * dx + dy * dy), y // cell, x // cell
            if length / 4 > best[i, j, 4]:
                best[i, j, 0], best[i, j, 1], best[i, j, 4], best[i, j, 5] = x, y, length / 4, link
                best[i, j, 2], best[i, j, 3] = dx / length, dy / length
    rows, kept = best.reshape(-1, 6), 0
    for n in range(len(rows)):
        if rows[n, 4] > 0:
            for column in range(6):
                rows[kept, column] = rows[n, column]
            kept += 1
    return rows[:kept]
