from tests.gui.driving import banner, drop
from tests.support import RECORD, unpacked


def test_velas_folder_dropped_on_a_record_brings_the_estimates(window):
    folder = unpacked("ethos_u/convnet")
    drop(window, folder / RECORD)
    assert window.state.metric.name != "estimated cycles"
    drop(window, folder / "vela")
    state = window.state
    assert (state.metric.name, window.summary.figure.text()) == ("estimated cycles", "≈ 189 k cycles")
    assert banner(window, "missing") is None
    assert [state.method.graph.module[node] for node in state.selection.nodes] == ["norm"]
