"""All that is known about the selection. Names of nodes, modules, kernels and partitions lead to them."""

from html import escape

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QTextBrowser, QWidget

from etstudio.analysis.selection import select_module
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.presentation.details import Details, Reference, details_of
from etstudio.presentation.side_by_side.lowering import Item
from etstudio.presentation.side_by_side.rows import select_items


class DetailsPanel(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self._targets: list[Item | str] = []  # A link is a place in this list, never text from a file.
        self.page = QTextBrowser(openLinks=False)
        self.page.setAccessibleName("Details of the selection")
        self.page.document().setDocumentMargin(10)
        self.page.anchorClicked.connect(self._open_link)
        stack(self, self.page, main=self.page)

    def show_selection(self, origin: object) -> None:
        state, self._targets = self.state, []
        colours = state.colours
        self.page.document().setDefaultStyleSheet(
            f"a {{ color: {colours.accent}; text-decoration: none }} .muted, th {{ color: {colours.muted} }}"
            "th { font-weight: normal; padding-right: 12px } td, th { padding-top: 2px }"
            ".section { font-weight: 600; padding-top: 12px }"
        )
        details = details_of(state.timing, state.selection, state.time_format) if state.timing else None
        hint = "Select a node, a module, a partition or an event" if state.timing else "Open a profile"
        self.page.setHtml(self._html(details) if details else f'<p class="muted">{hint} to see details.</p>')

    def _html(self, details: Details) -> str:
        side = f"In {self.state.side.upper()}" if self.state.comparison else ""
        subtitle = " · ".join(filter(None, (side, details.subtitle)))
        rows = []
        for title, facts in details.sections:
            rows.append(f'<tr><td colspan="2" class="section">{title}</td></tr>')
            rows += [
                f'<tr><th align="left" width="32%">{escape(label)}</th>'
                f"<td>{'<br>'.join(map(self._line, lines))}</td></tr>"
                for label, lines in facts
            ]
        return (
            f'<div style="font-size: large; font-weight: 600">{escape(details.title)}</div>'
            f'<div class="muted">{escape(subtitle)}</div>'
            f'<table width="100%" cellspacing="0">{"".join(rows)}</table>'
        )

    def _line(self, line: str | Reference) -> str:
        if isinstance(line, str):
            return escape(line)
        self._targets.append(line.target)
        return f'<a href="#{len(self._targets) - 1}">{escape(line.text)}</a>'

    def _open_link(self, link: QUrl) -> None:
        target, method = self._targets[int(link.fragment())], self.state.method
        if method:
            chosen = (
                select_module(method, target) if isinstance(target, str) else select_items(method, [target])
            )
            self.state.select(chosen, self)
