import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QFontMetrics, QGuiApplication

from etstudio.gui.widgets.tables import Column, Table
from etstudio.gui.widgets.tables.cells import _elided
from etstudio.model.columns import ints
from etstudio.presentation.colours import LIGHT
from tests.gui.table_support import STRICT, checked_model, click_row, shown_texts

pytestmark = STRICT

NAMES = ["layers.10", "layers.2", "=1+1", "<b>x"]
TICKS = [5.0, np.nan, 30.0, 7.0]


def columns():
    return [
        Column("Name", NAMES, details=["conv", "relu", "conv", "add"], keywords=["", "hidden", "", ""]),
        Column("Time", TICKS, "{:.0f}".format, bar=True),
    ]


@pytest.fixture
def make_table(qtbot):
    tables = []

    def make(tree=False, **options):
        table = Table("Things", tree=tree)
        tables.append(table)
        qtbot.addWidget(table)
        checked_model(table)
        table.show_columns(columns(), LIGHT, **{"sort_by": 1, **options})
        table.resize(340, 300)
        with qtbot.waitExposed(table):
            table.show()
        return table

    return make


def click_heading(qtbot, table, column):
    header = table.view.horizontalHeader()
    at = QPoint(header.sectionViewportPosition(column) + header.sectionSize(column) // 2, 5)
    qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=at)


def test_numbers_sort_largest_first_and_unknown_ones_last_either_way(qtbot, make_table):
    table = make_table()
    assert shown_texts(table) == ["=1+1", "<b>x", "layers.10", "layers.2"]
    click_heading(qtbot, table, 1)
    assert shown_texts(table) == ["layers.10", "<b>x", "=1+1", "layers.2"]


def test_texts_sort_by_the_numbers_in_them_and_the_order_outlasts_a_refill(qtbot, make_table):
    table = make_table()
    click_heading(qtbot, table, 0)
    table.show_columns(columns(), LIGHT, sort_by=1)
    assert shown_texts(table)[2:] == ["layers.2", "layers.10"]
    click_heading(qtbot, table, 1)
    assert shown_texts(table)[0] == "=1+1"


@pytest.mark.parametrize(
    ("words", "found"),
    [("CONV", ["=1+1", "layers.10"]), ("conv lay", ["layers.10"]), ("hidden", ["layers.2"]), ("[", [])],
)
def test_the_filter_wants_every_word_in_a_text_a_detail_or_a_keyword(qtbot, make_table, words, found):
    table = make_table()
    qtbot.keyClicks(table.filter, words)
    assert shown_texts(table) == found


def test_clicks_and_keys_report_rows_of_the_columns_however_they_are_sorted(qtbot, make_table):
    table, chosen = make_table(), []
    table.rows_chosen.connect(chosen.append)
    click_row(qtbot, table, 2)
    qtbot.keyClick(table.view, Qt.Key.Key_Down)
    click_row(qtbot, table, 1, Qt.KeyboardModifier.ControlModifier)
    assert chosen == [[2], [3], [1, 3]]


def test_lit_rows_are_no_choice_and_outlast_sorting_and_filtering(qtbot, make_table):
    table, chosen = make_table(), []
    table.rows_chosen.connect(chosen.append)
    table.light_rows([0, 2])
    click_heading(qtbot, table, 0)
    table.filter.setText("relu")
    table.filter.clear()
    assert (table.lit_rows(), chosen) == ([2, 0], [])
    click_row(qtbot, table, 2)
    assert (table.lit_rows(), chosen) == ([2], [[2]])
    table.light_rows([3])
    click_row(qtbot, table, 3)
    assert chosen == [[2], [3]]


def test_copied_rows_are_no_formulas(qtbot, make_table):
    table = make_table()
    table.light_rows([0, 2])
    table.copies = lambda row: {"name": NAMES[row], "source location": ""}
    actions = {action.text(): action for action in table.menu_for(2).actions() if action.text()}
    assert list(actions) == ["Copy name", "Copy rows", "Copy table", "Sort by"]
    actions["Copy rows"].trigger()
    assert QGuiApplication.clipboard().text() == "Name\tTime\n'=1+1 · conv\t30\nlayers.10 · conv\t5\n"
    actions["Copy name"].trigger()
    assert QGuiApplication.clipboard().text() == "=1+1"


def test_a_name_is_no_markup_in_a_tooltip(make_table):
    tooltip = make_table().model.index_of(3).data(Qt.ItemDataRole.ToolTipRole)
    assert "&lt;b&gt;x" in tooltip


def test_a_tree_sorts_siblings_and_keeps_the_way_to_a_match(make_table):
    table = make_table(tree=True, parents=ints([-1, 0, 0, 1]))
    assert shown_texts(table) == ["layers.10"]
    assert shown_texts(table, table.model.index_of(0)) == ["=1+1", "layers.2"]
    table.filter.setText("<b>")
    assert shown_texts(table, table.model.index_of(0)) == ["layers.2"]
    assert table.view.isExpanded(table.model.index_of(1))


def test_a_deep_path_keeps_every_index_in_a_narrow_cell(qapp):
    metrics, short = QFontMetrics(qapp.font()), "…stages.2…5…1.convolution"
    path = "resnet.encoder.stages.2.layers.5.layer.1.convolution"
    assert _elided(metrics, path, metrics.horizontalAdvance(short) + 2) == short


def test_further_columns_do_not_squeeze_the_names(qtbot):
    table = Table("Wide")
    qtbot.addWidget(table)
    table.show_columns([Column("Name", NAMES), *(Column(f"N{at}", TICKS, str) for at in range(9))], LIGHT)
    table.show()
    for width_px in range(300, 500, 10):
        table.resize(width_px, 200)
        assert table.view.columnWidth(0) >= (165 if table.view.isColumnHidden(9) else 130)


@pytest.mark.parametrize("tree", [False, True])
def test_columns_that_do_not_fit_go_on_a_line_under_the_row_until_there_is_room(qtbot, tree):
    table = Table("Wide", tree=tree)
    qtbot.addWidget(table)
    table.show_columns([Column("Name", NAMES), *(Column(f"Size {at}", TICKS, str) for at in range(4))], LIGHT)
    table.show()
    seen = []
    for width_px in (700, 300, 700):
        table.resize(width_px, 300)
        qtbot.wait(1)
        assert not table.view.horizontalScrollBar().maximum()
        seen.append((table.view.itemDelegate().last_line(0), table.view.visualRect(table.model.index_of(0))))
    wide, narrow, again = seen
    assert wide == again and wide[0] == ""
    assert narrow[0].endswith("Size 2 5.0 · Size 3 5.0") and narrow[1].height() > wide[1].height()
