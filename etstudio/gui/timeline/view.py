"""The tracks under the mouse and the keyboard, with Perfetto's habits."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QElapsedTimer, QEvent, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QContextMenuEvent, QCursor, QFocusEvent, QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QToolTip, QWidget

from etstudio.analysis.labels import source_location
from etstudio.gui.timeline.canvas import TrackCanvas
from etstudio.gui.timeline.hover_keys import HoverKeys
from etstudio.gui.timeline.lane import Lane
from etstudio.gui.widgets.context_menus import add_copies, context_menu
from etstudio.gui.widgets.text import plain_tooltip
from etstudio.presentation.timeline.spans import Span, Spans

Key = Qt.Key

_GLIDES = {Key.Key_W: (-1, 0), Key.Key_S: (1, 0), Key.Key_A: (0, -1), Key.Key_D: (0, 1)}  # zoom, pan
_TAP_S = 0.1  # A key that is only tapped glides for this long.
_ZOOM_PER_S = 24
_PAN_PX_PER_S = 1200
_ZOOM_PER_NOTCH = 1.35
_LEAST_SEEN_PX = 3  # A selection thinner than this is zoomed to.


class TrackView(TrackCanvas):
    span_chosen = Signal(object, object)  # Lane, Span
    range_chosen = Signal(object, object, object)  # Lane, start, end
    nothing_chosen = Signal()
    run_stepped = Signal(int)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._pressed_at: QPointF | None = None
        self._is_panning = False
        self._held: set[Key] = set()
        self._glide_clock = QElapsedTimer()
        self._glider = QTimer(self, interval=16)
        self._glider.timeout.connect(self._keep_gliding)
        HoverKeys(self, {*_GLIDES, Key.Key_F, Key.Key_Comma, Key.Key_Period})
        self.setFocusPolicy(Qt.FocusPolicy.WheelFocus)
        self.setAccessibleName("Timeline tracks")

    def selected_range(self) -> tuple[int, int] | None:
        """Of the shown runs' selected events, from the lanes' origins."""
        ranges = []
        for lane in self.lanes:
            chosen = lane.lights.selection.time_range
            for start, end in [chosen] if chosen else map(_extent, lane.selected()):
                ranges.append((start - lane.origin, end - lane.origin))
        return (min(ranges)[0], max(end for _, end in ranges)) if ranges else None

    def reveal_selection(self) -> None:
        if extent := self.selected_range():
            ticks = extent[1] - extent[0]
            if ticks and ticks < _LEAST_SEEN_PX * self.ticks_per_px:
                self.fit(*extent, margin=8)
            else:
                self.reveal(*extent)

    def fit_selection(self) -> None:
        """Goes back to the whole run when the selection is fitted already."""
        before = self.shown_range
        if self.current:
            lane, span = self.current
            self.fit(span.start - lane.origin, span.end - lane.origin, margin=0.15)
        elif extent := self.selected_range():
            self.fit(*extent, margin=0.15)
        if self.shown_range == before:
            self.fit_run()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.lanes and event.button() in (Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton):
            shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._pressed_at = event.position()
            self._is_panning = shifted or event.button() == Qt.MouseButton.MiddleButton

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at, pressed_at = event.position(), self._pressed_at
        if not self.lanes:
            return
        if pressed_at is None:
            self._hover(self._found_at(at))
        elif self._is_panning:
            self._hover(None)
            self.pan(pressed_at.x() - at.x())
            self._pressed_at = at
        elif self.dragged or abs(at.x() - pressed_at.x()) > 4:
            self._hover(None)
            lane = self.lane_at(pressed_at.y())
            start, end = (lane.tick_at(max(point.x(), lane.area.left())) for point in (pressed_at, at))
            self.dragged = lane, start, end
            self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed_at, dragged = self._pressed_at, self.dragged
        self._pressed_at = self.dragged = None
        if dragged:
            self.current = None
            self.range_chosen.emit(dragged[0], *sorted(dragged[1:]))
        elif pressed_at is not None and not self._is_panning:
            self._choose(self._found_at(pressed_at))
        self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if found := self._found_at(event.position()):
            self.fit_span(*found)
        else:
            self.fit_run()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        self._hover(None)
        if abs(turn.x()) > abs(turn.y()) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.pan(-(turn.x() or turn.y()))
        else:
            self.zoom(_ZOOM_PER_NOTCH ** (-turn.y() / 120), event.position().x())

    def viewportEvent(self, event: QEvent) -> bool:
        """The scene would answer a resting pointer by hiding the tooltip."""
        return event.type() == QEvent.Type.ToolTip or bool(super().viewportEvent(event))

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        menu = context_menu(self)
        if found := self._found_at(QPointF(event.pos())) if by_mouse else self._stepping_stone():
            lane, span = found
            location = source_location(lane.wording.source(span))
            name, details = lane.tracks.name(span), lane.wording.tooltip(span)
            add_copies(menu, {"name": name, "details": details, "source location": location})
            menu.addSeparator()
            menu.addAction("Zoom to this", partial(self.fit_span, lane, span))
        menu.addAction("Fit the run\t0", self.fit_run)
        menu.addAction("Fit the whole dump\tShift+F", self.fit_all)
        menu.popup(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        commands: dict[Key, Callable[[], object]] = {
            Key.Key_F: self.fit_all if shifted else self.fit_selection,
            Key.Key_Escape: partial(self._choose, None),
            Key.Key_BracketLeft: partial(self.run_stepped.emit, -1),
            Key.Key_BracketRight: partial(self.run_stepped.emit, 1),
            Key.Key_Up: partial(self._step, across=True, onward=False),
            Key.Key_Down: partial(self._step, across=True, onward=True),
            **dict.fromkeys((Key.Key_Comma, Key.Key_Left), partial(self._step, across=False, onward=False)),
            **dict.fromkeys((Key.Key_Period, Key.Key_Right), partial(self._step, across=False, onward=True)),
            **dict.fromkeys((Key.Key_0, Key.Key_Home), self.fit_run),
        }
        key = Key(event.key())
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier or key not in commands | _GLIDES:
            event.ignore()
        elif key in commands:
            commands[key]()
        elif key not in self._held:
            self._held.add(key)
            self._glide(_TAP_S)
            self._glide_clock.start()
            self._glider.start(round(_TAP_S * 1000))

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self._held.discard(Key(event.key()))

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._held.clear()

    def _keep_gliding(self) -> None:
        """A held key moves the view with every frame, not with the keyboard's repeats."""
        if self._held:
            self._glide(min(self._glide_clock.restart() / 1000, _TAP_S / 2))
            self._glider.start(16)
        else:
            self._glider.stop()

    def _glide(self, seconds: float) -> None:
        zoom, pan = map(sum, zip(*(_GLIDES[key] for key in self._held), strict=True))
        self._hover(None)
        self.zoom(_ZOOM_PER_S ** (zoom * seconds), self._zoom_x())
        self.pan(pan * _PAN_PX_PER_S * seconds)

    def _zoom_x(self) -> float:
        """The pointer's; or else the selection's, if that is in view."""
        if self.underMouse():
            return float(self.mapFromGlobal(QCursor.pos()).x())
        if found := self._stepping_stone():
            lane, span = found
            if lane.area.left() < (x := lane.x_of(span.start + span.ticks // 2)) < lane.area.right():
                return x
        return float(self.width() + self.gutter_px) / 2

    def _stepping_stone(self) -> tuple[Lane, Span] | None:
        """The event that was last chosen here, or else the first one lit, or else the run."""
        if self.current or not self.lanes:
            return self.current
        for lane in reversed(self.lanes):
            if lit := lane.selected():
                return lane, min((spans.at(0) for spans in lit), key=lambda span: span.start)
        lane = self.lanes[-1]
        return lane, lane.run or lane.tracks.block(0)

    def _step(self, across: bool, onward: bool) -> None:
        if found := self._stepping_stone():
            lane, span = found
            if reached := (lane.tracks.across if across else lane.tracks.beside)(span, onward):
                if not across or reached.ticks < self.ticks_per_px * self.width():
                    self.reveal(reached.start - lane.origin, reached.end - lane.origin)
                self._choose((lane, reached))

    def _choose(self, found: tuple[Lane, Span] | None) -> None:
        if found:
            self.span_chosen.emit(*found)
            # Choosing a run of another method makes new lanes.
            found = next(((lane, found[1]) for lane in self.lanes if lane.side == found[0].side), None)
        else:
            self.nothing_chosen.emit()
        self.current = found
        self.viewport().update()

    def _found_at(self, point: QPointF) -> tuple[Lane, Span] | None:
        return next(((lane, span) for lane in self.lanes if (span := lane.span_at(point))), None)

    def _hover(self, found: tuple[Lane, Span] | None) -> None:
        if found != self.hovered:
            self.hovered = found
            text = found[0].wording.tooltip(found[1]) if found else ""
            QToolTip.showText(QCursor.pos(), plain_tooltip(text), self)
            self.viewport().update()


def _extent(spans: Spans) -> tuple[int, int]:
    return spans.at(0).start, spans.at(-1).end
