from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from etstudio.capture.inputs import given_feed, seeded_feed
from etstudio.capture.tokens import declares_cache, token_feed
from etstudio.readers.method_interface import MethodInterface, TensorSpec, read_interfaces
from etstudio.util.errors import InputError
from tests.support import FIXTURES


def methods_of(case):
    return read_interfaces((FIXTURES / case / "model.pte").read_bytes())


def taking(dtype, *sizes, is_dynamic=False, dim_order=None):
    spec = TensorSpec(0, dtype, sizes, is_dynamic, dim_order or tuple(range(len(sizes))))
    return MethodInterface("forward", [spec], None)


def given(method, array):
    np.save("x.npy", array, allow_pickle=True)
    return given_feed(method, [Path("x.npy")])


def test_seeded_inputs_are_the_same_at_every_precision():
    full, half = (seeded_feed(methods_of(case)["forward"]) for case in ("convnet_xnnpack", "convnet_fp16"))
    assert (full.shapes, half.shapes) == (["f32[1, 3, 32, 32]"], ["f16[1, 3, 32, 32]"])
    assert full.sha256 == half.sha256 != seeded_feed(methods_of("stack_base")["forward"]).sha256
    np.testing.assert_array_equal(half.tensors[0].stored, full.tensors[0].stored.astype(np.float16))


def test_a_dynamic_shape_says_what_it_ran_at():
    method = methods_of("dynamic_cache")["forward"]
    assert "upper bound, f32[256, 32]" in seeded_feed(method).notes[0]
    assert "ran at f32[8, 32]" in given(method, np.ones((8, 32))).notes[0]


def test_values_are_stored_in_the_methods_order_and_type():
    channels_last = given(taking("f32", 1, 2, 1, 3, dim_order=(0, 2, 3, 1)), np.arange(6).reshape(1, 2, 1, 3))
    assert np.frombuffer(channels_last.tensors[0].stored.tobytes(), np.float32).tolist() == [0, 3, 1, 4, 2, 5]
    assert given(taking("bf16", 2), np.array([1.0, -2.0])).tensors[0].stored.tolist() == [0x3F80, 0xC000]


@pytest.mark.parametrize(
    ("method", "array", "expected"),
    [
        (taking("f32", 2, 3), np.ones((3, 2)), r"float64\[3, 2\], but the method takes f32\[2, 3\]"),
        (taking("f32", 4, is_dynamic=True), np.ones(5), r"up to f32\[4\]"),
        (taking("i64", 1), np.array([0.5]), "takes i64"),
        (taking("i8", 1), np.array([300]), "takes i8"),
        (taking("f32", 1), np.array([{"pickled": 1}]), "not plain numpy arrays"),
        (methods_of("llm_8da4w")["forward"], np.ones(1), "1 array, but forward takes 2"),
    ],
)
def test_wrong_inputs_say_what_is_wanted(method, array, expected):
    with pytest.raises(InputError, match=expected):
        given(method, array)


def steps(feed):
    return [(ids.values.shape[1], position.values.tolist()) for ids, position in feed.calls]


def test_a_prefill_is_followed_by_single_tokens_at_rising_positions():
    methods = methods_of("llm_8da4w")
    method = methods["forward"]
    assert declares_cache(methods, method)
    assert steps(token_feed(methods, method, 20, 3)) == [(20, [0]), (1, [20]), (1, [21]), (1, [22])]
    assert steps(token_feed(methods, method, 130, 1)) == [(127, [0]), (3, [127]), (1, [130])]
    assert steps(seeded_feed(method, has_cache=True)) == [(127, [0])]
    with pytest.raises(InputError, match="context of 1024"):
        token_feed(methods, method, 1000, 25)


def test_other_exporters_caches():
    method = methods_of("llm_8da4w")["forward"]
    ids, position = method.tensors
    every_position = replace(method, inputs=[ids, replace(position, sizes=(127,), is_dynamic=True)])
    assert steps(token_feed({}, every_position, 3, 1)) == [(3, [0, 1, 2]), (1, [3])]
    one_at_a_time = replace(method, inputs=[replace(ids, sizes=(1, 1), is_dynamic=False), position])
    assert steps(token_feed({}, one_at_a_time, 2, 1)) == [(1, [0]), (1, [1]), (1, [2])]
