"""Backends with no device here, on dumps built from their documented events."""

import struct

import numpy as np
import pytest

import etstudio
from etstudio.analysis.findings import find
from etstudio.analysis.groupings import Grouping
from etstudio.analysis.hot_spots import hot_spots
from etstudio.analysis.selection import select_hottest
from etstudio.analysis.timing import Timing
from etstudio.backends.base import Backend, Clock, EventInfo
from etstudio.loading.opening import open_profile
from etstudio.model.profile import Link, NodeStatus, Part
from etstudio.model.silence import switches
from etstudio.presentation.explanations import status_explanation
from tests.dumps import delegate, kernel, run, scope, write_dump
from tests.support import FIXTURES, RECORD, codes, profile, rewritten_record

GPU_EPOCH = 7 * 10**14


def charges(method):
    return dict(zip(method.kernels.title, Timing(method).typical_kernels.tolist(), strict=True))


def renamed_backend(tmp_path, backend, event_handles):
    """ConvNet as one partition of another backend."""

    def change(name, member):
        if name == "delegate_map":
            member["forward"]["0"] = {"name": backend, "delegate_map": event_handles}

    return rewritten_record("convnet_coreml", tmp_path / "record", change)


def one_call(tmp_path, *events):
    return write_dump(tmp_path / "dump", run(1000, 2200, delegate(0, 1100, 2100, *events)))


def test_core_ml_estimates_are_shares_with_their_compute_unit():
    report = etstudio.load(
        FIXTURES / "convnet_coreml" / RECORD, FIXTURES / "forms/synthetic_coreml.etdp"
    ).to_dict()
    (method,) = report["methods"]
    kernels = method["instructions"][0]["kernels"]
    assert method["accounting"] == {
        "operators": 0,
        "kernels": 398_000,
        "delegate_other": 0,
        "framework": 2000,
    }
    assert {(own["time"]["total"], own["unit"], own["is_share"], own["link"]) for own in kernels} == {
        (5000, "ns", True, "recorded")
    }
    assert kernels[0]["details"]["Compute unit"] == "Neural Engine"


def test_ethos_u_copies_stand_against_npu_time():
    linked = open_profile([FIXTURES / "stack_ethos_u" / RECORD, FIXTURES / "forms/synthetic_ethos_u.log"])
    method = linked.default_method
    assert (linked.unit, linked.unit_assumed) == ("cycles", True)
    assert charges(method) == {"Copy inputs": 1600, "NPU": 54_900, "Backend set-up": 1700}
    assert Timing(method).accounting[Part.KERNELS] == 99_500 - 41_300
    inside = method.instructions.nodes[1]
    assert (method.links.status[inside] == NodeStatus.IN_PARTITION).all()
    assert np.isnan(Timing(method).typical_nodes[inside]).all()


def test_ethos_u_counters_are_shown_and_never_added(tmp_path):
    counters = struct.pack("<4s4IQQI", b"EUC1", 2, 256, 0, 2, 0, 123_456, 1) + struct.pack("<IQI", 35, 99, 0)
    events = (
        scope("+EthosUBackend::execute()NPU", 1200, 1900),
        kernel("ethosu.pmu.counters", 1950, 1951, counters),
    )
    method = open_profile([one_call(tmp_path, *events)]).default_method
    assert charges(method) == {"NPU": 700, "NPU cycle counter": 0}
    assert (Timing(method).kernel_stats[1].total, method.kernels.unit[1]) == (123_456, "cycles")
    assert method.kernels.details[1]["NPU"] == "Ethos-U85, 256 MACs a cycle"


class Accelerator(Backend):
    def describe(self, events):
        known = {
            "busy": EventInfo("busy", clock=Clock.DEVICE, unit="us", holds_shares=True),
            "wake": EventInfo("wake", clock=Clock.DEVICE, unit="ns"),
        }
        return [known.get(name) or EventInfo("layer", clock=Clock.OWN, unit="cycles") for name, _ in events]


@pytest.mark.parametrize(("busy_us", "charged"), [(6, [0, 500, 4500, 1500]), (19, [0, 257, 7307, 2436])])
def test_a_devices_time_keeps_its_value_if_it_fits(tmp_path, monkeypatch, busy_us, charged):
    monkeypatch.setattr("etstudio.linking.tables.backend_named", lambda _: Accelerator())
    events = kernel("busy", 0, busy_us), kernel("wake", 0, 500), kernel("a", 0, 30), kernel("b", 0, 10)
    dump = write_dump(tmp_path / "dump", run(0, 12_000, delegate(0, 1000, 11_000, *events)))
    timing = Timing(open_profile([dump]).default_method)
    assert timing.typical_kernels.tolist() == charged
    assert timing.accounting[Part.DELEGATE_OTHER] == 10_000 - sum(charged)
    assert timing.method.kernels.label == ["busy", "wake", "layer #1", "layer #2"]
    assert timing.method.kernels.is_share.tolist() == [False, False, True, True]


