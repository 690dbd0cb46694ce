"""A second graph of the record, beside the one that was lowered and sharing its selection."""

from PySide6.QtWidgets import QSizePolicy, QWidget

from etstudio.analysis.graph.other_graphs import OtherGraph, graph_title, read_other_graph
from etstudio.analysis.selection import Selection, select_module, select_nodes
from etstudio.gui.graph.annotations import Annotations
from etstudio.gui.graph.explorer import GraphExplorer
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.text import plain_label
from etstudio.layout.grouping import GraphGrouping
from etstudio.model.inputs import FileKind


class GraphBeside(QWidget):
    def __init__(self, state: ViewState, parent: QWidget) -> None:
        super().__init__(parent)
        self._state, self._runner = state, JobRunner(self)
        self._other: OtherGraph | None = None
        self._title = ""
        self.heading = plain_label("", self, role="muted", wrap=True)
        self.heading.setContentsMargins(8, 2, 8, 2)
        self.heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.explorer = GraphExplorer(self._runner, self)
        self.explorer.canvas.setAccessibleName("Second graph")
        self.explorer.minimap.hide()
        self.explorer.chose.connect(self._on_choice)
        stack(self, self.heading, self.explorer, main=self.explorer)

    @property
    def is_drawn(self) -> bool:
        return not self._runner.is_busy and self.explorer.is_drawn

    def show_member(self, member: str) -> None:
        """Hides for ""."""
        self._runner.cancel()
        self.explorer.clear()
        self._other, self._title = None, graph_title(member)
        self.setVisible(bool(member))
        profile, method = self._state.profile, self._state.method
        if member and profile and method:
            self.heading.setText(f"{self._title}: reading…")
            arguments = profile.files_of(FileKind.RECORD)[0], member, method.graph_member
            self._runner.run(read_other_graph, *arguments, on_result=self._on_read, on_error=self._on_error)

    def show_appearance(self) -> None:
        if self.explorer.annotations:
            self.explorer.show_annotations(Annotations(self.explorer.annotations.method, self._state.colours))

    def show_selection(self, origin: object) -> None:
        if self._other is None or origin is self:
            return
        selection = self._state.selection
        if selection.module in self._other.graph.modules:
            own = Selection(
                "module", tuple(self._other.graph.modules[selection.module]), module=selection.module
            )
        else:
            own = Selection("nodes", tuple(self._other.nodes_for(selection.nodes)))
        self.explorer.show_selection(own, goes_there=True)

    def _on_read(self, other: OtherGraph) -> None:
        if method := self._state.method:
            self._other = other
            is_linked = len(other.partners.items) > 0
            self.heading.setText(self._title + ("" if is_linked else ": the record links only its modules"))
            self.explorer.show_graph(
                Annotations(other.in_place_of(method), self._state.colours), GraphGrouping.MODULE
            )
            self.show_selection(None)

    def _on_error(self, error: Exception) -> None:
        self.heading.setText(f"{self._title} cannot be shown. {error}")

    def _on_choice(self, own: Selection) -> None:
        if self._other and (method := self._state.method):
            self.explorer.show_selection(own, goes_there=False)
            if own.module in method.graph.modules:
                self._state.select(select_module(method, own.module), self)
            else:
                partners = self._other.partners_of(own.nodes)
                self._state.select(select_nodes(method, partners) if partners else Selection(), self)
