"""Ethos-U: host scopes for the copies and the NPU as a whole. Vela, its compiler, estimates each layer."""

import struct
from collections.abc import Collection, Sequence
from dataclasses import replace

from etstudio.backends.base import Backend, Clock, EventInfo, blob_of
from etstudio.backends.ethos_u.inputs import VELA_FILE
from etstudio.backends.ethos_u.roles import BACKEND_IDS
from etstudio.model.estimates import NPU_COUNTER, NPU_SCOPE
from etstudio.model.program import Delegate
from etstudio.model.storage import Section, Span
from etstudio.model.trace import LoggedEvent
from etstudio.readers.flatbuffer import Buffer, damaged, number_at

_EXECUTE = ("EthosUBackend::execute()", "ArmBackend::execute()")
_COUNTERS = "ethosu.pmu.counters"
_COPY_INPUTS = "Copy inputs"
_COUNTER_HEADER = struct.Struct("<4s4IQQI")
_COUNTER = struct.Struct("<IQI")
_PRODUCTS = {0: "Ethos-U55", 1: "Ethos-U65", 2: "Ethos-U85"}
_VELA_HEADER_BYTES = 32
_VELA_SIZES = {
    b"cmd_data": "Command stream",
    b"weight_data": "Encoded weights",
    b"scratch_data": "Scratch memory",
}
_SCOPES = {
    "": ("Backend set-up", ""),
    "NPU": (NPU_SCOPE, ""),
    "handles.input.memcpy()": (_COPY_INPUTS, "copy"),
    "handles.output.memcpy()": ("Copy outputs", "copy"),
}


class EthosU(Backend):
    ids = BACKEND_IDS
    title = "Ethos-U"
    colour = "#3fa3dc"
    switch = "Ethos-U has no switch that logs its layers. Open Vela's files with the record for estimates."
    is_microcontroller = True
    input_kinds = (VELA_FILE,)

    def read_blobs(self, data: Buffer, delegates: list[Delegate]) -> list[Delegate]:
        return [_read_blob(blob_of(data, delegate), delegate) for delegate in delegates]

    def recognises(self, event: LoggedEvent) -> bool:
        return event.name.lstrip("+").startswith((*_EXECUTE, _COUNTERS))

    def shows_microcontroller(self, event_names: Collection[str]) -> bool:
        """Under Linux the driver copies the inputs and keeps the counters, so neither is logged."""
        scopes = {_scope(name).title for name in event_names}
        return NPU_SCOPE not in scopes or not scopes.isdisjoint((_COPY_INPUTS, _COUNTERS))

    def describe(self, events: Sequence[LoggedEvent]) -> list[EventInfo]:
        return [
            _counters(event.metadata) if event.name == _COUNTERS else _scope(event.name) for event in events
        ]


def _read_blob(blob: memoryview, delegate: Delegate) -> Delegate:
    facts: dict[str, str] = {}
    sections: list[Section] = []
    output_count, scratch_bytes, at = None, None, 0
    for _ in range(64):  # A stream has under ten blocks.
        name, size = bytes(blob[at : at + 16]).rstrip(b"\0"), number_at(blob, at + 16)
        body = at + _VELA_HEADER_BYTES
        if name == b"vela_end_stream":
            return replace(
                delegate,
                facts=facts,
                output_count=output_count,
                sections=tuple(sections),
                scratch_bytes=scratch_bytes,
            )
        if name in _VELA_SIZES:
            is_key = number_at(blob, at + 20, 1) == 1
            key = bytes(blob[body : body + min(size, 64)]).decode(errors="replace") if is_key else ""
            facts[_VELA_SIZES[name]] = "in named data" if is_key else f"{size:,} bytes"
            span = Span(delegate.blob_start + body, size)
            sections.append(Section(_VELA_SIZES[name].lower(), span, name == b"weight_data", key))
            scratch_bytes = size if name == b"scratch_data" else scratch_bytes
        elif name == b"scratch_size":
            scratch_bytes = number_at(blob, body)
            facts["Scratch memory"] = f"{scratch_bytes:,} bytes"
        elif name in (b"inputs", b"outputs"):
            facts[name.decode().capitalize()] = str(number_at(blob, body))
            output_count = number_at(blob, body) if name == b"outputs" else output_count
        at = body + (size + 15) // 16 * 16
    raise damaged()


def _scope(name: str) -> EventInfo:
    suffix = name.partition("::execute()")[2] if "::execute()" in name else name
    title, op = _SCOPES.get(suffix, (suffix, "permute_copy" if "permute" in suffix else ""))
    return EventInfo(title, op=op, clock=Clock.SCOPE)


def _counters(metadata: bytes) -> EventInfo:
    details = {}
    if _is_counter_block(metadata):
        _, product, macs, _, flags, _, _, count = _COUNTER_HEADER.unpack_from(metadata)
        details["NPU"] = f"{_PRODUCTS.get(product, 'unknown')}, {macs} MACs a cycle"
        rest = metadata[_COUNTER_HEADER.size :]
        listed = _COUNTER.iter_unpack(rest[: min(count, len(rest) // _COUNTER.size) * _COUNTER.size])
        details |= {f"PMU event {event} (first run)": f"{value:,}" for event, value, _ in listed}
        if flags & 1:
            details["Warning"] = "a counter overflowed"
    return EventInfo(NPU_COUNTER, clock=Clock.NONE, unit="cycles", details=details, read_value=_npu_cycles)


def _npu_cycles(metadata: bytes) -> int:
    return _COUNTER_HEADER.unpack_from(metadata)[6] % 2**48 if _is_counter_block(metadata) else 0


def _is_counter_block(metadata: bytes) -> bool:
    return metadata.startswith(b"EUC1") and len(metadata) >= _COUNTER_HEADER.size
