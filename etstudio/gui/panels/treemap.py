"""A program's bytes as a treemap: area is size, colour is type, and hatching cannot be looked into."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.qt_colours import qt_colour
from etstudio.gui.widgets.text import plain_tooltip
from etstudio.layout.treemap import Box, tiles
from etstudio.model.columns import NONE, Ints
from etstudio.presentation.colours import mix
from etstudio.presentation.size import SizeTree, colour_of, contents_text
from etstudio.util.units import bytes_text

_MARGIN_PX = 4
_NARROWEST_LABEL_PX = 44
_FEWEST_LETTERS = 10
_SMALLEST_BOX_PX2 = 6


class TreemapView(QWidget):
    """It shows the children of `top`. A double click zooms in, and a click on the title above zooms out."""

    row_chosen = Signal(int)

    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self.state = state
        self.tree: SizeTree | None = None
        self.top = NONE
        self.boxes: dict[int, QRectF] = {}  # A group comes before what it holds.
        self._titled: set[int] = set()  # the groups that have room for a title
        self._lit: set[int] = set()
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        self.setFont(font)
        self.setMinimumSize(120, 60)
        self.setAccessibleName("Treemap of the program's bytes")

    def show_tree(self, tree: SizeTree | None) -> None:
        self.tree, self.top, self._lit = tree, NONE, set()
        self._lay_out()

    def light_rows(self, rows: Ints) -> None:
        self._lit = set(rows.tolist())
        self.update()

    def zoom_to(self, row: int) -> None:
        """A piece stands for the group that holds it."""
        if self.tree:
            self.top = int(self.tree.parents[row]) if self.tree.piece(row) else row
            self._lay_out()

    def zoom_out(self) -> None:
        if self.tree and self.top != NONE:
            self.zoom_to(int(self.tree.parents[self.top]))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for row, box in self.boxes.items():
                self._paint_box(
                    painter, row, box.adjusted(0, 0, -min(1, box.width() / 3), -min(1, box.height() / 3))
                )
            painter.setPen(QPen(qt_colour(self.state.colours.accent), 2, j=Qt.PenJoinStyle.MiterJoin))
            for row in self._lit & self.boxes.keys():
                painter.drawRect(self.boxes[row].adjusted(0, 0, -1, -1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = self._row_at(event.position())
        if row == self.top:
            self.zoom_out()
        elif row is not None:
            self.row_chosen.emit(row)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (row := self._row_at(event.position())) is not None and row != self.top:
            self.zoom_to(row)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent) or not self.tree:
            return super().event(event)
        row = self._row_at(QPointF(event.pos()))
        QToolTip.showText(
            event.globalPos(), plain_tooltip("" if row is None else self.tree.tooltip(row)), self
        )
        return True

    @property
    def _line_px(self) -> int:
        return self.fontMetrics().height()

    def _row_at(self, point: QPointF) -> int | None:
        return next((row for row, box in reversed(self.boxes.items()) if box.contains(point)), None)

    def _lay_out(self) -> None:
        self.boxes, self._titled = {}, set()
        whole = Box(_MARGIN_PX, _MARGIN_PX, self.width() - 2 * _MARGIN_PX, self.height() - 2 * _MARGIN_PX)
        waiting = [(self.top, whole)]
        while self.tree and waiting:
            row, box = waiting.pop()
            children = self.tree.children(row)
            if row != NONE:
                self.boxes[row] = QRectF(*box)
            has_room = box.width > 2 * _NARROWEST_LABEL_PX and box.height > 3.5 * self._line_px
            # A module that is little more than one other leaves the title to it.
            inner = children[0] if children and children[0] in self.tree.modules else NONE
            is_wrapper = inner != NONE and self.tree.nbytes[inner] > 0.98 * self.tree.nbytes[row]
            if row != NONE and children and (row == self.top or (has_room and not is_wrapper)):
                self._titled.add(row)
                box = Box(
                    box.left + 2, box.top + self._line_px + 1, box.width - 4, box.height - self._line_px - 3
                )
            placed = zip(children, tiles(self.tree.nbytes[children].tolist(), box), strict=False)
            waiting += [(child, own) for child, own in placed if own.width * own.height >= _SMALLEST_BOX_PX2]
        self.update()

    def _paint_box(self, painter: QPainter, row: int, box: QRectF) -> None:
        assert self.tree
        tree, colours, piece = self.tree, self.state.colours, self.tree.piece(row)
        size = bytes_text(int(tree.nbytes[row]))
        if piece is None:
            if row in self._titled:
                painter.fillRect(box, qt_colour(mix(colours.canvas, colours.border, 0.45)))
                painter.setPen(qt_colour(colours.border))
                painter.drawRect(box.adjusted(0, 0, -1, -1))
                name = "‹ " * (row == self.top) + self._name(row)
                has_room = painter.fontMetrics().horizontalAdvance(f"{name}  {size}") < box.width() - 6
                self._paint_lines(painter, box, [f"{name}  {size}" if has_room else name])
            return
        painter.fillRect(box, qt_colour(mix(colours.canvas, colour_of(piece), 0.45)))
        if piece.is_opaque:
            hatching = QColor(mix(colours.canvas, colour_of(piece), 0.7))
            painter.fillRect(box, QBrush(hatching, Qt.BrushStyle.BDiagPattern))
        self._paint_lines(painter, box, [self._name(row), size, contents_text(piece)])

    def _name(self, row: int) -> str:
        """Without the module whose title it lies under."""
        assert self.tree
        above = int(self.tree.parents[row])
        while above != NONE and above not in self._titled:
            above = int(self.tree.parents[above])
        name, inside = self.tree.full_name(row), "" if row == self.top else self.tree.modules.get(above, "")
        return name[len(inside) + 1 :] if inside and name.startswith((f"{inside}.", f"{inside} ")) else name

    def _paint_lines(self, painter: QPainter, box: QRectF, lines: list[str]) -> None:
        """As many as fit. A name may be cut short, but a figure is whole or absent."""
        if box.width() < _NARROWEST_LABEL_PX:
            return
        metrics, width_px, (name, *figures) = painter.fontMetrics(), int(box.width()) - 6, lines
        is_path = " " not in name
        cut = metrics.elidedText(
            name, Qt.TextElideMode.ElideLeft if is_path else Qt.TextElideMode.ElideRight, width_px
        )
        shown = [cut] if len(cut) >= min(len(name), _FEWEST_LETTERS) else []
        shown += [text for text in figures if metrics.horizontalAdvance(text) <= width_px]
        painter.setPen(qt_colour(self.state.colours.text))
        for at, text in enumerate(shown[: int(box.height() // self._line_px)]):
            painter.drawText(QPointF(box.left() + 3, box.top() + at * self._line_px + metrics.ascent()), text)
