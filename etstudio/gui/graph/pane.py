"""The Graph tab: a method's graph with its bar and legend, joined to the one selection."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from etstudio.analysis.graph.filters import hot_path, plumbing_nodes
from etstudio.analysis.graph.identical_modules import identical_modules
from etstudio.analysis.graph.other_graphs import graph_title
from etstudio.analysis.selection import Selection, select_events, select_module, select_nodes
from etstudio.analysis.timing import Timing
from etstudio.gui.graph.annotations import Annotations
from etstudio.gui.graph.bar import GraphBar
from etstudio.gui.graph.beside import GraphBeside
from etstudio.gui.graph.colourings import Colourings
from etstudio.gui.graph.commands import add_commands
from etstudio.gui.graph.explorer import GraphExplorer
from etstudio.gui.graph.finder import Finder
from etstudio.gui.graph.keys import add_keys
from etstudio.gui.graph.legend import LegendStrip
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.layouts import gapless
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import empty_note, plain_label
from etstudio.layout.grouping import GraphGrouping, natural_grouping
from etstudio.layout.opening import first_opening
from etstudio.layout.outline import outline_of
from etstudio.model.columns import NONE, Flags
from etstudio.util.units import count_text

SHORTCUTS: tuple[tuple[str, str], ...] = (
    ("W / S, Ctrl+wheel", "Zoom in and out"),
    ("A / D, Shift+arrows, drag, wheel", "Pan"),
    ("F / 0", "Fit the selection; the graph"),
    ("Arrows", "Select the next box"),
    ("Ctrl+click", "Add to the selection"),
    ("Enter, double click", "Open or close a group"),
    ("Backspace", "Close the group around the selection"),
    ("E / C", "Expand all; collapse all"),
    ("T", "Trace inputs and outputs"),
    ("N", "Hide layout and quantization"),
    ("H", "Show only the hot path"),
    ("Ctrl+F, /", "Search"),
    ("F3 / Shift+F3", "Next and previous match"),
    ("Ctrl+C", "Copy the name"),
    ("Esc", "Select nothing"),
)


class GraphPane(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self._graphs = QSplitter(self, childrenCollapsible=False)
        self.explorer = GraphExplorer(JobRunner.named("layout"), self._graphs)
        self.beside = GraphBeside(state, self._graphs)
        self.bar = GraphBar(self)
        self.finder = Finder(state, self.bar, self.explorer, self)
        self.note = plain_label("", self, role="muted", wrap=True)
        self.note.setContentsMargins(8, 2, 8, 0)
        self._legend = LegendStrip(self.explorer.canvas, self)
        self.placeholder = empty_note(parent=self)
        self.placeholder.setMargin(24)
        self.placeholder.setBackgroundRole(QPalette.ColorRole.Base)
        self.placeholder.setAutoFillBackground(True)
        self._colourings = Colourings(state, self)
        self._shown: Flags | None = None
        self._metric = state.metric  # The colours follow a new one.
        self._stays = False  # Other runs are no reason to move the camera.
        self._wishes: dict[str, str] = {}  # The user's colour and grouping outlast a change of method.

        column = gapless(QVBoxLayout(self))
        for widget in (self.bar, self._graphs, self.placeholder, self.note, self._legend):
            column.addWidget(widget, int(widget in (self._graphs, self.placeholder)))
        self.setFocusProxy(self.explorer)
        self._connect()

    def focus_search(self) -> None:
        self.bar.search.setFocus()
        self.bar.search.selectAll()

    def is_drawn(self) -> bool:
        are_graphs_drawn = self.explorer.is_drawn and self.beside.is_drawn
        is_working = self._colourings.is_busy or self.finder.is_busy
        return super().is_drawn() and are_graphs_drawn and not is_working

    @staticmethod
    def prefetch(state: ViewState) -> Iterator[object]:
        if (timing := state.timing) and len(timing.method.graph):
            yield (outline := outline_of(timing.method, natural_grouping(timing))), first_opening(outline)
            yield identical_modules(timing.method.graph)
            for each in state.timings.values():
                yield each.typical_modules, each.method.graph.modules
            if pair := state.method_comparison:
                yield pair.node_deltas(state.side)

    def show_method(self) -> None:
        timing = self._timing()
        self._colourings.reset()
        self.beside.show_member("")
        for widget in (self.bar, self._graphs, self._legend):
            widget.setVisible(timing is not None)
        self.placeholder.setVisible(timing is None)
        if timing is None:
            self._shown = None
            self.explorer.clear()
            self.placeholder.setText(self._why_empty())
        else:
            self._offer_choices(timing)
            self._show_graph(timing)
        self.finder.show_method(self._shown)
        self._show_note()

    def show_runs(self) -> None:
        if timing := self._timing():
            self._stays = self.state.selection is self.explorer.selection
            self._offer_colours(timing)
            self.explorer.show_annotations(self._annotations(timing))
            if self.bar.hot_path.isChecked():
                self._on_filter()

    def show_appearance(self) -> None:
        self._show_colours()
        self.beside.show_appearance()

    def show_selection(self, origin: object) -> None:
        stays, self._stays = self._stays, False
        if not stays:
            self.explorer.show_selection(self.state.selection, goes_there=origin is not self)
            self.beside.show_selection(origin)
        self._show_note()

    def _connect(self) -> None:
        bar = self.bar
        bar.colour.choices.picked.connect(self._on_colour)
        bar.group.choices.picked.connect(self._on_grouping)
        bar.beside.picked.connect(self._on_beside)
        bar.hide_noise.triggered.connect(self._on_filter)
        bar.hot_path.triggered.connect(self._on_filter)
        for explorer in (self.explorer, self.beside.explorer):
            add_commands(explorer, bar)
        self.explorer.chose.connect(self._on_choice)
        self.explorer.redrawn.connect(self._legend.update)
        self.explorer.layouter.finished.connect(self._show_note)
        self.explorer.layouter.progressed.connect(self._on_progress)
        self._colourings.arrived.connect(self._show_colours)
        add_keys(self._graphs, {"/": self.focus_search})

    def _timing(self) -> Timing | None:
        timing = self.state.timing
        return timing if timing and len(timing.method.graph) else None

    def _why_empty(self) -> str:
        profile, method = self.state.profile, self.state.method
        if profile is None or method is None:
            return "Open a record (.etrecord) or a program (.pte) to see its graph."
        if method.is_constant or method.graph_source:
            return f"{method.name} runs no operators, so its graph is empty."
        if profile.is_mismatched:
            return "These runs fit no graph in the files. Open the record that was saved with this program."
        return "A dump holds no graph. Add the model's record (.etrecord), or its program (.pte), to see one."

    def _offer_choices(self, timing: Timing) -> None:
        method = timing.method
        self._offer_colours(timing)
        has_groups = {
            GraphGrouping.MODULE: any(method.graph.module)
            or natural_grouping(timing) == GraphGrouping.MODULE,
            GraphGrouping.PARTITION: bool((method.links.partition != NONE).any()),
            GraphGrouping.FLAT: True,
        }
        groupings = [grouping.value for grouping, is_offered in has_groups.items() if is_offered]
        wish = self._wishes.get("group", "")
        self.bar.group.offer(groupings, wish if wish in groupings else natural_grouping(timing).value)
        self.bar.beside.offer(
            {"": "Nothing"} | {member: graph_title(member) for member in method.other_graphs}, ""
        )
        self.bar.beside_menu.setEnabled(bool(method.other_graphs))

    def _offer_colours(self, timing: Timing) -> None:
        if self._metric is not self.state.metric:
            self._metric = self.state.metric
            self._wishes.pop("colour", None)
        offered, wish = self._colourings.offered(timing), self._wishes.get("colour", "")
        self.bar.colour.offer(offered, wish if wish in offered else offered[0])
        self.bar.hot_path.setEnabled("time" in offered)
        self.bar.hot_path.setChecked(self.bar.hot_path.isChecked() and "time" in offered)

    def _annotations(self, timing: Timing) -> Annotations:
        colouring = self._colourings.make(self.bar.colour.choices.current, timing)
        return Annotations(timing.method, self.state.colours, colouring, timing, self.state.time_format)

    def _show_graph(self, timing: Timing) -> None:
        self._shown = self._filtered(timing)
        self.explorer.show_graph(
            self._annotations(timing), GraphGrouping(self.bar.group.choices.current), self._shown
        )

    def _show_colours(self) -> None:
        if timing := self._timing():
            self.explorer.show_annotations(self._annotations(timing))
            self._show_note()

    def _filtered(self, timing: Timing) -> Flags | None:
        masks = [~plumbing_nodes(timing.method.graph)] if self.bar.hide_noise.isChecked() else []
        masks += [hot_path(timing)] if self.bar.hot_path.isChecked() else []
        return np.logical_and.reduce(masks) if masks else None

    def _show_note(self) -> None:
        notes, selection = [], self.state.selection
        if self.explorer.layouter.failure:
            notes.append(f"Graphviz failed, so this is a simple layout. {self.explorer.layouter.failure}")
        if self.bar.colour.choices.current == "accuracy":
            notes.append("Comparing tensors…" if self._colourings.is_busy else self._colourings.failure)
        if self._shown is not None:
            is_hidden = bool(selection.nodes) and not self._shown[list(selection.nodes)].any()
            hidden = count_text(int((~self._shown).sum()), "node")
            notes.append(f"{hidden} hidden{', the selection too' if is_hidden else ''}. Groups count them.")
        self._set_note(" ".join(filter(None, notes)))

    def _set_note(self, text: str) -> None:
        self.note.setText(text)
        self.note.setVisible(bool(text))

    def _on_progress(self, fraction: float) -> None:
        self._set_note("Laying out…" + (f" {fraction:.0%}" if fraction else ""))

    def _on_colour(self) -> None:
        self._wishes["colour"] = self.bar.colour.choices.current
        self._show_colours()

    def _on_grouping(self) -> None:
        if timing := self._timing():
            self._wishes["group"] = self.bar.group.choices.current
            self._show_graph(timing)
            self.finder.show_method(self._shown)
            self.explorer.show_selection(self.state.selection, goes_there=True)

    def _on_filter(self) -> None:
        if timing := self._timing():
            self._shown = self._filtered(timing)
            self.explorer.show_only(self._shown)
            self.finder.show_method(self._shown)
            self.explorer.show_selection(self.state.selection, goes_there=True)

    def _on_beside(self) -> None:
        self.beside.show_member(self.bar.beside.current)
        self._graphs.setSizes([self.width() + self.explorer.minimap.width(), self.width()])

    def _on_choice(self, chosen: Selection) -> None:
        if method := self.state.method:
            if chosen.kind == "module":
                chosen = select_module(method, chosen.module or "")
            elif chosen.kind == "instructions":
                chosen = select_events(method, chosen.instructions)
            elif chosen:
                chosen = select_nodes(method, chosen.nodes)
            self.state.select(chosen, self)
