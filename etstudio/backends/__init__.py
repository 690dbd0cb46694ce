"""One module or package a backend, with all that etstudio knows of it.

To add one, subclass `Backend` and list it in `BACKENDS`.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from etstudio.backends.base import Backend
from etstudio.backends.coreml import CoreMl
from etstudio.backends.ethos_u import EthosU
from etstudio.backends.neutron import Neutron
from etstudio.backends.qnn import Qnn
from etstudio.backends.silent import SILENT_BACKENDS
from etstudio.backends.vgf import Vgf
from etstudio.backends.vulkan import Vulkan
from etstudio.backends.xnnpack import Xnnpack
from etstudio.model.program import Delegate, Program
from etstudio.model.trace import LoggedEvent
from etstudio.readers.flatbuffer import Buffer
from etstudio.readers.program import program_bytes, read_program
from etstudio.readers.storage import weight_digests, weight_spans
from etstudio.util.errors import FormatError

BACKENDS: tuple[Backend, ...] = (
    Xnnpack(),
    CoreMl(),
    Vulkan(),
    Qnn(),
    EthosU(),
    Neutron(),
    Vgf(),
    *SILENT_BACKENDS,
)


@cache
def backend_named(backend_id: str) -> Backend:
    backend = next((known for known in BACKENDS if backend_id in known.ids), None)
    if backend is None:
        backend = Backend()
        backend.title = backend_id.removesuffix("Backend") or backend.title
    return backend


def guess_backend_id(events: Sequence[LoggedEvent]) -> str:
    """The backend that logs such events, or "" if they do not tell."""
    return next((known.ids[0] for known in BACKENDS if any(map(known.recognises, events))), "")


def read_program_with_blobs(data: Buffer) -> Program:
    data = program_bytes(data)
    program = read_program(data)
    plans = {
        name: replace(plan, delegates=_with_blobs(data, plan.delegates))
        for name, plan in program.plans.items()
    }
    digests = weight_digests(data, weight_spans(plans.values(), program.storage))
    return replace(program, plans=plans, storage=replace(program.storage, digests=digests))


def _with_blobs(data: Buffer, delegates: list[Delegate]) -> list[Delegate]:
    described: dict[Delegate, Delegate] = {}
    for backend_id in {delegate.backend for delegate in delegates}:
        own = [delegate for delegate in delegates if delegate.backend == backend_id]
        try:
            read = backend_named(backend_id).read_blobs(data, own)
        except FormatError:  # A newer blob format must not hide the rest of the program.
            read = [replace(delegate, facts={"Contents": "not in a known format"}) for delegate in own]
        described.update(zip(own, read, strict=True))
    return [described[delegate] for delegate in delegates]
