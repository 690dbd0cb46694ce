"""Runs go to their own method, and files that do not fit are never linked."""

import shutil
import zipfile
from functools import partial

import numpy as np
import pytest

import etstudio
from etstudio.analysis.run_groups import run_groups
from etstudio.analysis.timing import RunChoice, Timing
from etstudio.loading.opening import open_profile
from etstudio.model.profile import BlockKind, InstructionKind, Link, NodeStatus
from etstudio.presentation.timeline.blocks import Standing, block_standings
from etstudio.util.errors import ChoiceError
from tests.dumps import Event, delegate, kernel, load, operator, run, write_dump
from tests.support import DUMP, FIXTURES, PROGRAM, RECORD, codes, files, profile, rewritten_record

EXPORTS = [(RECORD, DUMP), (PROGRAM, DUMP), (RECORD, PROGRAM, DUMP)]


def order_of_runs(linked):
    return [
        linked.methods[method].name for method in linked.blocks.method[linked.blocks.kind == BlockKind.RUN]
    ]


@pytest.mark.parametrize("names", EXPORTS)
@pytest.mark.parametrize("case", ["zoo_two_operators", "zoo_two_kernel_orders"])
def test_methods_that_differ_only_in_their_operators(case, names):
    linked = profile(case, *names)
    assert (order_of_runs(linked), codes(linked)) == (["second", "first", "second", "second", "first"], [])


@pytest.mark.parametrize("case", ["zoo_two_operators", "zoo_two_kernel_orders"])
def test_a_dump_alone_groups_its_runs(case):
    assert order_of_runs(profile(case, DUMP)) == ["method_0", "method_1", "method_0", "method_0", "method_1"]


def test_runs_that_fit_two_methods_say_so(tmp_path):
    assert codes(profile("zoo_twins")) == ["ambiguous-method"]
    for name in ("first.etdp", "second.etdp"):
        shutil.copy(FIXTURES / "zoo_twins" / DUMP, tmp_path / name)
    assert (
        order_of_runs(open_profile([*files("zoo_twins", RECORD), tmp_path])) == ["first"] * 5 + ["second"] * 5
    )


def test_named_blocks_settle_the_method(tmp_path):
    blocks = [
        run(at, at + 9, operator(0, "add.out", at, at + 5), name=f"Execute::{name}")
        for at, name in [(0, "b"), (10, "a")]
    ]
    assert order_of_runs(open_profile([write_dump(tmp_path / "dump", *blocks)])) == ["b", "a"]


def test_an_old_record_with_the_graph_of_only_one_method(tmp_path):
    with (
        zipfile.ZipFile(FIXTURES / "two_methods" / RECORD) as whole,
        zipfile.ZipFile(tmp_path / "r", "w") as old,
    ):
        for name in ("ETRECORD_V0", "debug_handle_map", "delegate_map"):
            old.writestr(name, whole.read(name).replace(b'"encode"', b'"forward"'))
        old.writestr("edge_dialect_exported_program", whole.read("edge_dialect_exported_program/encode"))
    linked = open_profile([tmp_path / "r", *files("two_methods", DUMP)])
    assert (order_of_runs(linked), codes(linked)) == ((["forward"] + ["decode"] * 3) * 2, [])
    assert (len(linked.method("forward").graph), len(linked.method("decode").graph)) == (3, 0)


def test_a_lone_method_keeps_its_name():
    assert order_of_runs(profile("zoo_sequence", RECORD, DUMP)) == ["encode"] * 4


def test_constant_methods_are_no_runs():
    for names in [(RECORD, "etdump.in"), (PROGRAM, "etdump.in"), ("etdump.in",)]:
        linked = profile("llm_8da4w", *names)
        assert (
            len(order_of_runs(linked)),
            int((linked.blocks.kind == BlockKind.CONSTANT).sum()),
            codes(linked),
        ) == (9, 4, [])


def test_groups_are_offered_only_for_different_work():
    groups = run_groups(profile("llm_8da4w").default_method)
    assert [(group.title, len(group.runs)) for group in groups] == [("prefill", 1), ("decode", 30)]
    assert [tuple(group.runs) for group in run_groups(profile("branching").default_method)] == [
        (0, 2, 3),
        (1, 4),
    ]
    assert run_groups(profile("llama_xnnpack").default_method) == []


@pytest.mark.parametrize("names", [(RECORD, DUMP), (RECORD, PROGRAM, DUMP)])
def test_only_the_taken_branch_has_time(names):
    method = profile("zoo_branches", *names).default_method
    timed = ~np.isnan(Timing(method).typical_nodes)
    inside = np.flatnonzero(timed & (method.graph.parent >= 0))
    assert {method.graph.name[node].partition(".")[0] for node in inside} == {"submodule_1"}
    assert {"cumsum", "tanh"} <= {method.graph.op[node] for node in inside}
    assert (method.links.link[inside] == Link.INFERRED).all()
    assert method.links.status[method.graph.op.index("cumsum")] == NodeStatus.NOT_RUN


