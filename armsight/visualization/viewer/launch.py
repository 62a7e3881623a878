"""Opens the window, or saves a screenshot of it. Qt is imported only once the display has been probed."""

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
from armsight.visualization.feeds.audit import AuditTour
from armsight.visualization.feeds.feed import Feed
from armsight.visualization.viewer.display import Display, probe_display

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from armsight.visualization.viewer.window import Window

SCREENSHOT_SIZE = (1280, 720)
PATIENCE_S = 30.0
"""How long a screenshot waits for its frame."""
_LARGEST_SIZE = (1760, 990)
_STOP_CHECK_MS = 50


def view(
    feed: Feed, at: float | None = None, size: tuple[int, int] | None = None, tour: AuditTour | None = None
) -> None:
    """Show a feed until the operator closes the window or presses Ctrl-C, and then close the feed.

    Args:
        feed: What to show.
        at: Open a run paused at this time, in seconds. By default it plays from the start.
        size: The window's width and height, in pixels.
        tour: The audit that the feed is an episode of, if any.
    """
    with closing(feed):
        display = probe_display()
        if not display.window:
            raise ArmsightError(f"{display.problem} --screenshot and --export work without one.")
        with stop_requests() as stop:
            application, window = _open(feed, display, size, tour)
            if not feed.live:
                window.playhead.seek(at or 0.0)
                window.playhead.playing = at is None and not feed.stills
            _close_on(stop, window)
            application.exec()


def screenshot(
    feed: Feed, png: Path, at: float | None = None, size: tuple[int, int] | None = None, tour: AuditTour | None = None
) -> Display:
    """Save the whole window as a PNG file, and close the feed. This works without a display too.

    A run is shown at the time `at`, by default its middle, and a live agent as it is now.

    Returns:
        What the machine could show, such as whether OpenGL drew the reconstruction.
    """
    with closing(feed):
        display = probe_display()
        if not display.window:
            os.environ.update(QT_QPA_PLATFORM="offscreen", QT_LOGGING_RULES="default.warning=false")
        with stop_requests() as stop:
            application, window = _open(feed, display, size or SCREENSHOT_SIZE, tour)
            with closing(window):
                if not feed.live:
                    window.playhead.seek(feed.duration / 2 if at is None else at)
                _let_settle(application, window, stop)
                picture = window.png()
        if stop.is_set():
            raise KeyboardInterrupt
        alarm = window.header.alarm
        if feed.live and not len(feed.times) and alarm:
            raise ArmsightError(f"There is no frame to show. {alarm.detail.removesuffix(' Trying again.')}")
        write_atomically(png, picture)
    return display


def start_qt() -> "QApplication":
    """Return the process's Qt application, and make it first if there is none."""
    os.environ["QT_API"] = "pyside6"
    from PySide6.QtWidgets import QApplication

    from armsight.visualization.viewer.theme import apply_theme

    application = QApplication.instance()
    if not isinstance(application, QApplication):
        application = QApplication(["armsight"])
        apply_theme(application)
    return application


def _open(
    feed: Feed, display: Display, size: tuple[int, int] | None, tour: AuditTour | None
) -> tuple["QApplication", "Window"]:
    gc.disable()  # Searching the libraries' fresh objects for garbage would take a third of the start.
    application = start_qt()
    from armsight.visualization.viewer.window import Window

    window = Window(feed, display, tour)
    if size is None:
        room = application.primaryScreen().availableSize() * 0.9
        size = (min(room.width(), _LARGEST_SIZE[0]), min(room.height(), _LARGEST_SIZE[1]))
    window.resize(*size)
    window.show()
    gc.freeze()
    gc.enable()
    return application, window


def _close_on(stop: threading.Event, window: "Window") -> None:
    """Close the window once `stop` is set.

    The event loop does it, since a signal handler can run in mid-drawing, where closing frees what VTK is using.
    """
    from PySide6.QtCore import QTimer

    def check() -> None:
        if stop.is_set():
            window.close()
            stop.clear()  # The operator may have chosen to stay.

    timer = QTimer(window, interval=_STOP_CHECK_MS)
    timer.timeout.connect(check)
    timer.start()


def _let_settle(application: "QApplication", window: "Window", stop: threading.Event) -> None:
    """Run the event loop until every panel shows the frame."""
    give_up = time.monotonic() + PATIENCE_S
    while not (window.is_up_to_date or stop.is_set()) and time.monotonic() < give_up:
        application.processEvents()
        time.sleep(0.01)
    for _ in range(3):
        application.processEvents()
