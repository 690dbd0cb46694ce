import gc
import threading
import weakref

import pytest

from etstudio.analysis import timing
from etstudio.analysis.hot_spots import table
from etstudio.analysis.timing import RunChoice
from etstudio.gui.opening import prefetch
from etstudio.gui.shell.tabs import TABS
from etstudio.gui.widgets.state_view import StateView
from etstudio.layout import outline
from etstudio.loading.opening import open_profile
from etstudio.presentation.side_by_side import exported
from etstudio.presentation.timeline import tracks
from tests.gui.driving import drop, wait_until
from tests.support import files


@pytest.mark.parametrize(
    "slow", [timing.Timing, exported._Layout, table.HotSpots, outline.Outline, tracks.Tracks]
)
def test_the_first_views_find_their_slow_work_done(window, monkeypatch, slow):
    threads, make = [], slow.__init__

    def noted(*arguments):
        threads.append(threading.current_thread())
        make(*arguments)

    monkeypatch.setattr(slow, "__init__", noted)
    drop(window, *files("llama_xnnpack"))
    assert len(threads) == 1 and threads[0] is not threading.main_thread()


def test_dropped_work_stops_and_frees_its_profile(qapp, monkeypatch):
    started, may_go_on, shown = threading.Event(), threading.Event(), []

    class Slow(StateView):
        @staticmethod
        def prefetch(state):
            started.set()
            yield may_go_on.wait(), state.method
            yield shown.append("the next step")

    profile, work = open_profile(files("stack_base")), prefetch.Prefetcher(lambda _state: [Slow], qapp)
    method = weakref.ref(profile.default_method)
    work.start([profile], RunChoice(), None, lambda: shown.append("profile"))
    wait_until(started.is_set)
    assert not gc.isenabled()
    (later := threading.Timer(0.2, may_go_on.set)).start()
    work.drop()
    later.join()
    del profile
    wait_until(gc.isenabled)
    assert not shown and method() is None


def test_only_the_views_in_front_prefetch(window, monkeypatch):
    asked = []
    for name, tab in TABS.items():
        monkeypatch.setattr(tab.view_class(), "prefetch", lambda _state, name=name: [asked.append(name)])
    window.raise_tab("Latency")
    for case, compare in (("stack_base", False), ("stack_slow", True)):
        asked.clear()
        drop(window, *files(case), compare=compare)
        assert sorted(asked) == sorted(window.workspace.visible_views())
    assert {"Changes", "Latency"} <= set(asked)
