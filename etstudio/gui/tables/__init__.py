"""The one table of every panel: sortable, filterable, copyable, with bars in its cells."""

from etstudio.gui.tables.columns import Column
from etstudio.gui.tables.table import Table

__all__ = ["Column", "Table"]