def test_early_vulkan_shaders_show_their_workgroups(tmp_path):
    record = renamed_backend(tmp_path, "VulkanBackend", {})
    dump = one_call(
        tmp_path, kernel("conv2d_pw_3", GPU_EPOCH, GPU_EPOCH + 70, struct.pack("<6I", 8, 8, 2, 4, 4, 1))
    )
    kernels = open_profile([record, dump]).default_method.kernels
    assert kernels.details[0] == {
        "Shader": "conv2d_pw",
        "Global workgroup": "8×8×2",
        "Local workgroup": "4×4×1",
    }


def rows(method, grouping=Grouping.NODE):
    table = hot_spots(Timing(method), grouping)
    return dict(zip(table.names, table.amounts.tolist(), strict=True))


QNN_SUMMARIES = {
    "Number of HVX threads used (count)": 4, "RPC (execute) time (us)": 2400, "Spill (bytes)": 65536,
    "Accelerator (execute) time (cycles)": 4_000_000, "Accelerator (execute) time (us)": 900,
    "QNN (execute) time (us)": 2900,
}  # fmt: skip
QNN_REST = {
    "To the accelerator and back": 2_000_000,
    "Delegate overhead": 100_000,
    "Framework overhead": 2000,
}


def on_qnn(tmp_path, values):
    """A call of 3 ms."""
    call = delegate(0, 1000, 3_001_000, *(kernel(name, 0, value) for name, value in values.items()))
    dump = write_dump(tmp_path / "dump", run(0, 3_002_000, call))
    return open_profile([renamed_backend(tmp_path, "QnnBackend", {}), dump])


def test_qnn_nodes_divide_the_accelerators_time_and_summaries_are_no_rows(tmp_path):
    values = QNN_SUMMARIES | {
        "Input OpId_2 (cycles)": 1_000_000, "aten_conv2d_default:OpId_17 (cycles)": 2_000_000,
        "aten_conv2d_default_tile_0:OpId_18 (cycles)": 600_000,
        "aten_conv2d_default_7:OpId_19 (cycles)": 400_000,
    }  # fmt: skip
    method = on_qnn(tmp_path, values).default_method
    own = {"Copy inputs": 225_000, "stem": 585_000, "aten_conv2d_default_7": 90_000}
    assert rows(method) == own | QNN_REST
    assert rows(method, Grouping.CATEGORY)["Convolution"] == 675_000
    assert Timing(method).kernel_stats[2].total == 65536
    assert (method.kernels.link[7], method.kernels.is_share[7]) == (Link.INFERRED, True)
    assert not switches(method)


def test_qnn_without_nodes_has_one_row_for_the_accelerator(tmp_path):
    method = on_qnn(tmp_path, QNN_SUMMARIES).default_method
    assert rows(method) == {"Accelerator": 900_000} | QNN_REST
    assert "profile_level=2" in switches(method)[0]


@pytest.mark.parametrize(("unit", "ticks"), [("us", 700_000), ("cycles", 3_000_000)])
def test_qnn_nodes_with_no_summary_keep_a_time_and_share_the_call_otherwise(tmp_path, unit, ticks):
    method = on_qnn(tmp_path, {f"aten_conv2d_default:OpId_17 ({unit})": 700}).default_method
    assert rows(method)["stem"] == ticks


def test_neutron_follows_its_integer_map(tmp_path):
    record = renamed_backend(tmp_path, "NeutronBackend", {"0": [1, 2], "1": [4], "2": [99]})
    dump = one_call(tmp_path, kernel(0, 0, 60, b"\x07"), kernel(1, 60, 80), kernel(2, 80, 100))
    method = open_profile([record, dump]).default_method
    assert method.kernels.nodes.tolist() == [[0, 1], [3], []]
    assert Timing(method).typical_kernels.tolist() == [600, 200, 200]
    assert (method.links.status[1], method.links.fused_into[1]) == (NodeStatus.FUSED, 0)


@pytest.mark.parametrize("before_wrap", [5, 30, 35, 70, 1000])
def test_neutrons_printing_is_overhead_wherever_its_counter_wraps(tmp_path, before_wrap):
    record = renamed_backend(tmp_path, "NeutronBackend", {"0": [1], "1": [4], "2": [4]})
    spans = (0, 30, b"\x07"), (40, 50, b"\x03"), (50, 110, b"\0")
    events = (
        kernel(at, (start - before_wrap) % 2**32, (end - before_wrap) % 2**32, code)
        for at, (start, end, code) in enumerate(spans)
    )
    linked = open_profile([record, one_call(tmp_path, *events)])
    method = linked.default_method
    assert not codes(linked)
    assert (method.kernel_calls.kernel.tolist(), method.kernel_calls.raw.tolist()) == (
        [0, 1, 2],
        [30, 10, 60],
    )
    assert method.kernels.nodes.tolist() == [[0], [3], []]
    assert rows(method)["Printing Neutron's profile"] == 600


