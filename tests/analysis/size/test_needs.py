import subprocess
from pathlib import Path

import pytest

from etstudio.analysis.memory import memory_plan
from etstudio.analysis.size.glance import requirements_of
from etstudio.analysis.size.method_allocator import method_allocator_bytes
from etstudio.analysis.size.needs import Memory, needs_of, over_budget, total_of
from etstudio.backends import read_program_with_blobs
from etstudio.presentation.needs import budget_bytes, budget_verdict
from tests.support import FIXTURES, PROGRAM, files, profile


def needs(case, *names):
    loaded = profile(case, *names or [PROGRAM])
    return needs_of(loaded, loaded.default_method)


@pytest.mark.parametrize(("case", "measured"), [("convnet_xnnpack", 2544), ("dynamic_cache", 1624)])
def test_the_allocators_estimate_is_what_the_runtime_took(case, measured):
    plan = profile(case, PROGRAM).default_method.plan
    assert 0 <= method_allocator_bytes(plan, 64) - measured <= 8
    assert 0.5 * measured < method_allocator_bytes(plan, 32) < 0.8 * measured


@pytest.mark.capture
def test_the_allocators_estimate_against_the_real_runtime(capture_python, tmp_path):
    find = [capture_python, "-c", "import executorch; print(executorch.__path__[0])"]
    home = subprocess.run(find, check=True, capture_output=True, text=True).stdout.strip()
    flags = f"""-std=c++17 -DC10_USING_CUSTOM_GENERATED_MACROS -I{home}/include
        -L{home}/lib -Wl,-rpath,{home}/lib
        -I{home}/include/executorch/runtime/core/portable_type/c10 -Wl,--no-as-needed -lexecutorch
        -lexecutorch_kernels_optimized -lexecutorch_kernels_quantized -lexecutorch_backend_xnnpack"""
    source, tool = Path(__file__).with_name("allocator_use.cpp"), tmp_path / "allocator_use"
    subprocess.run(["g++", source, "-o", tool, *flags.split()], check=True)
    programs = {str(path): read_program_with_blobs(path.read_bytes()) for path in FIXTURES.glob("**/*.pte")}
    loadable = [
        path for path, own in programs.items() if requirements_of(own).backends in ([], ["XnnpackBackend"])
    ]
    loadable.remove(str(FIXTURES / "size" / "external.pte"))  # It needs its .ptd.
    printed = subprocess.run([tool, *loadable], check=True, capture_output=True, text=True)
    rows = [line.split("\t") for line in printed.stdout.splitlines()]
    assert len(rows) > 50
    for path, name, used in rows:
        plan = programs[path].plans[name]
        assert 0 <= method_allocator_bytes(plan, 64) - int(used) <= 8, path


def test_state_is_not_counted_twice():
    memory = memory_plan(profile("llm_8da4w", PROGRAM).default_method)
    sizes = {need.title: need.nbytes for need in needs("llm_8da4w")}
    assert sizes["Mutable state"] == 2 * 1024 * 2 * 16 * 4
    assert sizes["Planned arena"] + sizes["Mutable state"] == memory.planned_bytes


def test_an_npus_scratch_is_counted_and_makes_the_total_whole():
    own = needs("stack_ethos_u")
    assert {need.title: need.nbytes for need in own}["Ethos-U scratch"] == 13888
    assert total_of(own, Memory.RAM).is_whole
    assert "32-bit" in own[-1].note


def test_flash_is_the_files():
    names = "external.pte", "external.ptd"
    total = total_of(needs("size", *names), Memory.FLASH)
    assert total == (sum(path.stat().st_size for path in files("size", *names)), True, False)


def test_a_budget_names_what_breaks_it():
    own = needs("convnet_portable")
    total = total_of(own, Memory.RAM).nbytes
    assert budget_verdict(own, Memory.RAM, total) == "It fits, with 0 B to spare."
    assert (
        budget_verdict(own, Memory.RAM, total - 1) == "Over by 1 B. What breaks it: Planned arena (96 KiB)."
    )
    assert [need.title for need in over_budget(own, Memory.RAM, 100)] == ["Planned arena", "Method allocator"]


def test_an_unknown_need_is_never_said_to_fit():
    assert "only if XNNPACK's own memory" in budget_verdict(needs("stack_base"), Memory.RAM, 2**30)


@pytest.mark.parametrize(
    ("text", "nbytes"),
    [
        ("512K", 2**19),
        (" 1.5 MiB", 3 * 2**19),
        ("2mb", 2**21),
        ("65,536", 2**16),
        ("1,5M", None),
        ("-1", None),
        ("", None),
    ],
)
def test_budgets_are_read_as_people_write_them(text, nbytes):
    assert budget_bytes(text) == nbytes
