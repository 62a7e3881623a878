"""What a cell's cameras see, moving or not: the room, the arm, its gripper and a block with a printed top."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from armsight.geometry.camera import Camera
from armsight.geometry.cell import Cell
from armsight.geometry.raster import NEAR, rasterise
from armsight.geometry.transforms import apply, invert
from armsight.simulation import gripper
from armsight.simulation.gripper import Block
from armsight.simulation.room import box, furnish
from armsight.values import Array

NOISE = 3.0
"""In grey levels."""
BLUR_PX = 0.6
_TO_LIGHT = np.array([0.35, -0.45, 0.82])
_GRIPPER = (84, 110, 150)
_CAMERA = (40, 40, 46)
_BLOCK = (200, 70, 56)
_room = cache(furnish)


class CellState(NamedTuple):
    joints: Array
    opening: float
    block: Block


class CellPictures:
    """For pinhole cameras. Every picture has new noise and a slightly different exposure."""

    def __init__(self, cell: Cell, label: Array, seed: int = 0) -> None:
        self._cell = cell
        self._random = np.random.default_rng(seed)
        self._room = _room(0)
        self._room_colours = _lit(*self._room)
        x, y, _ = cell.tool_from_camera[:3, 3]
        bracket = box((abs(x) + 0.02, abs(y) + 0.02, 0.008), (x / 2, y / 2, 0.005))
        self._camera_body = np.vstack([bracket, apply(cell.tool_from_camera, box((0.06, 0.03, 0.03), (0, 0, -0.015)))])
        self._labels = [label]
        while min(self._labels[-1].shape[:2]) > 32:
            self._labels.append(cv2.resize(self._labels[-1], None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA))
        cameras = cell.fixed_camera, cell.hand_camera
        shape = 2 * max(camera.height for camera in cameras), max(camera.width for camera in cameras), 3
        self._noise = np.round(NOISE * self._random.standard_normal(shape, np.float32)).astype(np.int8)

    def fixed(self, moment: CellState) -> Array:
        return self._picture(self._cell.fixed_camera, moment)

    def hand(self, moment: CellState) -> Array:
        return self._picture(self._cell.hand_camera.posed(invert(self._cell.eye.tool_pose(moment.joints))), moment)

    def fixed_depth(self, moment: CellState) -> Array:
        """Aligned with the fixed picture, in metres, with noise of 0.2% and a fifth of it in holes."""
        nearness = self._rasterise(self._cell.fixed_camera, self._things(moment)[0])[1]
        holes = cv2.resize(self._random.random((96, 128)), nearness.shape[::-1]) < 0.33
        return self._random.normal(1, 0.002, nearness.shape) / np.where(holes | (nearness == 0), np.nan, nearness)

    def _things(self, moment: CellState) -> tuple[Array, Array]:
        """Triangles and their lit colours, the block's first."""
        arm = self._cell.arm
        base_from_tool = arm.tool_pose(moment.joints)
        parts: list[tuple[Array, ArrayLike]] = [
            (moment.block.triangles, _BLOCK),
            (arm.vertices(moment.joints)[arm.mesh.faces], arm.mesh.face_colours),
            (apply(base_from_tool, gripper.triangles(moment.opening)), _GRIPPER),
            (apply(base_from_tool, self._camera_body), _CAMERA),
        ]
        corners = np.concatenate([*(corners for corners, _ in parts), self._room.corners])
        return corners, np.concatenate([*(_lit(*part) for part in parts), self._room_colours])

    def _rasterise(self, camera: Camera, corners: Array) -> tuple[Array, Array]:
        points = apply(camera.pose, corners.reshape(-1, 3))
        return rasterise(camera, points, np.arange(len(points)).reshape(-1, 3))

    def _picture(self, camera: Camera, moment: CellState) -> Array:
        corners, colours = self._things(moment)
        faces = self._rasterise(camera, corners)[0]
        exposure = self._random.uniform(0.88, 0.92)
        palette = np.full((len(colours) + 1, 4), 90, np.uint8)
        palette[:-1, :3] = (exposure * colours).clip(0, 255)
        picture = cv2.cvtColor(palette.view(np.uint32).take(faces[..., None]).view(np.uint8), cv2.COLOR_RGBA2RGB)
        self._print(picture, faces, camera, moment.block, exposure)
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
        first, last = (bound.astype(int).clip(0, size) for bound in (pixels.min(axis=0), pixels.max(axis=0) + 1))
        if (last <= first).any():
            return
        seen_area = cv2.contourArea(pixels.astype(np.float32))
        label = next((label for label in self._labels[::-1] if label[..., 0].size >= seen_area), self._labels[0])
        edges = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * label.shape[1::-1] - 0.5
        warp = cv2.getPerspectiveTransform(edges.astype(np.float32), (pixels - first).astype(np.float32))
        printed = cv2.warpPerspective(label, warp, (last - first).tolist(), borderMode=cv2.BORDER_REPLICATE)
        window = slice(first[1], last[1]), slice(first[0], last[0])
        top = np.flatnonzero(apply(invert(block.base_from_block), block.triangles)[..., 2].min(axis=1) > -1e-6)
        shown = (faces[window] == top[0]) | (faces[window] == top[1])
        cv2.copyTo(cv2.convertScaleAbs(printed, alpha=exposure), shown.view(np.uint8), picture[window])


def _lit(corners: Array, colours: ArrayLike) -> Array:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facing = normals @ _TO_LIGHT / np.linalg.norm(normals, axis=1).clip(1e-30)
    return (0.72 + 0.36 * facing[:, None]) * np.asarray(colours)
