"""Accuracy as a metric. It is of two profiles, so its values come from `node_sqnr`."""

from etstudio.analysis.metrics import Metric
from etstudio.comparison.accuracy import damage, sqnr_text
from etstudio.model.columns import Floats
from etstudio.util.units import TimeFormat


class Sqnr(Metric):
    name = "accuracy"
    explanation = "The signal-to-noise ratio of its worst tensor, A against B."
    ends = ("same", "diverged (SQNR, A against B)")

    def amount_text(self, value: float, time_format: TimeFormat) -> str:
        return sqnr_text(value)

    def heat(self, values: Floats) -> Floats:
        return damage(values)


ACCURACY = Sqnr()
