"""Checks of the stand-alone scripts' parts. It runs in the capture environment, with them on its path."""

import itertools
from types import SimpleNamespace

import numpy as np
import torch
from layer_search import SkippedRounding, fewest, float_layers, token_error
from messages import Refusal
from recipe_steps import Build, export, plain_attention, quantize_int8
from recipes import Recipe, arrays_of, steps_of
from torch import nn
from transformers.pytorch_utils import Conv1D
from tuning_data import examples_in, halves

torch.manual_seed(0)
torch.set_grad_enabled(False)


def check_plain_attention_is_sdpa():
    query, key, value = torch.randn(2, 4, 5, 8), *torch.randn(2, 2, 2, 7, 8)
    seen = (torch.rand(5, 7) > 0.5).index_fill(1, torch.tensor(0), True)
    masks = [{}, {"is_causal": True}, {"attn_mask": seen}, {"attn_mask": torch.randn(2, 1, 5, 7)}]
    for mask, scale in itertools.product(masks, (None, 0.7)):
        options = mask | {"scale": scale, "enable_gqa": True}
        expected = nn.functional.scaled_dot_product_attention(query, key, value, **options)
        torch.testing.assert_close(plain_attention(query, key, value, **options), expected)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.inner, self.head = nn.Conv2d(2, 4, 1), nn.Conv2d(4, 4, 1), nn.Linear(16, 3)

    def forward(self, x):
        x = self.stem(x).relu()
        return self.head((x + self.inner(x)).flatten(1))


def check_the_simulation_is_what_the_quantizer_makes():
    model, inputs = Residual().eval(), ((torch.randn(4, 2, 2, 2),), {})
    simulation = SkippedRounding(Build(model, inputs), is_dynamic=False)
    assert simulation.layers == ["stem", "inner", "", "head"], simulation.layers
    for kept in ([], ["inner"], ["head"], simulation.layers):
        export(build := Build(model, inputs))
        quantize_int8(build, False, kept)
        torch.testing.assert_close(simulation.results(frozenset(kept), inputs)[0], build.model(*inputs[0]))


def check_the_fewest_layers():
    damage = {"a": 1, "b": 50, "c": 2, "d": 20}

    def error(kept):
        return sum(own for layer, own in damage.items() if layer not in kept)

    assert [set(fewest(list(damage), error, allowed)) for allowed in (30, 5, 0)] == [{"b"}, {"b", "d"}, set()]


def check_gpt2s_layers_are_quantized():
    x = torch.randn(3, 32)
    for precision in ("int8", "int8-dynamic", "8da4w"):
        model = nn.Sequential(Conv1D(8, 32)).eval()
        model[0].bias.normal_(std=0.1)
        expected, build = model(x), Build(model, ((x,), {}))
        for step in list(steps_of(Recipe("xnnpack", precision, [])))[:-1]:
            step(build)
        assert 1e-5 < (build.model(x) - expected).abs().max() < 0.05, precision


class Logits(nn.Module):
    """The offset keeps the cosine at 1, while `lossy` rounds away all that chooses the token."""

    def __init__(self):
        super().__init__()
        self.sound, self.lossy = nn.Linear(8, 50), nn.Linear(8, 50)
        self.lossy.weight.mul_(5)[:, 0] = 0

    def forward(self, x):
        return self.sound(x) + self.lossy(x + 1000 * (torch.arange(8) == 0)) - 1000


def check_the_layer_that_changes_tokens_is_found():
    assert abs(token_error([[np.log([0.5, 0.5])]], [[np.log([0.8, 0.2]) - 100]]) - 0.3) < 1e-9
    model, examples = Logits().eval(), [[torch.randn(1, 8)] for _ in range(4)]
    expected, recipe = [arrays_of(model(*each)) for each in examples], Recipe("xnnpack", "int8-dynamic", [])
    for by_tokens, allowed, kept in ((False, 0.01, None), (True, 0.1, ["lossy"])):
        build = Build(model, (tuple(examples[0]), {}))
        assert float_layers(build, recipe, examples, expected, allowed, None, by_tokens) == (kept, 2)


def read(**arrays):
    np.savez("data.npz", **arrays)
    example = {"ids": torch.zeros(1, 3, dtype=torch.long), "x": torch.zeros(2)}
    try:
        return examples_in("data.npz", SimpleNamespace(inputs=((), example), dynamic_shapes=None))
    except Refusal as refusal:
        return str(refusal)


def check_examples():
    ids, x = np.arange(12).reshape(4, 3), np.arange(8.0).reshape(4, 2)
    for examples in (read(x=x, labels=ids, ids=ids), read(first=ids[:, None], second=x.ravel())):
        assert [array.tolist() for array in examples[3]] == [[[9, 10, 11]], [6, 7]]
    assert "Save one array for each" in read(ids=ids)
    assert "hold 3 and 4 examples" in read(ids=ids, x=x[:3])
    assert "ids in data.npz is float64[4, 3], but one example is int64[1, 3]" in read(ids=ids / 2, x=x)
    assert "holds NaN" in read(ids=ids, x=x * np.nan)
    assert "not plain numpy arrays" in read(ids=np.array([{}]), x=x)
    calibration, held_out = halves(list(range(1000)))
    assert len(calibration) == len(held_out) == 32
    assert not set(calibration) & set(held_out)
    assert max(held_out) > 900


check_plain_attention_is_sdpa()
check_the_simulation_is_what_the_quantizer_makes()
check_the_fewest_layers()
check_gpt2s_layers_are_quantized()
check_the_layer_that_changes_tokens_is_found()
check_examples()
