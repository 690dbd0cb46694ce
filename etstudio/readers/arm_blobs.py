"""What Ethos-U and VGF blobs tell about their partitions."""

from dataclasses import replace

from etstudio.model.columns import Ints
from etstudio.model.program import Delegate
from etstudio.readers.flatbuffer import Buffer, damaged, number_at

_VELA_HEADER_BYTES = 32
_VELA_SIZES = {
    b"cmd_data": "Command stream",
    b"weight_data": "Encoded weights",
    b"scratch_data": "Scratch memory",
}
_VGF_SECTIONS = {"Modules": 16, "Sequence": 32, "Resources": 48, "Constants": 64}


def describe_ethos_u(data: Buffer, starts: Ints, delegates: list[Delegate]) -> list[Delegate]:
    return [_ethos_u(blob, delegate) for blob, delegate in _blobs(data, starts, delegates)]


def describe_vgf(data: Buffer, starts: Ints, delegates: list[Delegate]) -> list[Delegate]:
    return [_vgf(blob, delegate) for blob, delegate in _blobs(data, starts, delegates)]


def _blobs(data: Buffer, starts: Ints, delegates: list[Delegate]) -> list[tuple[memoryview, Delegate]]:
    return [
        (memoryview(data)[at : at + own.blob_bytes], own) for at, own in zip(starts, delegates, strict=True)
    ]


def _ethos_u(blob: memoryview, delegate: Delegate) -> Delegate:
    facts: dict[str, str] = {}
    output_count, at = None, 0
    for _ in range(64):  # A stream has under ten blocks.
        name, size = bytes(blob[at : at + 16]).rstrip(b"\0"), number_at(blob, at + 16)
        body = at + _VELA_HEADER_BYTES
        if name == b"vela_end_stream":
            return replace(delegate, facts=facts, output_count=output_count)
        if name in _VELA_SIZES:
            facts[_VELA_SIZES[name]] = (
                "in named data" if number_at(blob, at + 20, 1) == 1 else f"{size:,} bytes"
            )
        elif name == b"scratch_size":
            facts["Scratch memory"] = f"{number_at(blob, body):,} bytes"
        elif name in (b"inputs", b"outputs"):
            facts[name.decode().capitalize()] = str(number_at(blob, body))
            output_count = number_at(blob, body) if name == b"outputs" else output_count
        at = body + (size + 15) // 16 * 16
    raise damaged()


def _vgf(blob: memoryview, delegate: Delegate) -> Delegate:
    if bytes(blob[:4]) != b"VGF1":
        raise damaged()
    return replace(
        delegate, facts={name: f"{number_at(blob, at + 8, 8):,} bytes" for name, at in _VGF_SECTIONS.items()}
    )
