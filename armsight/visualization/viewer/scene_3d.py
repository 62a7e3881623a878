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
from armsight.visualization.render import scene_layout
from armsight.visualization.render.scene_layout import LinkStyle, SceneLayout

_SAMPLES, _STILL_MS = 4, 400


class Scene3D(QtInteractor):
    """Smooth edges triple the time of a software renderer, which therefore draws them only once all is still."""

    orbited = Signal()

    def __init__(self, layout: SceneLayout, software: bool) -> None:
        super().__init__(auto_update=False, multi_samples=_SAMPLES, lighting="light kit")
        self._software, self._stillness = software, QTimer(self, singleShot=True, interval=_STILL_MS)
        self._stillness.timeout.connect(self.refine)
        if software:  # Otherwise Qt composes the whole window in OpenGL, for every frame.
            self.setAttribute(Qt.WidgetAttribute.WA_DontCreateNativeAncestors)
            self.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)
        self.setAcceptDrops(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.set_background(scene_layout.BACKDROP)
        self.enable_terrain_style(mouse_wheel_zooms=True, shift_pans=True)
        self._scene_layout = layout
        self._view: str | None = None
        self._add(_lines(layout.floor), color=scene_layout.FLOOR, lighting=False)
        self._add(_lines(layout.sight_lines), color=scene_layout.SIGHT_LINE, lighting=False)
        self._add(_lines(layout.frustum), color=scene_layout.FRUSTUM, lighting=False, line_width=1.5)
        meshes = {index: _surface(link) for index, link in enumerate(layout.arm.links) if len(link.faces)}
        shine = {"ambient": 0.25, "diffuse": 0.82, "specular": 0.25, "specular_power": 25, "interpolation": "phong"}
        self.links = {index: self._add(mesh, scalars="rgb", rgb=True, **shine) for index, mesh in meshes.items()}
        self.ghosts = {
            name: {
                index: self._add(mesh.copy(), color=colour, opacity=scene_layout.GHOST_OPACITY, ambient=0.4)
                for index, mesh in meshes.items()
                if index
            }
            for name, colour in scene_layout.GHOSTS.items()
        }
        self._trail: Any = _lines(np.zeros((TRAIL_POINTS, 2, 3)))
        self._trail.point_data["rgb"] = np.zeros((2 * TRAIL_POINTS, 3), np.uint8)
        self._add(self._trail, scalars="rgb", rgb=True, lighting=False, line_width=3.5)
        self._looks: dict[int, LinkStyle] = {}
        for actors in (self.links, *self.ghosts.values()):
            self._pose(actors, None)

    def show_moment(self, moment: Moment, ghosts: Collection[str]) -> None:
        self._pose(self.links, moment.joints)
        for name, actors in self.ghosts.items():
            self._pose(actors, scene_layout.ghost_joints(moment, name) if name in ghosts else None)
        for index, look in enumerate(scene_layout.link_styles(self._scene_layout.arm, moment)):
            if index in self.links and self._looks.get(index) is not look:
                self._looks[index], actor = look, self.links[index]
                colour, actor.prop.opacity = look.value
                actor.mapper.scalar_visibility = colour is None
                actor.prop.color = colour or "white"
        self._show_trail(moment)
        self._redraw()

    def look_from(self, view: str) -> None:
        self._view = view
        eye, target, up, half_height = self._scene_layout.viewpoint(view, self.width() / max(self.height(), 1))
        self.camera.position, self.camera.focal_point, self.camera.up = eye, target, up
        self.camera.view_angle = 2 * np.degrees(np.arctan(half_height))
        self._redraw()

    def refine(self) -> None:
        if (window := self.GetRenderWindow()) and window.GetMultiSamples() != _SAMPLES:
            window.SetMultiSamples(_SAMPLES)
            self.render()

    def mouseMoveEvent(self, event: Any) -> None:
        if event.buttons():
            self._hurry()
        super().mouseMoveEvent(event)

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        if self._view:
            self.look_from(self._view)

    def mousePressEvent(self, event: Any) -> None:
        self.camera.up = self._scene_layout.arm.up
        self._leave_preset()
        super().mousePressEvent(event)

    def wheelEvent(self, event: Any) -> None:
        self._leave_preset()
        super().wheelEvent(event)

    def keyPressEvent(self, event: Any) -> None:
        event.ignore()  # VTK's own keys would close the view or turn it to wireframe.

    def _leave_preset(self) -> None:
        self._hurry()
        self._view = None
        self.orbited.emit()

    def _hurry(self) -> None:
        if self._software and (window := self.GetRenderWindow()):
            window.SetMultiSamples(0)
            self._stillness.start()

    def _redraw(self) -> None:
        self._hurry()
        self.renderer.ResetCameraClippingRange()
        self.render()

    def _add(self, mesh: pv.PolyData, **style: Any) -> Any:
        return self.add_mesh(mesh, render=False, reset_camera=False, pickable=False, **style)

    def _pose(self, actors: dict[int, Any], joints: Array | None) -> None:
        poses = None if joints is None else self._scene_layout.arm.link_poses(joints)
        for index, actor in actors.items():
            actor.SetVisibility(poses is not None)
            if poses is not None:
                actor.SetUserMatrix(pv.vtkmatrix_from_array(poses[index]))

    def _show_trail(self, moment: Moment) -> None:
        steps = np.stack([moment.trail[:-1], moment.trail[1:]], axis=1)
        known = np.isfinite(steps).all(axis=(1, 2))
        ends, colours = np.zeros((TRAIL_POINTS, 2, 3)), np.zeros((TRAIL_POINTS, 2, 3), np.uint8)
        ends[: known.sum()], colours[: known.sum()] = steps[known], moment.trail_colours[1:][known, None]
        self._trail.points[:] = ends.reshape(-1, 3)
        self._trail.point_data["rgb"][:] = colours.reshape(-1, 3)


def _lines(segments: Array) -> pv.PolyData:
    return pv.line_segments_from_points(segments.reshape(-1, 3))


def _surface(link: Link) -> pv.PolyData:
    """Smooth but for sharp edges. Colours blend at the points: it draws faster, and softens decimation's jags."""
    mesh = pv.PolyData.from_regular_faces(link.vertices, link.faces)
    mesh.cell_data["rgb"] = scene_layout.lifted(link.face_colours).astype(np.float32)
    mesh = mesh.cell_data_to_point_data()
    mesh = mesh.compute_normals(cell_normals=False, split_vertices=True, feature_angle=40, consistent_normals=False)
    mesh.point_data["rgb"] = mesh.point_data["rgb"].astype(np.uint8)
    return mesh
