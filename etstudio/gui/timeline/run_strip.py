"""Every load and run as a bar as high as its latency, in the order they happened."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from etstudio.analysis.statistics import nearest_rank
from etstudio.gui.timeline.fills import method_hue
from etstudio.gui.timeline.lane import Lane
from etstudio.gui.widgets.text import plain_tooltip
from etstudio.model.columns import Ints, ints
from etstudio.presentation.colours import Colours, mix
from etstudio.presentation.timeline.blocks import BROKEN, Standing

HOLLOW = (Standing.SKIPPED, Standing.WARM_UP)
HATCHED = (Standing.LOAD, Standing.NO_RUN)

_HINT = "Drag to choose runs"
_WIDEST_SLOT_PX = 20
_TOP_PX, _FOOT_PX = 4, 6
_HEADROOM = 2.5  # Bars end at this many medians, so that one slow run does not flatten the rest.


def standing_colour(colours: Colours, standing: Standing, method: int) -> str:
    return {
        Standing.TYPICAL: mix(colours.canvas, colours.accent, 0.5),
        Standing.COUNTED: mix(colours.canvas, colours.muted, 0.35),
        Standing.WARM_UP: colours.warning,
        Standing.OTHER_METHOD: method_hue(method),
        Standing.OTHER_GROUP: method_hue(method + 1),
        Standing.FAILED: colours.slower,
        Standing.DAMAGED: colours.slower,
    }.get(standing, mix(colours.canvas, colours.muted, 0.7))


class RunStrip(QWidget):
    block_chosen = Signal(object, int)  # Lane, block
    blocks_dragged = Signal(object, int, int)  # Lane, first and last block

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.lane: Lane | None = None
        self._bars: QPixmap | None = None
        self._full_ticks = 1.0
        self._pressed_x: float | None = None
        self._dragged: tuple[int, int] | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMinimumSize(40, 2 * self.fontMetrics().height() + 6)
        self.setAccessibleName("Runs")
        self._arrange()

    def show_lane(self, lane: Lane | None) -> None:
        self.lane, self._pressed_x, self._dragged = lane, None, None
        self._arrange()
        if lane:
            profile = lane.tracks.profile
            runs = [method.runs.ticks for method in profile.methods if len(method.runs)] or [
                profile.blocks.ticks
            ]
            self._full_ticks = max(1, *map(_tallest_ticks, runs))
        self.update()

    def slot_rect(self, first: int, last: int) -> QRectF:
        return QRectF(first * self._slot_px, 0, max((last + 1 - first) * self._slot_px, 2), self.height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (lane := self.lane):
            return
        self._bars = self._bars or self._paint_bars(lane)
        accent = QColor(lane.colours.accent)
        with QPainter(self) as painter:
            if self._dragged:
                painter.fillRect(self.slot_rect(*self._dragged), QColor(lane.colours.accent_wash))
            painter.drawPixmap(0, 0, self._bars)
            # Inset, since a fitted run has a sliver of its neighbours beside it.
            edges = (lane.area.left() + lane.area.width() * inset for inset in (0.013, 0.987))
            in_view = self.slot_rect(*(lane.tracks.block_at(lane.tick_at(x)).item for x in edges))
            painter.fillRect(
                QRectF(in_view.left(), self._base_px + 2, max(in_view.width() - 1, 2), 2), accent
            )
            if lane.run:
                height_px = int(self._heights_px(lane, np.array([lane.run.item]))[0])
                painter.fillRect(self._bar_rect(lane.run.item, height_px, least_px=2), accent)
            if self.hasFocus():
                painter.setPen(accent)
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self._is_on_bars(event.position()):
            self._pressed_x = event.position().x()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x, text = event.position().x(), ""
        if self._pressed_x is not None and (self._dragged or abs(x - self._pressed_x) > 4):
            self._dragged = self._block_at(min(x, self._pressed_x)), self._block_at(max(x, self._pressed_x))
            self.update()
        elif self.lane and self._is_on_bars(event.position()):
            about = self.lane.wording.tooltip(self.lane.tracks.block(self._block_at(x)))
            text = f"{about}\nDrag across runs to choose those behind every number."
        QToolTip.showText(event.globalPosition().toPoint(), plain_tooltip(text), self)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed_x, dragged = self._pressed_x, self._dragged
        self._pressed_x = self._dragged = None
        self.update()
        if dragged and dragged[0] != dragged[1]:
            self.blocks_dragged.emit(self.lane, *dragged)
        elif pressed_x is not None:
            self.block_chosen.emit(self.lane, self._block_at(pressed_x))

    def leaveEvent(self, event: QEvent) -> None:
        QToolTip.hideText()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        if step and (lane := self.lane):
            block = lane.tracks.block_at(lane.tick_at(lane.area.center().x())).item
            self.block_chosen.emit(lane, min(max(block + step, 0), self._count - 1))
        else:
            event.ignore()

    def _arrange(self) -> None:
        self._count = len(self.lane.tracks.profile.blocks) if self.lane else 0
        slot_px = min(self.width() / max(self._count, 1), _WIDEST_SLOT_PX)
        self._slot_px = slot_px // 1 if slot_px >= 6 else slot_px
        self._base_px = self.height() - _FOOT_PX
        self._bars, self._drawn = None, ints()

    def _is_on_bars(self, point: QPointF) -> bool:
        return 0 <= point.x() < self._count * self._slot_px

    def _block_at(self, x: float) -> int:
        """Where blocks share a pixel, the one that is drawn there."""
        first = min(max(int(x / self._slot_px), 0), self._count - 1)
        return int(self._drawn[int(x)]) if self._slot_px < 1 and 0 <= x < len(self._drawn) else first

    def _drawn_blocks(self, lane: Lane) -> Ints:
        """Of the blocks that share a pixel, the failed one or else the highest."""
        blocks = np.arange(self._count)
        if self._count <= self.width():
            return blocks
        rank = self._heights_px(lane, blocks) + self.height() * np.isin(lane.wording.standings, BROKEN)
        firsts = np.ceil(np.arange(self.width()) / self._slot_px).astype(np.int64)
        drawn: Ints = np.maximum.reduceat(rank * self._count + blocks, firsts) % self._count
        return drawn

    def _heights_px(self, lane: Lane, blocks: Ints) -> Ints:
        full_px = self._base_px - _TOP_PX
        heights = lane.tracks.profile.blocks.ticks[blocks] / self._full_ticks * full_px
        return np.clip(heights.round(), 2, full_px + 1).astype(np.int64)

    def _bar_rect(self, block: int, height_px: int, least_px: int = 1) -> QRectF:
        left, right = int(block * self._slot_px), int((block + 1) * self._slot_px)
        gap_px = 2 if self._slot_px >= 12 else 1 if self._slot_px >= 3 else 0
        return QRectF(left, self._base_px - height_px, max(right - left - gap_px, least_px), height_px)

    def _paint_bars(self, lane: Lane) -> QPixmap:
        pixmap = QPixmap(self.size() * self.devicePixelRatioF())
        pixmap.setDevicePixelRatio(self.devicePixelRatioF())
        pixmap.fill(Qt.GlobalColor.transparent)
        blocks = self._drawn = self._drawn_blocks(lane)
        bars = np.column_stack([blocks, self._heights_px(lane, blocks)])
        looks = np.column_stack([lane.wording.standings[blocks], lane.tracks.profile.blocks.method[blocks]])
        with QPainter(pixmap) as painter:
            painter.setFont(self.font())
            for standing, method in set(map(tuple, looks.tolist())):
                alike = bars[(looks == (standing, method)).all(axis=1)].tolist()
                _paint_alike(
                    painter, [self._bar_rect(*bar) for bar in alike], lane.colours, Standing(standing), method
                )
            room = QRectF(self.rect()).adjusted(self._count * self._slot_px + 12, 0, 0, 0)
            if len(lane.run_blocks) > 2 and self.fontMetrics().horizontalAdvance(_HINT) < room.width():
                painter.setPen(QColor(lane.colours.muted))
                painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, _HINT)
        return pixmap


def _paint_alike(
    painter: QPainter, rects: list[QRectF], colours: Colours, standing: Standing, method: int
) -> None:
    ink = QColor(standing_colour(colours, standing, method))
    is_failed, is_outlined = standing in BROKEN, standing in HOLLOW + HATCHED
    painter.setPen(QColor(colours.canvas) if is_failed else ink)
    painter.setBrush(QBrush(ink, Qt.BrushStyle.BDiagPattern) if standing in HATCHED else QBrush())
    for rect in rects:
        if is_failed:
            rect.setTop(_TOP_PX)
        if is_outlined:
            painter.drawRect(rect.adjusted(0, 0, -1, -1))
        else:
            painter.fillRect(rect, ink)
        if is_failed and rect.width() > 8:
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, "×")
        elif rect.top() < _TOP_PX:  # A cap shows that the bar is cut short.
            painter.fillRect(QRectF(rect.left(), 0, rect.width(), 1), ink)


def _tallest_ticks(ticks: Ints) -> float:
    ordered = np.sort(ticks)
    return min(float(ordered[-1]), _HEADROOM * float(ordered[nearest_rank(len(ticks), 50)]))
