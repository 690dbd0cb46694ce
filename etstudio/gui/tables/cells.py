"""Paints a cell: its text, a muted second line, and a bar or a colour mark."""

import re
from functools import lru_cache

from PySide6.QtCore import QObject, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QStaticText
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from etstudio.gui.tables.model import ColumnModel, Index
from etstudio.reports.colours import LIGHT, mix
from etstudio.reports.columns import Column

PADDING_PX = 6
MARK_PX = 9  # a colour mark with its gap
_BAR_HEIGHT_PX = 3
_WIDEST_BAR_DETAIL = "<0.1%"
_DETAIL_SCALE = 0.9
_LONGEST_END = 200
_PATH = re.compile(r"…?\w+(\.\w+)+")
_INDEXED = re.compile(r"…?\w+\.\d")
_BETWEEN_INDICES = re.compile(r"(?<=\d)\.[^\d.]+\.(?=\d)")


class CellPainter(QStyledItemDelegate):
    def __init__(self, model: ColumnModel, parent: QObject) -> None:
        super().__init__(parent)
        self.colours = LIGHT
        self._model = model

    def row_height_px(self, metrics: QFontMetrics) -> int:
        has_details = any(column.details is not None for column in self._model.columns)
        return 2 * metrics.height() + 6 if has_details else metrics.height() + 10

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, self.row_height_px(option.fontMetrics))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        column, row = self._model.columns[index.column()], index.internalId()
        painter.save()
        if self._model.lit[row]:
            painter.fillRect(option.rect, QColor(self.colours.accent_wash))
        box = option.rect.adjusted(PADDING_PX, 3, -PADDING_PX, -3)
        colour = column.colour(row) if column.colour else None
        if column.bar:
            self._paint_bar(painter, _bar_box(box, option.fontMetrics, column), column.fraction(row), colour)
        elif column.colour and not column.number_text:
            if colour:
                _fill_rounded(painter, QRectF(box.x(), box.y() + 2, 3, box.height() - 4), colour)
            box.adjust(MARK_PX, 0, 0, 0)
        ink = colour if colour and column.number_text and not column.bar else self.colours.text
        self._paint_texts(painter, box, option.font, column, row, ink)
        painter.restore()

    def _paint_bar(self, painter: QPainter, track: QRectF, fraction: float, colour: str | None) -> None:
        _fill_rounded(painter, track, mix(self.colours.canvas, self.colours.border, 0.4))
        if fraction:
            track.setWidth(max(track.width() * fraction, 2))
            _fill_rounded(painter, track, colour or self.colours.accent)

    def _paint_texts(
        self, painter: QPainter, box: QRect, font: QFont, column: Column, row: int, ink: str
    ) -> None:
        detail, line = column.detail(row), QRect(box)
        to_right = column.number_text is not None
        if detail or (column.bar and _has_two_lines(box, QFontMetrics(font))):
            line.setHeight(box.height() // 2)
        _draw_line(painter, line, font, ink, column.text(row), to_right)
        if detail:
            small = QFont(font)
            small.setPointSizeF(font.pointSizeF() * _DETAIL_SCALE)
            _draw_line(
                painter, line.translated(0, line.height()), small, self.colours.muted, detail, to_right
            )


def _bar_box(box: QRect, metrics: QFontMetrics, column: Column) -> QRectF:
    """Under the number and beside its detail, so that nothing hides anything."""
    if not _has_two_lines(box, metrics):
        return QRectF(box.x(), box.bottom() + 1, box.width(), _BAR_HEIGHT_PX)
    detail_px = 0 if column.details is None else metrics.horizontalAdvance(_WIDEST_BAR_DETAIL)
    return QRectF(box.x(), box.y() + box.height() * 3 // 4 - 1, box.width() - detail_px, _BAR_HEIGHT_PX)


def _has_two_lines(box: QRect, metrics: QFontMetrics) -> bool:
    return box.height() > 1.5 * metrics.height()


def _draw_line(painter: QPainter, box: QRect, font: QFont, ink: str, text: str, to_right: bool) -> None:
    line, width_px, height_px = _fitted(text, QFont(font), box.width())
    painter.setFont(font)
    painter.setPen(QColor(ink))
    left = box.x() + (box.width() - width_px) * to_right
    painter.drawStaticText(QPointF(left, box.y() + (box.height() - height_px) / 2), line)


@lru_cache(maxsize=1024)
def _fitted(text: str, font: QFont, room_px: int) -> tuple[QStaticText, float, float]:
    """Most of a table's texts repeat, and laying them out is most of a frame."""
    line = QStaticText(_elided(QFontMetrics(font), " ".join(text.splitlines()), room_px))
    line.setTextFormat(Qt.TextFormat.PlainText)
    line.prepare(font=font)
    return line, line.size().width(), line.size().height()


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
    painter.setBrush(QColor(colour))
    painter.drawRoundedRect(box, 1.5, 1.5)
