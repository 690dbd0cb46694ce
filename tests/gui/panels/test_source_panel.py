import shutil
import zipfile
from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextCursor, QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from etstudio.analysis.selection import Selection, select_events
from etstudio.gui.panels.source import SourcePanel
from etstudio.gui.state.view_state import ViewState
from etstudio.loading.opening import open_profile
from etstudio.model.graph import Frame
from tests.hostile import NAMES
from tests.support import DUMP, FIXTURES, files, profile

CLICK = Qt.MouseButton.LeftButton
HOT_LINE = "x = x + self.body(x).relu()"


@pytest.fixture
def panel_of(state_of, show_view):
    return lambda *case: show_view(SourcePanel(state_of(*case)), 480, 460)


@pytest.fixture
def far_from_source(tmp_path):
    folder = tmp_path / "a" / "b"
    folder.mkdir(parents=True)
    return open_profile([type(folder)(shutil.copy(file, folder)) for file in files("convnet_xnnpack")])


def current_line(panel):
    return panel.text.textCursor().block().text().strip()


def click_line(panel, number):
    block = panel.text.document().findBlockByNumber(panel.text.numbers.index(number))
    QTest.mouseClick(panel.text.viewport(), CLICK, pos=panel.text.cursorRect(QTextCursor(block)).center())


def test_the_file_beside_the_record_is_shown_highlighted_with_times(panel_of):
    panel = panel_of("convnet_xnnpack")
    assert panel.text.toPlainText() == (FIXTURES / "models.py").read_text()
    assert current_line(panel) == HOT_LINE and panel.stack.topLevelItem(0).text(0) == "models.py:19"
    assert {number: shown.text for number, shown in panel.text.margin_times.items()} == {
        18: "41.3 µs", 19: "45 µs", 20: "14.9 µs"
    }  # fmt: skip
    keyword = panel.text.document().findBlockByNumber(19).layout().formats()[0]
    assert (keyword.start, keyword.length) == (8, len("return"))
    assert not panel.locate.isVisible()


def test_a_click_or_enter_selects_the_nodes_of_a_line(panel_of):
    panel = panel_of("convnet_xnnpack")
    graph = panel.state.method.graph
    click_line(panel, 20)
    assert [graph.op[node] for node in panel.state.selection.nodes] == ["mean", "linear"]
    click_line(panel, 17)
    assert len(panel.state.selection.nodes) == 2
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        QTest.keyClick(panel.text, key)
    assert {graph.source[node].line for node in panel.state.selection.nodes} == {18}


def test_a_click_on_a_time_in_the_margin_selects_its_nodes(panel_of):
    panel = panel_of("convnet_xnnpack")
    above = panel.text.cursorRect().top() - 5
    QTest.mouseClick(panel.text.childAt(8, above), CLICK, pos=QPoint(8, above))
    assert {panel.state.method.graph.source[node].line for node in panel.state.selection.nodes} == {18}


def test_a_click_on_a_calling_line_stays_on_that_line(panel_of):
    panel = panel_of("llama_xnnpack")
    QTest.keyClick(panel.stack, Qt.Key.Key_Down)
    assert "self.self_attn(" in current_line(panel)
    assert panel.text.margin_times[panel.text.cursor_line].text.startswith("Σ ")
    click_line(panel, panel.text.cursor_line)
    assert all("self_attn" in panel.state.method.graph.module[node] for node in panel.state.selection.nodes)
    assert len(panel.state.selection.nodes) > 50 and "self.self_attn(" in current_line(panel)


def test_a_missing_file_shows_the_recorded_lines_until_its_folder_is_given(
    panel_of, far_from_source, monkeypatch
):
    panel = panel_of(far_from_source)
    assert "not found" in panel.status.text() and current_line(panel) == HOT_LINE
    assert 19 in panel.text.margin_times and "import torch" not in panel.text.toPlainText()
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(FIXTURES))
    QTest.mouseClick(panel.locate, CLICK)
    for each in (panel, panel_of(far_from_source)):
        assert "import torch" in each.text.toPlainText() and current_line(each) == HOT_LINE


def test_a_changed_file_shows_the_recorded_lines(panel_of, far_from_source):
    (far_from_source.paths[0].parent / "models.py").write_text(
        "# new\n" + (FIXTURES / "models.py").read_text()
    )
    panel = panel_of(far_from_source)
    assert "has changed" in panel.status.text() and current_line(panel) == HOT_LINE
    assert "# new" not in panel.text.toPlainText()


def test_with_no_line_to_show_it_says_why(panel_of, show_view):
    assert "Open a profile" in show_view(SourcePanel(ViewState())).status.text()
    assert ".etrecord" in panel_of("convnet_xnnpack", DUMP).status.text()
    panel = panel_of("convnet_xnnpack")
    panel.state.select(select_events(panel.state.method, kernels=[0]))
    assert "no source line" in panel.status.text() and not panel.text.toPlainText()
    panel.state.select(Selection())
    assert "Select a node" in panel.status.text()


def test_the_source_is_read_from_the_zip_that_holds_the_record(panel_of, tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "results.zip", "w") as packed:
        packed.write(FIXTURES / "models.py", "models.py")
        for file in files("convnet_xnnpack"):
            packed.write(file, f"out/{file.name}")
    assert panel_of(open_profile([archive])).text.toPlainText() == (FIXTURES / "models.py").read_text()


@pytest.mark.parametrize("name", [name for name in NAMES if name.isprintable() and "/" not in name])
def test_a_name_or_a_line_that_looks_like_markup_stays_text(panel_of, name):
    opened, frame = profile("convnet_xnnpack"), Frame(f"{name}.py", 1, name, name)
    method = opened.default_method
    graph = replace(method.graph, source=[frame] * len(method.graph), stack=[(frame,)] * len(method.graph))
    panel = panel_of(replace(opened, methods=(replace(method, graph=graph),)))
    item = panel.stack.topLevelItem(0)
    assert (item.text(0), item.text(1), current_line(panel)) == (f"{name}.py:1", name, name)
    assert panel.status.textFormat() == Qt.TextFormat.PlainText and name in panel.status.text()
    for tooltip in (item.toolTip(0), panel.status.toolTip()):
        assert f"{name}.py" in QTextDocumentFragment.fromHtml(tooltip).toPlainText()
