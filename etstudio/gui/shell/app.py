"""Starts Qt, and runs the window or takes its picture."""

import gc
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QEventLoop, QTimer, Signal, qInstallMessageHandler
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from etstudio.gui.opening.requests import OpenRequest
from etstudio.util import workers
from etstudio.version import __version__

if TYPE_CHECKING:
    from etstudio.gui.shell.main_window import MainWindow

_LOOK_EVERY_MS = 5
_HOLD_BACK_MS = 60
_QUIET_MS = 100  # Files that the desktop sends closer together than this are opened together.
_HARMLESS = (
    "This plugin does not support",  # The offscreen platform has no real windows.
    "DirectWrite: CreateFontFaceFromHDC",  # Qt looked for a symbol in one of Windows' bitmap fonts.
)


class Application(QApplication):
    """Gathers the files that Finder and later launches send."""

    files_arrived = Signal(list)

    def __init__(self, platforms: str | None) -> None:
        self._arrivals: list[Path] = []
        super().__init__(["etstudio", *(["-platform", platforms] if platforms else [])])
        self.setApplicationName("etstudio")
        self.setApplicationVersion(__version__)
        self.setDesktopFileName("etstudio")
        self._quiet = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._quiet.timeout.connect(self._announce)

    def hand_over(self, paths: Sequence[Path]) -> bool:
        """Whether an earlier launch from the desktop took the files. If not, later ones come here."""
        from etstudio.gui.opening.desktop import Launches, launch_address

        launches = Launches(launch_address(), self)
        launches.received.connect(self.take_files)
        self.aboutToQuit.connect(launches.close)
        return launches.hand_over(paths)

    def take_files(self, paths: Sequence[Path]) -> None:
        self._arrivals += paths
        self._quiet.start()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.take_files([Path(event.file())])
            return True
        return super().event(event)

    def _announce(self) -> None:
        paths, self._arrivals = list(dict.fromkeys(self._arrivals)), []
        self.files_arrived.emit(paths)


def run_window(
    application: Application, request: OpenRequest | None, watch: bool, arrivals: Sequence[Path] = ()
) -> int:
    """`arrivals` wait a moment for the files of other launches."""
    from etstudio.gui.shell.faults import catch_faults

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would sit on a KeyboardInterrupt.
    window = _prepared_window(request, is_interactive=True)
    catch_faults(window)
    if watch:
        window.menus.bar.actions["watch"].trigger()
    application.files_arrived.connect(window.open_from_desktop)
    _show(window)
    if arrivals:
        application.take_files(arrivals)
    return application.exec()


def take_screenshot(request: OpenRequest | None, target: Path) -> None:
    """Raises what the window would have shown as an error."""
    from etstudio.gui.shell.export_actions import save_picture

    qInstallMessageHandler(_print_unless_harmless)
    errors: list[BaseException] = []
    window = _prepared_window(request, is_interactive=False)
    window.setFixedSize(window.size())  # Else Windows would shrink it to the screen.
    window.opener.failed.connect(errors.append)
    loop, timer = QEventLoop(), QTimer(interval=_LOOK_EVERY_MS)
    timer.timeout.connect(lambda: loop.quit() if errors or window.is_drawn() else None)
    timer.start()
    hook, sys.excepthook = sys.excepthook, lambda _kind, error, _trace: errors.append(error)
    try:
        window.show()
        loop.exec()
        if not errors:
            _check_target(target, window)
            save_picture(window, target)
    finally:
        sys.excepthook = hook
        window.close()
    if errors:
        raise errors[0]


def _prepared_window(request: OpenRequest | None, is_interactive: bool) -> "MainWindow":
    """The views are imported and built while the loader works, and before there is a window to stall."""
    # Any sooner, it would want a third core.
    workers.start_early("layout", preload=["etstudio.layout.engine"])
    from etstudio.gui.opening.welcome import application_icon
    from etstudio.gui.shell.main_window import MainWindow

    QApplication.setWindowIcon(application_icon())
    window = MainWindow(is_interactive)
    if request:
        window.opener.open(request)
    window.workspace.prepare()
    gc.freeze()  # Else each full collection would walk Qt's and pyqtgraph's modules, and stall the window.
    gc.enable()
    return window


def _show(window: "MainWindow") -> None:
    """A small profile is loaded by now. Taking it in first saves painting a page that only says "Opening"."""
    if window.opener.is_busy:
        loop = QEventLoop()
        window.opener.settled.connect(loop.quit)
        QTimer.singleShot(_HOLD_BACK_MS, loop, loop.quit)
        loop.exec()
    window.show()


def _print_unless_harmless(_level: object, _context: object, message: str) -> None:
    if not message.startswith(_HARMLESS):
        print(message, file=sys.stderr)


def _check_target(target: Path, window: "MainWindow") -> None:
    if target.exists():
        from etstudio.loading.overwriting import check_not_an_input

        check_not_an_input(target, *window.state.profiles.values())
