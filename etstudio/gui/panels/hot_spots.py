"""Where the time or the work went: of a typical run, or of the selected range."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QWidget

from etstudio.analysis.groupings import HOT_SPOT_LABELS, Grouping
from etstudio.analysis.hot_spots import HotSpots, first_grouping, hot_spots
from etstudio.analysis.metrics import TIME
from etstudio.gui.panels.messages import why_no_times
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.context_menus import node_copies
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.tables import Table
from etstudio.gui.widgets.text import plain_label
from etstudio.presentation.time_columns import hot_spot_columns, hot_spot_explanation, total_text, two_lines


class HotSpotsPanel(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.spots: HotSpots | None = None
        self._range: tuple[int, int] | None = None  # outlasts the selection while rows are chosen here
        self._has_chosen = False  # a grouping, which then outlasts the method
        self.grouping = QComboBox()
        self.grouping.setAccessibleName("Group hot spots by")
        for grouping in HOT_SPOT_LABELS:
            self.grouping.addItem(f"By {grouping.heading.lower()}", grouping.value)
        self.grouping.currentIndexChanged.connect(self._on_grouping)
        self.table = Table("Hot spots")
        self.table.tools.insertWidget(0, self.grouping)
        self.table.rows_chosen.connect(self._on_rows)
        self.table.copies = self._copies
        self.scope = plain_label(role="muted", clips=True)
        self.leave_range = QPushButton("Show a typical run", flat=True)
        self.leave_range.clicked.connect(self._on_leave_range)
        footer = QHBoxLayout()
        footer.setContentsMargins(6, 4, 2, 3)
        footer.addWidget(self.scope, 1)
        footer.addWidget(self.leave_range)
        stack(self, self.table, footer, main=self.table)

    @staticmethod
    def prefetch(state: ViewState) -> Iterator[object]:
        if costs := state.costs:
            spots = hot_spots(costs.timing, first_grouping(costs), None, state.metric)
            yield spots, spots.details, spots.node_names, spots.stalled

    def show_method(self) -> None:
        self._range = self.state.selection.time_range
        if not self._has_chosen and (costs := self.state.costs):
            with QSignalBlocker(self.grouping):
                self.grouping.setCurrentIndex(self.grouping.findData(first_grouping(costs).value))
        self._fill()

    def show_appearance(self) -> None:
        self._fill()
        self._light(scroll=False)

    def show_selection(self, origin: object) -> None:
        if origin is not self:
            if self.state.selection.time_range != self._range:
                self.show_method()
            self._light(scroll=True)

    def _fill(self) -> None:
        state, grouping = self.state, Grouping(self.grouping.currentData())
        spots = self.spots = (
            hot_spots(state.timing, grouping, self._range, state.metric) if state.timing else None
        )
        self.table.show_columns(
            two_lines(hot_spot_columns(spots, state.time_format)) if spots else [],
            state.colours,
            sort_by=1,
            empty_text="Nothing of this method ran in the selected range."
            if self._range and state.metric is TIME
            else why_no_times(state)
            if state.metric is TIME
            else f"No node of this method has known {state.metric.name}.",
            tooltip=partial(hot_spot_explanation, spots) if spots else None,
        )
        self.scope.setText(total_text(spots.costs, state.time_format) if spots else "")
        self.scope.setToolTip(state.metric.explanation)
        self.leave_range.setVisible(self._range is not None and state.metric is TIME)

    def _light(self, scroll: bool) -> None:
        if self.spots:
            selection = self.state.selection
            self.table.light_rows(() if selection.time_range else self.spots.rows_of(selection), scroll)

    def _copies(self, row: int) -> dict[str, str]:
        assert self.spots
        node, source = self.spots.node(row), self.spots.source(row)
        return {"name": self.spots.names[row]} | node_copies(self.spots.method, node, source)

    def _on_grouping(self) -> None:
        self._has_chosen = True
        self._fill()
        self._light(scroll=False)

    def _on_leave_range(self) -> None:
        self._range = None
        self.show_appearance()

    def _on_rows(self, rows: list[int]) -> None:
        if self.spots:
            self.state.select(self.spots.select(rows), self)
