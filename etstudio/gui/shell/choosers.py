"""The top row: the method, the runs behind every number, the metric, the unit, and the side that is shown."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QBoxLayout, QComboBox, QLabel, QPushButton, QToolButton

from etstudio.analysis.metrics import METRICS, offered_metrics
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.gui.shell.group_switch import GroupSwitch
from etstudio.gui.shell.rate_box import RateBox
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.dialogs import ask_runs
from etstudio.gui.widgets.eliding_button import ElidingButton
from etstudio.gui.widgets.forms import child, load_form
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import plain_caption, plain_tooltip
from etstudio.model.profile import Method
from etstudio.model.sides import SIDES, Side
from etstudio.util.units import UNIT_TITLES, TimeFormat, count_text

_LONGEST_NAME = 28
_ARROW_PX = 48  # with the padding


class Choosers(StateView):
    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        load_form(self, "choosers.ui", RateBox, ElidingButton)
        self._methods, self._runs, self._units = (
            child(self, QComboBox, n) for n in ("method", "runs", "unit")
        )
        self._metrics = child(self, QComboBox, "metric")
        self._metrics.activated.connect(self._on_metric_chosen)
        self._clock = child(self, RateBox, "clock")
        self._reset = child(self, QPushButton, "reset_runs")
        self.groups, row = GroupSwitch(state), self.layout()
        assert isinstance(row, QBoxLayout)
        row.insertWidget(row.indexOf(self._reset) + 1, self.groups)
        self._sides = {side: child(self, QPushButton, f"side_{side}") for side in SIDES}
        self._offered: dict[str, RunChoice] = {}
        self._methods.activated.connect(self._on_method_chosen)
        self._runs.textActivated.connect(self._on_runs_chosen)
        self._reset.clicked.connect(self._on_reset)
        self._units.activated.connect(self._on_unit_chosen)
        self._clock.valueChanged.connect(self._on_unit_chosen)
        for side, button in self._sides.items():
            button.clicked.connect(partial(self._on_side_chosen, side))

    def name_side(self, side: Side, title: str, details: str) -> None:
        name = "" if title == side else f"  {_shortened(title)}"  # A capture's folders are a and b.
        self._sides[side].setText(plain_caption(side.upper() + name))
        self._sides[side].setToolTip(plain_tooltip(details))

    def show_method(self) -> None:
        profile, method = self.state.profile, self.state.method
        if profile is None or method is None:
            return
        self._methods.clear()
        for each in sorted(profile.methods, key=lambda each: each.is_constant):
            about = "constant" if each.is_constant else count_text(len(each.runs), "run")
            name = _shortened(each.name)
            self._methods.addItem(f"{name}  ({about})" if len(profile.methods) > 1 else name, each.name)
        self._methods.setCurrentIndex(self._methods.findData(method.name))
        self._fit_methods(sum(not each.is_constant for each in profile.methods))
        self._offered = _usual_choices(method)
        self.show_runs()
        self.show_appearance()
        self._show_sides()

    def _fit_methods(self, runnable: int) -> None:
        """A language model's constant methods have long names, which would crowd the row."""
        shown = {*range(runnable), self._methods.currentIndex()}
        widths_px = (self.fontMetrics().horizontalAdvance(self._methods.itemText(at)) for at in shown)
        self._methods.setMaximumWidth(max(widths_px) + _ARROW_PX)
        self._methods.view().setMinimumWidth(self._methods.view().sizeHintForColumn(0) + _ARROW_PX)

    def show_runs(self) -> None:
        if (timing := self.state.timing) is None:
            return
        choice = RunChoice(self.state.choice.skip, self.state.choice.span)
        own = next((title for title, offered in self._offered.items() if offered == choice), None)
        own = own or _choice_title(choice, len(choice.runs_of(timing.method)), len(timing.method.runs))
        self._runs.clear()
        self._runs.addItems([*{**self._offered, own: choice}, "Choose…"])
        self._runs.setCurrentText(own)
        self._runs.setEnabled(len(timing.method.runs) > 1)
        self._reset.setVisible(choice != RunChoice())
        self._show_metrics(timing)

    def _show_metrics(self, timing: Timing) -> None:
        self._metrics.clear()
        for at, metric in enumerate(metric for metric in offered_metrics(timing) if metric.ranks):
            self._metrics.addItem(metric.name, METRICS.index(metric))
            self._metrics.setItemData(at, metric.explanation, Qt.ItemDataRole.ToolTipRole)
        self._metrics.setCurrentText(self.state.metric.name)
        for widget in (self._metrics, child(self, QLabel, "metric_label")):
            widget.setVisible(self._metrics.count() > 1)

    def _on_metric_chosen(self) -> None:
        self.state.rank_by(METRICS[self._metrics.currentData()])

    def show_appearance(self) -> None:
        shown = self.state.time_format
        self._units.clear()
        for unit, title in UNIT_TITLES.items():
            is_assumed = self.state.unit_assumed and unit == shown.unit
            self._units.addItem(f"{title} (assumed)" if is_assumed else title, unit)
        self._units.setCurrentIndex(self._units.findData(shown.unit))
        self._clock.setVisible(shown.unit == "cycles")
        with QSignalBlocker(self._clock):
            self._clock.setValue((shown.clock_hz or 0) / 1e6)
        labels = (child(self, QLabel, name) for name in ("unit_label", "runs_label"))
        for widget in (self._units, self._runs, *labels):
            widget.setVisible(any(profile.dumps for profile in self.state.profiles.values()))

    def _show_sides(self) -> None:
        is_comparing = self.state.comparison is not None
        for side, button in self._sides.items():
            button.setVisible(is_comparing)
            button.setChecked(side == self.state.side)
        child(self, QToolButton, "swap_button").setVisible(is_comparing)
        child(self, QToolButton, "compare_button").setVisible(not is_comparing)

    def _on_method_chosen(self) -> None:
        self.state.show_method(self._methods.currentData())

    def _on_runs_chosen(self, title: str) -> None:
        if title in self._offered:
            self._choose(self._offered[title])
        elif self.state.method:
            self.show_runs()
            ask_runs(self, self.state.method, self.state.choice, self._choose)

    def _on_reset(self) -> None:
        self._choose(RunChoice())

    def _choose(self, runs: RunChoice) -> None:
        """The group stays, as long as it has a run among these."""
        choice = replace(self.state.choice, skip=runs.skip, span=runs.span)
        keeps_group = all(len(choice.runs_of(timing.method)) for timing in self.state.timings.values())
        self.state.choose_runs(choice if keeps_group else choice.in_span(runs.span))

    def _on_unit_chosen(self) -> None:
        unit = self._units.currentData()
        clock_hz = self._clock.value() * 1e6 if unit == "cycles" else 0
        self.state.set_time_format(TimeFormat(unit, clock_hz or None))

    def _on_side_chosen(self, side: Side, _checked: bool = False) -> None:
        self.state.show_side(side)
        self._show_sides()


def _usual_choices(method: Method) -> dict[str, RunChoice]:
    total, warmups = len(method.runs), int(method.runs.is_warmup.sum())
    if total < 2:
        return {count_text(total, "run") if total else "none": RunChoice()}
    if warmups:
        choices = {f"{total - warmups:,} after warm-up": RunChoice(), f"all {total:,}": RunChoice(skip=0)}
    else:
        choices = {f"all {total:,}": RunChoice()}
        if method.runs.ordinal.any():
            choices["all but the first"] = RunChoice(skip=1)
    return choices


def _choice_title(choice: RunChoice, chosen: int, total: int) -> str:
    parts = [f"{chosen:,} of {total:,}"]
    if choice.span:
        parts.append(f"runs {choice.span[0]} to {min(choice.span[1], total) - 1}")
    if choice.skip:
        parts.append(f"first {choice.skip} skipped")
    return ", ".join(parts)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}"
