import json

import numpy as np
import pytest

from etstudio.analysis.findings import find
from etstudio.analysis.roofline import Limit, roofline_of
from etstudio.analysis.roofline.ceilings import with_ceilings
from etstudio.analysis.timing import Timing
from etstudio.capture.probing import ceilings_in
from etstudio.cli import main
from etstudio.loading.opening import open_profile
from etstudio.model.ceilings import Ceilings
from etstudio.util.units import TimeFormat
from tests.support import DUMP, FIXTURES, files, profile


def timing_of(case, ceilings=None):
    opened = with_ceilings(profile(case), ceilings, TimeFormat()) if ceilings else profile(case)
    return opened, Timing(opened.default_method)


def findings_of(case, ceilings=None):
    return {finding.code: finding for finding in find(*timing_of(case, ceilings))}


def test_a_big_layer_is_told_from_a_badly_run_one():
    _, timing = timing_of("convnet_xnnpack")
    roofline, graph = roofline_of(timing), timing.method.graph
    assert roofline.limit[graph.op.index("native_group_norm")] == Limit.BADLY_RUN
    products = np.flatnonzero(roofline.work.is_product)
    assert roofline.limit[products[roofline.work.flops[products].argmax()]] == Limit.ARITHMETIC
    assert not roofline.known


def test_the_time_to_save_is_what_the_given_ceilings_leave():
    _, timing = timing_of("stack_base", Ceilings({"f32": 1e12}, 1e15, is_given=True))
    roofline, node = roofline_of(timing), timing.method.graph.op.index("convolution")
    assert roofline.saveable[node] == pytest.approx(
        timing.typical_nodes[node] - roofline.work.flops[node] / 1000
    )


def test_kernels_too_short_for_the_clock_are_not_judged():
    _, timing = timing_of("llama_xnnpack")
    is_kernel = timing.method.links.partition >= 0
    ticks, judged = timing.typical_nodes[is_kernel], roofline_of(timing).is_judged[is_kernel]
    assert (ticks < 10_000).any() and not judged[ticks < 10_000].any()
    assert judged.any()


def test_a_gpu_is_not_held_to_the_ceilings_of_the_cpu():
    assert roofline_of(timing_of("vulkan/mobilenet")[1]).processor == "Vulkan"


def test_float_products_get_the_quantization_that_fits_and_it_cures_them():
    assert "static int8" in findings_of("stack_base")["float-products"].next_step
    assert "float-products" not in findings_of("stack_per_channel")


def test_quantizing_is_not_advised_where_int8_is_slower():
    roofline = roofline_of(timing_of("stack_base")[1])
    peak = roofline.ceilings.flops["f32"]
    assert "float-products" not in findings_of("stack_base", Ceilings({"i8": 0.5e9 * peak}))
    finding = findings_of("stack_base", Ceilings({"i8": 4e9 * peak}))["float-products"]
    work, nodes = roofline.work, list(finding.nodes)
    assert finding.ticks == pytest.approx(work.ticks[nodes].sum() - work.flops[nodes].sum() / (4 * peak))


@pytest.mark.parametrize(
    ("code", "ceilings"),
    [
        ("memory-bound", Ceilings({"f32": 1e13}, 1e9, True)),
        ("badly-run", Ceilings({"f32": 1e13}, 1e13, True)),
    ],
)
def test_the_ceilings_decide_which_finding_it_is(code, ceilings):
    assert findings_of("stack_base", ceilings).keys() & {"float-products", "memory-bound", "badly-run"} == {
        code
    }


@pytest.mark.parametrize(
    ("precision", "can_shrink"), [("fp32", True), ("int8-dynamic", True), ("8da4w", False)]
)
def test_four_bits_are_advised_only_for_weights_that_have_more(precision, can_shrink):
    opened = open_profile([FIXTURES / f"distilgpt2/{precision}.etprofile"])
    findings = {finding.code: finding for finding in find(opened, Timing(opened.default_method))}
    assert ("such as 4" in findings["memory-bound"].next_step) == can_shrink


def test_layers_of_unlike_shapes_or_on_a_noisy_device_are_not_slow_among_equals():
    assert "slow-among-equals" not in findings_of("stack_slow")
    noisy = profile("stack_base", "model.etrecord", "noisy.etdp")
    assert "slow-among-equals" not in [own.code for own in find(noisy, Timing(noisy.default_method))]


def test_the_probe_gives_a_ceiling_for_each_precision():
    ceilings = ceilings_in(FIXTURES / "probe.etdp")
    assert set(ceilings.flops) == {"f32", "f16", "i8"}
    assert ceilings.flops["f32"] == pytest.approx(2 * 768 * 512 * 128 / 1255e-6)
    assert ceilings_in(FIXTURES / "convnet_xnnpack" / DUMP) is None


def test_a_report_takes_the_users_ceilings(capsys):
    assert (
        main(
            [
                "report",
                *map(str, files("stack_base")),
                "--format=json",
                "--peak-gflops=1000",
                "--peak-gbps=500",
            ]
        )
        == 0
    )
    (method,) = json.loads(capsys.readouterr().out)["methods"]
    assert method["ceilings"] == {
        "processor": "CPU",
        "source": "given",
        "gflops_per_s": {"f32": pytest.approx(1000), "f16": None, "bf16": None, "i8": None},
        "gb_per_s": pytest.approx(500),
    }
    node = next(node for node in method["nodes"] if node["op"] == "convolution")
    assert (node["limit"], node["gflops_per_s"]) == (
        "badly_run",
        pytest.approx(node["flops"] / node["time"]["typical"], rel=0.02),
    )


def test_a_shared_processor_is_not_blamed_on_the_kernels():
    assert not ceilings_in(FIXTURES / "probe.etdp").was_busy
    found = findings_of("stack_base", Ceilings({"f32": 1e13}, 1e13, slowdown=4))
    assert "badly-run" not in found and "4.0 times" in found["noisy-device"].evidence
