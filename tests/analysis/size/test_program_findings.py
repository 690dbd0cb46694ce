import pytest

from etstudio.analysis.findings import find
from etstudio.analysis.size import size_of
from etstudio.analysis.timing import Timing
from etstudio.model.storage import Span
from etstudio.readers.storage import weight_digests
from tests.support import PROGRAM, RECORD, profile


def found(case, *names):
    loaded = profile(case, *names)
    return {own.code: own for own in find(loaded, Timing(loaded.default_method))}


@pytest.mark.parametrize(
    ("code", "faulty", "cured", "evidence"),
    [
        ("many-partitions", "cut", "uncut", "6 partitions, and between them the CPU runs cumsum (5×)."),
        ("many-partitions", "per_operator", "uncut", "12 partitions, with no operator between them."),
        ("float-weights", "float_embedding", "int8_embedding", "25 KiB of its weights (94%) are float"),
        ("repeated-weights", "tied", "tied_on_cpu", "The extra copies take 25 KiB"),
        ("no-delegate", "tied_on_cpu", "tied", "100% of its work"),
    ],
)
def test_following_the_advice_ends_the_finding(code, faulty, cured, evidence):
    finding = found("size", f"{faulty}.pte")[code]
    assert evidence in finding.evidence
    assert finding.nodes
    assert code not in found("size", f"{cured}.pte")


def test_the_promised_saving_is_near_the_real_one():
    before, after = (
        size_of(profile("size", name)).nbytes for name in ("float_embedding.pte", "int8_embedding.pte")
    )
    assert "about 18.8 KiB less" in found("size", "float_embedding.pte")["float-weights"].next_step
    assert before - after == pytest.approx(18.8 * 1024, rel=0.1)


@pytest.mark.parametrize("case", ["stack_base", "mobilenet_int8", "mobilenet_xnnpack", "stack_ethos_u"])
def test_a_sound_export_has_none(case):
    assert not found(case, PROGRAM, RECORD)


def test_large_weights_that_agree_only_at_the_probe_are_not_equal():
    size = 2**21
    spans = [Span(at * size, size) for at in range(3)]
    digests = weight_digests(bytes(3 * size - 1) + b"\1", spans)
    assert digests[spans[0]] == digests[spans[1]] != digests[spans[2]]
