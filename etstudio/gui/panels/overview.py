"""The model at a glance. It needs no dump."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from html import escape

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QTextBrowser, QWidget

from etstudio.analysis.findings import find
from etstudio.analysis.size.glance import requirements_of
from etstudio.analysis.size.needs import needs_of
from etstudio.analysis.timing import Timing, timing_of
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.context_menus import copy_text
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.model.profile import Profile
from etstudio.presentation.glance import Figure, constant_figures, method_figures
from etstudio.presentation.needs import total_figures

_MOST_METHODS = 12


class OverviewPanel(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self._actions: list[
            Callable[[], None]
        ] = []  # A link is a place in this list, never text from a file.
        self.page = QTextBrowser(openLinks=False)
        self.page.setAccessibleName("Overview of the model")
        self.page.document().setDocumentMargin(10)
        self.page.anchorClicked.connect(self._open_link)
        stack(self, self.page, main=self.page)

    @staticmethod
    def prefetch(state: ViewState) -> Iterator[object]:
        if state.profile and state.timing:
            for timing in _timings(state.profile, state.timing):
                yield timing, list(method_figures(timing))
            yield find(state.profile, state.timing)

    def show_method(self) -> None:
        profile, timing, colours = self.state.profile, self.state.timing, self.state.colours
        self._actions = []
        self.page.document().setDefaultStyleSheet(
            f"a {{ color: {colours.accent}; text-decoration: none }} .muted, th {{ color: {colours.muted} }}"
            "th { font-weight: normal; padding-right: 12px; white-space: nowrap }"
            "td, th { padding-top: 2px }"
            ".section { font-weight: 600; padding-top: 8px }"
        )
        rows = "".join(self._rows(profile, timing)) if profile and timing else ""
        self.page.setHtml(f'<table width="100%" cellspacing="0">{rows}</table>')

    def _rows(self, profile: Profile, shown: Timing) -> Iterator[str]:
        timings = _timings(profile, shown)
        for timing in timings:
            name = timing.method.name
            title = (
                escape(name) if timing is shown else self._link(name, partial(self.state.show_method, name))
            )
            needs = (
                ", ".join(
                    f"{text} of {memory.replace('Flash', 'flash')}" for memory, text in total_figures(own)
                )
                if (own := needs_of(profile, timing.method))
                else ""
            )
            yield from _section(title, [*method_figures(timing), ("Needs", needs)])
            for finding in find(profile, timing, self.state.time_format) if timing is shown else ():
                link = self._link(finding.title, partial(self.state.select, finding.culprits, self))
                advice = f'<span class="muted">{escape(finding.next_step)}</span>'
                yield _wide(f"{link}. {escape(finding.evidence)} {advice}", "padding-top: 6px")
        if more := sum(not method.is_constant for method in profile.methods) - len(timings):
            yield _wide(f'<span class="muted">… and {more:,} more methods.</span>')
        if constants := constant_figures(profile):
            yield from _section("Constant methods", constants)
        if profile.program:
            operators, backends = requirements_of(profile.program)
            copy = self._link("Copy the list", partial(copy_text, ",".join(operators))) if operators else ""
            yield from _section("A runtime must link", [("Backends", ", ".join(backends) or "none")])
            listed = "<br>".join([*map(escape, operators or ["none"]), copy])
            yield f'<tr><th align="left">Operators</th><td>{listed}</td></tr>'

    def _link(self, text: str, action: Callable[[], None]) -> str:
        self._actions.append(action)
        return f'<a href="#{len(self._actions) - 1}">{escape(text)}</a>'

    def _open_link(self, link: QUrl) -> None:
        self._actions[int(link.fragment())]()


def _timings(profile: Profile, shown: Timing) -> list[Timing]:
    """The shown method first."""
    others = [own for own in profile.methods if own is not shown.method and not own.is_constant]
    first = [] if shown.method.is_constant else [shown]
    return [*first, *(timing_of(own, shown.choice) for own in others[:_MOST_METHODS])]


def _section(title_html: str, figures: Iterable[Figure]) -> Iterator[str]:
    yield f'<tr><td colspan="2" class="section">{title_html}</td></tr>'
    for label, text in figures:
        if text:
            yield f'<tr><th align="left">{escape(label)}</th><td>{escape(text)}</td></tr>'


def _wide(html: str, style: str = "") -> str:
    return f'<tr><td colspan="2" style="{style}">{html}</td></tr>'
