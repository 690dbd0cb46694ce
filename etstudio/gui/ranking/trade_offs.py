"""The Trade-offs tab: latency against error, size or memory."""

from PySide6.QtWidgets import QHBoxLayout, QWidget

from etstudio.comparison.ranking import Ranking
from etstudio.gui.ranking.plot import TradeOffPlot
from etstudio.gui.ranking.view import RankingView, named_choice
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.text import plain_label
from etstudio.presentation.ranking import Cost, known_costs


class TradeOffsPanel(RankingView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self._costs: list[Cost] = []
        self._chosen = ""  # the title of the cost that the user asked for
        self.against = named_choice("against", "What latency is plotted against")
        self.legend = plain_label(role="muted", wrap=True, clips=True)
        self.plot = TradeOffPlot()
        tools = QHBoxLayout()
        tools.setContentsMargins(6, 6, 6, 0)
        tools.setSpacing(10)
        tools.addWidget(self.against)
        tools.addWidget(self.legend, 1)
        self.rows.addLayout(tools)
        self.rows.addWidget(self.plot, 1)
        self.setFocusProxy(self.against)
        self.against.activated.connect(self._choose_cost)
        self.plot.row_chosen.connect(state.candidate_chosen)

    def show_ranking(self, ranking: Ranking) -> None:
        self._costs = known_costs(ranking)
        if not self._costs:
            self.say("There is nothing to plot. Two profiles need times, and either a program or results.")
            return
        self.against.clear()
        self.against.addItems([cost.title for cost in self._costs])
        self.against.setCurrentIndex(max(self.against.findText(self._chosen), 0))
        self._draw()

    def show_selection(self, origin: object) -> None:
        self.plot.light(self.row_of(self.state.side))

    def _choose_cost(self) -> None:
        self._chosen = self.against.currentText()
        self._draw()

    def _draw(self) -> None:
        if self.ranking:
            cost = self._costs[self.against.currentIndex()]
            self.plot.show_ranking(self.ranking, cost, self.state.time_format, self.state.colours)
            self.legend.setText(self.plot.legend_text())
