"""The base of every view."""

from collections.abc import Iterator

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from etstudio.gui.state.view_state import ViewState


class StateView(QWidget):
    """Follows the view state while visible, and catches up when shown: a hidden tab costs nothing.

    Subclasses only build widgets in `__init__`, and override the `show_*` methods. `show_method` and
    `show_runs` are each followed by `show_selection`.
    """

    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.state = state
        self._stale = {"method"}
        state.method_changed.connect(self._on_method)
        state.runs_changed.connect(self._on_runs)
        state.appearance_changed.connect(self._on_appearance)
        state.selection_changed.connect(self._on_selection)

    @staticmethod
    def prefetch(state: ViewState) -> Iterator[object]:
        """Yield what `show_method` will ask for that is slow and cached, step by step.

        It runs in a thread before the window shows `state`, so it must touch no widget.
        """
        yield from ()

    def show_method(self) -> None:
        """Rebuild for `state.method`, which may be None."""

    def show_runs(self) -> None:
        """The method is the same; `state.timing` is new."""
        self.show_method()

    def show_appearance(self) -> None:
        """The colours or the time format changed."""
        self.show_runs()
        self.show_selection(self)

    def show_selection(self, origin: object) -> None:
        """`origin` is this view if the user chose here: then nothing should scroll."""

    def is_drawn(self) -> bool:
        """False while work for the current state is outstanding."""
        return not self._stale

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._catch_up(None)

    def _on_method(self) -> None:
        self._follow("method")

    def _on_runs(self) -> None:
        self._follow("runs")

    def _on_appearance(self) -> None:
        self._follow("appearance")

    def _on_selection(self, origin: object) -> None:
        self._follow("selection", origin)

    def _follow(self, change: str, origin: object = None) -> None:
        self._stale.add(change)
        if self.isVisible():
            self._catch_up(origin)

    def _catch_up(self, origin: object) -> None:
        stale, self._stale = self._stale, set()
        if "method" in stale:
            self.show_method()
        elif "runs" in stale:
            self.show_runs()
        if "appearance" in stale and "method" not in stale:
            self.show_appearance()
        if stale - {"appearance"}:
            self.show_selection(origin)
