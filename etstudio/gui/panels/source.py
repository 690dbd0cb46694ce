"""The selected node's stack, and the file behind the chosen frame with costs in its margin."""

from functools import partial
from pathlib import Path, PureWindowsPath

from PySide6.QtCore import QPoint, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QMenu,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from etstudio.analysis.labels import source_location, source_text
from etstudio.analysis.selection import select_nodes
from etstudio.analysis.source import SourceLines, user_first_stack
from etstudio.gui.panels.source_text import SourceText
from etstudio.gui.state import settings
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.context_menus import copy_text
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import plain_label, plain_tooltip
from etstudio.loading.source_files import SourceFile, find_source, record_folders
from etstudio.model.graph import Frame
from etstudio.model.inputs import FileKind

SHORTCUTS: tuple[tuple[str, str], ...] = (
    ("Up, Down", "In the stack, show another frame"),
    ("Enter", "In the file, select the nodes of the cursor’s line"),
)
_MOST_FOLDERS = 12
_WIDEST_PLACE_PX = 200
_MOST_FRAMES_IN_SIGHT = 4


class SourcePanel(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self._lines: SourceLines | None = None
        self._frames: list[Frame] = []
        self._file: str | None = None  # the one shown, as recorded
        self.stack = QTreeWidget(columnCount=2)
        self.stack.setHeaderHidden(True)
        self.stack.setRootIsDecorated(False)
        self.stack.setAccessibleName("Stack of the selected node")
        self.stack.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.stack.currentItemChanged.connect(self._show_frame)
        self.status = plain_label(role="muted", wrap=True)
        self.locate = QPushButton("Locate folder…", flat=True)
        self.locate.setToolTip("Point at the folder that the model’s source files are in now")
        self.locate.clicked.connect(self._ask_for_folder)
        self.text = SourceText()
        self.text.setAccessibleName("Source file")
        self.text.line_chosen.connect(self._select_line)
        for widget in (self.stack, self.text):
            widget.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.stack.customContextMenuRequested.connect(self._show_stack_menu)
        self.text.customContextMenuRequested.connect(self._show_text_menu)
        self._lay_out()

    def _lay_out(self) -> None:
        bar = QHBoxLayout()
        bar.setContentsMargins(8, 4, 4, 4)
        bar.addWidget(self.status, 1)
        bar.addWidget(self.locate)
        stack(self, self.stack, bar, self.text, main=self.text)

    def is_drawn(self) -> bool:
        return super().is_drawn() and self.text.is_highlighted

    def show_method(self) -> None:
        self._file = None
        self.show_runs()

    def show_runs(self) -> None:
        self._lines = SourceLines(self.state.timing, self.state.metric) if self.state.timing else None
        self._show_times()

    def show_appearance(self) -> None:
        self._file = None
        self.show_selection(None)

    def show_selection(self, origin: object) -> None:
        method, lines = self.state.method, self._lines
        node = lines.leading_node(self.state.selection.nodes) if lines else None
        self._frames = user_first_stack(method.graph, node) if method and node is not None else []
        # After a click in the file, stay in that file and at that line.
        place = (self._file, self.text.cursor_line) if origin is self else None
        with QSignalBlocker(self.stack):
            self._list_frames()
            row = next((at for at, frame in enumerate(self._frames) if frame[:2] == place), 0)
            self.stack.setCurrentIndex(self.stack.model().index(row, 0))
        if self._frames:
            self._show_frame()
        else:
            self._show_nothing()

    def add_folder(self, folder: Path) -> None:
        known = [path for path in _stored_folders() if path != str(folder)]
        settings.write(settings.SOURCE_FOLDERS, [str(folder), *known][:_MOST_FOLDERS])
        self._file = None
        self._show_frame()

    def _list_frames(self) -> None:
        self.stack.clear()
        height_px = self.fontMetrics().height() + 7
        for frame in self._frames:
            item = QTreeWidgetItem(self.stack, [source_text(frame), frame.text])
            item.setFont(1, self.text.font())
            item.setSizeHint(1, QSize(0, height_px))
            for column in (0, 1):
                item.setToolTip(column, plain_tooltip(f"{source_location(frame)} in {frame.function}"))
                if frame != self._frames[0]:
                    item.setForeground(column, QColor(self.state.colours.muted))
        self.stack.resizeColumnToContents(0)
        self.stack.setColumnWidth(0, min(self.stack.columnWidth(0) + 12, _WIDEST_PLACE_PX))
        self.stack.setVisible(bool(self._frames))
        self.stack.setFixedHeight(height_px * min(len(self._frames), _MOST_FRAMES_IN_SIGHT) + 2)

    def _show_nothing(self) -> None:
        method, self._file = self.state.method, None
        if method is None:
            reason = "Open a profile to see the lines of your model that its time comes from."
        elif method.graph_source != FileKind.RECORD:
            reason = "Add the record (.etrecord) to see source lines: only it holds them."
        elif not self.state.selection:
            reason = "Select a node or an event to see its source line."
        else:
            reason = "The record holds no source line for the selection."
        self.status.setText(reason)
        self.status.setToolTip("")
        self.locate.hide()
        self.text.show_lines({}, self.state.colours)
        self._show_times()
        self.text.light(None, set(), scroll=False)

    def _show_frame(self) -> None:
        row = self.stack.currentIndex().row()
        if row < 0 or not self.state.method:
            return
        frame, is_new = self._frames[row], self._frames[row].file != self._file
        if is_new:
            self._show_file(frame.file)
        sources = {self.state.method.graph.source[node] for node in self.state.selection.nodes}
        others = {source.line for source in sources if source and source.file == frame.file}
        self.text.light(frame.line, others, scroll=is_new or self.text.cursor_line != frame.line)

    def _show_file(self, file: str) -> None:
        assert self._lines and self.state.profile
        held = {number: line.text for number, line in self._lines.files[file].items()}
        found = find_source(file, held, [*map(Path, _stored_folders()), *record_folders(self.state.profile)])
        self._file = file
        self.text.show_lines(dict(enumerate(found.lines, 1)) if found.lines else held, self.state.colours)
        self._show_times()
        self.status.setText(_status(file, found))
        self.status.setToolTip(
            plain_tooltip(f"Recorded as {file}" + (f"\nFound at {found.path}" if found.path else ""))
        )
        self.locate.setVisible(not found.lines)

    def _show_times(self) -> None:
        lines = self._lines.files.get(self._file, {}) if self._lines and self._file else {}
        self.text.show_times(lines, self._lines.costs.writer(self.state.time_format) if self._lines else str)

    def _select_line(self, line: int) -> None:
        if (
            self._lines
            and self._file
            and self.state.method
            and (nodes := self._lines.nodes_at(self._file, line))
        ):
            self.state.select(select_nodes(self.state.method, nodes), self)

    def _ask_for_folder(self) -> None:
        title = f"Where is {PureWindowsPath(self._file or '').name} now?"
        if folder := QFileDialog.getExistingDirectory(self, title):
            self.add_folder(Path(folder))

    def _show_stack_menu(self, point: QPoint) -> None:
        if (row := self.stack.indexAt(point).row()) >= 0:
            self._pop_up(
                QMenu(self), self._frames[row].file, self._frames[row].line, self.stack.mapToGlobal(point)
            )

    def _show_text_menu(self, point: QPoint) -> None:
        if self._file:
            line = self.text.line_of(self.text.cursorForPosition(point))
            self._pop_up(
                self.text.createStandardContextMenu(),
                self._file,
                line,
                self.text.viewport().mapToGlobal(point),
            )

    def _pop_up(self, menu: QMenu, file: str, line: int, point: QPoint) -> None:
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        copy = partial(copy_text, f"{file}:{line}")
        menu.addAction("Copy source location", copy).setEnabled(line > 0)
        menu.addAction(self.locate.text(), self._ask_for_folder)
        menu.popup(point)


def _stored_folders() -> list[str]:
    return settings.read(settings.SOURCE_FOLDERS, list[str], [])


def _status(file: str, found: SourceFile) -> str:
    name = PureWindowsPath(file).name
    if found.lines:
        return name
    cause = "has changed since the export" if found.path else "was not found"
    return f"{name} {cause}. These are the lines that the record holds."
