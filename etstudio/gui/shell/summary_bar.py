"""The answer at a glance: the median latency and its split, or A against B with the verdict."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QWidget

from etstudio.analysis.generation import generation_of
from etstudio.analysis.statistics import Stats
from etstudio.analysis.timing import Share, Timing
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.text import plain_label, plain_tooltip
from etstudio.presentation.colours import backend_colour
from etstudio.presentation.generation import generation_basis, generation_headline
from etstudio.util.errors import InputError
from etstudio.util.units import count_text, percent_change_text, percent_text

if TYPE_CHECKING:
    from etstudio.comparison.accuracy import Accuracy

_BAR_PX = 7
_SWATCH_PX = 8
_GAP_PX = 14
_TYPICAL = "A typical run is the mean of the middle half of the chosen runs, so its parts add up."


class SummaryBar(StateView):
    def __init__(self, state: ViewState) -> None:
        super().__init__(state)
        self.figure, self.caption = plain_label(role="headline"), plain_label(role="muted", clips=True)
        self.verdict = plain_label(role="heading")
        self.split = SplitBars(state)
        self._accuracy: Accuracy | None = None  # held, so that it is cached
        row = QHBoxLayout(self)
        row.setContentsMargins(4, 0, 0, 0)
        row.setSpacing(8)
        for label in (self.figure, self.verdict, self.caption):
            row.addWidget(label)
        row.addSpacing(_GAP_PX)
        row.addWidget(self.split, 1)
        self.setAccessibleName("Summary")

    @staticmethod
    def prefetch(state: ViewState) -> Iterator[object]:
        for timing in state.timings.values():
            yield timing.execute, timing.split
        if pair := state.method_comparison:
            from etstudio.comparison.explaining import culprit_of  # Most starts compare nothing.

            yield culprit_of(pair)
        yield _accuracy_of(state)
        if state.comparison:
            yield state.comparison.notices  # for the banners below it

    def show_method(self) -> None:
        timings = [timing for timing in self.state.timings.values() if timing.execute]
        self._accuracy = _accuracy_of(self.state)
        self.verdict.setVisible(len(timings) == 2)
        if timings and any(self.state.profiles[side].logs_tensors for side in self.state.timings):
            self._show_tensors()
            timings = []
        elif len(timings) == 2:
            self._show_comparison(*timings)
        elif (timing := self.state.timing) and timing.execute:
            self._show_one(timing, timing.execute)
        elif timing:
            self._show_model(timing)
            return
        self.split.show_timings(timings if len(timings) == 2 or self.state.timing in timings else [])

    def _show_tensors(self) -> None:
        """Logging them inflates the times, so those are no answer."""
        self.verdict.setVisible(bool(self._accuracy and self._accuracy.results))
        self.figure.setToolTip("")
        if not (self._accuracy and self._accuracy.results):
            self.figure.setText("Tensors logged")
            self.caption.setText("which inflates the times")
            return
        from etstudio.presentation.accuracy import result_headline

        figure, title, figures, is_bad = result_headline(self._accuracy)
        self.figure.setText(figure)
        self.verdict.setText(title)
        self.verdict.setStyleSheet(
            f"color: {self.state.colours.slower if is_bad else self.state.colours.muted}"
        )
        self.caption.setText(figures)

    def _show_model(self, timing: Timing) -> None:
        """With no runs, the answer is the size and the work."""
        from etstudio.presentation.glance import counted_shares, model_headline  # Most starts have times.

        state = self.state
        figure, caption = model_headline([(state.profiles[side], own) for side, own in state.timings.items()])
        self.figure.setText(figure)
        self.figure.setToolTip("")
        self.caption.setText(caption)
        self.split.show_work(counted_shares(timing))

    def _show_one(self, timing: Timing, stats: Stats) -> None:
        text, method = self.state.time_format.text, timing.method
        if self.state.profile and (generation := generation_of(self.state.profile, method, timing.choice)):
            figure, caption = generation_headline(generation, self.state.time_format)
            self.figure.setText(figure)
            self.caption.setText(caption)
            self.figure.setToolTip(plain_tooltip(generation_basis(generation)))
            return
        self.figure.setText(text(stats.median))
        group = f" of {timing.group_title}" if timing.group and timing.group.is_path else ""
        noun = timing.group_title if timing.group and not group else "runs"
        self.caption.setText(
            f"median of {stats.count:,} {noun}{group}" if stats.count > 1 else f"one run{group}"
        )
        spread = f"Fastest {text(stats.min)}, 90th percentile {text(stats.p90)}, slowest {text(stats.max)}"
        self.figure.setToolTip(plain_tooltip(spread))

    def _show_comparison(self, a: Timing, b: Timing) -> None:
        # Most starts compare nothing.
        from etstudio.presentation.headline import VERDICT_TITLES, headline, verdict_text

        pair, shown, colours = self.state.method_comparison, self.state.time_format, self.state.colours
        if pair is None:
            return
        self.figure.setText(f"{shown.text(a.typical)} → {shown.text(b.typical)}")
        self.figure.setToolTip(plain_tooltip(headline(pair, shown)))
        change = percent_change_text(pair.delta, a.typical)
        mark, colour = {
            "slower": ("▲", colours.slower),
            "faster": ("▼", colours.faster),
            "same": ("= the same", colours.muted),
        }.get(pair.verdict, ("too noisy to tell", colours.warning))
        if pair.speed_up is None:
            text, colour = "no times to compare", colours.warning
        elif not pair.matching.is_related:
            text, colour = "≠ different models", colours.warning
        elif pair.verdict in ("slower", "faster"):
            text = f"{mark} {verdict_text(pair, pair.speed_up)}"
        else:
            text = f"{mark} ({change})"
        self.verdict.setText(text)
        self.verdict.setStyleSheet(f"color: {colour}")
        counts = len(a.latencies), len(b.latencies)
        runs = f"{counts[0]:,} and {count_text(counts[1], b.noun)}"
        caption = [f"one {b.noun} each" if counts == (1, 1) else f"typical of {runs}"]
        for other in self.state.comparison.groups_of(pair) if self.state.comparison else ():
            if other is not pair:
                caption.append(f"{other.group_title.partition(' (')[0]}: {VERDICT_TITLES[other.verdict]}")
        self.caption.setText(" · ".join(caption))


def _accuracy_of(state: ViewState) -> "Accuracy | None":
    if not (state.method_comparison and any(profile.logs_tensors for profile in state.profiles.values())):
        return None
    from etstudio.comparison.accuracy.compared import compare_results

    try:
        return compare_results(state.profiles["a"], state.profiles["b"], state.method_comparison)
    except InputError:  # The Tensors tab says why.
        return None


class SplitBars(QWidget):
    """A typical run by backend. Two runs share one scale, and one legend."""

    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self._state = state
        self._splits: list[list[Share]] = []
        self._lead = ""
        self.legend: dict[str, str] = {}
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Split of a typical run")

    def show_timings(self, timings: list[Timing]) -> None:
        self._splits = [timing.split for timing in timings]
        text = self._state.time_format.text
        ticks = [dict(split) for split in self._splits]
        self._lead = (
            f"typical {timings[0].noun} {text(timings[0].typical)}"
            if len(timings) == 1 and (len(timings[0].runs) > 1 or timings[0].group)
            else ""
        )
        self.legend = {}
        for title in dict.fromkeys(title for side in ticks for title in side):
            if len(timings) == 1:
                about = f"{percent_text(ticks[0][title], timings[0].typical)} · {text(ticks[0][title])}"
            else:
                about = " → ".join(text(side[title]) if title in side else "none" for side in ticks)
            self.legend[title] = about
        description = "\n".join(f"{title}: {about}" for title, about in self.legend.items())
        self.setAccessibleDescription(description)
        self.setToolTip(plain_tooltip(description and f"{description}\n{_TYPICAL}"))
        self.setFixedHeight(self.fontMetrics().height() + max(len(timings), 1) * (_BAR_PX + 3) + 5)
        self.update()

    def show_work(self, shares: list[Share]) -> None:
        self.show_timings([])
        total = sum(share.ticks for share in shares)
        self._splits, self._lead = [shares], "work"
        self.legend = {title: percent_text(flops, total) for title, flops in shares}
        description = "\n".join(f"{title}: {share} of the work" for title, share in self.legend.items())
        self.setAccessibleDescription(description)
        self.setToolTip(plain_tooltip(description))

    def paintEvent(self, event: QPaintEvent) -> None:
        longest = max((sum(share.ticks for share in split) for split in self._splits), default=0)
        if not longest:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            left = _GAP_PX if len(self._splits) == 2 else 0
            for row, split in enumerate(self._splits):
                bar = QRectF(left, 3 + row * (_BAR_PX + 3), self.width() - left, _BAR_PX)
                self._paint_bar(painter, bar, split, longest)
                if left:
                    self._paint_side(painter, bar, "AB"[row])
            self._paint_legend(painter, left)

    def _paint_bar(self, painter: QPainter, bar: QRectF, split: list[Share], longest: float) -> None:
        left = bar.left()
        for share in split:
            width = bar.width() * share.ticks / longest
            shape = QPainterPath()
            shape.addRoundedRect(QRectF(left, bar.top(), max(width - 1.5, 1), bar.height()), 2, 2)
            painter.fillPath(shape, QColor(backend_colour(share.title)))
            left += width

    def _paint_side(self, painter: QPainter, bar: QRectF, name: str) -> None:
        font = self.font()
        font.setPixelSize(_BAR_PX + 3)
        painter.setFont(font)
        painter.setPen(QColor(self._state.colours.muted))
        painter.drawText(
            QRectF(0, bar.top() - 4, bar.left(), _BAR_PX + 8), Qt.AlignmentFlag.AlignVCenter, name
        )

    def _paint_legend(self, painter: QPainter, left: float) -> None:
        """What does not fit is left to the tooltip."""
        metrics, colours = self.fontMetrics(), self._state.colours
        top = self.height() - metrics.height()
        painter.setFont(self.font())
        if self._lead:
            painter.setPen(QColor(colours.muted))
            painter.drawText(round(left), top + metrics.ascent(), self._lead)
            left += metrics.horizontalAdvance(self._lead) + _GAP_PX
        for title, about in self.legend.items():
            if left + _SWATCH_PX + metrics.horizontalAdvance(f"  {title} {about}") > self.width():
                break
            swatch = QRectF(left, top + (metrics.height() - _SWATCH_PX) / 2, _SWATCH_PX, _SWATCH_PX)
            painter.fillRect(swatch, QColor(backend_colour(title)))
            left += _SWATCH_PX
            for text, colour in ((f" {title} ", colours.text), (about, colours.muted)):
                painter.setPen(QColor(colour))
                painter.drawText(round(left), top + metrics.ascent(), text)
                left += metrics.horizontalAdvance(text)
            left += _GAP_PX
