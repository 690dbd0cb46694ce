"""The line above the tracks: a strip of runs for each profile, its legend and the way back to all runs."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QToolButton, QWidget

from etstudio.analysis.timing import RunChoice
from etstudio.gui.timeline.lane import Lane
from etstudio.gui.timeline.run_strip import HATCHED, HOLLOW, RunStrip, standing_colour
from etstudio.gui.timeline.wording import STANDING_TITLES
from etstudio.gui.widgets.text import plain_label
from etstudio.presentation.timeline.blocks import Standing

_SPACING_PX = 8


class Header(QWidget):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.strips = (RunStrip(self), RunStrip(self))
        self.all_runs = QPushButton(self, flat=True)
        self.fit_run = _button("Fit run", "Fit the shown run (0)")
        self.fit_all = _button("Fit all", "Fit the whole dump (Shift+F)")
        self._titles = [plain_label(parent=self, role="muted") for _ in self.strips]
        self._legend = QLabel(self, textFormat=Qt.TextFormat.RichText)
        self._legend.setProperty("role", "muted")
        self._legend.setMinimumWidth(1)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(_SPACING_PX, 0, _SPACING_PX // 2, 0)
        layout.setSpacing(_SPACING_PX)
        for title, strip in zip(self._titles, self.strips, strict=True):
            layout.addWidget(title)
            layout.addWidget(strip, 1)
        for widget in (self.all_runs, self._legend, self.fit_run, self.fit_all):
            layout.addWidget(widget)

    def show_lanes(self, lanes: list[Lane], choice: RunChoice, gutter_px: int) -> None:
        self._titles[0].setFixedWidth(gutter_px - 2 * _SPACING_PX)
        for title, strip, lane in zip(self._titles, self.strips, [*lanes, None, None], strict=False):
            strip.show_lane(lane)
            strip.setVisible(lane is not None)
            title.setVisible(lane is not None)
            title.setText(f"Runs of {lane.side.upper()}" if lane and lane.title else "Runs")
        is_narrowed = bool(lanes) and choice.is_narrowed
        self.all_runs.setVisible(is_narrowed)
        if is_narrowed:
            timing = lanes[-1].timing
            self.all_runs.setText(
                f"{len(timing.runs):,} of {len(timing.method.runs):,} runs chosen · Use all"
            )
        self._legend.setText(_legend(lanes))


def _button(text: str, tooltip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tooltip)
    return button


def _legend(lanes: list[Lane]) -> str:
    """Rich text that holds nothing from a file."""
    keys = {}
    for lane in lanes:
        standings = lane.wording.standings
        for standing in map(Standing, np.flatnonzero(np.bincount(standings)).tolist()):
            method = int(lane.tracks.profile.blocks.method[(standings == standing).argmax()])
            colour = standing_colour(lane.colours, standing, method)
            symbol = "□" if standing in HOLLOW else "▨" if standing in HATCHED else "■"
            swatch = f'<span style="color: {colour}">{symbol}</span>'
            keys[standing] = f"{swatch} {STANDING_TITLES[standing]}"
    return " &nbsp; ".join(keys[standing] for standing in sorted(keys) if standing != Standing.NO_RUN)
