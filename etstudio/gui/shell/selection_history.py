"""Going back and forward over the selection."""

import time
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from etstudio.analysis.selection import Selection
from etstudio.gui.state.view_state import ViewState
from etstudio.model.sides import Side

_STEPS_KEPT = 200
_SAME_DRAG_S = 0.7


class _Step(NamedTuple):
    side: Side
    method: str
    selections: dict[Side, Selection]


class History(QObject):
    changed = Signal()

    def __init__(self, state: ViewState, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self._steps: list[_Step] = []
        self._at = -1
        self._is_moving = False
        self._dragged_at_s = 0.0
        state.profiles_changed.connect(self._forget)
        state.method_changed.connect(self._record)
        state.selection_changed.connect(self._record)

    def can_go(self, step: int) -> bool:
        return 0 <= self._at + step < len(self._steps)

    def go(self, step: int) -> None:
        if not self.can_go(step):
            return
        self._at += step
        side, method, selections = self._steps[self._at]
        self._is_moving = True
        try:
            self._reach(side, method)
            if len(selections) == 2:
                self._state.select_both(selections["a"], selections["b"])
            else:
                self._state.select(selections[side])
        finally:
            self._is_moving = False
        self.changed.emit()

    def _reach(self, side: Side, method: str) -> None:
        """A method that one side lacks is reached through one that both have."""
        state = self._state
        if side not in state.timings and state.comparison and state.comparison.methods:
            state.show_method(state.comparison.methods[0].timing(state.side).method.name)
        state.show_side(side)
        state.show_method(method)

    def _forget(self) -> None:
        self._steps, self._at = [], -1
        self.changed.emit()

    def _record(self, _origin: object = None) -> None:
        state = self._state
        if self._is_moving or state.method is None or not any(state.selections.values()):
            return
        step = _Step(state.side, state.method.name, dict(state.selections))
        if self._steps and self._steps[self._at] == step:
            return
        is_range, now_s = state.selection.kind == "range", time.monotonic()
        if is_range and now_s - self._dragged_at_s < _SAME_DRAG_S:
            self._at = max(self._at - 1, -1)  # One drag selects many ranges, and is one step.
        self._dragged_at_s = now_s if is_range else 0.0
        self._steps = [*self._steps[: self._at + 1], step][-_STEPS_KEPT:]
        self._at = len(self._steps) - 1
        self.changed.emit()
