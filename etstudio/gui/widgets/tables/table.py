"""The table widget, with its filter, its context menu and what it says when it is empty."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np
from PySide6.QtCore import QEvent, QItemSelectionModel, QModelIndex, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QAction, QGuiApplication
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QMenu,
    QTableView,
    QTreeView,
    QVBoxLayout,
    QWidget,
)

from etstudio.gui.widgets.context_menus import add_copies, add_copy_key, context_menu, copy_text
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.tables.cells import CellPainter
from etstudio.gui.widgets.tables.model import ColumnModel
from etstudio.gui.widgets.tables.widths import fit_columns, natural_width_px
from etstudio.gui.widgets.text import empty_note, plain_caption
from etstudio.model.columns import NONE, Ints, ints
from etstudio.presentation.colours import Colours
from etstudio.presentation.columns import Column
from etstudio.util.escaping import spreadsheet_text

_OPENED_MATCHES = 300  # Opening more rows of a tree than this makes typing lag.
_Flag = QItemSelectionModel.SelectionFlag


class Table(QWidget):
    """Rows are always indices into the columns. `tools` is the row above, for a panel's own controls.

    `overflow` is where the columns go that do not fit: on a line under each row, only in its tooltip, or off
    to the right.
    """

    rows_chosen = Signal(list)  # by the user, never by `light_rows`
    row_activated = Signal(int)  # by a double click or Enter

    def __init__(
        self,
        name: str,
        parent: QWidget | None = None,
        *,
        tree: bool = False,
        has_filter: bool = True,
        overflow: Literal["line", "tooltip", "scroll"] = "line",
    ) -> None:
        super().__init__(parent)
        self.model = ColumnModel(self)
        self.view: QTableView | QTreeView = QTreeView() if tree else QTableView()
        self.filter = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.tools = QHBoxLayout()
        self.copies: Callable[[int], Mapping[str, str]] | None = None  # a row's {"name": text to copy}
        self._painter = CellPainter(self.model, self.view)
        self._message = empty_note()
        self._empty_text, self._stretch = "", 0
        self._overflow = overflow
        self._widths_px: list[int] = []  # A hidden section's own size reads 0.
        self._is_quiet = False  # while the selection is set from code
        self._is_chosen = False  # the lit rows are the user's own choice
        self._header = self._set_up_view(name)
        self._lay_out(name, has_filter)

    def show_columns(
        self,
        columns: Sequence[Column],
        colours: Colours,
        *,
        sort_by: int = NONE,
        stretch: int = 0,
        empty_text: str = "",
        tooltip: Callable[[int], str] | None = None,
        parents: Ints | None = None,
    ) -> None:
        """`sort_by` puts a column's largest numbers first, unless the user has sorted such a table."""
        if [column.title for column in columns[1:]] != [column.title for column in self.model.columns[1:]]:
            self.model.sorting = (sort_by, True)
        self._painter.colours, self._stretch, self._empty_text = colours, stretch, empty_text
        self.model.row_tooltip, self._painter.on_last_line = tooltip, []
        self.model.fill(columns, parents, self.filter.text())
        self._size_sections()
        self._after_arranging()

    def light_rows(self, rows: Iterable[int] | Ints, scroll: bool = True) -> None:
        """Show these rows as selected, and bring the first into view.

        Qt's own selection holds only that first row, since it is slow with thousands of scattered ones.
        """
        self._is_chosen = False
        self.model.lit[:] = False
        self.model.lit[rows if isinstance(rows, np.ndarray) else ints(list(rows))] = True
        lit = self.lit_rows()
        if set(lit) != self._selected_rows():
            self._make_current(self.model.index_of(lit[0] if lit else NONE), scroll)
        self.view.viewport().update()

    def lit_rows(self) -> list[int]:
        """In the order shown."""
        rows: list[int] = self.model.shown[self.model.lit[self.model.shown]].tolist()
        return rows

    def text_of(self, rows: Iterable[int]) -> str:
        """Tab-separated, with headings, to paste into a spreadsheet."""
        columns, text = self.model.columns, io.StringIO()
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        writer.writerow(column.title for column in columns)
        for row in rows:
            writer.writerow(_copied_cell(column, row) for column in columns)
        return text.getvalue()

    def menu_for(self, row: int) -> QMenu:
        menu = context_menu(self)
        if self.copies and row >= 0:
            add_copies(menu, self.copies(row))
        menu.addSeparator()
        menu.addActions(self.view.actions())
        sorting = menu.addMenu("Sort by")
        for at, column in enumerate(self.model.columns):
            sorting.addAction(plain_caption(column.title), partial(self._on_heading, at))
        return menu

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fit_sections()
        return False

    def _set_up_view(self, name: str) -> QHeaderView:
        view = self.view
        view.setModel(self.model)
        view.setItemDelegate(self._painter)
        view.setAccessibleName(name)
        view.setFrameShape(QFrame.Shape.NoFrame)
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        view.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        view.setTabKeyNavigation(False)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(self._open_menu)
        view.selectionModel().selectionChanged.connect(self._on_user_selection)
        view.pressed.connect(self._on_press)
        view.activated.connect(self._on_activation)
        view.viewport().installEventFilter(self)
        add_copy_key(view, "Copy rows", self._lit_text)
        copy_all = QAction("Copy table", view)
        copy_all.triggered.connect(self._copy_all)
        view.addAction(copy_all)
        header = _tree_header(view) if isinstance(view, QTreeView) else _table_header(view)
        header.setSectionsClickable(True)
        header.setHighlightSections(False)
        header.setStretchLastSection(False)
        header.sectionClicked.connect(self._on_heading)
        return header

    def _lay_out(self, name: str, has_filter: bool) -> None:
        self.filter.setAccessibleName(f"Filter {name.lower()}")
        self.filter.textChanged.connect(self._rearrange)
        self.tools.addWidget(self.filter, 1)
        if not has_filter:
            self.filter.hide()
        self.tools.setContentsMargins(*[6 if has_filter else 0] * 4)
        self.tools.setSpacing(6)
        QVBoxLayout(self.view.viewport()).addWidget(self._message)
        stack(self, self.tools, self.view, main=self.view)

    def _on_heading(self, column: int) -> None:
        """A first click puts the largest numbers on top, and a second one turns the order round."""
        before, descending = self.model.sorting
        is_number = self.model.columns[column].number_text is not None
        self.model.sorting = (column, not descending if column == before else is_number)
        self._rearrange()

    def _rearrange(self) -> None:
        self.model.rearrange(self.filter.text())
        self._after_arranging()
        self.light_rows(np.flatnonzero(self.model.lit), scroll=isinstance(self.view, QTreeView))

    def _after_arranging(self) -> None:
        has_rows = len(self.model.parents) > 0
        self._message.setText("No row matches the filter." if has_rows else self._empty_text)
        self._message.setVisible(not len(self.model.shown))
        self._header.setVisible(has_rows)
        if (
            isinstance(self.view, QTreeView)
            and self.filter.text()
            and len(self.model.shown) < _OPENED_MATCHES
        ):
            self.view.expandAll()

    def _size_sections(self) -> None:
        metrics = self.view.fontMetrics(), self._header.fontMetrics()
        self._widths_px = [
            0 if at == self._stretch else natural_width_px(column, *metrics)
            for at, column in enumerate(self.model.columns)
        ]
        for at, width_px in enumerate(self._widths_px):
            self._header.showSection(at)
            self._header.resizeSection(at, width_px)
        self._fit_sections()

    def _fit_sections(self) -> None:
        header = self._header
        self._widths_px = [header.sectionSize(at) or before for at, before in enumerate(self._widths_px)]
        stretch_px, left_over = fit_columns(self._widths_px, self._stretch, self.view.viewport().width())
        for at in range(len(self._widths_px)):
            header.setSectionHidden(at, at in left_over and self._overflow != "scroll")
        header.resizeSection(self._stretch, stretch_px)
        before_px = self._painter.row_height_px(self.view.fontMetrics())
        self._painter.on_last_line = left_over if self._overflow == "line" else []
        height_px = self._painter.row_height_px(self.view.fontMetrics())
        if isinstance(self.view, QTableView):
            self.view.verticalHeader().setDefaultSectionSize(height_px)
        elif height_px != before_px:
            self.view.doItemsLayout()
        self.view.viewport().update()

    def _make_current(self, index: QModelIndex, scroll: bool) -> None:
        self._is_quiet = True
        self.view.setAutoScroll(False)
        self.view.selectionModel().setCurrentIndex(index, _Flag.ClearAndSelect | _Flag.Rows)
        self.view.setAutoScroll(True)
        self._is_quiet = False
        if scroll and index.isValid():
            self.view.scrollTo(index)

    def _selected_rows(self) -> set[int]:
        selection = self.view.selectionModel().selection()
        return {
            row
            for span in map(selection.at, range(selection.size()))
            for row in self.model.children_of(span.parent())[span.top() : span.bottom() + 1].tolist()
        }

    def _on_user_selection(self) -> None:
        if self.isVisible() and not self._is_quiet:  # Hidden rows may be of the last profile.
            rows = sorted(self._selected_rows())
            self.light_rows(rows, scroll=False)
            self.rows_chosen.emit(rows)
            self._is_chosen = True

    def _on_press(self) -> None:
        """A click on a row that `light_rows` lit changes nothing in Qt's selection, yet it is a choice."""
        if not self._is_chosen and QGuiApplication.mouseButtons() != Qt.MouseButton.RightButton:
            self._on_user_selection()

    def _on_activation(self, index: QModelIndex) -> None:
        self.row_activated.emit(index.internalId())

    def _open_menu(self, position: QPoint) -> None:
        index = self.view.indexAt(position)
        index = index if index.isValid() else self.view.currentIndex()
        menu = self.menu_for(index.internalId() if index.isValid() else NONE)
        menu.popup(self.view.viewport().mapToGlobal(position))

    def _lit_text(self) -> str:
        return self.text_of(self.lit_rows())

    def _copy_all(self) -> None:
        copy_text(self.text_of(self.model.shown.tolist()))


def _table_header(view: QTableView) -> QHeaderView:
    view.setShowGrid(False)
    view.setWordWrap(False)
    view.verticalHeader().hide()
    view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    return view.horizontalHeader()


def _tree_header(view: QTreeView) -> QHeaderView:
    view.setUniformRowHeights(True)
    view.setIndentation(12)
    view.header().setSectionsMovable(False)
    return view.header()


def _copied_cell(column: Column, row: int) -> str:
    text = column.full_text(row)
    return text if column.number_text else spreadsheet_text(text)
