"""What the Changes and Verdict panels share."""

from PySide6.QtWidgets import QComboBox

from etstudio.analysis.groupings import Grouping
from etstudio.comparison import MethodComparison
from etstudio.comparison.notices import method_notices
from etstudio.gui.state.view_state import ViewState
from etstudio.presentation.headline import grouping_title


class GroupingBox(QComboBox):
    """Chooses what a row is. `activated` tells of the user's choice."""

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)

    @property
    def grouping(self) -> Grouping:
        return Grouping(self.currentData() or Grouping.LAYER)

    def offer(self, pair: MethodComparison | None) -> None:
        """Keeps the choice, if `pair` has it."""
        chosen = self.grouping
        self.clear()
        if pair:
            for grouping in pair.groupings:
                self.addItem(f"By {grouping_title(pair, grouping).lower()}", grouping.value)
        self.setCurrentIndex(max(self.findData(chosen.value), 0))


def absence_text(state: ViewState) -> str:
    """Why there are no rows to show; "" if there are some."""
    pair = state.method_comparison
    if state.comparison is None or state.method is None:
        return "Compare with a second profile to see which layers got slower or faster, and why."
    if pair is None:
        return f"Only {state.side.upper()} has the method {state.method.name}. Choose another method."
    blocking = (notice.message for notice in method_notices(pair) if notice.code in ("unrelated", "no-times"))
    return next(blocking) if not pair.matching.is_related or not pair.speed_up else ""
