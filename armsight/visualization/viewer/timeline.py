"""Predicates and faults over time, under a strip that shows the whole run."""

import html

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from armsight.values import Array
from armsight.visualization.feeds.corrections import Corrections, Side
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.palette import ALARM_RED, ink_on
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.time_plot import NAMES_PX, VALUES_PX, TimePlot

WHOLE, RULER, PREDICATES, FAULTS = (2, 7), (11, 16), (27, 26), (56, 15)
"""Each lane's top and height."""
_GRIP_PX = 4
_LOST, _DELAY = (130, 72, 80), (88, 72, 38)
_TICKS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)


class Timeline(TimePlot):
    """Click to seek. With `corrections`, drag a movement's end to move it, and double-click it to rename it."""

    rename_asked = Signal(int)

    def __init__(self, playhead: Playhead, corrections: Corrections | None) -> None:
        super().__init__(playhead)
        self.setFixedHeight(74)
        self.setMouseTracking(True)
        self._corrections = corrections
        self._grip: tuple[int, Side] | None = None
        self._pressed_x, self._dragged, self._on_whole = 0.0, False, False

    def paint_plot(self, painter: QPainter) -> None:
        feed, left, span = self.feed, self.playhead.left, self.playhead.span
        for name, (top, height) in (("Predicates", PREDICATES), ("Faults, lost", FAULTS)):
            theme.write(painter, QRectF(0, top, NAMES_PX, height), name, theme.MUTED, 11)
            painter.fillRect(QRectF(NAMES_PX, top, self.columns, height), QColor(*theme.WELL))
        self._paint_whole(painter)
        step = next((step for step in _TICKS_S if step / span * self.columns >= 60), span)
        for time in step * np.arange(np.ceil(left / step), np.floor((left + span) / step) + 1):
            painter.fillRect(QRectF(round(self.x_of(time)), RULER[0] + 4, 1, RULER[1] - 4), QColor(*theme.RAISED))
            box = QRectF(self.x_of(time) + 4, RULER[0], 60, RULER[1])
            theme.write(painter, box, feed.clock(time, int(step < 1)), theme.MUTED, 10)
        for index in np.flatnonzero((feed.ends >= left) & (feed.starts <= left + span)):
            word = feed.movements[index].predicate
            self._paint_span(painter, PREDICATES, feed.starts[index], feed.ends[index], feed.colours[word], word)
        for fault in sorted(feed.faults, key=lambda fault: fault.is_alarm):
            text, colour = theme.fault_title(fault), ALARM_RED if fault.is_alarm else _DELAY
            self._paint_span(painter, FAULTS, fault.start, np.inf if fault.end is None else fault.end, colour, text)
        for start, end in self._stretches(~feed.frames["tracking"]):
            self._paint_span(painter, FAULTS, start, end, _LOST, "lost")
        if self.playhead.unit is not None:
            for start, end in self._stretches(feed.frames["unit"] == self.playhead.unit):
                self._paint_span(painter, (PREDICATES[0] - 5, 4), start, end, (255, 255, 255), "")
            box = QRectF(self.width() - VALUES_PX + 10, RULER[0] + 4, VALUES_PX - 10, 16)
            theme.write(painter, box, f"▬ unit {self.playhead.unit} won", size=11, align=theme.RIGHT)

    def paint_present(self, painter: QPainter) -> None:
        self.paint_playhead(painter, RULER[0] + 2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip, self._pressed_x, self._dragged = self._grip_at(event), event.position().x(), False
        self._on_whole = event.position().y() < RULER[0]
        self._seek(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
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
        if self._corrections and (index := self._movement_at(event)) is not None:
            self.rename_asked.emit(index)

    def _seek(self, event: QMouseEvent) -> None:
        x, (first, last) = event.position().x(), self.playhead.extent
        self.playhead.seek(
            first + (x - NAMES_PX) / self.columns * (last - first) if self._on_whole else self.time_at(x)
        )

    def _movement_at(self, event: QMouseEvent) -> int | None:
        time = self.time_at(event.position().x())
        around = np.flatnonzero((self.feed.starts <= time) & (time <= self.feed.ends))
        return int(around[-1]) if len(around) and _within(PREDICATES, event) else None

    def _grip_at(self, event: QMouseEvent) -> tuple[int, Side] | None:
        if not (self._corrections and self.feed.movements and _within(PREDICATES, event)):
            return None
        misses = np.abs(self.x_of(np.c_[self.feed.starts, self.feed.ends]) - event.position().x())
        index, late = divmod(int(misses.argmin()), 2)
        return (index, "end" if late else "start") if misses.min() <= _GRIP_PX else None

    def _tip(self, event: QMouseEvent) -> str:
        time, index = self.time_at(event.position().x()), self._movement_at(event)
        lines = [] if index is None else [self.feed.movements[index].predicate]
        if _within(FAULTS, event):
            lines = [f.message for f in self.feed.faults if f.start <= time and (f.end is None or time <= f.end)]
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines)

    def _stretches(self, flags: Array) -> Array:
        """When these frames' flags hold, as (start, end) rows, in the stretch on show."""
        times = self.feed.times
        edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).clip(max=len(times) - 1)
        spans = times[edges].reshape(-1, 2)
        return spans[(spans[:, 1] >= self.playhead.left) & (spans[:, 0] <= self.playhead.left + self.playhead.span)]

    def _paint_span(
        self,
        painter: QPainter,
        lane: tuple[int, int],
        start: float,
        end: float,
        colour: tuple[int, int, int],
        text: str,
    ) -> None:
        left, right = max(self.x_of(start), NAMES_PX), min(self.x_of(min(end, self.feed.duration)), self.x_of_end)
        if right >= left:
            width = round(right) - round(left)
            box = QRectF(round(left), lane[0], max(width - (width > 4), 1 if lane is PREDICATES else 2), lane[1])
            painter.fillRect(box, QColor(*colour))
            if text and width > min(70, 7 * len(text) + 8):
                theme.write(painter, box.adjusted(4, 0, -1, 0), text, ink_on(colour), 11 if lane is PREDICATES else 10)

    @property
    def x_of_end(self) -> int:
        return NAMES_PX + self.columns

    def _paint_whole(self, painter: QPainter) -> None:
        """The whole run, dimmed outside the stretch that the plots show."""
        feed, playhead, (first, last) = self.feed, self.playhead, self.playhead.extent
        if playhead.span > 0.999 * (last - first):
            return
        theme.write(painter, QRectF(0, 0, NAMES_PX, 12), "Whole run", theme.MUTED, 10)
        times, width = np.linspace(first, last, self.columns), (last - first) / self.columns
        paints = np.array([*(feed.colours[each.predicate] for each in feed.movements), theme.WELL], np.uint8)
        strip = paints[np.where(times <= feed.duration, np.searchsorted(feed.starts, times, "right") - 1, -1)]
        strip[(times < playhead.left) | (times > playhead.left + playhead.span)] //= 3
        for fault in (fault for fault in feed.faults if fault.is_alarm):
            strip[(times >= fault.start - width) & (times <= (fault.end or feed.duration) + width)] = ALARM_RED
        painter.drawImage(QRectF(NAMES_PX, WHOLE[0], self.columns, WHOLE[1]), theme.as_image(strip[None]))
        scale = self.columns / (last - first)
        painter.setPen(QColor("white"))
        painter.drawRect(QRectF(NAMES_PX + (playhead.left - first) * scale, 0, playhead.span * scale, WHOLE[1] + 3))


def _within(lane: tuple[int, int], event: QMouseEvent) -> bool:
    return 0 <= event.position().y() - lane[0] <= lane[1]
