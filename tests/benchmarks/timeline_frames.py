"""What the timeline costs on a large dump: its first picture, a frame while zooming, and a selection.

xvfb-run -a -s "-screen 0 1920x1080x24" python -m tests.benchmarks.timeline_frames [FILES]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from etstudio.analysis.loading import open_profile
from etstudio.analysis.selection import select_events
from etstudio.gui.state import ViewState
from etstudio.gui.timeline.pane import TimelinePane
from tests.benchmarks.big_dump import write_big_dump
from tests.benchmarks.big_record import write_big_record

FRAMES = 300


def measure(title, profile):
    """In the UI thread's CPU time, which a busy machine changes least."""
    state = ViewState()
    state.show_profiles(profile)
    pane = TimelinePane(state)
    pane.resize(1920, 1080)

    def milliseconds(action, *arguments):
        started = time.thread_time()
        action(*arguments)
        pane.repaint()
        QApplication.processEvents()
        return (time.thread_time() - started) * 1000

    def show():
        pane.show()
        while not pane.windowHandle().isExposed():
            time.sleep(0.01)
            QApplication.processEvents()

    first = milliseconds(show)
    pane.view.fit_all()
    left, right = pane.view.shown_range
    factor = (5_000 / (right - left)) ** (1 / FRAMES)  # From the whole dump down to 5 µs.
    frames = [milliseconds(pane.view.zoom, factor, 900) for _ in range(FRAMES)]
    spread = np.linspace(0, len(state.method.instructions) - 1, 20).astype(int)
    clicks = [milliseconds(state.select, select_events(state.method, [each])) for each in spread]
    median, p99 = np.percentile(frames, (50, 99))
    print(f"{title}: first picture {first:.0f} ms, frame {median:.0f} ms (p99 {p99:.0f}), ", end="")
    print(f"selection {np.median(clicks):.0f} ms")
    pane.close()


def measure_generated(folder):
    dump, record = folder / "big.etdp", folder / "big.etrecord"
    for instructions in (6_500, 10):
        write_big_dump(dump, instructions=instructions, delegate_every=5)
        measure(f"5 M events, {instructions:,} instructions a run", open_profile([dump]))
    write_big_dump(dump, operators=write_big_record(record))
    measure("5 M events, 30,000 nodes", open_profile([record, dump]))


if __name__ == "__main__":
    app = QApplication([])
    if sys.argv[1:]:
        measure(" ".join(sys.argv[1:]), open_profile([Path(path) for path in sys.argv[1:]]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            measure_generated(Path(scratch))
