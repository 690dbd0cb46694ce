from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from etstudio.analysis.selection import Selection, select_events, select_module, select_named
from etstudio.gui.panels.details import DetailsPanel
from tests.support import profile


def follow(panel, text):
    cursor = panel.page.document().find(text)
    cursor.setPosition(cursor.selectionStart() + 2)
    QTest.mouseClick(
        panel.page.viewport(), Qt.MouseButton.LeftButton, pos=panel.page.cursorRect(cursor).center()
    )


def test_names_lead_to_nodes_partitions_and_modules(state_of, show_view):
    panel = show_view(DetailsPanel(state_of("convnet_xnnpack")), 480, 900)
    state, method = panel.state, panel.state.method
    follow(panel, "native_group_norm")
    assert [method.graph.op[node] for node in state.selection.nodes] == ["native_group_norm"]
    follow(panel, "aten_relu_default")
    assert state.selection == select_named(method, "aten_relu_default")
    follow(panel, "XNNPACK partition 0")
    assert state.selection == select_events(method, [0])
    follow(panel, "aten_convolution_default")
    follow(panel, "stem")
    assert state.selection == select_module(method, "stem")
    assert panel.page.toPlainText().startswith("stem\nConv2d")
    state.select(Selection())
    assert panel.page.toPlainText().startswith("Select a node")


def test_links_are_reached_by_keyboard(state_of, show_view):
    panel = show_view(DetailsPanel(state_of("convnet_xnnpack")))
    panel.activateWindow()
    panel.setFocus()
    for key in (Qt.Key.Key_Tab, Qt.Key.Key_Return):
        QTest.keyClick(panel.page, key)
    assert panel.state.selection.module == "body"


def test_a_name_from_a_file_stays_text(state_of, show_view):
    opened, name = profile("convnet_xnnpack"), '<b>x</b><img src="a">'
    method = opened.default_method
    names = [name] * len(method.graph)
    graph = replace(
        method.graph, name=names, target=names, module=names, literals=[b'{"<i>": "<u>"}'] * len(names)
    )
    panel = show_view(DetailsPanel(state_of(replace(opened, methods=(replace(method, graph=graph),)))))
    text = panel.page.toPlainText()
    assert text.count(name) >= 5 and "<i>" in text and "<u>" in text
    assert "<img" not in panel.page.toHtml()
