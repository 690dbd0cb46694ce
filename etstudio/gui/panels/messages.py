"""What several panels say when they have no times to show."""

from etstudio.gui.state.view_state import ViewState

NO_PROFILE = "Open a record and a dump to see where the time went."


def why_no_times(state: ViewState) -> str:
    if not state.profile or not state.method:
        return NO_PROFILE
    if not state.profile.dumps:
        return "Add a dump (.etdp) of this model to see where the time went."
    if len(state.method.runs):
        return "No run is chosen. Choose more runs above."
    return "The dump holds no complete run of this method."
