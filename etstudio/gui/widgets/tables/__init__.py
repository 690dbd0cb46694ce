"""The one table of every panel: sortable, filterable, copyable, with bars in its cells."""

from etstudio.gui.widgets.tables.table import Table
from etstudio.presentation.columns import Column

__all__ = ["Column", "Table"]
