"""Turns a choice of open groups into a scene, without ever holding up the window."""

import time
from collections.abc import Iterator

from PySide6.QtCore import QObject, QTimer, Signal

from etstudio.gui.state.jobs import JobRunner
from etstudio.layout.levels import Levels
from etstudio.layout.opening import Opening
from etstudio.layout.placement import Placement, Size, Sketch, place_simply, place_with_graphviz
from etstudio.layout.scene import Scene, compose, missing_sketches

PATIENCE_S = 12.0
_PATIENCE_S_A_BOX = 0.002
_SLICE_S = 0.025
_QUIET_MS = 500  # A quicker layout shows no progress.
_SPARE_PLACEMENTS = 400


class Layouter(QObject):
    finished = Signal(object)  # a Scene
    progressed = Signal(float)

    def __init__(self, runner: JobRunner, parent: QObject) -> None:
        super().__init__(parent)
        self.failure = ""  # why the simple layout is in use
        self._runner = runner
        self._placements: dict[Sketch, Placement] = {}
        self._wanted: tuple[Levels, Opening] | None = None
        self._latest: tuple[Levels, Opening, Scene] | None = None
        self._steps: Iterator[bool] = iter(())
        self._asked: tuple[list[Sketch], dict[Sketch, Size]] = ([], {})
        self._next_slice = QTimer(self, singleShot=True, interval=0)
        self._next_slice.timeout.connect(self._work)
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._quiet.timeout.connect(self._on_progress)

    @property
    def is_busy(self) -> bool:
        return self._wanted is not None

    def request(self, levels: Levels, opened: Opening) -> None:
        """`finished` comes at once if every group has been laid out before. It replaces any other request."""
        if self._latest and self._latest[:2] == (levels, opened):
            self._wanted = None
            self.finished.emit(self._latest[2])
        else:
            self._wanted, self._steps = (levels, opened), self._lay_out(levels, opened)
            self._quiet.start()
            self._work()

    def reset(self) -> None:
        """Drops the request, and gives Graphviz another chance."""
        self._wanted = self._latest = None
        self._steps = iter(())
        if self.failure:
            self.failure, self._placements = "", {}

    def _work(self) -> None:
        if self._wanted is None:
            return
        until_s = time.monotonic() + _SLICE_S
        for waits_for_graphviz in self._steps:
            if waits_for_graphviz:
                return
            if time.monotonic() > until_s:
                self._next_slice.start()
                return

    def _lay_out(self, levels: Levels, opened: Opening) -> Iterator[bool]:
        """The window may have a turn at each yield, which says whether to wait for Graphviz."""
        yield from (False for _ in levels.walk(opened))
        unfolded = levels.unfold(opened)
        while True:
            yield False
            missing, known = missing_sketches(unfolded, self._placements)
            yield False
            if not missing or self.failure:
                break
            self._ask_graphviz(missing, known)
            yield True
        self._placements.update(zip(missing, place_simply(missing, known), strict=True))
        if len(self._placements) > len(unfolded) + _SPARE_PLACEMENTS:
            self._placements = {each.sketch: self._placements[each.sketch] for each in unfolded.values()}
        self._wanted = None
        scene = compose(levels.outline, unfolded, self._placements)
        self._latest = levels, opened, scene
        self.finished.emit(scene)

    def _ask_graphviz(self, missing: list[Sketch], known: dict[Sketch, Size]) -> None:
        if self._runner.is_busy and self._asked == (missing, known):
            return
        self._asked = missing, known
        self._runner.run(
            place_with_graphviz,
            missing,
            known,
            on_result=self._on_placed,
            on_error=self._on_failure,
            on_progress=self._on_progress,
            timeout_s=PATIENCE_S + _PATIENCE_S_A_BOX * sum(len(sketch.boxes) for sketch in missing),
        )

    def _on_placed(self, placements: list[Placement]) -> None:
        self._placements.update(zip(self._asked[0], placements, strict=True))
        self._work()

    def _on_failure(self, error: Exception) -> None:
        self.failure = str(error)
        self._work()

    def _on_progress(self, _text: str = "", fraction: float = 0) -> None:
        if self.is_busy and not self._quiet.isActive():
            self.progressed.emit(fraction)
