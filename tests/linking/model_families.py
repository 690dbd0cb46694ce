"""Exports and traces small families of models, each twice: with block `a` huge, and with block `b`.

Beside each export, truth.json lists the nodes that the exporter really put in each instruction, in order.
Needs torch and executorch. Usage: python model_families.py OUT_DIR [FAMILY ...]
"""

import gc
import json
import operator
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import executorch.kernels.quantized  # noqa: F401  (registers the quantize operators)
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.exir.delegate import executorch_call_delegate
from executorch.exir.passes.constant_prop_pass import constant_prop_pass
from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
from executorch.runtime import Runtime
from torch import nn
from torch.nn import functional as F
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

BATCH, STEPS, WIDTH = 32, 3, 8  # Every block takes and gives a tensor of this shape.
SMALL, HUGE = 8, 384
RUNS = 9


class Recurrent(nn.Module):
    def __init__(self, kind, size, **options):
        super().__init__()
        self.rnn = kind(WIDTH, size, batch_first=True, **options)

    def forward(self, x):
        return self.rnn(x)[0][..., -WIDTH:]


class Cell(nn.Module):
    def __init__(self, kind, size):
        super().__init__()
        self.cell = kind(WIDTH, size)

    def forward(self, x):
        state, rows = None, []
        for row in x.unbind(1):
            state = self.cell(row, state)
            rows.append(state[0] if isinstance(state, tuple) else state)
        return torch.stack(rows, 1)[..., :WIDTH]


class Widened(nn.Module):
    """`inner` works on `size` features."""

    def __init__(self, size, inner, call=lambda inner, x: inner(x)):
        super().__init__()
        self.up, self.inner, self.down = nn.Linear(WIDTH, size), inner, nn.Linear(size, WIDTH)
        self.call = call

    def forward(self, x):
        return self.down(self.call(self.inner, self.up(x)))


class Weighted(nn.Module):
    """A function of the input and of square weights."""

    def __init__(self, size, count, function):
        super().__init__()
        self.weights = nn.ParameterList(torch.randn(size, size) / size for _ in range(count))
        self.function = function

    def forward(self, x):
        return self.function(x, *self.weights)


def weighted(count, function):
    return lambda size: Widened(size, Weighted(size, count, function))


def fused_attention(x, *weights):
    q, k, v = (F.linear(x, weight).unflatten(-1, (2, -1)).transpose(1, 2) for weight in weights)
    return F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)


def attention_by_hand(x, *weights):
    q, k, v = (F.linear(x, weight) for weight in weights)
    return (q @ k.transpose(1, 2)).softmax(-1) @ v


def multi_head(size):
    inner = nn.MultiheadAttention(size, 2, batch_first=True)
    return Widened(size, inner, lambda inner, x: inner(x, x, x)[0])


def cross_attention(size):
    inner = nn.MultiheadAttention(size, 2, batch_first=True)
    return Widened(size, inner, lambda inner, x: inner(x[:, :1], x, x.tanh(), need_weights=False)[0] + x)


def encoder(size):
    return Widened(size, nn.TransformerEncoderLayer(size, 2, size, batch_first=True))


def convolution(size):
    inner = nn.Sequential(nn.Conv2d(size, size, 3, padding=1), nn.BatchNorm2d(size), nn.ReLU())
    return Widened(size, inner, lambda inner, x: inner(x.permute(2, 0, 1)[None])[0].permute(1, 2, 0))


def convolution_1d(size):
    inner = nn.Conv1d(size, size, 3, padding=1)
    return Widened(size, inner, lambda inner, x: inner(x.transpose(1, 2)).transpose(1, 2))


def over_steps(size):
    return nn.Sequential(nn.Conv1d(STEPS, size, 3, padding=1), nn.Conv1d(size, STEPS, 3, padding=1))


def transposed_products(x, u, v):
    return torch.bmm(torch.bmm(F.linear(x, u), F.linear(x, v).transpose(1, 2)).transpose(1, 2), x)


def mlp(size):
    return Widened(size, nn.Sequential(nn.ReLU(), nn.Linear(size, size), nn.ReLU()))


class Pair(nn.Module):
    def __init__(self, a, b, join):
        super().__init__()
        self.a, self.b, self.join = a, b, join

    def forward(self, x):
        return self.join(self.a, self.b, x)


def in_turn(a, b, x):
    return b(a(x))


def summed(a, b, x):
    return a(x) + b(x)


def joined(a, b, x):
    return torch.cat([b(x), a(x)], -1)


def staggered(a, b, x):
    return a(x.cumsum(1)), b(x)


def reused(a, b, x):
    return a(b(x)) * b(a(x).cumsum(1))


def in_a_branch(a, b, x):
    return torch.cond(x.abs().sum() > 0, lambda t: b(a(t)), lambda t: a(b(t)).sin(), (x,))


def recurrent(kind, **options):
    return partial(Recurrent, kind, **options)


class Family(NamedTuple):
    """Its name also chooses how it is lowered."""

    block: Callable
    join: Callable
    small_block: Callable | None = None  # where two of a kind would take long to export


