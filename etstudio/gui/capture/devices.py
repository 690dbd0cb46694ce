"""Asks adb for its devices in a thread, since its server can take seconds to start."""

from concurrent.futures import Future, ThreadPoolExecutor

from PySide6.QtCore import QObject, QTimer, Signal

from etstudio.capture.android import connected_devices
from etstudio.capture.monitor import Monitor
from etstudio.util.errors import CaptureError
from etstudio.util.units import count_text

_POLL_MS = 100


class DeviceLister(QObject):
    listed = Signal(list, str)  # the serials of those that are ready, and a few words on what was found

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._asked: Future[tuple[list[str], str]] | None = None
        self._thread = ThreadPoolExecutor(1)
        self._monitor = Monitor()
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._take_answer)

    def refresh(self) -> None:
        if not self._asked:
            self._thread, self._monitor = ThreadPoolExecutor(1), Monitor()
            self._asked = self._thread.submit(_listing, self._monitor)
            self._timer.start()

    def stop(self) -> None:
        """Ends an adb that has not answered, and waits for the thread."""
        self._monitor.cancelled.set()
        self._thread.shutdown()
        self._timer.stop()
        self._asked = None

    def _take_answer(self) -> None:
        if (asked := self._asked) and asked.done():
            self.stop()
            self.listed.emit(*asked.result())


def _listing(monitor: Monitor) -> tuple[list[str], str]:
    try:
        states = connected_devices(monitor)
    except CaptureError as error:
        return [], str(error).partition(". ")[0]
    ready = [serial for serial, state in states.items() if state == "device"]
    if len(ready) > 1:
        return ready, f"choose one of {len(ready)} devices"
    if states and not ready:
        return [], f"{count_text(len(states), 'device')}, not ready"
    return ready, ready[0] if ready else "no device is connected"
