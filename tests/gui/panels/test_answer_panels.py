import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel

from etstudio.analysis.selection import select_module, select_named, select_range
from etstudio.analysis.timing import RunChoice
from etstudio.gui.panels.findings import FindingsPanel
from etstudio.gui.panels.hot_spots import HotSpotsPanel
from etstudio.gui.panels.modules import ModulesPanel
from etstudio.gui.panels.partitions import PartitionsPanel
from etstudio.gui.state.view_state import ViewState
from etstudio.util.units import TimeFormat
from tests.gui.table_support import STRICT, checked_model, click_row, shown_texts
from tests.hostile import hostile_profile
from tests.support import DUMP, RECORD

pytestmark = STRICT

PANELS = [HotSpotsPanel, ModulesPanel, PartitionsPanel, FindingsPanel]
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def panel_of(state_of, show_view):
    return lambda kind, *case: show_view(kind(state_of(*case)), 340, 480)


def visible_text(panel):
    return " ".join(label.text() for label in panel.findChildren(QLabel) if label.isVisible())


def total(table):
    top = table.model.parents < 0
    return np.nansum(np.asarray(table.model.columns[1].values)[top])


def test_hot_spots_open_on_the_hottest_node_and_a_click_selects_another(qtbot, panel_of):
    panel = panel_of(HotSpotsPanel, "stack_slow")
    assert panel.table.lit_rows() == [0]
    assert shown_texts(panel.table)[0].startswith("layers.5")
    row = next(row for row in range(1, 9) if panel.spots.node(row) >= 0)
    click_row(qtbot, panel.table, row)
    assert panel.state.selection.nodes == (panel.spots.node(row),)


def test_hot_spots_follow_the_selection_and_scroll_to_it(panel_of):
    panel = panel_of(HotSpotsPanel, "llama_xnnpack")
    panel.state.select(select_module(panel.state.method, "model.model.layers.3.input_layernorm"))
    rows, view = panel.table.lit_rows(), panel.table.view
    assert {panel.spots.names[row] for row in rows} == {"model.model.layers.3.input_layernorm"}
    assert view.viewport().rect().contains(view.visualRect(panel.table.model.index_of(rows[0])))


def test_every_grouping_and_the_module_tree_add_up_to_the_chosen_runs(state_of, show_view):
    state = state_of("convnet_xnnpack")
    spots, modules = show_view(HotSpotsPanel(state)), show_view(ModulesPanel(state))
    checked_model(spots.table)
    checked_model(modules.table)
    for choice in (RunChoice(), RunChoice(span=(0, 1))):
        state.choose_runs(choice)
        assert total(modules.table) == pytest.approx(state.timing.typical)
        for at in range(spots.grouping.count()):
            spots.grouping.setCurrentIndex(at)
            assert total(spots.table) == pytest.approx(state.timing.typical)
            assert state.time_format.text(state.timing.typical) in spots.scope.text()


def test_a_range_stays_while_its_rows_are_chosen_and_ends_with_another_selection(qtbot, panel_of):
    panel = panel_of(HotSpotsPanel, "convnet_xnnpack")
    state, start = panel.state, int(panel.state.method.runs.start[3])
    in_range = select_range(state.method, start + 10_000, start + 50_000)
    state.select(in_range)
    click_row(qtbot, panel.table, 0)
    assert (total(panel.table), state.selection.time_range) == (40_000, None)
    state.select(select_module(state.method, ""))
    assert total(panel.table) == pytest.approx(state.timing.typical)
    state.select(in_range)
    qtbot.mouseClick(panel.leave_range, LEFT)
    assert total(panel.table) == pytest.approx(state.timing.typical)


def test_a_hot_spot_is_found_by_its_nodes_name_and_copies_its_source(panel_of):
    panel = panel_of(HotSpotsPanel, "convnet_xnnpack")
    panel.table.filter.setText("aten_mean_dim")
    (row,) = panel.table.model.shown.tolist()
    next(each for each in panel.table.menu_for(row).actions() if "source" in each.text()).trigger()
    assert QGuiApplication.clipboard().text().endswith(f"models.py:{panel.spots.source(row).line}")


def test_times_follow_the_unit(panel_of):
    panel = panel_of(HotSpotsPanel, "convnet_xnnpack")
    panel.state.set_time_format(TimeFormat("cycles"))
    assert all(text.endswith("cycles") for text in shown_texts(panel.table, column=1))
    assert panel.table.lit_rows()


