"""What the timeline and the joint plots share: the time axis, the playhead's line, seeking and zooming."""

from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QWheelEvent
from PySide6.QtWidgets import QWidget

from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.viewer import theme

NAMES_PX, VALUES_PX = 118, 118


class TimePlot(QWidget):
    """The plot is painted only when what it shows changes; playing repaints little more than a line."""

    def __init__(self, playhead: Playhead) -> None:
        super().__init__()
        self.setMinimumWidth(NAMES_PX + VALUES_PX + 100)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.playhead, self.feed = playhead, playhead.feed
        self._plots: dict[object, QPixmap] = {}

    @property
    def columns(self) -> int:
        return self.width() - NAMES_PX - VALUES_PX

    def x_of(self, time: Any) -> Any:
        return NAMES_PX + (time - self.playhead.left) / self.playhead.span * self.columns

    def time_at(self, x: float) -> float:
        return self.playhead.left + min(max((x - NAMES_PX) / self.columns, 0), 1) * self.playhead.span

    def paint_plot(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paint_present(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paint_playhead(self, painter: QPainter, top: float) -> None:
        if NAMES_PX <= (x := round(self.x_of(self.playhead.time))) <= NAMES_PX + self.columns:
            painter.fillRect(QRectF(x - 2, top, 4, self.height()), QColor(*theme.WINDOW, 150))
            painter.fillRect(QRectF(x - 1, top, 2, self.height()), QColor("white"))

    def paintEvent(self, event: QPaintEvent) -> None:
        playhead, newest = self.playhead, int(self.feed.duration / self.playhead.span * self.columns / 2)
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
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.playhead.seek(self.time_at(event.position().x()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        playhead, turn = self.playhead, event.angleDelta()
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier or abs(turn.x()) > abs(turn.y()):
            playhead.scroll_to(playhead.left - playhead.span * (turn.x() + turn.y()) / 1200)
        else:
            playhead.zoom(0.8 ** (turn.y() / 120), self.time_at(event.position().x()))
