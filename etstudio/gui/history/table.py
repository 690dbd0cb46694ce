"""The Profiles tab: a row for each point of a history. Choosing one or two compares them."""

from PySide6.QtWidgets import QWidget

from etstudio.comparison.history import History
from etstudio.comparison.history.points import Work
from etstudio.gui.history.view import HistoryView
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.tables import Table
from etstudio.presentation.history import point_columns, point_texts


class ProfilesPanel(HistoryView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self._chosen: list[int] = []
        self.table = Table("Profiles of the history", has_filter=False)
        self.rows.addWidget(self.table, 1)
        self.setFocusProxy(self.table)
        self.table.rows_chosen.connect(self._on_rows)

    def show_history(self, history: History, work: Work | None) -> None:
        time_format, colours = self.state.time_format, self.state.colours
        columns = point_columns(history, work, time_format, colours)
        texts = point_texts(history, work, time_format)
        self.table.show_columns(columns, colours, stretch=len(columns) - 1, tooltip=texts.__getitem__)
        self._chosen = []

    def show_selection(self, origin: object) -> None:
        """The user's own rows stay lit, so that Ctrl and a click can add the second."""
        places = sorted(self.places().values())
        if places[-1:] != self._chosen and places != self._chosen:
            self._chosen = []
            self.table.light_rows(places[-1:] if len(places) == 2 and places[1] - places[0] == 1 else places)

    def _on_rows(self, rows: list[int]) -> None:
        if rows:
            self._chosen = sorted({min(rows), max(rows)})
            self.choose(*rows)
