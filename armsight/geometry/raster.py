"""Silhouettes without OpenGL: a compiled z-buffer."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply
from armsight.values import Array

NEAR = 0.02
"""In metres. Nothing nearer to the camera is drawn."""
_WIDEST_SLOPE = 20
"""A corner's ray that is steeper than this, 87 degrees from the axis, could not be undistorted."""
_BEHIND = 1.002
"""A corner is hidden if it is this many times as deep as the surface that is drawn there."""
_MARGIN = 1.5
"""Vertices are drawn up to this many times as far from the axis as the picture's corners."""


class Raster(NamedTuple):
    """For each pixel, the nearest face (-1 where there is none) and the reciprocal of its depth (0 there)."""

    faces: Array
    inverse_depth: Array


def rasterise(camera: Camera, vertices_in_camera: Array, faces: Array) -> Raster:
    """Draw triangles through the lens. Those that reach behind the camera are left out, so keep them small."""
    depths = vertices_in_camera[:, 2].copy()
    pixels = camera.project(np.column_stack([vertices_in_camera[:, :2], depths.clip(NEAR)]))
    if not camera.is_pinhole:  # Far outside its picture, a lens's polynomial folds points back into it.
        corners = camera.rays(np.array([[x, y] for x in (0, camera.width) for y in (0, camera.height)]))
        widest = np.abs(corners[:, :2]).max(axis=1)
        if (widest < _WIDEST_SLOPE).all():
            aside = np.maximum(np.abs(vertices_in_camera[:, 0]), np.abs(vertices_in_camera[:, 1]))
            depths[aside > _MARGIN * widest.max() * depths] = 0
    return Raster(*fill(pixels, depths, np.ascontiguousarray(faces, np.int32), camera.width, camera.height))


def link_image(arm: Arm, camera: Camera, joints: Array) -> Array:
    """Draw the arm in a posture. Each pixel holds the index of the link that it shows, or -1."""
    faces = rasterise(camera, apply(camera.pose, arm.vertices(joints)), arm.mesh.faces).faces
    return np.append(arm.mesh.face_links, -1).astype(np.int16)[faces]


@njit(cache=True, nogil=True)
def fill(pixels: Array, depths: Array, faces: Array, width: int, height: int) -> tuple[Array, Array]:
    """Fill triangles whose corners have been projected to `pixels`, and return the two images of a `Raster`."""
    nearest = np.full((height, width), -1, np.int32)
    inverse_depth = np.zeros((height, width), np.float32)
    _draw(pixels, depths, faces, np.arange(len(faces)), nearest, inverse_depth)
    return nearest, inverse_depth


def fill_solids(pixels: Array, depths: Array, faces: Array, width: int, height: int) -> Raster:
    """Fill the meshes of solid things, more quickly than `fill` does.

    Faces that are turned to the camera come first. Of the rest, one whose corners are all hidden by then is left out.
    Those that can be seen are still drawn, as in a mesh that is open or wound the other way.
    """
    raster = Raster(np.full((height, width), -1, np.int32), np.zeros((height, width), np.float32))
    is_front = _is_front(pixels, faces)
    _draw(pixels, depths, faces, is_front.nonzero()[0], *raster)
    is_due = _has_corner_in_sight(pixels, depths, faces, raster.inverse_depth) & ~is_front
    _draw(pixels, depths, faces, is_due.nonzero()[0], *raster)
    return raster


@njit(cache=True, nogil=True, fastmath=True)
def _is_front(pixels: Array, faces: Array) -> Array:
    is_front = np.empty(len(faces), np.bool_)
    for face in range(len(faces)):
        is_front[face] = _area(pixels, faces[face, 0], faces[face, 1], faces[face, 2]) < 0
    return is_front


@njit(cache=True, nogil=True, fastmath=True)
def _has_corner_in_sight(pixels: Array, depths: Array, faces: Array, inverse_depth: Array) -> Array:
    height, width = inverse_depth.shape
    is_seen = np.ones(len(pixels), np.bool_)
    for n in range(len(pixels)):
        if 0 <= pixels[n, 0] < width - 1 and 0 <= pixels[n, 1] < height - 1:
            is_seen[n] = inverse_depth[int(pixels[n, 1] + 0.5), int(pixels[n, 0] + 0.5)] * depths[n] < _BEHIND
    has_corner = np.empty(len(faces), np.bool_)
    for face in range(len(faces)):
        has_corner[face] = is_seen[faces[face, 0]] | is_seen[faces[face, 1]] | is_seen[faces[face, 2]]
    return has_corner


@njit(cache=True, inline="always")
def _area(pixels: Array, a: Any, b: Any, c: Any) -> float:
    """Return twice a triangle's area, which is negative if its corners run anticlockwise in the picture."""
    one = (pixels[b, 0] - pixels[a, 0]) * (pixels[c, 1] - pixels[a, 1])
    return one - (pixels[c, 0] - pixels[a, 0]) * (pixels[b, 1] - pixels[a, 1])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True)
def _draw(pixels: Array, depths: Array, faces: Array, chosen: Array, nearest: Array, inverse_depth: Array) -> None:
    """Fill the chosen faces by scan lines, into the two images of a `Raster`."""
    height, width = nearest.shape
    for face in chosen:
        a = np.uint32(faces[face, 0])
        b = np.uint32(faces[face, 1])
        c = np.uint32(faces[face, 2])
        if pixels[a, 1] > pixels[b, 1]:  # Sort the corners from the top down.
            a, b = b, a
        if pixels[b, 1] > pixels[c, 1]:
            b, c = c, b
        if pixels[a, 1] > pixels[b, 1]:
            a, b = b, a
        ax = pixels[a, 0]
        ay = pixels[a, 1]
        bx = pixels[b, 0]
        by = pixels[b, 1]
        cx = pixels[c, 0]
        cy = pixels[c, 1]
        top = max(0, int(np.ceil(ay)))
        bottom = min(height, int(np.ceil(cy)))
        left = max(0, int(np.ceil(min(ax, bx, cx))))
        right = min(width, int(np.ceil(max(ax, bx, cx))))
        area = _area(pixels, a, b, c)
        if (top >= bottom) | (left >= right) | (abs(area) < 1e-9) | (min(depths[a], depths[b], depths[c]) < NEAR):
            continue
        at_a = 1 / depths[a]
        to_b = 1 / depths[b] - at_a
        to_c = 1 / depths[c] - at_a
        per_x = (to_b * (cy - ay) - to_c * (by - ay)) / area
        per_y = (to_c * (bx - ax) - to_b * (cx - ax)) / area
        long = (cx - ax) / (cy - ay)
        upper = (bx - ax) / max(by - ay, 1e-9)
        lower = (cx - bx) / max(cy - by, 1e-9)
        for y in range(top, bottom):
            one = ax + long * (y - ay)
            other = bx + upper * min(y - by, 0.0) + lower * max(y - by, 0.0)
            at_row = at_a + per_y * (y - ay) - per_x * ax
            x = max(left, int(np.ceil(min(one, other))))
            end = min(right, int(np.ceil(max(one, other))))
            while x < end:  # Spans are a pixel or two long. A `for` would be set up for vector instructions.
                at = (np.uint32(y), np.uint32(x))
                here = np.float32(at_row + per_x * x)
                nearest[at] += (here > inverse_depth[at]) * (face - nearest[at])
                inverse_depth[at] = max(here, inverse_depth[at])
                x += 1
