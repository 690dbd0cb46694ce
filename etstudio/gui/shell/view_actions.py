"""What the View menu does to the whole window: its theme, its size and its docks."""

from PySide6.QtCore import QByteArray, QObject, QSize
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu

from etstudio.gui.shell import theme
from etstudio.gui.shell.workspace import Workspace
from etstudio.gui.state import settings
from etstudio.gui.state.view_state import ViewState

FIRST_SIZE = QSize(1600, 960)
_GEOMETRY, _DOCKS = "window/geometry", "window/docks"


class ThemeChoice(QObject):
    def __init__(self, state: ViewState, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self.name = state, theme.chosen_theme()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply)
        self._apply()

    def choose(self, name: str) -> None:
        self.name = name
        settings.write(theme.SETTING, name)
        self._apply()

    def _apply(self) -> None:
        colours = theme.theme_colours(self.name)
        if isinstance(application := QApplication.instance(), QApplication):
            theme.apply_theme(application, colours)
        if colours != self._state.colours:
            self._state.set_colours(colours)


class ViewActions(QObject):
    def __init__(self, theme: ThemeChoice, workspace: Workspace, window: QMainWindow) -> None:
        super().__init__(window)
        self.theme, self._workspace, self._window = theme, workspace, window

    def list_docks(self, menu: QMenu) -> None:
        menu.addActions([dock.toggleViewAction() for dock in self._workspace.docks])

    def save_layout(self) -> None:
        settings.write(_GEOMETRY, bytes(self._window.saveGeometry().data()))
        settings.write(_DOCKS, self._workspace.saved_layout())

    def restore_layout(self) -> None:
        if not self._window.restoreGeometry(QByteArray(settings.read(_GEOMETRY, bytes, b""))):
            self._take_first_size()
        self._workspace.restore_layout(settings.read(_DOCKS, bytes, b""))

    def reset_window(self) -> None:
        self.theme.choose("system")
        self._window.showNormal()
        self._take_first_size()
        self._workspace.restore_layout(b"")

    def _take_first_size(self) -> None:
        room = self._window.screen().availableSize() - QSize(8, 40)  # less a frame
        self._window.resize(FIRST_SIZE.boundedTo(room))
