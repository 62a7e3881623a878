"""What the arm looks like from this camera: a colour for each spot of each link, under the cell's light."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from armsight.geometry import kinematics
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.raster import NEAR, fill_solids
from armsight.perception.frame.pyramid import LEVELS, Pyramid
from armsight.values import Array

NO_LINK = 255
"""The value of a pixel that shows no link."""
LIGHT_TERMS = 9
LEAST_BRIGHTNESS = 0.1
"""Even a face that is turned from the light gets this much."""
_MARGIN_PX = 24
"""The room around the arm that its search lines need on the coarsest level."""
_COARSEST_STEP_PX = 2 ** (LEVELS - 1)


class Voxels(NamedTuple):
    """A box of cubes around each link, all numbered through."""

    corners: Array
    shapes: Array
    starts: Array
    size: float


@dataclass(frozen=True, eq=False)
class Surface:
    """The visible surface of the arm in one posture, within a window of the picture."""

    poses: Array
    """`camera_from_link`."""
    corner: Array
    """The window's top left pixel."""
    lens: Array
    """fx, fy, cx, cy of the window."""
    faces: Array
    inverse_depth: Array


@dataclass(frozen=True, eq=False)
class Rendering:
    """The arm as it should look in one posture, within its surface's window."""

    surface: Surface
    links: Array
    """Each pixel's link, or `NO_LINK`."""
    image: Array
    """RGBA, black where transparent."""

    @cached_property
    def levels(self) -> Pyramid:
        """The image's pyramid."""
        return Pyramid(self.image)


@dataclass(frozen=True, eq=False)
class Appearance:
    """The arm's texture, as a colour for each voxel, and the light that falls on it."""

    voxels: Voxels
    colours: Array
    light: Array
    """The weights of `light_terms`, whose sum is the brightness of a face."""

    def render(self, arm: Arm, camera: Camera, joints: Array) -> Rendering:
        """Render the arm in a posture, through a pinhole camera."""
        surface = visible_surface(arm, camera, joints)
        links, cells, normals = look_up(arm, self.voxels, surface)
        return Rendering(surface, links, _shade(links, cells, normals, self.colours, self.light))


def visible_surface(arm: Arm, camera: Camera, joints: Array) -> Surface:
    """Rasterise the arm in a posture, through a pinhole camera."""
    poses = camera.pose @ arm.link_poses(joints)
    lens = np.array([camera.fx, camera.fy, camera.cx, camera.cy])
    vertices = kinematics.place(poses, arm.mesh.vertex_links, arm.mesh.vertices)
    pixels, depths, corner, size = _window(vertices, lens, camera.width, camera.height)
    lens[2:] -= corner
    return Surface(poses, corner, lens, *fill_solids(pixels, depths, arm.mesh.faces, size[0], size[1]))


def look_up(arm: Arm, voxels: Voxels, surface: Surface) -> tuple[Array, Array, Array]:
    """Return the image of links and, for the arm's pixels row by row, the voxel and the camera-frame normal."""
    mesh = arm.mesh
    return _look_up(
        surface.faces, surface.inverse_depth, surface.lens, surface.poses, mesh.face_links, mesh.face_normals, voxels
    )


@njit(cache=True, inline="always")
def light_terms(x: Array, y: Array, z: Array) -> tuple[Array, ...]:
    """Return the spherical harmonics of a normal, to the second order."""
    return x - x + np.float32(1), x, y, z, x * y, x * z, y * z, x * x - y * y, z * z


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _window(vertices: Array, lens: Array, width: int, height: int) -> tuple[Array, Array, Array, Array]:
    """Project, and find a window around the arm whose corner is a whole pixel at every level."""
    pixels = np.empty((len(vertices), 2))
    depths = np.empty(len(vertices))
    corner = np.zeros(2, np.int64)
    size = np.zeros(2, np.int64)
    for axis in range(2):
        extent = width if axis == 0 else height
        low = extent - 1.0
        high = 0.0
        for n in range(len(vertices)):
            depths[n] = vertices[n, 2]
            pixels[n, axis] = lens[axis] * vertices[n, axis] / max(depths[n], NEAR) + lens[2 + axis]
            low = min(low, pixels[n, axis])
            high = max(high, pixels[n, axis])
        corner[axis] = int(max(low - _MARGIN_PX, 0)) // _COARSEST_STEP_PX * _COARSEST_STEP_PX
        size[axis] = int(min(high + _MARGIN_PX, extent)) - corner[axis]
        for n in range(len(vertices)):
            pixels[n, axis] -= corner[axis]
    return pixels, depths, corner, size


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _look_up(
    faces: Array,
    inverse_depth: Array,
    lens: Array,
    poses: Array,
    face_links: Array,
    face_normals: Array,
    voxels: Voxels,
) -> tuple[Array, Array, Array]:
    links = np.full(faces.shape, NO_LINK, np.uint8)
    cells = np.empty(faces.size, np.int32)
    normals = np.empty((faces.size, 3), np.float32)
    count = 0
    corners, shapes, starts, size = voxels
    for row in range(faces.shape[0]):
        for column in range(faces.shape[1]):
            face = faces[row, column]
            if face < 0:
                continue
            link = face_links[face]
            z = 1 / inverse_depth[row, column]
            x = (column - lens[2]) / lens[0] * z
            y = (row - lens[3]) / lens[1] * z
            dx = x - poses[link, 0, 3]
            dy = y - poses[link, 1, 3]
            dz = z - poses[link, 2, 3]
            a = face_normals[face, 0]
            b = face_normals[face, 1]
            c = face_normals[face, 2]
            cell = 0
            for axis in range(3):
                local = poses[link, 0, axis] * dx + poses[link, 1, axis] * dy + poses[link, 2, axis] * dz
                step = int((local - corners[link, axis]) / size)
                cell = cell * shapes[link, axis] + min(max(step, 0), shapes[link, axis] - 1)
                normals[count, axis] = poses[link, axis, 0] * a + poses[link, axis, 1] * b + poses[link, axis, 2] * c
            if normals[count, 0] * x + normals[count, 1] * y + normals[count, 2] * z > 0:
                for axis in range(3):
                    normals[count, axis] *= -1
            links[row, column] = link
            cells[count] = starts[link] + cell
            count += 1
    return links, cells[:count], normals[:count]


@njit(cache=True, nogil=True, fastmath=True)
def _shade(links: Array, cells: Array, normals: Array, colours: Array, light: Array) -> Array:
    own = np.empty((len(cells), 3), np.uint8)
    for n in range(len(cells)):  # In a loop of their own, these scattered reads do not wait for each other.
        for channel in range(3):
            own[n, channel] = colours[np.uint32(cells[n]), channel]
    weights = light.astype(np.float32)
    brightness = np.empty(len(cells), np.float32)
    for n in range(len(cells)):
        total = np.float32(0)
        for term, value in enumerate(light_terms(normals[n, 0], normals[n, 1], normals[n, 2])):
            total += weights[term] * value
        brightness[n] = max(total, np.float32(LEAST_BRIGHTNESS))
    image = np.zeros((links.shape[0], links.shape[1], 4), np.uint8)
    count = np.uint64(0)
    for row in range(links.shape[0]):
        for column in range(links.shape[1]):
            if links[row, column] != NO_LINK:
                for channel in range(3):
                    image[row, column, channel] = min(np.float32(255), brightness[count] * own[count, channel])
                image[row, column, 3] = 255
                count += np.uint64(1)
    return image
