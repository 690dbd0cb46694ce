"""The model at a glance. It needs no dump."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from html import escape

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QTextBrowser, QWidget

from etstudio.analysis.findings import Finding, find
from etstudio.analysis.size.glance import requirements_of
from etstudio.analysis.size.needs import Memory, needs_of
from etstudio.analysis.timing import Timing, timing_of
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.context_menus import copy_text
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.model.profile import Profile
from etstudio.presentation.glance import Figure, constant_figures, method_figures
from etstudio.presentation.needs import total_figures
from etstudio.presentation.setup import setup_figures
from etstudio.util.units import count_text

_MOST_METHODS = 12
_SHAPE = re.compile(r"(\d+ × )?\w+\[[^]]{0,40}]")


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
            if not state.profile.dumps:
                yield find(state.profile, state.timing)

    def show_method(self) -> None:
        profile, timing, colours = self.state.profile, self.state.timing, self.state.colours
        self._actions = []
        self.page.document().setDefaultStyleSheet(
            f"a {{ color: {colours.accent}; text-decoration: none }} .muted, th {{ color: {colours.muted} }}"
            "th { font-weight: normal; padding-right: 12px; white-space: nowrap }"
            "td, th { padding-top: 2px }"
            "h4 { margin-top: 8px; margin-bottom: 0 } p { margin-top: 6px; margin-bottom: 0 }"
        )
        self.page.setHtml("".join(self._sections(profile, timing)) if profile and timing else "")

    def _sections(self, profile: Profile, shown: Timing) -> Iterator[str]:
        timings = _timings(profile, shown)
        for timing in timings:
            name, figures = timing.method.name, list(method_figures(timing))
            if needs := needs_of(profile, timing.method):
                totals = dict(total_figures(needs))
                figures.append(("Needs", f"{totals[Memory.FLASH]} of flash, {totals[Memory.RAM]} of RAM"))
            if timing is shown:
                yield _section(escape(name), _escaped(figures))
                if not profile.dumps:  # Then this is the first screen. Otherwise they have their own tab.
                    yield from map(self._finding, find(profile, timing, self.state.time_format))
            else:
                yield _section(self._link(name, partial(self.state.show_method, name)), _escaped(figures))
        if more := sum(not method.is_constant for method in profile.methods) - len(timings):
            yield f'<p class="muted">… and {count_text(more, "more method")}.</p>'
        if setup := setup_figures(profile):
            yield _section("Set-up", _escaped(setup))
        if constants := constant_figures(profile):
            yield _section("Constant methods", _escaped(constants))
        if profile.program:
            operators, backends = requirements_of(profile.program)
            copy = (
                self._link("Copy the list", partial(copy_text, ",".join(operators))) if operators else "none"
            )
            listed = ("Operators", "<br>".join([*map(escape, operators), copy]))
            yield _section(
                "A runtime must link", [("Backends", escape(", ".join(backends)) or "none"), listed]
            )

    def _finding(self, finding: Finding) -> str:
        link = self._link(finding.title, partial(self.state.select, finding.culprits, self))
        advice = f'<span class="muted">{escape(finding.next_step)}</span>'
        return f"<p>{link}. {escape(finding.evidence)} {advice}</p>"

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


def _escaped(figures: Iterable[Figure]) -> list[Figure]:
    """A line never breaks inside a shape."""
    return [
        (escape(label), _SHAPE.sub(lambda shape: shape[0].replace(" ", "&nbsp;"), escape(text)))
        for label, text in figures
    ]


def _section(title_html: str, rows_html: Iterable[Figure]) -> str:
    rows = "".join(f'<tr><th align="left">{label}</th><td>{text}</td></tr>' for label, text in rows_html)
    return f'<h4>{title_html}</h4><table cellspacing="0">{rows}</table>'
