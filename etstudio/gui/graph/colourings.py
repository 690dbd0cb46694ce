"""The colourings that the data in view allows."""

from PySide6.QtCore import QObject, Signal

from etstudio.analysis.metrics import METRICS, TIME, Metric, offered_metrics, values_of
from etstudio.analysis.metrics.metric import Lowest
from etstudio.analysis.timing import Timing
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.state.view_state import ViewState
from etstudio.model.columns import NONE, Floats
from etstudio.presentation import graph_colouring as by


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
        metrics = sorted(offered_metrics(timing), key=lambda metric: metric is not self._state.metric)
        has_data = {
            "change": bool(pair and pair.matching.is_related and len(pair.a.runs) and len(pair.b.runs)),
            **{metric.name: True for metric in metrics},
            "backend": bool((method.links.instruction != NONE).any()),
            "dtype": True,
            "accuracy": pair is not None and all(own.logs_tensors for own in self._state.profiles.values()),
        }
        return [name for name, is_offered in has_data.items() if is_offered]

    def make(self, name: str, timing: Timing) -> by.Colouring:
        state = self._state
        if name in ("backend", "dtype"):
            by_kind = by.by_backend if name == "backend" else by.by_dtype
            return by_kind(timing.method, self._by_metric(state.metric, timing))
        if name == "change" and (pair := state.method_comparison):
            from etstudio.comparison.deltas import graph_deltas, module_deltas

            nodes, modules = graph_deltas(pair, state.side), module_deltas(pair, state.side)
            return by.ByChange(timing.method, nodes, state.time_format.change, modules)
        if name == "accuracy":
            return self._by_accuracy(timing)
        return self._by_metric(next((metric for metric in METRICS if metric.name == name), TIME), timing)

    def _by_metric(self, metric: Metric, timing: Timing) -> by.Colouring:
        if metric is TIME:
            return by.ByTime(timing, self._state.time_format)
        return by.ByMetric(timing.method, metric, values_of(metric, timing), self._state.time_format)

    def _by_accuracy(self, timing: Timing) -> by.Colouring:
        from etstudio.comparison.accuracy import node_sqnr
        from etstudio.comparison.accuracy.metric import ACCURACY

        if self._sqnr_db is not None:
            return by.ByMetric(timing.method, ACCURACY, Lowest(self._sqnr_db), self._state.time_format)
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
