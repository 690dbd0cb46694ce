"""Each logged tensor at its node, the first NaN and, between two profiles, where they diverge."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QMenu,
    QPushButton,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from etstudio.analysis.tensors.distance import sqnr_text
from etstudio.analysis.tensors.logged import LoggedTensor, Place, located_name, select_tensors
from etstudio.analysis.tensors.values import Overlay, Summary
from etstudio.comparison.accuracy.compared import Accuracy, TensorPair
from etstudio.comparison.accuracy.divergence import Outcome
from etstudio.comparison.accuracy.examination import Examination, examine
from etstudio.comparison.accuracy.results import worst_of
from etstudio.gui.panels.content_view import ContentView
from etstudio.gui.panels.tensors_plots import OrderPlot, ValueHistogram
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.context_menus import node_copies
from etstudio.gui.widgets.tables import Column, Table
from etstudio.gui.widgets.text import plain_caption, plain_label, plain_tooltip
from etstudio.loading.debug_buffers import with_buffer
from etstudio.model.columns import ints
from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.sides import opposite
from etstudio.presentation.accuracy import (
    distance_columns,
    explanation,
    remark_columns,
    remark_text,
    result_columns,
    result_sentence,
)
from etstudio.presentation.tensors import (
    name_columns,
    nan_sentence,
    summary_columns,
    summary_text,
)
from etstudio.readers.outputs import OUTPUTS
from etstudio.util.units import percent_text

_HOW_TO_LOG = "Capture with tensors, or give the runtime's tracer a debug buffer"
_SHAPES_ONLY = "Only the shapes are known without a debug buffer."


class TensorsPanel(ContentView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.examination: Examination | None = None
        self.pairs: dict[int, TensorPair] = {}  # by tensor
        self.marked: int | None = None  # the tensor that the headline names
        self._jobs = JobRunner(self)
        self.headline = plain_label(role="heading", wrap=True)
        self.explanation = plain_label(wrap=True)
        self.warning = plain_label(role="warning", wrap=True)
        self.show_button = QPushButton("Select it", flat=True)
        self.buffer_button = QPushButton("Choose buffer")
        self.buffer_menu = QMenu(self.buffer_button)
        self.run_choice = QComboBox()
        self.order_plot, self.histogram = OrderPlot(self._describe), ValueHistogram()
        self.order_title, self.histogram_title = plain_label(role="muted"), plain_label(role="muted")
        self.table = Table("Logged tensors", overflow="tooltip")
        self._plots = QWidget()
        self._plot_grid = QGridLayout(self._plots)
        self._lay_out()
        self.table.rows_chosen.connect(self._select)
        self.table.copies = self._copies
        self.order_plot.tensor_chosen.connect(self._select_one)
        self.show_button.clicked.connect(self._select_marked)
        self.run_choice.activated.connect(self._read)

    @property
    def tensors(self) -> list[LoggedTensor]:
        return self.examination.study.logged.tensors if self.examination else []

    def is_drawn(self) -> bool:
        return super().is_drawn() and not self._jobs.is_busy

    def show_method(self) -> None:
        self._read(0)

    def show_runs(self) -> None:
        """The run is chosen here, among those that log tensors."""

    def show_appearance(self) -> None:
        self._draw()

    def show_selection(self, origin: object) -> None:
        if self.examination and not self.tensors:
            self._light([self.marked or 0], scroll=True)
        elif self.examination and origin is not self:
            nodes, instructions = set(self.state.selection.nodes), set(self.state.selection.instructions)
            self._light(
                [at for at, t in enumerate(self.tensors) if t.node in nodes or t.instruction in instructions],
                scroll=True,
            )

    def use_buffer(self, buffer: InputFile) -> None:
        state, side = self.state, self.state.side
        if state.profile and state.method:
            profiles = state.profiles | {side: with_buffer(state.profile, buffer)}
            name = state.timings.get("b", state.timings[side]).method.name
            state.show_profiles(profiles["a"], profiles.get("b"), state.choice, name)
            state.show_side(side)

    def _read(self, run: int) -> None:
        state, self.examination = self.state, None
        has_results = state.method_comparison and all(
            own.logs_tensors or own.files_of(OUTPUTS.name) for own in state.profiles.values()
        )
        if not (state.profile and state.method and (state.profile.logs_tensors or has_results)):
            self._jobs.close()
            self.say(f"No tensors were logged. {_HOW_TO_LOG}, to see each layer's values and find NaNs.")
            return
        self.say("Reading tensors…")
        arguments = state.profiles, state.side, state.method, state.method_comparison, run
        self._jobs.run(
            examine,
            *arguments,
            on_result=self._on_result,
            on_error=self._on_error,
            on_progress=self._on_progress,
        )

    def _on_progress(self, text: str, fraction: float) -> None:
        self.message.setText(f"{text}… {percent_text(fraction, 1)}")

    def _on_error(self, error: Exception) -> None:
        self.say(str(error))

    def _on_result(self, examination: Examination) -> None:
        if not examination.study.logged.tensors and not examination.accuracy:
            self.say("No run of this method logs tensors. Choose another method.")
            return
        self.examination, accuracy, side = examination, examination.accuracy, self.state.side
        self.pairs = {pair.on(side): pair for pair in accuracy.pairs} if accuracy else {}
        self.marked = self._row_to_look_at(accuracy) if accuracy else examination.study.first_nan
        self.say("")
        self._draw()
        if self.state.is_first_selection:
            self._select_marked()

    def _row_to_look_at(self, accuracy: Accuracy) -> int | None:
        """Where the damage begins, or else the furthest result."""
        if accuracy.culprit is not None and accuracy.outcome != Outcome.CLOSE:
            return accuracy.pairs[accuracy.culprit].on(self.state.side)
        worst = worst_of(accuracy.results)
        names = [own.name for own in self.tensors or accuracy.results]
        return names.index(worst.name) if worst and worst.name in names else None

    def _draw(self) -> None:
        if not self.examination:
            return
        study, colours = self.examination.study, self.state.colours
        self._show_heading(self.examination)
        self._show_table(self.examination)
        self._plots.setVisible(study.logged.search.buffer is not None or not self.tensors)
        self.order_title.setText("SQNR, in run order" if self.pairs else "Largest magnitude, in run order")
        self.order_title.setVisible(bool(self.tensors))
        self.order_plot.setVisible(bool(self.tensors))
        self._plot_grid.setColumnStretch(0, 3 if self.tensors else 0)
        if self.pairs:
            pairs = [self.pairs.get(at) for at in range(len(self.tensors))]
            sqnr_db = np.array(
                [pair.judged_db if pair and not pair.is_harmless else math.nan for pair in pairs]
            )
            is_bad = np.array([bool(pair and pair.is_damaged) for pair in pairs])
            self.order_plot.show_sqnr(sqnr_db, is_bad, self.marked, colours)
        else:
            self.order_plot.show_magnitudes(study.summaries, self.marked, colours)
        self.show_selection(None)

    def _show_heading(self, examination: Examination) -> None:
        (study, accuracy), state = examination, self.state
        assert state.method is not None
        search = study.logged.search
        headline, warnings = (
            nan_sentence(state.method, study) if search.buffer else _SHAPES_ONLY,
            [search.problem],
        )
        if accuracy:
            warnings += [notice.message for notice in accuracy.notices]
            warnings.append("" if study.first_nan is None else headline)
            headline = result_sentence(accuracy)
        elif search.buffer and state.comparison:
            other = opposite(state.side).upper()
            warnings = [f"{other} has no tensors of this method to compare with. Show {other} to see why."]
        self.headline.setText(headline)
        self.explanation.setText(explanation(accuracy, state.timings["b"].method) if accuracy else "")
        self.explanation.setVisible(bool(self.explanation.text()))
        is_in_summary_bar = accuracy and accuracy.results and self.tensors and not study.logged.run
        self.headline.setHidden(bool(is_in_summary_bar and self.explanation.text()))
        self.warning.setText("\n".join(filter(None, warnings)))
        self.warning.setVisible(any(warnings))
        self.show_button.setVisible(self.marked is not None and bool(self.tensors))
        self.run_choice.clear()
        self.run_choice.addItems(study.logged.run_titles)
        self.run_choice.setCurrentIndex(study.logged.run)
        self.run_choice.setVisible(len(study.logged.run_titles) > 1)
        self.buffer_button.setVisible(search.buffer is None and bool(self.tensors))
        self.buffer_menu.clear()
        for option in search.options:
            self.buffer_menu.addAction(plain_caption(option.path.name), partial(self.use_buffer, option))
        self.buffer_menu.addAction("Another file…", self._ask_for_buffer)

    def _show_table(self, examination: Examination) -> None:
        (study, accuracy), colours = examination, self.state.colours
        assert self.state.method is not None
        if accuracy and not self.tensors:
            self.table.show_columns(result_columns(accuracy.results), colours)
            return
        name, shape = name_columns(self.state.method, self.tensors)
        *ranges, nans, infinities = summary_columns(study)
        counts = [
            replace(column, colour=partial(self._count_colour, column)) for column in (nans, infinities)
        ]
        pairs = [self.pairs.get(at) for at in range(len(self.tensors))]
        metrics = distance_columns([pair.metrics if pair else None for pair in pairs]) if self.pairs else []
        if metrics:
            metrics[1:1] = remark_columns(pairs)
            diverged = {at for at, pair in self.pairs.items() if pair.is_damaged}
            metrics[0] = replace(metrics[0], colour=lambda row: colours.slower if row in diverged else None)
        columns = [name, *metrics, shape, *ranges, *counts]
        self.table.show_columns(columns, colours, tooltip=self._describe)

    def _count_colour(self, column: Column, row: int) -> str:
        return self.state.colours.slower if column.values[row] else self.state.colours.muted

    def _light(self, rows: list[int], scroll: bool) -> None:
        assert self.examination is not None
        self.table.light_rows(rows, scroll)
        if (accuracy := self.examination.accuracy) and not self.tensors:
            drawn = dict(enumerate(accuracy.result_overlays)).get(rows[0])
            self._show_values(accuracy.results[rows[0]].name, drawn, None)
            return
        self.order_plot.light(ints(rows))
        shown = rows[0] if rows else len(self.tensors) - 1
        if self.marked is not None and (not rows or self.marked in rows):
            shown = self.marked
        tensor, method = self.tensors[shown], self.state.method
        is_output = tensor.node >= 0 and tensor.place == Place.OUTPUT
        name = method.graph.op[tensor.node] if method and is_output else tensor.name
        pair = self.pairs.get(shown)
        self._show_values(name, pair.overlay if pair else None, self.examination.study.summaries[shown])
        self.histogram_title.setToolTip(
            plain_tooltip(f"{self._describe(shown)}\nBars grow with the root of the count.")
        )

    def _show_values(self, name: str, overlay: Overlay | None, summary: Summary | None) -> None:
        self.histogram_title.setText(f"Values of {name}")
        if overlay:
            self.histogram.show_overlay(overlay, self.state.colours)
        else:
            self.histogram.show_summary(summary, self.state.colours)

    def _select(self, rows: list[int], scroll: bool = False) -> None:
        if rows and self.examination and self.state.method:
            self._light(rows, scroll)
            if self.tensors:
                self.state.select(
                    select_tensors(self.state.method, [self._blamed(row) for row in rows]), self
                )

    def _blamed(self, row: int) -> LoggedTensor:
        """The culprit stands for the layer that did the damage, and not for the node that quantized it."""
        accuracy, tensor = self.examination and self.examination.accuracy, self.tensors[row]
        if not accuracy or accuracy.culprit is None or accuracy.origin < 0 or self.state.side != "b":
            return tensor
        return tensor._replace(node=accuracy.origin) if row == accuracy.pairs[accuracy.culprit].b else tensor

    def _select_one(self, row: int) -> None:
        self._select([row], scroll=True)

    def _select_marked(self) -> None:
        if self.marked is not None:
            self._select_one(self.marked)

    def _describe(self, row: int) -> str:
        if not (self.examination and self.state.method):
            return ""
        tensor, pair = self.tensors[row], self.pairs.get(row)
        lines = (
            located_name(self.state.method, tensor),
            summary_text(tensor, self.examination.study.summaries[row]),
            f"SQNR: {sqnr_text(pair.metrics.sqnr_db)}" if pair else "",
            remark_text(pair) if pair else "",
        )
        return "\n".join(filter(None, lines))

    def _copies(self, row: int) -> dict[str, str]:
        if not self.tensors:
            return {}
        method, tensor = self.state.method, self.tensors[row]
        if method is None or tensor.node < 0:
            return {"name": tensor.name}
        return node_copies(method, tensor.node, method.graph.source[tensor.node])

    def _ask_for_buffer(self) -> None:
        dumps = self.state.profile.dumps if self.state.profile else []
        folder = str(dumps[0].path.parent) if dumps else ""
        if path := QFileDialog.getOpenFileName(self, "Choose the debug buffer", folder)[0]:
            self.use_buffer(InputFile(Path(path), FileKind.OTHER, named=True))

    def _lay_out(self) -> None:
        self.buffer_button.setMenu(self.buffer_menu)
        self.run_choice.setAccessibleName("Run whose tensors are shown")
        self.table.tools.addWidget(self.run_choice)
        heading = QHBoxLayout()
        heading.setContentsMargins(10, 6, 6, 2)
        sentences = QVBoxLayout()
        sentences.setSpacing(2)
        sentences.addWidget(self.headline)
        sentences.addWidget(self.explanation)
        heading.addLayout(sentences, 1)
        heading.addWidget(self.show_button)
        heading.addWidget(self.buffer_button)
        plots = self._plot_grid
        plots.setSpacing(0)
        plots.setContentsMargins(0, 2, 0, 0)
        pairs = (self.order_title, self.order_plot), (self.histogram_title, self.histogram)
        for column, (title, plot) in enumerate(pairs):
            title.setContentsMargins(10, 0, 4, 0)
            title.setMinimumWidth(1)
            plot.setMinimumSize(1, 60)
            plots.addWidget(title, 0, column)
            plots.addWidget(plot, 1, column)
            plots.setColumnStretch(column, 3 - column)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self._plots)
        splitter.addWidget(self.table)
        splitter.setSizes([4300, 5700])
        self.rows.addLayout(heading)
        self.warning.setContentsMargins(10, 0, 10, 2)
        self.rows.addWidget(self.warning)
        self.rows.addWidget(splitter, 1)
        for label in (self.headline, self.explanation, self.warning):
            label.setMinimumWidth(1)
        self.setFocusProxy(self.table)