transposed_weight = weighted(1, lambda x, weight: x[:1] @ weight.T + x)
chained = weighted(3, lambda x, *weights: torch.linalg.multi_dot([x.flatten(0, 1), *weights]).view_as(x))
FAMILIES = {
    "lstm": Family(recurrent(nn.LSTM), summed),
    "lstm_both_ways": Family(recurrent(nn.LSTM, bidirectional=True), staggered, mlp),
    "lstm_projected": Family(lambda size: Recurrent(nn.LSTM, size + 8, proj_size=size), in_turn, mlp),
    "gru": Family(recurrent(nn.GRU), joined, mlp),
    "gru_both_ways": Family(recurrent(nn.GRU, bidirectional=True), summed, mlp),
    "gru_stacked": Family(recurrent(nn.GRU, num_layers=2), staggered, mlp),
    "rnn_reused": Family(recurrent(nn.RNN), lambda a, b, x: a(b(a(x)))),
    "rnn_relu_both_ways": Family(recurrent(nn.RNN, nonlinearity="relu", bidirectional=True), in_turn, mlp),
    "rnn_stacked_both_ways": Family(recurrent(nn.RNN, num_layers=2, bidirectional=True), summed, mlp),
    "lstm_cell": Family(partial(Cell, nn.LSTMCell), summed, mlp),
    "gru_cell": Family(partial(Cell, nn.GRUCell), staggered, mlp),
    "rnn_cell": Family(partial(Cell, nn.RNNCell), joined),
    "attention": Family(weighted(3, fused_attention), summed),
    "attention_by_hand": Family(weighted(3, attention_by_hand), joined),
    "multi_head": Family(multi_head, staggered, mlp),
    "cross_attention": Family(cross_attention, summed, mlp),
    "encoder": Family(encoder, in_turn, mlp),
    "einsum": Family(weighted(2, lambda x, u, v: torch.einsum("bti,ij,jk->btk", x, u, v)), joined, mlp),
    "chained_products": Family(chained, summed),
    "transposed_products": Family(weighted(2, transposed_products), summed),
    "transposed_weight": Family(transposed_weight, summed),
    "propagated_transposed_weight": Family(transposed_weight, summed),
    "mlp_reused": Family(mlp, reused),
    "layers_in_a_branch": Family(over_steps, in_a_branch),
    "convolution": Family(convolution, joined),
    "convolution_1d": Family(convolution_1d, staggered),
    "dynamic_int8_attention": Family(weighted(3, attention_by_hand), staggered, mlp),
    "dynamic_batch_rnn": Family(recurrent(nn.RNN), summed, mlp),
    "one_operator_each": Family(weighted(3, attention_by_hand), summed, mlp),
    "portable_rnn_both_ways": Family(recurrent(nn.RNN, bidirectional=True), summed, mlp),
}


def quantized(model, inputs):
    config = xnnpack_quantizer.get_symmetric_quantization_config(is_per_channel=True, is_dynamic=True)
    quantizer = xnnpack_quantizer.XNNPACKQuantizer().set_global(config)
    prepared = prepare_pt2e(torch.export.export(model, inputs).module(), quantizer)
    prepared(*inputs)
    return convert_pt2e(prepared)


class Naming(XnnpackPartitioner):
    """Notes each node's name in its metadata, which follows it into the program."""

    def __init__(self, family):
        super().__init__(per_op_mode=family == "one_operator_each")
        if family.startswith("portable"):
            self.target_partitioner_configs.clear()

    def partition(self, exported_program):
        for node in exported_program.graph.nodes:
            node.meta["recorded_as"] = node.name
        return super().partition(exported_program)


def true_nodes(final):
    """By instruction. The emitter leaves each node its instruction in place of its handle."""
    module, truth = final.exported_program().graph_module, {}
    for node in module.graph.nodes:
        if node.target is executorch_call_delegate:
            members = getattr(module, node.args[0].target).original_module.graph.nodes
        elif isinstance(node.target, torch._ops.OpOverload) and "debug_handle" in node.meta:
            members = [node]
        else:
            continue
        calls = [own for own in members if own.op == "call_function" and own.target is not operator.getitem]
        truth[node.meta["debug_handle"]] = [own.meta.get("recorded_as") for own in calls]
    return truth


def export(folder, family, sizes):
    block, join, small_block = FAMILIES[family]
    blocks = [(small_block if small_block and size == SMALL else block)(size) for size in sizes]
    model = Pair(*blocks, join).eval().requires_grad_(False)
    inputs = (torch.randn(BATCH, STEPS, WIDTH),)
    if "int8" in family:
        model = quantized(model, inputs)
    batch = {0: torch.export.Dim("batch", min=2, max=2 * BATCH)} if "dynamic_batch" in family else None
    exported = torch.export.export(model, inputs, dynamic_shapes=(batch,))
    final = to_edge_transform_and_lower(
        constant_prop_pass(exported) if family.startswith("propagated") else exported,
        partitioner=[Naming(family)],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
        generate_etrecord=True,
    ).to_executorch()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.pte").write_bytes(final.buffer)
    final.get_etrecord().save(folder / "model.etrecord")
    (folder / "truth.json").write_text(json.dumps(true_nodes(final)))
    program = Runtime.get().load_program(folder / "model.pte", enable_etdump=True, debug_buffer_size=0)
    method = program.load_method("forward")
    for _ in range(RUNS):
        method.execute(inputs)
    program.write_etdump_result_to_file(str(folder / "run.etdp"), str(folder / "unused.bin"))
    (folder / "unused.bin").unlink(missing_ok=True)


if __name__ == "__main__":
    torch.manual_seed(0)
    gc.freeze()  # Collections slow export down, and free little.
    gc.set_threshold(1_000_000)
    _unsafe_reset_threadpool(1)
    for name in sys.argv[2:] or FAMILIES:
        export(Path(sys.argv[1], name, "a"), name, (HUGE, SMALL))
        export(Path(sys.argv[1], name, "b"), name, (SMALL, HUGE))
