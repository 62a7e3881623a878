"""Silhouettes without OpenGL: a compiled z-buffer."""

from typing import NamedTuple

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


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def fill(pixels: Array, depths: Array, faces: Array, width: int, height: int) -> tuple[Array, Array]:
    """Fill the triangles by scan lines, and return the two images of a `Raster`."""
    nearest = np.full((height, width), -1, np.int32)
    inverse_depth = np.zeros((height, width), np.float32)
    for face in range(len(faces)):
        a = faces[face, 0]
        b = faces[face, 1]
        c = faces[face, 2]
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
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if top >= bottom or abs(area) < 1e-9 or min(depths[a], depths[b], depths[c]) < NEAR:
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
            other = ax + upper * (y - ay) if y < by else bx + lower * (y - by)
            at_row = at_a + per_y * (y - ay) - per_x * ax
            for x in range(max(0, int(np.ceil(min(one, other)))), min(width, int(np.ceil(max(one, other))))):
                here = at_row + per_x * x
                if here > inverse_depth[y, x]:
                    inverse_depth[y, x] = here
                    nearest[y, x] = face
    return nearest, inverse_depth
