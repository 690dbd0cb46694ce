"""Works out what the first views will ask of new profiles, in a thread, so that the window stays alive.

A worker process would not do: unpickling these many small objects takes as long as making them. The
views ask as they always do, and get the same objects, since those are shared while they are held here.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import takewhile
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from etstudio.analysis.timing import RunChoice
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.state_view import StateView
from etstudio.model.profile import Profile
from etstudio.util.errors import InputError
from etstudio.util.garbage_collection import no_collection

if TYPE_CHECKING:
    from etstudio.comparison.history import History
    from etstudio.loading.candidates import Lineup

FirstViews = Callable[[ViewState], list[type[StateView]]]
_WAIT_S = 0.01  # in each turn of the event loop


class Prefetcher(QObject):
    def __init__(self, first_views: FirstViews, parent: QObject) -> None:
        super().__init__(parent)
        self._first_views = first_views
        self._upcoming = ViewState(self)  # No view follows it, so the thread may change it.
        self._held: list[object] = []
        self._thread: threading.Thread | None = None
        self._then: Callable[[], None] | None = None
        self._pause = ExitStack()
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._finish)

    def start(
        self,
        profiles: list[Profile],
        choice: RunChoice,
        method: str | None,
        then: Callable[[], None],
        lineup: "Lineup | None" = None,
        history: "History | None" = None,
    ) -> None:
        def take_profiles() -> None:
            with suppress(InputError):  # The window meets it again, and shows it.
                self._upcoming.show_profiles(
                    profiles[0], (*profiles, None)[1], choice, method, lineup, history
                )

        def ask_views() -> None:
            # Back in the main thread, since this may import a view.
            results = _results(self._first_views(self._upcoming), self._upcoming)
            self._run(lambda: self._held.extend(takewhile(lambda _: self._then, results)), then)

        self.drop()
        self._run(take_profiles, ask_views)

    def drop(self) -> None:
        """Ends the work after its current step, with nothing to follow, and lets go of the results."""
        self._then = None
        self._finish(wait_s=None)
        self._held.clear()
        self._upcoming.clear()

    def _run(self, work: Callable[[], None], then: Callable[[], None]) -> None:
        self._pause.enter_context(no_collection())  # A collection in the thread could destroy a widget there.
        self._then = then
        self._thread = threading.Thread(target=work, daemon=True)
        self._thread.start()
        self._timer.start()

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


def _results(views: list[type[StateView]], state: ViewState) -> Iterator[object]:
    for view in views:
        yield from view.prefetch(state)
