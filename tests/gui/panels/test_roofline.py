import pytest
from PySide6.QtCore import QPointF, Qt

from etstudio.analysis.metrics.rates import SAVEABLE
from etstudio.gui.panels.hot_spots import HotSpotsPanel
from etstudio.gui.panels.roofline import RooflinePanel


@pytest.fixture
def state(state_of):
    return state_of("convnet_xnnpack")


def shown(state, show_view):
    return show_view(RooflinePanel(state))


def test_a_click_on_a_mark_selects_its_node(qtbot, state, show_view):
    plot = shown(state, show_view).plot
    plot.grab()
    at = next(at for at, node in enumerate(plot.nodes) if (node,) != state.selection.nodes)
    point = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(*plot.places[at])))
    qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=point)
    assert state.selection.nodes == (plot.nodes[at],)
    assert "of the best rate in this profile" in plot.describe(*plot.places[at])


def test_the_users_ceilings_replace_the_best_rates(qtbot, state, show_view):
    panel = shown(state, show_view)
    assert "the best rates in this profile" in panel.sources.text()
    qtbot.mouseClick(panel.give, Qt.MouseButton.LeftButton)
    panel.dialog.fields["f32"].setValue(500)
    panel.dialog.fields["memory"].setValue(40)
    panel.dialog.accept()
    assert "f32 500 GFLOP/s, memory 40 GB/s (given)" in panel.sources.text()


def test_hot_spots_rank_by_the_time_to_save(qtbot, state, show_view):
    panel, spots = shown(state, show_view), show_view(HotSpotsPanel(state))
    qtbot.mouseClick(panel.rank, Qt.MouseButton.LeftButton)
    assert state.metric is SAVEABLE
    assert spots.spots.hottest[0].op == "native_group_norm"
    assert spots.table.model.columns[1].text(0).startswith("≈ ")
