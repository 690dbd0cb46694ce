"""The side-by-side panel: what was exported against what ran, or profile A against B."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from etstudio.analysis.labels import source_location
from etstudio.analysis.selection import Selection
from etstudio.gui.side_by_side.view import AlignedView
from etstudio.gui.state import settings
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.context_menus import add_copies, add_copy_key, context_menu
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import plain_label
from etstudio.model.sides import SIDES, opposite
from etstudio.presentation.side_by_side.base import Alignment
from etstudio.presentation.side_by_side.exported import ExportedAlignment, exported_rows
from etstudio.presentation.side_by_side.rows import AlignedRowKind
from etstudio.util.escaping import spreadsheet_text

SHORTCUTS: tuple[tuple[str, str], ...] = (
    ("Up, Down", "Select the previous or next row; with Shift, a range"),
    ("Left, Right", "Select the row's left or right side"),
    ("Ctrl+Up, Ctrl+Down", "Select the previous or next heading"),
    ("Space", "Open or close folded nodes"),
    ("Ctrl+C", "Copy the selected rows"),
)
_SOURCE_SETTING = "side_by_side/source_lines"


class SideBySidePane(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.alignment: Alignment | None = None
        self._shown: tuple[Selection, Selection] | None = None
        self._settled: tuple[Selection, Selection] | None = None  # Other runs are no reason to scroll to it.
        self._is_opening = True
        self.note = plain_label(wrap=True)
        self.note.setContentsMargins(10, 6, 10, 6)
        self.view = AlignedView()
        self.view.setAccessibleName("Side by side")
        self.view.chosen.connect(self._select)
        self.view.menu_wanted.connect(self._show_menu)
        self._copy = add_copy_key(self, "Copy selected rows", self._lit_text)
        self._source_lines = QAction("Show source lines", self, checkable=True)
        self._source_lines.setChecked(settings.read(_SOURCE_SETTING, bool, True))
        self._source_lines.toggled.connect(self._toggle_source_lines)
        stack(self, self.note, self.view, main=self.view)

    @staticmethod
    def prefetch(state: ViewState) -> Iterator[object]:
        if (pair := state.method_comparison) and pair.matching.is_related:
            from etstudio.presentation.side_by_side.compared import compared_rows

            yield compared_rows(pair)
        elif state.method:
            yield exported_rows(state.method)

    def show_method(self) -> None:
        self._align()
        self._settled, self._is_opening = None, True

    def show_runs(self) -> None:
        self._align()
        self._settled = self._shown

    @property
    def _is_paired(self) -> bool:
        return bool(self.state.method_comparison and self.state.method_comparison.matching.is_related)

    def _align(self) -> None:
        state = self.state
        if state.method_comparison and self._is_paired:
            from etstudio.presentation.side_by_side.compared import (
                ComparedAlignment,  # Most starts compare nothing.
            )

            self.alignment = ComparedAlignment(state.method_comparison, state.time_format)
        elif state.profile and state.timing:
            self.alignment = ExportedAlignment(state.profile, state.timing, state.time_format)
        else:
            self.alignment = None
        self._draw()

    def show_appearance(self) -> None:
        if self.alignment:
            self.alignment.time_format = self.state.time_format
        self._draw()
        self.show_selection(self)

    def show_selection(self, origin: object) -> None:
        if self.alignment:
            state = self.state
            sides = (state.selections.get(side, Selection()) for side in SIDES)
            left, right = sides if self._is_paired else (state.selection, state.selection)
            lit, self._shown = self.alignment.lit(left, right), (left, right)
            self.view.light(lit)
            if origin is not self and self._shown != self._settled:
                self.view.reveal(self.alignment.focus(lit, self._is_opening))
            self._settled, self._is_opening = None, False

    def _show_menu(self, place: tuple[int, int] | None, point: QPoint) -> None:
        if (alignment := self.alignment) is None:
            return
        menu = context_menu(self)
        if place:
            location = source_location(alignment.source(*place))
            add_copies(menu, {"name": alignment.name(*place), "source location": location})
        menu.addAction(self._copy)
        menu.addSeparator()
        folds = set(np.flatnonzero(alignment.rows.kind == AlignedRowKind.FOLD).tolist())
        menu.addAction("Open all folds", lambda: self.view.open_folds(folds)).setEnabled(bool(folds))
        menu.addAction("Close all folds", lambda: self.view.open_folds(set())).setEnabled(bool(folds))
        menu.addAction(self._source_lines)
        menu.popup(point)

    def _draw(self) -> None:
        drawn = self.alignment if self.alignment and len(self.alignment.rows) else None
        self.note.setText(" ".join(self._notes()))
        self.note.setVisible(bool(self.note.text()))
        self.note.setAlignment(Qt.AlignmentFlag.AlignLeft if drawn else Qt.AlignmentFlag.AlignCenter)
        self.view.setVisible(drawn is not None)
        self.view.show_alignment(drawn, self.state.colours, self._source_lines.isChecked())

    def _notes(self) -> Iterator[str]:
        state = self.state
        if self.alignment is None:
            yield "Open a profile to see what was exported and what ran."
            return
        if state.comparison and not self._is_paired:
            reason = "is of another model" if state.method_comparison else "lacks this method"
            yield f"This is {state.side.upper()} alone: {opposite(state.side).upper()} {reason}."
        if not len(self.alignment.rows):
            yield "This method has no nodes or instructions."
        yield from self.alignment.notes()

    def _select(self, rows: list[int], column: int) -> None:
        if self.alignment:
            left, right = self.alignment.selections(rows, column)
            if self._is_paired:
                self.state.select_both(left, right, self)
            else:
                self.state.select(right, self)

    def _toggle_source_lines(self, shown: bool) -> None:
        settings.write(_SOURCE_SETTING, shown)
        self.show_appearance()

    def _lit_text(self) -> str:
        if (scene := self.view.scene) is None:
            return ""
        rows = np.flatnonzero(scene.lit.any(axis=1)).tolist() or list(scene.cursor or ())[:1]
        lines = (map(spreadsheet_text, scene.alignment.row_texts(row)) for row in rows)
        return "\n".join(map("\t".join, lines))
