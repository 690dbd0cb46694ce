import re

import numpy as np
import pytest

from etstudio.analysis.findings import find
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.loading.opening import open_profile
from etstudio.model.profile import Part
from tests import dumps
from tests.support import DUMP, RECORD, profile

# A finding, a real profile that has the fault, and one that does not.
EVIDENCE = [
    ("cpu-fallback", ("convnet_xnnpack",), ("mobilenet_xnnpack",)),
    ("cpu-fallback", ("llama_xnnpack", DUMP), ("llama_portable",)),
    ("no-delegate", ("convnet_portable",), ("convnet_xnnpack",)),
    ("tiny-partitions", ("llama_xnnpack",), ("convnet_xnnpack",)),
    ("layout-transposes", ("convnet_xnnpack",), ("llama_xnnpack",)),
    ("layout-transposes", ("convnet_xnnpack", DUMP), ("llama_xnnpack", DUMP)),
    ("border-quantization", ("stack_per_channel",), ("stack_base",)),
    ("border-quantization", ("stack_per_channel", DUMP), ("llm_8da4w",)),
    ("float-islands", ("mobilenet_int8",), ("stack_per_channel",)),
    ("slow-first-run", ("llama_xnnpack",), ("llm_8da4w",)),
    ("slow-first-run", ("llama_xnnpack", DUMP), ("llm_8da4w", DUMP)),
    ("slow-first-run", ("branching",), ("dynamic_cache",)),
    ("noisy-device", ("stack_base", RECORD, "noisy.etdp"), ("stack_base",)),
    ("noisy-device", ("stack_slow", "noisy.etdp"), ("llm_8da4w",)),
    ("tracing-overhead", ("llm_8da4w",), ("mobilenet_xnnpack",)),
    ("growing-nodes", ("llm_8da4w",), ("stack_base", RECORD, "noisy.etdp")),
    ("growing-nodes", ("llm_8da4w", DUMP), ("llama_portable",)),
]


def findings_of(opened, choice=None):
    return {finding.code: finding for finding in find(opened, Timing(opened.default_method, choice))}


def made_up(tmp_path, ticks, names=("custom_sdpa.out", "mul.out", "add.out")):
    """A dump whose operators take `ticks`, which is runs by operators."""
    blocks, now = [], 1000
    for row in np.asarray(ticks, int):
        ends = (now + np.cumsum(row)).tolist()
        calls = map(dumps.operator, range(len(row)), names, [now, *ends], ends)
        blocks.append(dumps.run(now - 5, ends[-1] + 5, *calls))
        now = ends[-1] + 100
    return open_profile([dumps.write_dump(tmp_path / "made_up.etdp", *blocks)])


@pytest.mark.parametrize(("code", "faulty", "sound"), EVIDENCE)
def test_a_finding_fires_on_its_fault_alone(code, faulty, sound):
    finding = findings_of(profile(*faulty))[code]
    assert finding.ticks > 0
    assert re.search(r"\d", finding.evidence)
    assert code not in findings_of(profile(*sound))


def test_findings_are_ranked_by_the_time_at_stake():
    ticks = [finding.ticks for finding in findings_of(profile("llama_xnnpack")).values()]
    assert len(ticks) > 2
    assert ticks == sorted(ticks, reverse=True)


def test_a_fallback_names_its_operators_and_lines():
    opened = profile("convnet_xnnpack")
    finding, graph = findings_of(opened)["cpu-fallback"], opened.default_method.graph
    assert [graph.op[node] for node in finding.nodes] == ["native_group_norm", "mean"]
    assert finding.ticks == pytest.approx(Timing(opened.default_method).typical_accounting[Part.OPERATORS])
    for node in finding.nodes:
        assert f"models.py:{graph.source[node].line}" in finding.message
        assert graph.op[node] in finding.message


def test_custom_kernels_and_size_primitives_are_no_fallback():
    opened = profile("llm_8da4w")
    finding, instructions = findings_of(opened)["cpu-fallback"], opened.default_method.instructions
    assert {instructions.namespace[at] for at in finding.culprits.instructions} <= {"aten", ""}
    assert not {instructions.op[at] for at in finding.culprits.instructions} & {
        "custom_sdpa", "update_cache", "sym_size", "_local_scalar_dense", "et_view"
    }  # fmt: skip
    assert findings_of(profile("llm_8da4w", DUMP))["cpu-fallback"].ticks == pytest.approx(finding.ticks)


def test_a_model_of_custom_kernels_needs_no_delegate(tmp_path):
    names = ("quantized_conv2d.out", "quantized_add.out", "my_kernel.out")
    assert findings_of(made_up(tmp_path, np.full((6, 3), 9000), names)) == {}


def test_attention_is_what_grows():
    opened = profile("llm_8da4w")
    nodes = findings_of(opened)["growing-nodes"].nodes
    assert [opened.default_method.graph.op[node] for node in nodes] == ["custom_sdpa"]


def test_a_skipped_first_run_is_no_finding():
    assert "slow-first-run" not in findings_of(profile("llama_xnnpack"), RunChoice(skip=1))


def test_a_record_alone_gives_no_evidence_about_time():
    assert list(findings_of(profile("llama_xnnpack", RECORD))) == ["many-partitions"]


@pytest.mark.parametrize(
    ("factors", "codes"),
    [
        ((np.linspace(1, 9, 40), 1, 1), {"growing-nodes"}),
        ((np.linspace(1, 9, 40), np.linspace(1, 3, 40), np.linspace(1, 3, 40)), {"noisy-device"}),
        ((np.repeat([1, 4], 20), 1, 1), {"noisy-device"}),
        ((np.repeat([1, 4], [16, 24]), 1, 1), {"noisy-device"}),
        ((1, 1, 1), set()),
    ],
    ids=["one node grows", "the device heats up", "a jump", "an early jump", "flat"],
)
def test_growth_is_told_from_noise(tmp_path, factors, codes):
    for seed in range(8):
        jitter = np.random.default_rng(seed).normal(50_000, 500, (40, 3))
        ticks = jitter * np.stack(np.broadcast_arrays(*factors), axis=-1)
        assert set(findings_of(made_up(tmp_path, ticks))) - {"no-delegate"} == codes


def test_a_fallback_names_the_attention_guard_only_where_it_ran():
    assert "eager" in findings_of(profile("llama_xnnpack"))["cpu-fallback"].message
    assert "eager" not in findings_of(profile("convnet_xnnpack"))["cpu-fallback"].message


def test_stalls_that_hit_every_run_alike_are_noise(tmp_path):
    calm = np.full((21, 3), 10_000)
    stalled = calm + 30_000 * (np.arange(21)[:, None] % 3 == np.arange(3))
    assert "noisy-device" not in findings_of(made_up(tmp_path, calm))
    assert findings_of(made_up(tmp_path, stalled))["noisy-device"].ticks == 30_000
