"""The ARSOM's units, coloured by predicate, with the winner and its recent path."""

import math
from itertools import groupby, pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from armsight.agent.station_info import StationInfo
from armsight.visualization.feeds.feed import Moment
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.palette import UNKNOWN_GREY, WHITE
from armsight.visualization.viewer import theme

PATH_S = 3.0
PATH_UNITS = 10
_CAPTION_PX = 24
_KEY_LINE_PX = 17
_KEY_COLUMN_PX = 112
_MOST_KEY_LINES = 6


class MapView(QWidget):
    """The grid of the ARSOM's units, with a caption and a key to the colours."""

    def __init__(self, playhead: Playhead, scene: StationInfo) -> None:
        super().__init__()
        self.setMinimumSize(150, 150)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._playhead = playhead
        self._feed = playhead.feed
        self._scene = scene
        self._rows, self._columns = scene.map_shape
        self._backdrops: dict[object, QPixmap] = {}
        self.path: list[int] = []
        """The recent winners. The last is the present one, or -1."""
        self.caption = ""

    def show_moment(self, moment: Moment) -> None:
        """Show a frame's winning unit and those before it."""
        feed = self._feed
        chosen = self._playhead.unit
        names = self._scene.unit_predicates
        recent = feed.frames["unit"][feed.index_at(moment.seen.time - PATH_S) : moment.index + 1]
        winners = [unit for unit, _ in groupby(recent.tolist())]
        path = [unit if unit < len(names) else -1 for unit in winners[-PATH_UNITS:]]
        if chosen is not None:
            wins = np.count_nonzero(feed.frames["unit"] == chosen)
            caption = f"Unit {chosen}: won {wins:,} of {len(feed.frames):,} frames"
        else:
            caption = f"Winner: unit {path[-1]}, {names[path[-1]]}" if path[-1] >= 0 else "No winner"
        if (path, caption) != (self.path, self.caption):
            self.path = path
            self.caption = caption
            self.update()

    def cell(self, unit: int) -> QRectF:
        """Return a unit's square in the widget."""
        room = self.height() - _CAPTION_PX - _KEY_LINE_PX * self._key_shape[0]
        size = max(2.0, min(self.width() / self._columns, room / self._rows))
        row, column = divmod(unit, self._columns)
        left = (self.width() - size * self._columns) / 2
        return QRectF(left + column * size, row * size, size, size)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """On a left click, mark the unit's wins on the timeline and go to the next. Any other click clears that."""
        units = range(len(self._scene.unit_predicates))
        unit = next((unit for unit in units if self.cell(unit).contains(event.position())), None)
        if unit is None or event.button() != Qt.MouseButton.LeftButton:
            self._playhead.unit = None
        else:
            self._playhead.choose_unit(unit)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the units, which are cached, and then the winner's path."""
        with QPainter(self) as painter:
            if not self._scene.unit_predicates:
                theme.write(painter, QRectF(self.rect()), "This station has no map.", theme.MUTED, align=theme.CENTRE)
                return
            key = (self.size().toTuple(), *self._feed.colours.items())
            if key not in self._backdrops:
                self._backdrops = {key: self._backdrop()}
            painter.drawPixmap(0, 0, self._backdrops[key])
            theme.write(painter, QRectF(0, self._foot + 2, self.width(), 20), self.caption, size=11, align=theme.CENTRE)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_path(painter)

    @property
    def _key_shape(self) -> tuple[int, int]:
        """The key's lines and columns."""
        columns = max(1, self.width() // _KEY_COLUMN_PX)
        return min(_MOST_KEY_LINES, math.ceil(len(self._feed.colours) / columns)), columns

    @property
    def _foot(self) -> float:
        """Where the grid ends and the caption begins."""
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
                left = width * (place % columns)
                top = self._foot + _CAPTION_PX + _KEY_LINE_PX * (place // columns)
                theme.fill(painter, QRectF(left + 1, top + 4, 9, 9), colour, 2)
                theme.write(painter, QRectF(left + 15, top, width - 15, _KEY_LINE_PX), word, theme.MUTED, 11)
        return pixmap

    def _paint_path(self, painter: QPainter) -> None:
        radius = min(12, max(7, 0.42 * self.cell(0).width()))
        centres: list[QPointF] = [self.cell(unit).center() for unit in self.path if unit >= 0]
        for colour, width in ((theme.WINDOW, 4.5), (WHITE, 2.0)):
            for age, (start, end) in enumerate(pairwise(reversed(centres))):
                ink = QColor(*colour, round(255 * (1 - age / PATH_UNITS)))
                painter.setPen(QPen(ink, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
                painter.drawLine(start, end)
            if self._playhead.unit is not None:
                painter.setPen(QPen(QColor(*colour), width))
                painter.drawRoundedRect(self.cell(self._playhead.unit), 3, 3)
        if self.path and self.path[-1] >= 0:
            predicate = self._scene.unit_predicates[self.path[-1]]
            painter.setBrush(QColor(*self._feed.colours.get(predicate, UNKNOWN_GREY)))
            for colour, width in ((theme.WINDOW, 6), (WHITE, 3)):
                painter.setPen(QPen(QColor(*colour), width))
                painter.drawEllipse(centres[-1], radius, radius)
