"""The geometry of the 3D reconstruction, whichever renderer draws it: the floor, the cameras and the preset views."""

from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply, invert, look_at
from armsight.values import Array

VIEWS = ("Overview", "Camera", "Front", "Side", "Top")

_FIXED_VIEWS_DEG = {"Front": (0, 8), "Side": (-90, 8), "Top": (-90, 88)}
"""Their azimuths and elevations."""
_OVERVIEW_ELEVATION = np.radians(22)
_OVERVIEW_TURNS = np.radians(np.arange(-50, 51, 10))
"""The azimuths that are tried for the overview, from that of the real camera."""
_USUAL_ASPECT = 1.6
_HALF_HEIGHT = 0.3
"""The tangent of half the vertical field of view, in every view but the camera's."""
_FILL = 0.88
"""The share of such a view that its subject fills."""
_CAMERA_VIEW_MARGIN = 1.02
_GRID_STEPS_M = [step * 10.0**power for power in range(-3, 2) for step in (1, 2, 5)]
_FRUSTUM_POINTS = 16
_SAMPLED_POSTURES = 40
_DIAGONALS = np.array(list(product((-1, 1), repeat=3))).T

# In lengths of the arm.
_FRUSTUM_DEPTH = 0.07
_FLOOR_RADIUS = 0.75
_LIKELY_RINGS = ((0.45, 0), (0.45, 0.4), (0.2, 0.7))
"""The radius and the height of three rings that enclose where an arm usually works."""


class Viewpoint(NamedTuple):
    """Where a viewer stands and looks, in the base frame."""

    eye: Array
    target: Array
    up: Array
    half_height: float
    """The tangent of half the vertical field of view."""


