"""A bar for A's latency, one for each of the largest changes, and one for B's latency."""

from typing import NamedTuple

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from etstudio.analysis.groupings import Grouping
from etstudio.comparison import MethodComparison
from etstudio.comparison.changes import Change
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.text import plain_tooltip
from etstudio.presentation.diff_colours import step_colour
from etstudio.presentation.headline import change_text
from etstudio.presentation.verdict_plots import WaterfallStep, waterfall

_GAP_PX = 8
_ROW_SPACING_PX = 4
_MOST_STEPS = 20


class _Columns(NamedTuple):
    titles_px: float
    figures_px: float
    px_per_tick: float


class WaterfallPlot(QWidget):
    """Shows as many steps as its height holds. The arrow keys walk through them."""

    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self._state = state
        self._pair: MethodComparison | None = None
        self._grouping = Grouping.LAYER
        self._chosen: Change | None = None
        self.setAccessibleName("Waterfall from A's latency to B's")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    @property
    def steps(self) -> list[WaterfallStep]:
        rows = self.height() // (self.fontMetrics().height() + _ROW_SPACING_PX)
        return waterfall(self._pair, self._grouping, min(max(rows - 2, 2), _MOST_STEPS)) if self._pair else []

    def draw_steps(self, pair: MethodComparison | None, grouping: Grouping) -> None:
        self._pair, self._grouping = pair, grouping
        self.show_selection(None)

    def show_selection(self, origin: object) -> None:
        if origin is not self:
            self._chosen = None
        self.update()

    def lit_steps(self) -> list[int]:
        """The step that the user chose here, or else those that hold anything selected."""
        changes = {at: step.change for at, step in enumerate(self.steps) if step.change}
        if self._chosen or not self._pair:
            return [at for at, change in changes.items() if change is self._chosen]
        a, b = self._state.selections["a"], self._state.selections["b"]
        return [list(changes)[place] for place in self._pair.touched(list(changes.values()), a, b)]

    def row_box(self, at: int, rows: int) -> QRectF:
        height_px = min((self.height() - _ROW_SPACING_PX) / rows, 1.8 * self.fontMetrics().height())
        return QRectF(0, _ROW_SPACING_PX / 2 + at * height_px, self.width(), height_px)

    def paintEvent(self, event: QPaintEvent) -> None:
        steps, colours = self.steps, self._state.colours
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.canvas))
            for at in self.lit_steps():
                painter.fillRect(self.row_box(at, len(steps)), QColor(colours.accent_wash))
            if steps:
                columns = self._columns(steps)
                for at, step in enumerate(steps):
                    self._paint_step(
                        painter, step, self.row_box(at, len(steps)), columns, at < len(steps) - 1
                    )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._choose(self._step_at(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            super().keyPressEvent(event)
            return
        steps, at = self.steps, next(iter(self.lit_steps()), 0)
        onward = steps[at + 1 :] if event.key() == Qt.Key.Key_Down else steps[:at][::-1]
        self._choose(next((step for step in onward if step.change), None))

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().event(event)
        step = self._step_at(QPointF(event.pos()))
        text = (
            change_text(self._pair, step.change, self._state.time_format)
            if self._pair and step and step.change
            else ""
        )
        QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
        return True

    def _columns(self, steps: list[WaterfallStep]) -> _Columns:
        width_of, time_format = self.fontMetrics().horizontalAdvance, self._state.time_format
        titles_px = min(max(width_of(step.title) for step in steps) + 2, 0.45 * self.width())
        figures_px = max(width_of(step.figure(time_format)) for step in steps) + 2
        bars_px = max(self.width() - titles_px - figures_px - 4 * _GAP_PX, 1)
        return _Columns(titles_px, figures_px, bars_px / max(step.end for step in steps))

    def _paint_step(
        self, painter: QPainter, step: WaterfallStep, box: QRectF, columns: _Columns, leads_on: bool
    ) -> None:
        colours, middle = self._state.colours, Qt.AlignmentFlag.AlignVCenter
        title_box = QRectF(_GAP_PX, box.top(), columns.titles_px, box.height())
        figure_box = QRectF(title_box.right() + _GAP_PX, box.top(), columns.figures_px, box.height())
        title = self.fontMetrics().elidedText(
            step.title, Qt.TextElideMode.ElideMiddle, int(columns.titles_px)
        )
        painter.setPen(QColor(colours.text))
        painter.drawText(title_box, middle | Qt.TextFlag.TextSingleLine, title)
        painter.drawText(
            figure_box, middle | Qt.AlignmentFlag.AlignRight, step.figure(self._state.time_format)
        )
        start_px, end_px = (
            figure_box.right() + _GAP_PX + at * columns.px_per_tick for at in (step.start, step.end)
        )
        if leads_on:
            painter.setPen(QColor(colours.border))
            painter.drawLine(
                QPointF(end_px, box.center().y()), QPointF(end_px, box.center().y() + box.height())
            )
        bar = QRectF(min(start_px, end_px), box.top() + 3, max(abs(end_px - start_px), 1.5), box.height() - 6)
        painter.fillRect(bar, QColor(step_colour(step, colours)))

    def _step_at(self, position: QPointF) -> WaterfallStep | None:
        steps = self.steps
        return next(
            (step for at, step in enumerate(steps) if self.row_box(at, len(steps)).contains(position)), None
        )

    def _choose(self, step: WaterfallStep | None) -> None:
        if self._pair and step and step.change:
            self._chosen = step.change
            self._state.select_both(*self._pair.selections(step.change), self)
