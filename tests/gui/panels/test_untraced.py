import json
import re
import shutil

import pytest

from etstudio.gui.panels.latency import LatencyPanel
from etstudio.gui.panels.memory import MemoryPanel
from etstudio.loading.opening import open_profile
from etstudio.util.units import UNKNOWN
from tests.support import DUMP, FIXTURES, profile


@pytest.fixture
def captured(tmp_path):
    """A real trace, whose untraced runs took half as long."""
    folder = shutil.copytree(FIXTURES / "convnet_xnnpack", tmp_path / "capture")
    ticks = open_profile([folder / DUMP]).default_method.runs.ticks[3:]
    untraced = {"load_ns": 2_500_000, "peak_resident_bytes": 24 << 20, "run_ns": (ticks // 2).tolist()}
    manifest = {"capture_manifest": 1, "method": "forward", "dumps": {DUMP: {"warmup_runs": 3, "runs": 7}}}
    (folder / "manifest.json").write_text(json.dumps(manifest | {"untraced": untraced}))
    return open_profile([folder])


def test_the_cost_of_tracing_shows_beside_a_side_that_lacks_it(captured, state_of, show_view):
    panel = show_view(LatencyPanel(state_of(captured, vs=profile("convnet_xnnpack"))), 1300, 220)
    assert f"Tracing adds100% → {UNKNOWN}" in re.sub("<.*?>", "", panel.figures.text())


def test_resident_memory_stands_beside_the_plan(captured, state_of, show_view):
    panel = show_view(MemoryPanel(state_of(captured)), 620, 440)
    assert [label.text() for label in panel.figures[-1][:2]] == ["Resident", "24 MiB"]
    assert "2.50 ms" in panel.note.text()
