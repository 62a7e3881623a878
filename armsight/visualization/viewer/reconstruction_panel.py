"""The reconstruction, with its preset views, its ghosts and its key."""

from functools import partial
from typing import Any

from PySide6.QtCore import Qt

from armsight.visualization.feeds.feed import Moment
from armsight.visualization.palette import blend
from armsight.visualization.render.scene_layout import BACKDROP, GHOSTS, VIEWS, LinkStyle, SceneLayout
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.display import Display
from armsight.visualization.viewer.scene_flat import SceneFlat


class ReconstructionPanel(theme.Card):
    def __init__(self, layout: SceneLayout, display: Display) -> None:
        views = {
            name: theme.button(name, f"{name} view ({key})", partial(self.look_from, name), checkable=True)
            for key, name in enumerate(VIEWS, 1)
        }
        super().__init__("Reconstruction" if display.opengl else "Reconstruction, no OpenGL", None, *views.values())
        self._views = views
        self._moment: Moment | None = None
        self.view: Any
        if display.opengl:
            from armsight.visualization.viewer.scene_3d import Scene3D

            self.view = Scene3D(layout, display.software)
            self.view.orbited.connect(self._mark_view)
        else:
            self.view = SceneFlat(layout)
            self.view.setToolTip("Without OpenGL 3.2 there are the preset views only.")
        self.view.setMinimumSize(200, 120)
        self.ghosts = {}
        for name, colour in GHOSTS.items():
            tip = f"Show the {name} as a ghost ({name[0].upper()})"
            self.ghosts[name] = theme.button(name.capitalize(), tip, self._redraw, checkable=True)
            self.ghosts[name].setIcon(theme.swatch(colour))
            self.ghosts[name].setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        looks = {look.name.lower(): blend(BACKDROP, look.value[0] or theme.TEXT, look.value[1]) for look in LinkStyle}
        key = theme.key_label(looks, f"&nbsp;grid {100 * layout.grid_m:g} cm")
        self.body.addWidget(self.view, 1)
        self.body.addLayout(theme.row(key, None, *self.ghosts.values()))
        self.look_from(VIEWS[0])

    def show_moment(self, moment: Moment) -> None:
        self._moment = moment
        encoders = self.ghosts["encoders"]
        encoders.setEnabled(moment.seen.encoders is not None or encoders.isChecked())
        self._redraw()

    def look_from(self, view: str) -> None:
        self._mark_view(view)
        self.view.look_from(view)

    def _mark_view(self, view: str = "") -> None:
        for name, button in self._views.items():
            button.setChecked(name == view)

    def _redraw(self) -> None:
        if self._moment:
            self.view.show_moment(self._moment, [name for name, button in self.ghosts.items() if button.isChecked()])
