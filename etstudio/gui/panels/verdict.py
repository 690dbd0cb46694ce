"""Whether to believe the change: both sides' runs, the speed-up, and the steps from A's latency to B's."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QLabel, QVBoxLayout, QWidget

from etstudio.comparison import MethodComparison
from etstudio.comparison.notices import method_notices
from etstudio.gui.panels.change_views import GroupingBox, absence_text
from etstudio.gui.panels.verdict_runs import LEGEND, RunsPlot
from etstudio.gui.panels.verdict_waterfall import WaterfallPlot
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import empty_note, plain_label, plain_tooltip
from etstudio.presentation.headline import VERDICT_TITLES, interval_text, speed_up_text
from etstudio.util.units import UNKNOWN, count_text

_FIGURES_WIDTH_PX = 250
_INTERVAL_EXPLANATION = (
    "A's typical latency over B's. The interval covers the scatter within each trace, "
    "not a device that was slower throughout one of them."
)


class VerdictPanel(StateView):
    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self.setAccessibleName("Verdict")
        self.verdict = plain_label(role="headline")
        self.figures = plain_label(wrap=True)
        self.figures.setToolTip(plain_tooltip(_INTERVAL_EXPLANATION))
        self.warnings = plain_label(role="warning", wrap=True)
        self.message = empty_note()
        self.runs_plot, self.waterfall = RunsPlot(state), WaterfallPlot(state)
        self.grouping_box = GroupingBox("Group the waterfall")
        self.grouping_box.activated.connect(self._draw_waterfall)
        self._parts = (
            self._figures_part(),
            _titled("Latency of each run", plain_label(LEGEND, role="muted"), self.runs_plot),
            _titled("From A to B", self.grouping_box, self.waterfall),
            self.message,
        )
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 4, 6, 4)
        layout.setSpacing(12)
        for part, stretch in zip(self._parts, (0, 4, 5, 5), strict=True):
            layout.addWidget(part, stretch)

    def show_method(self) -> None:
        pair, absence = self.state.method_comparison, absence_text(self.state)
        is_timed = bool(pair and pair.speed_up)
        for part, is_shown in zip(self._parts, (is_timed, is_timed, not absence, bool(absence)), strict=True):
            part.setVisible(is_shown)
        self.message.setText(absence)
        self.grouping_box.offer(pair)
        if pair and is_timed:
            self._show_figures(pair, absence)
            self.runs_plot.draw_runs(pair)
        self._draw_waterfall()

    def show_selection(self, origin: object) -> None:
        self.waterfall.show_selection(origin)

    def _draw_waterfall(self) -> None:
        pair = None if absence_text(self.state) else self.state.method_comparison
        self.waterfall.draw_steps(pair, self.grouping_box.grouping)

    def _show_figures(self, pair: MethodComparison, absence: str) -> None:
        time = self.state.time_format.text
        self.verdict.setText(VERDICT_TITLES[pair.verdict].capitalize())
        interval = interval_text(pair.speed_up)
        self.figures.setText(
            f"Speed-up {speed_up_text(pair.speed_up)}\n"
            f"95% interval {'unknown' if interval == UNKNOWN else interval}\n"
            f"A {time(pair.a.typical)}, from {count_text(len(pair.a.latencies), pair.a.noun)}\n"
            f"B {time(pair.b.typical)}, from {count_text(len(pair.b.latencies), pair.b.noun)}"
        )
        warnings = "\n".join(notice.message for notice in method_notices(pair) if notice.message != absence)
        self.warnings.setText(warnings)
        self.warnings.setToolTip(plain_tooltip(warnings))

    def _figures_part(self) -> QWidget:
        part = QWidget()
        part.setFixedWidth(_FIGURES_WIDTH_PX)
        layout = QVBoxLayout(part)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.addWidget(self.verdict)
        layout.addWidget(self.figures)
        layout.addWidget(self.warnings, 1)
        self.warnings.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.warnings.setMinimumHeight(1)
        return part


def _titled(title: str, control: QLabel | GroupingBox, plot: QWidget) -> QWidget:
    part = QWidget()
    heading = QHBoxLayout()
    heading.addWidget(plain_label(title, role="heading"), 1)
    heading.addWidget(control)
    control.setMinimumSize(1, 24)
    layout = QVBoxLayout(part)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(2)
    layout.addLayout(heading)
    layout.addWidget(plot, 1)
    return part
