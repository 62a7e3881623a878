"""The ARSOM's units, coloured by predicate, with the winner and its recent path."""

from itertools import groupby, pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from armsight.agent.station_info import StationInfo
from armsight.visualization.feeds.feed import Moment
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.palette import UNKNOWN_GREY
from armsight.visualization.viewer import theme

PATH_S = 3.0
PATH_UNITS = 10
_KEY_LINE, _KEY_COLUMN, _KEY_LINES = 17, 112, 6


class UnitMap(QWidget):
    """Click a unit to mark its wins on the timeline and go to the next; right-click to clear."""

    def __init__(self, playhead: Playhead, scene: StationInfo) -> None:
        super().__init__()
        self.setMinimumSize(150, 150)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._playhead, self._feed, self._scene = playhead, playhead.feed, scene
        self._rows, self._columns = scene.map_shape
        self._backdrops: dict[object, QPixmap] = {}
        self.path: list[int] = []
        """The recent winners. The last is the present one, or -1."""
        self.caption = ""

    def show_moment(self, moment: Moment) -> None:
        feed, chosen, names = self._feed, self._playhead.unit, self._scene.unit_predicates
        recent = feed.frames["unit"][feed.index_at(moment.seen.time - PATH_S) : moment.index + 1]
        path = [unit if unit < len(names) else -1 for unit, _ in groupby(recent.tolist())][-PATH_UNITS:]
        if chosen is not None:
            wins = np.count_nonzero(feed.frames["unit"] == chosen)
            caption = f"Unit {chosen}: won {wins:,} of {len(feed.frames):,} frames"
        else:
            caption = f"Winner: unit {path[-1]}, {names[path[-1]]}" if path[-1] >= 0 else "No winner"
        if (path, caption) != (self.path, self.caption):
            self.path, self.caption = path, caption
            self.update()

    def cell(self, unit: int) -> QRectF:
        room = self.height() - 24 - _KEY_LINE * self._key_shape[0]
        size = max(2.0, min(self.width() / self._columns, room / self._rows))
        row, column = divmod(unit, self._columns)
        return QRectF((self.width() - size * self._columns) / 2 + column * size, row * size, size, size)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        units = range(len(self._scene.unit_predicates))
        unit = next((unit for unit in units if self.cell(unit).contains(event.position())), None)
        if unit is None or event.button() != Qt.MouseButton.LeftButton:
            self._playhead.unit = None
        else:
            self._playhead.choose_unit(unit)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if not self._scene.unit_predicates:
                theme.write(painter, QRectF(self.rect()), "This station has no map.", theme.MUTED, align=theme.CENTRE)
                return
            if (key := (self.size().toTuple(), *self._feed.colours.items())) not in self._backdrops:
                self._backdrops = {key: self._backdrop()}
            painter.drawPixmap(0, 0, self._backdrops[key])
            theme.write(painter, QRectF(0, self._foot + 2, self.width(), 20), self.caption, size=11, align=theme.CENTRE)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_path(painter)

    @property
    def _key_shape(self) -> tuple[int, int]:
        columns = max(1, self.width() // _KEY_COLUMN)
        return min(_KEY_LINES, -(-len(self._feed.colours) // columns)), columns

    @property
    def _foot(self) -> float:
        return self.cell(self._rows * self._columns - 1).bottom()

    def _backdrop(self) -> QPixmap:
        pixmap = theme.canvas(self)
        with QPainter(pixmap) as painter:
            for unit, word in enumerate(self._scene.unit_predicates):
                cell = self.cell(unit).adjusted(0.6, 0.6, -0.6, -0.6)
                theme.fill(painter, cell, self._feed.colours.get(word, UNKNOWN_GREY), cell.width() / 8)
            lines, columns = self._key_shape
            width = self.width() / columns
            for place, (word, colour) in enumerate(list(self._feed.colours.items())[: lines * columns]):
                left, top = width * (place % columns), self._foot + 24 + _KEY_LINE * (place // columns)
                theme.fill(painter, QRectF(left + 1, top + 4, 9, 9), colour, 2)
                theme.write(painter, QRectF(left + 15, top, width - 15, _KEY_LINE), word, theme.MUTED, 11)
        return pixmap

    def _paint_path(self, painter: QPainter) -> None:
        radius = min(12, max(7, 0.42 * self.cell(0).width()))
        centres: list[QPointF] = [self.cell(unit).center() for unit in self.path if unit >= 0]
        for colour, width in ((theme.WINDOW, 4.5), ((255, 255, 255), 2.0)):
            for age, (start, end) in enumerate(pairwise(reversed(centres))):
                ink = QColor(*colour, round(255 * (1 - age / PATH_UNITS)))
                painter.setPen(QPen(ink, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
                painter.drawLine(start, end)
            if self._playhead.unit is not None:
                painter.setPen(QPen(QColor(*colour), width))
                painter.drawRoundedRect(self.cell(self._playhead.unit), 3, 3)
        if self.path and self.path[-1] >= 0:
            painter.setBrush(QColor(*self._feed.colours.get(self._scene.unit_predicates[self.path[-1]], UNKNOWN_GREY)))
            for colour, width in ((theme.WINDOW, 6), ((255, 255, 255), 3)):
                painter.setPen(QPen(QColor(*colour), width))
                painter.drawEllipse(centres[-1], radius, radius)
