"""What a reconstruction is made of, whatever draws it: the floor, the frustum, viewpoints and each link's look."""

from enum import Enum
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.geometry.arm import Arm
from armsight.geometry.transforms import apply, invert, look_at
from armsight.values import Array
from armsight.visualization.feeds.feed import Moment
from armsight.visualization.palette import RGB

BACKDROP: RGB = (27, 31, 39)
FLOOR: RGB = (54, 61, 74)
FRUSTUM: RGB = (150, 160, 178)
SIGHT_LINE: RGB = (48, 55, 68)
GHOSTS: dict[str, RGB] = {"prediction": (96, 232, 220), "encoders": (176, 144, 255)}
GHOST_OPACITY = 0.4
VIEWS = ("Overview", "Camera", "Front", "Side", "Top")

SURE_CONFIDENCE = 0.4
SURE_RADIANS = np.radians(5)
SURE_METRES = 0.005
_OVERVIEW_ELEVATION = np.radians(22)
_DIRECTIONS = np.array(list(product((-1, 1), repeat=3))).T


class LinkStyle(Enum):
    """A colour, or None for the mesh's own, and an opacity."""

    SEEN = (None, 1.0)
    UNCERTAIN = ((190, 160, 110), 0.8)
    HIDDEN = ((120, 140, 180), 0.35)
    FAULT = ((240, 70, 80), 1.0)


class Viewpoint(NamedTuple):
    eye: Array
    target: Array
    up: Array
    half_height: float
    """The tangent of half the vertical field of view."""


def link_styles(arm: Arm, moment: Moment) -> list[LinkStyle]:
    if (posture := moment.seen.posture) is None:
        return [LinkStyle.HIDDEN] * len(arm.links)
    confidences = {link.link: link.confidence for link in moment.seen.links}
    sure = posture.deviations <= np.where(arm.slides, SURE_METRES, SURE_RADIANS)
    faulty = {name for fault in moment.faults if fault.kind == "encoder" for name in fault.joints}
    looks = [LinkStyle.SEEN]  # The base stands where it was taught, in view or not.
    for link in arm.links[1:]:
        if arm.joint_names[link.joint] in faulty:
            looks.append(LinkStyle.FAULT)
        elif link.name not in confidences:
            looks.append(LinkStyle.HIDDEN)
        else:
            looks.append(
                LinkStyle.SEEN
                if sure[link.joint] and confidences[link.name] >= SURE_CONFIDENCE
                else LinkStyle.UNCERTAIN
            )
    return looks


def ghost_joints(moment: Moment, ghost: str) -> Array | None:
    """A ghost's posture. Joints that a log lacks follow the estimate."""
    joints = getattr(moment.seen, ghost)
    if joints is not None and moment.joints is not None:
        joints = np.where(np.isnan(joints), moment.joints, joints)
    return joints if joints is not None and np.isfinite(joints).all() else None


def lifted(face_colours: Array) -> Array:
    """A mesh's colours, with black raised so that it shows against the backdrop."""
    return (72 + face_colours[:, :3] * (176 / 255)).astype(np.uint8)