class SceneLayout:
    """What stands still in the reconstruction. Lines have the shape (segments, 2, 3), in the base frame.

    Args:
        scene: The arm and the cameras.
        frames: The `FrameCodec` records of a run, whose postures the views must hold. There may be none.

    Attributes:
        grid_m: The spacing of the floor's grid.
        floor: The lines of the grid.
        frustum: The lines of a small pyramid for each camera.
        sight_lines: Their edges, carried on towards the arm.
        camera_labels: Where each camera stands, by name, if there are several.
    """

    def __init__(self, scene: StationInfo, frames: Array) -> None:
        self.arm = scene.arm
        self._camera = scene.camera
        self._base_from_floor = _floor_axes(self.arm.up)
        self._base_from_camera = invert(self._camera.pose)
        self._lens = self._base_from_camera[:3, 3]
        self._workspace = self._workspace_points(frames)
        self._centre = (self._workspace.min(axis=0) + self._workspace.max(axis=0)) / 2
        self._distance = float(np.linalg.norm(self._lens - self._centre))

        self.grid_m = min(_GRID_STEPS_M, key=lambda step: abs(np.log(10 * step / self.arm.length)))
        self.floor = self._floor()
        frustums, sight_lines = zip(*map(self._camera_lines, scene.cameras.values()), strict=True)
        self.frustum = np.concatenate(frustums)
        self.sight_lines = np.concatenate(sight_lines)
        self.camera_labels = {name: invert(camera.pose)[:3, 3] for name, camera in scene.named_cameras.items()}
        self._everything = np.concatenate([self._workspace, self.frustum.reshape(-1, 3)])

    def viewpoint(self, name: str, aspect: float) -> Viewpoint:
        """Place one of the `VIEWS`, for an image whose width over its height is `aspect`."""
        if name == "Camera":
            return self._camera_viewpoint(aspect)
        if name == "Overview":
            return self._fit(self._everything, self._overview_azimuth, _OVERVIEW_ELEVATION, aspect)
        azimuth, elevation = np.radians(_FIXED_VIEWS_DEG[name])
        return self._fit(self._workspace, azimuth, elevation, aspect)

    def _camera_viewpoint(self, aspect: float) -> Viewpoint:
        camera = self._camera
        half_height = max(camera.cy, camera.height - camera.cy) / camera.fy
        half_width = max(camera.cx, camera.width - camera.cx) / camera.fx
        _, down, forward = self._base_from_camera[:3, :3].T
        target = self._lens + self._distance * forward
        return Viewpoint(self._lens, target, -down, _CAMERA_VIEW_MARGIN * max(half_height, half_width / aspect))

    @cached_property
    def _overview_azimuth(self) -> float:
        """An azimuth on the camera's side, from which the arm is large, side on, and not behind the frustum."""
        arm_azimuth = self._azimuth(self._workspace.mean(axis=0))
        camera_azimuth = self._azimuth(self._lens - self._centre)

        def cost(azimuth: float) -> float:
            eye, target, up, _ = self._fit(self._everything, azimuth, _OVERVIEW_ELEVATION, _USUAL_ASPECT)
            seen = apply(look_at(eye, target, up), self._everything)
            arm, lines = np.split(seen[:, :2] / seen[:, 2:], [len(self._workspace)])
            frustums = lines.reshape(-1, _FRUSTUM_POINTS, 1, 2)
            is_covered = ((arm > frustums.min(axis=1)) & (arm < frustums.max(axis=1))).all(axis=2).any(axis=0)
            side_on = abs(np.sin(azimuth - arm_azimuth))
            return float(np.linalg.norm(eye - self._centre) * (1 + 10 * is_covered.mean()) / (1 + side_on))

        return min(camera_azimuth + _OVERVIEW_TURNS, key=cost)

    def _azimuth(self, direction: Array) -> float:
        x, y, _ = direction @ self._base_from_floor
        return np.arctan2(y, x)

    def _workspace_points(self, frames: Array) -> Array:
        """Return points that span where the arm goes, or until that is known, where it might."""
        postures = frames["joints"][frames["tracking"]] if len(frames) else ()
        if len(postures) < 3:
            angles = np.linspace(0, 2 * np.pi, 12)
            rings = [(r * np.cos(angle), r * np.sin(angle), z) for angle, (r, z) in product(angles, _LIKELY_RINGS)]
            return self.arm.length * np.array(rings) @ self._base_from_floor.T
        chosen = np.linspace(0, len(postures) - 1, _SAMPLED_POSTURES).astype(int)
        poses = self.arm.link_poses(postures[chosen])
        points = []
        for index, link in enumerate(self.arm.links):
            if len(link.vertices):
                outermost = link.vertices[(link.vertices @ _DIAGONALS).argmax(axis=0)]
                points += [apply(pose, outermost) for pose in poses[:, index]]
        return np.concatenate(points)

    def _floor(self) -> Array:
        """Return a round patch of grid about the base."""
        radius = np.ceil(_FLOOR_RADIUS * self.arm.length / self.grid_m) + 0.5
        across = np.arange(-int(radius), int(radius) + 1)
        along = np.sqrt(radius**2 - across**2)
        level = np.zeros(len(across))
        along_y = np.stack([np.c_[across, -along, level], np.c_[across, along, level]], axis=1)
        along_x = along_y[..., [1, 0, 2]]
        return self.grid_m * np.concatenate([along_y, along_x]) @ self._base_from_floor.T

    def _camera_lines(self, camera: Camera) -> tuple[Array, Array]:
        """Return a camera's frustum and its sight lines."""
        base_from_camera = invert(camera.pose)
        lens = base_from_camera[:3, 3]
        pixels = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (camera.width, camera.height) - 0.5
        rays = np.c_[(pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy), np.ones(4)]
        corners = apply(base_from_camera, _FRUSTUM_DEPTH * self.arm.length * rays)
        far_corners = apply(base_from_camera, 0.6 * np.linalg.norm(lens - self._centre) * rays)
        edges = [(lens, corner) for corner in corners]
        border = zip(corners, np.roll(corners, 1, axis=0), strict=True)
        return np.array([*edges, *border]), np.stack([corners, far_corners], axis=1)

    def _fit(self, points: Array, azimuth: float, elevation: float, aspect: float) -> Viewpoint:
        """Find the nearest viewpoint in a direction from which all points are in view.

        In the view's axes, an eye c sees a point p if |p - c| <= t (p_z - c_z), across and down, where t is the
        tangent of half the field of view. Each side of the image so bounds c by a plane, and c is where they meet.
        """
        level = np.cos(elevation)
        back = self._base_from_floor @ (level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation))
        view_from_base = look_at(back, np.zeros(3), self.arm.up)[:3, :3]
        seen = points @ view_from_base.T
        tangents = _FILL * _HALF_HEIGHT * np.array([aspect, 1])
        low = (tangents * seen[:, 2:] + seen[:, :2]).min(axis=0)
        high = (tangents * seen[:, 2:] - seen[:, :2]).min(axis=0)
        depth = ((low + high) / (2 * tangents)).min()
        eye = np.r_[(low - high) / 2, depth] @ view_from_base
        target = eye - back * ((eye - self._centre) @ back)
        return Viewpoint(eye, target, self.arm.up, _HALF_HEIGHT)


def _floor_axes(up: Array) -> Array:
    """Return a rotation whose columns are two level directions and `up`. The first is as near to x as it can be."""
    reference = np.eye(3)[0 if abs(up[0]) < 0.9 else 2]
    side = np.cross(up, reference)
    side /= np.linalg.norm(side)
    return np.column_stack([np.cross(side, up), side, up])
