import pytest

from etstudio.analysis.selection import Selection, select_events, select_module, select_named, select_nodes
from etstudio.analysis.timing import Timing
from etstudio.loading.opening import open_profile
from etstudio.presentation.details import Reference, details_of
from etstudio.presentation.side_by_side.lowering import Item, ItemKind
from etstudio.util.units import TimeFormat
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, files, profile

TIME = TimeFormat()


def facts(method, selection):
    """By section and label, with each fact's lines joined."""
    sections = details_of(Timing(method), selection, TIME).sections
    return {
        title: {label: " | ".join(getattr(line, "text", line) for line in lines) for label, lines in listed}
        for title, listed in sections
    }


def test_a_node_has_its_arguments_tensors_parameters_and_time():
    method = profile("stack_slow").default_method
    node = method.graph.modules["layers.5"][0]
    found = facts(method, select_nodes(method, [node]))
    assert found["Arguments"]["padding"] == "[5, 5]"
    assert found["Inputs"]["f32[16, 16, 11, 11]"] == "parameter layers.5.weight, 121 KiB"
    assert found["Inputs"]["Weights"] == "121 KiB in 2 tensors"
    assert found["Node"]["Link"].startswith("Inferred") and found["Node"]["Runs in"] == "XNNPACK partition 0"
    assert found["Time"]["Typical run"].startswith(TIME.text(Timing(method).typical_nodes[node]))
    outputs = next(
        s
        for s in details_of(Timing(method), select_nodes(method, [node]), TIME).sections
        if s.title == "Outputs"
    )
    assert outputs.facts[0][1] == [Reference(method.graph.name[node + 1], Item(ItemKind.NODE, node + 1))]


def test_a_fused_node_names_its_holder_and_has_no_time():
    method = profile("convnet_xnnpack").default_method
    found = facts(method, select_named(method, "aten_relu_default"))
    assert found["Node"]["Fused into"] == "aten_convolution_default"
    assert "Time" not in found


def test_a_module_has_the_total_of_the_module_table_and_weights_behind_a_dequantize():
    method = profile("stack_per_channel").default_method
    found = facts(method, select_module(method, "layers.1"))
    assert found["Time"]["Typical run"].startswith(TIME.text(Timing(method).typical_modules["layers.1"]))
    assert 2.25 < float(found["Module"]["Weights"].split(" KiB")[0]) < 2.75  # 16×16×3×3 bytes, and scales


def test_a_partition_has_its_blob_with_a_program_and_asks_for_one_without():
    with_program, without = (profile("convnet_coreml", *names).default_method for names in ((), (RECORD,)))
    assert (
        facts(with_program, select_events(with_program, [0]))["In the program"].keys()
        == with_program.instructions.details[0].keys()
    )
    assert "Add the .pte" in facts(without, select_events(without, [0]))["In the program"][""]


def test_a_kernel_on_another_clock_keeps_its_raw_values():
    opened = open_profile([*files("convnet_coreml", RECORD), FIXTURES / "forms/synthetic_coreml.etdp"])
    found = facts(opened.default_method, select_events(opened.default_method, kernels=[0]))
    assert "Compute unit" in found["Kernel"] and "Time" not in found
    assert found["Share of its call"] and found["As logged"]["Measured"] == "5,000 ns, in 1 call"


@pytest.mark.parametrize("names", [(), (RECORD,), (PROGRAM,), (DUMP,)])
@pytest.mark.parametrize("case", ["convnet_xnnpack", "branching", "dynamic_cache"])
def test_anything_that_can_be_selected_has_details(case, names):
    method = profile(case, *names).default_method
    selections = [
        *(select_nodes(method, [node]) for node in range(len(method.graph))),
        *(select_module(method, path) for path in method.graph.modules),
        *(select_events(method, [call]) for call in range(len(method.instructions))),
        *(select_events(method, kernels=[kernel]) for kernel in range(len(method.kernels))),
        select_events(method, range(len(method.instructions))),
    ]
    assert all(facts(method, selection) for selection in selections)
    assert details_of(Timing(method), Selection(), TIME) is None
