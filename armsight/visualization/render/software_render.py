"""The reconstruction drawn without OpenGL, for exported video and for machines that have none."""

from collections.abc import Collection

import cv2
import numpy as np

from armsight.geometry.camera import Camera
from armsight.geometry.raster import NEAR, rasterise
from armsight.geometry.transforms import apply, look_at
from armsight.values import Array
from armsight.visualization.feeds.feed import Moment
from armsight.visualization.render import scene_layout
from armsight.visualization.render.scene_layout import SceneLayout

_SHIFT = 4
_TOWARDS_LIGHT = np.array([-0.35, -0.55, -0.76])


class SoftwareRenderer:
    """Pictures of one size from one of the layout's viewpoints."""

    def __init__(self, layout: SceneLayout, view: str, width: int, height: int) -> None:
        eye, target, up, half_height = layout.viewpoint(view, width / height)
        focal, centre = height / 2 / half_height, ((width - 1) / 2, (height - 1) / 2)
        self._camera = Camera(width, height, focal, focal, *centre).posed(look_at(eye, target, up))
        self._arm, self._colours = layout.arm, scene_layout.lifted(layout.arm.mesh.face_colours)
        self.width = width
        self._pen = max(1, round(height / 700))
        self._backdrop = np.full((height, width, 3), scene_layout.BACKDROP, np.uint8)
        self._draw_lines(self._backdrop, layout.floor, scene_layout.FLOOR, self._pen)
        self._draw_lines(self._backdrop, layout.sight_lines, scene_layout.SIGHT_LINE, self._pen)
        self._draw_lines(self._backdrop, layout.frustum, scene_layout.FRUSTUM, self._pen)

    def draw(self, moment: Moment, ghosts: Collection[str] = ()) -> Array:
        picture, links = self._backdrop.copy(), self._arm.mesh.face_links
        if moment.joints is not None:
            colours, opacities = self._colours.copy(), np.ones(len(links))
            for link, look in enumerate(scene_layout.link_styles(self._arm, moment)):
                if look is not scene_layout.LinkStyle.SEEN:
                    colours[links == link], opacities[links == link] = look.value
            self._draw_arm(picture, moment.joints, colours, opacities)
        for ghost in ghosts:
            if (joints := scene_layout.ghost_joints(moment, ghost)) is not None:
                self._draw_arm(
                    picture,
                    joints,
                    np.array(scene_layout.GHOSTS[ghost]),
                    np.full(len(links), scene_layout.GHOST_OPACITY),
                )
        steps = np.stack([moment.trail[:-1], moment.trail[1:]], axis=1)
        for colour in np.unique(moment.trail_colours, axis=0):
            its_own = (moment.trail_colours[1:] == colour).all(axis=1)
            self._draw_lines(picture, steps[its_own], colour.tolist(), self._pen + 1)
        return picture

    def _draw_arm(self, picture: Array, joints: Array, colours: Array, opacities: Array) -> None:
        """At twice the size, and only around the arm, so that its edges are smooth."""
        arm, camera = self._arm, self._camera
        vertices = apply(camera.pose, arm.vertices(joints))
        pixels = camera.project(np.c_[vertices[:, :2], vertices[:, 2].clip(NEAR)])
        corners = np.array([pixels.min(axis=0) - 1, pixels.max(axis=0) + 2]).clip(0, (camera.width, camera.height))
        (left, top), (right, bottom) = corners.astype(int).tolist()
        if left == right or top == bottom:
            return
        width, height = right - left, bottom - top
        crop = Camera(width, height, camera.fx, camera.fy, camera.cx - left, camera.cy - top)
        faces = rasterise(crop.resized(2 * width, 2 * height), vertices, arm.mesh.faces).faces
        lights = _TOWARDS_LIGHT @ (camera.pose @ arm.link_poses(joints))[:, :3, :3]
        shades = 0.35 + 0.68 * np.abs((arm.mesh.face_normals * lights[arm.mesh.face_links]).sum(axis=1))
        paints = np.zeros((len(shades) + 1, 4), np.uint8)
        paints[:-1] = np.c_[colours * (shades * opacities)[:, None], 255 * opacities].clip(0, 255)
        layer = paints.view(np.uint32)[:, 0][faces].view(np.uint8).reshape(2 * height, 2 * width, 4)
        layer = cv2.resize(layer, (width, height), interpolation=cv2.INTER_AREA)
        clear = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2RGB)
        behind = cv2.multiply(picture[top:bottom, left:right], clear, scale=1 / 255)
        picture[top:bottom, left:right] = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))

    def _draw_lines(self, picture: Array, segments: Array, colour: Collection[int], width: int) -> None:
        ends = apply(self._camera.pose, segments)
        ends = ends[ends[..., 2].max(axis=1) > 2 * NEAR]
        depths, others = ends[..., 2:], ends[:, ::-1]
        behind = (NEAR - depths).clip(0) / np.abs(others[..., 2:] - depths).clip(1e-9)
        pixels = self._camera.project(ends + behind * (others - ends))
        lines = np.rint(pixels.clip(-1e6, 1e6) * 2**_SHIFT).astype(np.int32)
        cv2.polylines(picture, list(lines), False, tuple(colour), width, cv2.LINE_AA, _SHIFT)
