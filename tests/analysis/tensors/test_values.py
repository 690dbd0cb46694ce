import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etstudio.analysis.findings import find
from etstudio.analysis.memory.dataflow import Form
from etstudio.analysis.tensors import study
from etstudio.analysis.tensors.logged import LoggedTensor
from etstudio.analysis.tensors.values import number_text, read_values, summarise
from etstudio.analysis.timing import Timing
from etstudio.loading.opening import open_profile
from etstudio.reports.json.tensors import tensors_document
from tests.support import DUMP, PROGRAM, RECORD, profile
from tests.tensor_support import FP32, INT8, copy_of, numbers, overwrite


def document(loaded):
    return tensors_document(loaded, loaded.default_method)


def nan_finding(loaded):
    return next((each for each in find(loaded, Timing(loaded.default_method)) if each.code == "nan"), None)


def test_each_tensor_has_its_node_shape_and_range():
    logged = document(profile(FP32))["logged"]
    (body,) = [tensor for tensor in logged if tensor["module"] == "body"]
    values = numbers(FP32, "body")
    assert (body["dtype"], body["shape"], body["nans"], body["infinities"]) == ("f32", [1, 8, 32, 32], 0, 0)
    assert [body["min"], body["max"], body["mean"]] == pytest.approx(
        [values.min(), values.max(), values.mean()]
    )
    assert [tensor["place"] for tensor in logged] == ["output"] * 11 + ["result"]
    assert all(tensor["node"] for tensor in logged)


@pytest.mark.parametrize("names", [(RECORD, PROGRAM, DUMP), (RECORD, DUMP), (PROGRAM, DUMP)])
def test_a_partitions_arguments_are_told_from_its_outputs(names):
    places = [tensor["place"] for tensor in document(profile(INT8, *names))["logged"]]
    assert (
        " ".join(places) == "input output output output output argument output output argument output result"
    )


def test_a_dump_that_logs_none_has_no_tensors():
    assert document(profile("convnet_portable")) is None


def test_the_first_nan_is_found_at_its_node(tmp_path):
    copy_of(FP32, tmp_path)
    overwrite(tmp_path, FP32, "norm", [math.inf])
    overwrite(tmp_path, FP32, "body", [math.nan, -math.inf, math.nan])
    overwrite(tmp_path, FP32, "mean", [math.nan] * 8)
    loaded = open_profile([tmp_path])
    found = json.loads(json.dumps(document(loaded), allow_nan=False))
    first = found["logged"][found["first_nan"]]
    assert (first["module"], first["nans"], first["infinities"]) == ("body", 2, 1)
    assert [loaded.default_method.graph.name[node] for node in nan_finding(loaded).nodes] == [first["node"]]
    assert nan_finding(profile(FP32)) is None


def test_a_finding_reads_only_the_start_and_the_results_of_a_large_run(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "_GLANCE_BYTES", 40_000)
    copy_of(FP32, tmp_path)
    for name in ("body", "head", "result"):
        overwrite(tmp_path, FP32, name, [math.nan])
    assert nan_finding(open_profile([tmp_path])).evidence.startswith("There is a NaN in result 0")


def tensor(dtype, shape, strides, nbytes):
    return LoggedTensor(Form(dtype, shape), strides, 1, nbytes, 0)


def test_strides_and_unaligned_offsets_are_honoured():
    values = np.arange(24, dtype="<f4").reshape(2, 3, 4)
    data = b"x" + values.transpose(0, 2, 1).tobytes() + bytes(999)
    assert np.array_equal(read_values(tensor("f32", (2, 3, 4), (12, 1, 3), 96), data), values)
    assert read_values(tensor("f32", (2, 3, 4), (99, 1, 3), 96), data) is None


def test_bfloat16_is_widened_and_an_unknown_type_is_left_unread():
    assert read_values(tensor("bf16", (2,), (1,), 4), b"x\x80\x3f\x20\xc0").tolist() == [1, -2.5]
    assert read_values(tensor("f8", (2,), (1,), 2), b"xyz") is None


@given(st.lists(st.floats(width=32) | st.floats(), max_size=40))
def test_every_value_is_in_one_bin_or_one_count(values):
    summary = summarise(np.array(values))
    finite = [value for value in values if math.isfinite(value)]
    assert (summary.nans, summary.histogram.sum()) == (sum(map(math.isnan, values)), len(finite))
    assert summary.infinities == sum(map(math.isinf, values))
    assert not finite or (summary.min, summary.max) == (min(finite), max(finite))


def test_the_histogram_is_numpys_across_chunks():
    values = np.random.default_rng(0).normal(size=600_000)
    summary = summarise(values)
    assert summary.histogram.tolist() == np.histogram(values, len(summary.histogram))[0].tolist()


def test_whole_numbers_fill_their_bins_evenly():
    assert set(summarise(np.arange(-126, 126, dtype=np.int8)).histogram) == {6}


def test_numbers_are_short():
    texts = [number_text(number) for number in (None, math.nan, 12345.0, -0.123456, 3e38, -math.inf)]
    assert texts == ["–", "–", "12,345", "−0.1235", "3e+38", "−∞"]
