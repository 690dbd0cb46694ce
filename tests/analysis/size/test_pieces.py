import hashlib
import math
import pickle
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etstudio.analysis.metrics import leading_metric, values_of
from etstudio.analysis.size import SizePart, size_of
from etstudio.analysis.size.pieces import Store
from etstudio.analysis.size.uses import WeightRole, stored_bytes
from etstudio.analysis.timing import Timing
from etstudio.loading.opening import open_profile
from etstudio.model.dtypes import BYTES_OF_DTYPE
from etstudio.model.storage import Span
from etstudio.reports.json.program import interface_fields, program_document
from tests.support import FIXTURES, PROGRAM, RECORD, files, profile

PROGRAMS = sorted([*FIXTURES.glob(f"*/{PROGRAM}"), *FIXTURES.glob("size/*.pte")])


def listed(case, *names):
    return [(own.name, own.form.text, own.nbytes) for own in size_of(profile(case, *names)).weights]


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_byte_is_in_one_piece_and_only_padding_is_left(path):
    size, data = size_of(profile(path.parent.name, path.name)), path.read_bytes()
    assert sum(size.parts(0).values()) == len(data)
    assert not size.parts(0)[SizePart.OTHER]
    left = bytearray(data)
    for piece in size.pieces:
        if piece.file == 0 and piece.part != SizePart.PADDING:
            left[piece.span.start : piece.span.end] = bytes(piece.span.nbytes)
    assert not any(left)
    for piece in size.weights:
        if piece.form:
            width = 0.5 if piece.form.dtype == "qi4" else BYTES_OF_DTYPE[piece.form.dtype]
            assert piece.nbytes == math.prod(piece.form.shape) * width


@given(st.lists(st.tuples(st.integers(0, 12_000), st.integers(0, 2**64)), max_size=8))
def test_pieces_that_overlap_or_overrun_still_add_up(places):
    whole = profile("convnet_xnnpack", PROGRAM)
    storage = whole.program.storage
    named = storage.named | {key: Span(*place) for key, place in zip(storage.named, places, strict=False)}
    size = size_of(replace(whole, program=replace(whole.program, storage=replace(storage, named=named))))
    assert sum(size.parts(0).values()) == storage.nbytes
    assert min(piece.nbytes for piece in size.pieces) > 0


def test_a_weight_in_named_data_lies_where_its_key_says():
    loaded, data = profile("stack_base", PROGRAM), files("stack_base", PROGRAM)[0].read_bytes()
    found = {
        hashlib.sha256(data[own.span.start : own.span.end]).hexdigest() for own in size_of(loaded).weights
    }
    assert found == set(loaded.program.storage.named)


def test_a_blobs_own_weights_are_those_that_later_releases_keep_as_named_data():
    def contents(case):
        data, size = files(case, PROGRAM)[0].read_bytes(), size_of(profile(case, PROGRAM, RECORD))
        (stem,) = [own for own in size.weights if own.name == "stem.weight"]
        return stem.store, data[stem.span.start : stem.span.end]

    (old_store, old), (new_store, new) = contents("release_0_4"), contents("release_1_0")
    assert (old_store, new_store) == (Store.DELEGATE, Store.NAMED_DATA)
    assert old == new


def test_four_bit_weights_and_their_scales_go_to_their_layer():
    weights = listed("llm_8da4w", PROGRAM, RECORD)
    assert ("layers.0.attention.wk.weight", "qi4[32, 64]", 1024) in weights
    assert ("layers.0.attention.wk scales", "bf16[64]", 128) in weights


def test_vulkans_weights_are_listed_one_by_one():
    assert ("stem.weight", "f32[8, 3, 3, 3]", 864) in listed("convnet_vulkan", PROGRAM, RECORD)


def test_a_copy_that_methods_share_counts_once():
    weights = size_of(profile("size", "shared.pte")).weights
    assert [own.nbytes for own in weights] == [200 * 32 * 4, 32 * 32 * 4, 8 * 32 * 4, 32 * 4]
    assert all(own.methods == ["rows_1", "rows_4"] for own in weights)


