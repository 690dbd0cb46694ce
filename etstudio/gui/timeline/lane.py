"""One profile's tracks. A row is painted as an image one pixel high, so its cost is that of its width."""

from functools import lru_cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetrics, QImage, QPainter, QStaticText

from etstudio.analysis.selection import Selection
from etstudio.analysis.timing import Timing
from etstudio.gui.timeline.fills import Fills, Light, Lights, argb, faded
from etstudio.gui.timeline.wording import Wording, short_forms
from etstudio.model.columns import Flags, Ints, spans
from etstudio.model.sides import Side
from etstudio.presentation.colours import Colours, mix
from etstudio.presentation.timeline.blocks import Standing, run_blocks
from etstudio.presentation.timeline.spans import Bars, Span, Spans, bucket_edges
from etstudio.presentation.timeline.tracks import Tracks
from etstudio.util.units import TimeFormat

MARKS_PX = 4  # Above the rows, where the selection is marked.
_PADDING_PX = 4
_LEAST_LABELLED_PX = 22
_MOST_LEGIBLE_VEIL = 0.4
_LEAST_LIT_PX = 3
_REACH_PX = 3  # How far the pointer may miss a thin bar.


class Lane(pg.GraphicsObject):
    """Lies in the view's pixels. Its range of ticks counts from `origin`, the start of the shown run."""

    def __init__(
        self, side: Side, tracks: Tracks, timing: Timing, colours: Colours, time_format: TimeFormat
    ) -> None:
        super().__init__()
        self.side, self.tracks, self.timing, self.colours = side, tracks, timing, colours
        self.wording = Wording(tracks, timing, time_format)
        self.lights = Lights(tracks, timing.method, Selection())
        self.run_blocks = run_blocks(tracks.profile, timing.method)
        self.run: Span | None = None
        self.origin = tracks.start
        self.title = ""  # In a comparison, in place of "Method".
        self.area = QRectF()  # The rows, without their titles.
        self._fills = Fills(tracks, self.wording.standings, colours)
        self._first_work = tracks.block(int((self.wording.standings != Standing.LOAD).argmax())).start
        self._label = lru_cache(maxsize=2048)(self.wording.label)
        self._inks = {  # Of title and remark, by whether the bar is lit.
            False: (QColor(colours.text), QColor(mix(colours.text, colours.muted, 0.6))),
            True: (QColor(colours.canvas), QColor(colours.accent_wash)),
        }
        self._range = (0.0, 1.0)
        self._row_px, self._pixel_ratio = 1, 1.0
        self._font = QFont()
        self._layers: list[tuple[Bars, Ints]] | None = None

    def boundingRect(self) -> QRectF:
        return QRectF(0, self.area.top() - MARKS_PX, self.area.right(), self.area.height() + MARKS_PX)

    def place(self, corner: QPointF, width_px: float, row_px: int, font: QFont, pixel_ratio: float) -> None:
        self.prepareGeometryChange()
        self.area = QRectF(corner.x(), corner.y(), max(width_px, 1), row_px * len(self.tracks.rows))
        self._row_px, self._font, self._pixel_ratio = row_px, font, pixel_ratio
        self._redraw()

    def show_run(self, run: int | None) -> None:
        self.run = None if run is None else self.tracks.block(int(self.run_blocks[run]))
        self.origin = self.run.start if self.run else self.tracks.start
        self._redraw()

    def show_range(self, left: float, right: float) -> None:
        self._range = left, right
        self._redraw()

    def show_selection(self, selection: Selection) -> None:
        self.lights = Lights(self.tracks, self.timing.method, selection)
        self._redraw()

    def selected(self) -> list[Spans]:
        """The brightest events of the shown run, by row; none if nothing is lit."""
        start, end = (self.run.start, self.run.end) if self.run else (self.tracks.start, self.tracks.end)
        rows = self.tracks.events(self.lights.method, lambda row: row.starting_in(start, end))
        for light in (Light.ON, Light.NEAR):
            if lit := [found for row in rows if (found := row.take(self.lights.of(row) == light))]:
                return lit
        return []

    def tick_at(self, x: float) -> int:
        left, right = self._range
        return self.origin + round(left + (x - self.area.left()) / self.area.width() * (right - left))

    def x_of(self, tick: int) -> float:
        left, right = self._range
        x = self.area.left() + (tick - self.origin - left) / (right - left) * self.area.width()
        return min(max(x, self.area.left()), self.area.right())

    def rect_of(self, span: Span) -> QRectF:
        left, top = self.x_of(span.start), self.area.top() + span.row * self._row_px
        return QRectF(left, top, max(self.x_of(span.end) - left, 1), self._row_px - 1)

    def span_at(self, point: QPointF) -> Span | None:
        if not self.area.contains(point):
            return None
        row = (point.y() - self.area.top()) // self._row_px
        column = int((point.x() - self.area.left()) * self._pixel_ratio)
        nearest, least = None, (_REACH_PX + 1) * self._pixel_ratio
        for bars, _ in reversed(self.layers()):
            if bars.spans.row == row:
                misses = np.maximum(np.maximum(bars.left - column, column - bars.right + 1), 0)
                if misses.min() < least:
                    nearest, least = bars.spans.at(int(misses.argmin())), misses.min()
        return nearest

    def layers(self) -> list[tuple[Bars, Ints]]:
        """The bars in view with their lights. Selected events come again on top, so that none is hidden."""
        if self._layers is None:
            edges = bucket_edges(self.origin, *self._range, self._columns)
            self._layers = []
            for row in self.tracks.spans(lambda whole: whole.near(edges)):
                layers = [row.bars(edges)] if row else []
                if (is_lit := self.lights.of(row) == Light.ON).any():
                    lit = row.take(is_lit).bars(edges)
                    grown = np.minimum(lit.left + round(_LEAST_LIT_PX * self._pixel_ratio), self._columns)
                    layers.append(lit._replace(right=np.maximum(lit.right, grown)))
                self._layers += [(bars, self.lights.of(bars.spans)) for bars in layers if bars.spans]
        return self._layers

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setFont(self._font)
        self._paint_titles(painter)
        self._paint_fills(painter)
        for bars, lights in self.layers():
            self._paint_hatches(painter, bars)
            self._paint_labels(painter, bars, lights)
        if self.run and self._veil_opacity:
            self._paint_veil(painter, self.run)

    def labelled(self, bars: Bars) -> Flags:
        """The bars that are wide enough for a label, and not too faded to read it."""
        is_legible: Flags = (bars.right - bars.left) // self._pixel_ratio >= _LEAST_LABELLED_PX
        if self.run and self._veil_opacity > _MOST_LEGIBLE_VEIL:
            is_legible &= (bars.spans.start >= self.run.start) & (bars.spans.start < self.run.end)
        return is_legible

    @property
    def _veil_opacity(self) -> float:
        if not (self.title and self.run):
            return 0.0
        return min(8 * (self.x_of(self.run.end) - self.x_of(self.run.start)) / self.area.width(), 0.85)

    @property
    def _columns(self) -> int:
        return max(round(self.area.width() * self._pixel_ratio), 1)

    def _redraw(self) -> None:
        self._layers = None
        self.update()

    def _row_rect(self, row: int) -> QRectF:
        return QRectF(
            self.area.left(), self.area.top() + row * self._row_px, self.area.width(), self._row_px - 1
        )

    def _paint_titles(self, painter: QPainter) -> None:
        middle, rows = Qt.AlignmentFlag.AlignVCenter, self.tracks.rows
        for place, row in enumerate(rows):
            rect = self._row_rect(place)
            painter.setPen(QColor(self.colours.muted))
            if row.note:  # After a load, whose events lie in these rows.
                indent_px = self.x_of(self._first_work) - rect.left() + _PADDING_PX
                painter.drawText(rect.adjusted(indent_px, 0, 0, 0), middle, row.note)
            if not place or row.track != rows[place - 1].track:
                is_lane_title = bool(self.title) and not place
                painter.setPen(QColor(self.colours.text if is_lane_title else self.colours.muted))
                gutter = QRectF(2 * _PADDING_PX, rect.top(), rect.left() - 3 * _PADDING_PX, rect.height())
                painter.drawText(gutter, middle, self.title if is_lane_title else row.track.value)
                rule = QRectF(0, rect.top() - 1, rect.right(), 1)
                painter.fillRect(rule, QColor(mix(self.colours.canvas, self.colours.border, 0.45)))

    def _paint_fills(self, painter: QPainter) -> None:
        fills, outlines = np.zeros((2, len(self.tracks.rows), self._columns), np.uint32)
        marks, accent = np.zeros(self._columns, np.uint32), np.uint32(argb(self.colours.accent))
        for bars, lights in self.layers():
            widths, row = bars.right - bars.left, bars.spans.row
            is_thin = widths <= _LEAST_LIT_PX * self._pixel_ratio
            own = self._fills.of(bars.spans)
            own = np.where(is_thin & (bars.spans.item % 2 == 1), faded(own), own)  # Tells thin bars apart.
            columns, column_lights = spans(bars.left, widths), np.repeat(lights, widths)
            fills[row, columns] = np.where(column_lights == Light.ON, accent, np.repeat(own, widths))
            fills[row, bars.right[~is_thin] - 1] = 0
            outlines[row, columns[column_lights == Light.NEAR]] = accent
            marks[columns[column_lights == Light.ON]] = accent
        for row, (fill, outline) in enumerate(zip(fills, outlines, strict=True)):
            rect = self._row_rect(row)
            _paint_line(painter, rect, fill)
            _paint_line(painter, rect.adjusted(0, rect.height() - 2, 0, 0), outline)
        _paint_line(
            painter, QRectF(self.area.left(), self.area.top() - MARKS_PX, self.area.width(), 2), marks
        )

    def _paint_veil(self, painter: QPainter, run: Span) -> None:
        """In a comparison the shorter run must look shorter, so its neighbours fade while it is in view."""
        left, right = self.x_of(run.start), self.x_of(run.end)
        veil = QColor(self.colours.canvas)
        veil.setAlphaF(self._veil_opacity)
        band = self.area.adjusted(0, -MARKS_PX, 0, 0)
        painter.fillRect(band.adjusted(0, 0, left - band.right(), 0), veil)
        painter.fillRect(band.adjusted(right - band.left() + 1, 0, 0, 0), veil)

    def _paint_hatches(self, painter: QPainter, bars: Bars) -> None:
        hatched = self._fills.hatched(bars.spans) & (bars.right - bars.left > _LEAST_LIT_PX)
        if hatched.any():
            colour = QColor(self.colours.canvas)
            colour.setAlphaF(0.8)
            brush = QBrush(colour, Qt.BrushStyle.BDiagPattern)
            for place in np.flatnonzero(hatched).tolist():
                painter.fillRect(self._bar_rect(bars, place), brush)

    def _paint_labels(self, painter: QPainter, bars: Bars, lights: Ints) -> None:
        is_lit = bool((lights == Light.ON).all())  # Lit bars have a layer of their own.
        lefts_px, widths_px = bars.left // self._pixel_ratio, (bars.right - bars.left) // self._pixel_ratio
        labelled = np.flatnonzero(self.labelled(bars) & (is_lit | (lights != Light.ON)))
        font, x = self._font.toString(), int(self.area.left()) + _PADDING_PX
        y = int(self._row_rect(bars.spans.row).center().y() - _metrics(font).height() / 2)
        for place in labelled.tolist():
            room_px = int(widths_px[place] - _PADDING_PX - 2) // 4 * 4  # In steps, to be found in the cache.
            pieces = _fitted(*self._label(bars.spans.at(place)), room_px, font)
            for (offset_px, text), ink in zip(pieces, self._inks[is_lit], strict=False):
                painter.setPen(ink)
                painter.drawStaticText(x + int(lefts_px[place]) + offset_px, y, text)

    def _bar_rect(self, bars: Bars, place: int) -> QRectF:
        left, right = int(bars.left[place]) / self._pixel_ratio, int(bars.right[place]) / self._pixel_ratio
        top = self.area.top() + bars.spans.row * self._row_px
        return QRectF(self.area.left() + left, top, right - left, self._row_px - 1)


