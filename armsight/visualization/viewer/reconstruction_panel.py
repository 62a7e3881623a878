"""The reconstruction, with its preset views, its ghosts and its key."""

from functools import partial
from typing import Any

from PySide6.QtCore import Qt

from armsight.visualization.feeds.feed import Moment
from armsight.visualization.palette import blend
from armsight.visualization.render.scene_layout import VIEWS, SceneLayout
from armsight.visualization.render.scene_style import BACKDROP, GHOSTS, LinkStyle
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.display import Display
from armsight.visualization.viewer.scene_flat import SceneFlat


class ReconstructionPanel(theme.Card):
    """The panel of the 3D arm.

    Attributes:
        view: What draws it: a `Scene3D`, or a `SceneFlat` where there is no OpenGL.
        ghosts: The button of each ghost.
    """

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
        self.ghosts["forecast"].setChecked(True)
        self.ghosts["forecast"].hide()
        styles = {each.name.lower(): blend(BACKDROP, each.colour or theme.TEXT, each.opacity) for each in LinkStyle}
        key = theme.key_label(styles, f"&nbsp;grid {100 * layout.grid_m:g} cm")
        self.body.addWidget(self.view, 1)
        self.body.addLayout(theme.row(key, None, *self.ghosts.values()))
        self.look_from(VIEWS[0])

    def show_moment(self, moment: Moment) -> None:
        """Show the arm as it is in a frame."""
        self._moment = moment
        encoders = self.ghosts["encoders"]
        encoders.setEnabled(moment.seen.encoders is not None or encoders.isChecked())
        if moment.seen.forecast:
            self.ghosts["forecast"].show()
        self._redraw()

    def look_from(self, view: str) -> None:
        """Switch to one of the `VIEWS`."""
        self._mark_view(view)
        self.view.look_from(view)

    def _mark_view(self, view: str = "") -> None:
        for name, button in self._views.items():
            button.setChecked(name == view)

    def _redraw(self) -> None:
        if self._moment:
            ghosts = [name for name, button in self.ghosts.items() if button.isChecked()]
            self.view.show_moment(self._moment, ghosts)
