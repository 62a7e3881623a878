"""What a cell's cameras see, moving or not: the room, the arm, its gripper and a block with a printed top."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from armsight.geometry.camera import Camera
from armsight.geometry.cell import Cell
from armsight.geometry.raster import NEAR
from armsight.geometry.transforms import apply, invert
from armsight.simulation import gripper
from armsight.simulation.gripper import Block
from armsight.simulation.room import box, furnish, rasterise_triangles
from armsight.values import Array

NOISE = 3.0
"""In grey levels."""
BLUR_PX = 0.6
_TO_LIGHT = np.array([0.35, -0.45, 0.82])
_GRIPPER = (84, 110, 150)
_CAMERA = (40, 40, 46)
_BLOCK = (200, 70, 56)
_room = cache(furnish)
_EXPOSURES = (0.88, 0.92)
_EMPTY_GREY = 90
_DEPTH_NOISE = 0.002
_HOLE_LEVEL = 0.33
"""Smooth random values lie under this in about a fifth of the picture."""
_LABEL_SHRINK = 0.7
_SMALLEST_LABEL_PX = 32


class CellState(NamedTuple):
    """The arm's joints, the gripper's opening and the block at one moment."""

    joints: Array
    opening: float
    block: Block


class CellPictures:
    """Renders a cell with pinhole cameras. Every picture has new noise and a slightly different exposure."""

    def __init__(self, cell: Cell, label: Array, seed: int = 0) -> None:
        self._cell = cell
        self._random = np.random.default_rng(seed)
        self._room = _room(0)
        self._room_colours = _lit(*self._room)
        x, y, _ = cell.tool_from_camera[:3, 3]
        bracket = box((abs(x) + 0.02, abs(y) + 0.02, 0.008), (x / 2, y / 2, 0.005))
        self._camera_body = np.vstack([bracket, apply(cell.tool_from_camera, box((0.06, 0.03, 0.03), (0, 0, -0.015)))])
        self._labels = [label]
        while min(label.shape[:2]) > _SMALLEST_LABEL_PX:
            label = cv2.resize(label, None, fx=_LABEL_SHRINK, fy=_LABEL_SHRINK, interpolation=cv2.INTER_AREA)
            self._labels.append(label)
        height = max(cell.fixed_camera.height, cell.hand_camera.height)
        width = max(cell.fixed_camera.width, cell.hand_camera.width)
        noise = NOISE * self._random.standard_normal((2 * height, width, 3), np.float32)
        self._noise = np.round(noise).astype(np.int8)
        """Twice as tall as a picture. Each picture takes a random window of it, which is quicker than drawing anew."""

    def fixed(self, state: CellState) -> Array:
        """Render the fixed camera's RGB picture."""
        return self._picture(self._cell.fixed_camera, state)

    def hand(self, state: CellState) -> Array:
        """Render the hand camera's RGB picture."""
        camera_from_base = invert(self._cell.eye.tool_pose(state.joints))
        return self._picture(self._cell.hand_camera.posed(camera_from_base), state)

    def fixed_depth(self, state: CellState) -> Array:
        """Render the fixed camera's depth in metres, with noise of 0.2% and a fifth of it in holes."""
        corners, _ = self._things(state)
        inverse_depth = rasterise_triangles(self._cell.fixed_camera, corners).inverse_depth
        holes = cv2.resize(self._random.random((96, 128)), inverse_depth.shape[::-1]) < _HOLE_LEVEL
        noise = self._random.normal(1, _DEPTH_NOISE, inverse_depth.shape)
        return noise / np.where(holes | (inverse_depth == 0), np.nan, inverse_depth)

    def _things(self, state: CellState) -> tuple[Array, Array]:
        """Triangles and their lit colours, the block's first."""
        arm = self._cell.arm
        base_from_tool = arm.tool_pose(state.joints)
        parts: list[tuple[Array, ArrayLike]] = [
            (state.block.triangles, _BLOCK),
            (arm.vertices(state.joints)[arm.mesh.faces], arm.mesh.face_colours),
            (apply(base_from_tool, gripper.triangles(state.opening)), _GRIPPER),
            (apply(base_from_tool, self._camera_body), _CAMERA),
        ]
        corners = np.concatenate([*(corners for corners, _ in parts), self._room.corners])
        return corners, np.concatenate([*(_lit(*part) for part in parts), self._room_colours])

    def _picture(self, camera: Camera, state: CellState) -> Array:
        corners, colours = self._things(state)
        faces = rasterise_triangles(camera, corners).faces
        exposure = self._random.uniform(*_EXPOSURES)
        palette = np.full((len(colours) + 1, 4), _EMPTY_GREY, np.uint8)
        palette[:-1, :3] = (exposure * colours).clip(0, 255)
        rgba = palette.view(np.uint32).take(faces[..., None]).view(np.uint8)
        picture = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)
        self._print(picture, faces, camera, state.block, exposure)
        top = self._random.integers(camera.height)
        noise = self._noise[top : top + camera.height, : camera.width]
        return cv2.add(cv2.GaussianBlur(picture, (3, 3), BLUR_PX), noise, dtype=cv2.CV_8U)

    def _print(self, picture: Array, faces: Array, camera: Camera, block: Block, exposure: float) -> None:
        """Put the label on the pixels that show the block's top, from a copy that is not much finer than they are."""
        points = apply(camera.pose @ block.base_from_block, self._cell.corners)
        if points[:, 2].min() < NEAR:
            return
        pixels = camera.project(points)
        size = (camera.width, camera.height)
        first = pixels.min(axis=0).astype(int).clip(0, size)
        last = (pixels.max(axis=0) + 1).astype(int).clip(0, size)
        if (last <= first).any():
            return
        seen_area = cv2.contourArea(pixels.astype(np.float32))
        fine_enough = [label for label in self._labels if label[..., 0].size >= seen_area]
        label = fine_enough[-1] if fine_enough else self._labels[0]
        edges = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * label.shape[1::-1] - 0.5
        warp = cv2.getPerspectiveTransform(edges.astype(np.float32), (pixels - first).astype(np.float32))
        printed = cv2.warpPerspective(label, warp, (last - first).tolist(), borderMode=cv2.BORDER_REPLICATE)
        window = slice(first[1], last[1]), slice(first[0], last[0])
        heights = apply(invert(block.base_from_block), block.triangles)[..., 2]
        top = np.flatnonzero(heights.min(axis=1) > -1e-6)
        shown = (faces[window] == top[0]) | (faces[window] == top[1])
        cv2.copyTo(cv2.convertScaleAbs(printed, alpha=exposure), shown.view(np.uint8), picture[window])


def _lit(corners: Array, colours: ArrayLike) -> Array:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facing = normals @ _TO_LIGHT / np.linalg.norm(normals, axis=1).clip(1e-30)
    return (0.72 + 0.36 * facing[:, None]) * np.asarray(colours)
