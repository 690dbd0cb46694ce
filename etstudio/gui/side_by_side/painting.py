"""One frame of the side-by-side view. Only the rows in sight are touched."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPainterPath

from etstudio.analysis.alignment.base import Alignment
from etstudio.analysis.alignment.cells import Cell, Look
from etstudio.analysis.alignment.exported import LINK_SIGNS
from etstudio.analysis.alignment.rows import LEFT, RIGHT, Ribbon, RowKind
from etstudio.gui.side_by_side.brush import Brush, paint, pen, width_of
from etstudio.gui.side_by_side.geometry import OVERVIEW_PX, Columns, Faces, RowGeometry
from etstudio.model.columns import Flags
from etstudio.model.profile import Link
from etstudio.reports.colours import Colours, backend_colour, change_colour, mix

_PADDING_PX = 6
_NOTABLE_CHANGE = 0.1  # of the largest
_mix = lru_cache(maxsize=1024)(mix)


@dataclass
class Scene:
    """All that a frame shows."""

    alignment: Alignment
    geometry: RowGeometry
    faces: Faces
    colours: Colours
    cell: Callable[[int, int], Cell | None]  # the alignment's, cached
    lit: Flags
    cursor: tuple[int, int] | None = None  # row and column

    @property
    def header_px(self) -> int:
        return self.faces.small.height_px + 8


class Frame(Brush):
    def __init__(
        self, painter: QPainter, scene: Scene, width_px: int, height_px: int, scroll_px: int
    ) -> None:
        super().__init__(painter)
        self._scene, self._alignment, self._geometry = scene, scene.alignment, scene.geometry
        self._colours, self._faces = scene.colours, scene.faces
        self._columns = Columns.of(scene.alignment, scene.faces, width_px)
        self._width, self._height, self._scroll = width_px, height_px, scroll_px
        self._shift = scene.header_px - scroll_px  # from the list's y to the viewport's

    def draw(self, has_focus: bool) -> None:
        self.fill(0, 0, self._width, self._height, self._colours.canvas)
        rows = self._geometry.rows_between(self._scroll, self._height - self._shift)
        for ribbon in self._geometry.ribbons_between(rows[0], rows[-1]):
            self._ribbon(self._alignment.rows.ribbons[ribbon])
        for row in rows:
            self._row(row, *self._span(range(row, row + 1)))
        if has_focus and self._scene.cursor:
            self._cursor(*self._scene.cursor)
        self._sticky_heading(rows[0])
        self._header()
        self._overview()

    def _span(self, rows: range) -> tuple[int, int]:
        top, bottom = self._geometry.span(rows)
        return top + self._shift, bottom + self._shift

    def _box(self, edges: tuple[int, int], top: int, bottom: int) -> QRectF:
        return QRectF(edges[0], top + 1, edges[1] - edges[0], bottom - top - 2)

    def _tint(self, backend: str, strength: float) -> str:
        return _mix(
            self._colours.canvas, backend_colour(backend) if backend else self._colours.muted, strength
        )

    def _row(self, row: int, top: int, bottom: int) -> None:
        kind = self._alignment.rows[row].kind
        if kind == RowKind.HEADING:
            self._heading(row, top + 4, bottom - 2)
        elif kind in (RowKind.CAPTION, RowKind.CHANGE):
            line = self._scene.cell(row, LEFT) or Cell("")
            (self._caption if kind == RowKind.CAPTION else self._change)(line, top, bottom)
        else:
            for column, edges in enumerate(self._columns.edges):
                if edges[0] < edges[1] and (cell := self._scene.cell(row, column)):
                    self._cell(row, column, cell, self._box(edges, top, bottom))

    def _cell(self, row: int, column: int, cell: Cell, box: QRectF) -> None:
        colours, faces, kind = self._colours, self._faces, self._alignment.rows[row].kind
        edges = box.left() + _PADDING_PX, box.right() - _PADDING_PX
        middle = box.center().y() + faces.small.ascent_px - faces.small.height_px / 2
        if cell.look == Look.GHOST:
            self.text(cell.title, faces.ghost, colours.muted, edges, middle, align=column == LEFT)
            return
        is_lit, is_quiet = self._scene.lit[row, column], cell.look == Look.QUIET
        fill = (
            colours.accent_wash
            if is_lit
            else self._tint("" if is_quiet else cell.backend, 0.07 if is_quiet else 0.11)
        )
        if cell.look == Look.INSERTED:
            self.card(box, fill, self._tint(cell.backend, 0.9), dashed=True)
        else:
            self.card(box, fill)
        if is_lit:
            self.fill(box.left(), box.top(), 2, box.height(), colours.accent)
        if kind == RowKind.CELLS:
            self._two_lines(cell, edges, box.top() + 2)
            self._bar(self._alignment.ticks[column][row], cell, edges, box.bottom() - 4)
            return
        sign = "" if kind == RowKind.BRIEF else "▾ " if row in self._geometry.open_folds else "▸ "
        taken = self.text(
            sign + cell.title, faces.small, colours.muted if sign else colours.text, edges, middle
        )
        self.text(
            cell.value,
            faces.small,
            colours.muted,
            (edges[0] + taken, edges[1]),
            middle,
            align=1,
            keep_end=True,
        )

    def _two_lines(self, cell: Cell, edges: tuple[float, float], top: float) -> None:
        colours, faces, (left, right) = self._colours, self._faces, edges
        ink = colours.muted if cell.look == Look.QUIET else colours.text
        baseline = top + faces.plain.ascent_px
        taken = self.text(cell.value, faces.plain, ink, edges, baseline, align=1)
        sign = "+ " if cell.look == Look.INSERTED else ""
        self.text(sign + cell.title, faces.plain, ink, (left, right - taken), baseline)
        second, is_path = (
            top + faces.plain.height_px + faces.small.ascent_px,
            not cell.value and " " not in cell.detail,
        )
        if cell.value:
            right -= self.text(cell.aside, faces.small, colours.muted, edges, second, align=1)
            self.text(cell.detail, faces.small, colours.muted, (left, right), second)
            return
        # A node's shape goes beside its operator if it fits there, which leaves a whole line to the module.
        room = (left + width_of(cell.title, faces.plain) + _PADDING_PX, right)
        if width_of(cell.aside, faces.small) <= room[1] - room[0] or cell.detail:
            self.text(cell.aside, faces.small, colours.muted, room, baseline, align=1, keep_end=True)
        else:
            self.text(cell.aside, faces.small, colours.muted, edges, second, align=1)
        self.text(cell.detail, faces.small, colours.muted, edges, second, keep_end=is_path)

    def _bar(self, ticks: float, cell: Cell, edges: tuple[float, float], top: float) -> None:
        if ticks > 0:
            width = max(round((edges[1] - edges[0]) * ticks / self._alignment.longest), 1)
            self.fill(edges[0], top, width, 2, backend_colour(cell.backend))

    def _caption(self, cell: Cell, top: int, bottom: int) -> None:
        colours, faces, (left, right) = self._colours, self._faces, self._columns.whole
        baseline, left = bottom - 2 - faces.code.height_px + faces.code.ascent_px, left + 1
        if cell.detail:
            left += self.text(
                cell.detail, faces.small_bold, colours.text, (left, right), baseline, keep_end=True
            )
            if right - left < width_of(cell.aside, faces.small) * 2:
                return
        place = max(left, right - (right - left) * 0.45), right
        right -= self.text(cell.aside, faces.small, colours.muted, place, baseline, align=1, keep_end=True)
        face = faces.ghost if cell.look == Look.GHOST else faces.code
        self.text(cell.title, face, _mix(colours.muted, colours.text, 0.35), (left, right), baseline)

    def _change(self, cell: Cell, top: int, bottom: int) -> None:
        left, right = self._columns.whole
        baseline = top + 1 + self._faces.small.ascent_px
        self.text(
            f"↳ {cell.title}", self._faces.small, self._colours.warning, (left + _PADDING_PX, right), baseline
        )

    def _ribbon(self, ribbon: Ribbon) -> None:
        """From the nodes to their work, or from A to B. With nothing on one side, it comes to a point."""
        alignment, colours, row = self._alignment, self._colours, ribbon.right.start
        (start, end), reach = self._columns.gutter, (-self._height, 2 * self._height)
        left, right = (np.clip(self._span(rows), *reach) + np.array([1, -1]) for rows in ribbon)
        is_lit = (
            self._scene.lit[row, RIGHT] or self._scene.lit[ribbon.left.start : ribbon.left.stop, LEFT].any()
        )
        if alignment.deltas is None:
            backend = (self._scene.cell(row, RIGHT) or Cell("")).backend
            fill, edge = self._tint(backend, 0.24), self._tint(backend, 0.9)
            if is_lit:
                fill, edge = _mix(colours.accent_wash, colours.accent, 0.18), colours.accent
        else:
            fill, edge = change_colour(colours, round(float(alignment.weights[row]), 2) * 0.7), colours.accent
        upper, lower = _curve(start, left[0], end, right[0]), _curve(end, right[1], start, left[1])
        band = QPainterPath(upper)
        band.connectPath(lower)
        self.painter.fillPath(band, paint(fill))
        link = alignment.link(row)
        if link is not None or is_lit:
            upper.addPath(lower)
            self.painter.strokePath(upper, pen(edge, dashed=link == Link.INFERRED))
        top, bottom = self._span(range(row, row + 1))
        middle = (top + bottom - self._faces.small.height_px) / 2 + self._faces.small.ascent_px
        if alignment.deltas is not None:
            self._delta(row, middle)
        elif link is not None:
            self.text(LINK_SIGNS[link], self._faces.plain, colours.text, (start, end), middle, align=0.5)

    def _delta(self, row: int, baseline: float) -> None:
        alignment = self._alignment
        if alignment.deltas is not None and not np.isnan(alignment.deltas[row]):
            is_notable = abs(alignment.weights[row]) >= _NOTABLE_CHANGE or not alignment.rows.is_cells[row]
            face, ink = (
                (self._faces.small_bold, self._colours.text)
                if is_notable
                else (self._faces.small, self._colours.muted)
            )
            text = alignment.time_format.change(float(alignment.deltas[row]))
            self.text(text, face, ink, self._columns.gutter, baseline, align=0.5)

    def _heading(self, row: int, top: int, bottom: int) -> None:
        colours, faces = self._colours, self._faces
        cells = [self._scene.cell(row, column) for column in (LEFT, RIGHT)]
        is_lit = self._scene.lit[row].any()
        for cell, edges in zip(
            cells, self._columns.edges if cells[LEFT] else [self._columns.whole] * 2, strict=True
        ):
            if cell is None:
                continue
            box = QRectF(edges[0], top, edges[1] - edges[0], bottom - top)
            fill = (
                _mix(colours.accent_wash, colours.accent, 0.12) if is_lit else self._tint(cell.backend, 0.26)
            )
            self.card(box, fill)
            self.fill(
                box.left(), top, 3, box.height(), colours.accent if is_lit else self._tint(cell.backend, 1)
            )
            left, right = edges[0] + _PADDING_PX + 3, edges[1] - _PADDING_PX
            baseline = top + 4 + faces.bold.ascent_px
            if cells[LEFT]:
                self.text(cell.title, faces.small_bold, colours.text, (left, right), baseline - 1)
                baseline += faces.small.height_px
            else:
                share = width_of("100%", faces.small)
                self.text(cell.aside, faces.small, colours.text, (right - share, right), baseline, align=1)
                right -= share + _PADDING_PX
            right -= self.text(cell.value, faces.bold, colours.text, (left, right), baseline, align=1)
            if not cells[LEFT]:
                left += self.text(cell.title, faces.bold, colours.text, (left, right), baseline)
            self.text(
                cell.detail, faces.small, _mix(colours.muted, colours.text, 0.35), (left, right), baseline
            )
        self._delta(row, (top + bottom - faces.small.height_px) / 2 + faces.small.ascent_px)

    def _sticky_heading(self, first_row: int) -> None:
        """The next heading pushes it out."""
        rows = self._alignment.rows
        heading = rows.heading_of(first_row)
        bottom = min(self._scene.header_px + self._geometry.heading_px, self._span(rows.members(heading))[1])
        top = bottom - self._geometry.heading_px
        self.fill(0, top, self._width, bottom - top, self._colours.canvas)
        self._row(heading, top, bottom)

    def _cursor(self, row: int, column: int) -> None:
        top, bottom = self._span(range(row, row + 1))
        if self._alignment.rows[row].kind == RowKind.HEADING:
            self.card(self._box(self._columns.whole, top + 3, bottom - 1), None, self._colours.accent)
        elif top < bottom:
            self.card(self._box(self._columns.edges[column], top, bottom), None, self._colours.accent)

    def _header(self) -> None:
        colours, faces, height = self._colours, self._faces, self._scene.header_px
        self.fill(0, 0, self._width, height, colours.canvas)
        self.fill(0, height - 1, self._width, 1, _mix(colours.canvas, colours.border, 0.55))
        baseline, taken = 4 + faces.small.ascent_px, 0
        for title, (left, right) in zip(self._alignment.titles, self._columns.edges, strict=True):
            taken = self.text(title, faces.small_bold, colours.muted, (left + _PADDING_PX, right), baseline)
        left, right = self._columns.edges[RIGHT]
        self.text(
            self._alignment.legend, faces.small, colours.muted, (left + taken, right), baseline, align=1
        )

    def _overview(self) -> None:
        """Beside the scroll bar: where in the whole list the time, the changes and the selection lie."""
        geometry, colours, weights = self._geometry, self._colours, self._alignment.weights
        left, bins = self._width - OVERVIEW_PX, max(self._height // 2, 1)
        if geometry.total_px + self._scene.header_px <= self._height:
            return
        place = np.minimum(geometry.tops[:-1] * bins // geometry.total_px, bins - 1)
        for spot in np.unique(place[self._scene.lit.any(axis=1)]).tolist():
            self.fill(left, spot * 2 - 1, OVERVIEW_PX, 4, _mix(colours.accent_wash, colours.accent, 0.4))
        notable = np.flatnonzero(np.abs(weights) >= _NOTABLE_CHANGE)
        notable = notable[np.argsort(np.abs(weights[notable]))]
        for spot, weight in dict(
            zip(place[notable].tolist(), weights[notable].tolist(), strict=True)
        ).items():
            ink = (
                colours.heat[-1]
                if self._alignment.deltas is None
                else colours.slower
                if weight > 0
                else colours.faster
            )
            width = max(round(abs(weight) * OVERVIEW_PX), 2)
            self.fill(self._width - width, spot * 2, width, 2, ink)


def _curve(x0: float, y0: float, x1: float, y1: float) -> QPainterPath:
    path, middle = QPainterPath(QPointF(x0, y0)), (x0 + x1) / 2
    path.cubicTo(middle, y0, middle, y1, x1, y1)
    return path
