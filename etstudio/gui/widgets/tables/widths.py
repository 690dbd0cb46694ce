"""How wide each column is, and which of them a narrow table has no room for."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtGui import QFontMetrics

from etstudio.gui.widgets.tables.cells import MARK_PX, PADDING_PX
from etstudio.presentation.columns import Column

_WIDEST_COLUMN_PX = 320
_NARROWEST_STRETCH_PX = 130
_ROOMY_STRETCH_PX = 165  # Once a column has to go, those after the second give way to this much.
_NARROWEST_BAR_PX = 56
_BAR_DETAIL_PX = 22
_SORT_ARROW_PX = 10


class Fit(NamedTuple):
    stretch_px: int
    left_over: list[int]  # columns


def natural_width_px(column: Column, cells: QFontMetrics, heading: QFontMetrics) -> int:
    width = max(map(cells.horizontalAdvance, column.wide_texts()), default=0) + 3
    width += MARK_PX if column.colour and not column.number_text else 0
    width = max(width, heading.horizontalAdvance(column.title) + _SORT_ARROW_PX)
    width = max(width, column.bar * (_NARROWEST_BAR_PX + (column.details is not None) * _BAR_DETAIL_PX))
    return min(width + 2 * PADDING_PX, _WIDEST_COLUMN_PX)


def fit_columns(widths_px: Sequence[int], stretch: int, room_px: int) -> Fit:
    """The first two columns, and those up to the one that stretches, always stay."""
    fixed = {at: width for at, width in enumerate(widths_px) if at != stretch}
    left_over: list[int] = []
    if room_px - sum(fixed.values()) < _NARROWEST_STRETCH_PX:
        while max(fixed, default=0) > max(stretch, 1) and room_px - sum(fixed.values()) < _ROOMY_STRETCH_PX:
            left_over.insert(0, fixed.popitem()[0])
    return Fit(max(room_px - sum(fixed.values()), _NARROWEST_STRETCH_PX), left_over)
