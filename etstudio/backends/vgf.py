"""Arm's VGF: a Vulkan graph of TOSA operators."""

from dataclasses import replace

from etstudio.backends.base import Backend, blob_of
from etstudio.model.program import Delegate
from etstudio.readers.flatbuffer import Buffer, damaged, number_at

_SECTIONS = {"Modules": 16, "Sequence": 32, "Resources": 48, "Constants": 64}


class Vgf(Backend):
    ids = ("VgfBackend",)
    title = "VGF"

    def read_blobs(self, data: Buffer, delegates: list[Delegate]) -> list[Delegate]:
        return [replace(delegate, facts=_section_sizes(blob_of(data, delegate))) for delegate in delegates]


def _section_sizes(blob: memoryview) -> dict[str, str]:
    if bytes(blob[:4]) != b"VGF1":
        raise damaged()
    return {name: f"{number_at(blob, at + 8, 8):,} bytes" for name, at in _SECTIONS.items()}
