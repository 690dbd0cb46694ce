"""Times the Memory tab, and opening a dump beside a small and a huge debug buffer. Figures are CPU time.

python -m tests.benchmarks.memory_view FILES...
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import pyqtgraph  # noqa: F401  (The window imports it while a profile loads.)
from PySide6.QtWidgets import QApplication

from etstudio.analysis.loading import open_profile
from etstudio.gui.state import ViewState
from etstudio.reports.documents.memory import memory_document
from tests.tensor_support import BUFFER, FP32, copy_of

FRAMES = 100


def milliseconds(function, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        function()
    return f"{(time.process_time() - start) * 1000 / repeats:.1f} ms"


def time_view(profile):
    application, state, shown = QApplication([]), ViewState(), []
    state.show_profiles(profile)

    def open_tab():
        from etstudio.gui.panels.memory import MemoryPanel

        shown.append(MemoryPanel(state))
        shown[0].resize(1200, 700)
        shown[0].show()
        application.processEvents()

    def pan():
        box.translateBy(x=box.viewRect().width() / (20 * FRAMES))
        application.processEvents()

    print("Opening the tab:", milliseconds(open_tab))
    box = shown[0].view.arena_plot.getViewBox()
    for share in (0.9, 0.05):
        box.setXRange(0, shown[0].memory.steps * share, padding=0)
        print(f"A frame of panning over {share:.0%} of the plan:", milliseconds(pan, FRAMES))


def time_buffers():
    with tempfile.TemporaryDirectory() as folder:
        copy_of(FP32, Path(folder))
        open_profile([Path(folder)])
        for size in (2**20, 2**31):
            os.truncate(Path(folder) / BUFFER, size)
            print(
                f"Opening with a buffer of {size:,} bytes:",
                milliseconds(lambda: open_profile([Path(folder)]), 5),
            )


if __name__ == "__main__":
    loaded = open_profile([Path(path) for path in sys.argv[1:]])
    print("Memory in the JSON:", milliseconds(lambda: memory_document(loaded, loaded.default_method), 5))
    time_view(loaded)
    time_buffers()
