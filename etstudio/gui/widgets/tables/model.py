"""Item models over columns. Sorting and filtering are done on arrays, never through Qt's proxies."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractItemModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from etstudio.gui.widgets.text import plain_tooltip
from etstudio.model.columns import NONE, Flags, Ints, ints
from etstudio.presentation.columns import Column

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()

_Role = Qt.ItemDataRole
_SHOWN_ROLES = (_Role.DisplayRole, _Role.AccessibleTextRole)


class ColumnModel(QAbstractItemModel):
    """A list, or a tree if the rows have parents. An index's internal id is its row in the columns."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.columns: Sequence[Column] = ()
        self.parents: Ints = ints()
        self.lit: Flags = np.zeros(0, bool)  # the rows that show as selected
        self.shown: Ints = ints()  # the rows that pass the filter, sorted, and grouped by parent
        self.sorting = (NONE, True)  # a column, or -1 for the rows' own order; and whether it descends
        self.row_tooltip: Callable[[int], str] | None = None
        self._places: Ints = ints()  # of each row among its siblings; -1 if filtered out
        self._first_child: list[int] = [0, 0]  # in `shown`, by row + 1
        self._searched: list[str] | None = None

    def fill(self, columns: Sequence[Column], parents: Ints | None, words: str) -> None:
        self.beginResetModel()
        size = len(columns[0].values) if columns else 0
        self.columns, self.lit, self._searched = columns, np.zeros(size, bool), None
        self.parents = np.full(size, NONE) if parents is None else parents
        self._arrange(words)
        self.endResetModel()

    def rearrange(self, words: str) -> None:
        self.beginResetModel()
        self._arrange(words)
        self.endResetModel()

    def index_of(self, row: int) -> QModelIndex:
        place = int(self._places[row]) if row >= 0 else NONE
        return self.createIndex(place, 0, row) if place >= 0 else QModelIndex()

    def children_of(self, parent: Index) -> Ints:
        return self.shown[slice(*self._children(parent))]

    def index(self, row: int, column: int, parent: Index = ROOT) -> QModelIndex:
        first, end = self._children(parent)
        if 0 <= row < end - first and 0 <= column < len(self.columns):
            return self.createIndex(row, column, int(self.shown[first + row]))
        return QModelIndex()

    def parent(self, child: Index = ROOT) -> QModelIndex:  # type: ignore[override]  # QObject has one too
        return self.index_of(int(self.parents[child.internalId()])) if child.isValid() else QModelIndex()

    def rowCount(self, parent: Index = ROOT) -> int:
        first, end = self._children(parent)
        return end - first

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if not index.isValid():
            return None
        column, row = self.columns[index.column()], index.internalId()
        if role in _SHOWN_ROLES:
            return column.text(row)
        if role == _Role.AccessibleDescriptionRole:
            return column.detail(row)
        if role == _Role.ToolTipRole:
            own = f"{column.text(row)}\n{column.detail(row)}".strip()
            return plain_tooltip(self.row_tooltip(row) if self.row_tooltip else own)
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < len(self.columns):
            return None
        column = self.columns[section]
        if role == _Role.DisplayRole and section == self.sorting[0]:  # Qt's arrow would cover a title's end.
            arrow = "↓" if self.sorting[1] else "↑"
            return f"{arrow} {column.title}" if column.number_text else f"{column.title} {arrow}"
        if role in _SHOWN_ROLES:
            return column.title
        if role == _Role.TextAlignmentRole:
            return alignment_of(column)
        if role == _Role.ToolTipRole and column.explanation:
            return plain_tooltip(column.explanation)
        return None

    def _children(self, parent: Index) -> tuple[int, int]:
        if parent.column() > 0:
            return 0, 0
        at = parent.internalId() + 1 if parent.isValid() else 0
        return self._first_child[at], self._first_child[at + 1]

    def _arrange(self, words: str) -> None:
        size, (column, descending) = len(self.parents), self.sorting
        order = self.columns[column].order(descending) if 0 <= column < len(self.columns) else np.arange(size)
        order = order[self._passes(words.casefold().split())[order]]
        self.shown = order[np.argsort(self.parents[order], kind="stable")]
        first_child = np.searchsorted(self.parents[self.shown], np.arange(-1, size + 1))
        self._first_child = first_child.tolist()
        self._places = np.full(size, NONE)
        self._places[self.shown] = np.arange(len(self.shown)) - first_child[self.parents[self.shown] + 1]

    def _passes(self, words: list[str]) -> Flags:
        """Rows whose texts hold every word, and the rows above them in a tree."""
        passes = np.ones(len(self.parents), bool)
        for word in words:
            passes &= np.array([word in text for text in self._searched_texts()], bool)
        above = self.parents[passes]
        while len(above := above[above >= 0]):
            passes[above] = True
            above = self.parents[above]
        return passes

    def _searched_texts(self) -> list[str]:
        if self._searched is None:
            named = [column for column in self.columns if not column.number_text]
            texts = [some for c in named for some in (c.values, c.details, c.keywords) if some is not None]
            rows = zip(*texts, strict=True) if texts else [()] * len(self.parents)
            self._searched = [" ".join(map(str, row)).casefold() for row in rows]
        return self._searched


def alignment_of(column: Column) -> Qt.AlignmentFlag:
    edge = Qt.AlignmentFlag.AlignRight if column.number_text else Qt.AlignmentFlag.AlignLeft
    return edge | Qt.AlignmentFlag.AlignVCenter
