"""Works out what the first views will ask of new profiles, in a thread, so that the window stays alive.

A worker process would not do: unpickling these many small objects takes as long as making them. The
views ask as they always do, and get the same objects, since those are shared while they are held here.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import takewhile

from PySide6.QtCore import QObject, QTimer

from etstudio.analysis.graph.identical_modules import identical_modules
from etstudio.analysis.groupings import Grouping
from etstudio.analysis.hot_spots import hot_spots
from etstudio.analysis.timing import RunChoice, Timing, timing_of
from etstudio.layout.grouping import natural_grouping
from etstudio.layout.opening import first_opening
from etstudio.layout.outline import outline_of
from etstudio.model.profile import Profile
from etstudio.presentation.side_by_side.exported import exported_rows
from etstudio.presentation.timeline.blocks import block_standings
from etstudio.presentation.timeline.tracks import tracks_of
from etstudio.util.errors import InputError
from etstudio.util.garbage_collection import no_collection

_WAIT_S = 0.01  # in each turn of the event loop


class Prefetcher(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._held: list[object] = []
        self._thread: threading.Thread | None = None
        self._then: Callable[[], None] | None = None
        self._pause = ExitStack()
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._finish)

    def start(
        self, profiles: Sequence[Profile], choice: RunChoice, method: str | None, then: Callable[[], None]
    ) -> None:
        self.drop()
        self._pause.enter_context(no_collection())  # A collection in the thread could destroy a widget there.
        self._then = then
        wanted = takewhile(lambda _: self._then, _work(profiles, choice, method))
        self._thread = threading.Thread(target=self._held.extend, args=(wanted,), daemon=True)
        self._thread.start()
        self._timer.start()

    def drop(self) -> None:
        """Ends the work after its current step, with nothing to follow, and lets go of the results."""
        self._then = None
        self._finish(wait_s=None)
        self._held.clear()

    def _finish(self, wait_s: float | None = _WAIT_S) -> None:
        if self._thread is None:
            return
        self._thread.join(wait_s)
        if not self._thread.is_alive():
            then, self._then, self._thread = self._then, None, None
            self._timer.stop()
            self._pause.close()
            if then:
                then()


def _work(profiles: Sequence[Profile], choice: RunChoice, name: str | None) -> Iterator[object]:
    method = profiles[-1].method(name or "") or profiles[-1].default_method
    yield from (tracks_of(profile) for profile in profiles if len(profile.blocks))
    if len(profiles) == 1:
        yield (timing := timing_of(method, choice)), timing.execute, timing.median_run
        yield block_standings(profiles[0], timing), timing.split
        yield from _for_graph(timing)
        yield (
            (spots := hot_spots(timing, Grouping.NODE, None)),
            spots.details,
            spots.node_names,
            spots.stalled,
        )
        yield exported_rows(method)
        return
    from etstudio.comparison import compare_profiles
    from etstudio.comparison.explaining import culprit_of, largest_change
    from etstudio.presentation.side_by_side.compared import compared_rows  # Most starts compare nothing.

    with suppress(InputError):  # The window meets it again, and shows it.
        yield (comparison := compare_profiles(profiles[0], profiles[1], choice)), comparison.notices
        if pair := comparison.method(method.name, "b"):
            yield largest_change(pair), pair.node_deltas("b"), culprit_of(pair)
            yield block_standings(profiles[0], pair.a), block_standings(profiles[1], pair.b)
            yield pair.a.typical_modules, pair.a.method.graph.modules
            yield from _for_graph(pair.b)
            yield compared_rows(pair) if pair.matching.is_related else exported_rows(method)


def _for_graph(timing: Timing) -> Iterator[object]:
    if len(timing.method.graph):
        yield (outline := outline_of(timing.method, natural_grouping(timing))), first_opening(outline)
        yield timing.typical_modules, identical_modules(timing.method.graph)
