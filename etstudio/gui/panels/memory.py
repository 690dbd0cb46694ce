"""Where the memory goes: the plan's arenas, what is alive in them, and mutable state."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QSplitter,
    QTabWidget,
    QToolButton,
    QWidget,
)

from etstudio.analysis.memory import MemoryPlan, memory_plan
from etstudio.analysis.memory.plan import Arena
from etstudio.analysis.size.method_weights import Weights
from etstudio.analysis.untraced import untraced_of
from etstudio.comparison.memory import MemoryChange, memory_change
from etstudio.gui.panels.content_view import ContentView
from etstudio.gui.panels.memory_plot import ArenaView
from etstudio.gui.panels.memory_tables import AllocationTable, GrowthTable
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.text import plain_label, plain_tooltip
from etstudio.model.columns import ints
from etstudio.model.sides import Side
from etstudio.presentation.memory import (
    FIGURE_TITLES,
    RESIDENT_TITLE,
    caveat,
    change_figures,
    growth_text,
    memory_figures,
)
from etstudio.readers.manifest import Untraced
from etstudio.util.units import bytes_change_text, bytes_text

SHORTCUTS: tuple[tuple[str, str], ...] = (
    ("W / S, wheel", "Zoom in and out; with Shift, or Ctrl+wheel, on offsets"),
    ("A / D, drag", "Pan; with Shift, over offsets"),
    (", / .", "Previous and next instruction"),
    ("P", "Go to the peak"),
    ("F", "Fit the selection"),
    ("0", "Fit the arena"),
)


class MemoryPanel(ContentView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self.memory: MemoryPlan | None = None
        self.instruction = 0  # the one whose tensors are listed
        self._weights: Weights | None = None
        self._change: MemoryChange | None = None
        self._is_fresh = True  # The peak is the first picture, whatever is selected.
        self.view = ArenaView()
        self.alive_table = AllocationTable("Tensors alive", state)
        self.state_table = AllocationTable("Mutable state", state)
        self.growth_table = GrowthTable(state)
        self.tabs = QTabWidget()
        self.arena_choice = QComboBox()
        self.peak_button = QToolButton()
        self.figures = [
            [plain_label(role=role, clips=True) for role in ("muted", "heading", "muted")]
            for _ in (*FIGURE_TITLES, RESIDENT_TITLE)
        ]
        self.note = plain_label(role="muted", wrap=True)
        self._lay_out()
        self.view.instruction_chosen.connect(self._show_instruction)
        self.view.allocation_chosen.connect(self._select_allocation)
        self.arena_choice.activated.connect(self._on_arena)
        self.peak_button.clicked.connect(self._go_to_peak)

    @property
    def arena(self) -> Arena | None:
        arenas = self.memory.arenas if self.memory else []
        return arenas[self.arena_choice.currentIndex()] if arenas else None

    def show_method(self) -> None:
        sides = {side: measured for side in self.state.timings if (measured := self._measure(side))}
        self.memory, self._weights = sides.get(self.state.side, (None, None))
        pair = self.state.method_comparison if len(sides) == 2 else None
        self._change = memory_change(*sides["a"], *sides["b"], pair.matching) if pair else None
        self.say("" if self.memory else self._why_empty())
        self.arena_choice.clear()
        if self.memory:
            self.arena_choice.addItems([f"Arena {a.id}: {bytes_text(a.nbytes)}" for a in self.memory.arenas])
            self.arena_choice.setVisible(len(self.memory.arenas) > 1)
            self.instruction, self._is_fresh = self.arena.peak_instruction if self.arena else 0, True
            self._draw()

    def show_runs(self) -> None:
        """A plan is the same in every run."""

    def show_appearance(self) -> None:
        self._draw()
        self.show_selection(self)

    def show_selection(self, origin: object) -> None:
        if not (memory := self.memory):
            return
        selection, is_fresh, self._is_fresh = self.state.selection, self._is_fresh, False
        is_own = origin is self or (isinstance(origin, QWidget) and self.isAncestorOf(origin))
        instructions = np.append(
            memory.method.links.instruction[ints(selection.nodes)], selection.instructions
        )
        if not (is_own or is_fresh) and (instructions >= 0).any():
            self._show_instruction(int(instructions[instructions >= 0].min()))
        self._light(origin)

    def _measure(self, side: Side) -> tuple[MemoryPlan, Weights] | None:
        method = self.state.timings[side].method
        return (
            (memory, Weights(self.state.profiles[side], method)) if (memory := memory_plan(method)) else None
        )

    def _draw(self) -> None:
        if not (self.memory and self._weights):
            return
        untraced = untraced_of(self.state.profiles[self.state.side], self.memory.method)
        self._show_figures(self.memory, self._weights, untraced)
        self.note.setText(caveat(self.memory, untraced))
        self.state_table.show_allocations(
            self.memory, self.memory.state, "This method keeps no mutable state."
        )
        self.tabs.setTabVisible(self.tabs.indexOf(self.state_table), len(self.memory.state) > 0)
        self.tabs.setTabVisible(self.tabs.indexOf(self.growth_table), self._change is not None)
        if self._change:
            self.growth_table.show_change(self._change)
        self.view.setVisible(self.arena is not None)
        if self.arena:
            self.view.show_arena(self.memory, self.arena, self.state.colours)
        self._show_instruction(self.instruction)

    def _show_figures(self, memory: MemoryPlan, weights: Weights, untraced: Untraced | None) -> None:
        growths = change_figures(self._change) if self._change else {}
        figures = [*memory_figures(memory, weights, untraced), ("", "")]  # The last may be unknown.
        for (title, text), labels in zip(figures, self.figures, strict=False):
            growth = growths.get(title)
            change = (
                ""
                if growth is None
                else f"{bytes_change_text(growth.delta)} in B"
                if growth.delta
                else "unchanged"
            )
            for label, own in zip(labels, (title, text, change), strict=True):
                label.setText(own)
                label.setVisible(bool(own))
                label.setToolTip(plain_tooltip(f"{title}: {growth_text(growth) if growth else text}"))

    def _show_instruction(self, instruction: int) -> None:
        memory, arena, self.instruction = self.memory, self.arena, instruction
        if memory is None:
            return
        alive = memory.alive_at(arena, instruction) if arena else ints()
        self.alive_table.show_allocations(memory, alive, "No planned tensor is alive here.")
        is_peak = arena is None or instruction == arena.peak_instruction
        title = (
            "At the peak"
            if arena is None or is_peak
            else f"At {instruction}: {bytes_text(int(arena.alive[instruction]))}"
        )
        self.tabs.setTabText(0, title)
        self.peak_button.setEnabled(not is_peak)
        self.view.show_cursor(instruction, reveal=True)
        self._light(self)

    def _light(self, origin: object) -> None:
        assert self.memory is not None
        selection = self.state.selection
        is_selected = self.memory.selected(selection)
        if self.arena:
            self.view.light(is_selected)
        for table in (self.alive_table, self.state_table):
            if table is not origin:
                table.light_rows(np.flatnonzero(is_selected[table.allocations]), scroll=origin is not self)
        if self.growth_table is not origin:
            self.growth_table.follow(selection, scroll=self.growth_table.isVisible() and origin is not self)

    def _select_allocation(self, allocation: int) -> None:
        if self.memory:
            self.state.select(self.memory.selection(ints([allocation])), self.view)

    def _on_arena(self) -> None:
        if self.memory and self.arena:
            self.view.show_arena(self.memory, self.arena, self.state.colours)
            self._go_to_peak()

    def _go_to_peak(self) -> None:
        if self.arena:
            self.tabs.setCurrentWidget(self.alive_table)
            self._show_instruction(self.arena.peak_instruction)

    def _why_empty(self) -> str:
        if self.state.profile and self.state.profile.program:
            return "The program has no plan that fits this method. Open the .pte that was exported with it."
        return "Add the program (.pte) to see its memory plan, mutable state and weights."

    def _lay_out(self) -> None:
        self.tabs.setAccessibleName("Memory")
        self.tabs.tabBar().setAccessibleName("Memory tables")
        self.arena_choice.setAccessibleName("Arena")
        self.peak_button.setText("Go to peak")
        figures = QGridLayout()
        figures.setHorizontalSpacing(14)
        figures.setVerticalSpacing(0)
        figures.setContentsMargins(10, 6, 10, 0)
        for column, labels in enumerate(self.figures):
            for row, label in enumerate(labels):
                figures.addWidget(label, row, column)
        figures.setColumnStretch(len(self.figures), 1)
        tables = (self.alive_table, self.state_table, self.growth_table)
        for table, title in zip(tables, ("At the peak", "State", "A → B"), strict=True):
            self.tabs.addTab(table, title)
        corner = QWidget()
        tools = QHBoxLayout(corner)
        tools.setContentsMargins(0, 0, 4, 0)
        tools.addWidget(self.arena_choice)
        tools.addWidget(self.peak_button)
        self.tabs.setCornerWidget(corner)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.view)
        splitter.addWidget(self.tabs)
        splitter.setSizes([5000, 5000])
        self.note.setContentsMargins(10, 3, 10, 4)
        self.rows.addLayout(figures)
        self.rows.addWidget(splitter, 1)
        self.rows.addWidget(self.note)
        self.setFocusProxy(self.view)
