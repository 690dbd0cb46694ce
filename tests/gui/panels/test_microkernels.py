import pytest

from etstudio.gui.panels.microkernels import MicrokernelsPanel
from etstudio.gui.shell.tabs import TABS
from etstudio.loading.opening import open_profile
from tests.capture.support import NEON_ADD, NEON_GEMM, SME2_GEMM, kernel_log
from tests.support import files


@pytest.fixture
def logged(tmp_path):
    def profile_with(name, *kernels):
        (tmp_path / name).write_text(kernel_log(*kernels))
        return open_profile([*files("convnet_xnnpack"), tmp_path / name])

    return profile_with


def rows_of(panel):
    columns = panel.table.model.columns
    return [[column.text(row) for column in columns] for row in panel.table.model.shown]


def test_a_against_b(state_of, show_view, logged):
    a, b = logged("off", NEON_ADD, NEON_GEMM), logged("on", NEON_ADD, SME2_GEMM, SME2_GEMM)
    panel = show_view(MicrokernelsPanel(state_of(a, vs=b)))
    assert rows_of(panel) == [
        ["A only", "gemm", "f32", "6x8", "neonfma", "no"],
        ["B only", "gemm", "pf32", "32x32", "neonsme2", "yes"],
        ["both", "vadd", "f32", "–", "neon", "no"],
    ]
    assert "B: 2 microkernels, 1 for SME2" in panel.summary.text()
    panel.differences_only.click()
    assert [row[0] for row in rows_of(panel)] == ["A only", "B only"]


def test_a_side_without_a_log_is_unknown_not_empty(state_of, show_view, logged):
    panel = show_view(MicrokernelsPanel(state_of(logged("off", NEON_ADD, NEON_GEMM), vs="convnet_xnnpack")))
    assert "B: no kernel log" in panel.summary.text()
    panel.matrix_only.click()
    assert rows_of(panel) == [["gemm", "f32", "6x8", "neonfma", "no"]]


def test_a_log_that_has_gone_is_still_shown(state_of, show_view, logged, tmp_path):
    state = state_of(logged("on", SME2_GEMM))
    (tmp_path / "on").unlink()
    assert rows_of(show_view(MicrokernelsPanel(state))) == [["gemm", "pf32", "32x32", "neonsme2", "yes"]]


def test_the_tab_is_offered_only_with_a_log(state_of, logged):
    is_offered = TABS["Microkernels"].is_offered
    assert is_offered(state_of(logged("log", NEON_ADD))) and not is_offered(state_of("convnet_xnnpack"))
