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
_TITLES = ("Start", "End", "Predicate or fault", "Conf.")


class LogModel(QAbstractTableModel):
    """`rows` pairs each span that passes the filter with its index among the movements, or None for a fault."""

    def __init__(self, feed: Feed, corrections: Corrections | None) -> None:
        super().__init__()
        self._feed, self._corrections = feed, corrections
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
        return len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(_TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        return _TITLES[section] if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        editable = self._corrections and self.rows[index.row()][1] is not None and index.column() != CONFIDENCE
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if editable else Qt.ItemFlag.NoItemFlags)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        span, column = self.rows[index.row()][0], index.column()
        if role in (Role.DisplayRole, Role.EditRole):
            if column in (START, END):
                time = span.end if column == END else span.start
                return "open" if time is None else self._feed.clock(time, 1 if self._feed.live else 2)
            if isinstance(span, Fault):
                return f"⚠ {theme.fault_title(span)}: {span.message}" if column == EVENT else ""
            return span.predicate if column == EVENT else f"{span.confidence:.0%}"
        if isinstance(span, Movement):
            colour = self._feed.colours.get(span.predicate)
            return theme.swatch(colour) if colour and role == Role.DecorationRole and column == EVENT else None
        if role == Role.ToolTipRole:
            return f"<p>{html.escape(span.message)}</p><p>Raised at {self._feed.clock(span.raised)}</p>"
        return QColor(*theme.FAULT) if role == Role.ForegroundRole else None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        movement = self.rows[index.row()][1]
        if self._corrections is None or movement is None or value == self.data(index):
            return False
        if index.column() == EVENT:
            self._corrections.rename(movement, value)
            return True
        try:
            parts = [float(part) for part in value.replace(",", ".").rstrip(" s").split(":")]
        except ValueError:
            return False
        seconds = sum(part * 60**place for place, part in enumerate(reversed(parts)))
        self._corrections.move(movement, "end" if index.column() == END else "start", seconds)
        return True


def _searchable(span: Movement | Fault) -> str:
    words = (
        ("fault", span.kind, span.nature, *span.joints, span.message) if isinstance(span, Fault) else [span.predicate]
    )
    return " ".join(words).casefold()
