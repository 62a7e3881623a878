"""The window. A timer moves the playhead, and redraws the panels whenever what they show has changed."""

import time
from pathlib import Path

from PySide6.QtCore import QBuffer, Qt, QTimer
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QFileDialog, QMessageBox, QVBoxLayout, QWidget

from armsight.errors import ArmsightError
from armsight.visualization.feeds.audit import AuditTour
from armsight.visualization.feeds.corrections import Corrections
from armsight.visualization.feeds.feed import Feed, Moment
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.feeds.replay import Replay
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.audit_bar import AuditBar
from armsight.visualization.viewer.display import Display
from armsight.visualization.viewer.header import HeaderBar
from armsight.visualization.viewer.keys import bind_keys
from armsight.visualization.viewer.panels import Panels

TICK_MS = 15
Button = QMessageBox.StandardButton


class Window(QWidget):
    """The viewer's window on one feed, or on an audit's episodes in turn if it has a `tour`.

    Attributes:
        panels: The panels, or None until a live agent has told its station.
        moment: The frame on show, if there is one.
        corrections: The operator's edits, or None where the movements cannot be edited.
        audit_bar: The bar that steps through an audit, if this is one.
    """

    def __init__(self, feed: Feed, display: Display, tour: AuditTour | None = None) -> None:
        super().__init__()
        self._display = display
        self._tour = tour
        self.audit_bar = AuditBar(tour, self._go_to) if tour else None
        self.header = HeaderBar(feed)
        self.notice = theme.label("", "notice")
        self.notice.setWordWrap(True)
        self.panels: Panels | None = None
        self.moment: Moment | None = None
        self._shown: object = None
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(6, 6, 6, 6)
        self._layout.setSpacing(6)
        self._body: QWidget = theme.Card("")
        for widget, stretch in ((self.audit_bar, 0), (self.header, 0), (self.notice, 0), (self._body, 1)):
            if widget:
                self._layout.addWidget(widget, stretch)
        self._take(feed)
        self._ticked = time.monotonic()
        self.timer = QTimer(self, interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self.tick)
        self.timer.start()
        self.tick()

    @property
    def is_up_to_date(self) -> bool:
        """Whether every panel shows the playhead's frame, or there is nothing to wait for."""
        if not (self.panels and self.moment):
            return bool(self.header.alarm and self.header.alarm.title != "CONNECTING")
        return self.moment.index == self.playhead.index and self.panels.camera.is_up_to_date

    def tick(self) -> None:
        """Take in what has arrived, move the playhead, and redraw if anything has changed."""
        feed = self.feed
        playhead = self.playhead
        now = time.monotonic()
        alarm = feed.poll()
        playhead.advance(min(now - self._ticked, 1.0))
        self._ticked = now
        if feed.scene and (self.panels is None or self.panels.scene is not feed.scene):
            self._replace_body(Panels(feed.scene, playhead, self.corrections, self.save_labels, self._display))
        # While a live feed is paused, its plots still grow twice a second.
        newest = None if playhead.following else int(2 * feed.duration)
        frame = (playhead.index, feed.times[playhead.index]) if len(feed.times) else None
        shown = (frame, newest, alarm, feed.revision, playhead.settings)
        changed = shown != self._shown
        self._shown = shown
        if changed:
            self.moment = feed.moment(playhead.index) if frame else None
            self.header.show_moment(self.moment, alarm, behind=feed.live and not playhead.following)
            self.setWindowModified(bool(self.corrections and self.corrections.unsaved))
        if self.panels and self.moment:
            if changed:
                self.panels.show_moment(self.moment)
            self.panels.camera.show_moment(self.moment, changed, dimmed=bool(alarm) and playhead.following)

    def save_labels(self) -> bool:
        """Ask where to save the corrected movements, save them, and say whether that was done."""
        assert isinstance(self.feed, Replay) and self.corrections
        name, _ = QFileDialog.getSaveFileName(self, "Save labels", str(self.feed.labels_path), "Labels (*.csv)")
        if not name:
            return False
        try:
            self.feed.save_labels(Path(name))
        except (ArmsightError, OSError) as error:
            box = QMessageBox(QMessageBox.Icon.Warning, "Labels not saved", str(error), parent=self)
            box.setTextFormat(Qt.TextFormat.PlainText)
            box.open()
            return False
        self.corrections.mark_saved()
        self._shown = None
        return True

    def png(self) -> bytes:
        """Return an image of the whole window, as the content of a PNG file."""
        if self.panels:
            self.panels.reconstruction.view.refine()
        buffer = QBuffer()
        self.grab().save(buffer, "PNG")
        return bytes(buffer.data().data())

    def closeEvent(self, event: QCloseEvent) -> None:
        """Offer to save unsaved corrections, and then stop drawing."""
        if not self._may_leave_feed():
            event.ignore()
            return
        self.timer.stop()
        self.feed.close()
        if self.panels:
            self.panels.reconstruction.view.close()

    def _take(self, feed: Feed) -> None:
        self.setWindowTitle(f"{feed.name} - Armsight[*]")
        self.feed = feed
        self.playhead = Playhead(feed)
        self.corrections = Corrections(feed, feed.uncorrected) if isinstance(feed, Replay) and not feed.stills else None
        self.header.feed = feed
        self.notice.setText(feed.notice)
        self.notice.setVisible(bool(feed.notice))
        self.moment = None
        self._shown = None

    def _may_leave_feed(self) -> bool:
        """Offer to save unsaved corrections, and say whether the operator has let them go or saved them."""
        if not (self.corrections and self.corrections.unsaved):
            return True
        choices = Button.Save | Button.Discard | Button.Cancel
        answer = QMessageBox.question(self, "Armsight", "Save your corrections as a labels file?", choices)
        return answer == Button.Discard or (answer == Button.Save and self.save_labels())

    def _go_to(self, place: tuple[int, int]) -> None:
        """Go to an episode of the audit, and pause where its finding shows best."""
        assert self._tour and self.audit_bar
        is_other = place[0] != self._tour.index
        if not is_other or self._may_leave_feed():
            self._tour.go_to(place)
            if is_other:
                self.feed.close()
                self._replace_body(None)
                self._take(self._tour.open())
            self.playhead.playing = False
            self.playhead.seek(self._tour.time)
        self.audit_bar.show_place()

    def _replace_body(self, panels: Panels | None) -> None:
        if self.panels:
            self.panels.reconstruction.view.close()
        body = panels or theme.Card("")
        self._layout.replaceWidget(self._body, body)
        self._body.hide()
        self._body.deleteLater()
        self._body = body
        self.panels = panels
        if panels:
            self.playhead.unit = None
            bind_keys(panels, self.playhead, self.corrections, self.save_labels)
            panels.setFocus()
