"""A named point for each profile, with a line through those that no other beats on both axes."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen

from etstudio.comparison.ranking import Ranking
from etstudio.comparison.ranking.rows import trade_offs
from etstudio.gui.widgets.plots import Axis, Plot
from etstudio.presentation.colours import LIGHT, Colours
from etstudio.presentation.ranking import ERROR, Cost, cost_text, row_text
from etstudio.util.units import TimeFormat, bytes_scale

_LEAST_ERROR = 1e-4  # Smaller ones are all rounding, and would squeeze the others together.
_WIDEST_LINEAR = 20.0  # from the least value to the largest
_REACH_PX = 16
_MARK_PX = 11
_WIDEST_NAME_PX = 170


class _Mark(NamedTuple):
    symbol: str  # pyqtgraph's
    legend: str


_BEST, _UNBEATEN = _Mark("star", "★ best"), _Mark("o", "● unbeaten")
_BEATEN, _INEXACT = _Mark("s", "□ beaten"), _Mark("x", "✕ inexact")


class _Point(NamedTuple):
    row: int
    x: float  # as drawn: a logarithm where the axis is one
    y: float
    mark: _Mark
    name: str
    text: str


class TradeOffPlot(Plot):
    row_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__("Latency of each profile against its cost")
        self.points: list[_Point] = []
        self._colours = LIGHT
        self._lit: int | None = None
        self.describe = lambda x, y: point.text if (point := self._near(x, y)) else ""
        self.clicked.connect(self._on_click)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The table reaches every point.

    def show_ranking(self, ranking: Ranking, cost: Cost, time_format: TimeFormat, colours: Colours) -> None:
        self.clear()
        self.set_colours(colours)
        self._colours = colours
        rows = {at: row for at, row in enumerate(ranking.rows) if row.latency and cost.of(row) is not None}
        costs = [max(cost.of(row) or 0.0, _LEAST_ERROR * (cost is ERROR)) for row in rows.values()]
        latencies = [row.latency or 0.0 for row in rows.values()]
        self.axis("bottom").show_bytes()
        self.axis("left").show_time(time_format)
        if cost is ERROR:
            xs = self._place("bottom", "Error of the result", costs, _error_text, is_log=True)
        else:
            unit = bytes_scale(min(costs))[0]
            xs = self._place("bottom", cost.title, costs, lambda size: cost_text(cost, size), unit)
        ys = self._place("left", "Latency", latencies, time_format.text)
        is_allowed = [row.meets_limit is not False for row in rows.values()]
        unbeaten = trade_offs([(x, y) if ok else None for x, y, ok in zip(xs, ys, is_allowed, strict=True)])
        self.points = []
        for (at, row), x, y, ok, is_unbeaten in zip(rows.items(), xs, ys, is_allowed, unbeaten, strict=True):
            mark = _BEST if row is ranking.best else _UNBEATEN if is_unbeaten else _BEATEN if ok else _INEXACT
            self.points.append(_Point(at, x, y, mark, row.label, row_text(row, time_format)))
        front = sorted((x, y) for x, y, is_unbeaten in zip(xs, ys, unbeaten, strict=True) if is_unbeaten)
        pen = pg.mkPen(colours.faster, style=Qt.PenStyle.DashLine)
        self.plot([x for x, _ in front], [y for _, y in front], pen=pen)
        self.addItem(pg.ScatterPlotItem(list(map(self._spot, self.points))))

    def legend_text(self) -> str:
        shown = {point.mark for point in self.points}
        legends = (mark.legend for mark in (_BEST, _UNBEATEN, _BEATEN, _INEXACT) if mark in shown)
        return "   ".join(legend.replace(" ", "\N{NO-BREAK SPACE}") for legend in legends)

    def light(self, row: int | None) -> None:
        self._lit = row
        self.viewport().update()

    def pixel_of(self, x: float, y: float) -> QPointF:
        return QPointF(self.mapFromScene(self.getViewBox().mapViewToScene(QPointF(x, y))))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for point, box, name in self.name_boxes():
                painter.fillRect(box, QColor(self._colours.canvas))
                painter.setPen(QColor(self._colours.accent if point.row == self._lit else self._colours.text))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, name)
            painter.setPen(QPen(QColor(self._colours.accent), 2))
            for point in self.points:
                if point.row == self._lit:
                    painter.drawEllipse(self.pixel_of(point.x, point.y), _MARK_PX, _MARK_PX)

    def name_boxes(self) -> list[tuple[_Point, QRectF, str]]:
        """A name that finds no free place is left to the tooltip. The shown and the best choose first."""
        metrics, area = self.fontMetrics(), self.getViewBox().sceneBoundingRect()
        centres = {point: self.pixel_of(point.x, point.y) for point in self.points}
        taken = [QRectF(at.x() - 6, at.y() - 6, 12, 12) for at in centres.values()]
        placed = []
        for point in sorted(centres, key=lambda own: (own.row != self._lit, own.mark != _BEST)):
            name = metrics.elidedText(point.name, Qt.TextElideMode.ElideMiddle, _WIDEST_NAME_PX)
            width, height, gap = metrics.horizontalAdvance(name) + 2, metrics.height(), _MARK_PX + 2
            columns, lines = (gap, -gap - width), (-height / 2, -height - 4, 4)
            corners = [(x, y) for y in lines for x in columns]
            corners[2:2] = [(-width / 2, -gap - height), (-width / 2, gap)]
            boxes = (QRectF(x, y, width, height).translated(centres[point]) for x, y in corners)
            if box := next(
                (own for own in boxes if area.contains(own) and not any(map(own.intersects, taken))), None
            ):
                taken.append(box)
                placed.append((point, box, name))
        return placed

    def _place(
        self,
        side: str,
        title: str,
        values: Sequence[float],
        text: Callable[[float], str],
        unit: float = 1.0,
        is_log: bool = False,
    ) -> list[float]:
        """Sets an axis up for these values, and gives their places on it."""
        axis: Axis = self.getAxis(side)
        is_log = is_log or 0 < min(values) < max(values) / _WIDEST_LINEAR
        places = [math.log10(value) for value in values] if is_log else list(values)
        room = max(max(places) - min(places), max(places) / 2, 1.0) * 0.15  # Noise must not fill the plot.
        low, high = max(min(places) - room, 0.0), max(places) + room
        if is_log:
            room = max((max(places) - min(places)) * 0.1, 0.35 - (max(places) - min(places)) / 2, 0.1)
            low, high = min(places) - room, max(places) + room
        axis.setLabel(f"{title} (log scale)" if is_log else title)
        (self.setXRange if side == "bottom" else self.setYRange)(low, high, padding=0)
        if is_log:
            steps = (1, 2, 5) if high - low < 2.5 else (1,)
            marks = (step * 10.0**power * unit for power in range(-6, 16) for step in steps)
            axis.show_marks({math.log10(own): text(own) for own in marks if low <= math.log10(own) <= high})
        return places

    def _spot(self, point: _Point) -> dict[str, object]:
        colour = {_BEATEN: self._colours.muted, _INEXACT: self._colours.slower}.get(
            point.mark, self._colours.faster
        )
        return {
            "pos": (point.x, point.y),
            "symbol": point.mark.symbol,
            "size": _MARK_PX + {_BEST: 6, _BEATEN: -3}.get(point.mark, 0),
            "pen": pg.mkPen(colour),
            "brush": pg.mkBrush(self._colours.canvas if point.mark == _BEATEN else colour),
        }

    def _near(self, x: float, y: float) -> _Point | None:
        at = self.pixel_of(x, y)
        distances = {own: (self.pixel_of(own.x, own.y) - at).manhattanLength() for own in self.points}
        return min(
            (own for own in distances if distances[own] <= _REACH_PX), key=distances.__getitem__, default=None
        )

    def _on_click(self, x: float, y: float) -> None:
        if point := self._near(x, y):
            self.row_chosen.emit(point.row)


def _error_text(error: float) -> str:
    return "≤" * (error <= _LEAST_ERROR * 1.01) + cost_text(ERROR, error)