def test_a_delegate_inside_a_branch_takes_what_it_can_run(tmp_path):
    kernels = kernel("Multiply (ND) #1", 50, 55), kernel("Sigmoid (NC) #1", 55, 60)
    calls = [
        operator(0, "sum.IntList_out", 10, 20), operator(1, "gt.Scalar_out", 20, 30),
        [Event("JF_CALL", 2, 30, 31)],
        delegate(7, 40, 70, *kernels), operator(8, "cumsum.out", 70, 80), operator(9, "tanh.out", 80, 90),
        operator(12, "exp.out", 90, 95),
    ]  # fmt: skip
    linked = open_profile([*files("zoo_branches", RECORD), write_dump(tmp_path / "dump", run(0, 99, *calls))])
    method = linked.default_method
    assert codes(linked) == []
    assert [method.graph.name[node] for node in method.kernels.primary] == [
        "submodule_1.aten_mul_tensor",
        "submodule_1.aten_sigmoid_default",
    ]


@pytest.mark.parametrize("loop", ["map_impl", "while_loop"])
def test_a_loop_counts_calls_for_instructions_and_runs_for_nodes(tmp_path, loop):
    """ExecuTorch 1.5 cannot emit a while loop, so a map's record stands in for one."""

    def rename(name, member):
        if name.startswith("edge"):
            member["graph_module"]["graph"]["nodes"][1]["target"] = f"torch.ops.higher_order.{loop}"

    timing = Timing(
        open_profile(
            [rewritten_record("zoo_map", tmp_path / "r", rename), *files("zoo_map", DUMP)]
        ).default_method
    )
    assert timing.method.links.status[1] == NodeStatus.CONTROL_FLOW
    assert timing.method.links.instruction[timing.method.graph.op.index("select_copy")] == 3
    sine = timing.method.graph.op.index("sin")
    of_instruction = timing.instruction_stats[timing.method.links.instruction[sine]]
    assert (of_instruction.count, timing.node_stats[sine].count) == (4 * 8, 4)
    assert of_instruction.total == timing.node_stats[sine].total


@pytest.mark.parametrize("export", [RECORD, PROGRAM])
@pytest.mark.parametrize(
    ("exported", "traced"),
    [
        ("convnet_portable", "llama_portable"), ("llama_portable", "convnet_portable"),
        ("convnet_portable", "convnet_xnnpack"), ("convnet_xnnpack", "convnet_portable"),
        ("mobilenet_xnnpack", "mobilenet_int8"), ("mobilenet_int8", "mobilenet_xnnpack"),
        ("convnet_xnnpack", "convnet_fp16"), ("convnet_fp16", "convnet_xnnpack"),
        ("stack_base", "mobilenet_xnnpack"), ("mobilenet_xnnpack", "stack_base"),
        ("stack_base", "stack_per_channel"), ("convnet_coreml", "stack_base"), ("zoo_map", "zoo_branches"),
    ],
)  # fmt: skip
def test_files_that_do_not_fit_are_not_linked(exported, traced, export):
    linked = open_profile([FIXTURES / exported / export, FIXTURES / traced / DUMP])
    assert codes(linked) == ["mismatch"]
    assert all(not len(method.runs) or not len(method.graph) for method in linked.methods)


def test_of_a_record_and_a_program_that_disagree_the_one_that_ran_is_kept():
    for traced, source in (("mobilenet_int8", "program"), ("mobilenet_xnnpack", "record")):
        linked = open_profile(
            [*files("mobilenet_xnnpack", RECORD), *files("mobilenet_int8", PROGRAM), *files(traced, DUMP)]
        )
        assert (codes(linked), linked.default_method.graph_source, len(linked.methods)) == (
            ["mismatch"],
            source,
            1,
        )


def test_handles_that_name_other_operators_are_warned_of(tmp_path):
    def swap(name, member):
        if name == "debug_handle_map":
            handles = member["forward"]
            handles["1"], handles["2"] = handles["2"], handles["1"]

    linked = open_profile(
        [rewritten_record("convnet_portable", tmp_path / "r", swap), *files("convnet_portable", DUMP)]
    )
    instructions = linked.default_method.instructions
    assert codes(linked) == ["handles-disagree"]
    assert (
        instructions.primary.tolist()
        == profile("convnet_portable").default_method.instructions.primary.tolist()
    )
    assert instructions.link[:3].tolist() == [Link.RECORDED, Link.INFERRED, Link.INFERRED]


