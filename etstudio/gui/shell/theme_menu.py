"""View > Theme."""

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup, QGuiApplication
from PySide6.QtWidgets import QApplication, QMainWindow

from etstudio.gui.shell import theme
from etstudio.gui.state import settings
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.forms import child


class ThemeMenu(QObject):
    def __init__(self, state: ViewState, window: QMainWindow) -> None:
        super().__init__(window)
        self._state, self._name = state, theme.chosen_theme()
        self._actions = {name: child(window, QAction, f"theme_{name}") for name in ("system", *theme.THEMES)}
        group = QActionGroup(self)
        for name, action in self._actions.items():
            group.addAction(action)
            action.triggered.connect(lambda _checked=False, name=name: self.choose(name))
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply)
        self._apply()

    def choose(self, name: str) -> None:
        self._name = name
        settings.write(theme.SETTING, name)
        self._apply()

    def _apply(self) -> None:
        self._actions[self._name].setChecked(True)
        colours = theme.theme_colours(self._name)
        if isinstance(application := QApplication.instance(), QApplication):
            theme.apply_theme(application, colours)
        if colours != self._state.colours:
            self._state.set_colours(colours)
