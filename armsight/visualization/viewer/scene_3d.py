"""The reconstruction in OpenGL. Its actors are made once, and afterwards only moved and recoloured."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyvista as pv
from PySide6.QtCore import Qt, QTimer, Signal
from pyvistaqt import QtInteractor

from armsight.geometry.arm import Link
from armsight.values import Array
from armsight.visualization.feeds.feed import TRAIL_POINTS, Moment
from armsight.visualization.palette import RGB
from armsight.visualization.render import scene_style
from armsight.visualization.render.scene_layout import SceneLayout
from armsight.visualization.render.scene_style import LinkStyle

_SAMPLES = 4
"""Samples for each pixel, which smooth the edges."""
_STILL_MS = 400


class Scene3D(QtInteractor):
    """The 3D view, which the mouse can orbit. It emits `orbited` when that leaves a preset view.

    `software` says that OpenGL runs on the processor. Smooth edges then triple the time of a frame, so they are
    drawn only once all is still.
    """

    orbited = Signal()

    def __init__(self, layout: SceneLayout, software: bool) -> None:
        super().__init__(auto_update=False, multi_samples=_SAMPLES, lighting="light kit")
        self._software = software
        self._stillness = QTimer(self, singleShot=True, interval=_STILL_MS)
        self._stillness.timeout.connect(self.refine)
        if software:  # Otherwise Qt composes the whole window in OpenGL, for every frame.
            self.setAttribute(Qt.WidgetAttribute.WA_DontCreateNativeAncestors)
            self.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)
        self.setAcceptDrops(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.set_background(scene_style.BACKDROP)
        self.enable_terrain_style(mouse_wheel_zooms=True, shift_pans=True)
        self._layout = layout
        self._view: str | None = None
        self._add(_lines(layout.floor), color=scene_style.FLOOR, lighting=False)
        if layout.camera_labels:
            names, places = zip(*layout.camera_labels.items(), strict=True)
            style: dict[str, Any] = {"text_color": scene_style.FRUSTUM, "font_size": 13, "shape": None}
            self.add_point_labels(
                np.array(places), names, show_points=False, always_visible=True, render=False, **style
            )
        self._add(_lines(layout.sight_lines), color=scene_style.SIGHT_LINE, lighting=False)
        self._add(_lines(layout.frustum), color=scene_style.FRUSTUM, lighting=False, line_width=1.5)
        meshes = {index: _surface(link) for index, link in enumerate(layout.arm.links) if len(link.faces)}
        shine = {"ambient": 0.25, "diffuse": 0.82, "specular": 0.25, "specular_power": 25, "interpolation": "phong"}
        self.links = {index: self._add(mesh, scalars="rgb", rgb=True, **shine) for index, mesh in meshes.items()}
        self.ghosts = {name: self._add_ghost(meshes, colour) for name, colour in scene_style.GHOSTS.items()}
        self._trail: Any = _lines(np.zeros((TRAIL_POINTS, 2, 3)))
        self._trail.point_data["rgb"] = np.zeros((2 * TRAIL_POINTS, 3), np.uint8)
        self._add(self._trail, scalars="rgb", rgb=True, lighting=False, line_width=3.5)
        self.goal: Any = _lines(np.zeros((scene_style.GOAL_SEGMENTS, 2, 3)))
        self._add(self.goal, color=scene_style.GOAL, lighting=False, line_width=2.5)
        self._styles: dict[int, LinkStyle] = {}
        for actors in (self.links, *self.ghosts.values()):
            self._pose(actors, None)

    def show_moment(self, moment: Moment, ghosts: Collection[str]) -> None:
        """Show the arm as it is in a frame, with the named ghosts."""
        self._pose(self.links, moment.joints)
        for name, actors in self.ghosts.items():
            self._pose(actors, scene_style.ghost_joints(moment, name) if name in ghosts else None)
        for index, style in enumerate(scene_style.link_styles(self._layout.arm, moment)):
            if index in self.links and self._styles.get(index) is not style:
                self._styles[index] = style
                actor = self.links[index]
                actor.prop.opacity = style.opacity
                actor.mapper.scalar_visibility = style.colour is None
                actor.prop.color = style.colour or "white"
        self._show_trail(moment)
        _refill(self.goal, scene_style.goal_segments(self._layout.arm, moment))
        self._redraw()

    def look_from(self, view: str) -> None:
        """Switch to one of the `VIEWS`."""
        self._view = view
        eye, target, up, half_height = self._layout.viewpoint(view, self.width() / max(self.height(), 1))
        self.camera.position = eye
        self.camera.focal_point = target
        self.camera.up = up
        self.camera.view_angle = 2 * np.degrees(np.arctan(half_height))
        self._redraw()

    def refine(self) -> None:
        """Draw again with smooth edges, if they were left out."""
        window = self.GetRenderWindow()
        if window and window.GetMultiSamples() != _SAMPLES:
            window.SetMultiSamples(_SAMPLES)
            self.render()

    def mouseMoveEvent(self, event: Any) -> None:
        """Orbit while a button is held."""
        if event.buttons():
            self._draw_quickly()
        super().mouseMoveEvent(event)

    def resizeEvent(self, event: Any) -> None:
        """Fit the preset view to the new size."""
        super().resizeEvent(event)
        if self._view:
            self.look_from(self._view)

    def mousePressEvent(self, event: Any) -> None:
        """Leave the preset view, and begin to orbit upright."""
        self.camera.up = self._layout.arm.up
        self._leave_preset()
        super().mousePressEvent(event)

    def wheelEvent(self, event: Any) -> None:
        """Leave the preset view, and zoom."""
        self._leave_preset()
        super().wheelEvent(event)

    def keyPressEvent(self, event: Any) -> None:
        """Pass every key on to the window."""
        event.ignore()  # VTK's own keys would close the view or turn it to wireframe.

    def _leave_preset(self) -> None:
        self._draw_quickly()
        self._view = None
        self.orbited.emit()

    def _draw_quickly(self) -> None:
        """Leave out the smooth edges until all is still, if OpenGL runs on the processor."""
        window = self.GetRenderWindow()
        if self._software and window:
            window.SetMultiSamples(0)
            self._stillness.start()

    def _redraw(self) -> None:
        self._draw_quickly()
        self.renderer.ResetCameraClippingRange()
        self.render()

    def _add(self, mesh: pv.PolyData, **style: Any) -> Any:
        return self.add_mesh(mesh, render=False, reset_camera=False, pickable=False, **style)

    def _add_ghost(self, meshes: dict[int, pv.PolyData], colour: RGB) -> dict[int, Any]:
        """Add a translucent copy of every link but the base."""
        style = {"color": colour, "opacity": scene_style.GHOST_OPACITY, "ambient": 0.4}
        return {index: self._add(mesh.copy(), **style) for index, mesh in meshes.items() if index > 0}

    def _pose(self, actors: dict[int, Any], joints: Array | None) -> None:
        poses = None if joints is None else self._layout.arm.link_poses(joints)
        for index, actor in actors.items():
            actor.SetVisibility(poses is not None)
            if poses is not None:
                actor.SetUserMatrix(pv.vtkmatrix_from_array(poses[index]))

    def _show_trail(self, moment: Moment) -> None:
        segments, segment_colours = moment.trail_segments()
        colours = np.zeros((TRAIL_POINTS, 2, 3), np.uint8)
        colours[: len(segments)] = segment_colours[:, None]
        _refill(self._trail, segments)
        self._trail.point_data["rgb"][:] = colours.reshape(-1, 3)


def _lines(segments: Array) -> pv.PolyData:
    return pv.line_segments_from_points(segments.reshape(-1, 3))


def _refill(lines: Any, segments: Array) -> None:
    """Move a fixed number of segments. Those that are not needed shrink to a point."""
    ends = np.zeros((lines.n_points, 3))
    ends[: 2 * len(segments)] = segments.reshape(-1, 3)
    lines.points[:] = ends


def _surface(link: Link) -> pv.PolyData:
    """Make a link's surface, smooth but for its sharp edges.

    Colours are blended at the vertices, which draws faster and softens the jags of a simplified mesh.
    """
    mesh = pv.PolyData.from_regular_faces(link.vertices, link.faces)
    mesh.cell_data["rgb"] = scene_style.brightened(link.face_colours).astype(np.float32)
    mesh = mesh.cell_data_to_point_data()
    mesh = mesh.compute_normals(cell_normals=False, split_vertices=True, feature_angle=40, consistent_normals=False)
    mesh.point_data["rgb"] = mesh.point_data["rgb"].astype(np.uint8)
    return mesh
