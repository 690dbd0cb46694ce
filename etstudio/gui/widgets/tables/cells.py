"""Paints a cell: its text, a muted second line, and a bar or a colour mark."""

import re
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QStaticText
from PySide6.QtWidgets import QAbstractItemView, QStyledItemDelegate, QStyleOptionViewItem

from etstudio.gui.widgets.qt_colours import qt_colour
from etstudio.gui.widgets.tables.model import ColumnModel, Index
from etstudio.presentation.colours import LIGHT, mix
from etstudio.presentation.columns import Column

PADDING_PX = 6
MARK_PX = 9  # a colour mark with its gap
_BAR_HEIGHT_PX = 3
_WIDEST_BAR_DETAIL = "<0.1%"
_DETAIL_SCALE = 0.9
_LONGEST_END = 200
_PATH = re.compile(r"…?\w+(\.\w+)+")
_INDEXED = re.compile(r"…?\w+\.\d")
_BETWEEN_INDICES = re.compile(r"(?<=\d)\.[^\d.]+\.(?=\d)")


class _Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class _Face:
    def __init__(self, font: QFont) -> None:
        self.font, self.metrics = font, QFontMetrics(font)
        self.height_px = self.metrics.height()
        self.bar_detail_px = self.metrics.horizontalAdvance(_WIDEST_BAR_DETAIL)


class CellPainter(QStyledItemDelegate):
    def __init__(self, model: ColumnModel, view: QAbstractItemView) -> None:
        super().__init__(view)
        self.colours = LIGHT
        self.on_last_line: list[int] = []  # columns with no room of their own
        self._model, self._view = model, view

    def row_height_px(self, metrics: QFontMetrics) -> int:
        has_details = any(column.details is not None for column in self._model.columns)
        cells_px = 2 * metrics.height() + 6 if has_details else metrics.height() + 10
        return cells_px + metrics.height() * bool(self.on_last_line)

    def last_line(self, row: int) -> str:
        columns = (self._model.columns[at] for at in self.on_last_line)
        return " · ".join(f"{own.title} {own.text(row)}" for own in columns if own.text(row))

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, self.row_height_px(option.fontMetrics))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        column, row, rect = self._model.columns[index.column()], index.internalId(), option.rect
        faces = _faces(option.font.toString())
        painter.save()
        if self._model.lit[row]:
            painter.fillRect(rect, qt_colour(self.colours.accent_wash))
        box = _Box(rect.x() + PADDING_PX, rect.y() + 3, rect.width() - 2 * PADDING_PX, rect.height() - 6)
        if self.on_last_line:
            box = box._replace(height=box.height - faces[0].height_px)
            # Cells are painted one by one, so each paints its own part of the line.
            painter.setClipRect(rect)
            left = self._view.visualRect(self._model.index_of(row)).x() + PADDING_PX
            left += MARK_PX * bool(self._model.columns[0].colour)
            room_px = self._view.viewport().width() - left - PADDING_PX
            line = _Box(left, box.y + box.height + 1, room_px, faces[0].height_px)
            _draw_line(painter, line, faces[1], self.colours.muted, self.last_line(row), to_right=False)
        colour = column.colour(row) if column.colour else None
        if column.bar:
            self._paint_bar(painter, _bar_box(box, faces[0], column), column.fraction(row), colour)
        elif column.colour and not column.number_text:
            if colour:
                _fill_rounded(painter, QRectF(box.x, box.y + 2, 3, box.height - 4), colour)
            box = box._replace(x=box.x + MARK_PX, width=box.width - MARK_PX)
        text_colour = colour if colour and column.number_text and not column.bar else self.colours.text
        self._paint_texts(painter, box, faces, column, row, text_colour)
        painter.restore()

    def _paint_bar(self, painter: QPainter, track: QRectF, fraction: float, colour: str | None) -> None:
        _fill_rounded(painter, track, mix(self.colours.canvas, self.colours.border, 0.4))
        if fraction:
            track.setWidth(max(track.width() * fraction, 2))
            _fill_rounded(painter, track, colour or self.colours.accent)

    def _paint_texts(
        self,
        painter: QPainter,
        box: _Box,
        faces: tuple[_Face, _Face],
        column: Column,
        row: int,
        text_colour: str,
    ) -> None:
        detail, to_right = column.detail(row), column.number_text is not None
        x, y, width, height = box
        if detail or (column.bar and _has_two_lines(box, faces[0])):
            height //= 2
        _draw_line(painter, _Box(x, y, width, height), faces[0], text_colour, column.text(row), to_right)
        if detail:
            _draw_line(
                painter, _Box(x, y + height, width, height), faces[1], self.colours.muted, detail, to_right
            )


@lru_cache(maxsize=4)
def _faces(font_key: str) -> tuple[_Face, _Face]:
    """Of the first line and of the second."""
    font = QFont()
    font.fromString(font_key)
    small = QFont(font)
    small.setPointSizeF(font.pointSizeF() * _DETAIL_SCALE)
    return _Face(font), _Face(small)


def _bar_box(box: _Box, face: _Face, column: Column) -> QRectF:
    """Under the number and beside its detail, so that nothing hides anything."""
    if not _has_two_lines(box, face):
        return QRectF(box.x, box.y + box.height, box.width, _BAR_HEIGHT_PX)
    detail_px = 0 if column.details is None else face.bar_detail_px
    return QRectF(box.x, box.y + box.height * 3 // 4 - 1, box.width - detail_px, _BAR_HEIGHT_PX)


def _has_two_lines(box: _Box, face: _Face) -> bool:
    return box.height > 1.5 * face.height_px


def _draw_line(
    painter: QPainter, box: _Box, face: _Face, text_colour: str, text: str, to_right: bool
) -> None:
    line, width_px, height_px = _fitted(text, face, box.width)
    painter.setFont(face.font)
    painter.setPen(qt_colour(text_colour))
    left = box.x + (box.width - width_px) * to_right
    painter.drawStaticText(QPointF(left, box.y + (box.height - height_px) / 2), line)


@lru_cache(maxsize=2048)
def _fitted(text: str, face: _Face, room_px: int) -> tuple[QStaticText, float, float]:
    """Most of a table's texts repeat, and laying them out is most of a frame."""
    line = QStaticText(_elided(face.metrics, " ".join(text.splitlines()), room_px))
    line.setTextFormat(Qt.TextFormat.PlainText)
    line.prepare(font=face.font)
    size = line.size()
    return line, size.width(), size.height()


def _elided(metrics: QFontMetrics, text: str, width_px: int) -> str:
    """A module's path loses the steps before its layer's index, and then the names between its indices.

    Else a name loses its middle, and a sentence its end.
    """
    if len(text) > 2 * _LONGEST_END:  # Each step below measures all of it.
        text = f"{text[:_LONGEST_END]}…{text[-_LONGEST_END:]}"
    while _PATH.fullmatch(text) and not _INDEXED.match(text) and metrics.horizontalAdvance(text) >= width_px:
        text = "…" + text.partition(".")[2]
    while " " not in text and _BETWEEN_INDICES.search(text) and metrics.horizontalAdvance(text) >= width_px:
        text = _BETWEEN_INDICES.sub("…", text, count=1)
    is_name = " " not in text or text[-1].isdigit()
    mode = Qt.TextElideMode.ElideMiddle if is_name else Qt.TextElideMode.ElideRight
    return metrics.elidedText(text, mode, width_px)


def _fill_rounded(painter: QPainter, box: QRectF, colour: str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(qt_colour(colour))
    painter.drawRoundedRect(box, 1.5, 1.5)
