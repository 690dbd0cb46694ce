"""Going back and forward over the selection, and bookmarks."""

import time
from typing import NamedTuple

import msgspec
from PySide6.QtCore import QObject, Signal

from etstudio.analysis.selection import Selection, select_events, select_module, select_nodes
from etstudio.analysis.sides import Side
from etstudio.analysis.wording import selection_title
from etstudio.gui import settings
from etstudio.gui.state import ViewState
from etstudio.model.profile import Method

_STEPS_KEPT = 200
_SAME_DRAG_S = 0.7
_BOOKMARKS = "files/bookmarks"
_PROFILES_WITH_BOOKMARKS = 50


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


class Bookmark(msgspec.Struct, frozen=True):
    """By name where there is one, so that it outlasts a new export."""

    method: str
    title: str
    module: str | None = None
    nodes: tuple[str, ...] = ()
    instructions: tuple[int, ...] = ()
    kernels: tuple[int, ...] = ()

    def selection(self, method: Method) -> Selection:
        """Empty if the method no longer has what was marked."""
        if self.module is not None:
            found = select_module(method, self.module)
        elif self.nodes:
            names = set(self.nodes)
            found = select_nodes(
                method, (node for node, name in enumerate(method.graph.name) if name in names)
            )
        else:
            instructions = (each for each in self.instructions if 0 <= each < len(method.instructions))
            found = select_events(
                method, instructions, (k for k in self.kernels if 0 <= k < len(method.kernels))
            )
        return found if found.has_items and selection_title(method, found) == self.title else Selection()


class Bookmarks:
    """Stored for the shown profile's record, or else its first file."""

    def __init__(self, state: ViewState) -> None:
        self._state = state

    def all(self) -> list[Bookmark]:
        profile = self._state.profile
        marks = self._stored().get(self._key(), [])
        return [m for m in marks if profile and (method := profile.method(m.method)) and m.selection(method)]

    def of_selection(self) -> Bookmark | None:
        method, chosen = self._state.method, self._state.selection
        if method is None or not (title := selection_title(method, chosen)):
            return None
        if chosen.module is not None:
            return Bookmark(method.name, title, chosen.module)
        if chosen.kind == "nodes":
            return Bookmark(method.name, title, nodes=tuple(method.graph.name[node] for node in chosen.nodes))
        return Bookmark(method.name, title, instructions=chosen.instructions, kernels=chosen.kernels)

    def toggle(self) -> bool:
        """Whether the selection is now bookmarked."""
        if (mark := self.of_selection()) is None:
            return False
        marks, stored = self.all(), self._stored()
        stored.pop(self._key(), None)
        stored[self._key()] = [m for m in marks if m != mark] if mark in marks else [*marks, mark]
        settings.write(_BOOKMARKS, dict(list(stored.items())[-_PROFILES_WITH_BOOKMARKS:]))
        return mark not in marks

    def go_to(self, mark: Bookmark) -> None:
        self._state.show_method(mark.method)
        if self._state.method:
            self._state.select(mark.selection(self._state.method))

    def _stored(self) -> dict[str, list[Bookmark]]:
        return settings.read(_BOOKMARKS, dict[str, list[Bookmark]], {})

    def _key(self) -> str:
        files = self._state.profile.files if self._state.profile else ()
        first = min(files, key=lambda file: file.kind != "record", default=None)
        return first.path.absolute().as_uri() if first else ""
