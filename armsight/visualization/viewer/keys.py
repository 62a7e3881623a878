"""The window's keys."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMessageBox

from armsight.visualization.render.scene_layout import VIEWS
from armsight.visualization.viewer.panels import Panels

if TYPE_CHECKING:
    from armsight.visualization.viewer.window import Window

JUMP_S = 5.0


def bind_keys(window: "Window", panels: Panels) -> None:
    """The keys belong to the panels, and go with them."""
    playhead, ghosts = window.playhead, panels.reconstruction.ghosts

    def zoom(factor: float) -> None:
        playhead.zoom(factor, playhead.time)

    def list_keys() -> None:
        rows = "".join(f"<tr><td><b>{names}</b>&emsp;</td><td>{does}</td></tr>" for names, does, _ in keys)
        QMessageBox(QMessageBox.Icon.NoIcon, "Keys", f"<table>{rows}</table>", parent=window).open()

    keys: list[tuple[str, str, Callable[[], object]]] = [
        ("Space K", "Play or pause", playhead.toggle),
        ("Left ,", "One frame back", partial(playhead.step, -1)),
        ("Right .", "One frame on", partial(playhead.step, 1)),
        ("Shift+Left J", f"{JUMP_S:g} s back", lambda: playhead.seek(playhead.time - JUMP_S)),
        ("Shift+Right L", f"{JUMP_S:g} s on", lambda: playhead.seek(playhead.time + JUMP_S)),
        ("Up PgUp", "The start of this movement, or of the one before", partial(playhead.skip_movement, -1)),
        ("Down PgDown", "The next movement", partial(playhead.skip_movement, 1)),
        ("Home", "The first frame", lambda: playhead.seek(playhead.extent[0])),
        ("End", "The last frame, or follow live", playhead.to_end),
        ("- [", "Slower", partial(playhead.change_speed, -1)),
        ("+ = ]", "Faster", partial(playhead.change_speed, 1)),
        ("Z", "Zoom in on the timeline", partial(zoom, 0.5)),
        ("Shift+Z", "Zoom out", partial(zoom, 2.0)),
        *((f"{n}", f"{name} view", partial(panels.reconstruction.look_from, name)) for n, name in enumerate(VIEWS, 1)),
        ("P", "The prediction's ghost", ghosts["prediction"].click),
        ("E", "The encoders' ghost", ghosts["encoders"].click),
        ("S", "Snakes", panels.camera.snakes.click),
        ("Ctrl+F", "Filter the log", panels.log.filter.setFocus),
        ("F1 ?", "These keys", list_keys),
        ("Ctrl+Q Ctrl+W", "Close", window.close),
    ]
    if window.corrections:
        keys[-2:-2] = [
            ("F2", "Rename this movement", panels.log.rename_present),
            ("Ctrl+Z", "Undo a correction", window.corrections.undo),
            ("Ctrl+S", "Save the labels", window.save_labels),
        ]
    for names, _, action in keys:
        shortcut = QShortcut(panels)
        shortcut.setKeys([QKeySequence(name) for name in names.split()])
        shortcut.activated.connect(action)
    panels.time.keys.clicked.connect(list_keys)
