"""The current predicate, large, and whatever should alarm the operator."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from armsight.visualization.feeds.feed import Alarm, Feed, Moment
from armsight.visualization.palette import ALARM_RED, RGB, WHITE, ink_on
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.theme import fill, write


class HeaderBar(QWidget):
    """The bar across the top. It turns red while the arm is lost, or the agent is stale or disconnected.

    Attributes:
        alarm: What it warns of, if anything.
        word: The large word: the predicate, or the alarm's title.
        encoders: The sentence about the encoders.
    """

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.setFixedHeight(62)
        self.feed = feed
        self._moment: Moment | None = None
        self.alarm: Alarm | None = None
        self.word = ""
        self.encoders = ""
        self._past = ""
        self._encoders_colour: RGB = theme.MUTED

    def show_moment(self, moment: Moment | None, alarm: Alarm | None, behind: bool) -> None:
        """Show a frame, or the feed's alarm. `behind` is true where a live feed shows its past."""
        self._past = f"NOT LIVE: {self.feed.clock(moment.seen.time, 0)}" if behind and moment else ""
        if alarm is None and moment and moment.seen.status == "lost":
            alarm = Alarm("LOST", moment.seen.reason or "The arm is not seen.")
        self._moment = moment
        self.alarm = alarm
        if alarm:
            self.word = alarm.title
        elif self.feed.stills:
            self.word = "Posture found"
        else:
            self.word = moment.seen.predicate if moment else ""
        self.encoders, self._encoders_colour = self._verdict(moment) if moment else ("", theme.MUTED)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the alarm, or else the predicate with its confidence and the encoders' state."""
        with QPainter(self) as painter:
            fill(painter, QRectF(self.rect()), ALARM_RED if self.alarm else theme.PANEL, 6)
            if self.alarm:
                self._paint_alarm(painter, self.alarm)
            elif self._moment:
                left = self._paint_predicate(painter, self._moment)
                self._paint_encoders(painter, self._moment, left)
            if self._past:
                tag = QRectF(self.width() - 170, 4, 166, 20)
                fill(painter, tag, theme.CAUTION)
                write(painter, tag, self._past, theme.WINDOW, bold=True, align=theme.CENTRE)

    def _paint_alarm(self, painter: QPainter, alarm: Alarm) -> None:
        title = QRectF(18, 0, self.width() / 2, self.height())
        left = 44 + write(painter, title, f"⚠ {alarm.title}", WHITE, 32, bold=True)
        fault = self.encoders if self._moment and self._moment.alarms else ""
        detail = QRectF(left, 8, self.width() - left - 16, 23 if fault else 46)
        write(painter, detail, alarm.detail, WHITE, 15)
        write(painter, detail.translated(0, 23), fault, WHITE, 13, bold=True)

    def _paint_predicate(self, painter: QPainter, moment: Moment) -> float:
        """Paint the predicate and its confidence, and return where they end."""
        seen = moment.seen
        colour = self.feed.colours[moment.seen.predicate]
        metrics = QFontMetrics(theme.font(32, bold=True))
        widest = max(metrics.horizontalAdvance(word) for word in (self.word, *self.feed.colours))
        tab = QRectF(0, 0, min(max(widest + 40, 300), 0.45 * self.width()), self.height())
        fill(painter, tab, colour, 6)
        write(painter, tab.adjusted(18, 0, -10, 0), self.word, ink_on(colour), 32, bold=True)
        left = tab.right() + 22
        if not self.feed.stills:
            write(painter, QRectF(left, 8, 130, 16), "CONFIDENCE", theme.MUTED, 10, bold=True)
            write(painter, QRectF(left, 26, 66, 28), f"{seen.confidence:.0%}", size=20, bold=True)
            fill(painter, QRectF(left + 68, 37, 80, 6), theme.RAISED)
            fill(painter, QRectF(left + 68, 37, 80 * min(max(seen.confidence, 0), 1), 6), colour)
            left += 176
        if seen.forecast:
            write(painter, QRectF(left, 8, 150, 16), "LIKELY NEXT", theme.MUTED, 10, bold=True)
            write(painter, QRectF(left, 26, 150, 28), seen.forecast.predicate, size=16, bold=True)
            left += 160
        return left

    def _paint_encoders(self, painter: QPainter, moment: Moment, left: float) -> None:
        box = QRectF(left, 0, self.width() - left, self.height())
        title = "ENCODERS"
        ink = self._encoders_colour
        faults = len(moment.alarms)
        if faults:
            fill(painter, box, ALARM_RED, 6)
            title = "⚠ FAULT" if faults == 1 else f"⚠ {faults} FAULTS"
            ink = WHITE
        write(painter, box.adjusted(14, 8, 0, -38), title, ink if faults else theme.MUTED, 10, bold=True)
        if QFontMetrics(theme.font(14)).horizontalAdvance(self.encoders) < box.width() - 26:
            write(painter, box.adjusted(14, 26, -10, -8), self.encoders, ink, 14)
        else:
            painter.setFont(theme.font(12))
            painter.setPen(QColor(*ink))
            painter.drawText(box.adjusted(14, 26, -10, -6), Qt.TextFlag.TextWordWrap, self.encoders)

    @staticmethod
    def _verdict(moment: Moment) -> tuple[str, RGB]:
        """Say whether the encoders agree, and choose a colour for it."""
        if moment.alarms:
            return "  ".join(fault.message for fault in moment.alarms), theme.FAULT
        if moment.seen.encoders is None:
            return "Not checked: no joint values at this time", theme.MUTED
        unchecked = moment.seen.unchecked
        if len(unchecked) >= len(moment.seen.encoders):
            return "Unchecked: this frame can check no joint", theme.CAUTION
        remarks = [f"Unchecked: {', '.join(unchecked)}."] if unchecked else []
        remarks += [fault.message for fault in moment.faults]
        return " ".join(["No encoder fault found.", *remarks]), theme.CAUTION if remarks else theme.TEXT
