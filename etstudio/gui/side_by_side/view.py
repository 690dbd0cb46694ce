"""The scrolling list of aligned rows, with its mouse and keys."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip, QWidget

from etstudio.gui.side_by_side.frame import draw_frame
from etstudio.gui.side_by_side.geometry import OVERVIEW_PX, Columns, Faces, RowGeometry
from etstudio.gui.side_by_side.scene import Canvas, FrameContents
from etstudio.gui.widgets.text import plain_tooltip
from etstudio.model.columns import NONE, Flags
from etstudio.presentation.colours import Colours
from etstudio.presentation.side_by_side.base import Alignment
from etstudio.presentation.side_by_side.cells import CellStyle
from etstudio.presentation.side_by_side.rows import LEFT, RIGHT, AlignedRowKind

_END_PX = 8  # below the last row


class AlignedView(QAbstractScrollArea):
    chosen = Signal(list, int)  # rows, and the column that was clicked
    menu_wanted = Signal(object, QPoint)  # a row and a column, or None; and where on the screen

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.scene: FrameContents | None = None
        self._anchor_row = 0  # where a range starts
        self._column = RIGHT  # the one that the keys stay in, wherever it has a cell
        self._target: range | None = None  # kept in sight through resizes, until the user scrolls
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.verticalScrollBar().actionTriggered.connect(self._forget_target)

    def show_alignment(self, alignment: Alignment | None, colours: Colours, shows_source: bool) -> None:
        """Keeps its place and its open folds if the rows are the same."""
        old, self.scene = self.scene, None
        if alignment is None:
            return
        faces = Faces(self.font())
        geometry = RowGeometry(alignment, faces, shows_source)
        lit = np.zeros((len(alignment.rows), 2), bool)
        self.scene = FrameContents(alignment, geometry, faces, colours, lru_cache(512)(alignment.cell), lit)
        top, self._target = 0, None
        if old and old.alignment.rows.rows == alignment.rows.rows:
            self.scene.cursor, geometry.open_folds = old.cursor, old.geometry.open_folds
            geometry.refresh()
            row = old.geometry.row_at(self._scroll_px) or 0
            top = self._scroll_px + int(geometry.tops[row] - old.geometry.tops[row])
        self._fit_scroll_bar()
        self.verticalScrollBar().setValue(top)

    def light(self, lit: Flags) -> None:
        if self.scene:
            self.scene.lit = lit
            self.viewport().update()

    def reveal(self, focus: int | None) -> None:
        """Brings the lit rows into sight, and the cursor to one of them."""
        scene, self._target = self.scene, None
        if scene is None:
            return
        if focus is None:
            scene.cursor = None
            return
        rows = scene.alignment.rows
        for column in (LEFT, RIGHT):
            folds = rows.fold[scene.lit[:, column] & rows.is_cells]
            if len(folds) and NONE not in folds:
                self.open_folds(scene.geometry.open_folds | {int(folds[0])})
        if not scene.geometry.heights[focus]:
            focus = int(rows.fold[focus])
        self._anchor_row, self._column = focus, LEFT if scene.lit[focus, LEFT] else RIGHT
        self._move_cursor(scene, focus)
        lit = np.flatnonzero(scene.lit.any(axis=1))
        self._target = range(int(lit[0]), int(lit[-1]) + 1)
        self._centre(scene, self._target)

    def open_folds(self, folds: set[int]) -> None:
        if self.scene:
            self.scene.geometry.open_folds = folds
            self.scene.geometry.refresh()
            self._fit_scroll_bar()

    def place_at(self, point: QPoint) -> tuple[int, int] | None:
        """The row and the column under a point of the viewport."""
        scene = self.scene
        if scene is None or point.y() < scene.header_px:
            return None
        geometry, rows, y = scene.geometry, scene.alignment.rows, point.y() - scene.header_px
        row = geometry.row_at(self._scroll_px + y)
        if row is None:
            return None
        sticky = rows.heading_of(geometry.row_at(self._scroll_px) or 0)
        if y < geometry.heading_px and rows.heading_of(row) == sticky:
            row = sticky
        return row, Columns.of(scene.alignment, scene.faces, self.viewport().width()).at(point.x())

    def point_of(self, row: int, column: int) -> QPoint:
        """The middle of a cell, which may lie outside the viewport."""
        assert self.scene
        edges = Columns.of(self.scene.alignment, self.scene.faces, self.viewport().width()).edges[column]
        middle = sum(self.scene.geometry.span(range(row, row + 1))) // 2
        return QPoint(sum(edges) // 2, middle + self.scene.header_px - self._scroll_px)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.scene:
            with QPainter(self.viewport()) as painter:
                draw_frame(
                    Canvas(painter, self.scene, self.viewport().size(), self._scroll_px), self.hasFocus()
                )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scroll_bar()
        if self.scene and self._target:
            self._centre(self.scene, self._target, always=True)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.viewport().update()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            place = self.place_at(event.pos())
            text = self.scene.alignment.description(place[0]) if self.scene and place else ""
            QToolTip.showText(event.globalPos(), plain_tooltip(text), self.viewport())
            return True
        return super().viewportEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() != QContextMenuEvent.Reason.Keyboard:
            self.menu_wanted.emit(self.place_at(event.pos()), event.globalPos())
        elif self.scene and self.scene.cursor:
            self._keep_in_sight(self.scene, self.scene.cursor[0])
            self.menu_wanted.emit(
                self.scene.cursor, self.viewport().mapToGlobal(self.point_of(*self.scene.cursor))
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        scene, point = self.scene, event.position().toPoint()
        if scene is None or event.button() != Qt.MouseButton.LeftButton:
            return
        self._forget_target()
        if point.x() >= self.viewport().width() - OVERVIEW_PX:
            middle = scene.geometry.total_px * point.y() // self.viewport().height()
            self.verticalScrollBar().setValue(middle - self._page_px // 2)
        elif place := self.place_at(point):
            row, column = place
            kind = scene.alignment.rows[row].kind
            if kind == AlignedRowKind.FOLD:
                scene.cursor = place
                self.open_folds(scene.geometry.open_folds ^ {row})
            elif kind == AlignedRowKind.CAPTION:
                self.chosen.emit(scene.alignment.rows.under_caption(row), LEFT)
            else:
                self._choose(scene, row - (kind == AlignedRowKind.CHANGE), column, event.modifiers())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        scene, key = self.scene, event.key()
        if scene is None or event.modifiers() & Qt.KeyboardModifier.AltModifier:
            event.ignore()
            return
        row = scene.cursor[0] if scene.cursor else scene.geometry.stop_near(self._scroll_px)
        column = self._column
        self._forget_target()
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            if scene.alignment.rows[row].kind == AlignedRowKind.FOLD:
                self.open_folds(scene.geometry.open_folds ^ {row})
            else:
                self._choose(scene, row, column, event.modifiers())
        elif key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self._choose(
                scene, row, LEFT if key == Qt.Key.Key_Left else RIGHT, Qt.KeyboardModifier.NoModifier
            )
        elif (goal := self._goal(scene, row, event)) is not None:
            self._choose(scene, goal, column, event.modifiers())
            self._keep_in_sight(scene, goal)
        else:
            event.ignore()

    def _goal(self, scene: FrameContents, row: int, event: QKeyEvent) -> int | None:
        geometry = scene.geometry
        by_heading = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        stops = scene.alignment.rows.headings if by_heading else geometry.stops
        goals: dict[int, int] = {
            Qt.Key.Key_Up: stops[max(int(np.searchsorted(stops, row)) - 1, 0)],
            Qt.Key.Key_Down: stops[min(int(np.searchsorted(stops, row, side="right")), len(stops) - 1)],
            Qt.Key.Key_Home: stops[0],
            Qt.Key.Key_End: stops[-1],
        }
        if not by_heading:  # The window turns its tabs with Ctrl and these.
            goals[Qt.Key.Key_PageUp] = geometry.stop_near(geometry.tops[row] - self._page_px)
            goals[Qt.Key.Key_PageDown] = geometry.stop_near(geometry.tops[row] + self._page_px)
        return int(goals[event.key()]) if event.key() in goals else None

    def _choose(self, scene: FrameContents, row: int, column: int, modifiers: Qt.KeyboardModifier) -> None:
        if not (modifiers & Qt.KeyboardModifier.ShiftModifier and scene.cursor):
            self._anchor_row = row
        self._column = column
        self._move_cursor(scene, row)
        first, last = sorted((self._anchor_row, row))
        chosen = [at for at in range(first, last) if scene.alignment.rows.is_cells[at]]
        self.chosen.emit([*chosen, last], column)

    def _move_cursor(self, scene: FrameContents, row: int) -> None:
        column = self._column
        cell = scene.cell(row, column)
        is_gap = cell is None or cell.look == CellStyle.GHOST or not scene.alignment.titles[column]
        scene.cursor = row, 1 - column if is_gap else column
        self.setAccessibleDescription(scene.alignment.description(row))

    def _centre(self, scene: FrameContents, rows: range, always: bool = False) -> None:
        """All these rows if they fit, and else the cursor. What is in sight already stays where it is."""
        geometry, room = scene.geometry, self._page_px - scene.geometry.heading_px
        top, bottom = geometry.span(scene.alignment.rows.with_context(rows))
        if bottom - top > room and scene.cursor:
            row = scene.cursor[0]
            top, bottom = geometry.span(scene.alignment.rows.with_context(range(row, row + 1)))
            if scene.alignment.rows[row].kind == AlignedRowKind.HEADING:
                self.verticalScrollBar().setValue(top)
                return
        covered = (
            0 if scene.alignment.rows[rows.start].kind == AlignedRowKind.HEADING else geometry.heading_px
        )
        if always or top < self._scroll_px + covered or bottom > self._scroll_px + self._page_px:
            above = geometry.heading_px + max(room - (bottom - top), 0) * 2 // 5
            self.verticalScrollBar().setValue(top - above if bottom > room else 0)

    def _keep_in_sight(self, scene: FrameContents, row: int) -> None:
        """With a few rows above and below it."""
        top, bottom = scene.geometry.span(range(row, row + 1))
        margin = self._page_px // 5
        lowest, highest = bottom + margin - self._page_px, top - max(margin, scene.geometry.heading_px)
        self.verticalScrollBar().setValue(min(max(self._scroll_px, lowest), highest))

    def _forget_target(self) -> None:
        self._target = None

    def _fit_scroll_bar(self) -> None:
        if self.scene:
            bar = self.verticalScrollBar()
            bar.setRange(0, max(self.scene.geometry.total_px + _END_PX - self._page_px, 0))
            bar.setPageStep(self._page_px)
            bar.setSingleStep(self.scene.header_px)
            self.viewport().update()

    @property
    def _scroll_px(self) -> int:
        return self.verticalScrollBar().value()

    @property
    def _page_px(self) -> int:
        return max(self.viewport().height() - (self.scene.header_px if self.scene else 0), _END_PX + 1)
