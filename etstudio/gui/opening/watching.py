"""Notices when the open files change on disk."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

_LOOK_EVERY_MS = 500

_Stamps = dict[Path, tuple[int, int] | None]


class Watcher(QObject):
    """It polls: system watchers lose a file that is replaced, and miss changes on shared folders."""

    changed = Signal()  # once the files have stopped changing

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._known: _Stamps = {}
        self._seen: _Stamps = {}
        self._timer = QTimer(self, interval=_LOOK_EVERY_MS)
        self._timer.timeout.connect(self._poll)

    def watch(self, paths: Iterable[Path]) -> None:
        """A file that is already watched keeps its stamp, so a change during a load is not lost."""
        self._known = self._seen = {path: self._known.get(path) or _stamp(path) for path in paths}
        if self._known:
            self._timer.start()
        else:
            self._timer.stop()

    def tell_again(self) -> None:
        """For a listener that was busy."""
        self._known = dict.fromkeys(self._known, (0, 0))

    def _poll(self) -> None:
        before, self._seen = self._seen, {path: _stamp(path) for path in self._known}
        if self._seen == before != self._known and all(self._seen.values()):
            self._known = self._seen
            self.changed.emit()


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
