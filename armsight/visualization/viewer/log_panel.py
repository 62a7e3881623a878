"""The log as a table that can be filtered and, in a replay, corrected."""

from bisect import bisect_right
from collections.abc import Callable

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QCompleter,
    QHeaderView,
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from armsight.visualization.feeds.corrections import Corrections
from armsight.visualization.feeds.feed import ROUNDING_S, Feed, Moment
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.log_model import CONFIDENCE, END, EVENT, START, Index, LogModel


class LogPanel(theme.Card):
    """The table of movements and faults, with its filter. A click on a row goes to its start."""

    def __init__(self, playhead: Playhead, corrections: Corrections | None, save_labels: Callable[[], object]) -> None:
        wanted = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        save = theme.button("Save…", "Save the movements as a labels file to teach from (Ctrl+S)", save_labels)
        split = theme.button("Split", "Split this movement at the playhead (X)", lambda: self.split_here())
        insert = theme.button("Insert", "Insert a movement at the playhead (I)", lambda: self.insert_here())
        super().__init__("Log", wanted, split, insert, save)
        for button in (split, insert, save):
            button.setVisible(corrections is not None)
        self._corrections = corrections
        self._playhead = playhead
        self._feed = playhead.feed
        self.filter = wanted
        self._revision = -1
        self._row = -1
        self.model = LogModel(self._feed, corrections)
        self.table = QTableView()
        table = self.table
        table.setModel(self.model)
        table.setItemDelegateForColumn(EVENT, _WordEditor(self._feed, table))
        self._style_table()
        self.body.addWidget(table, 1)
        table.clicked.connect(self._go_to)
        table.activated.connect(self._go_to)
        wanted.textChanged.connect(self._refresh)
        wanted.returnPressed.connect(table.setFocus)

    def _style_table(self) -> None:
        table = self.table
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        table.setEditTriggers(
            QAbstractItemView.EditTrigger.DoubleClicked | QAbstractItemView.EditTrigger.EditKeyPressed
        )
        table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.setTabKeyNavigation(False)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(22)
        titles = table.horizontalHeader()
        titles.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        titles.setHighlightSections(False)
        titles.setSectionResizeMode(EVENT, QHeaderView.ResizeMode.Stretch)
        longest = self._feed.clock(10 * 3600, 1) if self._feed.live else self._feed.clock(self._feed.duration)
        for column, widest in ((START, longest), (END, longest), (CONFIDENCE, "100%")):
            titles.resizeSection(column, self.fontMetrics().horizontalAdvance(widest) + 16)

    def show_moment(self, moment: Moment) -> None:
        """Keep the row of the present in view, unless the operator is typing in the table."""
        if self._revision != self._feed.revision:
            self._refresh()
        rows = self.model.rows
        row = bisect_right(rows, moment.seen.time + ROUNDING_S, key=lambda row: row[0].start) - 1
        if row != self._row and self.table.state() != QAbstractItemView.State.EditingState:
            self._row = row
            self.table.setCurrentIndex(self.model.index(row, EVENT))
            self.table.scrollTo(self.model.index(row, EVENT))

    def rename(self, movement: int) -> None:
        """Pause, and open the editor on the predicate of the movement with this index."""
        self._playhead.playing = False
        self.filter.clear()
        self._refresh()
        movement_of_row = [index for _, index in self.model.rows]
        cell = self.model.index(movement_of_row.index(movement), EVENT)
        self.table.setCurrentIndex(cell)
        self.table.edit(cell)

    def rename_present(self) -> None:
        """Open the editor on the movement at the playhead."""
        if self._feed.movements:
            self.rename(max(0, int(self._feed.movement_at(self._playhead.time))))

    def split_here(self) -> None:
        """Cut the movement at the playhead in two, and open the editor on the later part."""
        later = self._corrections.split(self._playhead.time) if self._corrections else None
        if later is not None:
            self.rename(later)

    def insert_here(self) -> None:
        """Put a new movement at the playhead, and open the editor on it."""
        if self._corrections:
            self.rename(self._corrections.insert(self._playhead.time))

    def _refresh(self) -> None:
        self._revision = self._feed.revision
        self._row = -1
        self.model.refresh(self.filter.text())

    def _go_to(self, cell: QModelIndex) -> None:
        self._row = cell.row()
        self._playhead.seek_start(self.model.rows[cell.row()][0].start)


class _WordEditor(QStyledItemDelegate):
    """An editor that takes any predicate, and offers the known ones."""

    def __init__(self, feed: Feed, parent: QWidget) -> None:
        super().__init__(parent)
        self._feed = feed

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        editor = QLineEdit(parent, maxLength=100)
        completer = QCompleter(list(self._feed.colours), editor)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        editor.setCompleter(completer)
        return editor
