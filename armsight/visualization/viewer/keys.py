"""The window's keyboard shortcuts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMessageBox

from armsight.visualization.feeds.corrections import Corrections
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.render.scene_layout import VIEWS
from armsight.visualization.viewer.panels import Panels

JUMP_S = 5.0


class _Shortcut(NamedTuple):
    keys: str
    """Qt's names of the keys, separated by spaces."""
    description: str
    action: Callable[[], object]


def bind_keys(
    panels: Panels, playhead: Playhead, corrections: Corrections | None, save_labels: Callable[[], object]
) -> None:
    """Make the shortcuts. They belong to the panels, and so are deleted with them."""

    def list_keys() -> None:
        _show_list(shortcuts, panels)

    shortcuts = [*_playing(playhead), *_looking(panels)]
    if corrections:
        shortcuts += [
            _Shortcut("F2", "Rename this movement", panels.log.rename_present),
            _Shortcut("X", "Split this movement here", panels.log.split_here),
            _Shortcut("I", "Insert a movement here", panels.log.insert_here),
            _Shortcut("Del Backspace", "Join this movement to the one before", lambda: corrections.join(playhead.time)),
            _Shortcut("Ctrl+Z", "Undo a correction", corrections.undo),
            _Shortcut("Ctrl+S", "Save the labels", save_labels),
        ]
    shortcuts += [
        _Shortcut("F1 ?", "These keys", list_keys),
        _Shortcut("Ctrl+Q Ctrl+W", "Close", panels.window().close),
    ]
    for shortcut in shortcuts:
        binding = QShortcut(panels)
        binding.setKeys([QKeySequence(key) for key in shortcut.keys.split()])
        binding.activated.connect(shortcut.action)
    panels.time.keys.clicked.connect(list_keys)


def _playing(playhead: Playhead) -> list[_Shortcut]:
    return [
        _Shortcut("Space K", "Play or pause", playhead.toggle),
        _Shortcut("Left ,", "One frame back", partial(playhead.step, -1)),
        _Shortcut("Right .", "One frame on", partial(playhead.step, 1)),
        _Shortcut("Shift+Left J", f"{JUMP_S:g} s back", lambda: playhead.seek(playhead.time - JUMP_S)),
        _Shortcut("Shift+Right L", f"{JUMP_S:g} s on", lambda: playhead.seek(playhead.time + JUMP_S)),
        _Shortcut("Up PgUp", "The start of this movement, or of the one before", partial(playhead.skip_movement, -1)),
        _Shortcut("Down PgDown", "The next movement", partial(playhead.skip_movement, 1)),
        _Shortcut("Home", "The first frame", lambda: playhead.seek(playhead.extent[0])),
        _Shortcut("End", "The last frame, or follow live", playhead.to_end),
        _Shortcut("- [", "Slower", partial(playhead.change_speed, -1)),
        _Shortcut("+ = ]", "Faster", partial(playhead.change_speed, 1)),
        _Shortcut("Z", "Zoom in on the timeline", lambda: playhead.zoom(0.5, playhead.time)),
        _Shortcut("Shift+Z", "Zoom out", lambda: playhead.zoom(2.0, playhead.time)),
    ]


def _looking(panels: Panels) -> list[_Shortcut]:
    reconstruction = panels.reconstruction
    views = [
        _Shortcut(str(number), f"{name} view", partial(reconstruction.look_from, name))
        for number, name in enumerate(VIEWS, 1)
    ]
    return [
        *views,
        _Shortcut("P", "The prediction's ghost", reconstruction.ghosts["prediction"].click),
        _Shortcut("F", "The forecast's ghost", reconstruction.ghosts["forecast"].click),
        _Shortcut("E", "The encoders' ghost", reconstruction.ghosts["encoders"].click),
        _Shortcut("S", "Snakes", panels.camera.snakes.click),
        _Shortcut("Ctrl+F", "Filter the log", panels.log.filter.setFocus),
    ]


def _show_list(shortcuts: Sequence[_Shortcut], panels: Panels) -> None:
    rows = "".join(f"<tr><td><b>{each.keys}</b>&emsp;</td><td>{each.description}</td></tr>" for each in shortcuts)
    QMessageBox(QMessageBox.Icon.NoIcon, "Keys", f"<table>{rows}</table>", parent=panels.window()).open()
