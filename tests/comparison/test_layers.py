"""Layer matching on real graphs whose module paths are rewritten."""

import re
from dataclasses import replace

import pytest

from etstudio.comparison.layers import layers_of, match_layers
from tests.support import profile

BLOCKS = "model.mobilenet_v2.layer"


def rewritten(graph, move):
    """`move` gives a module's new path, or None to drop it."""
    types = {move(path): name for path, name in graph.module_types.items() if move(path) is not None}
    return replace(graph, module=[move(path) or "" for path in graph.module], module_types=types)


def without_block(gone):
    def move(path):
        if not (found := re.match(rf"{BLOCKS}\.(\d+)", path)):
            return path
        at = int(found[1])
        return None if at == gone else f"{BLOCKS}.{at - (at > gone)}{path[found.end() :]}"

    return move


@pytest.mark.parametrize("gone", [0, 1, 2, 5, 9, 12, 15])  # The others have twins.
def test_a_whole_block_removed_from_a_list(gone):
    graph = profile("mobilenet_xnnpack").default_method.graph
    move = without_block(gone)
    found = match_layers(layers_of(graph), layers_of(rewritten(graph, move)))
    assert {path: found.get(path) for path in graph.module} == {path: move(path) for path in graph.module}


def test_a_block_removed_and_the_rest_quantized():
    floats, quantized = (
        profile(case).default_method.graph for case in ("mobilenet_xnnpack", "mobilenet_int8")
    )
    move = without_block(5)
    found = match_layers(layers_of(floats), layers_of(rewritten(quantized, move)))
    convolutions = [path for path in floats.module if path.endswith(".convolution")]
    assert [found.get(path) for path in convolutions] == [move(path) for path in convolutions]


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"^model\b", "model.model"),  # a wrapper with the name of what it wraps
        (r"^model\.model\b", "model.decoder"),
        (r"\.q_proj$", ".q_proj.base_layer"),
        (r"\.mlp\.(gate|up)_proj$", r".mlp.gated.\1_proj"),
        (r"\.self_attn\b", ".attention"),
        (r"\.layers\.(\d)", r".layers.\1.block"),
    ],
)
def test_wrappers_and_new_names_at_any_depth(pattern, replacement):
    def move(path):
        return re.sub(pattern, replacement, path)

    portable, lowered = (profile(case).default_method.graph for case in ("llama_portable", "llama_xnnpack"))
    old, new = layers_of(portable), layers_of(rewritten(lowered, move))
    moves = {path: move(path) for path in portable.module}
    onward, back = match_layers(old, new), match_layers(new, old)
    assert {path: onward.get(path) for path in moves} == moves
    assert {path: back.get(moves[path]) for path in moves} == {path: path for path in moves}


def test_a_path_of_any_depth():
    graph = profile("stack_base").default_method.graph
    deep = rewritten(graph, lambda path: path.replace("layers", "a." * 3000 + "layers"))
    assert match_layers(layers_of(graph), layers_of(deep))["layers.5"].endswith("a.layers.5")
