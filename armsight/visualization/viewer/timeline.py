"""Predicates and faults over time, under a strip that shows the whole run."""

import html
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from armsight.values import Array
from armsight.visualization.feeds.corrections import Corrections, Side
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.palette import ALARM_RED, RGB, WHITE, ink_on
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.time_plot import NAMES_PX, VALUES_PX, TimePlot


class _Lane(NamedTuple):
    top: int
    height: int


_WHOLE = _Lane(2, 7)
_RULER = _Lane(11, 16)
_UNIT_WINS = _Lane(22, 4)
_PREDICATES = _Lane(27, 26)
_FAULTS = _Lane(56, 15)
_GRIP_PX = 4
"""How near to a movement's end the pointer must be to drag it."""
_TICK_SPACING_PX = 60
_LOST = (130, 72, 80)
_DELAY = (88, 72, 38)
_TICKS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)


class TimelinePlot(TimePlot):
    """The movements and the faults over time. With `corrections`, the mouse can edit the movements."""

    rename_asked = Signal(int)

    def __init__(self, playhead: Playhead, corrections: Corrections | None) -> None:
        super().__init__(playhead)
        self.setFixedHeight(74)
        self.setMouseTracking(True)
        self._corrections = corrections
        self._grip: tuple[int, Side] | None = None
        self._pressed_x = 0.0
        self._dragged = False
        self._on_whole = False

    def paint_plot(self, painter: QPainter) -> None:
        """Paint the ruler, the movements, the faults, the lost frames and the chosen unit's wins."""
        feed = self.feed
        for name, lane in (("Predicates", _PREDICATES), ("Faults, lost", _FAULTS)):
            theme.write(painter, QRectF(0, lane.top, NAMES_PX, lane.height), name, theme.MUTED, 11)
            painter.fillRect(QRectF(NAMES_PX, lane.top, self.columns, lane.height), QColor(*theme.WELL))
        self._paint_whole(painter)
        self._paint_ruler(painter)
        for index in np.flatnonzero(self._is_on_show(feed.starts, feed.ends)):
            word = feed.movements[index].predicate
            self._paint_span(painter, _PREDICATES, feed.starts[index], feed.ends[index], feed.colours[word], word)
        for fault in sorted(feed.faults, key=lambda fault: fault.is_alarm):
            colour = ALARM_RED if fault.is_alarm else _DELAY
            end = np.inf if fault.end is None else fault.end
            self._paint_span(painter, _FAULTS, fault.start, end, colour, theme.fault_title(fault))
        for start, end in self._stretches(~feed.frames["tracking"]):
            self._paint_span(painter, _FAULTS, start, end, _LOST, "lost")
        if self.playhead.unit is not None:
            for start, end in self._stretches(feed.frames["unit"] == self.playhead.unit):
                self._paint_span(painter, _UNIT_WINS, start, end, WHITE, "")
            box = QRectF(self.width() - VALUES_PX + 10, _RULER.top + 4, VALUES_PX - 10, 16)
            theme.write(painter, box, f"▬ unit {self.playhead.unit} won", size=11, align=theme.RIGHT)

    def paint_present(self, painter: QPainter) -> None:
        """Paint the playhead."""
        self.paint_playhead(painter, _RULER.top + 2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Seek to the pointer, and take hold of a movement's end if one is there."""
        self._grip = self._grip_at(event)
        self._pressed_x = event.position().x()
        self._dragged = False
        self._on_whole = event.position().y() < _RULER.top
        self._seek(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Drag the end that is held, and seek. With no button held, show what is under the pointer."""
        x = event.position().x()
        if not event.buttons() & Qt.MouseButton.LeftButton:
            self.setCursor(Qt.CursorShape.SplitHCursor if self._grip_at(event) else Qt.CursorShape.ArrowCursor)
            self.setToolTip(self._tip(event))
            return
        if self._corrections and self._grip and (self._dragged or abs(x - self._pressed_x) >= _GRIP_PX):
            self._corrections.move(*self._grip, self.time_at(x), anew=not self._dragged)
            self._dragged = True
        self._seek(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Emit `rename_asked` with the index of the movement under the pointer."""
        index = self._movement_at(event)
        if self._corrections and index is not None:
            self.rename_asked.emit(index)

    def _seek(self, event: QMouseEvent) -> None:
        x = event.position().x()
        if self._on_whole:
            first, last = self.playhead.extent
            self.playhead.seek(first + (x - NAMES_PX) / self.columns * (last - first))
        else:
            self.playhead.seek(self.time_at(x))

    def _movement_at(self, event: QMouseEvent) -> int | None:
        time = self.time_at(event.position().x())
        around = np.flatnonzero((self.feed.starts <= time) & (time <= self.feed.ends))
        return int(around[-1]) if len(around) and _within(_PREDICATES, event) else None

    def _grip_at(self, event: QMouseEvent) -> tuple[int, Side] | None:
        """Find the movement's end that the pointer is on, if it can be dragged."""
        if not (self._corrections and self.feed.movements and _within(_PREDICATES, event)):
            return None
        distances = np.abs(self.x_of(np.c_[self.feed.starts, self.feed.ends]) - event.position().x())
        if distances.min() > _GRIP_PX:
            return None
        index, is_end = divmod(int(distances.argmin()), 2)
        return index, "end" if is_end else "start"

    def _tip(self, event: QMouseEvent) -> str:
        time = self.time_at(event.position().x())
        index = self._movement_at(event)
        lines = [] if index is None else [self.feed.movements[index].predicate]
        if _within(_FAULTS, event):
            lines = [fault.message for fault in self.feed.faults_at(time)]
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines)

    def _stretches(self, flags: Array) -> Array:
        """Find the stretches on show in which a flag for each frame holds, as rows of (start, end)."""
        times = self.feed.times
        edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).clip(max=len(times) - 1)
        spans = times[edges].reshape(-1, 2)
        return spans[self._is_on_show(*spans.T)]

    def _is_on_show(self, starts: Array, ends: Array) -> Array:
        return (ends >= self.playhead.left) & (starts <= self.playhead.left + self.playhead.span)

    def _paint_span(self, painter: QPainter, lane: _Lane, start: float, end: float, colour: RGB, text: str) -> None:
        left = max(self.x_of(start), NAMES_PX)
        right = min(self.x_of(min(end, self.feed.duration)), NAMES_PX + self.columns)
        if right < left:
            return
        width = round(right) - round(left)
        gap = 1 if width > 4 else 0
        narrowest = 1 if lane is _PREDICATES else 2
        box = QRectF(round(left), lane.top, max(width - gap, narrowest), lane.height)
        painter.fillRect(box, QColor(*colour))
        has_room = width > min(70, 7 * len(text) + 8)
        if text and has_room:
            theme.write(painter, box.adjusted(4, 0, -1, 0), text, ink_on(colour), 11 if lane is _PREDICATES else 10)

    def _paint_ruler(self, painter: QPainter) -> None:
        left = self.playhead.left
        span = self.playhead.span
        step = next((step for step in _TICKS_S if step / span * self.columns >= _TICK_SPACING_PX), span)
        decimals = 1 if step < 1 else 0
        for time in step * np.arange(np.ceil(left / step), np.floor((left + span) / step) + 1):
            x = self.x_of(time)
            painter.fillRect(QRectF(round(x), _RULER.top + 4, 1, _RULER.height - 4), QColor(*theme.RAISED))
            box = QRectF(x + 4, _RULER.top, _TICK_SPACING_PX, _RULER.height)
            theme.write(painter, box, self.feed.clock(time, decimals), theme.MUTED, 10)

    def _paint_whole(self, painter: QPainter) -> None:
        """Paint a strip of the whole run, dimmed outside the stretch that the plots show."""
        feed = self.feed
        playhead = self.playhead
        (first, last) = self.playhead.extent
        if playhead.span > 0.999 * (last - first):
            return
        theme.write(painter, QRectF(0, 0, NAMES_PX, 12), "Whole run", theme.MUTED, 10)
        times = np.linspace(first, last, self.columns)
        column_s = (last - first) / self.columns
        paints = np.array([*(feed.colours[each.predicate] for each in feed.movements), theme.WELL], np.uint8)
        movements = np.searchsorted(feed.starts, times, "right") - 1
        strip = paints[np.where(times <= feed.duration, movements, -1)]
        strip[(times < playhead.left) | (times > playhead.left + playhead.span)] //= 3
        for fault in feed.faults:
            if fault.is_alarm:
                end = fault.end or feed.duration
                strip[(times >= fault.start - column_s) & (times <= end + column_s)] = ALARM_RED
        painter.drawImage(QRectF(NAMES_PX, _WHOLE.top, self.columns, _WHOLE.height), theme.as_image(strip[None]))
        scale = self.columns / (last - first)
        painter.setPen(QColor("white"))
        painter.drawRect(
            QRectF(NAMES_PX + (playhead.left - first) * scale, 0, playhead.span * scale, _WHOLE.height + 3)
        )


def _within(lane: _Lane, event: QMouseEvent) -> bool:
    return 0 <= event.position().y() - lane.top <= lane.height
