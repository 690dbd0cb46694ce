import gc
import threading
import weakref

import pytest

from etstudio.analysis import timing
from etstudio.analysis.hot_spots import table
from etstudio.analysis.timing import RunChoice
from etstudio.gui.opening import prefetch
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
    may_go_on, shown = threading.Event(), []
    monkeypatch.setattr(prefetch, "natural_grouping", _after(may_go_on, prefetch.natural_grouping))
    monkeypatch.setattr(prefetch, "exported_rows", shown.append)
    profile, work = open_profile(files("stack_base")), prefetch.Prefetcher(qapp)
    method = weakref.ref(profile.default_method)
    work.start([profile], RunChoice(), None, lambda: shown.append("profile"))
    assert not gc.isenabled()
    (later := threading.Timer(0.2, may_go_on.set)).start()
    work.drop()
    later.join()
    del profile
    wait_until(gc.isenabled)
    assert not shown and method() is None


def _after(event, function):
    return lambda *arguments: event.wait() and function(*arguments)
