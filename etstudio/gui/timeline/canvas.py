"""A ruler over one lane for each profile, and the range of time that they show."""

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import QFrame, QGraphicsView, QWidget

from etstudio.gui.timeline.lane import MARKS_PX, Lane
from etstudio.gui.timeline.ruler import Ruler
from etstudio.presentation.colours import LIGHT, Colours, mix
from etstudio.presentation.timeline.spans import Span
from etstudio.util.units import TimeFormat

_MARGIN = 0.012  # Of the range, on each side of what is fitted.
_LEAST_RANGE_TICKS = 10
_RIGHT_MARGIN_PX = 6


class TrackCanvas(pg.GraphicsView):
    """The range counts from the start of each lane's shown run, which sets two profiles' runs level."""

    range_changed = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        self.lanes: list[Lane] = []
        self._box = pg.ViewBox(enableMouse=False, enableMenu=False)
        self._ruler = Ruler()
        super().__init__(parent)
        self.hovered: tuple[Lane, Span] | None = None
        self.current: tuple[Lane, Span] | None = None  # What the keys step from.
        self.dragged: tuple[Lane, int, int] | None = None
        self._colours, self._time_format = LIGHT, TimeFormat()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self._box.disableAutoRange()
        self._box.sigXRangeChanged.connect(self._follow_range)
        self._ruler.linkToView(self._box)
        self._ruler.setZValue(-1)
        self._ruler.setFont(self.small_font)
        self._ruler.setGrid(255)
        self.addItem(self._box)
        self.addItem(self._ruler)

    @property
    def small_font(self) -> QFont:
        font = QFont(self.font())
        font.setPointSizeF(font.pointSizeF() * 0.92)
        return font

    @property
    def gutter_px(self) -> int:
        return QFontMetrics(self.small_font).horizontalAdvance("Instructions") + 20

    @property
    def shown_range(self) -> tuple[float, float]:
        left, right = self._box.viewRange()[0]
        return float(left), float(right)

    def show_lanes(self, lanes: list[Lane], colours: Colours, time_format: TimeFormat) -> None:
        for lane in self.lanes:
            self.removeItem(lane)
        self.lanes, self._colours, self._time_format = lanes, colours, time_format
        self.hovered = self.current = self.dragged = None
        for lane in lanes:
            self.addItem(lane)
        self.setBackground(colours.canvas)
        self._ruler.setTickPen(mix(colours.canvas, colours.border, 0.45))
        self._ruler.setTextPen(colours.muted)
        self._ruler.show_time(time_format)
        self._arrange()

    def show_range(self, left: float, right: float) -> None:
        """It stays within the dumps."""
        first, last = self._whole_range()
        margin = (last - first) * _MARGIN + _LEAST_RANGE_TICKS
        self._box.setLimits(xMin=first - margin, xMax=last + margin, minXRange=_LEAST_RANGE_TICKS)
        self._box.setXRange(left, max(right, left + 1), padding=0)
        self._follow_range()

    def fit(self, left: float, right: float, margin: float = _MARGIN) -> None:
        room = max((right - left) * margin, (_LEAST_RANGE_TICKS - (right - left)) / 2)
        self.show_range(left - room, right + room)

    def fit_run(self) -> None:
        if runs := [lane.run.ticks for lane in self.lanes if lane.run]:
            self.fit(0, max(runs))
        else:
            self.fit_all()

    def fit_all(self) -> None:
        self.fit(*self._whole_range())

    def fit_span(self, lane: Lane, span: Span) -> None:
        self.fit(span.start - lane.origin, span.end - lane.origin)

    def zoom(self, factor: float, x: float) -> None:
        """Keeps the tick at `x` in its place."""
        left, right = self.shown_range
        area = self._box.geometry()
        anchor = left + min(max((x - area.left()) / area.width(), 0), 1) * (right - left)
        first, last = self._whole_range()
        factor = max(min(factor * (right - left), 2 * (last - first)), _LEAST_RANGE_TICKS) / (right - left)
        self.show_range(anchor - (anchor - left) * factor, anchor + (right - anchor) * factor)

    def pan(self, pixels: float) -> None:
        left, right = self.shown_range
        ticks = pixels * self.ticks_per_px
        self.show_range(left + ticks, right + ticks)

    def reveal(self, left: float, right: float) -> None:
        """Moves no more than it must, and zooms only to what would be too wide."""
        first, last = self.shown_range
        if right - left > last - first:
            self.fit(left, right, 0.1)
        elif left < first or right > last:
            self.pan(((left + right) - (first + last)) / 2 / self.ticks_per_px)

    @property
    def ticks_per_px(self) -> float:
        left, right = self.shown_range
        return (right - left) / max(float(self._box.geometry().width()), 1)

    def lane_at(self, y: float) -> Lane:
        return next((lane for lane in self.lanes if y < lane.area.bottom()), self.lanes[-1])

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._arrange()

    def drawForeground(self, painter: QPainter, _rect: QRectF) -> None:
        for lane in self.lanes:
            if self.dragged and self.dragged[0] is lane:
                self._paint_range(painter, lane, *sorted(self.dragged[1:]))
            elif not self.dragged and lane.lights.selection.time_range:
                self._paint_range(painter, lane, *lane.lights.selection.time_range)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for lane, span in filter(None, (self.hovered, self.current)):
            rect = lane.rect_of(span)
            if lane.x_of(span.end) > lane.area.left() and rect.left() < lane.area.right():
                painter.setPen(QPen(QColor(self._colours.text), 1))
                painter.drawRect(rect.toRect().adjusted(0, 0, -1, -1))

    def _paint_range(self, painter: QPainter, lane: Lane, start: int, end: int) -> None:
        left, right, ruler_px = lane.x_of(start), lane.x_of(end), self._box.geometry().top()
        if left == right and not lane.area.left() < left < lane.area.right():
            return
        accent, wash = QColor(self._colours.accent), QColor(self._colours.accent)
        wash.setAlphaF(0.1)
        painter.fillRect(QRectF(left, lane.area.top(), right - left, lane.area.height()), wash)
        for x in (left, right):
            painter.fillRect(QRectF(x, 0, 1, lane.area.bottom()), accent)
        text = self._time_format.text(end - start)
        width_px = max(QFontMetrics(self.small_font).horizontalAdvance(text) + 12, right - left)
        flag = QRectF(min(left, lane.area.right() - width_px), 0, width_px, ruler_px)
        painter.fillRect(flag, accent)
        painter.setFont(self.small_font)
        painter.setPen(QColor(self._colours.canvas))
        painter.drawText(flag, Qt.AlignmentFlag.AlignCenter, text)

    def _whole_range(self) -> tuple[float, float]:
        return (
            min((lane.tracks.start - lane.origin for lane in self.lanes), default=0),
            max((lane.tracks.end - lane.origin for lane in self.lanes), default=1),
        )

    def _follow_range(self) -> None:
        for lane in self.lanes:
            lane.show_range(*self.shown_range)
        self.range_changed.emit()

    def _arrange(self) -> None:
        """Every row is always in view: rows get lower, and then fewer."""
        font, gutter_px = self.small_font, self.gutter_px
        text_px = QFontMetrics(font).height()
        top, width_px = text_px + 3, max(self.width() - gutter_px - _RIGHT_MARGIN_PX, 1)
        self._box.setGeometry(QRectF(gutter_px, top, width_px, max(self.height() - top, 1)))
        self._ruler.setHeight(top)
        self._ruler.setGeometry(QRectF(gutter_px, 0, width_px, top))
        if not self.lanes:
            return
        room_px = self.height() - top - (MARKS_PX + 2) * len(self.lanes)
        for lane in self.lanes:
            lane.tracks.fit(room_px // len(self.lanes) // (text_px + 2))
        rows = sum(len(lane.tracks.rows) for lane in self.lanes)
        row_px = min(max(room_px // rows, text_px - 2), text_px + 10)
        for lane in self.lanes:
            lane.place(QPointF(gutter_px, top + MARKS_PX), width_px, row_px, font, self.devicePixelRatioF())
            top = round(lane.area.bottom()) + 2
        self.hovered = self.current = None  # Their rows may have moved.
