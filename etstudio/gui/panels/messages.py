"""Texts that several panels share."""

from etstudio.analysis.wording import source_location
from etstudio.gui.state import ViewState
from etstudio.model.graph import Frame
from etstudio.model.profile import Method

NO_PROFILE = "Open a record and a dump to see where the time went."


def why_no_times(state: ViewState) -> str:
    if not state.profile or not state.method:
        return NO_PROFILE
    if not state.profile.dumps:
        return "Add a dump (.etdp) of this model to see where the time went."
    if len(state.method.runs):
        return "No run is chosen. Choose more runs above."
    return "The dump holds no complete run of this method."


def node_copies(method: Method, node: int, source: Frame | None) -> dict[str, str]:
    """What a context menu offers to copy."""
    copies = {"name": method.graph.name[node], "module path": method.graph.module[node]} if node >= 0 else {}
    return copies | {"source location": source_location(source)}
