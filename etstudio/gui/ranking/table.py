"""The Ranking tab: which profile to ship, and why. Choosing a row makes it B."""

from PySide6.QtWidgets import QHBoxLayout, QWidget

from etstudio.comparison.ranking import Ranking
from etstudio.gui.ranking.view import RankingView, named_choice
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.tables import Table
from etstudio.gui.widgets.text import plain_label, plain_tooltip
from etstudio.presentation.columns import Column
from etstudio.presentation.ranking import choice_sentence, ranking_columns, reference_sentence, row_text

_LIMITS = (0.9, 0.95, 0.98, 0.99, 0.995, 0.999, 0.9999)


class RankingPanel(RankingView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.headline = plain_label(role="heading", wrap=True, clips=True)
        self.remark = plain_label(role="muted", wrap=True, clips=True)
        self.warning = plain_label(role="warning", wrap=True, clips=True)
        self.limit = named_choice("limit", "Least cosine of the best")
        self.table = Table("Ranked profiles", has_filter=False)
        heading = QHBoxLayout()
        heading.setContentsMargins(10, 6, 6, 2)
        heading.setSpacing(8)
        heading.addWidget(self.headline, 1)
        heading.addWidget(self.limit)
        self.rows.addLayout(heading)
        self.rows.addWidget(self.table, 1)
        for label in (self.remark, self.warning):
            label.setContentsMargins(10, 2, 10, 4)
            self.rows.addWidget(label)
        self.setFocusProxy(self.table)
        self.table.rows_chosen.connect(self._choose)
        self.limit.activated.connect(lambda: state.set_min_cosine(self.limit.currentData()))

    def show_ranking(self, ranking: Ranking) -> None:
        time_format = self.state.time_format
        self.headline.setText(choice_sentence(ranking, time_format))
        self.table.show_columns(
            ranking_columns(ranking, time_format, self.state.colours),
            self.state.colours,
            tooltip=lambda row: row_text(ranking.rows[row], time_format),
        )
        self.limit.clear()
        for limit in sorted({*_LIMITS, ranking.min_cosine}):
            self.limit.addItem(f"Cosine ≥ {limit:g}", limit)
        self.limit.setCurrentIndex(self.limit.findData(ranking.min_cosine))
        self.limit.setVisible(any(row.reference for row in ranking.rows))
        self.remark.setText(reference_sentence(ranking))
        self.remark.setVisible(bool(self.remark.text()))

    def forget_ranking(self) -> None:
        super().forget_ranking()
        self.table.show_columns([Column("Profile", [])], self.state.colours)

    def show_selection(self, origin: object) -> None:
        row = self.row_of(self.state.side)
        self.table.light_rows([] if row is None else [row])
        self._warn("")

    def _choose(self, rows: list[int]) -> None:
        if self.ranking and len(rows) == 1:
            row = self.ranking.rows[rows[0]]
            self._warn(row.reason and f"{row.label}: {row.reason}")
            if row.timing:
                self.state.candidate_chosen.emit(rows[0])

    def _warn(self, failure: str) -> None:
        """The banner already has those about A and B."""
        notices = self.ranking.own_notices if self.ranking else []
        text = failure or " ".join(notice.message for notice in notices)
        self.warning.setText(text)
        self.warning.setToolTip(plain_tooltip(text))
        self.warning.setVisible(bool(text))
