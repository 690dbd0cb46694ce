"""A graph as plain blocks of colour, for the minimap and for a view from far away."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter

from etstudio.layout.scene import BoxKind
from etstudio.model.columns import Flags, Floats, Ints, ints
from etstudio.presentation.colours import mix
from etstudio.presentation.graph_drawing import Drawing

_CELL_PX = 3  # Of the boxes that start in one cell, the hottest is drawn.
_SMALLEST_FRAME_PX = 24


def paint_blocks(
    painter: QPainter, drawing: Drawing, boxes: Ints, rects_px: Floats, lit: Flags | None
) -> None:
    """`rects_px` are where `boxes` go."""
    colours, kind, (palette, shade, _) = drawing.colours, drawing.scene.kind[boxes], drawing.shading
    painter.setPen(QColor(colours.border))
    frames = (kind == BoxKind.OPEN) & (rects_px[:, 3] - rects_px[:, 1] >= _SMALLEST_FRAME_PX)
    painter.drawRects(_qt_rects(rects_px[frames]))

    solid = np.flatnonzero((kind == BoxKind.NODE) | (kind == BoxKind.CLOSED))
    shades = shade[boxes[solid]] if lit is None else np.where(lit[boxes[solid]], shade[boxes[solid]], 0)
    kept = _one_to_a_cell(rects_px[solid], shades)
    kept = kept[np.argsort(shades[kept], kind="stable")]
    for rect, each in zip(_whole_pixels(rects_px[solid[kept]]), shades[kept].tolist(), strict=True):
        painter.fillRect(*rect, _block_colour(palette[each], colours.muted, each / len(palette)))


def paint_marks(painter: QPainter, rects_px: Floats, colour: str) -> None:
    if not len(rects_px):
        return
    kept = _one_to_a_cell(rects_px, np.zeros(len(rects_px), np.int64))
    painter.setPen(QColor(colour))
    painter.drawRects(_qt_rects(rects_px[kept] + [-1, -1, 0, 0]))


def _one_to_a_cell(rects_px: Floats, rank: Ints) -> Ints:
    cells = ints(rects_px[:, :2] // _CELL_PX)
    order = np.argsort(-rank.astype(np.int16), kind="stable")
    return order[np.unique((cells[:, 1] * 2**24 + cells[:, 0])[order], return_index=True)[1]]


@lru_cache(maxsize=512)
def _block_colour(fill: str, muted: str, strength: float) -> QColor:
    """With no outline, a pale box would vanish."""
    return QColor(mix(fill, muted, 0.3 * (1 - strength)))


def _qt_rects(rects_px: Floats) -> list[QRect]:
    return [QRect(*rect) for rect in _whole_pixels(rects_px)]


def _whole_pixels(rects_px: Floats) -> list[tuple[int, int, int, int]]:
    """Corners and sizes."""
    rects = rects_px.clip(-4, 2**14)
    rects[:, 2:] = np.maximum(rects[:, 2:] - rects[:, :2], _CELL_PX - 1)
    return list(map(tuple, ints(rects.round()).tolist()))
