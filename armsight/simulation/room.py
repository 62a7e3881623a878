"""A cluttered workshop around an arm that stands on a table at the origin, as coloured triangles."""

from typing import NamedTuple

import numpy as np
import trimesh
from numpy.typing import ArrayLike

from armsight.geometry.camera import Camera
from armsight.geometry.raster import Raster, rasterise
from armsight.geometry.transforms import apply
from armsight.values import Array

_PAINTS = np.array(
    [
        *[(225, 222, 214), (200, 200, 196), (70, 74, 82), (120, 126, 132), (178, 138, 92), (196, 160, 112)],
        *[(182, 62, 52), (222, 132, 48), (224, 190, 72), (72, 132, 92), (58, 104, 164), (104, 150, 176)],
    ]
)
_WALL = (172, 178, 180)
_FLOOR = (104, 106, 110)
_TABLE = (176, 150, 116)
_STEEL = (92, 98, 108)


class Triangles(NamedTuple):
    """Loose triangles, each with an RGB colour."""

    corners: Array
    """Shaped (triangles, 3, 3)."""
    colours: Array


def box(size: ArrayLike, centre: ArrayLike = (0, 0, 0), yaw: float = 0.0) -> Array:
    """Make the corners (12, 3, 3) of a box's triangles. `yaw` turns it about its own z axis."""
    shape = trimesh.creation.box(size).apply_transform(trimesh.transformations.rotation_matrix(yaw, (0, 0, 1)))
    return shape.triangles + np.asarray(centre)


def rasterise_triangles(camera: Camera, corners: Array) -> Raster:
    """Rasterise triangles (triangles, 3, 3) that are given in the base frame, for a posed camera."""
    points = apply(camera.pose, corners.reshape(-1, 3))
    return rasterise(camera, points, np.arange(len(points)).reshape(-1, 3))


def _tiled(size: ArrayLike, centre: ArrayLike) -> Array:
    """A large box in small triangles, because one that reaches behind the camera is not drawn."""
    return trimesh.creation.box(size).subdivide_to_size(0.45).triangles + np.asarray(centre)


def furnish(seed: int) -> Triangles:
    """Build a room for an arm about 1.2 m long. Its walls and clutter are on the -x and +y sides, out of reach."""
    random = np.random.default_rng(seed)
    parts: list[tuple[Array, ArrayLike]] = [
        (_tiled((1.7, 1.8, 0.04), (0.1, 0.1, -0.02)), _TABLE),
        (_tiled((4.6, 4.6, 0.02), (0.7, -0.7, -0.75)), _FLOOR),
        (_tiled((0.02, 4.6, 2.8), (-1.6, -0.7, 0.65)), _WALL),
        (_tiled((4.6, 0.02, 2.8), (0.7, 1.6, 0.65)), _WALL),
    ]

    def put(x: float, y: float, z: float, tallest: float) -> None:
        width = random.uniform(0.05, 0.17)
        depth = random.uniform(0.06, 0.2)
        height = random.uniform(0.3, 1) * tallest
        centre = np.array([x, y, z + height / 2])
        paint = random.choice(_PAINTS)
        if random.random() < 0.35:
            parts.append((trimesh.creation.cylinder(width / 2, height, sections=20).triangles + centre, paint))
        else:
            yaw = random.normal(0, 0.3)
            parts.append((box((width, depth, height), centre, yaw), paint))
            parts.append((box((width + 0.002, depth + 0.002, height / 5), centre, yaw), random.choice(_PAINTS)))

    for z in (-0.5, -0.12, 0.26, 0.64, 1.02):
        parts.append((_tiled((0.34, 3.2, 0.025), (-1.42, 0, z)), _STEEL))
        parts.append((_tiled((2.8, 0.34, 0.025), (0.15, 1.42, z)), _STEEL))
        for along in np.arange(-1.1, 1.3, 0.17):
            put(-1.38, along + random.normal(0, 0.03), z + 0.0125, 0.3)
            put(along + random.normal(0, 0.03), 1.38, z + 0.0125, 0.3)
    for along in (-1.25, -0.4, 0.45, 1.3):
        parts += [(_tiled((0.035, 0.035, 2.0), (x, y, 0.25)), _STEEL) for x, y in ((-1.24, -along), (along, 1.24))]
    for along in np.arange(-0.6, 0.8, 0.22):
        put(random.uniform(-0.65, -0.45), along, 0, 0.16)
        put(along, random.uniform(0.8, 0.9), 0, 0.16)
    for sheet in range(9):
        size = (*random.uniform(0.08, 0.26, 2), 1e-4)
        centre = (*random.uniform(-0.55, 0.7, 2), 1e-4 * (sheet + 1))
        parts.append((box(size, centre, random.uniform(0, np.pi)), (random.choice(_PAINTS) + _TABLE) / 2))
    colours = [np.tile(colour, (len(corners), 1)) for corners, colour in parts]
    return Triangles(np.concatenate([corners for corners, _ in parts]), np.concatenate(colours))
