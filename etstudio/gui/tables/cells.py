"""Paints a cell: its text, a muted second line, and a bar or a colour mark."""

from PySide6.QtCore import QObject, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from etstudio.gui.tables.model import ColumnModel, Index
from etstudio.reports.colours import LIGHT, mix
from etstudio.reports.columns import Column

PADDING_PX = 6
MARK_PX = 9  # a colour mark with its gap
_BAR_HEIGHT_PX = 3
_DETAIL_SCALE = 0.9
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class CellPainter(QStyledItemDelegate):
    def __init__(self, model: ColumnModel, parent: QObject) -> None:
        super().__init__(parent)
        self.colours = LIGHT
        self._model = model

    def row_height_px(self, metrics: QFontMetrics) -> int:
        has_details = any(column.details is not None for column in self._model.columns)
        return 2 * metrics.height() + 6 if has_details else metrics.height() + 9

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, self.row_height_px(option.fontMetrics))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        column, row = self._model.columns[index.column()], index.internalId()
        painter.save()
        painter.fillRect(option.rect, self.background(row, option.state))
        box = option.rect.adjusted(PADDING_PX, 3, -PADDING_PX, -3)
        colour = column.colour(row) if column.colour else None
        if column.bar:
            self._paint_bar(painter, box, column.fraction(row), colour)
        elif column.colour and not column.number_text:
            if colour:
                _fill_rounded(painter, QRectF(box.x(), box.y() + 2, 3, box.height() - 4), colour)
            box.adjust(MARK_PX, 0, 0, 0)
        ink = colour if colour and column.number_text and not column.bar else self.colours.text
        self._paint_texts(painter, box, option.font, column, row, ink)
        painter.restore()

    def background(self, row: int, state: QStyle.StateFlag) -> QColor:
        colours = self.colours
        if self._model.lit[row]:
            return QColor(colours.accent_wash)
        return QColor(colours.raised if state & QStyle.StateFlag.State_MouseOver else colours.canvas)

    def _paint_bar(self, painter: QPainter, box: QRect, fraction: float, colour: str | None) -> None:
        """Under the number, so that neither hides the other."""
        is_tall = box.height() > 1.5 * painter.fontMetrics().height()
        top = box.bottom() - (_BAR_HEIGHT_PX + 4 if is_tall else 0)
        track = QRectF(box.x(), top, box.width(), _BAR_HEIGHT_PX)
        _fill_rounded(painter, track, mix(self.colours.canvas, self.colours.border, 0.4))
        if fraction:
            track.setWidth(max(track.width() * fraction, 2))
            _fill_rounded(painter, track, colour or self.colours.accent)

    def _paint_texts(
        self, painter: QPainter, box: QRect, font: QFont, column: Column, row: int, ink: str
    ) -> None:
        detail, line = column.detail(row), QRect(box)
        alignment = _RIGHT if column.number_text else _LEFT
        if detail or (column.bar and box.height() > 1.5 * QFontMetrics(font).height()):
            line.setHeight(box.height() // 2)
        _draw_line(painter, line, font, ink, column.text(row), alignment)
        if detail:
            small = QFont(font)
            small.setPointSizeF(font.pointSizeF() * _DETAIL_SCALE)
            _draw_line(
                painter, line.translated(0, line.height()), small, self.colours.muted, detail, alignment
            )


def _draw_line(
    painter: QPainter, box: QRect, font: QFont, ink: str, text: str, alignment: Qt.AlignmentFlag
) -> None:
    painter.setFont(font)
    painter.setPen(QColor(ink))
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, box.width())
    painter.drawText(box, alignment | Qt.TextFlag.TextSingleLine, shown)


def _fill_rounded(painter: QPainter, box: QRectF, colour: str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawRoundedRect(box, 1.5, 1.5)
