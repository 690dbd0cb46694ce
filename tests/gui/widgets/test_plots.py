import pytest
from PySide6.QtGui import QPainter, QPicture

from etstudio.gui.widgets.plots import Plot, axis_marks
from etstudio.util.units import TimeFormat


@pytest.mark.parametrize(
    ("low", "high", "time_format", "labels"),
    [
        (0, 1.3e6, TimeFormat(), ["0", "0.5 ms", "1.0 ms"]),
        (-900, 400, TimeFormat("cycles"), ["−500 cycles", "0"]),
        (0, 700, TimeFormat("cycles", 3e6), ["0", "100 µs", "200 µs"]),
        (2e9 + 10, 2e9 + 55, TimeFormat(), ["2.00000002 s", "2.00000004 s"]),
    ],
)
def test_marks_are_round_in_the_shown_unit(low, high, time_format, labels):
    assert [label for _, label in axis_marks(low, high, (high - low) / 3, time_format.scale)] == labels


def test_the_first_paint_has_room_for_the_left_labels(qtbot):
    plot = Plot("Memory")
    qtbot.addWidget(plot)
    plot.axis("left").show_bytes()
    plot.plot([0, 700 * 2**20])
    plot.resize(400, 150)
    plot.show()
    plot.grab()
    with QPainter(picture := QPicture()) as painter:
        *_, texts = plot.axis("left").generateDrawSpecs(painter)
    del picture
    assert "400 MiB" in [text for *_, text in texts]
