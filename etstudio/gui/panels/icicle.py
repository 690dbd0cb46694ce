"""The module tree as an icicle chart: width is cost, and each row of boxes divides the one above."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from etstudio.analysis.hot_spots.modules import ModuleTree
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.text import plain_tooltip
from etstudio.model.columns import NONE, Ints, ints
from etstudio.presentation.colours import backend_colour, mix
from etstudio.util.units import percent_text

_LEVELS = 6
_MARGIN_PX = 6
_NARROWEST_LABEL_PX = 26


class IcicleView(QWidget):
    """The top box is the whole run, or the row that was zoomed to; a click on it then zooms out."""

    row_chosen = Signal(int)

    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self.state = state
        self.tree: ModuleTree | None = None
        self.top = NONE
        self._lit: set[int] = set()
        self.setAccessibleName("Icicle chart of the modules")

    def show_tree(self, tree: ModuleTree | None) -> None:
        self.tree = tree if tree and tree.costs.total else None
        self.top = NONE
        self.setVisible(self.tree is not None)
        if self.tree:
            levels = min(int(self.tree.places[1].max(initial=0)) + 2, _LEVELS)
            self.setFixedHeight(levels * self._level_px + _MARGIN_PX)
        self.update()

    def light_rows(self, rows: Ints) -> None:
        self._lit = set(rows.tolist())
        self.update()

    def zoom_to(self, row: int) -> None:
        if self.tree and (row == NONE or self.tree.amounts[row] > 0):
            self.top = row
            self.update()

    def zoom_out(self) -> None:
        if self.tree and self.top != NONE:
            self.zoom_to(int(self.tree.parents[self.top]))

    def boxes(self) -> dict[int, QRectF]:
        """Of the rows that are at least a pixel wide."""
        if not self.tree:
            return {}
        (starts, depths), amounts, width_px = (
            self.tree.places,
            self.tree.amounts,
            self.width() - 2 * _MARGIN_PX,
        )
        start, depth = (starts[self.top], depths[self.top]) if self.top != NONE else (0.0, -1)
        scale = width_px / self._amount_of(self.top)
        lefts, widths, levels = (starts - start) * scale, amounts * scale, ints(depths - depth)
        middles = lefts + widths / 2
        is_shown = (widths >= 1) & (middles > 0) & (middles < width_px) & (levels > 0) & (levels < _LEVELS)
        places = {self.top: (0.0, width_px, 0)}
        places |= {row: (lefts[row], widths[row], levels[row]) for row in np.flatnonzero(is_shown).tolist()}
        return {
            row: QRectF(_MARGIN_PX + left, _MARGIN_PX + level * self._level_px, width, self._level_px)
            for row, (left, width, level) in places.items()
        }

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            font = self.font()
            font.setPointSizeF(font.pointSizeF() * 0.9)
            painter.setFont(font)
            for row, box in self.boxes().items():
                self._paint_box(painter, row, box.adjusted(0, 0, -min(1, box.width() / 3), -1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = self._row_at(event.position())
        if row == self.top:
            self.zoom_out()
        elif row is not None:
            self.row_chosen.emit(row)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        row = self._row_at(event.position())
        if row == self.top:
            self.zoom_out()
        elif row is not None:
            self.zoom_to(row)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent) or not self.tree:
            return super().event(event)
        row, text = self._row_at(QPointF(event.pos())), ""
        if row is not None and row != NONE:
            amount = self._amount_of(row)
            cost = f"{self._text(amount)}, {percent_text(amount, self._amount_of(NONE))} of a run"
            hint = "Click to zoom out." if row == self.top else "Double-click to zoom in."
            text = f"{self.tree.full_name(row)}\n{cost}, most of it {self.tree.backends[row]}\n{hint}"
        QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
        return True

    @property
    def _level_px(self) -> int:
        return self.fontMetrics().height() + 4

    def _amount_of(self, row: int) -> float:
        assert self.tree
        return self.tree.costs.total if row == NONE else float(self.tree.amounts[row])

    def _text(self, amount: float) -> str:
        assert self.tree
        return self.tree.costs.writer(self.state.time_format)(amount)

    def _row_at(self, point: QPointF) -> int | None:
        return next((row for row, box in self.boxes().items() if box.contains(point)), None)

    def _paint_box(self, painter: QPainter, row: int, box: QRectF) -> None:
        assert self.tree
        colours = self.state.colours
        tint = colours.border if row == NONE else backend_colour(self.tree.backends[row])
        painter.fillRect(box, QColor(mix(colours.canvas, tint, 0.45)))
        if row in self._lit:
            painter.setPen(QPen(QColor(colours.accent), 2, j=Qt.PenJoinStyle.MiterJoin))
            painter.drawRect(box.adjusted(1, 1, -1, -1) if box.width() > 2 else box)
        if box.width() >= _NARROWEST_LABEL_PX:
            inner = box.adjusted(3, 0, -1, 0)
            metrics, text = painter.fontMetrics(), self._label(row)
            if metrics.horizontalAdvance(text) > inner.width():
                index = text.rpartition(".")[2]  # says more than the start of "layers.12"
                text = metrics.elidedText(
                    index if index.isdigit() else text, Qt.TextElideMode.ElideRight, int(inner.width())
                )
            painter.setPen(QColor(colours.text))
            painter.drawText(inner, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)

    def _label(self, row: int) -> str:
        assert self.tree
        if row != self.top:
            return self.tree.rows[row].title
        name = self.tree.method.name if row == NONE else f"‹ {self.tree.full_name(row)}"
        return f"{name}  {self._text(self._amount_of(row))}"
