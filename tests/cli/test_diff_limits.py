import numpy as np
import pytest

from etstudio.cli import main
from tests.ranking_support import SCORES, capture, noisy
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD

COSINE, SIZE, MEMORY = "--min-cosine 0.99", "--max-size-growth 5%", "--max-memory-growth 5%"
INDICES = np.arange(200)


@pytest.fixture
def gate(capsys):
    def run(a, b, options):
        code = main(["diff", str(FIXTURES / a), "--vs", str(FIXTURES / b), *options.split()])
        return code, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("a", "b", "options", "code", "words"),
    [
        ("attention_fused", "attention_by_hand", COSINE, 0, ""),
        ("accuracy_culprit/fp32", "accuracy_culprit/int8", COSINE, 1, "result 0 of forward misses"),
        ("tensors_fp32", "tensors_int8", COSINE, 0, ""),
        ("tensors_fp32", "tensors_int8", "--min-cosine 0.999999", 1, "cosine 0.99998"),
        ("convnet_xnnpack", "convnet_fp16", COSINE, 2, "not among the files"),
        (f"stack_base/{PROGRAM}", f"stack_slow/{PROGRAM}", COSINE, 2, "no method whose results"),
        ("mobilenet_int8", "mobilenet_xnnpack", SIZE, 1, "files grew by"),
        ("mobilenet_xnnpack", "mobilenet_int8", SIZE, 0, ""),
        (
            f"stack_base/{PROGRAM}",
            f"stack_base/{PROGRAM}",
            "--max-size-growth 0% --max-memory-growth 0%",
            0,
            "",
        ),
        (f"stack_base/{RECORD}", "convnet_fp16", SIZE, 2, "Add the .pte"),
        ("size/fp32.pte", "size/external.pte", SIZE, 2, "its weights are in a .ptd"),
        ("tensors_int8", "tensors_fp32", MEMORY, 1, "64.1 KiB → 96 KiB"),
        ("tensors_int8", "tensors_fp32", "--max-memory-growth 50%", 0, ""),
        (f"stack_base/{DUMP}", f"stack_slow/{DUMP}", MEMORY, 2, "Add the .pte"),
    ],
)
def test_each_gate_passes_trips_or_refuses(gate, a, b, options, code, words):
    found, said = gate(a, b, options)
    assert (found, words in said) == (code, True), said


@pytest.mark.parametrize(
    ("of_a", "of_b", "digest", "code"),
    [
        ([SCORES], [noisy(SCORES, 0.1)], "same", 0),
        ([SCORES, SCORES], [SCORES, noisy(SCORES, 0.2)], "same", 1),
        ([SCORES], [np.where(SCORES > 3, np.nan, SCORES)], "same", 1),
        ([SCORES], [SCORES * 0], "same", 1),
        ([SCORES * 0], [SCORES * 0], "same", 0),
        ([INDICES], [INDICES + (INDICES < 10)], "same", 1),
        ([SCORES], [SCORES[:4]], "same", 2),
        ([SCORES], [SCORES], "other", 2),
    ],
)
def test_the_results_that_captures_keep_are_gated(gate, tmp_path, of_a, of_b, digest, code):
    a = capture(tmp_path / "a", "stack_base", of_a, inputs_sha256="same")
    b = capture(tmp_path / "b", "stack_base", of_b, inputs_sha256=digest)
    assert gate(a, b, COSINE)[0] == code


@pytest.mark.parametrize("text", ["99", "nan", "99%"])
def test_a_limit_that_is_no_cosine_is_refused(gate, text):
    with pytest.raises(SystemExit) as stop:
        gate("stack_base", "stack_slow", f"--min-cosine {text}")
    assert stop.value.code == 2
