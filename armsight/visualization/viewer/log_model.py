"""Movements and faults as the rows of one table."""

import html
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from armsight.values import Fault, Movement
from armsight.visualization.feeds.corrections import Corrections
from armsight.visualization.feeds.feed import Feed
from armsight.visualization.viewer import theme

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
START, END, EVENT, CONFIDENCE = range(4)
_HOLDING_NOTES = {"yes": " · holding", "no": " · empty", "unknown": ""}
_TITLES = ("Start", "End", "Predicate or fault", "Conf.")


class LogModel(QAbstractTableModel):
    """Qt's model of the log's table.

    Attributes:
        rows: Each movement or fault that passes the filter, with its index among the movements, or None for a fault.
    """

    def __init__(self, feed: Feed, corrections: Corrections | None) -> None:
        super().__init__()
        self._feed = feed
        self._corrections = corrections
        self.rows: list[tuple[Movement | Fault, int | None]] = []

    def refresh(self, wanted: str) -> None:
        """Keep the rows that have every word of `wanted`, in any case."""
        rows: list[tuple[Movement | Fault, int | None]] = [(fault, None) for fault in self._feed.faults]
        rows += [(movement, index) for index, movement in enumerate(self._feed.movements)]
        words = wanted.casefold().split()
        rows = [row for row in rows if all(word in _searchable(row[0]) for word in words)]
        rows.sort(key=lambda row: row[0].start)
        if len(rows) < len(self.rows):
            self.beginRemoveRows(QModelIndex(), len(rows), len(self.rows) - 1)
            self.rows = rows
            self.endRemoveRows()
        elif len(rows) > len(self.rows):
            self.beginInsertRows(QModelIndex(), len(self.rows), len(rows) - 1)
            self.rows = rows
            self.endInsertRows()
        self.rows = rows
        if rows:
            self.dataChanged.emit(self.index(0, START), self.index(len(rows) - 1, CONFIDENCE))

    def rowCount(self, parent: Index | None = None) -> int:
        """Count the rows that pass the filter."""
        return len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        """Count the columns."""
        return len(_TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        """Return a column's title."""
        return _TITLES[section] if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        """Let a movement's times and predicate be edited, where there are corrections."""
        _, movement = self.rows[index.row()]
        editable = self._corrections and movement is not None and index.column() != CONFIDENCE
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if editable else Qt.ItemFlag.NoItemFlags)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        """Return a cell's text, a movement's colour swatch, or a fault's tool tip and colour."""
        span, _ = self.rows[index.row()]
        if role == Role.DisplayRole and index.column() == EVENT and isinstance(span, Movement):
            return span.predicate + _HOLDING_NOTES[span.holding]
        if role in (Role.DisplayRole, Role.EditRole):
            return self._text(span, index.column())
        if isinstance(span, Movement):
            colour = self._feed.colours.get(span.predicate)
            has_swatch = role == Role.DecorationRole and index.column() == EVENT
            return theme.swatch(colour) if colour and has_swatch else None
        if role == Role.ToolTipRole:
            return f"<p>{html.escape(span.message)}</p><p>Raised at {self._feed.clock(span.raised)}</p>"
        return QColor(*theme.FAULT) if role == Role.ForegroundRole else None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        """Turn an edited cell into a correction, and say whether it was understood."""
        _, movement = self.rows[index.row()]
        if self._corrections is None or movement is None or value == self.data(index, Role.EditRole):
            return False
        if index.column() == EVENT:
            self._corrections.rename(movement, value)
            return True
        try:
            seconds = _parse_clock(value)
        except ValueError:
            return False
        self._corrections.move(movement, "end" if index.column() == END else "start", seconds)
        return True

    def _text(self, span: Movement | Fault, column: int) -> str:
        if column in (START, END):
            time = span.end if column == END else span.start
            decimals = 1 if self._feed.live else 2
            return "open" if time is None else self._feed.clock(time, decimals)
        if isinstance(span, Fault):
            return f"⚠ {theme.fault_title(span)}: {span.message}" if column == EVENT else ""
        return span.predicate if column == EVENT else f"{span.confidence:.0%}"


def _searchable(span: Movement | Fault) -> str:
    if isinstance(span, Movement):
        return (span.predicate + _HOLDING_NOTES[span.holding]).casefold()
    return " ".join(["fault", span.kind, span.nature, *span.joints, span.message]).casefold()


def _parse_clock(text: str) -> float:
    """Read a time such as 62.5, 62,5 s or 1:02.50 as seconds, or raise `ValueError`."""
    seconds = 0.0
    for part in text.replace(",", ".").rstrip(" s").split(":"):
        seconds = 60 * seconds + float(part)
    return seconds
