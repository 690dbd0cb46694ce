"""The colourings that the data in view allows."""

from PySide6.QtCore import QObject, Signal

from etstudio.analysis.timing import Timing
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.state.view_state import ViewState
from etstudio.model.columns import NONE, Floats
from etstudio.presentation import graph_colouring as by
from etstudio.util.units import bytes_text


class Colourings(QObject):
    """Modules that only one colouring needs are imported when it is chosen: most starts need none."""

    arrived = Signal()  # the tensors have been compared, or could not be

    def __init__(self, state: ViewState, parent: QObject) -> None:
        super().__init__(parent)
        self.failure = ""
        self._state, self._runner = state, JobRunner(self)
        self._sqnr_db: Floats | None = None

    @property
    def is_busy(self) -> bool:
        return self._runner.is_busy

    def reset(self) -> None:
        self._runner.cancel()
        self._sqnr_db, self.failure = None, ""

    def offered(self, timing: Timing) -> list[str]:
        """The one to start with comes first."""
        method, pair = timing.method, self._state.method_comparison
        has_data = {
            "change": bool(pair and pair.matching.is_related and len(pair.a.runs) and len(pair.b.runs)),
            "time": len(timing.runs) > 0,
            "backend": bool((method.links.instruction != NONE).any()),
            "dtype": True,
            "memory": method.plan is not None,
            "accuracy": pair is not None and all(own.logs_tensors for own in self._state.profiles.values()),
        }
        return [name for name, is_offered in has_data.items() if is_offered]

    def make(self, name: str, timing: Timing) -> by.Colouring:
        state = self._state
        times = by.ByTime(timing, state.time_format)
        if name == "backend":
            return by.by_backend(timing.method, times)
        if name == "dtype":
            return by.by_dtype(timing.method, times)
        if name == "memory":
            from etstudio.analysis.memory import node_bytes

            return by.BySum(timing.method, node_bytes(timing.method), bytes_text)
        if name == "change" and (pair := state.method_comparison):
            from etstudio.comparison.deltas import graph_deltas, module_deltas

            nodes, modules = graph_deltas(pair, state.side), module_deltas(pair, state.side)
            return by.ByChange(timing.method, nodes, state.time_format.change, modules)
        return self._by_accuracy() if name == "accuracy" else times

    def _by_accuracy(self) -> by.Colouring:
        from etstudio.comparison.accuracy import damage, node_sqnr, sqnr_text

        if self._sqnr_db is not None:
            return by.ByAccuracy(self._sqnr_db, damage(self._sqnr_db), sqnr_text)
        if not self.is_busy and not self.failure:
            state = self._state
            arguments = state.profiles["a"], state.profiles["b"], state.method_comparison, state.side
            self._runner.run(node_sqnr, *arguments, on_result=self._on_result, on_error=self._on_error)
        return by.Colouring()

    def _on_result(self, sqnr_db: Floats) -> None:
        self._sqnr_db = sqnr_db
        self.arrived.emit()

    def _on_error(self, error: Exception) -> None:
        self.failure = f"The tensors cannot be compared: {error}"
        self.arrived.emit()
