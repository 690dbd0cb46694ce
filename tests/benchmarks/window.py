"""The whole window: its start beside a bare pyqtgraph window, its longest stall in a load, and a click.

python -m tests.benchmarks.window FILES...
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

ROUNDS = 5
CLICKS = 30
BARE = """
import pyqtgraph
application = pyqtgraph.mkQApp()
plot = pyqtgraph.plot([1, 2, 3])
application.processEvents()
"""
WHOLE = """
import sys
import etstudio.cli
from etstudio.cli import open

def start_and_quit_once_drawn(*arguments):
    start_workers(*arguments)
    from PySide6.QtCore import QTimer
    from etstudio.gui import app

    def prepared(*arguments, **options):
        window = prepare(*arguments, **options)
        timer = QTimer(window, interval=5)
        timer.timeout.connect(lambda: window.is_drawn() and (window.repaint(), window.close()))
        timer.start()
        return window

    prepare, app._prepared_window = app._prepared_window, prepared

start_workers, open._start_workers = open._start_workers, start_and_quit_once_drawn
etstudio.cli.main(sys.argv[1:])
"""


def wall_s(script, *words):
    start_s = time.perf_counter()
    subprocess.run([sys.executable, "-c", script, *map(str, words)], check=True, capture_output=True)
    return time.perf_counter() - start_s


def measure_start(paths):
    rounds = [(wall_s(BARE), wall_s(WHOLE, *paths)) for _ in range(ROUNDS)]
    bare_s, whole_s = map(median, zip(*rounds, strict=True))
    print(f"start to exit: {whole_s:.2f} s, {whole_s / bare_s:.2f} times a bare window's {bare_s:.2f} s")


def measure_stall_and_click(paths):
    """In the UI thread's own CPU time, which other programs disturb least."""
    from PySide6.QtCore import QTimer

    from etstudio.analysis.selection import select_nodes
    from etstudio.gui import app
    from tests.gui.driving import drop, settle

    application = app.Application(None)
    window = app._prepared_window(None, is_interactive=False)
    window.show()
    settle(window)
    beats_s = [time.thread_time()]
    heart = QTimer(interval=0, timeout=lambda: beats_s.append(time.thread_time()))
    heart.start()
    drop(window, *paths)
    heart.stop()
    print(f"longest stall while loading: {1000 * max(b - a for a, b in pairwise(beats_s)):.0f} ms")
    method, clicks_s = window.state.method, []
    for node in range(0, len(method.graph), max(len(method.graph) // CLICKS, 1)):
        start_s = time.thread_time()
        window.state.select(select_nodes(method, [node]))
        application.processEvents()
        clicks_s.append(time.thread_time() - start_s)
        settle(window)
    print(f"a selection until the views have followed: {1000 * median(clicks_s or [0]):.0f} ms")
    window.close()


if __name__ == "__main__":
    if not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ETSTUDIO_SETTINGS"] = f"{folder}/settings.ini"
        files = [Path(word) for word in sys.argv[1:]]
        measure_start(files)
        measure_stall_and_click(files)
