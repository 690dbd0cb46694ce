"""A huge block is found wherever it is, and every link is the exporter's own, in many kinds of model."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from etstudio.analysis.findings import find
from etstudio.analysis.timing import Timing
from etstudio.loading.opening import open_profile
from tests.linking.true_links import misplaced_instructions, misplaced_kernels, true_nodes, unlinked_kernels
from tests.support import DUMP, PROGRAM, RECORD

pytestmark = pytest.mark.capture

EXPORTS = [(RECORD, PROGRAM, DUMP), (RECORD, DUMP)]


@pytest.fixture(scope="module")
def made(capture_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    path = f"{Path(capture_python).parent}{os.pathsep}{os.environ['PATH']}"  # for flatc
    script = Path(__file__).with_name("model_families.py")
    # On a busy machine, BLAS's own threads make even a tiny product on the CPU take milliseconds.
    settings = {"PATH": path, "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    subprocess.run([capture_python, script, folder], check=True, env=os.environ | settings)
    return folder


@pytest.fixture(scope="module")
def methods(made):
    """By case, such as "lstm/a", and by the files that were opened."""
    cases = sorted(made.glob("*/[ab]"))
    assert len(cases) >= 60
    return {
        (f"{case.parent.name}/{case.name}", names): open_profile(
            [case / name for name in names]
        ).default_method
        for case in cases
        for names in EXPORTS
    }


def least_ticks(method, block):
    """Each cost centre's fastest run, which a busy machine does not move."""
    centres, is_inside = method.cost_centres, np.zeros(len(method.graph) + 1, bool)
    is_inside[method.graph.modules[block]] = True
    return centres.ticks.min(axis=0)[is_inside[centres.node]].sum()


def is_settled(case, names):
    """Partitions of one operator each can be filled in many ways, which only the program tells apart."""
    return PROGRAM in names or not case.startswith("one_operator_each")


def test_the_huge_block_is_found_wherever_it_is(methods):
    missed = []
    for (case, names), method in methods.items():
        huge, small = ("a", "b") if case.endswith("a") else ("b", "a")
        if is_settled(case, names) and least_ticks(method, huge) <= 4 * least_ticks(method, small):
            missed.append((case, names))
    assert missed == []


def test_no_kernel_is_on_a_wrong_node(made, methods):
    wrong = {key: misplaced_kernels(method, true_nodes(made / key[0])) for key, method in methods.items()}
    assert {key: names for key, names in wrong.items() if names} == {}


def test_every_node_is_in_its_instruction_and_every_kernel_on_a_node(made, methods):
    wrong = {
        key: misplaced_instructions(method, true_nodes(made / key[0])) + unlinked_kernels(method)
        for key, method in methods.items()
        if is_settled(*key)
    }
    assert {key: found for key, found in wrong.items() if found} == {}


def test_the_program_changes_no_link(methods):
    for case in {case for case, _ in methods}:
        sure, inferred = (methods[case, names].kernels.primary for names in EXPORTS)
        assert inferred[inferred >= 0].tolist() == sure[inferred >= 0].tolist(), case


def test_propagating_constants_ends_the_work_on_them(made):
    def codes(case):
        loaded = open_profile([made / case / name for name in EXPORTS[0]])
        return {finding.code for finding in find(loaded, Timing(loaded.default_method))}

    assert "constant-work" in codes("transposed_weight/a") - codes("propagated_transposed_weight/a")