def test_core_ml_names_lose_their_opset(tmp_path):
    events = (
        kernel("x_1:ios17.conv", 0, 30),
        kernel("x_2:ios16.reduce_mean", 30, 40),
        kernel("y:relu", 40, 50),
    )
    method = open_profile(
        [renamed_backend(tmp_path, "CoreMLBackend", {}), one_call(tmp_path, *events)]
    ).default_method
    assert method.kernels.label == ["conv", "reduce_mean", "relu"]
    assert method.kernels.op == ["convolution", "mean", "relu"]


@pytest.mark.parametrize(
    ("backend", "title", "words"),
    [
        ("VulkanBackend", "Vulkan", "EXECUTORCH_ENABLE_EVENT_TRACER"),
        ("QnnBackend", "QNN", "profile_level"),
        ("NeutronBackend", "Neutron", "use_profiling"),
        ("CoreMLBackend", "Core ML", "--profile_model"),
        ("VgfBackend", "VGF", "no switch"),
        ("OpenvinoBackend", "OpenVINO", "no switch"),
        ("NeuropilotBackend", "MediaTek", "no switch"),
        ("AcmeBackend", "Acme", "does not know"),
    ],
)
def test_a_silent_backend_names_its_switch(tmp_path, backend, title, words):
    linked = open_profile([renamed_backend(tmp_path, backend, None), one_call(tmp_path)])
    method = linked.default_method
    (finding,) = (own for own in find(linked, Timing(method)) if own.code == "silent-backend")
    assert f"1 {title} partition" in finding.evidence
    assert words in finding.next_step
    assert words in status_explanation(method, 0)


@pytest.mark.parametrize("case", ["llama_xnnpack", "vulkan/llama", "convnet_coreml"])
def test_a_backend_that_logs_or_never_ran_is_not_silent(case):
    assert not switches(profile(case).default_method)


def test_vgf_scopes_nest_on_the_host_clock(tmp_path):
    events = (
        kernel("VGF_COPY_INPUTS", 1200, 1300),
        kernel("VGF_DISPATCH_AND_WAIT", 1300, 1900),
        kernel("VGF_EXECUTE", 1150, 2000),
    )
    method = open_profile(
        [renamed_backend(tmp_path, "VgfBackend", None), one_call(tmp_path, *events)]
    ).default_method
    assert charges(method) == {"VGF_COPY_INPUTS": 100, "VGF_DISPATCH_AND_WAIT": 600, "VGF_EXECUTE": 150}
    assert (method.instructions.title[0], method.kernels.is_share.any()) == ("VGF partition 0", False)


def test_an_unknown_backend_on_its_own_clock_gets_shares(tmp_path):
    dump = one_call(
        tmp_path, kernel("a", GPU_EPOCH, GPU_EPOCH + 9000), kernel("b", GPU_EPOCH + 9000, GPU_EPOCH + 12000)
    )
    method = open_profile([renamed_backend(tmp_path, "AcmeBackend", None), dump]).default_method
    assert charges(method) == {"a": 750, "b": 250}
    assert method.kernels.unit == ["unknown", "unknown"]


def test_a_silent_delegate_is_the_hot_spot_as_a_whole(tmp_path):
    method = open_profile([renamed_backend(tmp_path, "MPSBackend", None), one_call(tmp_path)]).default_method
    timing = Timing(method)
    assert select_hottest(timing).instructions == (0,)
    assert timing.node_stats == [None] * 8
    assert (method.links.status == NodeStatus.IN_PARTITION).all()


def test_kernels_longer_than_their_call_are_capped(tmp_path):
    events = kernel("Add (ND) #1", 1100, 2100), kernel("Add (ND) #2", 2100, 5100)
    timing = Timing(open_profile([one_call(tmp_path, *events)]).default_method)
    assert timing.typical_kernels.tolist() == [250, 750]
    assert [stats.total for stats in timing.kernel_stats] == [1000, 3000]


@pytest.mark.parametrize("case", ["convnet_coreml", "convnet_vulkan", "stack_ethos_u", "separate_ethos_u"])
def test_real_exports_fit_their_programs(case):
    linked = profile(case)
    assert not codes(linked)
    assert all(linked.default_method.instructions.nodes.counts > 0)