def test_the_icicle_and_the_tree_select_modules_and_zoom(qtbot, panel_of):
    panel = panel_of(ModulesPanel, "stack_slow")
    icicle, rows = panel.icicle, [row.module for row in panel.tree.rows]
    slow, other = rows.index("layers.5"), rows.index("layers.2")
    box = icicle.boxes()[slow]
    assert box.width() / icicle.boxes()[-1].width() == pytest.approx(
        panel.state.timing.typical_modules["layers.5"] / panel.state.timing.typical
    )
    qtbot.mouseClick(icicle, LEFT, pos=box.center().toPoint())
    assert (panel.state.selection.module, panel.table.lit_rows()) == ("layers.5", [slow])
    qtbot.mouseDClick(icicle, LEFT, pos=box.center().toPoint())
    assert icicle.top == slow
    assert other not in icicle.boxes()
    qtbot.mouseClick(icicle, LEFT, pos=icicle.boxes()[slow].center().toPoint())
    assert icicle.top == rows.index("layers")
    click_row(qtbot, panel.table, other)
    assert panel.state.selection.module == "layers.2"


def test_the_tree_opens_the_way_to_a_selected_node(panel_of):
    panel = panel_of(ModulesPanel, "llama_xnnpack")
    panel.state.select(select_named(panel.state.method, "aten_linear_default_20"))
    (row,) = panel.table.lit_rows()
    assert panel.tree.full_name(row) == panel.state.method.graph.module[panel.state.selection.nodes[0]]
    assert panel.table.view.visualRect(panel.table.model.index_of(row)).isValid()


def test_a_partition_row_selects_the_partition_and_enter_what_ended_it(qtbot, panel_of):
    panel = panel_of(PartitionsPanel, "convnet_xnnpack")
    checked_model(panel.table)
    click_row(qtbot, panel.table, 0)
    assert panel.state.selection.instructions == (0,)
    assert "Ended by native_group_norm at models.py:" in panel.summary.text()
    qtbot.keyClick(panel.table.view, Qt.Key.Key_Return)
    assert [panel.state.method.graph.op[node] for node in panel.state.selection.nodes] == [
        "native_group_norm"
    ]


def test_with_no_runs_partitions_show_their_sizes(panel_of):
    columns = panel_of(PartitionsPanel, "stack_ethos_u").table.model.columns
    assert {column.title: column.text(0) for column in columns[2:]} == {
        "Nodes": "18",
        "In": "4 KiB",
        "Out": "4 KiB",
    }


def test_a_finding_selects_its_culprits_by_mouse_or_key_and_shows_its_run(qtbot, panel_of):
    panel = panel_of(FindingsPanel, "llama_xnnpack")
    cards = {card.finding.code: card for card in panel.cards}
    qtbot.mouseClick(cards["cpu-fallback"], LEFT)
    assert set(panel.state.method.links.partition[list(panel.state.selection.nodes)]) == {-1}
    qtbot.keyClick(cards["slow-first-run"], Qt.Key.Key_Space)
    assert (panel.state.shown_run, panel.state.selection) == (0, cards["slow-first-run"].finding.culprits)
    panel.state.select(select_module(panel.state.method, "model"))
    assert not any(card.property("lit") for card in panel.cards)


@pytest.mark.parametrize(
    ("kind", "case", "words"),
    [
        (HotSpotsPanel, ("convnet_xnnpack", RECORD), "Work, not measured time"),
        (FindingsPanel, ("convnet_xnnpack", RECORD), "Add a dump"),
        (FindingsPanel, ("stack_slow", DUMP), "Nothing stands out"),
        (ModulesPanel, ("convnet_xnnpack", DUMP), "Add the model's record"),
        (PartitionsPanel, ("convnet_portable",), "No backend"),
    ],
)
def test_an_empty_panel_says_why(panel_of, kind, case, words):
    assert words in visible_text(panel_of(kind, *case))


@pytest.mark.parametrize("kind", PANELS)
def test_a_panel_outlives_any_change_of_files(state_of, show_view, kind):
    state = ViewState()
    panel = show_view(kind(state), 340, 480)
    for case in (("convnet_coreml",), ("forms", "synthetic_ethos_u.log"), ("two_methods",)):
        state.show_profiles(state_of(*case).profile)
        panel.grab()
    state.choose_runs(RunChoice(skip=99))
    panel.grab()
    state.clear()
    assert "Open a record" in visible_text(panel)
    assert panel.minimumSizeHint().width() < 300


@pytest.mark.parametrize("kind", PANELS)
def test_hostile_names_stay_text(panel_of, kind):
    panel = panel_of(kind, hostile_profile())
    assert {label.textFormat() for label in panel.findChildren(QLabel)} == {Qt.TextFormat.PlainText}
    if kind is not FindingsPanel:
        model = panel.table.model
        tooltips = [model.index_of(row).data(Qt.ItemDataRole.ToolTipRole) for row in model.shown.tolist()]
        assert any("&lt;b&gt;x" in tooltip for tooltip in tooltips)
        assert not any("<b>" in tooltip or "<img" in tooltip for tooltip in tooltips)
