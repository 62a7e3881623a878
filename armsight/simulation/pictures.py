"""Simulated pictures of any arm in a cluttered room, without OpenGL: shaded, anti-aliased, with shadows and noise."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.raster import NEAR, Raster
from armsight.geometry.transforms import apply, invert
from armsight.simulation.room import Triangles, box, furnish, rasterise_triangles
from armsight.values import Array

BLOCK_SIZE = 0.06
_BLOCK_COLOURS = np.array([(200, 44, 48), (52, 160, 84), (232, 200, 52)])
_BOARD_COLOUR = (150, 116, 84)
_ROOM_ARM_LENGTH = 1.25
_TO_LIGHT = np.array([0.1, -0.5, 0.86])
_SHADOW_DEPTH = 70
_MARGIN_PX = 12
_FINE = 2
"""Samples a pixel, each way."""
_AMBIENT_LIGHT = 0.42
_KEY_LIGHT = 0.5
_FILL_LIGHT = 0.22
_GRAIN = ((4, 0.06), (24, 0.02), (200, 0.02))
"""For uneven light, stains and texture: how many cells span the picture, and the standard deviation of their gain."""


class Studio:
    """Renders one arm before one posed camera. `seed` chooses the clutter, and `noise` is in grey levels."""

    def __init__(self, arm: Arm, camera: Camera, seed: int = 0, noise: float = 2.0) -> None:
        self.arm = arm
        self.camera = camera
        self._eye = invert(camera.pose)[:3, 3]
        self._block = box([BLOCK_SIZE] * 3)
        self._random = np.random.default_rng(seed)
        self._noise = self._random.normal(0, noise, (2 * camera.height, camera.width, 3)).round().astype(np.int8)
        self._whole = (slice(0, camera.height), slice(0, camera.width))
        room = furnish(seed)
        room = room._replace(corners=room.corners * arm.length / _ROOM_ARM_LENGTH)
        raster = self._rasterise(room.corners, self._whole, _FINE)
        on_table = np.append(np.abs(room.corners[..., 2]).max(axis=1) < 2e-3, False)
        self._table = on_table[raster.faces[::_FINE, ::_FINE]]
        self._room_inverse_depth = raster.inverse_depth
        painted = self._paint(room, raster.faces)[..., :3] * self._grain()[..., None]
        self._background = painted.clip(0, 255).astype(np.uint8)

    def picture(self, joints: Array, blocks: Sequence[Array] | Array = (), others: Sequence[Triangles] = ()) -> Array:
        """Render an RGB picture of the arm, a block at each `base_from_block`, and `others`. Each has new noise."""
        block_colours = np.resize(_BLOCK_COLOURS, (len(blocks), 3))
        parts = [arm_triangles(self.arm, joints), *others]
        for pose, colour in zip(blocks, block_colours, strict=True):
            parts.append(Triangles(apply(pose, self._block), np.tile(colour, (len(self._block), 1))))
        things = Triangles(*map(np.concatenate, zip(*parts, strict=True)))
        image = self._background.copy()
        self._cast_shadow(image, things.corners)
        self._draw(image, things)
        first_row = self._random.integers(self.camera.height)
        image = cv2.GaussianBlur(image, (3, 3), 0.5)
        return cv2.add(image, self._noise[first_row : first_row + self.camera.height], dtype=cv2.CV_8U)

    def _cast_shadow(self, image: Array, corners: Array) -> None:
        flat = corners - corners[..., 2:] / _TO_LIGHT[2] * _TO_LIGHT
        window = self._window(flat)
        if window:
            shaded = (self._rasterise(flat, window, 1).faces >= 0) & self._table[window]
            _darken(image[window], cv2.blur(shaded * np.uint8(_SHADOW_DEPTH), (7, 7)))

    def _draw(self, image: Array, things: Triangles) -> None:
        window = self._window(things.corners)
        if window:
            faces, inverse_depth = self._rasterise(things.corners, window, _FINE)
            behind = self._room_inverse_depth[tuple(slice(_FINE * side.start, _FINE * side.stop) for side in window)]
            np.putmask(faces, inverse_depth < behind, -1)
            layer = self._paint(things, faces)
            _darken(image[window], cv2.extractChannel(layer, 3))
            image[window] = cv2.add(image[window], cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))

    def _window(self, corners: Array) -> tuple[slice, slice] | None:
        """The rows and columns that the triangles cover; None if they are all outside the picture."""
        points = apply(self.camera.pose, corners.reshape(-1, 3))
        if points[:, 2].min() < NEAR:
            return self._whole
        pixels = self.camera.project(points).T.copy()
        size = (self.camera.width, self.camera.height)
        left, top = (pixels.min(axis=1) - _MARGIN_PX).clip(0, size).astype(int)
        right, bottom = (pixels.max(axis=1) + _MARGIN_PX).clip(0, size).astype(int)
        return (slice(top, bottom), slice(left, right)) if left < right and top < bottom else None

    def _rasterise(self, corners: Array, window: tuple[slice, slice], fine: int) -> Raster:
        rows, columns = window
        width = int(columns.stop - columns.start)
        height = int(rows.stop - rows.start)
        cx = self.camera.cx - columns.start
        cy = self.camera.cy - rows.start
        crop = replace(self.camera, width=width, height=height, cx=cx, cy=cy)
        return rasterise_triangles(crop.resized(fine * width, fine * height), corners)

    def _paint(self, things: Triangles, faces: Array) -> Array:
        """RGBA at the camera's resolution, premultiplied: a key light, a fill from the camera and ambient light."""
        a, b, c = np.moveaxis(things.corners, 1, 0)
        normals = _unit(np.cross(b - a, c - a))
        to_eye = _unit(self._eye - a)
        facing = np.einsum("ij,ij->i", normals, to_eye)
        towards_key = (np.sign(facing) * (normals @ _TO_LIGHT)).clip(0)
        light = _AMBIENT_LIGHT + _KEY_LIGHT * towards_key + _FILL_LIGHT * np.abs(facing)
        palette = np.zeros((len(light) + 1, 4), np.uint8)
        palette[:-1, :3] = (things.colours * light[:, None]).clip(0, 255)
        palette[:-1, 3] = 255
        fine = palette.view(np.uint32).take(faces).view(np.uint8).reshape(*faces.shape, 4)
        return cv2.resize(fine, None, fx=1 / _FINE, fy=1 / _FINE, interpolation=cv2.INTER_AREA)

    def _grain(self) -> Array:
        """A gain for each pixel of the room, so that no surface is flat: uneven light, stains and texture."""
        size = (self.camera.width, self.camera.height)
        layers = [self._random.normal(0, std, (cells, cells)) for cells, std in _GRAIN]
        return 1 + np.sum([cv2.resize(layer, size, interpolation=cv2.INTER_CUBIC) for layer in layers], axis=0)


def arm_triangles(arm: Arm, joints: Array, base: Array | None = None) -> Triangles:
    """Give an arm's triangles in a posture. `base` is the pose of its base, if that is not the origin."""
    vertices = arm.vertices(joints) if base is None else apply(base, arm.vertices(joints))
    return Triangles(vertices[arm.mesh.faces], arm.mesh.face_colours)


def board_before(camera: Camera, distance: float, share: float) -> Triangles:
    """Hold a board so far before a camera that it hides this share of the picture's width, in the middle."""
    size = share * distance * camera.width / camera.fx, 1.1 * distance * camera.height / camera.fy, 0.01
    corners = apply(invert(camera.pose), box(size, (0, 0, distance)))
    return Triangles(corners, np.tile(_BOARD_COLOUR, (len(corners), 1)))


def _darken(image: Array, amount: Array) -> None:
    image[:] = cv2.multiply(image, cv2.cvtColor(255 - amount, cv2.COLOR_GRAY2RGB), scale=1 / 255)


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
