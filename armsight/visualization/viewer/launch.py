"""Open the window, or take its picture."""

import gc
import os
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from armsight.errors import ArmsightError
from armsight.interrupts import stop_requests
from armsight.storage import write_atomically
from armsight.visualization.feeds.feed import Feed
from armsight.visualization.viewer.display import Display, probe_display

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from armsight.visualization.viewer.window import Window

SCREENSHOT_SIZE = (1280, 720)
PATIENCE_S = 30.0
_HEED_MS = 50


def view(feed: Feed, at: float | None = None, size: tuple[int, int] | None = None) -> None:
    """Show a feed until the operator closes the window or presses Ctrl-C."""
    with closing(feed):
        if not (display := probe_display()).window:
            raise ArmsightError(f"{display.problem} --screenshot and --export work without one.")
        with stop_requests() as stop:
            application, window = _open(feed, display, size)
            if not feed.live:
                window.playhead.seek(at or 0.0)
                window.playhead.playing = at is None and not feed.stills
            _close_on(stop, window)
            application.exec()


def screenshot(feed: Feed, png: Path, at: float | None = None, size: tuple[int, int] | None = None) -> Display:
    """Save the whole window: of a run at a time, by default its middle, and of a live agent now."""
    with closing(feed):
        if not (display := probe_display()).window:
            os.environ.update(QT_QPA_PLATFORM="offscreen", QT_LOGGING_RULES="default.warning=false")
        with stop_requests() as stop:
            application, window = _open(feed, display, size or SCREENSHOT_SIZE)
            with closing(window):
                if not feed.live:
                    window.playhead.seek(feed.duration / 2 if at is None else at)
                _let_settle(application, window, stop)
                picture = window.png()
        if stop.is_set():
            raise KeyboardInterrupt
        if feed.live and not len(feed.times) and (alarm := window.header.alarm):
            raise ArmsightError(f"There is no frame to show. {alarm.detail.removesuffix(' Trying again.')}")
        write_atomically(png, picture)
    return display


def start_qt() -> "QApplication":
    os.environ["QT_API"] = "pyside6"
    from PySide6.QtWidgets import QApplication

    from armsight.visualization.viewer.theme import apply_theme

    if not isinstance(application := QApplication.instance(), QApplication):
        application = QApplication(["armsight"])
        apply_theme(application)
    return application


def _open(feed: Feed, display: Display, size: tuple[int, int] | None) -> tuple["QApplication", "Window"]:
    gc.disable()  # Searching the libraries' fresh objects for garbage would take a third of the start.
    application = start_qt()
    from armsight.visualization.viewer.window import Window

    window = Window(feed, display)
    room = application.primaryScreen().availableSize() * 0.9
    window.resize(*(size or (min(room.width(), 1760), min(room.height(), 990))))
    window.show()
    gc.freeze()
    gc.enable()
    return application, window


def _close_on(stop: threading.Event, window: "Window") -> None:
    """From the event loop. A signal handler can run in mid-drawing, where closing frees what VTK is using."""
    from PySide6.QtCore import QTimer

    def heed() -> None:
        if stop.is_set():
            window.close()
            stop.clear()  # The operator may have chosen to stay.

    timer = QTimer(window, interval=_HEED_MS)
    timer.timeout.connect(heed)
    timer.start()


def _let_settle(application: "QApplication", window: "Window", stop: threading.Event) -> None:
    give_up = time.monotonic() + PATIENCE_S
    while not (window.is_up_to_date or stop.is_set()) and time.monotonic() < give_up:
        application.processEvents()
        time.sleep(0.01)
    for _ in range(3):
        application.processEvents()