TWO_OPERATORS = [operator(0, "add.out", 110, 120), operator(1, "mul.out", 120, 140)]
STEPS = [*operator(0, "add.out", 60, 70), Event("Method::step", 0, 59, 71)]


@pytest.mark.parametrize(
    ("blocks", "code", "runs"),
    [
        ([], "no-runs", 0),
        ([load(0, 50)], "no-runs", 0),
        ([("Default", load(0, 50)[1] + STEPS)], "stepped", 0),
        ([run(100, 150), run(200, 250)], "method-level-only", 2),
        ([run(11223344, 11223344, operator(0, "add.out", 11223344, 11223344))], "frozen-clock", 1),
        ([run(100, 125, *TWO_OPERATORS)], "unsteady-clock", 1),
        ([run(100, 150, *TWO_OPERATORS), ("Execute", operator(0, "add.out", 210, 220))], "incomplete-run", 1),
        (
            [run(100, 150, *TWO_OPERATORS), run(200, 230, operator(0, "add.out", 210, 220))],
            "incomplete-run",
            1,
        ),
    ],
)
def test_a_dump_that_shows_little_says_why(tmp_path, blocks, code, runs):
    report = etstudio.load(write_dump(tmp_path / "dump", *blocks)).to_dict()
    assert [warning["code"] for warning in report["warnings"]] == [code]
    assert [method["runs"] for method in report["methods"]] == [runs]


def test_a_run_longer_than_a_lap_of_the_counter(tmp_path):
    stamps = [at * 1_500_000_000 % 2**32 for at in range(5)]
    calls = [operator(index, "add.out", stamps[index], stamps[index + 1]) for index in range(4)]
    linked = open_profile([write_dump(tmp_path / "dump", run(stamps[0], stamps[4], *calls))])
    assert (linked.default_method.runs.ticks.tolist(), linked.unit, codes(linked)) == (
        [6_000_000_000],
        "cycles",
        [],
    )


def test_pooling_and_skipping():
    with pytest.raises(ChoiceError, match="--pool") as refusal:
        open_profile([FIXTURES / "stack_base"])
    assert [len(open_profile(option.paths).default_method.runs) for option in refusal.value.options] == [
        30
    ] * 3
    pooled = open_profile([FIXTURES / "stack_base"], pool=True)
    assert codes(pooled) == ["pooled"]
    assert (np.diff(pooled.default_method.calls.start) > 0).all()
    assert RunChoice(skip=28, span=(29, 89)).runs_of(pooled.default_method).tolist() == [29, 58, 59, 88]


@pytest.mark.parametrize("delegate_is_first", [True, False])
def test_a_run_that_logs_one_instruction_as_two_kinds_is_left_out(tmp_path, delegate_is_first):
    def partition(start):
        return delegate(0, start, start + 10, kernel("copy", start + 1, start + 9))

    clash = [partition(100), operator(0, "add.out", 120, 150)]
    if not delegate_is_first:
        clash = [operator(0, "add.out", 100, 130), partition(140)]
    runs = run(0, 12, partition(1)), run(100, 160, *clash), run(200, 214, partition(201))
    linked = open_profile([write_dump(tmp_path / "dump", *runs)])
    assert linked.blocks.kind.tolist() == [BlockKind.RUN, BlockKind.DAMAGED, BlockKind.RUN]
    assert [method.runs.ticks.tolist() for method in linked.methods] == [[12, 14]]
    assert codes(linked) == ["damaged-run"]
    assert block_standings(linked, Timing(linked.default_method))[1] == Standing.DAMAGED


def test_branching_runs_that_disagree_on_an_instruction_are_of_two_methods(tmp_path):
    def branch(number, call):
        start = 100 * number
        return run(start, start + 50, [Event("JF_CALL", 0, start, start + 1)], call(start + 10, start + 20))

    paths = [partial(operator, index, "add.out") for index in range(1, 10)]
    paths += [
        lambda start, end: delegate(10, start, end, kernel("copy", start, end)),
        partial(operator, 10, "add.out"),
    ]
    linked = open_profile([write_dump(tmp_path / "dump", *(branch(*path) for path in enumerate(paths)))])
    assert [(len(method.runs), method.instructions.kind[10]) for method in linked.methods] == [
        (10, InstructionKind.DELEGATE),
        (1, InstructionKind.OPERATOR),
    ]


def test_a_method_of_one_operator_is_told_from_a_constant_method(tmp_path):
    runs = run(0, 10, operator(0, "add.out", 1, 9)), run(20, 21), run(30, 42, operator(0, "add.out", 31, 41))
    linked = open_profile([write_dump(tmp_path / "dump", *runs)])
    assert linked.blocks.kind.tolist() == [BlockKind.RUN, BlockKind.CONSTANT, BlockKind.RUN]
    assert linked.default_method.runs.ticks.tolist() == [10, 12]
