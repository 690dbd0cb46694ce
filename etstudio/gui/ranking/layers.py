"""The Layers tab: each layer's time in every profile of a ranking."""

from collections.abc import Iterator

from PySide6.QtWidgets import QWidget

from etstudio.comparison.partners import holder_of, select_members
from etstudio.comparison.ranking import Ranking
from etstudio.comparison.ranking.layers import RankedLayer, ranked_layers
from etstudio.comparison.rows import Members
from etstudio.gui.ranking.view import RankingView
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.tables import Table
from etstudio.presentation.columns import Column
from etstudio.presentation.ranking import layer_columns

_FEW_COLUMNS = 6


class LayersPanel(RankingView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.layers: list[RankedLayer] = []
        self.table = Table("Layers by profile", has_filter=False, overflow="scroll")
        self.rows.addWidget(self.table)
        self.setFocusProxy(self.table)
        self.table.rows_chosen.connect(self._select)

    @staticmethod
    def prefetch(state: ViewState) -> Iterator[object]:
        for ranking in RankingView.prefetch(state):
            yield ranking
            for row in ranking.rows if isinstance(ranking, Ranking) else ():
                yield row.pair and row.pair.rows

    def show_ranking(self, ranking: Ranking) -> None:
        self.layers = ranked_layers(ranking)
        columns = layer_columns(ranking, self.layers, self.state.time_format, self.state.colours)
        has_room = len(columns) <= _FEW_COLUMNS
        self.table.show_columns(
            columns + [Column("", [""] * len(self.layers))] * has_room,
            self.state.colours,
            stretch=len(columns) * has_room,  # so that the times stay beside the names
            empty_text="No layer of the baseline has a timed partner. Add each profile's dump and record.",
        )

    def show_selection(self, origin: object) -> None:
        if origin is not self and self.state.method:
            holds = holder_of(self.state.method, self.state.selection)
            self.table.light_rows([at for at, members in enumerate(self._members()) if holds(members)])

    def _select(self, rows: list[int]) -> None:
        if self.state.method:
            members = self._members()
            self.state.select(select_members(self.state.method, [members[row] for row in rows]), self)

    def _members(self) -> list[Members | None]:
        """Of each layer, in the shown profile."""
        at = self.row_of(self.state.side)
        row = self.ranking.rows[at] if self.ranking and at is not None else None
        if at is None or not (row and row.timing and row.timing.method is self.state.method):
            return [None] * len(self.layers)
        if row.pair is None:
            return [next(filter(None, layer.changes)).members_a for layer in self.layers]
        return [change.members_b if (change := layer.changes[at]) else None for layer in self.layers]
