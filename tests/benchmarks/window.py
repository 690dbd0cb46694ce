"""The whole window at 1920x1080: stalls while loading, clicks, tabs, and frames."""

from contextlib import contextmanager
from itertools import pairwise
from statistics import median

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from etstudio.analysis.selection import Selection, select_nodes
from etstudio.gui.shell import app
from etstudio.layout.scene import BoxKind
from tests.benchmarks.inputs import dump_alone, model, with_record
from tests.benchmarks.measuring import Figure, in_new_process, milliseconds, now_s
from tests.gui.driving import banner, drop, settle

_CLICKS = 30
_LOADS = 3
_FRAMES = 200
_QUERIES = ("l", "layers.4", "mlp", "aten_mm", "down_proj", "no such name")


def responses():
    yield from in_new_process(_responses, model("llama_deep"))


def stalls():
    deep = model("llama_deep")
    loads = {"llama_deep": [deep], "llama_deep against itself": [deep, deep]}
    for title, folders in (loads | {title: [own] for title, own in _large_profiles().items()}).items():
        longest_ms = [in_new_process(_longest_stall_ms, *folders) for _ in range(_LOADS)]
        yield _typical(f"Longest stall while loading {title}", longest_ms, 100)


def frames():
    for title, folder in {"llama_deep": model("llama_deep"), **_large_profiles()}.items():
        yield from in_new_process(_frames, title, folder)


def _large_profiles():
    return {
        "5 M events": dump_alone(5_000_000, 10),
        "30,000 nodes, 5 M events": with_record(30_000, 5_000_000),
        "30,000 flat nodes": with_record(30_000, flat=True),
    }


@contextmanager
def _window(folder=None):
    application = app.Application(None)
    window = app._prepared_window(None, is_interactive=False)
    window.resize(1920, 1080)
    window.show()
    settle(window)
    if folder:
        drop(window, folder)
    yield window
    assert window.state.profiles and not banner(window, "error")
    window.close()
    application.quit()


def _painted_ms(action, *arguments):
    return milliseconds(lambda: (action(*arguments), QApplication.processEvents()))


def _drawn_ms(window, action, *arguments):
    return milliseconds(lambda: (action(*arguments), settle(window), QApplication.processEvents()))


def _longest_stall_ms(folder, other=None):
    with _window() as window:
        beats_s = [now_s()]
        heart = QTimer(interval=1, timeout=lambda: beats_s.append(now_s()))
        heart.start()
        drop(window, folder)
        if other:
            drop(window, other, compare=True)
        QApplication.processEvents()
        beats_s.append(now_s())
        heart.stop()
    return 1000 * max(later - earlier for earlier, later in pairwise(beats_s))


def _typical(work, times_ms, at_most):
    return Figure(work, median(times_ms), "ms", at_most, basis=f"slowest {max(times_ms):.0f} ms")


def _responses(folder):
    with _window(folder) as window:
        state, graph = window.state, window.raise_tab("Graph")
        explorer, random, far, near = graph.explorer, np.random.default_rng(0), [], []
        for node in random.integers(len(state.method.graph), size=_CLICKS):
            far.append(_laid_out_ms(graph, state.select, select_nodes(state.method, [node])))
            settle(window)
            box = random.choice(np.flatnonzero(explorer.scene.kind == BoxKind.NODE))
            near.append(_laid_out_ms(graph, explorer.choose, int(box)))
            settle(window)
        figures = [
            _typical("A click in the graph, until every view has followed", near, 50),
            _typical("The same for any node, where the graph opens other modules", far, 50),
        ]

        state.select(Selection())
        openings = []
        _drawn_ms(window, explorer.collapse_all)
        for _ in range(_CLICKS):
            closed = np.flatnonzero(explorer.scene.kind == BoxKind.CLOSED)
            openings.append(_laid_out_ms(graph, explorer.toggle, int(closed[len(closed) // 2])))
            settle(window)
        figures.append(_typical("Opening a module", openings, 200))

        graph.focus_search()
        figures.append(_typical("A search", [_painted_ms(graph.bar.search.setText, q) for q in _QUERIES], 50))
        graph.bar.search.clear()
        opened = set()
        figures += _first_openings(window, opened)
        drop(window, folder, compare=True)
        figures += _first_openings(window, opened)
    return figures


def _first_openings(window, opened):
    opened.update(window.workspace.visible_views())
    names = [name for name in window.workspace.offered_tabs() if name not in opened]
    opened.update(names)
    return [Figure(f"Opening {name}", _drawn_ms(window, window.raise_tab, name), "ms", 500) for name in names]


def _laid_out_ms(graph, action, *arguments):
    """Until the graph is painted with its new layout. The glide that may follow is not a wait."""

    def act():
        action(*arguments)
        while graph.explorer.layouter.is_busy:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    return _painted_ms(act)


def _frames(title, folder):
    """Each view in turn is given the whole screen."""
    figures = []
    with _window(folder) as window:
        method, views = window.state.method, {"Timeline": _timeline_moves}
        views |= {"Graph": _graph_moves, "Side by side": _side_by_side_moves} if len(method.graph) else {}
        views |= {"Memory": _memory_moves} if method.plan else {}
        for name, moves in views.items():
            view = window.raise_tab(name)
            with _filling_screen(window, view):
                times_ms = [_painted_ms(*move) for move in moves(window, view)]
            middle, slow = np.percentile(times_ms, (50, 99))
            figures.append(Figure(f"{name}, {title}: median frame", middle, "ms", 20))
            figures.append(Figure("  99th percentile", slow, "ms", 40))
    return figures


@contextmanager
def _filling_screen(window, view):
    workspace = window.workspace
    others = [part for part in (*workspace.docks, workspace.centralWidget()) if not part.isAncestorOf(view)]
    for part in others:
        part.hide()
    settle(window)
    yield
    for part in others:
        part.show()


def _timeline_moves(_window, pane):
    """From the whole dump down to 5 µs."""
    pane.view.fit_all()
    left, right = pane.view.shown_range
    for _ in range(_FRAMES // 2):
        yield pane.view.zoom, (5_000 / (right - left)) ** (2 / _FRAMES), 900
        yield pane.view.pan, 20


def _graph_moves(window, pane):
    """With every group open, from the whole graph down to full size."""
    for step in (pane.explorer.expand_all, pane.explorer.fit_all):
        _drawn_ms(window, step)
    canvas = pane.explorer.canvas
    factor = canvas.camera.zoom ** (-2 / _FRAMES)
    for _ in range(_FRAMES // 2):
        yield canvas.zoom, factor
        yield canvas.pan, 0, 20


def _side_by_side_moves(_window, pane):
    bar = pane.view.verticalScrollBar()
    for step in range(_FRAMES):
        yield bar.setValue, (bar.maximum() // 2 + 60 * step) % (bar.maximum() + 1)


def _memory_moves(_window, panel):
    """From the whole plan down to a fiftieth."""
    box = panel.view.arena_plot.getViewBox()
    for _ in range(_FRAMES // 2):
        yield box.scaleBy, (0.02 ** (2 / _FRAMES), 1)
        yield box.translateBy, (box.viewRect().width() / 100, 0)
