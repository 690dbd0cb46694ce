"""`etstudio FILES`, which says when all its views are painted, and then closes."""

import sys

from etstudio.cli import main
from etstudio.cli import open as open_command
from etstudio.util import startup
from tests.benchmarks import DONE


def close_once_drawn(window):
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    def look():
        if window.is_drawn():
            timer.stop()
            QApplication.processEvents()  # what is still to be painted
            print(DONE, flush=True)
            window.close()
            QApplication.exit(0 if window.state.profiles else 1)

    timer = QTimer(window, interval=5, timeout=look)
    timer.start()
    return window


def start_loader_and_watch(*arguments):
    """Qt may be imported only once the loader runs, as in a real start."""
    start_loader(*arguments)
    startup.import_numpy()
    from etstudio.gui.shell import app

    prepared_window = app._prepared_window
    app._prepared_window = lambda *given, **named: close_once_drawn(prepared_window(*given, **named))


if __name__ == "__main__":
    start_loader, open_command._start_loader = open_command._start_loader, start_loader_and_watch
    sys.exit(main())
