"""Arm's VGF: a Vulkan graph of TOSA operators."""

from collections.abc import Sequence
from dataclasses import replace

from etstudio.backends.base import Backend, blob_of
from etstudio.model.program import Delegate
from etstudio.model.storage import Section, Span
from etstudio.model.trace import LoggedEvent
from etstudio.readers.flatbuffer import Buffer, damaged, number_at

_SECTIONS = {"Modules": 16, "Sequence": 32, "Resources": 48, "Constants": 64}


class Vgf(Backend):
    ids = ("VgfBackend",)
    title = "VGF"
    switch = "VGF has no switch that logs its layers. From ExecuTorch 1.4 it logs its copies and its wait."

    def why_silent(self, events: Sequence[LoggedEvent]) -> str:
        return self.switch

    def read_blobs(self, data: Buffer, delegates: list[Delegate]) -> list[Delegate]:
        return [_read_blob(blob_of(data, delegate), delegate) for delegate in delegates]


def _read_blob(blob: memoryview, delegate: Delegate) -> Delegate:
    places = {name: (number_at(blob, at, 8), number_at(blob, at + 8, 8)) for name, at in _SECTIONS.items()}
    if bytes(blob[:4]) != b"VGF1" or any(offset + size > len(blob) for offset, size in places.values()):
        raise damaged()
    return replace(
        delegate,
        facts={name: f"{size:,} bytes" for name, (_, size) in places.items()},
        sections=tuple(
            Section(name.lower(), Span(delegate.blob_start + offset, size), name == "Constants")
            for name, (offset, size) in places.items()
        ),
    )
