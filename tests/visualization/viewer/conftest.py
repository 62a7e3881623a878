import sys
import time

import pytest

from armsight.visualization.viewer.launch import start_qt


@pytest.fixture
def until(display):
    """Runs the event loop until something holds. The limit is only there to end a failing test."""
    application = start_qt()

    def wait(condition):
        give_up = time.monotonic() + 90
        application.processEvents()
        while not condition():
            assert time.monotonic() < give_up, "It never happened."
            time.sleep(0.005)
            application.processEvents()

    return wait


@pytest.fixture
def show(display, until, monkeypatch):
    """Opens a window on a feed. An exception in a slot or a paint event, which Qt only prints, fails the test."""
    from armsight.visualization.viewer.window import Window

    windows, errors = [], []
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: errors.append(error))

    def open_window(feed, tour=None, **changes):
        windows.append(window := Window(feed, display._replace(**changes), tour))
        window.resize(1280, 720)
        window.show()
        window.activateWindow()
        until(lambda: window.isActiveWindow() and window.windowHandle().isExposed())
        return window

    yield open_window
    for window in windows:
        window.corrections = None
        window.close()
        window.feed.close()
    if errors:
        raise errors[0]
