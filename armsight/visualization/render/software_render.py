"""Draws the 3D reconstruction without OpenGL, for exported video and for machines that have none."""

from collections.abc import Collection

import cv2
import numpy as np

from armsight.geometry.camera import Camera
from armsight.geometry.raster import NEAR, rasterise
from armsight.geometry.transforms import apply, look_at
from armsight.values import Array
from armsight.visualization.feeds.feed import Moment
from armsight.visualization.render import scene_style
from armsight.visualization.render.scene_layout import SceneLayout
from armsight.visualization.render.scene_style import LinkStyle
from armsight.visualization.render.subpixel import SHIFT, fixed_point

_TOWARDS_LIGHT = np.array([-0.35, -0.55, -0.76])
"""In the viewer's frame: from above, the left and behind the viewer."""
_AMBIENT = 0.35
_DIFFUSE = 0.68
_SUPERSAMPLING = 2


class SoftwareRenderer:
    """Draws images of one size, in pixels, from one of the layout's `VIEWS`."""

    def __init__(self, layout: SceneLayout, view: str, width: int, height: int) -> None:
        self.width = width
        eye, target, up, half_height = layout.viewpoint(view, width / height)
        focal = height / 2 / half_height
        camera = Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
        self._camera = camera.posed(look_at(eye, target, up))
        self._arm = layout.arm
        self._colours = scene_style.brightened(layout.arm.mesh.face_colours)
        self._pen = max(1, round(height / 700))
        self._backdrop = np.full((height, width, 3), scene_style.BACKDROP, np.uint8)
        self._draw_lines(self._backdrop, layout.floor, scene_style.FLOOR, self._pen)
        self._draw_lines(self._backdrop, layout.sight_lines, scene_style.SIGHT_LINE, self._pen)
        self._draw_lines(self._backdrop, layout.frustum, scene_style.FRUSTUM, self._pen)

    def draw(self, moment: Moment, ghosts: Collection[str] = ()) -> Array:
        """Draw the arm, the tool's trail and the named `GHOSTS`, as RGB pixels of shape (height, width, 3)."""
        picture = self._backdrop.copy()
        face_links = self._arm.mesh.face_links
        if moment.joints is not None:
            colours = self._colours.copy()
            opacities = np.ones(len(face_links))
            for link, style in enumerate(scene_style.link_styles(self._arm, moment)):
                if style is not LinkStyle.SEEN:
                    colours[face_links == link] = style.colour
                    opacities[face_links == link] = style.opacity
            self._draw_arm(picture, moment.joints, colours, opacities)
        for ghost in ghosts:
            joints = scene_style.ghost_joints(moment, ghost)
            if joints is not None:
                opacities = np.full(len(face_links), scene_style.GHOST_OPACITY)
                self._draw_arm(picture, joints, np.array(scene_style.GHOSTS[ghost]), opacities)
        segments, segment_colours = moment.trail_segments()
        for colour in np.unique(segment_colours, axis=0):
            has_colour = (segment_colours == colour).all(axis=1)
            self._draw_lines(picture, segments[has_colour], colour.tolist(), self._pen + 1)
        self._draw_lines(picture, scene_style.goal_segments(self._arm, moment), scene_style.GOAL, self._pen + 1)
        return picture

    def _draw_arm(self, picture: Array, joints: Array, colours: Array, opacities: Array) -> None:
        """Draw the arm with a colour and an opacity for each face. Only the box around it is rasterised."""
        camera = self._camera
        vertices = apply(camera.pose, self._arm.vertices(joints))
        pixels = camera.project(np.c_[vertices[:, :2], vertices[:, 2].clip(NEAR)])
        corners = np.array([pixels.min(axis=0) - 1, pixels.max(axis=0) + 2]).clip(0, (camera.width, camera.height))
        (left, top), (right, bottom) = corners.astype(int).tolist()
        width = right - left
        height = bottom - top
        if not (width and height):
            return
        crop = Camera(width, height, camera.fx, camera.fy, camera.cx - left, camera.cy - top)
        fine = crop.resized(_SUPERSAMPLING * width, _SUPERSAMPLING * height)
        faces = rasterise(fine, vertices, self._arm.mesh.faces).faces
        # Looking a colour up as one 32-bit word is much quicker than as four bytes.
        words = self._face_paints(joints, colours, opacities).view(np.uint32)[:, 0]
        layer = words[faces].view(np.uint8).reshape(fine.height, fine.width, 4)
        layer = cv2.resize(layer, (width, height), interpolation=cv2.INTER_AREA)
        transparency = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2RGB)
        behind = cv2.multiply(picture[top:bottom, left:right], transparency, scale=1 / 255)
        picture[top:bottom, left:right] = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))

    def _face_paints(self, joints: Array, colours: Array, opacities: Array) -> Array:
        """Shade each face, as premultiplied RGBA. A last, clear row serves the pixels that show no face."""
        mesh = self._arm.mesh
        view_from_links = self._camera.pose @ self._arm.link_poses(joints)
        lights = _TOWARDS_LIGHT @ view_from_links[:, :3, :3]
        cosines = (mesh.face_normals * lights[mesh.face_links]).sum(axis=1)
        shades = _AMBIENT + _DIFFUSE * np.abs(cosines)
        paints = np.zeros((len(shades) + 1, 4), np.uint8)
        paints[:-1] = np.c_[colours * (shades * opacities)[:, None], 255 * opacities].clip(0, 255)
        return paints

    def _draw_lines(self, picture: Array, segments: Array, colour: Collection[int], width: int) -> None:
        """Draw segments of shape (n, 2, 3) in the base frame, cut off at the near plane."""
        ends = apply(self._camera.pose, segments)
        ends = ends[ends[..., 2].max(axis=1) > 2 * NEAR]
        depths = ends[..., 2:]
        other_ends = ends[:, ::-1]
        share_behind = (NEAR - depths).clip(0) / np.abs(other_ends[..., 2:] - depths).clip(1e-9)
        pixels = self._camera.project(ends + share_behind * (other_ends - ends))
        cv2.polylines(picture, list(fixed_point(pixels)), False, tuple(colour), width, cv2.LINE_AA, SHIFT)
