"""Every tab: where it goes, which view it holds, and when it is offered."""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

from etstudio.analysis.metrics.rates import has_timed_nodes
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.state_view import StateView
from etstudio.model.inputs import FileKind


class Tab(NamedTuple):
    """`is_offered` is asked of every new profile, side and method, and of an empty window. Keep it cheap."""

    area: str
    module_name: str  # under etstudio.gui; it is imported when the tab is first shown
    view_name: str
    is_offered: Callable[[ViewState], bool] = lambda state: True
    comes_forward: Callable[[ViewState], bool] = lambda state: False  # when this starts to hold
    key: str = ""

    def module(self) -> ModuleType:
        return importlib.import_module(f"etstudio.gui.{self.module_name}")

    def view_class(self) -> type[StateView]:
        found: type[StateView] = getattr(self.module(), self.view_name)
        return found


def _is_comparing(state: ViewState) -> bool:
    return state.comparison is not None


def _is_ranking(state: ViewState) -> bool:
    return state.lineup is not None


def _ranks_times(state: ViewState) -> bool:
    candidates = state.lineup.candidates if state.lineup else []
    return sum(bool(each.profile and each.profile.dumps) for each in candidates) > 1


def _has_history(state: ViewState) -> bool:
    return state.history is not None


def _logs_tensors(state: ViewState) -> bool:
    return any(profile.logs_tensors for profile in state.profiles.values())


def _has_tensors(state: ViewState) -> bool:
    have_outputs = all(profile.files_of("outputs") for profile in state.profiles.values())
    return _logs_tensors(state) or (_is_comparing(state) and have_outputs)


def _has_timed_nodes(state: ViewState) -> bool:
    return any(map(has_timed_nodes, state.timings.values()))


def _generates(state: ViewState) -> bool:
    return bool(state.method and state.method.phases and len(state.method.runs))


def _has_kernel_log(state: ViewState) -> bool:
    return any(profile.files_of("kernel log") for profile in state.profiles.values())


def _may_have_times(state: ViewState) -> bool:
    return not state.profiles or any(profile.dumps for profile in state.profiles.values())


def _compares_times(state: ViewState) -> bool:
    return _is_comparing(state) and _may_have_times(state)


def _compares_models(state: ViewState) -> bool:
    return _is_comparing(state) and not all(profile.dumps for profile in state.profiles.values())


def _has_model(state: ViewState) -> bool:
    return any(method.graph_source for profile in state.profiles.values() for method in profile.methods)


def _may_have_graph(state: ViewState) -> bool:
    return not state.profiles or _has_model(state)


def _has_model_alone(state: ViewState) -> bool:
    return not (_may_have_times(state) or _is_comparing(state))


def _has_program(state: ViewState) -> bool:
    return any(profile.program for profile in state.profiles.values())


def _has_partitions(state: ViewState) -> bool:
    return any(timing.method.partitions for timing in state.timings.values())


def _has_record(state: ViewState) -> bool:
    return any(timing.method.graph_source == FileKind.RECORD for timing in state.timings.values())


TABS = {
    "Ranking": Tab("centre", "ranking.table", "RankingPanel", _is_ranking, _is_ranking),
    "History": Tab("centre", "history.plots", "HistoryPanel", _has_history, _has_history),
    "Graph": Tab("centre", "graph.pane", "GraphPane", _may_have_graph, key="Ctrl+1"),
    "Roofline": Tab("centre", "panels.roofline", "RooflinePanel", _has_timed_nodes),
    "Memory": Tab("centre", "panels.memory", "MemoryPanel", _has_program),
    "Tensors": Tab("centre", "panels.tensors", "TensorsPanel", _has_tensors, _logs_tensors),
    "Microkernels": Tab("centre", "panels.microkernels", "MicrokernelsPanel", _has_kernel_log),
    "Diff": Tab("left", "panels.differences", "DifferencesPanel", _compares_models, _compares_models),
    "Changes": Tab("left", "panels.changes", "ChangesPanel", _compares_times, comes_forward=_is_comparing),
    "Hot spots": Tab("left", "panels.hot_spots", "HotSpotsPanel", key="Ctrl+2"),
    "Modules": Tab("left", "panels.modules", "ModulesPanel", _has_model),
    "Partitions": Tab("left", "panels.partitions", "PartitionsPanel", _has_partitions),
    "Findings": Tab("left", "panels.findings", "FindingsPanel"),
    "Trade-offs": Tab("right", "ranking.trade_offs", "TradeOffsPanel", _ranks_times, _ranks_times),
    "Side by side": Tab(
        "right",
        "side_by_side.pane",
        "SideBySidePane",
        comes_forward=lambda state: not _has_model_alone(state),
        key="Ctrl+3",
    ),
    "Source": Tab("right", "panels.source", "SourcePanel", _has_record),
    "Details": Tab("right", "panels.details", "DetailsPanel"),
    "Overview": Tab("right", "panels.overview", "OverviewPanel", _has_model, _has_model_alone),
    "Layers": Tab("bottom", "ranking.layers", "LayersPanel", _ranks_times, _ranks_times),
    "Profiles": Tab("bottom", "history.table", "ProfilesPanel", _has_history, _has_history),
    "Timeline": Tab(
        "bottom", "timeline.pane", "TimelinePane", _may_have_times, _may_have_times, key="Ctrl+4"
    ),
    "Generation": Tab("bottom", "panels.generation", "GenerationPanel", _generates),
    "Latency": Tab("bottom", "panels.latency", "LatencyPanel", _may_have_times),
    "Verdict": Tab("bottom", "panels.verdict", "VerdictPanel", _compares_times),
    "Size": Tab("bottom", "panels.size", "SizePanel", _has_program),
    "Fit": Tab("bottom", "panels.fit", "FitPanel", _has_program),
}
