"""How long the left dock's tabs take to open and to follow a click, and a 30,000-row table to fill and sort.

python -m tests.benchmarks.panels FILES...
"""

import os
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
from PySide6.QtWidgets import QApplication

from etstudio.analysis.loading import open_profile
from etstudio.analysis.selection import select_nodes
from etstudio.gui.panels.findings import FindingsPanel
from etstudio.gui.panels.hot_spots import HotSpotsPanel
from etstudio.gui.panels.modules import ModulesPanel
from etstudio.gui.panels.partitions import PartitionsPanel
from etstudio.gui.state import ViewState
from etstudio.gui.tables import Column, Table
from etstudio.gui.theme import apply_theme
from etstudio.reports.colours import LIGHT

TABLE_ROWS = 30_000


def painted_ms(action, *arguments):
    """CPU time, with the repaint that follows."""
    start = time.process_time()
    action(*arguments)
    QApplication.processEvents()
    return 1e3 * (time.process_time() - start)


def measure_panel(kind, profile):
    state = ViewState()
    state.show_profiles(profile)
    panel = kind(state)
    panel.resize(340, 520)
    opening = painted_ms(panel.show)
    nodes = np.random.default_rng(0).integers(len(state.method.graph), size=21)
    click = median(painted_ms(state.select, select_nodes(state.method, [node])) for node in nodes)
    print(f"{kind.__name__:<16} opens in {opening:4.0f} ms, follows a click in {click:3.0f} ms")


def measure_table():
    table, ticks = Table("Rows"), np.random.default_rng(0).random(TABLE_ROWS)
    table.resize(340, 520)
    painted_ms(table.show)
    columns = [
        Column("Name", [f"layers.{row}.mlp" for row in range(TABLE_ROWS)]),
        Column("Time", ticks, "{:.2f}".format, bar=True),
    ]
    click_heading = table.view.horizontalHeader().sectionClicked.emit
    for title, *action in (
        ("fill", table.show_columns, columns, LIGHT),
        ("sort by number", click_heading, 1),
        ("sort by name", click_heading, 0),
        ("light half", table.light_rows, np.flatnonzero(ticks > 0.5)),
        ("filter", table.filter.setText, "12"),
    ):
        print(f"{TABLE_ROWS:,} rows: {title} {painted_ms(*action):.0f} ms")


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    apply_theme(QApplication([]), LIGHT)
    measure_table()
    for kind in (HotSpotsPanel, ModulesPanel, PartitionsPanel, FindingsPanel):
        measure_panel(kind, open_profile([Path(path) for path in sys.argv[1:]]))
