"""Writes resources/probe.pte, the program that `capture` times to learn a processor's ceilings.

Run it with a Python that has executorch. The program has no inputs, so any runner can run it. It holds one
large matrix product in each precision, and one pass over a tensor that is larger than most caches.
"""

from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from executorch.exir import to_edge_transform_and_lower
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

ROWS, DEPTH, COLUMNS = 768, 512, 128
STREAMED_FLOATS = 8 * 2**20


def product(dtype: torch.dtype) -> torch.nn.Linear:
    linear = torch.nn.Linear(DEPTH, COLUMNS, bias=False, dtype=dtype)
    torch.nn.init.constant_(linear.weight, 2**-7)  # Equal weights compress to nothing.
    return linear


class Probe(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.f32, self.f16, self.i8 = product(torch.float32), product(torch.float16), product(torch.float32)

    def forward(self) -> list[torch.Tensor]:
        rows = torch.full((ROWS, DEPTH), 0.5)
        products = (
            self.f32(rows),
            self.f16(torch.full((ROWS, DEPTH), 0.5, dtype=torch.float16)),
            self.i8(rows),
        )
        streamed = torch.full((STREAMED_FLOATS // 64, 64), 0.5).abs()
        return [result[0] for result in (*products, streamed)]


def main() -> None:
    config = xnnpack_quantizer.get_symmetric_quantization_config(is_per_channel=True, is_dynamic=True)
    quantizer = xnnpack_quantizer.XNNPACKQuantizer().set_module_name("i8", config)
    observed = prepare_pt2e(torch.export.export(Probe().eval(), ()).module(), quantizer)
    observed()
    program = torch.export.export(convert_pt2e(observed), ())
    edge = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner(per_op_mode=True)])
    (Path(__file__).parents[1] / "resources" / "probe.pte").write_bytes(edge.to_executorch().buffer)


if __name__ == "__main__":
    main()
