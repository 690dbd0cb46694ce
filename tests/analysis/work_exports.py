"""Exports for test_work_exports.py, with what torch and the partitioner themselves say of them."""

import json
import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.config import ALL_PARTITIONER_CONFIGS
from executorch.backends.xnnpack.partition.config.xnnpack_config import ConfigPrecisionType
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime
from torch import nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

sys.path.insert(0, str(Path(__file__).parents[2] / "etstudio/capture/standalone"))
import recipe_steps
from partitioner_reasons import partitioner_reasons


class Step(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Branches(nn.ModuleDict):
    """Each branch reads an input of its own."""

    def forward(self, *inputs):
        return [branch(x) for branch, x in zip(self.values(), inputs, strict=True)]


def branches(cases):
    modules = {name: own if isinstance(own, nn.Module) else Step(own) for name, (own, _) in cases.items()}
    return Branches(modules).eval(), tuple(x.clone() for _, x in cases.values())


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.before, self.after = nn.Linear(16, 16), nn.Linear(16, 16)

    def forward(self, x):
        heads = self.before(x).view(1, 6, 2, 8).transpose(1, 2)
        return self.after(
            F.scaled_dot_product_attention(heads, heads, heads).transpose(1, 2).reshape(1, 6, 16)
        )


IMAGE, ROWS = torch.rand(2, 4, 9, 9), torch.rand(1, 6, 16)
COUNTED = {
    "strided": (nn.Conv2d(4, 6, 3, stride=2, padding=1), IMAGE),
    "grouped": (nn.Conv2d(4, 8, (1, 3), groups=2, dilation=2, bias=False), IMAGE),
    "depthwise": (nn.Conv2d(4, 4, 3, groups=4), IMAGE),
    "transposed": (nn.ConvTranspose2d(4, 6, 3, stride=2), IMAGE),
    "line": (nn.Conv1d(6, 5, 3), ROWS),
    "linear": (nn.Linear(16, 7), ROWS),
    "plain": (nn.Linear(16, 3, bias=False), ROWS[0]),
    "broadcast": (lambda x: x @ x[0].transpose(-1, -2)[..., :5], IMAGE),
    "attention": (Attention(), ROWS),
    "cell": (nn.GRUCell(16, 5), ROWS[0]),
}
# A branch's name starts with the kind of reason that it should get.
REFUSED = {
    "operator_cumsum": (lambda x: x.cumsum(1), IMAGE),
    "operator_layer_norm": (nn.LayerNorm(16), ROWS),
    "operator_sum": (lambda x: x.sum(1), IMAGE),
    "operator_whole_mean": (lambda x: x.mean(), IMAGE),
    "operator_floor_division": (lambda x: torch.div(x, x, rounding_mode="floor"), IMAGE),
    "operator_tensor_power": (lambda x: x**x, IMAGE),
    "type_integers": (lambda x: x + x, torch.arange(6)),
    "type_double": (lambda x: x * x, IMAGE.double()),
    "type_bf16": (lambda x: x.relu(), IMAGE.bfloat16()),
    "type_half_gelu": (F.gelu, IMAGE.half()),
    "type_cast": (lambda x: x.half(), IMAGE),
    "arguments_softmax": (lambda x: x.softmax(1), IMAGE),
    "arguments_mean": (lambda x: x.mean(-1), ROWS),
    "arguments_dropped_mean": (lambda x: x.mean((2, 3)), IMAGE),
    "arguments_alpha": (lambda x: torch.add(x, x, alpha=2), IMAGE),
    "arguments_cube": (lambda x: x**3, IMAGE),
    "arguments_twice": (lambda x: torch.cat([x, x]), IMAGE),
    "arguments_step": (lambda x: x[:, ::2], IMAGE),
    "arguments_crop": (lambda x: F.pad(x, (-1, 0)), IMAGE),
    "arguments_padded_pool": (nn.AvgPool2d(3, padding=1), IMAGE),
    "arguments_sparse_pool": (nn.MaxPool2d(2, stride=3), IMAGE),
    "arguments_volume": (nn.Conv3d(2, 2, 2), IMAGE[None]),
    "taken_softmax": (lambda x: x.softmax(-1), IMAGE),
    "taken_mean": (lambda x: x.mean((-1, -2), keepdim=True), IMAGE),
    "taken_square": (lambda x: (x**2).exp().log().sqrt().rsqrt().sin().cos().tanh().sigmoid().abs(), IMAGE),
    "taken_pools": (lambda x: F.avg_pool2d(F.max_pool2d(F.pad(x, (1, 1)), 2), 2)[:, 1:], IMAGE),
    "taken_half": (lambda x: x + x, IMAGE.half()),
}


class ExceptOne(XnnpackPartitioner):
    def generate_partitions(self, program):
        found = super().generate_partitions(program)
        return found[:2] + found[3:]


def save(folder, program, partitioners, inputs=None):
    folder.mkdir()
    with partitioner_reasons() as reasons:
        final = to_edge_transform_and_lower(
            program, partitioner=partitioners, generate_etrecord=True
        ).to_executorch()
    (folder / "model.pte").write_bytes(final.buffer)
    final.get_etrecord().save(str(folder / "model.etrecord"))
    (folder / "reasons.json").write_text(json.dumps(reasons))
    if inputs:
        loaded = Runtime.get().load_program(folder / "model.pte", enable_etdump=True, debug_buffer_size=0)
        method = loaded.load_method("forward")
        for _ in range(20):
            method.execute(inputs)
        loaded.write_etdump_result_to_file(str(folder / "run.etdp"), str(folder / "unused"))


def main(folder):
    model, inputs = branches(COUNTED)
    flops = {}
    for (name, branch), x in zip(model.items(), inputs, strict=True):
        with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
            branch(x)
        flops[name] = counter.get_total_flops()
    operators = sorted({config.target_name for config in ALL_PARTITIONER_CONFIGS})
    parameters = sum(own.numel() for own in model.parameters())
    (folder / "told.json").write_text(
        json.dumps({"flops": flops, "parameters": parameters, "operators": operators})
    )
    counted = torch.export.export(model, inputs)
    save(folder / "portable", counted, [])
    save(folder / "xnnpack", counted, [XnnpackPartitioner()])
    save(folder / "refused", torch.export.export(*branches(REFUSED)), [XnnpackPartitioner()])

    for name in ("guarded", "cured"):
        build = recipe_steps.Build(nn.Sequential(Attention(), Attention()).eval(), ((ROWS,), {}))
        recipe_steps.export(build)
        if name == "cured":
            recipe_steps.drop_attention_guard(build)
        save(folder / name, build.program, [XnnpackPartitioner()], (ROWS,))

    build = recipe_steps.Build(
        nn.Sequential(nn.Linear(16, 16), nn.Sigmoid(), nn.Linear(16, 16)).eval(), ((ROWS,), {})
    )
    recipe_steps.export(build)
    recipe_steps.quantize_int8(build, is_dynamic=True)
    save(
        folder / "restricted",
        build.program,
        [XnnpackPartitioner(config_precisions=ConfigPrecisionType.DYNAMIC_QUANT)],
    )
    save(folder / "unrestricted", build.program, [XnnpackPartitioner()])

    for name, product in ("matmul", torch.matmul), ("bmm", torch.bmm):
        model = nn.Sequential(
            nn.Linear(16, 6), Step(lambda x, product=product: product(x, x.relu())), nn.Tanh()
        )
        save(folder / name, torch.export.export(model.eval(), (ROWS,)), [XnnpackPartitioner()])

    image = torch.rand(1, 16, 24, 24)
    equals = torch.export.export(
        nn.Sequential(*(nn.Conv2d(16, 16, 3, padding=1) for _ in range(5))).eval(), (image,)
    )
    save(folder / "one_left", equals, [ExceptOne(per_op_mode=True)], (image,))


if __name__ == "__main__":
    with torch.no_grad():
        main(Path(sys.argv[1]))
