"""Python source with line numbers and times in its margin."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple, cast

from pygments.lexers.python import PythonLexer
from pygments.token import Token, _TokenType, is_token_subtype
from PySide6.QtCore import QEvent, QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCharFormat,
    QTextCursor,
    QTextFormat,
    QTextLayout,
    QWheelEvent,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from etstudio.analysis.source import SourceLine
from etstudio.gui.widgets.text import code_font
from etstudio.model.columns import NONE
from etstudio.presentation.colours import LIGHT, SERIES, Colours, heat_colour, mix

_SLICE_S = 0.008  # of highlighting, between the window's other work
_PADDING_PX = 5
_NO_BREAKS = str.maketrans(dict.fromkeys("\r\n\u2028\u2029\ufdd0\ufdd1", " "))


class MarginTime(NamedTuple):
    text: str
    heat: float | None
    tooltip: str


class SourceText(QPlainTextEdit):
    line_chosen = Signal(int)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent, readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        font = code_font()
        font.setPointSizeF(self.font().pointSizeF() * 0.92)
        self.setFont(font)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.numbers: list[int] = []  # of each block; -1 for a gap
        self.margin_times: dict[int, MarginTime] = {}  # by line number
        self._times_px = self._numbers_px = 0
        self._colours = LIGHT
        self._margin = _Margin(self)
        self._highlighting: Iterator[None] = iter(())
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._highlight_some)
        self.updateRequest.connect(self._update_margin)

    @property
    def is_highlighted(self) -> bool:
        return not self._timer.isActive()

    @property
    def cursor_line(self) -> int:
        return self.line_of(self.textCursor())

    def show_lines(self, lines: Mapping[int, str], colours: Colours) -> None:
        """By number. A gap is marked wherever numbers are missing."""
        self.numbers, self._colours = [], colours
        for previous, number in pairwise([0, *sorted(lines)]):
            self.numbers += [NONE, number] if number > previous + 1 else [number]
        # Qt would start a new block at some characters that Python takes as part of a line.
        text = "\n".join("⋯" if at == NONE else lines[at].translate(_NO_BREAKS) for at in self.numbers)
        self.setPlainText(text)
        self._highlighting = self._highlight(text)
        self._timer.start()

    def show_times(self, lines: Mapping[int, SourceLine], text: Callable[[float], str]) -> None:
        hottest = max((line.own for line in lines.values() if line.own > 0), default=1)
        self.margin_times = {
            number: _margin_time(line, hottest, text)
            for number, line in lines.items()
            if not math.isnan(line.total)
        }
        measure = self.fontMetrics().horizontalAdvance
        self._times_px = max(
            (measure(shown.text) + 2 * _PADDING_PX for shown in self.margin_times.values()), default=0
        )
        self._numbers_px = measure(str(max(self.numbers))) + 2 * _PADDING_PX if self.numbers else 0
        self._fit_margin()

    def light(self, current: int | None, others: set[int], scroll: bool) -> None:
        marks = []
        for block, number in enumerate(self.numbers):
            if number == current or number in others:
                mark = QTextEdit.ExtraSelection()
                mark.cursor = QTextCursor(self.document().findBlockByNumber(block))
                wash = mix(self._colours.canvas, self._colours.accent_wash, 1 if number == current else 0.5)
                mark.format.setBackground(QColor(wash))
                mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
                marks.append(mark)
                if scroll and number == current:
                    self.setTextCursor(mark.cursor)
                    self.centerCursor()
                    self._skip_indent(mark.cursor.block().text())
        self.setExtraSelections(marks)

    def paint_margin(self, painter: QPainter) -> None:
        colours, block, right = self._colours, self.firstVisibleBlock(), Qt.AlignmentFlag.AlignRight
        painter.setFont(self.font())
        painter.fillRect(self._margin.rect(), QColor(colours.raised))
        while block.isValid() and self.numbers:
            box = self.blockBoundingGeometry(block).translated(self.contentOffset()).toRect()
            if box.top() > self._margin.height():
                break
            number = self.numbers[block.blockNumber()]
            cell = QRect(0, box.top(), self._times_px, box.height())
            painter.setPen(QColor(colours.muted))
            if number != NONE:
                painter.drawText(cell.adjusted(0, 0, self._numbers_px - _PADDING_PX, 0), right, str(number))
            if shown := self.margin_times.get(number):
                if shown.heat is not None:
                    painter.fillRect(cell, QColor(heat_colour(colours, shown.heat)))
                    painter.setPen(QColor(colours.text))
                painter.drawText(cell.adjusted(0, 0, -_PADDING_PX, 0), right, shown.text)
            block = block.next()

    def line_of(self, cursor: QTextCursor) -> int:
        return self.numbers[cursor.blockNumber()] if self.numbers else NONE

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and not self.textCursor().hasSelection():
            self.line_chosen.emit(self.cursor_line)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.line_chosen.emit(self.cursor_line)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_margin()

    def _skip_indent(self, line: str) -> None:
        """As far as it takes to show the whole line."""
        measure = self.fontMetrics().horizontalAdvance
        indent_px, excess_px = measure(line) - measure(line.lstrip()), measure(line) - self.viewport().width()
        self.horizontalScrollBar().setValue(min(indent_px - measure("    "), excess_px + 2 * _PADDING_PX))

    def _fit_margin(self) -> None:
        width = self._times_px + self._numbers_px
        self.setViewportMargins(width, 0, 0, 0)
        self._margin.setGeometry(0, self.viewport().y(), width, self.viewport().height())
        self._margin.update()

    def _update_margin(self) -> None:
        self._margin.update()

    def _highlight_some(self) -> None:
        deadline = time.monotonic() + _SLICE_S
        for _ in self._highlighting:
            if time.monotonic() > deadline:
                return
        self._timer.stop()

    def _highlight(self, text: str) -> Iterator[None]:
        """Pauses after each line, so that a long file never holds up the window."""
        formats, block, column = _formats(self._colours), self.document().firstBlock(), 0
        spans: list[QTextLayout.FormatRange] = []
        for _, token, value in PythonLexer().get_tokens_unprocessed(text + "\n"):
            look = next((look for kind, look in formats if is_token_subtype(token, kind)), None)
            for at, piece in enumerate(value.split("\n")):
                if at:
                    if spans:
                        block.layout().setFormats(spans)
                        self.document().markContentsDirty(block.position(), block.length())
                    block, spans, column = block.next(), [], 0
                    yield
                length = len(piece.encode("utf-16-le", "surrogatepass")) // 2  # as Qt counts
                if look and length:
                    span = QTextLayout.FormatRange()
                    span.start, span.length, span.format = column, length, look
                    spans.append(span)
                column += length


class _Margin(QWidget):
    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            line = self._text.line_of(self._text.cursorForPosition(QPoint(0, event.y())))
            shown = self._text.margin_times.get(line)
            self.setToolTip(shown.tooltip if shown else "")
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._text.paint_margin(painter)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._text.setTextCursor(self._text.cursorForPosition(QPoint(0, int(event.position().y()))))
        self._text.line_chosen.emit(self._text.cursor_line)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._text.wheelEvent(event)

    @property
    def _text(self) -> SourceText:
        return cast(SourceText, self.parent())


def _margin_time(line: SourceLine, hottest: float, text: Callable[[float], str]) -> MarginTime:
    """The line's own cost, unless most of its cost is in what it calls."""
    own, total = text(line.own), text(line.total)
    tooltip = f"The line’s own nodes: {own}\nWith all that it calls: {total}"
    if 2 * line.own >= line.total:
        return MarginTime(own, line.own / hottest, tooltip)
    return MarginTime(f"Σ {total}", None, tooltip)


def _formats(colours: Colours) -> list[tuple[_TokenType, QTextCharFormat]]:
    foregrounds = {
        Token.Comment: colours.muted,
        Token.Keyword: colours.accent,
        Token.Operator.Word: colours.accent,
        Token.Literal.String: mix(SERIES[2], colours.text, 0.3),
        Token.Literal.Number: colours.warning,
        Token.Name.Function: mix(SERIES[4], colours.text, 0.3),
        Token.Name.Class: mix(SERIES[4], colours.text, 0.3),
        Token.Name.Decorator: colours.warning,
    }
    formats = [(token, QTextCharFormat()) for token in foregrounds]
    for token, look in formats:
        look.setForeground(QColor(foregrounds[token]))
    return formats
