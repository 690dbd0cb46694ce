import pytest

from etstudio.analysis.timing import RunChoice
from etstudio.comparison import compare_profiles
from etstudio.comparison.size import size_change
from etstudio.comparison.structure import layer_edits
from etstudio.presentation.structure import method_change_figures
from etstudio.reports.diff_formats import render_diff
from etstudio.util.units import TimeFormat
from tests.support import PROGRAM, RECORD, profile


def edits(a, b, *names):
    (pair,) = compare_profiles(profile(a, *names), profile(b, *names), RunChoice()).methods
    return [(own.edit, own.module, own.op, own.cause) for own in layer_edits(pair)]


@pytest.mark.parametrize(("name", "module"), [(RECORD, "layers.5"), (PROGRAM, "")])
def test_a_wider_kernel_is_the_only_change(name, module):
    assert edits("stack_base", "stack_slow", name) == [
        ("changed", module, "convolution", "weight 3×3 → 11×11")
    ]


@pytest.mark.parametrize("case", ["llm_8da4w", "mobilenet_int8", "stack_ethos_u", "branching"])
@pytest.mark.parametrize("name", [RECORD, PROGRAM])
def test_a_model_does_not_differ_from_itself(case, name):
    assert not edits(case, case, name)


def test_what_is_added_one_way_is_removed_the_other():
    there, back = edits("edits/base", "edits/added", RECORD), edits("edits/added", "edits/base", RECORD)
    assert {own[0] for own in there} == {"added"}
    assert [("removed", *own[1:]) for own in there] == back


def test_operators_that_moved_into_a_delegate():
    found = edits("convnet_portable", "convnet_xnnpack", RECORD)
    assert ("changed", "stem", "convolution", "moved into XNNPACK") in found
    assert {(own[0], own[3]) for own in found} == {("changed", "moved into XNNPACK")}


@pytest.mark.parametrize("other", ["convnet_xnnpack", "convnet_coreml"])
def test_what_a_backend_fused_or_hides_is_not_called_removed(other):
    found = edits("convnet_portable", other, PROGRAM)
    assert "relu" in [own[2] for own in found]
    assert "removed" not in [own[0] for own in found]


def test_quantizing_adds_no_layer_and_its_work_is_put_on_none():
    assert {own[0] for own in edits("mobilenet_xnnpack", "mobilenet_int8", PROGRAM)} == {"changed"}
    a, b = profile("mobilenet_xnnpack", PROGRAM), profile("mobilenet_int8", PROGRAM)
    figures = dict(method_change_figures(a, b, compare_profiles(a, b, RunChoice()).methods[0]))
    assert figures["Work"].endswith("most of all in quantization")


def test_a_change_of_precision_explains_the_size():
    comparison = compare_profiles(profile("size", "fp16.pte"), profile("size", "tied.pte"), RunChoice())
    text = " ".join(render_diff(comparison, "text", TimeFormat(), None).split())
    assert "3 weights went from f16 to f32" in text
    change = size_change(profile("size", "fp16.pte"), profile("size", "shared.pte"))
    assert change.causes[0] == ("every weight went from f16 to f32", 2 * 32 * (200 + 32 + 8 + 1))


@pytest.mark.parametrize(
    "cases",
    [
        ("mobilenet_xnnpack", "mobilenet_int8"),
        ("stack_base", "stack_ethos_u"),
        ("llama_portable", "llm_8da4w"),
    ],
)
def test_the_causes_add_up_to_the_change_in_size(cases):
    change = size_change(*(profile(case, PROGRAM) for case in cases))
    assert sum(cause.delta for cause in change.causes) == change.total.delta != 0
