"""The changes from A to B, largest first, under the sentence that names the largest."""

from collections.abc import Mapping

from PySide6.QtWidgets import QSizePolicy

from etstudio.comparison import MethodComparison
from etstudio.comparison.changes import Change
from etstudio.comparison.explaining import explain
from etstudio.comparison.verdicts import Verdict
from etstudio.gui.panels.change_views import GroupingBox, absence_text
from etstudio.gui.panels.metric_changes import MetricRows
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.tables import Column, Table
from etstudio.gui.widgets.text import breakable, plain_label
from etstudio.presentation.columns import LazyTexts
from etstudio.presentation.diff_colours import row_colour
from etstudio.presentation.headline import (
    VERDICT_TITLES,
    change_text,
    culprit_text,
    grouping_title,
    times_text,
)
from etstudio.util.units import capitalised


class ChangesPanel(StateView):
    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self.setAccessibleName("Changes")
        self.changes: list[Change] = []
        self.by_metric: MetricRows | None = None
        self.outcome = plain_label(role="heading", wrap=True)
        self.culprit = plain_label(wrap=True)
        self.grouping_box = GroupingBox("Group changes")
        self.grouping_box.activated.connect(self._regroup)
        self.table = Table("Changes")
        self.table.tools.insertWidget(0, self.grouping_box)
        self.table.rows_chosen.connect(self._choose)
        self.table.copies = self._copies
        for label in (self.outcome, self.culprit):
            label.setContentsMargins(8, 8, 8, 2)
            # A long word must not widen the dock.
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        stack(self, self.outcome, self.culprit, self.table, main=self.table)

    def show_method(self) -> None:
        pair, time_format = self.state.method_comparison, self.state.time_format
        culprit = culprit_text(pair, time_format) if pair else ""
        is_inflated = any(profile.logs_tensors for profile in self.state.profiles.values())
        self.outcome.setText("Logging tensors inflates these times")  # Other outcomes are in the summary bar.
        self.culprit.setText(breakable(f"{capitalised(culprit)}."))
        self.outcome.setVisible(is_inflated)
        self.culprit.setVisible(bool(culprit) and not is_inflated)
        self.grouping_box.offer(pair)
        self._fill()

    def show_selection(self, origin: object) -> None:
        pair, selections = self.state.method_comparison, self.state.selections
        if self.by_metric and origin is not self.table:
            self.by_metric.light()
        elif pair and origin is not self.table:
            rows = pair.touched(self.changes, selections["a"], selections["b"])
            self.table.light_rows(rows, scroll=origin is not self)

    def _regroup(self) -> None:
        self._fill()
        self.show_selection(self)

    def _fill(self) -> None:
        self.by_metric = None
        if MetricRows.apply_to(self.state):
            self.by_metric = MetricRows(self.state, self.table, self.grouping_box.grouping)
            self.outcome.setText(self.by_metric.outcome)
            self.outcome.show()
            self.culprit.hide()
            return
        pair, absence = self.state.method_comparison, absence_text(self.state)
        self.changes = pair.shown_changes(self.grouping_box.grouping) if pair and not absence else []
        for control in (self.grouping_box, self.table.filter):
            control.setVisible(not absence)
        self.table.show_columns(
            self._columns(pair) if pair else [Column("Layer", [])],
            self.state.colours,
            empty_text=absence,
            tooltip=self._tooltip,
        )

    def _columns(self, pair: MethodComparison) -> list[Column]:
        changes, time_format, colours = self.changes, self.state.time_format, self.state.colours
        return [
            Column(
                grouping_title(pair, self.grouping_box.grouping),
                [pair.short_title(change) for change in changes],
                details=LazyTexts(len(changes), lambda row: _remark(pair, changes[row])),
                keywords=[f"{change.title} {VERDICT_TITLES[change.verdict]}" for change in changes],
            ),
            Column(
                "Change",
                [change.delta for change in changes],
                time_format.change,
                details=[times_text(change, time_format) for change in changes],
                colour=lambda row: row_colour(changes[row], colours),
                explanation="B less A, in a typical run. The rows add up to the whole change.",
            ),
        ]

    def _choose(self, rows: list[int]) -> None:
        if self.by_metric:
            self.by_metric.choose(rows)
        elif pair := self.state.method_comparison:
            self.state.select_both(*pair.selections(*(self.changes[row] for row in rows)), self.table)

    def _tooltip(self, row: int) -> str:
        pair = self.state.method_comparison
        return change_text(pair, self.changes[row], self.state.time_format) if pair else ""

    def _copies(self, row: int) -> Mapping[str, str]:
        if self.by_metric:
            return {"name": self.by_metric.changes[row].title}
        return {"name": self.changes[row].module or self.changes[row].title}


def _remark(pair: MethodComparison, change: Change) -> str:
    """The cause, and the verdict unless the coloured, signed figure beside it already tells."""
    cause = explain(pair, change).remark
    is_plain = cause and change.verdict in (Verdict.SLOWER, Verdict.FASTER)
    return cause if is_plain else " · ".join(filter(None, (VERDICT_TITLES[change.verdict], cause)))
