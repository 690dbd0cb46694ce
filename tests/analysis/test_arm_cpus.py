"""Dumps of the aarch64 runtime under QEMU. Their kernels' names are real; their times are no device's."""

import json

import pytest

import etstudio
from etstudio.analysis.findings import find
from etstudio.analysis.timing import Timing
from etstudio.loading.opening import open_profile
from tests.support import FIXTURES, PROGRAM, RECORD, files, unpacked


def on_arm(case, processor, *model):
    if (FIXTURES / f"arm/{case}.zip").exists():
        return files(f"arm/{case}", *model, f"{processor}.etdp")
    return [*(unpacked(case) / name for name in model), FIXTURES / f"arm/{case}_{processor}.etdp"]


def findings(paths):
    linked = open_profile(paths)
    method = linked.default_method
    return method, {finding.code: finding for finding in find(linked, Timing(method))}


@pytest.mark.parametrize("model", [(RECORD, PROGRAM), (RECORD,), (PROGRAM,)])
@pytest.mark.parametrize(("case", "layers"), [("convnet_fp16", 3), ("attention_fp16", 6)])
def test_fp16_that_ran_as_fp32_is_no_quantization(case, layers, model):
    paths = on_arm(case, "a53", *model)
    _, found = findings(paths)
    assert found["precision-fallback"].evidence.startswith(f"{layers} layers exported as fp16")
    assert found["precision-fallback"].ticks > 0
    assert not found.keys() & {"border-quantization", "float-islands"}
    categories = etstudio.load(*paths).to_dict()["methods"][0]["categories"]
    assert "Quantization" not in [row["name"] for row in categories]


@pytest.mark.parametrize("case", ["convnet_fp16", "stack_per_channel"])
def test_neon_gets_neither_finding(case):
    assert not findings(on_arm(case, "neon", RECORD))[1].keys() & {"precision-fallback", "sme-coverage"}


def test_per_tensor_int8_misses_sme():
    method, found = findings(on_arm("mobilenet_int8", "sme2", RECORD, PROGRAM))
    finding = found["sme-coverage"]
    assert finding.evidence.startswith("1 of XNNPACK's 53 ")
    assert "35 missed it" in finding.evidence and "17 missed it" in finding.evidence
    assert "is_per_channel=True" in finding.next_step
    assert len(finding.nodes) == 52
    assert [label.split()[0] for label in method.kernels.label if label.endswith("with SME")] == [
        "Convolution"
    ]
    assert {method.graph.op[node] for node in finding.nodes} == {"convolution", "linear"}


def test_per_channel_int8_does_not():
    finding = findings(on_arm("stack_per_channel", "sme2", RECORD))[1]["sme-coverage"]
    assert "8 of XNNPACK's 8" in finding.evidence and "100% of their multiply" in finding.evidence
    assert finding.ticks == 0


def test_the_share_of_sme_is_of_pytorchs_own_count():
    macs = list(json.loads((unpacked("arm/upnet_fp32") / "macs.json").read_text()).values())
    finding = findings(on_arm("upnet_fp32", "sme2", RECORD))[1]["sme-coverage"]
    depthwise, transposed = macs[1], macs[3]
    assert f"{1 - (depthwise + transposed) / sum(macs):.0%} of their multiply" in finding.evidence
    assert "depthwise" in finding.evidence and "transposed" in finding.evidence


def test_a_dump_alone_gives_the_share_of_time():
    assert "of their time" in findings(on_arm("mobilenet_int8", "sme2"))[1]["sme-coverage"].evidence


def test_dynamic_quantization_does_not_tell():
    assert "sme-coverage" not in findings(on_arm("llm_8da4w", "sme2", RECORD))[1]


@pytest.mark.parametrize(("features", "speaks"), [(["asimd", "sme2"], True), (["asimd"], False)])
def test_a_capture_shows_sme_that_went_unused(tmp_path, features, speaks):
    manifest = tmp_path / "manifest.json"
    manifest.write_text(
        json.dumps({"capture_manifest": 1, "processor": {"name": "Arm", "features": features}})
    )
    finding = findings([*on_arm("convnet_fp16", "neon", RECORD), manifest])[1].get("sme-coverage")
    assert (
        bool(finding and "0 of XNNPACK's 3" in finding.evidence and "KleidiAI" in finding.next_step) == speaks
    )


def test_other_kernels_are_no_reason_to_blame_the_device():
    a, b = (etstudio.load(*on_arm("attention_fp16", own, RECORD)) for own in ("neon", "sme2"))
    document = etstudio.compare(a, b).to_dict()
    assert "uniform-change" not in [warning["code"] for warning in document["warnings"]]
    assert "F16 → PF16 (SME)" in [row["cause"] for row in document["methods"][0]["rows"]]
