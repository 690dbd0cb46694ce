"""An unexpected exception gives a dialog with details to copy, and the profile stays open."""

import sys
import traceback
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialog, QWidget

from etstudio.gui.shell.help import versions
from etstudio.gui.widgets import dialogs
from etstudio.util.workers import WorkerError
from etstudio.version import __version__

_NAME = "fault"


def show_fault(window: QWidget, error: BaseException) -> None:
    """One dialog at a time: a fault in painting comes again with each frame."""
    if any(dialog.isVisible() for dialog in window.findChildren(QDialog, _NAME)):
        return
    details = error.details if isinstance(error, WorkerError) else "".join(traceback.format_exception(error))
    message = (
        "Something went wrong inside etstudio. Your files are unharmed. Please report it, with these details."
    )
    text = f"etstudio {__version__}, {versions()}\n\n{details or error}"
    dialogs.show_text(window, "Internal error", message, text).setObjectName(_NAME)


def catch_faults(window: QWidget) -> None:
    shown: set[tuple[str, int | None]] = set()

    def on_fault(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        sys.__excepthook__(kind, error, trace)
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(trace)]
        # Closing the dialog repaints the window, so a fault in painting would never let the user go on.
        is_painting = any("paint" in frame.name for frame in traceback.extract_tb(trace))
        if not (is_painting and places[-1] in shown):
            shown.update(places[-1:])
            QTimer.singleShot(0, window, lambda: show_fault(window, error))

    sys.excepthook = on_fault
