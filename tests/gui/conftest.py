"""Every GUI test gets settings of its own and the light theme, and fails if it leaves anything running."""

import gc
import multiprocessing
import threading

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from etstudio.gui.jobs import JobRunner
from etstudio.gui.state import ViewState
from etstudio.gui.theme import apply_theme
from etstudio.reports.colours import LIGHT

WAIT_MS = 60_000


@pytest.fixture(autouse=True)
def tidy_application(qapp, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ETSTUDIO_SETTINGS", str(tmp_path_factory.mktemp("settings") / "etstudio.ini"))
    monkeypatch.delenv("ETSTUDIO_THEME", raising=False)
    apply_theme(qapp, LIGHT)
    threads, processes = set(threading.enumerate()), set(multiprocessing.active_children())
    widgets = set(visible_windows())
    yield
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    for shared in qapp.findChildren(JobRunner):
        shared.close()
    gc.collect()  # Here, rather than while Qt paints in a later test.
    leaked = set(visible_windows()) - widgets
    for widget in leaked:
        widget.close()
    assert not leaked, "give each window to qtbot.addWidget"
    assert not set(threading.enumerate()) - threads
    assert not set(multiprocessing.active_children()) - processes


def visible_windows():
    windows = QApplication.topLevelWidgets()
    return [window for window in windows if window.isVisible() and not window.inherits("QTipLabel")]


@pytest.fixture
def state_of():
    """`state_of("stack_base")`, `state_of("stack_base", DUMP)` or `state_of("stack_base", vs="stack_slow")`.

    A profile may stand in for a case's name.
    """
    from tests.support import profile

    def make(case, *names, vs=None):
        state = ViewState()
        state.show_profiles(
            *(profile(side, *names) if isinstance(side, str) else side for side in (case, vs))
        )
        return state

    return make


@pytest.fixture
def show_view(qtbot):
    """`show_view(View(state))` shows a view, waits until it is drawn and returns it."""
    shown = []  # qtbot holds its widgets weakly.

    def show(view, width=900, height=600):
        shown.append(view)
        qtbot.addWidget(view)
        view.resize(width, height)
        with qtbot.waitExposed(view, timeout=WAIT_MS):
            view.show()
        qtbot.waitUntil(view.is_drawn, timeout=WAIT_MS)
        return view

    return show


@pytest.fixture
def window(qtbot):
    """The whole window, empty. See driving.py for ways to use it."""
    from etstudio.gui.main_window import MainWindow

    window = MainWindow()
    qtbot.addWidget(window)
    window.resize(1366, 768)
    with qtbot.waitActive(window, timeout=WAIT_MS):
        window.show()
    yield window  # Until then it must live, and qtbot holds it weakly.