def _paint_line(painter: QPainter, rect: QRectF, pixels: Ints) -> None:
    if pixels.any():
        painter.drawImage(
            rect, QImage(pixels.data, len(pixels), 1, QImage.Format.Format_ARGB32_Premultiplied)
        )


@lru_cache(maxsize=4096)
def _fitted(title: str, remark: str, room_px: int, font_key: str) -> list[tuple[int, QStaticText]]:
    """The title, cut short if need be, and the remark if it fits too; each with its offset."""
    metrics = _metrics(font_key)
    offset_px = metrics.horizontalAdvance(title) + 2 * _PADDING_PX
    if remark and offset_px + metrics.horizontalAdvance(remark) <= room_px:
        return [(0, _static_text(title, font_key)), (offset_px, _static_text(remark, font_key))]
    for form in short_forms(title):
        if metrics.horizontalAdvance(form) <= room_px:
            return [(0, _static_text(form, font_key))]
    short = metrics.elidedText(title, Qt.TextElideMode.ElideRight, room_px)
    return [(0, _static_text(short, font_key))] if len(short) > 3 else []


@lru_cache(maxsize=4096)
def _static_text(text: str, _font_key: str) -> QStaticText:
    """Qt keeps the layout with the text, for one font."""
    static = QStaticText(" ".join(text.splitlines()))
    static.setTextFormat(Qt.TextFormat.PlainText)
    return static


@lru_cache(maxsize=4)
def _metrics(font_key: str) -> QFontMetrics:
    font = QFont()
    font.fromString(font_key)
    return QFontMetrics(font)
