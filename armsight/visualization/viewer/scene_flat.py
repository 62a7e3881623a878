"""The reconstruction where there is no OpenGL: the preset views, without orbiting."""

from collections.abc import Collection

from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from armsight.visualization.feeds.feed import Moment
from armsight.visualization.render.scene_layout import VIEWS, SceneLayout
from armsight.visualization.render.software_render import SoftwareRenderer
from armsight.visualization.viewer.theme import as_image


class SceneFlat(QWidget):
    """Shows the software renderer's images, with the same methods as `Scene3D`."""

    def __init__(self, layout: SceneLayout) -> None:
        super().__init__()
        self._layout = layout
        self._view = VIEWS[0]
        self._shown: tuple[Moment, Collection[str]] | None = None
        self._renderers: dict[tuple[str, int, int], SoftwareRenderer] = {}

    def show_moment(self, moment: Moment, ghosts: Collection[str]) -> None:
        """Show the arm as it is in a frame, with the named ghosts."""
        self._shown = moment, ghosts
        self.update()

    def look_from(self, view: str) -> None:
        """Switch to one of the `VIEWS`."""
        self._view = view
        self.update()

    def refine(self) -> None:
        """Do nothing, since the edges are always smooth."""

    def paintEvent(self, event: QPaintEvent) -> None:
        """Render the frame, with a new renderer if the view or the size has changed."""
        key = (self._view, self.width(), self.height())
        if key not in self._renderers:
            self._renderers = {key: SoftwareRenderer(self._layout, *key)}
        if self._shown:
            with QPainter(self) as painter:
                painter.drawImage(0, 0, as_image(self._renderers[key].draw(*self._shown)))
