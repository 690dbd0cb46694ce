"""Real traces from a software GPU."""

from collections import Counter

import numpy as np
import pytest

import etstudio
from etstudio.analysis.findings import find
from etstudio.analysis.groupings import Grouping
from etstudio.analysis.hot_spots import hot_spots
from etstudio.analysis.selection import select_hottest
from etstudio.analysis.timing import Timing
from tests.backends.test_vulkan_links import dispatches
from tests.support import DUMP, files, profile

CASES = ["vulkan/convnet", "vulkan/mobilenet", "vulkan/llama"]


@pytest.mark.parametrize("case", CASES)
def test_shaders_keep_their_time_and_the_rest_of_the_wait_is_a_row(case):
    method = profile(case).default_method
    events, names = method.kernel_calls, np.array(method.kernels.name)[method.kernel_calls.kernel]
    is_shader = np.char.startswith(names, "{")
    assert (events.charged == events.raw)[is_shader].all()
    assert not method.kernels.is_share.any()

    timing = Timing(method)
    is_typical = np.isin(method.calls.run[events.call], timing.typical_runs)
    waited, in_shaders, whole, copying = (
        events.raw[is_typical & chosen].sum() / len(timing.typical_runs)
        for chosen in (
            names == "ETVK_COMPUTE_GRAPH_EXECUTE",
            is_shader,
            names == "ETVK_EXECUTE",
            np.char.startswith(names, "ETVK_COPY"),
        )
    )
    table = hot_spots(timing, Grouping.NODE)
    rows = dict(zip(table.names, table.amounts.tolist(), strict=True))
    assert rows["GPU wait outside shaders"] == pytest.approx(waited - in_shaders)
    assert rows["Vulkan's profiler"] == pytest.approx(whole - waited - copying)
    assert table.total == pytest.approx(timing.typical)


def test_labels_are_short_and_tell_a_partitions_kernels_apart():
    kernels = profile("vulkan/convnet", DUMP).default_method.kernels
    assert [kernels.label[kernel] for kernel in kernels.of(0)] == [
        "Copy inputs", "GPU wait outside shaders", "Copy to the GPU", "conv2d_clamp #1", "group_norm_reduce",
        "group_norm", "conv2d_clamp #2", "binary_add", "Copy from the GPU", "Copy outputs",
        "Vulkan's profiler",
    ]  # fmt: skip


def findings(case):
    linked = profile(case)
    return {own.code: own for own in find(linked, Timing(linked.default_method))}


def test_costly_copies_and_layout_changes_are_findings():
    llama, mobilenet = findings("vulkan/llama"), findings("vulkan/mobilenet")
    assert "of 9 partitions" in llama["device-copies"].evidence
    assert "f32[1, 1280, 1, 1]" in mobilenet["gpu-layout-changes"].evidence
    assert "gpu-layout-changes" not in llama
    assert "device-copies" not in mobilenet
    assert (
        not {"device-copies", "gpu-layout-changes", "silent-backend"} & findings("mobilenet_xnnpack").keys()
    )


@pytest.mark.parametrize(
    ("case", "name"),
    [("vulkan/mobilenet", "aten_convolution_default_4"), ("vulkan/llama", "aten_bmm_default_3")],
)
def test_the_first_screen_is_on_the_layer_whose_shaders_took_longest(case, name):
    method = profile(case).default_method
    timing, ticks = Timing(method), Counter()
    for kernel, wanted in dispatches(method, case):
        ticks[wanted["node"]] += timing.typical_kernels[kernel] * bool(wanted["node"])
    assert (
        [method.graph.name[node] for node in select_hottest(timing).nodes]
        == [name]
        == [max(ticks, key=ticks.get)]
    )


def test_against_xnnpack_every_convolution_is_a_row_with_its_true_cause():
    a, b = (etstudio.load(*files(case)) for case in ("mobilenet_xnnpack", "vulkan/mobilenet"))
    (method,) = etstudio.compare(a, b).to_dict()["methods"]
    causes = {row["name"]: row["cause"] for row in method["rows"]}
    assert [causes[name] for name in causes if name.endswith(".convolution")] == ["XNNPACK → Vulkan"] * 52
    assert causes["model.mobilenet_v2.layer.1.reduce_1x1"] == "XNNPACK → Vulkan"
    assert "GPU wait outside shaders" in {row["name"] for row in method["categories"]}
