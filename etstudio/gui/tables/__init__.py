"""The one table of every panel: sortable, filterable, copyable, with bars in its cells."""

from etstudio.gui.tables.table import Table
from etstudio.reports.columns import Column

__all__ = ["Column", "Table"]
