"""A language model's decoding: the cost of a step as the context grows, and the figures beside it."""

import html
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QSpinBox, QVBoxLayout, QWidget

from etstudio.analysis.generation import generation_of
from etstudio.analysis.generation.limits import context_length
from etstudio.analysis.timing import Timing
from etstudio.gui.panels.content_view import ContentView
from etstudio.gui.panels.generation_plot import StepPlot
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.text import empty_note, plain_label, plain_tooltip
from etstudio.model.sides import opposite
from etstudio.presentation.decoding import decoding_figures
from etstudio.presentation.generation import generation_basis

_UNTOLD = "These runs all look alike. Enter the prompt’s length to tell its prefill from the decode steps."


class GenerationPanel(ContentView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.plot, self.absence = StepPlot(state), empty_note()
        self.prompt = QSpinBox(maximum=2**24, suffix=" tokens")
        self.prompt.setSpecialValueText("unknown")
        self.prompt.setKeyboardTracking(False)
        self.prompt.valueChanged.connect(self._on_prompt)
        self.figures = QLabel(textFormat=Qt.TextFormat.RichText, alignment=Qt.AlignmentFlag.AlignTop)
        self.figures.setAccessibleName("Figures of decoding")
        self.figures.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.basis = plain_label(role="muted", wrap=True)
        self.basis.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.basis.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._lay_out()

    def show_method(self) -> None:
        profile, method, choice = self.state.profile, self.state.method, self.state.choice
        if not (profile and method and method.phases):
            self.say("This method generates no tokens.")
            return
        self.say("")
        generation, is_recorded = generation_of(profile, method, choice), method.phases.is_recorded
        with QSignalBlocker(self.prompt):
            self.prompt.setValue((method.phases.prompt_tokens if is_recorded else choice.prompt_tokens) or 0)
        self.prompt.setEnabled(not is_recorded)
        self.prompt.setToolTip("The capture recorded it." if is_recorded else "A dump does not record it.")
        decode = generation.decode if generation else None
        self.absence.setText("No decode step is among the chosen runs." if generation else _UNTOLD)
        self.absence.setVisible(not decode)
        self.plot.setVisible(bool(decode))
        if decode:
            self.plot.show_steps(decode, context_length(profile), self._other_decode())
        figures = decoding_figures(profile, decode, self.state.time_format) if decode else []
        self.figures.setText(_table(figures, self.state.colours.muted))
        self.basis.setText(generation_basis(generation) if generation else "")
        self.basis.setToolTip(plain_tooltip(self.basis.text()))

    def show_selection(self, origin: object) -> None:
        self.plot.show_selection()

    def _other_decode(self) -> Timing | None:
        side = opposite(self.state.side)
        timing = self.state.timings.get(side)
        generation = timing and generation_of(self.state.profiles[side], timing.method, self.state.choice)
        return generation.decode if generation else None

    def _on_prompt(self, tokens: int) -> None:
        self.state.choose_runs(replace(self.state.choice, prompt_tokens=tokens or None, group=None))

    def _lay_out(self) -> None:
        asking, side, content = QHBoxLayout(), QVBoxLayout(), QHBoxLayout()
        label = QLabel("Prompt")
        label.setBuddy(self.prompt)
        self.prompt.setAccessibleName("Tokens in the prompt")
        asking.addWidget(label)
        asking.addWidget(self.prompt)
        asking.addStretch()
        side.setContentsMargins(8, 6, 8, 0)
        side.setSpacing(4)
        side.addLayout(asking)
        side.addWidget(self.figures)
        side.addWidget(self.basis, 1)
        content.addWidget(self.plot, 1)
        content.addWidget(self.absence, 1)
        content.addLayout(side)
        self.rows.addLayout(content)


def _table(figures: list[tuple[str, str]], title_colour: str) -> str:
    rows = (
        f'<tr><td style="color: {title_colour}; padding-right: 10px">{html.escape(title)}</td>'
        f"<td>{html.escape(value)}</td></tr>"
        for title, value in figures
    )
    return f'<table style="white-space: pre">{"".join(rows)}</table>'
