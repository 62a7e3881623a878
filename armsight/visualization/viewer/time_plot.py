"""What the timeline and the joint plots share: the time axis, the playhead's line, seeking and zooming."""

from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QWheelEvent
from PySide6.QtWidgets import QWidget

from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.viewer import theme

NAMES_PX = 118
"""The margin on the left, for the lanes' names."""
VALUES_PX = 118
"""The margin on the right, for the present values."""
_WHEEL_NOTCH = 120
"""One notch of a mouse wheel, in Qt's eighths of a degree."""


class TimePlot(QWidget):
    """A plot over time. It is cached until what it shows changes, so playing repaints little more than a line."""

    def __init__(self, playhead: Playhead) -> None:
        super().__init__()
        self.setMinimumWidth(NAMES_PX + VALUES_PX + 100)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.playhead = playhead
        self.feed = playhead.feed
        self._plots: dict[object, QPixmap] = {}

    @property
    def columns(self) -> int:
        """The plot's width between the margins, in pixels."""
        return self.width() - NAMES_PX - VALUES_PX

    def x_of(self, time: Any) -> Any:
        """Convert a time, or an array of times, to x in the widget."""
        return NAMES_PX + (time - self.playhead.left) / self.playhead.span * self.columns

    def time_at(self, x: float) -> float:
        """Convert x in the widget to the nearest time on show."""
        share = min(max((x - NAMES_PX) / self.columns, 0), 1)
        return self.playhead.left + share * self.playhead.span

    def paint_plot(self, painter: QPainter) -> None:
        """Paint what does not move with the playhead. A subclass supplies this."""
        raise NotImplementedError

    def paint_present(self, painter: QPainter) -> None:
        """Paint what moves with the playhead. A subclass supplies this."""
        raise NotImplementedError

    def paint_playhead(self, painter: QPainter, top: float) -> None:
        """Paint the playhead's line, from `top` down."""
        x = round(self.x_of(self.playhead.time))
        if NAMES_PX <= x <= NAMES_PX + self.columns:
            painter.fillRect(QRectF(x - 2, top, 4, self.height()), QColor(*theme.WINDOW, 150))
            painter.fillRect(QRectF(x - 1, top, 2, self.height()), QColor("white"))

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the cached plot, and the present over it."""
        playhead = self.playhead
        # A live plot is painted again whenever it has grown by two pixels.
        newest = int(self.feed.duration / self.playhead.span * self.columns / 2)
        key = (self.size().toTuple(), playhead.left, playhead.span, playhead.unit, self.feed.revision, newest)
        if key not in self._plots:
            self._plots = {key: theme.canvas(self)}
            if len(self.feed.times):
                with QPainter(self._plots[key]) as painter:
                    self.paint_plot(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._plots[key])
            if len(self.feed.times):
                self.paint_present(painter)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Seek to the pointer."""
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Seek to the pointer while the left button is held."""
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.playhead.seek(self.time_at(event.position().x()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zoom about the pointer, or scroll with Shift or a sideways wheel."""
        playhead = self.playhead
        turn = event.angleDelta()
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier or abs(turn.x()) > abs(turn.y()):
            playhead.scroll_to(playhead.left - playhead.span * (turn.x() + turn.y()) / (10 * _WHEEL_NOTCH))
        else:
            playhead.zoom(0.8 ** (turn.y() / _WHEEL_NOTCH), self.time_at(event.position().x()))