class SceneLayout:
    """Lines are shaped (segments, 2, 3), in the base frame."""

    def __init__(self, scene: StationInfo, frames: Array) -> None:
        self.arm, self._camera = scene.arm, scene.camera
        up = self.arm.up
        side = np.cross(up, np.eye(3)[0 if abs(up[0]) < 0.9 else 2])
        side /= np.linalg.norm(side)
        self._base_from_floor = np.column_stack([np.cross(side, up), side, up])
        self._base_from_camera = invert(self._camera.pose)
        self._extent = self._workspace(frames)
        self._centre = (self._extent.min(axis=0) + self._extent.max(axis=0)) / 2
        self.grid_m = min((m * 10.0**e for e in range(-3, 2) for m in (1, 2, 5)), key=self._misfit_of_grid)
        self.floor = self._floor()
        self.frustum = self._pyramid(0.07 * self.arm.length)
        self._everything = np.concatenate([self._extent, self.frustum.reshape(-1, 3)])
        self.sight_lines = np.stack([self.frustum[:4, 1], self._pyramid(0.6 * self._distance)[:4, 1]], axis=1)

    def viewpoint(self, name: str, aspect: float) -> Viewpoint:
        """One of `VIEWS`, for a picture of this width over height."""
        camera, eye = self._camera, self._base_from_camera[:3, 3]
        if name == "Camera":
            half_height = max(camera.cy, camera.height - camera.cy) / camera.fy
            half_width = max(camera.cx, camera.width - camera.cx) / camera.fx
            _, down, forward = self._base_from_camera[:3, :3].T
            return Viewpoint(eye, eye + self._distance * forward, -down, 1.02 * max(half_height, half_width / aspect))
        if name == "Overview":
            return self._fit(self._everything, self._best_azimuth, _OVERVIEW_ELEVATION, aspect)
        azimuth, elevation = np.radians({"Front": (0, 8), "Side": (-90, 8), "Top": (-90, 88)}[name])
        return self._fit(self._extent, azimuth, elevation, aspect)

    @cached_property
    def _best_azimuth(self) -> float:
        """On the camera's side, where the arm is large, is seen side on, and is not behind the frustum."""
        ahead, aside, _ = self._extent.mean(axis=0) @ self._base_from_floor
        x, y, _ = (self._base_from_camera[:3, 3] - self._centre) @ self._base_from_floor

        def cost(azimuth: float) -> float:
            eye, target, up, _ = self._fit(self._everything, azimuth, _OVERVIEW_ELEVATION, 1.6)
            seen = apply(look_at(eye, target, up), self._everything)
            arm, frustum = np.split(seen[:, :2] / seen[:, 2:], [len(self._extent)])
            covered = ((arm > frustum.min(axis=0)) & (arm < frustum.max(axis=0))).all(axis=1).mean()
            side_on = abs(np.sin(azimuth - np.arctan2(aside, ahead)))
            return float(np.linalg.norm(eye - self._centre) * (1 + 10 * covered) / (1 + side_on))

        return min(np.arctan2(y, x) + np.radians(np.arange(-50, 51, 10)), key=cost)

    @property
    def _distance(self) -> float:
        return float(np.linalg.norm(self._base_from_camera[:3, 3] - self._centre))

    def _misfit_of_grid(self, metres: float) -> float:
        return abs(np.log(10 * metres / self.arm.length))

    def _workspace(self, frames: Array) -> Array:
        """Points that span where the arm goes, or until that is known, where it might."""
        postures = frames["joints"][frames["tracking"]] if len(frames) else ()
        if len(postures) < 3:
            turns = np.linspace(0, 2 * np.pi, 12)
            rings = [(r * np.cos(a), r * np.sin(a), z) for a in turns for r, z in ((0.45, 0), (0.45, 0.4), (0.2, 0.7))]
            return self.arm.length * np.array(rings) @ self._base_from_floor.T
        chosen = postures[np.linspace(0, len(postures) - 1, 40).astype(int)]
        poses, points = self.arm.link_poses(chosen), []
        for index, link in enumerate(self.arm.links):
            if len(link.vertices):
                outermost = link.vertices[(link.vertices @ _DIRECTIONS).argmax(axis=0)]
                points += [apply(pose, outermost) for pose in poses[:, index]]
        return np.concatenate(points)

    def _floor(self) -> Array:
        """A round patch of grid about the base."""
        radius = np.ceil(0.75 * self.arm.length / self.grid_m) + 0.5
        across = np.arange(-int(radius), int(radius) + 1)
        along, level = np.sqrt(radius**2 - across**2), np.zeros(len(across))
        lines = np.stack([np.c_[across, -along, level], np.c_[across, along, level]], axis=1)
        return self.grid_m * np.concatenate([lines, lines[..., [1, 0, 2]]]) @ self._base_from_floor.T

    def _pyramid(self, depth: float) -> Array:
        """Four edges from the lens, and then the picture's border."""
        camera = self._camera
        pixels = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (camera.width, camera.height) - 0.5
        rays = np.c_[(pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy), np.ones(4)]
        corners, lens = apply(self._base_from_camera, depth * rays), self._base_from_camera[:3, 3]
        return np.array([*((lens, corner) for corner in corners), *zip(corners, np.roll(corners, 1, 0), strict=True)])

    def _fit(self, points: Array, azimuth: float, elevation: float, aspect: float) -> Viewpoint:
        """The nearest eye c in this direction with |p - c| <= t (p_z - c_z), across and down, for all points p."""
        level = np.cos(elevation)
        back = self._base_from_floor @ (level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation))
        view_from_base = look_at(back, np.zeros(3), self.arm.up)[:3, :3]
        seen, half_height = points @ view_from_base.T, 0.3
        tangents = 0.88 * half_height * np.array([aspect, 1])
        low, high = ((tangents * seen[:, 2:] + sign * seen[:, :2]).min(axis=0) for sign in (1, -1))
        eye = np.r_[(low - high) / 2, ((low + high) / (2 * tangents)).min()] @ view_from_base
        return Viewpoint(eye, eye - back * ((eye - self._centre) @ back), self.arm.up, half_height)
