"""Real traces from a software GPU."""

import numpy as np
import pytest

from etstudio.analysis.findings import find
from etstudio.analysis.groupings import Grouping
from etstudio.analysis.hot_spots import hot_spots
from etstudio.analysis.timing import Timing
from tests.support import DUMP, profile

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