def test_a_constant_that_no_instruction_reads_says_so():
    weights = size_of(profile("mobilenet_xnnpack", PROGRAM)).weights
    assert [own.form.text for own in weights if own.role == WeightRole.UNUSED] == ["i64[]"]


@pytest.mark.parametrize("names", [("external.pte", "external.ptd"), ("external.pte",)])
def test_it_is_plain_what_stayed_in_the_program(names):
    document = program_document(profile("size", *names))
    assert [(own["shape"], own["file"]) for own in document["weights"]] == [
        ([200, 32], "pte"),
        ([32, 32], "ptd"),
        ([8, 32], "ptd"),
        ([32], "ptd"),
    ]
    whole = files("size", "external.ptd")[0].stat().st_size
    assert document["external_bytes"] == (whole if len(names) == 2 else 4 * 32 * (32 + 8 + 1))


@pytest.mark.parametrize(("kept", "problem"), [(40, "it is damaged"), (5000, "it is truncated")])
def test_a_cut_ptd_says_so_and_stops_nothing(tmp_path, kept, problem):
    program, weights = files("size", "external.pte", "external.ptd")
    (tmp_path / "cut.ptd").write_bytes(weights.read_bytes()[:kept])
    size = size_of(open_profile([program, tmp_path / "cut.ptd"]))
    assert [f"cut.ptd: {problem}" in own for own in size.problems] == [True]
    assert [file.storage is None for file in size.files] == [False, True]


@pytest.mark.parametrize(("case", "part"), [("convnet_coreml", "delegates"), ("convnet_xnnpack", "other")])
def test_entries_that_no_method_names_are_an_opaque_backends_if_there_is_one(case, part):
    size = size_of(open_profile([*files(case, PROGRAM), *files("size", "external.ptd")]))
    assert size.parts(1)[SizePart(part)] == 4 * 32 * (32 + 8 + 1)


def test_a_compiled_blob_is_marked():
    largest = size_of(profile("convnet_coreml", PROGRAM)).pieces[0]
    assert (largest.part, largest.backend, largest.is_opaque) == (SizePart.DELEGATES, "Core ML", True)


def test_a_program_of_compiled_partitions_ranks_by_their_bytes():
    timing = Timing(profile("separate_ethos_u", PROGRAM).default_method)
    sizes = values_of(leading_metric(timing), timing).of_nodes
    assert sizes[sizes > 0].tolist() == [own.blob_bytes for own in timing.method.plan.delegates]


@pytest.mark.parametrize("case", ["stack_per_channel", "llama_portable"])
def test_the_nodes_stored_bytes_add_up_to_the_weights(case):
    loaded = profile(case, PROGRAM, RECORD)
    assert stored_bytes(loaded.default_method).sum() == size_of(loaded).parts(0)[SizePart.WEIGHTS]


def test_the_accounts_need_no_file_once_it_is_open(tmp_path):
    paths = [tmp_path / path.name for path in files("size", "tied.pte") if shutil.copy(path, tmp_path)]
    loaded = pickle.loads(pickle.dumps(open_profile(paths)))
    paths[0].unlink()
    assert [[own.backend for own in copies] for copies in size_of(loaded).equal_weights()] == [
        ["CPU", "XNNPACK"]
    ]


def test_constant_methods_give_their_values():
    loaded = profile("size", "fp32.pte")
    assert {method.name: interface_fields(loaded, method)["value"] for method in loaded.methods} == {
        "forward": None,
        "get_length": 128,
        "get_eos_ids": [2, 3],
        "use_cache": True,
        "get_limit": "inf",
        "get_name": "<b>tiny</b>",
        "get_scales": [[0.5, 2.0], [4.0, 8.0]],
    }


def test_a_dynamic_input_is_marked_as_a_bound():
    loaded = profile("llm_8da4w", PROGRAM)
    assert interface_fields(loaded, loaded.default_method)["inputs"] == [
        {"dtype": "i64", "shape": [1, 127], "upper_bound": True},
        {"dtype": "i64", "shape": [1], "upper_bound": False},
    ]
