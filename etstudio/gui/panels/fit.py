"""Will it fit? What a device must supply for the method, against a budget that the user enters."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QGridLayout, QHBoxLayout, QLineEdit, QWidget

from etstudio.analysis.size.method_allocator import Bits
from etstudio.analysis.size.needs import Memory, Need, needs_of, over_budget, total_of, usual_bits
from etstudio.gui.panels.content_view import ContentView
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.layouts import gapless
from etstudio.gui.widgets.tables import Table
from etstudio.gui.widgets.text import plain_label
from etstudio.presentation.needs import budget_bytes, budget_verdict, need_columns, total_text

_BITS: tuple[Bits, ...] = (32, 64)
_BUDGET_PX, _FORM_PX = 120, 420


class FitPanel(ContentView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.needs: list[Need] = []
        self._chosen_bits: Bits | None = None
        self.table = Table("What a device must supply", has_filter=False)
        self.table.rows_chosen.connect(self._on_rows)
        self.target = QComboBox()
        self.target.addItems([f"{bits}-bit target" for bits in _BITS])
        self.target.setAccessibleName("Width of the target's pointers")
        self.target.activated.connect(self._on_target)
        self.totals = {memory: plain_label(role="heading") for memory in Memory}
        self.budgets = {memory: QLineEdit(placeholderText="Budget: 512K") for memory in Memory}
        self.verdicts = {memory: plain_label(wrap=True, clips=True) for memory in Memory}
        self._lay_out()

    def show_method(self) -> None:
        profile, method = self.state.profile, self.state.method
        bits = self._chosen_bits or (usual_bits(method.plan) if method and method.plan else 64)
        self.target.setCurrentIndex(_BITS.index(bits))
        self.needs = needs_of(profile, method, bits) if profile and method else []
        self.say("" if self.needs else "Add this method's program (.pte) to see what a device must supply.")
        self._judge()

    def show_runs(self) -> None:
        """The needs are the same in every run."""

    def show_appearance(self) -> None:
        self._judge()

    def show_selection(self, origin: object) -> None:
        chosen = self.state.selection
        if origin is not self.table:
            self.table.light_rows(
                at for at, need in enumerate(self.needs) if chosen and need.culprits == chosen
            )

    def _judge(self) -> None:
        colours, breaking = self.state.colours, list[Need]()
        for memory, field in self.budgets.items():
            budget = budget_bytes(field.text())
            over = [] if budget is None else over_budget(self.needs, memory, budget)
            hint = "Enter a size, such as 512K or 2 MiB." * bool(field.text().strip())
            self.totals[memory].setText(f"{memory}: {total_text(total_of(self.needs, memory))}")
            self.verdicts[memory].setText(
                hint if budget is None else budget_verdict(self.needs, memory, budget)
            )
            self.verdicts[memory].setStyleSheet(f"color: {colours.slower if over else colours.muted}")
            breaking += over
        name, place, size, note = need_columns(self.needs)
        marked = replace(size, colour=lambda row: colours.slower if self.needs[row] in breaking else None)
        self.table.show_columns([name, place, marked, note], colours, stretch=3)

    def _on_target(self, index: int) -> None:
        self._chosen_bits = _BITS[index]
        self.show_method()

    def _on_rows(self, rows: list[int]) -> None:
        if rows and (culprits := self.needs[rows[0]].culprits):
            self.state.select(culprits, self.table)

    def _lay_out(self) -> None:
        form = QWidget()
        form.setMaximumWidth(_FORM_PX)
        grid = QGridLayout(form)
        grid.setVerticalSpacing(2)
        for at, (memory, field) in enumerate(self.budgets.items()):
            field.setAccessibleName(f"{memory} budget")
            field.setFixedWidth(_BUDGET_PX)
            field.textChanged.connect(self._judge)
            grid.addWidget(self.totals[memory], 2 * at, 0)
            grid.addWidget(field, 2 * at, 1)
            grid.addWidget(self.verdicts[memory], 2 * at + 1, 0, 1, 3)
        grid.addWidget(self.target, 2, 2)
        grid.setColumnStretch(0, 1)
        grid.setRowStretch(2 * len(Memory), 1)
        row = gapless(QHBoxLayout())
        row.addWidget(form, 1)
        row.addWidget(self.table, 2)
        self.rows.addLayout(row)
        self.setFocusProxy(self.table)
