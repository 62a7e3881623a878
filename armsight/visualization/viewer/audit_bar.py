"""The bar that steps through an audit."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from armsight.visualization.feeds.audit import AuditTour
from armsight.visualization.viewer import theme

_LISTED_EPISODES = 20


class AuditBar(QWidget):
    """A list of the episodes, buttons for the next episode and finding, and the present finding's message.

    `go_to` is called with the place that the operator asks for.
    """

    def __init__(self, tour: AuditTour, go_to: Callable[[tuple[int, int]], None]) -> None:
        super().__init__()
        self._tour = tour
        self.episodes = QComboBox(maxVisibleItems=_LISTED_EPISODES)
        self.episodes.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for one in tour.episodes:
            self.episodes.addItem(" ".join([f"Episode {one.episode}: {one.verdict}", *one.kinds]))
        self.episodes.activated.connect(lambda index: go_to((index, 0)))
        self.caption = theme.label()
        self.caption.setWordWrap(True)
        self.caption.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.steps = {
            "Ctrl+Left": theme.button("◀", "The episode before", lambda: go_to(tour.episode_after(-1))),
            "Ctrl+Right": theme.button("▶", "The next episode", lambda: go_to(tour.episode_after(1))),
            "Shift+N": theme.button("◀ Finding", "The finding before", lambda: go_to(tour.finding_after(-1))),
            "N": theme.button("Finding ▶", "The next finding", lambda: go_to(tour.finding_after(1))),
        }
        for key, button in self.steps.items():
            QShortcut(QKeySequence(key), self).activated.connect(button.click)
            button.setToolTip(f"{button.toolTip()} ({key})")
        before, *others = self.steps.values()
        layout = theme.row(before, self.episodes, *others, self.caption)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.show_place()

    def show_place(self) -> None:
        """Show where the tour is."""
        self.episodes.setCurrentIndex(self._tour.index)
        self.caption.setText(self._tour.caption)
