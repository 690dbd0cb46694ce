"""The manual's pages, read from the docs/ that ships with etstudio."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from PySide6.QtCore import QSignalBlocker, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QKeySequence, QShortcut, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QTextBrowser, QToolButton, QWidget

from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.forms import child, load_form
from etstudio.gui.widgets.text import code_font
from etstudio.util.locations import data_path

FIRST_PAGE = "README.md"
_MARGIN_PX = 18


def _heading_open(_renderer: RendererHTML, tokens: Sequence[Token], at: int, *_: object) -> str:
    """With the anchor that GitHub would give it."""
    name = re.sub(r"[^\w -]", "", tokens[at + 1].content).lower().replace(" ", "-")
    return f'<{tokens[at].tag}><a name="{name}"></a>'


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.add_render_rule("heading_open", _heading_open)


class PageView(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        path = Path(self.source().resolved(QUrl(name)).toLocalFile())
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return _MARKDOWN.render(path.read_text(encoding="utf-8")).replace("\n</code>", "</code>")
        # Qt would shrink a picture without smoothing it.
        image, room_px = QImage(path), self.viewport().width() - 3 * _MARGIN_PX
        width = round(min(image.width(), room_px) * self.devicePixelRatioF())
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(self.devicePixelRatioF())
        return image


class Manual(QDialog):
    def __init__(self, state: ViewState, window: QWidget) -> None:
        super().__init__(window)
        load_form(self, "manual.ui", PageView)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state = state
        self._texts = {path: path.read_text(encoding="utf-8") for path in _pages()}
        self._paths = list(self._texts)
        self.page, self.contents = child(self, PageView, "page"), child(self, QListWidget, "contents")
        self.search = child(self, QLineEdit, "search")
        self.contents.addItems([_title(text) for text in self._texts.values()])
        self._connect()
        self._style()

    def show_page(self, name: str) -> None:
        self._follow(QUrl.fromLocalFile(data_path("docs", name)))

    def _connect(self) -> None:
        back = child(self, QToolButton, "back")
        back.setShortcut(QKeySequence.StandardKey.Back)
        back.clicked.connect(self.page.backward)
        self.page.backwardAvailable.connect(back.setEnabled)
        self.page.anchorClicked.connect(self._follow)
        self.page.sourceChanged.connect(self._mark_page)
        self.contents.currentRowChanged.connect(self._on_page_chosen)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._find_next)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        self._state.appearance_changed.connect(self._style)

    def _style(self) -> None:
        colours, document = self._state.colours, self.page.document()
        document.setDocumentMargin(_MARGIN_PX)
        document.setDefaultStyleSheet(
            f"a {{ color: {colours.accent}; text-decoration: none }} img {{ max-width: 100% }}"
            f"code, pre {{ font-family: '{code_font().family()}' }}"
            f"pre {{ background: {colours.raised}; white-space: pre-wrap }}"
            "table { border-collapse: collapse; margin: 6px 0 } th { text-align: left }"
            f"td, th {{ border: 1px solid {colours.border}; padding: 4px 8px }}"
        )
        if not self.page.source().isEmpty():
            self.page.reload()

    def _follow(self, link: QUrl) -> None:
        target = self.page.source().resolved(link)
        if Path(target.toLocalFile()) in self._texts:
            self.page.setSource(target, QTextDocument.ResourceType.HtmlResource)
        else:
            QDesktopServices.openUrl(target)

    def _mark_page(self, source: QUrl) -> None:
        with QSignalBlocker(self.contents):
            self.contents.setCurrentRow(self._paths.index(Path(source.toLocalFile())))

    def _on_page_chosen(self, row: int) -> None:
        if row >= 0:
            self.show_page(self._paths[row].name)
            self.page.find(self.search.text())

    def _filter(self, words: str) -> None:
        for row, text in enumerate(self._texts.values()):
            self.contents.setRowHidden(row, words.casefold() not in " ".join(text.split()).casefold())

    def _find_next(self) -> None:
        """On this page, or else on the next one that has it."""
        if self.page.find(self.search.text()):
            return
        rows = [row for row in range(self.contents.count()) if not self.contents.isRowHidden(row)]
        if rows:
            later = [row for row in rows if row > self.contents.currentRow()]
            self.contents.setCurrentRow((later or rows)[0])
            self.page.moveCursor(QTextCursor.MoveOperation.Start)
            self.page.find(self.search.text())


def _pages() -> list[Path]:
    """In the order in which the first page links to them."""
    links = re.findall(r"\]\(([\w-]+\.md)", data_path("docs", FIRST_PAGE).read_text(encoding="utf-8"))
    return [data_path("docs", name) for name in dict.fromkeys([FIRST_PAGE, *links])]


def _title(text: str) -> str:
    return text.partition("\n")[0].removeprefix("# ")
