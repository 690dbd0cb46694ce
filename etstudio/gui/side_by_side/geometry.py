"""Where rows and columns lie. Rows are in the coordinates of the whole list, not of the viewport."""

from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QFont, QFontMetrics

from etstudio.gui.widgets.text import code_font
from etstudio.model.columns import NONE, Ints, offsets_of
from etstudio.presentation.side_by_side.base import Alignment
from etstudio.presentation.side_by_side.rows import LEFT, RIGHT, AlignedRowKind, AlignedRows

MARGIN_PX = 6
OVERVIEW_PX = 9
_NARROW_GUTTER_PX = 28
_GAP_PX = 5


class Face:
    """A font with its measures."""

    def __init__(self, font: QFont, points: float, *, bold: bool = False, italic: bool = False) -> None:
        self.font = QFont(font)
        self.font.setPointSizeF(points)
        self.font.setItalic(italic)
        self.font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
        self.metrics = QFontMetrics(self.font)
        self.height_px, self.ascent_px = self.metrics.height(), self.metrics.ascent()

    def baseline(self, top: float, bottom: float) -> float:
        """Of a line half-way between."""
        return (top + bottom - self.height_px) / 2 + self.ascent_px


class Faces:
    def __init__(self, font: QFont) -> None:
        points = font.pointSizeF() if font.pointSizeF() > 0 else 9.0
        small = points * 0.88
        self.plain, self.bold = Face(font, points), Face(font, points, bold=True)
        self.small, self.small_bold = Face(font, small), Face(font, small, bold=True)
        self.ghost = Face(font, small, italic=True)
        self.code = Face(code_font(), small)


class Columns(NamedTuple):
    """Each column's left and right edge."""

    edges: tuple[tuple[int, int], tuple[int, int]]

    @classmethod
    def of(cls, alignment: Alignment, faces: Faces, width_px: int) -> "Columns":
        start, end = MARGIN_PX, width_px - OVERVIEW_PX - 2
        if not alignment.titles[LEFT]:
            return cls(((start, start), (start, end)))
        gutter = _NARROW_GUTTER_PX
        if alignment.deltas is not None:
            widest = alignment.time_format.change(-8.88e6 / (alignment.time_format.ns_per_tick or 1))
            gutter = faces.small_bold.metrics.horizontalAdvance(widest) + 10
        column = (end - start - gutter) // 2
        return cls(((start, start + column), (end - column, end)))

    @property
    def gutter(self) -> tuple[int, int]:
        return self.edges[LEFT][1], self.edges[RIGHT][0]

    @property
    def whole(self) -> tuple[int, int]:
        return self.edges[LEFT][0], self.edges[RIGHT][1]

    def at(self, x: float) -> int:
        return RIGHT if x >= sum(self.gutter) / 2 else LEFT


class RowGeometry:
    """A hidden row has no height."""

    def __init__(self, alignment: Alignment, faces: Faces, shows_source: bool) -> None:
        self._rows: AlignedRows = alignment.rows
        one, two = faces.plain.height_px, faces.plain.height_px + faces.small.height_px
        self._height_of_kind = {
            AlignedRowKind.HEADING: (one if alignment.deltas is None else two) + 14,
            AlignedRowKind.CAPTION: faces.code.height_px + 6 if shows_source else 0,
            AlignedRowKind.CELLS: two + 10,
            AlignedRowKind.BRIEF: faces.small.height_px + 6,
            AlignedRowKind.FOLD: faces.small.height_px + 6,
            AlignedRowKind.CHANGE: faces.small.height_px + 5,
        }
        self.heading_px = self._height_of_kind[AlignedRowKind.HEADING]
        self.open_folds: set[int] = set()
        self._ribbon_starts = self._rows.ribbon_starts
        # A gap sets off a kernel's fused nodes from those of the next one.
        kinds, starts = self._rows.kind, self._ribbon_starts
        is_crowded = (kinds[starts - 1] == AlignedRowKind.BRIEF) | (kinds[starts] == AlignedRowKind.BRIEF)
        self._gaps = np.zeros(len(kinds), np.int64)
        self._gaps[starts[is_crowded & self._rows.is_cells[starts - 1]]] = _GAP_PX
        self.refresh()

    def refresh(self) -> None:
        """After a change to `open_folds`."""
        heights = (
            np.array([self._height_of_kind[kind] for kind in AlignedRowKind])[self._rows.kind] + self._gaps
        )
        self.heights: Ints = np.where(np.isin(self._rows.fold, [NONE, *self.open_folds]), heights, 0)
        self.tops = offsets_of(self.heights)
        self.shown = np.flatnonzero(self.heights)
        self.stops = self.shown[
            ~np.isin(self._rows.kind[self.shown], (AlignedRowKind.CAPTION, AlignedRowKind.CHANGE))
        ]
        self._shown_tops = self.tops[self.shown]

    @property
    def total_px(self) -> int:
        return int(self.tops[-1])

    def span(self, rows: range) -> tuple[int, int]:
        return int(self.tops[rows.start] + self._gaps[rows.start]), int(self.tops[rows.stop])

    def row_at(self, y: float) -> int | None:
        return self.rows_between(y, y + 1)[0] if 0 <= y < self.total_px else None

    def rows_between(self, top: float, bottom: float) -> list[int]:
        first = max(int(np.searchsorted(self._shown_tops, top, side="right")) - 1, 0)
        rows: list[int] = self.shown[first : np.searchsorted(self._shown_tops, bottom)].tolist()
        return rows

    def ribbons_between(self, first_row: int, last_row: int) -> range:
        first, stop = np.searchsorted(self._ribbon_starts, [first_row, last_row], side="right").tolist()
        return range(max(first - 1, 0), stop)

    def stop_near(self, y: float) -> int:
        """The last row that can be selected and starts at or above `y`."""
        return int(self.stops[max(int(np.searchsorted(self.tops[self.stops], y, side="right")) - 1, 0)])
