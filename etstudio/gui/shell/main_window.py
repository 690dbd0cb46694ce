"""The window: the summary on top, and below it either the welcome page or the views."""

from pathlib import Path

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QKeyEvent,
)
from PySide6.QtWidgets import (
    QMainWindow,
    QPushButton,
    QStackedWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from etstudio.gui.opening import histories, lineups, recent
from etstudio.gui.opening.drops import DropZones, dragged_paths
from etstudio.gui.opening.opener import Opener
from etstudio.gui.opening.requests import Source
from etstudio.gui.opening.titles import side_details, side_titles
from etstudio.gui.opening.warning_banners import WarningBanners
from etstudio.gui.opening.welcome import WelcomePage
from etstudio.gui.shell.choosers import Choosers
from etstudio.gui.shell.export_actions import ExportActions
from etstudio.gui.shell.faults import show_fault
from etstudio.gui.shell.menus import Menus
from etstudio.gui.shell.navigation import Navigation
from etstudio.gui.shell.open_actions import OpenActions
from etstudio.gui.shell.summary_bar import SummaryBar
from etstudio.gui.shell.view_actions import FIRST_SIZE, ThemeChoice, ViewActions
from etstudio.gui.shell.workspace import Workspace
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets import dialogs
from etstudio.gui.widgets.banners import Banners
from etstudio.gui.widgets.forms import child, load_form
from etstudio.gui.widgets.progress_bar import ProgressBar
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import plain_label
from etstudio.presentation.explanations import selection_title
from etstudio.util.units import first_few
from etstudio.util.workers import WorkerError


class MainWindow(QMainWindow):
    """One that is not interactive, as for a screenshot, asks nothing and keeps no settings."""

    def __init__(self, is_interactive: bool = True) -> None:
        super().__init__()
        self._is_interactive = is_interactive
        self.state = state = ViewState(self)
        load_form(self, "main_window.ui")
        theme = ThemeChoice(state, self)  # before any widget, so that each is styled once
        self.opener = Opener(state, self, self._first_views, asks=is_interactive)
        self.banners = Banners(child(self, QVBoxLayout, "banners_layout"))
        self.choosers, self.summary = Choosers(state), SummaryBar(state)
        pages = child(self, QStackedWidget, "pages")  # A new parent later would style every widget again.
        self.welcome, self.workspace = WelcomePage(pages), Workspace(state, pages)
        self._loading, self._writing = ProgressBar(), ProgressBar()
        self._selected = plain_label(role="muted")
        self._drop_zones = DropZones(state, self)
        self._open_actions = OpenActions(self.opener, self.banners, self)
        self._export_actions = ExportActions(state, self.workspace, self._writing, self)
        self._view_actions = ViewActions(theme, self.workspace, self)
        self.menus = Menus(
            self,
            state,
            self.opener,
            self.workspace,
            self._open_actions,
            self._export_actions,
            self._view_actions,
            Navigation(state, self.workspace, self),
        )
        WarningBanners(state, self.opener, self.banners, self._open_actions.choose_files, self)
        self._assemble()
        self._connect()
        self._show_page()
        if is_interactive:
            self._view_actions.restore_layout()
        else:
            self.resize(FIRST_SIZE)

    def raise_tab(self, name: str) -> StateView:
        """By its title, such as "Memory"."""
        return self.workspace.raise_tab(name)

    def is_drawn(self) -> bool:
        views = self.workspace.visible_views().values()
        is_open = self.isVisible() and not self.opener.is_busy
        return is_open and all(view.isVisible() and view.is_drawn() for view in views)

    def open_from_desktop(self, paths: list[Path]) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()
        if paths:
            self.opener.add(paths)

    def show_error(self, error: Exception) -> None:
        if isinstance(error, WorkerError) and error.details:
            show_fault(self, error)
        else:
            self.banners.show("error", str(error))

    def event(self, event: QEvent) -> bool:
        # A shortcut would clash with those of the views, which also use Esc.
        is_escape = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape
        if is_escape and event.type() == QEvent.Type.ShortcutOverride and self.opener.is_busy:
            self.opener.cancel()
            event.accept()
            return True
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        if dragged_paths(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)  # After a move, the file manager would delete them.
            event.accept()
            self._drop_zones.follow(event.position().toPoint())

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._drop_zones.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self._drop_zones.hide()
        if paths := dragged_paths(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.opener.add(paths, "b" if self._drop_zones.compares_at(event.position().toPoint()) else None)

    def closeEvent(self, event: QCloseEvent) -> None:
        if unwritten := self._export_actions.unwritten:
            event.ignore()
            message = f"etstudio is still writing {first_few([path.name for path in unwritten], 3)}."
            dialogs.ask(self, message, {"&Keep Writing": lambda: None, "&Quit Anyway": self._quit_anyway})
            return
        if self._is_interactive:
            self._view_actions.save_layout()
        self._open_actions.stop()
        self.opener.cancel()
        for runner in self.findChildren(JobRunner):
            runner.close()
        super().closeEvent(event)

    def _quit_anyway(self) -> None:
        self._export_actions.cancel()
        self.close()

    def _first_views(self, upcoming: ViewState) -> list[type[StateView]]:
        return [SummaryBar, *self.workspace.first_views(upcoming)]

    def _assemble(self) -> None:
        for widget in (self.choosers, self.summary):
            child(self, QVBoxLayout, "header_layout").addWidget(widget)
        for page in (self.welcome, self.workspace):
            child(self, QStackedWidget, "pages").addWidget(page)
        self._selected.setMinimumWidth(1)  # A long name must not widen the window.
        self._selected.setIndent(8)
        self.statusBar().addWidget(self._selected, 1)
        for progress in (self._loading, self._writing):
            self.statusBar().addPermanentWidget(progress)
            progress.hide()
        actions = self.menus.bar.actions
        for name in ("back", "forward", "swap", "compare"):
            child(self.choosers, QToolButton, f"{name}_button").setDefaultAction(actions[name])
        for button, name in (
            ("open_button", "open"),
            ("demo_button", "open_demo"),
            ("capture_button", "capture"),
        ):
            child(self.welcome, QPushButton, button).clicked.connect(actions[name].trigger)

    def _connect(self) -> None:
        self.opener.asked.connect(lambda: self.banners.remove("error"))
        self.opener.progressed.connect(self._loading.show_step)
        self.opener.settled.connect(self._loading.hide)
        self.opener.progressed.connect(self.welcome.show_step)
        self.opener.settled.connect(self.welcome.show_step)
        self.opener.opened.connect(self._on_opened)
        self._loading.cancel_button.clicked.connect(self.opener.cancel)
        self.welcome.recent_chosen.connect(self._open_actions.open_source)
        self._export_actions.saved.connect(lambda message: self.statusBar().showMessage(message, 6000))
        for source in (self.opener, self._export_actions):
            source.failed.connect(self.show_error)
        self.state.method_changed.connect(self._name_selection)
        self.state.selection_changed.connect(self._name_selection)

    def _on_opened(self) -> None:
        sides, lineup, history = self.opener.sides, self.state.lineup, self.state.history
        titles = {
            side: lineups.label_in(lineup, sides[side]) or histories.label_in(history, sides[side]) or own
            for side, own in side_titles(sides).items()
        }
        self.setWindowTitle(" – ".join(filter(None, [" against ".join(titles.values()), "etstudio"])))
        for side, loaded in self.opener.sides.items():
            self.choosers.name_side(side, titles[side], side_details(loaded))
        if self._is_interactive:
            ranked = dict.fromkeys(path for part in self.opener.ranked_parts for path in part.paths)
            whole = Source((history.folder,) if history else tuple(ranked))
            for source in [whole] if lineup or history else [own.source for own in sides.values()]:
                recent.remember(source)
        self._show_page()

    def _show_page(self) -> None:
        count = len(self.state.profiles)
        if not count:
            self.welcome.show_recent(recent.recent_files() if self._is_interactive else [])
        child(self, QWidget, "header").setVisible(count > 0)
        child(self, QStackedWidget, "pages").setCurrentWidget(self.workspace if count else self.welcome)

    def _name_selection(self, _origin: object = None) -> None:
        title = selection_title(self.state.method, self.state.selection) if self.state.method else ""
        self._selected.setText(title and f"Selected: {title}")
