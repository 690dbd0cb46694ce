import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtWidgets import QApplication

from etstudio.analysis.selection import Selection, select_named
from etstudio.gui.panels.differences import DifferencesPanel
from etstudio.gui.panels.fit import FitPanel
from etstudio.gui.panels.overview import OverviewPanel
from etstudio.gui.panels.size import SizePanel
from etstudio.presentation.size import SizeGrouping
from tests.gui.driving import drop
from tests.support import DUMP, PROGRAM, RECORD, files

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def size_panel(state_of, show_view):
    return show_view(SizePanel(state_of("llm_8da4w", PROGRAM, RECORD)), 1300, 200)


def test_the_treemap_and_the_table_join_the_selection(size_panel, qtbot):
    state, treemap, tree = size_panel.state, size_panel.treemap, size_panel.tree
    row = tree.titles.index("tok_embeddings.weight")
    qtbot.mouseClick(treemap, LEFT, pos=treemap.boxes[row].center().toPoint())
    assert size_panel.table.lit_rows() == [row]
    assert [state.method.graph.module[node] for node in state.selection.nodes] == ["tok_embeddings"]
    state.select(select_named(state.method, "layers.0.attention.wq"))
    assert [tree.full_name(row) for row in size_panel.table.lit_rows()] == ["layers.0.attention.wq"]


def test_the_treemap_zooms_in_and_out(size_panel, qtbot):
    treemap, group = size_panel.treemap, size_panel.tree.titles.index("rope")
    before = dict(treemap.boxes)
    qtbot.mouseDClick(treemap, LEFT, pos=treemap.boxes[group].center().toPoint())
    assert treemap.boxes[group].width() > 0.95 * treemap.width()
    qtbot.keyClick(size_panel.table.view, Qt.Key.Key_Backspace)
    assert treemap.boxes == before


def test_every_grouping_adds_up_to_the_file(size_panel):
    for at, grouping in enumerate(SizeGrouping):
        size_panel.grouping.activated.emit(at)
        tree = size_panel.tree
        assert tree.grouping == grouping
        assert tree.nbytes[tree.children(-1)].sum() == files("llm_8da4w", PROGRAM)[0].stat().st_size


def test_a_typed_budget_shows_what_breaks_it(state_of, show_view, qtbot):
    panel = show_view(FitPanel(state_of("convnet_portable", PROGRAM)), 1300, 200)
    qtbot.keyClicks(panel.budgets["RAM"], "64K")
    qtbot.keyClicks(panel.budgets["Flash"], "lots")
    assert "What breaks it: Planned arena (96 KiB)" in panel.verdicts["RAM"].text()
    assert panel.verdicts["Flash"].text().startswith("Enter a size")
    wide = panel.needs[-1].nbytes
    panel.target.activated.emit(0)
    assert panel.needs[-1].nbytes < wide


def test_the_overview_keeps_text_as_text_and_copies_the_operators(state_of, show_view):
    panel = show_view(OverviewPanel(state_of("size", "fp32.pte")), 430, 380)
    text = panel.page.toPlainText()
    assert all(own in text for own in ("i64[1, 3]", "[2, 3]", "<b>tiny</b>", "XnnpackBackend"))
    panel.page.anchorClicked.emit(QUrl("#0"))
    assert QApplication.clipboard().text() == "aten::embedding.out"


def test_a_difference_selects_its_layer_on_both_sides(state_of, show_view):
    panel = show_view(DifferencesPanel(state_of("stack_base", RECORD, vs="stack_slow")))
    assert panel.table.lit_rows() == [0]
    panel.state.select(Selection())
    panel.table.rows_chosen.emit([0])
    for side, timing in panel.state.timings.items():
        assert [timing.method.graph.module[node] for node in panel.state.selections[side].nodes] == [
            "layers.5"
        ]


def test_the_first_screen_follows_what_the_files_can_answer(window):
    def shown():
        return set(window.workspace.visible_views()) - {"Graph", "Hot spots"}

    drop(window, *files("convnet_xnnpack", RECORD))
    assert shown() == {"Overview"}
    layout = window.workspace.saved_layout()
    drop(window, *files("convnet_xnnpack", PROGRAM))
    assert shown() == {"Overview", "Size"}
    drop(window, *files("convnet_xnnpack", DUMP))
    assert shown() == {"Side by side", "Timeline"}
    window.workspace.restore_layout(layout)
    assert "Timeline" in shown()
