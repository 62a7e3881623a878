"""The window. A timer moves the playhead, and redraws the panels whenever what they show has changed."""

import time
from pathlib import Path

from PySide6.QtCore import QBuffer, Qt, QTimer
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QFileDialog, QMessageBox, QVBoxLayout, QWidget

from armsight.errors import ArmsightError
from armsight.visualization.feeds.corrections import Corrections
from armsight.visualization.feeds.feed import Feed, Moment
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.feeds.replay import Replay
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.display import Display
from armsight.visualization.viewer.header import HeaderBar
from armsight.visualization.viewer.keys import bind_keys
from armsight.visualization.viewer.panels import Panels

TICK_MS = 15
Button = QMessageBox.StandardButton


class Window(QWidget):
    """The viewer's window on one feed.

    Attributes:
        panels: The panels, or None until a live agent has told its station.
        moment: The frame on show, if there is one.
        corrections: The operator's edits, or None where the movements cannot be edited.
    """

    def __init__(self, feed: Feed, display: Display) -> None:
        super().__init__()
        self.setWindowTitle(f"{feed.name} - Armsight[*]")
        self.feed = feed
        self.playhead = Playhead(feed)
        self._display = display
        self.corrections = Corrections(feed) if isinstance(feed, Replay) and not feed.stills else None
        self.header = HeaderBar(feed)
        self.notice = theme.label(feed.notice, "notice")
        self.notice.setWordWrap(True)
        self.notice.setVisible(bool(feed.notice))
        self.panels: Panels | None = None
        self.moment: Moment | None = None
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(6, 6, 6, 6)
        self._layout.setSpacing(6)
        self._body: QWidget = theme.Card("")
        for widget, stretch in ((self.header, 0), (self.notice, 0), (self._body, 1)):
            self._layout.addWidget(widget, stretch)
        self._shown: object = None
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
        pictured = self.panels.camera.pictured
        has_picture = pictured == self.moment.index or (pictured is None and bool(self.feed.no_picture))
        return self.moment.index == self.playhead.index and has_picture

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
        if self.corrections and self.corrections.unsaved:
            choices = Button.Save | Button.Discard | Button.Cancel
            answer = QMessageBox.question(self, "Armsight", "Save your corrections as a labels file?", choices)
            if answer != Button.Discard and not (answer == Button.Save and self.save_labels()):
                event.ignore()
                return
        self.timer.stop()
        if self.panels:
            self.panels.reconstruction.view.close()

    def _replace_body(self, panels: Panels) -> None:
        if self.panels:
            self.panels.reconstruction.view.close()
        self._layout.replaceWidget(self._body, panels)
        self._body.hide()
        self._body.deleteLater()
        self._body = self.panels = panels
        self.playhead.unit = None
        bind_keys(panels, self.playhead, self.corrections, self.save_labels)
        panels.setFocus()
