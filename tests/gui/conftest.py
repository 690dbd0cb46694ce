"""Every GUI test gets settings of its own and the light theme, and fails if it leaves anything running."""

import gc
import multiprocessing
import threading

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from etstudio.gui.shell.theme import apply_theme
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.state.view_state import ViewState
from etstudio.presentation.colours import LIGHT

WAIT_MS = 60_000


@pytest.fixture(autouse=True)
def tidy_application(qapp, request, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ETSTUDIO_SETTINGS", str(tmp_path_factory.mktemp("settings") / "etstudio.ini"))
    monkeypatch.delenv("ETSTUDIO_THEME", raising=False)
    apply_theme(qapp, LIGHT)
    # Whole windows pass the application's two workers on, which saves each test their start.
    kept_workers = 2 if "window" in request.fixturenames else 0
    if not kept_workers:
        close_shared_runners()
    threads, widgets = set(threading.enumerate()), set(visible_windows())
    processes = set() if kept_workers else set(multiprocessing.active_children())
    yield
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    if not kept_workers:
        close_shared_runners()
    gc.collect()  # Here, rather than while Qt paints in a later test.
    leaked = set(visible_windows()) - widgets
    for widget in leaked:
        widget.close()
    assert not leaked, "give each window to qtbot.addWidget"
    # On Windows, multiprocessing hands over sockets from a thread of its own, which stays.
    assert not {own for own in threading.enumerate() if not own.name.endswith("(_serve)")} - threads
    assert len(set(multiprocessing.active_children()) - processes) <= kept_workers


@pytest.fixture(autouse=True, scope="module")
def no_worker_outlives_a_module(qapp):
    yield
    close_shared_runners()


def close_shared_runners():
    for runner in QApplication.instance().findChildren(JobRunner):
        runner.close()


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
    from etstudio.gui.shell.main_window import MainWindow

    window = MainWindow()
    qtbot.addWidget(window)
    window.resize(1366, 768)
    with qtbot.waitActive(window, timeout=WAIT_MS):
        window.show()
    yield window  # Until then it must live, and qtbot holds it weakly.
