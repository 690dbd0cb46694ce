"""How fast the side-by-side, source and details panes open, follow a selection and scroll, in CPU time.

python -m tests.benchmarks.side_by_side [FILES...]    With no files, on a generated model of 30,000 nodes.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from etstudio.analysis.loading import open_profile
from etstudio.analysis.selection import select_nodes
from etstudio.gui.panels.details import DetailsPanel
from etstudio.gui.panels.source import SourcePanel
from etstudio.gui.side_by_side.pane import SideBySidePane
from etstudio.gui.state import ViewState
from tests.benchmarks.big_dump import write_big_dump
from tests.benchmarks.big_record import write_big_record

NODES = 30_000
SAMPLES = 100


def generated(folder):
    operators = write_big_record(folder / "big.etrecord", NODES)
    write_big_dump(folder / "big.etdp", events=10 * NODES, operators=operators)
    return [folder]


def painted_ms(action, *arguments):
    start = time.thread_time()
    action(*arguments)
    QApplication.processEvents()
    return (time.thread_time() - start) * 1000


def spread(times):
    return f"{np.median(times):.1f} ms (slowest {max(times):.1f})"


def measure(pane_type, *profiles):
    state = ViewState()
    state.show_profiles(*profiles)
    pane, method = pane_type(state), state.method
    pane.resize(480, 900)
    figures = [f"opens in {painted_ms(pane.show):.0f} ms"]
    nodes = np.random.default_rng(0).integers(len(method.graph), size=SAMPLES)
    figures.append(
        f"follows in {spread([painted_ms(state.select, select_nodes(method, [node])) for node in nodes])}"
    )
    if pane_type is SideBySidePane:
        bar = pane.view.verticalScrollBar()
        figures.append(
            f"scrolls in {spread([painted_ms(bar.setValue, 9000 + 60 * step) for step in range(SAMPLES)])}"
        )
    print(f"{pane_type.__name__}, {len(profiles)} × {len(method.graph):,} nodes: {', '.join(figures)}")
    pane.close()


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as folder:
        profile = open_profile([Path(name) for name in sys.argv[1:]] or generated(Path(folder)))
    application = QApplication([])
    for pane_type in (SideBySidePane, SourcePanel, DetailsPanel):
        measure(pane_type, profile)
    measure(SideBySidePane, profile, profile)
    application.quit()


if __name__ == "__main__":
    main()
