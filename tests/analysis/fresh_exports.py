"""Exports and runs small models with tensor logging, into the folder given. Needs torch and executorch."""

import copy
import json
import sys
from pathlib import Path

import executorch.kernels.quantized  # noqa: F401  (registers the quantize operators)
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes.external_constants_pass import delegate_external_constants_pass_unlifted
from executorch.runtime import Runtime
from executorch.util.activation_memory_profiler import create_tensor_allocation_info
from functorch.experimental.control_flow import map as map_rows
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


class Layers(nn.Module):
    """The running sums stay on the CPU, so under XNNPACK each layer is a partition."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(8, 8, 3, padding=1) for _ in range(5))
        for layer in self.layers:  # With the default weights the biases soon drown any error.
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, x):
        for layer in self.layers:
            x = layer(x).relu().cumsum(-1) / 8
        return x


class Heads(nn.Module):
    """One partition with four outputs of one shape, which are used in another order than they are made."""

    def __init__(self):
        super().__init__()
        self.stem, self.q, self.k, self.v = (nn.Linear(16, 16) for _ in range(4))

    def forward(self, x):
        x = self.stem(x)
        q, k, v = self.q(x).sigmoid().relu(), self.k(x), self.v(x).tanh()
        return v, k.cumsum(0), x, q


class Loop(nn.Module):
    def forward(self, x, y):
        return map_rows(lambda row, z: (row + z).cos().exp(), x.relu(), y.sin()) * 2


class Root(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Linear(8, 8), nn.Linear(8, 8)

    def forward(self, x):
        return self.last(self.first(x).sqrt())


def quantized(model, inputs):
    quantizer = xnnpack_quantizer.XNNPACKQuantizer()
    quantizer.set_global(xnnpack_quantizer.get_symmetric_quantization_config())
    prepared = prepare_pt2e(torch.export.export(model, inputs).module(), quantizer)
    prepared(*inputs)
    return convert_pt2e(prepared)


def export(name, model, inputs, xnnpack=False, external=False):
    folder = Path(sys.argv[1]) / name
    folder.mkdir()
    program = torch.export.export(model, inputs)
    if external and xnnpack:
        module = program.module()
        delegate_external_constants_pass_unlifted(module, gen_tag_fn=lambda node: "model")
        program = torch.export.export(module, inputs)
    partitioners = [XnnpackPartitioner()] if xnnpack else None
    edge = to_edge_transform_and_lower(program, partitioner=partitioners, generate_etrecord=True)
    final = edge.to_executorch(ExecutorchBackendConfig(external_constants=external and not xnnpack))
    (folder / "model.pte").write_bytes(final.buffer)
    final.get_etrecord().save(folder / "model.etrecord")
    timeline = create_tensor_allocation_info(final.exported_program().graph)
    alive = [sum(each.size_bytes for each in step.allocations) for step in timeline if step]
    (folder / "planner.json").write_text(json.dumps({"peak_bytes": max(alive)}))
    if external:
        final.write_tensor_data_to_file(str(folder))
        return
    loaded = Runtime.get().load_program(folder / "model.pte", enable_etdump=True, debug_buffer_size=2**20)
    loaded.load_method("forward").execute(inputs)
    loaded.write_etdump_result_to_file(str(folder / "run.etdp"), str(folder / "run.debug.bin"))


def main():
    torch.manual_seed(0)
    model, inputs = Layers().eval(), (torch.randn(1, 8, 12, 12),)
    spoiled = copy.deepcopy(model)
    spoiled.layers[2].weight.data = spoiled.layers[2].weight.data.flip(0)
    export("layers", model, inputs)
    export("spoiled", spoiled, inputs)
    export("spoiled_int8", quantized(spoiled, inputs), inputs, xnnpack=True)
    export("int8_on_cpu", quantized(model, inputs), inputs)
    export("other_input", model, (torch.randn(1, 8, 12, 12),))
    export("external", model, inputs, external=True)
    export("external_xnnpack", model, inputs, xnnpack=True, external=True)
    model, last = nn.Sequential(model.layers[0], nn.ReLU()), torch.channels_last
    export("contiguous", model, inputs)
    export("channels_last", copy.deepcopy(model).to(memory_format=last), (inputs[0].to(memory_format=last),))
    model, inputs = Heads().eval(), (torch.randn(2, 4, 16),)
    export("heads", model, inputs)
    export("heads_xnnpack", model, inputs, xnnpack=True)
    export("loop", Loop(), (torch.randn(4, 64), torch.randn(64)))
    export("root", Root().eval(), (torch.randn(4, 8),))


if __name__ == "__main__":
    main()
